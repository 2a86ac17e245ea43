/* Deadlines are seconds on the monotonic clock. */
#ifndef OBJRDMA_CLOCK_H
#define OBJRDMA_CLOCK_H

#include <math.h>
#include <time.h>

#define OBJRDMA_NEVER HUGE_VAL

static inline double objrdma_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline struct timespec objrdma_timespec(double seconds)
{
    const time_t whole = (time_t)seconds;

    return (struct timespec){.tv_sec = whole, .tv_nsec = (long)((seconds - (double)whole) * 1e9)};
}

/* One step of a bounded wait: gives the device and the other threads time. */
static inline void objrdma_nap(void)
{
    const struct timespec nap = {.tv_sec = 0, .tv_nsec = 20000};

    nanosleep(&nap, NULL);
}

#endif
