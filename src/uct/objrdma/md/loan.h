/*
 * Registrations that UCP keeps in a cache of its own. That cache evicts nothing when a registration
 * fails, and is locked while it calls us. So UCP gets a loan, whose pages we can unpin behind it.
 */
#ifndef OBJRDMA_LOAN_H
#define OBJRDMA_LOAN_H

#include "md/memory.h"

/*
 * If `memh_p` lies in a cache's entry for this range, replaces the handle there with a loan of it.
 * `flags` are those of the registration.
 */
void objrdma_loan_if_cached(objrdma_md_t *md, void *address, size_t length, uint64_t flags,
                            uct_mem_h *memh_p);

/* Frees the loan. Returns the registration behind it, or NULL if that was recalled. */
objrdma_memory_t *objrdma_loan_end(objrdma_memory_t *handle);

/* Under the room's lock. Returns whether there were any. */
bool objrdma_loans_recall_idle(void);

ucs_status_t objrdma_loan_renew(objrdma_memory_t *handle);

/* Comes before each use of a key: another thread may find a loan just as it is being recalled. */
static inline ucs_status_t objrdma_loan_renew_if_recalled(objrdma_memory_t *handle)
{
    return ucs_unlikely(atomic_load_explicit(&handle->is_recalled, memory_order_acquire))
               ? objrdma_loan_renew(handle)
               : UCS_OK;
}

#endif
