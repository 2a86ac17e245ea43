#include "base/fault.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

void objrdma_fault_describe(objrdma_fault_t *fault, ucs_status_t status, const char *format, ...)
{
    va_list arguments;

    fault->status = status;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): started on the line above */
    vsnprintf(fault->text, sizeof(fault->text), format, arguments);
    va_end(arguments);
}

static void describe_memory_shortage(objrdma_fault_t *fault, const char *call, const char *cause)
{
    struct rlimit limit;
    char current[32] = "unlimited";

    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        snprintf(current, sizeof(current), "%llu KiB", (unsigned long long)limit.rlim_cur / 1024);
    }
    objrdma_fault_describe(fault, UCS_ERR_NO_MEMORY,
                           "%s failed: %s; check the locked-memory limit ('ulimit -l' is %s)", call,
                           cause, current);
}

void objrdma_fault_describe_call(objrdma_fault_t *fault, const char *call, int error)
{
    char buffer[64];
    const char *advice = "'ibv_devinfo' and the kernel log";

    error = error == -1 ? errno : abs(error); /* providers differ in how they return it */
    const char *cause = strerror_r(error, buffer, sizeof(buffer));

    switch (error) {
    case ENOMEM:
    case EPERM: /* the kernel's answer when the limit is 0 */
        describe_memory_shortage(fault, call, cause);
        return;
    case EMFILE:
    case ENFILE:
        advice = "the limit on open files ('ulimit -n')";
        break;
    case EACCES:
    case ENOENT:
        advice = "that /dev/infiniband is present and accessible";
        break;
    case EFAULT:
        advice = "that the range is mapped with the access asked for";
        break;
    default:
        break;
    }
    objrdma_fault_describe(fault, UCS_ERR_IO_ERROR, "%s failed: %s; check %s", call, cause, advice);
}
