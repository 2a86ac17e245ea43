#ifndef OBJRDMA_RANDOM_H
#define OBJRDMA_RANDOM_H

#include <stdint.h>
#include <sys/random.h>
#include <time.h>
#include <ucs/sys/uid.h>
#include <unistd.h>

/* On a kernel too old for getrandom, it is merely unique. */
static inline uint64_t objrdma_random(void)
{
    struct timespec now;
    uint64_t value;

    if (getrandom(&value, sizeof(value), 0) == sizeof(value)) {
        return value;
    }
    clock_gettime(CLOCK_REALTIME, &now);
    return ((uint64_t)getpid() << 32 ^ ucs_get_system_id()) + now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
