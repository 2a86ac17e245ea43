#include "object/budget.h"

#include "base/error.h"

#include <linux/capability.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SMALLEST_TOTAL (64 * OBJRDMA_KIB)
#define BUFFERS        8

/* The transport pins memory too, and UCP registers a buffer once with each adapter. */
#define LOCKABLE_SHARE 8

/* The capability of a container's root does not lift the limit. */
static bool is_in_first_user_namespace(void)
{
    FILE *file = fopen("/proc/self/uid_map", "re");
    char line[64] = "";

    if (file == NULL) {
        return true;
    }
    if (fgets(line, sizeof(line), file) == NULL) {
        line[0] = '\0';
    }
    fclose(file);
    return strstr(line, "4294967295") != NULL;
}

static bool may_lock_freely(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    return (syscall(SYS_capget, &header, sets) == 0) &&
           (sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK)) &&
           is_in_first_user_namespace();
}

size_t objrdma_lockable_bytes(void)
{
    struct rlimit limit;

    if ((getrlimit(RLIMIT_MEMLOCK, &limit) != 0) || (limit.rlim_cur == RLIM_INFINITY) ||
        may_lock_freely()) {
        return SIZE_MAX;
    }
    return limit.rlim_cur;
}

ucs_status_t objrdma_budget_init(objrdma_budget_t *budget, const size_t *asked, size_t usual,
                                 size_t largest_buffer)
{
    size_t total = objrdma_least(usual, objrdma_lockable_bytes() / LOCKABLE_SHARE);

    if (asked != NULL) {
        if (*asked < SMALLEST_TOTAL) {
            return objrdma_error(UCS_ERR_INVALID_PARAM, "staging_size is %zu, but the least is %zu",
                                 *asked, SMALLEST_TOTAL);
        }
        total = *asked;
    }
    budget->total = (total < SMALLEST_TOTAL) ? SMALLEST_TOTAL : total;
    budget->buffer_size =
        objrdma_least(largest_buffer, budget->total / BUFFERS) & ~(4 * OBJRDMA_KIB - 1);
    return UCS_OK;
}
