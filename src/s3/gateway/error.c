#include "s3/gateway/error.h"

#include <stdarg.h>
#include <stdio.h>

void gateway_set_error(gateway_error_t *error, gateway_kind_t kind, const char *format, ...)
{
    va_list arguments;

    if (gateway_failed(error)) {
        return;
    }
    error->kind = kind;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): started on the line above */
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
}

gateway_kind_t gateway_kind_of(ucp_objrdma_outcome_t outcome)
{
    switch (outcome) {
    case UCP_OBJRDMA_OUTCOME_BUSY:
        return GATEWAY_SLOW_DOWN;
    case UCP_OBJRDMA_OUTCOME_TIMED_OUT:
    case UCP_OBJRDMA_OUTCOME_WIRE_FAILED:
        return GATEWAY_TRANSFER_FAILED;
    case UCP_OBJRDMA_OUTCOME_CANCELED:
        return GATEWAY_CLIENT_GONE;
    case UCP_OBJRDMA_OUTCOME_NOT_FOUND:
        return GATEWAY_NO_SUCH_KEY;
    case UCP_OBJRDMA_OUTCOME_DENIED:
        return GATEWAY_ACCESS_DENIED;
    case UCP_OBJRDMA_OUTCOME_NO_SPACE:
        return GATEWAY_KIND(507, "InsufficientStorage");
    case UCP_OBJRDMA_OUTCOME_BAD_KEY:
        return GATEWAY_INVALID_ARGUMENT;
    case UCP_OBJRDMA_OUTCOME_UNSUPPORTED:
        return GATEWAY_NOT_IMPLEMENTED;
    default:
        return GATEWAY_INTERNAL_ERROR;
    }
}
