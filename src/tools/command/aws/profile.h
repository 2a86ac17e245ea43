/* One profile of one of AWS's two files. */
#ifndef OBJRDMA_COMMAND_PROFILE_H
#define OBJRDMA_COMMAND_PROFILE_H

#include "aws/profile_file.h"

#include <stddef.h>

typedef enum {
    PROFILE_CREDENTIALS,
    PROFILE_CONFIG
} profile_source_t;

typedef struct {
    char *path;
    char *name;
    bool is_named;      /* by the user: it is not just the default */
    bool is_path_named; /* likewise */
    bool has_file;
    profile_setting_t *settings;
    size_t count;
} profile_t;

/*
 * `name` is NULL for the one that AWS_PROFILE names, or the default. A file or a profile that is
 * not there gives no settings; a broken file is reported. Free the profile in either case.
 */
bool profile_load(profile_t *profile, profile_source_t source, const char *name);

/* `group` is "" for a setting that is not nested. Gives "" for none; reports two that differ. */
bool profile_get(const profile_t *profile, const char *group, const char *name,
                 const char **value_p);

void profile_free(profile_t *profile);

/* The first of two variables that is set and not empty, trimmed; or "". Free it. */
char *profile_variable(const char *name, const char *other_name);

#endif
