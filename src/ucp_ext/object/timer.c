#include "object/timer.h"

#include "base/error.h"

/* A replaced clock can jump at any moment, and wakes no one. */
#define REPLACED_CLOCK_NAP 0.01
#define LONGEST_SLEEP      3600.0

objrdma_timer_t objrdma_timer(ucp_objrdma_clock_t clock, void *arg)
{
    return (objrdma_timer_t){(clock != NULL) ? clock : objrdma_monotonic_clock, arg};
}

double objrdma_timer_until(const objrdma_timer_t *timer, double moment)
{
    const double seconds = moment - objrdma_timer_now(timer);

    return (timer->read == objrdma_monotonic_clock) ? seconds
                                                    : objrdma_sooner(seconds, REPLACED_CLOCK_NAP);
}

int objrdma_milliseconds(double seconds)
{
    return (seconds > 0) ? (int)(objrdma_sooner(seconds, LONGEST_SLEEP) * 1e3) + 1 : 0;
}

void objrdma_sleep(struct pollfd *descriptors, size_t count, double seconds)
{
    if (seconds > 0) {
        poll(descriptors, count, objrdma_milliseconds(seconds));
    }
}

ucs_status_t objrdma_check_seconds(const char *name, double seconds)
{
    if (seconds > 0) {
        return UCS_OK;
    }
    return objrdma_error(UCS_ERR_INVALID_PARAM, "%s is %g, but must be more than 0 seconds", name,
                         seconds);
}
