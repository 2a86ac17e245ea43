/* How the store explains a refusal. */
#include "store/private.h"

#include "base/beneath.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

outcome_t store_refuse(const call_t *call, outcome_t outcome, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): started on the line above */
    vsnprintf(call->message, call->message_size, format, arguments);
    va_end(arguments);
    return outcome;
}

outcome_t store_refuse_key(const call_t *call, const char *reason)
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
        return store_refuse_key(call, beneath_error_text(errno));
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
