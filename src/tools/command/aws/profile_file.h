/* AWS's profile files, as editors save them. */
#ifndef OBJRDMA_COMMAND_PROFILE_FILE_H
#define OBJRDMA_COMMAND_PROFILE_FILE_H

#include <stdbool.h>

typedef struct {
    const char *profile;
    const char *group; /* such as "s3", for what is indented under "s3 ="; else "" */
    const char *name;
    const char *value;
    unsigned line;
} profile_setting_t;

typedef bool (*profile_visitor_t)(const profile_setting_t *setting, void *arg);

/* Fails if the visitor does, or after reporting a line. No report quotes the file's secrets. */
bool profile_file_read(const char *path, profile_visitor_t visit, void *arg);

/* Cuts white space from both ends, the no-break space of pasted text included. */
char *profile_file_trim(char *text);

#endif
