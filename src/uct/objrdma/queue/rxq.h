/* A receive queue and its buffers: an iface's shared queue, or the ring of one queue pair. */
#ifndef OBJRDMA_RXQ_H
#define OBJRDMA_RXQ_H

#include "frame.h"
#include "queue/pool.h"

#include <uct/api/uct.h>

typedef struct objrdma_rxq objrdma_rxq_t;

typedef struct {
    objrdma_buffer_t buffer;
    struct ibv_recv_wr request; /* filled in once; it also links the spent buffers */
    struct ibv_sge entry;       /* it starts at the frame header */
    uint32_t length;            /* of the frame that arrived */
    uint32_t qp_num;            /* that it arrived on */
    uint32_t unbundled;         /* the bytes of a bundle that have been delivered; else 0 */
    objrdma_rxq_t *rxq;
    void *release_slot; /* where UCT looks for a pointer to `release` */
    uct_recv_desc_t release;
} objrdma_rx_t;

/* A buffer holds padding, a pointer to `release`, the user's headroom and the payload. */
typedef struct {
    size_t headroom;
    size_t payload_offset; /* the frame header lies just before, and is read before it is lent */
    size_t alignment;
    size_t user_alignment; /* what the handlers were promised */
    size_t segment;        /* frame header and payload */
} objrdma_rx_layout_t;

/* Belongs to the worker once it is in use, except for objrdma_rxq_deepen on a shared queue. */
struct objrdma_rxq {
    objrdma_rx_layout_t layout;
    struct ibv_recv_wr *spent; /* waiting to be posted again */
    unsigned num_spent;
    unsigned batch;
    unsigned num_lent;
    struct ibv_srq *srq;
    struct ibv_qp *qp;
    uint64_t ring_wr_id;
    objrdma_buffer_t *oldest, **newest_link; /* a ring's posted buffers, which fill in order */
    atomic_uint depth;
    unsigned max_depth;
    bool is_closed;
    objrdma_pool_t pool;
};

/* Both leave the queue empty. */
ucs_status_t objrdma_rxq_open_shared(struct ibv_pd *pd, const objrdma_rx_layout_t *layout,
                                     unsigned max_depth, void *context, objrdma_rxq_t **rxq_p,
                                     objrdma_fault_t *fault);
ucs_status_t objrdma_rxq_open_ring(struct ibv_qp *qp, uint32_t queue_id,
                                   const objrdma_rx_layout_t *layout, unsigned max_depth,
                                   objrdma_rxq_t **rxq_p, objrdma_fault_t *fault);

/* Its queue pairs must be gone. Buffers that a user still holds stay valid until released. */
void objrdma_rxq_close(objrdma_rxq_t *rxq);

/* Posts up to `count` new buffers. Returns UCS_ERR_EXCEEDS_LIMIT if the queue is at its cap. */
ucs_status_t objrdma_rxq_deepen(objrdma_rxq_t *rxq, unsigned count, objrdma_fault_t *fault);

/* Takes a free buffer, in place of one that is lent. NULL if memory is short. */
objrdma_rx_t *objrdma_rxq_replace(objrdma_rxq_t *rxq);

/* Posts the spent buffers. */
void objrdma_rxq_refill(objrdma_rxq_t *rxq);

static inline void objrdma_rxq_refill_if_due(objrdma_rxq_t *rxq)
{
    if (ucs_unlikely(rxq->num_spent >= rxq->batch)) {
        objrdma_rxq_refill(rxq);
    }
}

static inline objrdma_rx_t *objrdma_rxq_take_oldest(objrdma_rxq_t *ring)
{
    objrdma_buffer_t *buffer = ring->oldest;

    ring->oldest = buffer->next;
    if (ring->oldest == NULL) {
        ring->newest_link = &ring->oldest;
    }
    return (objrdma_rx_t *)buffer;
}

static inline void objrdma_rxq_recycle(objrdma_rxq_t *rxq, objrdma_rx_t *rx)
{
    rx->request.next = rxq->spent;
    rxq->spent = &rx->request;
    ++rxq->num_spent;
}

static inline char *objrdma_rx_payload(const objrdma_rx_t *rx)
{
    return (char *)rx->entry.addr + sizeof(objrdma_frame_t);
}

#endif
