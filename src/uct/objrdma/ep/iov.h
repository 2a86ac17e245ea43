/* A user's iov as scatter/gather entries. */
#ifndef OBJRDMA_IOV_H
#define OBJRDMA_IOV_H

#include "ep/ep.h"
#include "md/loan.h"

typedef struct {
    struct ibv_sge entries[OBJRDMA_MAX_IOV];
    unsigned count;
    size_t length;
} objrdma_sge_list_t;

static UCS_F_ALWAYS_INLINE size_t objrdma_iov_length(const uct_iov_t *iov)
{
    return iov->length * iov->count;
}

/* Appends to `list`. Empty pieces are left out: they have no key, and 0 can mean 2 GiB. */
static UCS_F_ALWAYS_INLINE ucs_status_t objrdma_sge_list_add(objrdma_sge_list_t *list,
                                                             const objrdma_ep_t *ep,
                                                             const uct_iov_t *iov, size_t count,
                                                             size_t max_count, size_t max_length)
{
    OBJRDMA_TRY(objrdma_ep_within(ep, "the iov count", count, max_count));

    for (size_t i = 0; i < count; ++i) {
        objrdma_memory_t *memory = iov[i].memh;
        const size_t length = objrdma_iov_length(&iov[i]);

        if (length == 0) {
            continue;
        }
        OBJRDMA_TRY(objrdma_ep_within(ep, "the zcopy length", length, max_length));
        OBJRDMA_TRY(objrdma_ep_within(ep, "the number of bytes with no memory handle",
                                      memory == NULL ? length : 0, 0));
        OBJRDMA_TRY(objrdma_loan_renew_if_recalled(memory));
        list->entries[list->count++] =
            (struct ibv_sge){(uintptr_t)iov[i].buffer, length, memory->lkey};
        list->length += length;
    }
    return objrdma_ep_within(ep, "the zcopy length", list->length, max_length);
}

#endif
