/* The replaceable clock, and sleeping by it. */
#ifndef UCP_OBJRDMA_TIMER_H
#define UCP_OBJRDMA_TIMER_H

#include "api/base.h"
#include "uct/objrdma/base/clock.h"

#include <poll.h>

typedef struct {
    ucp_objrdma_clock_t read;
    void *arg;
} objrdma_timer_t;

static inline double objrdma_timer_now(const objrdma_timer_t *timer)
{
    return timer->read(timer->arg);
}

static inline double objrdma_sooner(double a, double b)
{
    return (a < b) ? a : b;
}

/* `clock` may be NULL, for the monotonic one. */
objrdma_timer_t objrdma_timer(ucp_objrdma_clock_t clock, void *arg);

/* The real seconds that one may sleep without missing `moment`. */
double objrdma_timer_until(const objrdma_timer_t *timer, double moment);

/* A timeout for poll that does not end early. */
int objrdma_milliseconds(double seconds);

/* Returns early for a descriptor or a signal. */
void objrdma_sleep(struct pollfd *descriptors, size_t count, double seconds);

ucs_status_t objrdma_check_seconds(const char *name, double seconds);

#endif
