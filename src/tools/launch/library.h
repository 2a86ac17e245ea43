/* Finds the libraries that are installed with this program. */

#ifndef OBJRDMA_LAUNCH_LIBRARY_H
#define OBJRDMA_LAUNCH_LIBRARY_H

#include <stdbool.h>

/* These three return an absolute path, to be freed; or NULL, after a message. */
char *library_directory(void);
char *library_path(const char *directory, const char *name);
char *library_find(const char *directory, const char *name); /* it must be readable */

/** Whether there are back ends, and none for a UCX before `oldest_release`, such as "1.22". */
bool library_serves_only(const char *directory, const char *oldest_release);

#endif
