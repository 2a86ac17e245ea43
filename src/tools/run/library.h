/* Finds the libraries that are installed with this program. */

#ifndef OBJRDMA_RUN_LIBRARY_H
#define OBJRDMA_RUN_LIBRARY_H

/**
 * @param name  A path below the library directory.
 * @return An absolute path that LD_PRELOAD can hold, to be freed; or NULL, after a message.
 */
char *library_find(const char *name);

#endif
