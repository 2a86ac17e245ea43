/* An object is written beside the buckets, made durable, and then renamed to its key. */
#include "store/private.h"

#include "base/beneath.h"
#include "base/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LARGE_SIZE  (1 << 20) /* from here on, room is reserved and writing back starts early */
#define PLACE_TRIES 16

typedef struct {
    int fd;
    bool is_placed;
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

/*
 * A reservation that cannot succeed first takes all that is free, and so fails other puts. A file
 * system that reserves nothing may compress, and then its count says little.
 */
static bool is_sure_to_overflow(int fd, uint64_t size, uint64_t *free_p)
{
    struct statvfs disk;

    if ((size == UCP_OBJRDMA_SIZE_UNKNOWN) || (size < LARGE_SIZE) || (fstatvfs(fd, &disk) != 0) ||
        (disk.f_blocks == 0)) {
        return false;
    }
    *free_p = (uint64_t)disk.f_bavail * disk.f_frsize;
    return (size > *free_p) && (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 1) == 0);
}

static outcome_t reserve_room(const call_t *call, int fd, uint64_t size)
{
    uint64_t free_size;

    if (is_sure_to_overflow(fd, size, &free_size)) {
        errno = ENOSPC;
        return store_refuse(call, UCP_OBJRDMA_OUTCOME_NO_SPACE,
                            "the server's disk is full: only %" PRIu64 " bytes are free: %m",
                            free_size);
    }
    return has_room(fd, size) ? UCP_OBJRDMA_OUTCOME_DONE
                              : store_fail(call, "make room for the object");
}

outcome_t store_create(const call_t *call, uint64_t size, void **upload_p)
{
    upload_t *upload = allocated(calloc(1, sizeof(*upload)));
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
    outcome = reserve_room(call, upload->fd, size);
    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        store_abort(call, upload);
        return outcome;
    }
    *upload_p = upload;
    return UCP_OBJRDMA_OUTCOME_DONE;

err_free:
    free(upload);
    return outcome;
}

/*
 * Else the commit would have to write gigabytes, while the client waits for its answer. It leaves
 * the last part of a step alone, which the next write would have to wait for.
 */
static void start_writing_back(int fd, uint64_t offset, size_t length)
{
    const uint64_t start = offset / LARGE_SIZE * LARGE_SIZE;
    const uint64_t end = (offset + length) / LARGE_SIZE * LARGE_SIZE;

    if (end > start) {
        (void)sync_file_range(fd, start, end - start, SYNC_FILE_RANGE_WRITE);
    }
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
    start_writing_back(fd, offset, length);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static outcome_t copy_through_memory(const call_t *call, void *upload, uint64_t offset,
                                     void *object, uint64_t object_offset, size_t length)
{
    void *buffer = allocated(malloc(LARGE_SIZE));
    outcome_t outcome = UCP_OBJRDMA_OUTCOME_DONE;

    for (size_t done = 0; (outcome == UCP_OBJRDMA_OUTCOME_DONE) && (done < length);
         done += LARGE_SIZE) {
        const size_t count = (length - done < LARGE_SIZE) ? length - done : LARGE_SIZE;

        outcome = store_read(call, object, object_offset + done, buffer, count);
        if (outcome == UCP_OBJRDMA_OUTCOME_DONE) {
            outcome = store_write(call, upload, offset + done, buffer, count);
        }
    }
    free(buffer);
    return outcome;
}

/* The file system may share the blocks, or copy them on its own server. */
outcome_t store_splice(const call_t *call, void *upload, uint64_t offset, void *object,
                       uint64_t object_offset, size_t length)
{
    const int fd = ((upload_t *)upload)->fd;
    off_t from = object_offset, to = offset;

    while (length > 0) {
        const ssize_t count = copy_file_range(((object_t *)object)->fd, &from, fd, &to, length, 0);

        if (count <= 0) { /* a real fault shows again there, with its cause */
            return copy_through_memory(call, upload, to, object, from, length);
        }
        start_writing_back(fd, to - count, count);
        length -= count;
    }
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static outcome_t rename_into(const call_t *call, upload_t *upload, int parent,
                             const gateway_guard_t *guard, bool *lost_parent_p)
{
    const store_t *store = call->arg;
    claim_t claim;
    const outcome_t outcome = claim_take(call, upload->path, parent, guard, &claim);

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }
    upload->is_placed =
        renameat(store->uploads, upload->name, parent, beneath_last_part(upload->path)) == 0;
    claim_release(store, &claim, upload->is_placed);
    if (upload->is_placed && (sync_directory(parent) == 0)) {
        return UCP_OBJRDMA_OUTCOME_DONE;
    }
    *lost_parent_p = !upload->is_placed && (errno == ENOENT);
    return store_fail(call, "give the upload its key");
}

static outcome_t place(const call_t *call, upload_t *upload, const gateway_guard_t *guard,
                       bool *lost_parent_p)
{
    const store_t *store = call->arg;
    const int parent = beneath_open_parent(store->root, upload->path, BENEATH_CREATE);

    *lost_parent_p = (parent < 0) && (errno == ENOENT);
    if (parent < 0) {
        return store_fail(call, "give the upload its key");
    }

    const outcome_t outcome = rename_into(call, upload, parent, guard, lost_parent_p);
    close(parent);
    return outcome;
}

static bool find_old_file(const store_t *store, const char *path, struct stat *old)
{
    const int parent = beneath_open_parent(store->root, path, 0);

    if (parent < 0) {
        return false;
    }

    const bool is_found =
        (fstatat(parent, beneath_last_part(path), old, AT_SYMLINK_NOFOLLOW) == 0) &&
        S_ISREG(old->st_mode);
    close(parent);
    return is_found;
}

/* A private file stays private, and so do its notes. The mode comes last, as it may bar writing. */
static bool write_notes_and_mode(const store_t *store, const upload_t *upload, const char *notes)
{
    struct stat old;
    const bool replaces = find_old_file(store, upload->path, &old);

    return (notes_write(store, upload->fd, replaces ? old.st_mode : 0666, notes) == 0) &&
           (!replaces || (fchmod(upload->fd, old.st_mode & 0777) == 0) || (errno == EPERM) ||
            (errno == EOPNOTSUPP));
}

static outcome_t finish(const call_t *call, upload_t *upload, const char *notes,
                        const gateway_guard_t *guard, info_t *info)
{
    outcome_t outcome = UCP_OBJRDMA_OUTCOME_DONE;
    bool lost_parent = true;

    if ((metadata_write(upload->fd, info) != 0) ||
        !write_notes_and_mode(call->arg, upload, notes) || (fsync(upload->fd) != 0)) {
        return store_fail(call, "write the object");
    }
    /* A delete may remove a directory of the key just after it was made. */
    for (unsigned tries = 0; lost_parent && (tries < PLACE_TRIES); ++tries) {
        outcome = place(call, upload, guard, &lost_parent);
    }
    return outcome;
}

outcome_t store_commit_if(const call_t *call, void *upload, const char *notes,
                          const gateway_guard_t *guard, info_t *info)
{
    upload_t *file = upload;
    const outcome_t outcome = finish(call, file, notes, guard, info);
    struct stat status;

    if (!file->is_placed && (fstat(file->fd, &status) == 0)) {
        notes_forget(call->arg, &status);
    }
    store_abort(call, upload); /* after a success, nothing has the upload's name */
    return outcome;
}

outcome_t store_commit(const call_t *call, void *upload, info_t *info)
{
    return store_commit_if(call, upload, "", NULL, info);
}

void store_abort(const call_t *call, void *upload)
{
    const store_t *store = call->arg;
    upload_t *file = upload;

    unlinkat(store->uploads, file->name, 0);
    close(file->fd);
    free(file);
}
