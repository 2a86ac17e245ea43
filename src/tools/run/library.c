#include "library.h"

#include <errno.h>
#include <error.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *library_directory(void)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (program == NULL) {
        error(0, errno, "cannot find this program through /proc/self/exe");
        return NULL;
    }

    char *relative;
    int length = asprintf(&relative, "%s/%s", dirname(program), LIBDIR_FROM_BINDIR);
    free(program);
    if (length < 0) {
        error(0, 0, "out of memory");
        return NULL;
    }

    char *directory = realpath(relative, NULL);
    if (directory == NULL) {
        error(0, errno, "run 'make install' and use the installed program: %s", relative);
    }
    free(relative);
    return directory;
}

char *library_find(const char *name)
{
    char *directory = library_directory();
    if (directory == NULL) {
        return NULL;
    }

    char *path;
    int length = asprintf(&path, "%s/%s", directory, name);
    free(directory);
    if (length < 0) {
        error(0, 0, "out of memory");
        return NULL;
    }

    /* The dynamic linker would only warn in both cases, and run the command without us. */
    if (access(path, R_OK) != 0) {
        error(0, errno, "the installation is incomplete: %s", path);
        goto err_free_path;
    }
    if (strpbrk(path, " :") != NULL) {
        error(0, 0, "LD_PRELOAD cannot hold a space or a colon: move the installation: %s", path);
        goto err_free_path;
    }
    return path;

err_free_path:
    free(path);
    return NULL;
}
