#include "store/private.h"

#include "base/beneath.h"
#include "base/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LAYOUT "objrdma layout 1"

/* Returns 0, or an errno: ENOENT if there is none yet, EPROTO for another release's. */
static int check_layout(int root)
{
    const int own = beneath_open_directory(root, OWN_DIRECTORY);
    if (own < 0) {
        return errno;
    }

    const int fd = openat(own, LAYOUT_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close_keeping_errno(own);
    if (fd < 0) {
        return errno;
    }

    char text[64] = "";
    const int error = (read(fd, text, sizeof(text) - 1) < 0) ? errno : 0;
    close(fd);
    text[strcspn(text, "\r\n")] = '\0';
    return (error != 0) ? error : (strcmp(text, LAYOUT) == 0) ? 0 : EPROTO;
}

/* Through an upload, so that a server that starts at the same time never reads half of it. */
static bool write_layout(store_t *store)
{
    char name[LEASE_NAME_MAX];
    const int fd = lease_create(store, name);

    if (fd < 0) {
        return false;
    }

    const bool is_written =
        (dprintf(fd, LAYOUT "\n") > 0) && (fsync(fd) == 0) &&
        (renameat(store->uploads, name, store->uploads, "../" LAYOUT_FILE) == 0);
    const int error = errno;
    if (!is_written) {
        unlinkat(store->uploads, name, 0);
    }
    close(fd);
    errno = error;
    return is_written;
}

static bool open_hidden(store_t *store)
{
    const int root =
        beneath_open_parent(store->top, OWN_DIRECTORY "/multipart/any", BENEATH_CREATE);

    if (root < 0) {
        return false;
    }
    store->hidden = allocated(malloc(sizeof(*store->hidden)));
    *store->hidden =
        (store_t){.top = store->top, .root = root, .is_hidden = true, .uploads = store->uploads};
    return true;
}

static bool prepare_for_writing(store_t *store, bool has_layout)
{
    store->uploads = beneath_open_parent(store->root, OWN_DIRECTORY "/uploads/any", BENEATH_CREATE);
    if ((store->uploads < 0) || (faccessat(store->uploads, ".", W_OK, AT_EACCESS) != 0) ||
        !open_hidden(store)) {
        return false;
    }
    lease_start(store);
    return has_layout || write_layout(store);
}

static bool start(store_t *store, const char *directory, bool is_read_only)
{
    if (!is_read_only && (mkdir(directory, 0777) != 0) && (errno != EEXIST)) {
        report("cannot make %s: %m", directory);
        return false;
    }
    store->root = store->top = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->root < 0) {
        report("cannot open %s: %m", directory);
        return false;
    }

    const int error = check_layout(store->root);
    if ((error != 0) && (error != ENOENT)) {
        report("cannot use %s/" OWN_DIRECTORY "/" LAYOUT_FILE ": %s", directory,
               (error == EPROTO) ? "it does not say '" LAYOUT "'; run the release that wrote it"
                                 : beneath_error_text(error));
        return false;
    }
    if (!is_read_only && !prepare_for_writing(store, error == 0)) {
        report("cannot write to %s/" OWN_DIRECTORY ": %s; --read-only needs no writing", directory,
               beneath_error_text(errno));
        return false;
    }
    return true;
}

store_t *store_open(const char *directory, bool is_read_only)
{
    store_t *store = allocated(calloc(1, sizeof(*store)));

    store->root = store->uploads = -1;
    if (!start(store, directory, is_read_only)) {
        store_close(store);
        return NULL;
    }
    return store;
}

void store_close(store_t *store)
{
    if (store->hidden != NULL) {
        close(store->hidden->root);
        free(store->hidden);
    }
    if (store->uploads >= 0) {
        close(store->uploads);
    }
    if (store->root >= 0) {
        close(store->root);
    }
    free(store);
}

ucp_objrdma_storage_t store_callbacks(store_t *store)
{
    return (ucp_objrdma_storage_t){
        .field_mask = UCP_OBJRDMA_STORAGE_FIELD_ARG | UCP_OBJRDMA_STORAGE_FIELD_READ |
                      UCP_OBJRDMA_STORAGE_FIELD_WRITE | UCP_OBJRDMA_STORAGE_FIELD_REMOVE |
                      UCP_OBJRDMA_STORAGE_FIELD_LIST,
        .arg = store,
        .open = store_open_object,
        .read = store_read,
        .close = store_close_object,
        .create = store_create,
        .write = store_write,
        .commit = store_commit,
        .abort = store_abort,
        .remove = store_remove,
        .list = store_list};
}

gateway_storage_t store_gateway_callbacks(store_t *store)
{
    return (gateway_storage_t){.base = store_callbacks(store),
                               .read_notes = store_read_notes,
                               .splice = store_splice,
                               .commit_if = store_commit_if,
                               .remove_if = store_remove_if,
                               .find_bucket = store_find_bucket,
                               .make_bucket = store_make_bucket,
                               .remove_bucket = store_remove_bucket,
                               .hidden_arg = store->hidden};
}
