/* Tells a worker that it has work: a flag for one that polls, a descriptor for one that sleeps. */
#ifndef OBJRDMA_BELL_H
#define OBJRDMA_BELL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/eventfd.h>

typedef struct {
    atomic_bool has_rung;
    int fd; /* an eventfd */
} objrdma_bell_t;

static inline void objrdma_bell_ring(objrdma_bell_t *bell)
{
    if (!atomic_exchange(&bell->has_rung, true)) {
        eventfd_write(bell->fd, 1);
    }
}

static inline bool objrdma_bell_has_rung(const objrdma_bell_t *bell)
{
    return atomic_load_explicit(&bell->has_rung, memory_order_relaxed);
}

#endif
