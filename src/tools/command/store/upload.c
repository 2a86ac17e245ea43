/* An object is written beside the buckets, made durable, and then renamed to its key. */
#include "store/private.h"

#include "base/beneath.h"
#include "base/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LARGE_SIZE  (1 << 20) /* from here on, room is reserved and writing back starts early */
#define PLACE_TRIES 16

typedef struct {
    int fd;
    char name[LEASE_NAME_MAX];
    char path[STORE_PATH_MAX];
} upload_t;

/* Refuses a key that is sure to fail, before its bytes travel. */
static outcome_t check_place(const call_t *call, const char *path)
{
    const store_t *store = call->arg;
    const int parent = beneath_open_parent(store->root, path, 0);
    const char *name = beneath_last_part(path);
    outcome_t outcome = UCP_OBJRDMA_OUTCOME_DONE;
    struct stat status;

    if ((parent < 0) || (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)) {
        if (errno != ENOENT) {
            outcome = store_fail(call, "find the object's place");
        }
    } else if (!S_ISDIR(status.st_mode) || (unlinkat(parent, name, AT_REMOVEDIR) != 0)) {
        outcome = store_check_kind(call, &status); /* only an empty directory gives way */
    }
    if (parent >= 0) {
        close(parent);
    }
    return outcome;
}

static bool has_room(int fd, uint64_t size)
{
    if ((size == UCP_OBJRDMA_SIZE_UNKNOWN) || (size < LARGE_SIZE)) {
        return true;
    }
    if (size > INT64_MAX) {
        errno = EFBIG;
        return false;
    }
    return (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) == 0) ||
           ((errno != ENOSPC) && (errno != EDQUOT) && (errno != EFBIG));
}

outcome_t store_create(const call_t *call, uint64_t size, void **upload_p)
{
    upload_t *upload = allocated(malloc(sizeof(*upload)));
    outcome_t outcome;

    if (((outcome = store_path(call, upload->path)) != UCP_OBJRDMA_OUTCOME_DONE) ||
        ((outcome = check_place(call, upload->path)) != UCP_OBJRDMA_OUTCOME_DONE)) {
        goto err_free;
    }
    upload->fd = lease_create(call->arg, upload->name);
    if (upload->fd < 0) {
        outcome = store_fail(call, "start the upload");
        goto err_free;
    }
    if (!has_room(upload->fd, size)) {
        outcome = store_fail(call, "make room for the object");
        store_abort(call, upload);
        return outcome;
    }
    *upload_p = upload;
    return UCP_OBJRDMA_OUTCOME_DONE;

err_free:
    free(upload);
    return outcome;
}

outcome_t store_write(const call_t *call, void *upload, uint64_t offset, const void *buffer,
                      size_t length)
{
    const int fd = ((upload_t *)upload)->fd;

    for (size_t done = 0; done < length;) {
        const ssize_t count = pwrite(fd, (const char *)buffer + done, length - done, offset + done);

        if (count < 0) {
            return store_fail(call, "write the object");
        }
        done += count;
    }
    /* Else the commit would have to write gigabytes, while the client waits for its answer. */
    if (offset + length >= LARGE_SIZE) {
        (void)sync_file_range(fd, offset, length, SYNC_FILE_RANGE_WRITE);
    }
    return UCP_OBJRDMA_OUTCOME_DONE;
}

/* Returns 0, or -1 with errno. */
static int place(const store_t *store, const upload_t *upload)
{
    const int parent = beneath_open_parent(store->root, upload->path, BENEATH_CREATE);

    if (parent < 0) {
        return -1;
    }

    int result = renameat(store->uploads, upload->name, parent, beneath_last_part(upload->path));
    if (result == 0) {
        result = sync_directory(parent);
    }
    close_keeping_errno(parent);
    return result;
}

/* A private file stays private. */
static int keep_mode(const store_t *store, const upload_t *upload)
{
    const int parent = beneath_open_parent(store->root, upload->path, 0);
    struct stat old;

    if (parent < 0) {
        return 0;
    }

    const bool replaces =
        (fstatat(parent, beneath_last_part(upload->path), &old, AT_SYMLINK_NOFOLLOW) == 0) &&
        S_ISREG(old.st_mode);
    close(parent);
    return (replaces && (fchmod(upload->fd, old.st_mode & 0777) != 0) && (errno != EPERM) &&
            (errno != EOPNOTSUPP))
               ? -1
               : 0;
}

static outcome_t finish(const call_t *call, const upload_t *upload, info_t *info)
{
    if ((metadata_write(upload->fd, info) != 0) || (keep_mode(call->arg, upload) != 0) ||
        (fsync(upload->fd) != 0)) {
        return store_fail(call, "write the object");
    }
    /* A delete may remove a directory of the key just after it was made. */
    for (unsigned tries = 1; place(call->arg, upload) != 0; ++tries) {
        if ((errno != ENOENT) || (tries == PLACE_TRIES)) {
            return store_fail(call, "give the upload its key");
        }
    }
    return UCP_OBJRDMA_OUTCOME_DONE;
}

outcome_t store_commit(const call_t *call, void *upload, info_t *info)
{
    const outcome_t outcome = finish(call, upload, info);

    store_abort(call, upload); /* after a success, nothing has the upload's name */
    return outcome;
}

void store_abort(const call_t *call, void *upload)
{
    const store_t *store = call->arg;
    upload_t *file = upload;

    unlinkat(store->uploads, file->name, 0);
    close(file->fd);
    free(file);
}
