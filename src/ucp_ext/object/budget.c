#include "object/budget.h"

#include "base/error.h"
#include "uct/objrdma/base/lock_limit.h"

#define SMALLEST_TOTAL (64 * OBJRDMA_KIB)
#define BUFFERS        8

/* The transport pins memory too, and UCP registers a buffer once with each adapter. */
#define LOCKABLE_SHARE 8

size_t objrdma_lockable_bytes(void)
{
    return objrdma_lock_limit();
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
