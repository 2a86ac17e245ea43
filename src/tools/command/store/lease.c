/*
 * Unfinished uploads, named HOST-BOOT-RANDOM. A lock on the file is its lease, and ends with its
 * server. Some shared file systems keep locks within one machine, so another machine's upload
 * must also have been left untouched for a long time before it is removed.
 */
#include "store/private.h"

#include "base/beneath.h"
#include "base/random.h"
#include "base/tree.h"
#include "object/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LEASE_SECONDS 3600
#define SWEEP_SECONDS 60

/* No server holds a multipart upload. Each part renews its lease. */
#define MULTIPART_SECONDS (7 * 24 * 3600)

typedef enum {
    LOCK_TAKEN,
    LOCK_HELD_BY_ANOTHER,
    LOCK_UNSUPPORTED
} lock_t;

static lock_t lock(int fd)
{
    const struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    if (fcntl(fd, F_OFD_SETLK, &whole) == 0) {
        return LOCK_TAKEN;
    }
    return ((errno == EAGAIN) || (errno == EACCES)) ? LOCK_HELD_BY_ANOTHER : LOCK_UNSUPPORTED;
}

/* The host's name outlives a restart of the machine, and the boot's id one of a container. */
static bool is_from_this_machine(const store_t *store, const char *name)
{
    const size_t digits = LEASE_HOST_SIZE - 1;

    return (strlen(name) > 2 * digits) && ((memcmp(name, store->host, digits) == 0) ||
                                           (memcmp(name + digits + 1, store->boot, digits) == 0));
}

static tree_step_t remove_if_dead(const tree_entry_t *entry, void *arg)
{
    const int fd = (entry->kind == TREE_FILE)
                       ? openat(entry->parent, entry->name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC)
                       : -1;
    struct stat status;

    if (fd < 0) {
        return TREE_SKIP;
    }

    const lock_t state = lock(fd);
    const bool has_expired =
        (fstat(fd, &status) == 0) && (time(NULL) - status.st_mtime > LEASE_SECONDS);
    if ((state != LOCK_HELD_BY_ANOTHER) &&
        (has_expired || ((state == LOCK_TAKEN) && is_from_this_machine(arg, entry->name)))) {
        unlinkat(entry->parent, entry->name, 0);
    }
    close(fd);
    return TREE_GO_ON;
}

static tree_step_t remove_if_abandoned(const tree_entry_t *entry, void *hidden)
{
    struct stat status;

    if ((entry->kind == TREE_DIRECTORY) &&
        (fstatat(entry->parent, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0) &&
        (time(NULL) - status.st_mtime > MULTIPART_SECONDS)) {
        store_remove_directory(hidden, entry->parent, entry->name);
    }
    return TREE_SKIP;
}

static void sweep_if_due(store_t *store)
{
    const long now = (long)objrdma_now();
    long due = store->next_sweep;

    if ((now >= due) &&
        atomic_compare_exchange_strong(&store->next_sweep, &due, now + SWEEP_SECONDS)) {
        tree_walk(store->uploads, "", "", remove_if_dead, store);
        if (store->hidden != NULL) {
            tree_walk_names(store->hidden->root, "", remove_if_abandoned, store->hidden);
        }
    }
}

static void name_after(const char *path, char name[LEASE_HOST_SIZE])
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[128];
    const ssize_t length = (fd >= 0) ? read(fd, text, sizeof(text)) : -1;

    snprintf(name, LEASE_HOST_SIZE, "%08" PRIx32,
             (length > 0) ? ucp_objrdma_crc32c(0, text, length) : (uint32_t)random_number());
    if (fd >= 0) {
        close(fd);
    }
}

void lease_start(store_t *store)
{
    name_after("/proc/sys/kernel/hostname", store->host);
    name_after("/proc/sys/kernel/random/boot_id", store->boot);
    memcpy(store->hidden->host, store->host, sizeof(store->host));
    memcpy(store->hidden->boot, store->boot, sizeof(store->boot));
    sweep_if_due(store);
}

int lease_create(store_t *store, char name[LEASE_NAME_MAX])
{
    sweep_if_due(store);
    for (;;) {
        struct stat status;

        snprintf(name, LEASE_NAME_MAX, "%s-%s-%016" PRIx64, store->host, store->boot,
                 random_number());
        const int fd = openat(store->uploads, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd < 0) {
            return -1;
        }
        /* A sweep may have come between the two steps, and then it removes the file. */
        if ((lock(fd) != LOCK_HELD_BY_ANOTHER) &&
            ((fstat(fd, &status) != 0) || (status.st_nlink > 0))) {
            return fd;
        }
        close(fd);
    }
}
