/* Edits this process's environment. A call that returns false has said why. */

#ifndef OBJRDMA_LAUNCH_ENVIRONMENT_H
#define OBJRDMA_LAUNCH_ENVIRONMENT_H

#include <stdbool.h>

/* A variable that lists paths. It is written with colons. */
typedef struct {
    const char *name;
    const char *separators; /* all that its reader splits at */
    const char *separators_in_words;
    bool grows_at_end;
} path_list_t;

/** NULL unsets it. `name` must stay valid. */
bool environment_set(const char *name, const char *value);

/** Sets a variable unless it is set. */
bool environment_default(const char *name, const char *value);

/** Whether an entry of the list has the file name that `path` has. */
bool environment_lists(const path_list_t *list, const char *path);

/** Adds `path`, in place of any entry with its file name, which an earlier launch has left. */
bool environment_add(const path_list_t *list, const char *path);

/** Removes the entries with the file name of `path`, and the variable with the last of them. */
bool environment_remove(const path_list_t *list, const char *path);

/** The variables that these calls have decided, ending with NULL. Some may be unset. */
const char *const *environment_decided(void);

#endif
