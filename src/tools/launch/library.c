#include "library.h"

#include <dirent.h>
#include <errno.h>
#include <error.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *library_directory(void)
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

char *library_path(const char *directory, const char *name)
{
    char *path;

    if (asprintf(&path, "%s/%s", directory, name) < 0) {
        error(0, 0, "out of memory");
        return NULL;
    }
    return path;
}

char *library_find(const char *directory, const char *name)
{
    char *path = library_path(directory, name);

    /* The dynamic linker would only warn, and run the command without us. */
    if ((path != NULL) && (access(path, R_OK) != 0)) {
        error(0, errno, "the installation is incomplete: %s", path);
        free(path);
        return NULL;
    }
    return path;
}

bool library_serves_only(const char *directory, const char *oldest_release)
{
    static const char back_end[] = "libuct_objrdma_ucx";
    char *path = library_path(directory, "objrdma");
    DIR *files = (path != NULL) ? opendir(path) : NULL;
    unsigned older = 0;
    unsigned all = 0;

    free(path);
    if (files == NULL) {
        return false;
    }
    for (const struct dirent *file; (file = readdir(files)) != NULL;) {
        if (strncmp(file->d_name, back_end, strlen(back_end)) == 0) {
            older += strverscmp(file->d_name + strlen(back_end), oldest_release) < 0;
            ++all;
        }
    }
    closedir(files);
    return (all != 0) && (older == 0);
}
