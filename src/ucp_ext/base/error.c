#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static _Thread_local char last_error[OBJRDMA_MESSAGE_MAX];

const char *ucp_objrdma_version(void)
{
    return PACKAGE_VERSION;
}

const char *ucp_objrdma_last_error(void)
{
    return last_error;
}

void objrdma_set_error(const char *format, ...)
{
    char message[OBJRDMA_MESSAGE_MAX]; /* an argument may be the last message itself */
    va_list arguments;

    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): started on the line above */
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

ucs_status_t objrdma_check_fields(const char *what, uint64_t mask, uint64_t last, uint64_t required)
{
    const uint64_t unknown = mask & ~(last | (last - 1));

    if (unknown != 0) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "%s has the unknown bits 0x%" PRIx64 "; check that libucp_objrdma %s "
                             "is not older than the program's headers",
                             what, unknown, PACKAGE_VERSION);
    }
    if ((mask & required) != required) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "%s lacks the required bits 0x%" PRIx64 "; check its field_mask", what,
                             required & ~mask);
    }
    return UCS_OK;
}

double objrdma_monotonic_clock(void *unused)
{
    struct timespec now;

    (void)unused;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
