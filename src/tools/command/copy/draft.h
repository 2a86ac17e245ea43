/* A download's file, which takes the place of the old one only once it is whole and durable. */
#ifndef OBJRDMA_COMMAND_DRAFT_H
#define OBJRDMA_COMMAND_DRAFT_H

#include <limits.h>

typedef struct {
    int parent; /* -1 if there is no draft */
    char name[NAME_MAX + 1];
    char temporary[32]; /* "" while it has no name, so that even SIGKILL leaves nothing */
} draft_t;

/* Takes `parent`. Returns the descriptor to write to, or -1 with errno. */
int draft_start(draft_t *draft, int parent, const char *name);

/* Returns 0, or -1 with errno. */
int draft_commit(draft_t *draft, int fd);

/* Removes what was not committed. */
void draft_end(draft_t *draft);

#endif
