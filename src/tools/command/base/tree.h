/* Walks a directory tree in the order of its paths' bytes, in bounded memory. */
#ifndef OBJRDMA_COMMAND_TREE_H
#define OBJRDMA_COMMAND_TREE_H

#include <stdbool.h>

typedef enum {
    TREE_FILE,
    TREE_DIRECTORY,
    TREE_SPECIAL,   /* a symbolic link, a device, a pipe or a socket */
    TREE_UNREADABLE /* a directory, with errno set; it follows that directory's own visit */
} tree_kind_t;

typedef struct {
    tree_kind_t kind;
    const char *path; /* from the root; a directory's ends with '/' */
    int parent;       /* with `name`, for the *at calls */
    const char *name;
} tree_entry_t;

typedef enum {
    TREE_GO_ON,
    TREE_SKIP, /* do not enter this directory */
    TREE_STOP
} tree_step_t;

typedef tree_step_t (*tree_visitor_t)(const tree_entry_t *entry, void *arg);

/*
 * Visits the paths that start with `prefix` and follow `after`, and the directories on the way to
 * them. Returns false if the visitor stopped it.
 */
bool tree_walk(int root, const char *prefix, const char *after, tree_visitor_t visit, void *arg);

/* The same for the root's own entries, in the order of their bare names: "a" precedes "a-b". */
bool tree_walk_names(int root, const char *after, tree_visitor_t visit, void *arg);

#endif
