#include "base/beneath.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *beneath_objection(const char *path)
{
    if (path[0] == '\0') {
        return "it is empty";
    }
    for (const char *part = path;; ++part) {
        const size_t length = strcspn(part, "/");

        if (length == 0) {
            return (part == path)      ? "it starts with '/'"
                   : (part[0] == '\0') ? "it ends with '/'"
                                       : "it has two '/' in a row";
        }
        if ((length <= 2) && (strspn(part, ".") == length)) {
            return (length == 1) ? "it has a part '.'" : "it has a part '..'";
        }
        if (length > NAME_MAX) {
            return "it has a part of more than 255 bytes";
        }
        part += length;
        if (*part == '\0') {
            return NULL;
        }
    }
}

void close_keeping_errno(int fd)
{
    const int error = errno;

    close(fd);
    errno = error;
}

int sync_directory(int directory)
{
    return ((fsync(directory) == 0) || (errno == EINVAL)) ? 0 : -1;
}

int beneath_open_directory(int parent, const char *name)
{
    const int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if ((fd < 0) && (errno == ENOTDIR) &&
        (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0) && S_ISLNK(status.st_mode)) {
        errno = ELOOP;
    }
    return fd;
}

static int enter(int parent, const char *name, unsigned flags)
{
    if (!(flags & BENEATH_CREATE)) {
        return beneath_open_directory(parent, name);
    }

    int fd = beneath_open_directory(parent, name);
    if ((fd < 0) && (errno == ENOENT) &&
        ((mkdirat(parent, name, 0777) == 0) || (errno == EEXIST))) {
        fd = beneath_open_directory(parent, name);
    }

    /* Even if it was there: whoever has just made it may not have synced it yet. */
    if ((fd >= 0) && (sync_directory(parent) != 0)) {
        close_keeping_errno(fd);
        return -1;
    }
    return fd;
}

int beneath_open_parent(int root, const char *path, unsigned flags)
{
    if (beneath_objection(path) != NULL) {
        errno = EINVAL;
        return -1;
    }

    int directory = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (const char *slash; (directory >= 0) && ((slash = strchr(path, '/')) != NULL);
         path = slash + 1) {
        const int parent = directory;
        char name[NAME_MAX + 1];

        snprintf(name, sizeof(name), "%.*s", (int)(slash - path), path);
        directory = enter(parent, name, flags);
        close_keeping_errno(parent);
    }
    return directory;
}

const char *beneath_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');

    return (slash != NULL) ? slash + 1 : path;
}

const char *beneath_error_text(int error)
{
    switch (error) {
    case ELOOP:
        return "it leads through a symbolic link, and those are not followed";
    case ENOTDIR:
        return "a leading part of it is a file, which cannot be a directory too";
    case EISDIR:
        return "it is a directory, which cannot be a file too";
    default:
        return strerror(error);
    }
}
