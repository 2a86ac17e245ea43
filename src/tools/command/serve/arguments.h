/* The command line of objrdma serve. */
#ifndef OBJRDMA_COMMAND_SERVE_ARGUMENTS_H
#define OBJRDMA_COMMAND_SERVE_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>

#define SERVE_DEFAULT_TIMEOUT 60

/* What was not given is 0 or NULL. */
typedef struct {
    const char *directory;
    char *listen; /* for free(); the default is filled in, unless only S3 is served */
    bool is_read_only;
    bool is_anonymous;
    bool is_verbose;
    const char *networks;
    size_t staging_size;
    unsigned timeout;

    const char *s3;
    const char *certificate_file;
    const char *key_file;
    unsigned max_connections;
    unsigned max_sessions;
    size_t session_memory;
    unsigned session_timeout;
} serve_arguments_t;

/* Ends the program for a mistake. */
void serve_arguments_parse(int argc, char **argv, serve_arguments_t *arguments);

#endif
