/*
 * Whoever replaces or removes an object first locks one byte of the layout file, which the path
 * picks. So a condition still holds when the object changes, whichever servers share the directory.
 */
#include "store/private.h"

#include "base/beneath.h"
#include "object/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The holder only renames or unlinks, unless it has been frozen. */
#define PATIENCE_SECONDS 10
#define PAUSE_US         500

/* Returns the descriptor that holds the lock, or -1 with errno, EAGAIN if another keeps it. */
static int lock_path(const store_t *store, const char *path)
{
    const struct flock byte = {.l_type = F_WRLCK,
                               .l_whence = SEEK_SET,
                               .l_start = ucp_objrdma_crc32c(0, path, strlen(path)) >> 2,
                               .l_len = 1};
    const double end = objrdma_now() + PATIENCE_SECONDS;
    const int fd =
        openat(store->uploads, "../" LAYOUT_FILE, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    while ((fd >= 0) && (fcntl(fd, F_OFD_SETLK, &byte) != 0)) {
        errno = (errno == EACCES) ? EAGAIN : errno;
        if ((errno != EAGAIN) || (objrdma_now() > end)) {
            close_keeping_errno(fd);
            return -1;
        }
        usleep(PAUSE_US);
    }
    return fd;
}

static outcome_t take_lock(const call_t *call, const char *path, bool is_needed, claim_t *claim)
{
    claim->lock = lock_path(call->arg, path);
    if (claim->lock >= 0) {
        return UCP_OBJRDMA_OUTCOME_DONE;
    }
    if (errno == EAGAIN) {
        return store_refuse(call, UCP_OBJRDMA_OUTCOME_BUSY,
                            "another server has kept this key locked for %d s", PATIENCE_SECONDS);
    }
    if ((errno == EMFILE) || (errno == ENFILE)) {
        return store_fail(call, "lock the key");
    }
    return is_needed ? store_refuse(call, UCP_OBJRDMA_OUTCOME_UNSUPPORTED,
                                    "a conditional write needs a lock on " OWN_DIRECTORY
                                    "/" LAYOUT_FILE ": %m")
                     : UCP_OBJRDMA_OUTCOME_DONE;
}

static outcome_t ask(const call_t *call, const gateway_guard_t *guard)
{
    void *object = NULL;
    info_t info = {0};
    const outcome_t outcome = store_open_object(call, &info, &object);

    if ((outcome != UCP_OBJRDMA_OUTCOME_DONE) && (outcome != UCP_OBJRDMA_OUTCOME_NOT_FOUND)) {
        return outcome;
    }

    const bool holds = guard->holds(guard->arg, object, &info);
    if (object != NULL) {
        store_close_object(call, object);
    }
    return holds ? UCP_OBJRDMA_OUTCOME_DONE
                 : store_refuse(call, UCP_OBJRDMA_OUTCOME_CHANGED, "the condition does not hold");
}

outcome_t claim_take(const call_t *call, const char *path, int parent, const gateway_guard_t *guard,
                     claim_t *claim)
{
    outcome_t outcome = take_lock(call, path, guard != NULL, claim);

    if ((outcome == UCP_OBJRDMA_OUTCOME_DONE) && (guard != NULL)) {
        outcome = ask(call, guard);
    }
    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        claim_release(call->arg, claim, false);
        return outcome;
    }
    claim->has_old =
        fstatat(parent, beneath_last_part(path), &claim->old, AT_SYMLINK_NOFOLLOW) == 0;
    return UCP_OBJRDMA_OUTCOME_DONE;
}

void claim_release(const store_t *store, const claim_t *claim, bool is_old_gone)
{
    if (claim->lock >= 0) {
        close_keeping_errno(claim->lock);
    }
    if (is_old_gone && claim->has_old) {
        notes_forget(store, &claim->old);
    }
}
