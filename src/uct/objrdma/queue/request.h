/* A work request, whichever verbs calls post it. */
#ifndef OBJRDMA_REQUEST_H
#define OBJRDMA_REQUEST_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <ucs/sys/compiler_def.h>

#define OBJRDMA_MAX_IOV 8

typedef struct {
    enum ibv_wr_opcode opcode;
    unsigned flags;
    struct ibv_sge *entries; /* exactly one with IBV_SEND_INLINE */
    unsigned num_entries;
    uint64_t remote_address;
    uint32_t rkey;
    uint64_t compare_or_add;
    uint64_t swap;
} objrdma_request_t;

static UCS_F_ALWAYS_INLINE bool objrdma_opcode_is_atomic(enum ibv_wr_opcode opcode)
{
    return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

/* For ibv_post_send. */
static UCS_F_ALWAYS_INLINE void objrdma_request_fill(const objrdma_request_t *request,
                                                     uint64_t wr_id, struct ibv_send_wr *wr)
{
    wr->wr_id = wr_id;
    wr->next = NULL;
    wr->sg_list = request->entries;
    wr->num_sge = (int)request->num_entries;
    wr->opcode = request->opcode;
    wr->send_flags = request->flags;
    if (objrdma_opcode_is_atomic(request->opcode)) {
        wr->wr.atomic.remote_addr = request->remote_address;
        wr->wr.atomic.compare_add = request->compare_or_add;
        wr->wr.atomic.swap = request->swap;
        wr->wr.atomic.rkey = request->rkey;
    } else {
        wr->wr.rdma.remote_addr = request->remote_address;
        wr->wr.rdma.rkey = request->rkey;
    }
}

/* Between ibv_wr_start and ibv_wr_complete. The data, and on DC the address, follow. */
static UCS_F_ALWAYS_INLINE void objrdma_request_build(const objrdma_request_t *request,
                                                      struct ibv_qp_ex *qp)
{
    qp->wr_flags = request->flags;
    switch (request->opcode) {
    case IBV_WR_RDMA_WRITE:
        ibv_wr_rdma_write(qp, request->rkey, request->remote_address);
        break;
    case IBV_WR_RDMA_READ:
        ibv_wr_rdma_read(qp, request->rkey, request->remote_address);
        break;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        ibv_wr_atomic_fetch_add(qp, request->rkey, request->remote_address,
                                request->compare_or_add);
        break;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        ibv_wr_atomic_cmp_swp(qp, request->rkey, request->remote_address, request->compare_or_add,
                              request->swap);
        break;
    default:
        ibv_wr_send(qp);
        break;
    }
}

#endif
