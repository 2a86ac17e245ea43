/* Edits the environment that the command inherits. A call that returns false has said why. */

#ifndef OBJRDMA_RUN_ENVIRONMENT_H
#define OBJRDMA_RUN_ENVIRONMENT_H

#include <stdbool.h>

bool environment_set(const char *name, const char *value);

/** Sets a variable unless it is set. */
bool environment_default(const char *name, const char *value);

/**
 * Puts a library last in LD_PRELOAD, since a sanitizer's runtime must stay first. It replaces any
 * entry with the same file name, which a calling objrdma-run has left.
 */
bool environment_preload(const char *path);

#endif
