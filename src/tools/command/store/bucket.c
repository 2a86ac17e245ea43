/* Finding, making and removing buckets. */
#include "store/private.h"

#include "base/beneath.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static outcome_t fail_to(const call_t *call, const char *action)
{
    return ((errno == ENOENT) || (errno == ENOTDIR))
               ? store_refuse(call, UCP_OBJRDMA_OUTCOME_NOT_FOUND, "there is no such bucket")
               : store_fail(call, action);
}

outcome_t store_open_bucket(const call_t *call, int *fd_p)
{
    const store_t *store = call->arg;
    const outcome_t outcome = store_check_bucket(call);

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }
    *fd_p = beneath_open_directory(store->root, call->bucket);
    return (*fd_p >= 0) ? UCP_OBJRDMA_OUTCOME_DONE : fail_to(call, "open the bucket");
}

outcome_t store_find_bucket(const call_t *call, int64_t *created_p)
{
    struct statx status;
    int fd = -1;
    outcome_t outcome = store_open_bucket(call, &fd);

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME, &status) == 0) {
        const struct statx_timestamp time =
            (status.stx_mask & STATX_BTIME) ? status.stx_btime : status.stx_mtime;

        *created_p = (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
    } else {
        outcome = store_fail(call, "look at the bucket");
    }
    close(fd);
    return outcome;
}

outcome_t store_make_bucket(const call_t *call)
{
    const store_t *store = call->arg;
    const outcome_t outcome = store_check_bucket(call);

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }
    if ((mkdirat(store->root, call->bucket, 0777) != 0) && (errno != EEXIST)) {
        return store_fail(call, "make the bucket");
    }

    const int fd = beneath_open_directory(store->root, call->bucket);
    if (fd < 0) {
        return store_fail(call, "make the bucket");
    }
    close(fd);
    return (sync_directory(store->root) == 0) ? UCP_OBJRDMA_OUTCOME_DONE
                                              : store_fail(call, "make the bucket");
}

static tree_step_t remove_entry(const tree_entry_t *entry, void *arg)
{
    const store_t *store = arg;
    struct stat status;

    if (entry->kind == TREE_DIRECTORY) {
        return (store_remove_directory(arg, entry->parent, entry->name) == 0) ? TREE_SKIP
                                                                              : TREE_STOP;
    }
    if (!store->is_hidden) {
        return TREE_STOP;
    }
    if ((fstatat(entry->parent, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0) &&
        (unlinkat(entry->parent, entry->name, 0) == 0)) {
        notes_forget(store, &status);
    }
    return TREE_SKIP;
}

int store_remove_directory(store_t *store, int parent, const char *name)
{
    const int fd = beneath_open_directory(parent, name);

    if (fd < 0) {
        return -1;
    }
    tree_walk_names(fd, "", remove_entry, store);
    close(fd);
    return unlinkat(parent, name, AT_REMOVEDIR);
}

outcome_t store_remove_bucket(const call_t *call)
{
    store_t *store = call->arg;
    const outcome_t outcome = store_check_bucket(call);

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }
    if ((store_remove_directory(store, store->root, call->bucket) == 0) &&
        (sync_directory(store->root) == 0)) {
        return UCP_OBJRDMA_OUTCOME_DONE;
    }
    return ((errno == ENOTEMPTY) || (errno == EEXIST))
               ? store_refuse(call, UCP_OBJRDMA_OUTCOME_CHANGED, "the bucket is not empty")
               : fail_to(call, "remove the bucket");
}
