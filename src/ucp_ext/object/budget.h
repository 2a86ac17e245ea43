/* How much memory to pin, and in what pieces. */
#ifndef UCP_OBJRDMA_BUDGET_H
#define UCP_OBJRDMA_BUDGET_H

#include "api/base.h"

#define OBJRDMA_KIB ((size_t)1 << 10)
#define OBJRDMA_MIB ((size_t)1 << 20)

typedef struct {
    size_t total;
    size_t buffer_size; /* an eighth of the total, within bounds */
} objrdma_budget_t;

static inline uint64_t objrdma_least(uint64_t a, uint64_t b)
{
    return (a < b) ? a : b;
}

/* What `ulimit -l` leaves this process; SIZE_MAX where it does not bind. */
size_t objrdma_lockable_bytes(void);

/* `asked` may be NULL: then the total is `usual`, or a share of what can be locked. */
ucs_status_t objrdma_budget_init(objrdma_budget_t *budget, const size_t *asked, size_t usual,
                                 size_t largest_buffer);

#endif
