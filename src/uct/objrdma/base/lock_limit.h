/* How much memory this process may pin. */
#ifndef OBJRDMA_LOCK_LIMIT_H
#define OBJRDMA_LOCK_LIMIT_H

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The capability of a container's root does not lift the limit. */
static inline bool objrdma_is_in_first_user_namespace(void)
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

static inline bool objrdma_may_lock_freely(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0, 0, 0}};

    return (syscall(SYS_capget, &header, sets) == 0) &&
           (sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK)) &&
           objrdma_is_in_first_user_namespace();
}

/* SIZE_MAX if no limit binds it. */
static inline size_t objrdma_lock_limit(void)
{
    struct rlimit limit;

    if ((getrlimit(RLIMIT_MEMLOCK, &limit) != 0) || (limit.rlim_cur == RLIM_INFINITY) ||
        objrdma_may_lock_freely()) {
        return SIZE_MAX;
    }
    return limit.rlim_cur;
}

/* Whether ordinary programs will reach it. */
static inline bool objrdma_lock_limit_is_small(void)
{
    return objrdma_lock_limit() <= (size_t)256 << 20;
}

#endif
