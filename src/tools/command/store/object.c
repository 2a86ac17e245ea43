/* Reading and removing stored objects. */
#include "store/private.h"

#include "base/beneath.h"
#include "base/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char path[STORE_PATH_MAX];
    int parent;
} place_t;

static outcome_t fail_to(const call_t *call, const char *action)
{
    return ((errno == ENOENT) || (errno == ENOTDIR))
               ? store_refuse(call, UCP_OBJRDMA_OUTCOME_NOT_FOUND, "there is no such object")
               : store_fail(call, action);
}

/* It looks before anyone opens, because opening a device or a pipe has effects. */
static outcome_t find(const call_t *call, place_t *place)
{
    const store_t *store = call->arg;
    outcome_t outcome = store_path(call, place->path);
    struct stat status;

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }
    place->parent = beneath_open_parent(store->root, place->path, 0);
    if (place->parent < 0) {
        return fail_to(call, "find the object");
    }

    if (fstatat(place->parent, beneath_last_part(place->path), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        outcome = fail_to(call, "find the object");
    } else if (S_ISDIR(status.st_mode)) {
        outcome = store_refuse(call, UCP_OBJRDMA_OUTCOME_NOT_FOUND,
                               "there is no such object, but a folder of that name; try -r");
    } else {
        outcome = store_check_kind(call, &status);
    }
    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        close(place->parent);
    }
    return outcome;
}

outcome_t store_open_object(const call_t *call, info_t *info, void **object_p)
{
    place_t place = {.parent = -1};
    outcome_t outcome = find(call, &place);
    object_t object;

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }
    object.fd = openat(place.parent, beneath_last_part(place.path),
                       O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    close_keeping_errno(place.parent);
    if (object.fd < 0) {
        return fail_to(call, "open the object");
    }

    outcome = (fstat(object.fd, &object.status) == 0) ? store_check_kind(call, &object.status)
                                                      : store_fail(call, "open the object");
    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        close(object.fd);
        return outcome;
    }
    metadata_read(object.fd, &object.status, info);
    *object_p = memcpy(allocated(malloc(sizeof(object))), &object, sizeof(object));
    return UCP_OBJRDMA_OUTCOME_DONE;
}

outcome_t store_read(const call_t *call, void *object, uint64_t offset, void *buffer, size_t length)
{
    const object_t *file = object;
    struct stat status;
    size_t done = 0;

    while (done < length) {
        const ssize_t count = pread(file->fd, (char *)buffer + done, length - done, offset + done);

        if (count < 0) {
            return store_fail(call, "read the object");
        }
        if (count == 0) {
            break;
        }
        done += count;
    }

    /* A put replaces the file, which leaves this one alone. A person may write into it. */
    if (fstat(file->fd, &status) != 0) {
        return store_fail(call, "read the object");
    }
    if ((done < length) || !metadata_is_same_content(&file->status, &status)) {
        return store_refuse(call, UCP_OBJRDMA_OUTCOME_CHANGED,
                            "the server's file was edited while it was being read; try again");
    }
    return UCP_OBJRDMA_OUTCOME_DONE;
}

void store_close_object(const call_t *call, void *object)
{
    (void)call;
    close(((object_t *)object)->fd);
    free(object);
}

/* An empty directory would keep its name from being a key. The bucket stays. */
static void remove_empty_parents(const store_t *store, char *path)
{
    bool is_removed = true;

    for (char *slash; is_removed && ((slash = strrchr(path, '/')) != strchr(path, '/'));) {
        *slash = '\0';

        const int parent = beneath_open_parent(store->root, path, 0);
        if (parent < 0) {
            return;
        }
        is_removed = unlinkat(parent, beneath_last_part(path), AT_REMOVEDIR) == 0;
        close(parent);
    }
}

static outcome_t unlink_object(const call_t *call, const place_t *place,
                               const gateway_guard_t *guard)
{
    claim_t claim;
    const outcome_t outcome = claim_take(call, place->path, place->parent, guard, &claim);

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }

    const bool is_gone = unlinkat(place->parent, beneath_last_part(place->path), 0) == 0;
    claim_release(call->arg, &claim, is_gone);
    return (is_gone && (sync_directory(place->parent) == 0)) ? UCP_OBJRDMA_OUTCOME_DONE
                                                             : fail_to(call, "remove the object");
}

outcome_t store_remove_if(const call_t *call, const gateway_guard_t *guard)
{
    place_t place = {.parent = -1};
    outcome_t outcome = find(call, &place);

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }
    outcome = unlink_object(call, &place, guard);
    close(place.parent);
    remove_empty_parents(call->arg, place.path);
    return outcome;
}

outcome_t store_remove(const call_t *call)
{
    return store_remove_if(call, NULL);
}
