/* Paths from strangers, which must stay beneath a directory. No symbolic link is followed. */
#ifndef OBJRDMA_COMMAND_BENEATH_H
#define OBJRDMA_COMMAND_BENEATH_H

/* Why `path` cannot name a file beneath a directory, such as "it has a part '..'"; else NULL. */
const char *beneath_objection(const char *path);

/* Returns the descriptor of a directory in `parent`, or -1 with errno, ELOOP for a link. */
int beneath_open_directory(int parent, const char *name);

enum {
    BENEATH_CREATE = 1 << 0 /* make the missing directories, durably */
};

/* The same for the directory that holds `path`. EINVAL if there is an objection to the path. */
int beneath_open_parent(int root, const char *path, unsigned flags);

const char *beneath_last_part(const char *path);

/* strerror, with words that fit the calls above. */
const char *beneath_error_text(int error);

/* Returns 0, or -1 with errno. File systems that cannot sync a directory need not. */
int sync_directory(int directory);

void close_keeping_errno(int fd);

#endif
