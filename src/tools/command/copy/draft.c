#include "copy/draft.h"

#include "base/beneath.h"
#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *name_draft(draft_t *draft)
{
    snprintf(draft->temporary, sizeof(draft->temporary), ".objrdma-%016" PRIx64, random_number());
    return draft->temporary;
}

static int create(draft_t *draft, mode_t mode)
{
    /* Only through /proc can an ordinary user give a name to a file that has none. */
    const int fd = (access("/proc/self/fd", F_OK) == 0)
                       ? openat(draft->parent, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, mode)
                       : -1;

    return (fd >= 0) ? fd
                     : openat(draft->parent, name_draft(draft),
                              O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

int draft_start(draft_t *draft, int parent, const char *name)
{
    struct stat old;

    *draft = (draft_t){.parent = parent};
    if (snprintf(draft->name, sizeof(draft->name), "%s", name) > NAME_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    if (fstatat(parent, name, &old, AT_SYMLINK_NOFOLLOW) != 0) {
        return (errno == ENOENT) ? create(draft, 0666) : -1;
    }
    if (!S_ISREG(old.st_mode)) {
        errno = S_ISDIR(old.st_mode) ? EISDIR : S_ISLNK(old.st_mode) ? ELOOP : EEXIST;
        return -1;
    }
    if (faccessat(parent, name, W_OK, AT_EACCESS) != 0) {
        return -1; /* as cp does, although a rename would be allowed */
    }

    /* A private file stays private. Where its group cannot be kept, no other gets its rights. */
    const int fd = create(draft, 0600);
    if (fd >= 0) {
        const bool has_group =
            (fchown(fd, old.st_uid, old.st_gid) == 0) || (fchown(fd, -1, old.st_gid) == 0);

        (void)fchmod(fd, old.st_mode & (has_group ? 0777 : 0707));
    }
    return fd;
}

int draft_commit(draft_t *draft, int fd)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if ((fsync(fd) != 0) ||
        ((draft->temporary[0] == '\0') &&
         (linkat(AT_FDCWD, path, draft->parent, name_draft(draft), AT_SYMLINK_FOLLOW) != 0)) ||
        (renameat(draft->parent, draft->temporary, draft->parent, draft->name) != 0)) {
        return -1;
    }
    draft->temporary[0] = '\0';
    return sync_directory(draft->parent);
}

void draft_end(draft_t *draft)
{
    if (draft->parent < 0) {
        return;
    }
    if (draft->temporary[0] != '\0') {
        unlinkat(draft->parent, draft->temporary, 0);
    }
    close(draft->parent);
    draft->parent = -1;
}
