/* Which names the store takes, and how it explains a refusal. */
#include "store/private.h"

#include "base/beneath.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

outcome_t store_refuse(const call_t *call, outcome_t outcome, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): started on the line above */
    vsnprintf(call->message, call->message_size, format, arguments);
    va_end(arguments);
    return outcome;
}

static outcome_t refuse_key(const call_t *call, const char *reason)
{
    return store_refuse(call, UCP_OBJRDMA_OUTCOME_BAD_KEY,
                        "the server's file system cannot hold this key: %s", reason);
}

outcome_t store_fail(const call_t *call, const char *action)
{
    outcome_t outcome = UCP_OBJRDMA_OUTCOME_STORAGE_FAILED;

    switch (errno) {
    case ELOOP:
    case ENOTDIR:
    case EISDIR:
    case ENAMETOOLONG:
    case EILSEQ:
        return refuse_key(call, beneath_error_text(errno));
    case ENOSPC:
    case EDQUOT:
        return store_refuse(call, UCP_OBJRDMA_OUTCOME_NO_SPACE,
                            "the server's disk is full: cannot %s: %m", action);
    case EXDEV:
        return store_refuse(call, outcome,
                            "the key lies on another file system than the server's directory");
    case EFBIG:
        outcome = UCP_OBJRDMA_OUTCOME_NO_SPACE;
        break;
    case EMFILE:
    case ENFILE:
        outcome = UCP_OBJRDMA_OUTCOME_BUSY;
        break;
    default:
        break;
    }
    return store_refuse(call, outcome, "the server cannot %s: %m", action);
}

outcome_t store_check_bucket(const call_t *call)
{
    const char *objection = (call->bucket[0] == '.')              ? "it starts with '.'"
                            : (strchr(call->bucket, '/') != NULL) ? "it has a '/'"
                                                                  : beneath_objection(call->bucket);

    return (objection == NULL) ? UCP_OBJRDMA_OUTCOME_DONE
                               : store_refuse(call, UCP_OBJRDMA_OUTCOME_BAD_KEY,
                                              "a bucket cannot have this name: %s", objection);
}

outcome_t store_path(const call_t *call, char path[STORE_PATH_MAX])
{
    const outcome_t outcome = store_check_bucket(call);
    const char *objection = beneath_objection(call->key);

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }
    if (snprintf(path, STORE_PATH_MAX, "%s/%s", call->bucket, call->key) >= STORE_PATH_MAX) {
        objection = "it is too long";
    }
    return (objection == NULL) ? UCP_OBJRDMA_OUTCOME_DONE : refuse_key(call, objection);
}

outcome_t store_check_kind(const call_t *call, const struct stat *status)
{
    if (S_ISREG(status->st_mode)) {
        return UCP_OBJRDMA_OUTCOME_DONE;
    }
    return refuse_key(call, S_ISDIR(status->st_mode)   ? beneath_error_text(EISDIR)
                            : S_ISLNK(status->st_mode) ? beneath_error_text(ELOOP)
                                                       : "it is a device, a pipe or a socket");
}
