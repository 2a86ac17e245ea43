#include "store/private.h"

#include "base/beneath.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const call_t *call;
    ucp_objrdma_listing_t *listing;
    outcome_t outcome;
} lister_t;

static tree_step_t add(const lister_t *lister, const char *name, const info_t *info)
{
    return lister->listing->add(lister->listing, name, info) ? TREE_SKIP : TREE_STOP;
}

static tree_step_t fail(lister_t *lister)
{
    lister->outcome = store_fail(lister->call, "read one of its directories");
    return TREE_STOP;
}

static tree_step_t stop_at_a_file(const tree_entry_t *entry, void *unused)
{
    (void)unused;
    return ((entry->kind == TREE_FILE) || (entry->kind == TREE_UNREADABLE)) ? TREE_STOP
                                                                            : TREE_GO_ON;
}

static bool may_hold_objects(const tree_entry_t *entry)
{
    const int fd = beneath_open_directory(entry->parent, entry->name);

    if (fd < 0) {
        return errno != ENOENT;
    }

    const bool has_files = !tree_walk(fd, "", "", stop_at_a_file, NULL);
    close(fd);
    return has_files;
}

static tree_step_t add_file(lister_t *lister, const tree_entry_t *entry)
{
    struct stat status;
    info_t info = {0};

    if (fstatat(entry->parent, entry->name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        return (errno == ENOENT) ? TREE_SKIP : fail(lister);
    }
    metadata_read(-1, &status, &info);
    return add(lister, entry->path, &info);
}

static tree_step_t visit_key(const tree_entry_t *entry, void *arg)
{
    lister_t *lister = arg;

    if (strlen(entry->path) > UCP_OBJRDMA_KEY_MAX) {
        return TREE_SKIP; /* no request could name it */
    }
    switch (entry->kind) {
    case TREE_FILE:
        return add_file(lister, entry);
    case TREE_DIRECTORY:
        if ((lister->listing->delimiter != '/') ||
            (strlen(entry->path) <= strlen(lister->call->key))) {
            return TREE_GO_ON;
        }
        return may_hold_objects(entry) ? add(lister, entry->path, NULL) : TREE_SKIP;
    case TREE_UNREADABLE:
        return fail(lister);
    default:
        return TREE_SKIP;
    }
}

static tree_step_t visit_bucket(const tree_entry_t *entry, void *arg)
{
    if (entry->kind == TREE_UNREADABLE) {
        return fail(arg);
    }
    return ((entry->kind == TREE_DIRECTORY) && (entry->name[0] != '.'))
               ? add(arg, entry->name, NULL)
               : TREE_SKIP;
}

outcome_t store_list(const call_t *call, ucp_objrdma_listing_t *listing)
{
    const store_t *store = call->arg;
    lister_t lister = {call, listing, UCP_OBJRDMA_OUTCOME_DONE};

    if (call->bucket[0] == '\0') {
        tree_walk_names(store->root, listing->start_after, visit_bucket, &lister);
        return lister.outcome;
    }

    int bucket = -1;
    lister.outcome = store_open_bucket(call, &bucket);
    if (lister.outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return lister.outcome;
    }
    tree_walk(bucket, call->key, listing->start_after, visit_key, &lister);
    close(bucket);
    return lister.outcome;
}
