#include "queue/rxq.h"

#include "md/room.h"
#include "queue/wr_id.h"

#include <errno.h>
#include <stdlib.h>
#include <ucs/sys/math.h>

enum {
    POST_BATCH = 16
};

static void free_if_unused(objrdma_rxq_t *rxq)
{
    if (rxq->is_closed && rxq->num_lent == 0) {
        objrdma_pool_cleanup(&rxq->pool);
        free(rxq);
    }
}

static void take_back(uct_recv_desc_t *release, void *descriptor)
{
    objrdma_rx_t *rx = ucs_container_of(release, objrdma_rx_t, release);
    objrdma_rxq_t *rxq = rx->rxq;

    (void)descriptor;
    objrdma_pool_put(&rxq->pool, &rx->buffer);
    --rxq->num_lent;
    free_if_unused(rxq);
}

static objrdma_rxq_t *create(struct ibv_pd *pd, const objrdma_rx_layout_t *layout,
                             unsigned max_depth)
{
    objrdma_rxq_t *rxq = calloc(1, sizeof(*rxq));
    const objrdma_pool_params_t pool_params = {
        .pd = pd,
        .access = IBV_ACCESS_LOCAL_WRITE,
        .header_size = sizeof(objrdma_rx_t),
        .data_size = layout->payload_offset - sizeof(objrdma_frame_t) + layout->segment,
        .alignment = layout->alignment,
        .max_count = max_depth, /* beyond this, buffers are made to be posted but not to be lent */
    };

    if (rxq != NULL) {
        rxq->layout = *layout;
        rxq->max_depth = max_depth;
        rxq->newest_link = &rxq->oldest;
        rxq->batch = ucs_min((unsigned)POST_BATCH, (max_depth + 3) / 4);
        objrdma_pool_init(&rxq->pool, &pool_params);
    }
    return rxq;
}

ucs_status_t objrdma_rxq_open_shared(struct ibv_pd *pd, const objrdma_rx_layout_t *layout,
                                     unsigned max_depth, void *context, objrdma_rxq_t **rxq_p,
                                     objrdma_fault_t *fault)
{
    struct ibv_srq_init_attr attr = {.srq_context = context,
                                     .attr = {.max_wr = max_depth, .max_sge = 1}};

    objrdma_rxq_t *rxq = create(pd, layout, max_depth);
    if (rxq == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    rxq->srq = OBJRDMA_WITH_ROOM(ibv_create_srq(pd, &attr));
    if (rxq->srq == NULL) {
        const int error = errno;

        free(rxq);
        return objrdma_fault_call(fault, "ibv_create_srq", error);
    }
    *rxq_p = rxq;
    return UCS_OK;
}

ucs_status_t objrdma_rxq_open_ring(struct ibv_qp *qp, uint32_t queue_id,
                                   const objrdma_rx_layout_t *layout, unsigned max_depth,
                                   objrdma_rxq_t **rxq_p, objrdma_fault_t *fault)
{
    objrdma_rxq_t *rxq = create(qp->pd, layout, max_depth);
    if (rxq == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    rxq->qp = qp;
    rxq->ring_wr_id = objrdma_wr_id(OBJRDMA_WR_RING_RECEIVE, queue_id);
    *rxq_p = rxq;
    return UCS_OK;
}

void objrdma_rxq_close(objrdma_rxq_t *rxq)
{
    if (rxq->srq != NULL) {
        ibv_destroy_srq(rxq->srq);
    }
    objrdma_pool_deregister(&rxq->pool);
    rxq->is_closed = true;
    free_if_unused(rxq);
}

static objrdma_rx_t *prepare(objrdma_rxq_t *rxq, objrdma_buffer_t *buffer)
{
    objrdma_rx_t *rx = (objrdma_rx_t *)buffer;
    char *payload = buffer->data + rxq->layout.payload_offset;

    rx->rxq = rxq;
    rx->release.cb = take_back;
    rx->release_slot = payload - rxq->layout.headroom - sizeof(uct_recv_desc_t *);
    rx->entry = (struct ibv_sge){(uintptr_t)payload - sizeof(objrdma_frame_t), rxq->layout.segment,
                                 buffer->lkey};
    rx->request = (struct ibv_recv_wr){
        .wr_id = rxq->srq != NULL ? (uintptr_t)rx : rxq->ring_wr_id,
        .sg_list = &rx->entry,
        .num_sge = 1,
    };
    return rx;
}

objrdma_rx_t *objrdma_rxq_replace(objrdma_rxq_t *rxq)
{
    objrdma_fault_t fault;

    ++rxq->num_lent;

    /* A handler that called progress may have seen the last one go. */
    if (rxq->pool.free == NULL && objrdma_pool_fill(&rxq->pool, 1, &fault) != UCS_OK) {
        return NULL;
    }
    return prepare(rxq, objrdma_pool_get(&rxq->pool));
}

/* Returns an errno value, and the first request that was not posted. */
static int post(objrdma_rxq_t *rxq, struct ibv_recv_wr *first, struct ibv_recv_wr **rest_p)
{
    struct ibv_recv_wr *refused = NULL;
    const int error = rxq->srq != NULL ? ibv_post_srq_recv(rxq->srq, first, &refused)
                                       : ibv_post_recv(rxq->qp, first, &refused);

    *rest_p = error == 0 ? NULL : refused != NULL ? refused : first;
    return error;
}

static void note_posted(objrdma_rxq_t *ring, objrdma_rx_t *rx)
{
    rx->buffer.next = NULL;
    *ring->newest_link = &rx->buffer;
    ring->newest_link = &rx->buffer.next;
}

/* The worker may use what the async thread has posted at once, so the provider gets a copy. */
static int post_new(objrdma_rxq_t *rxq, objrdma_buffer_t *list, unsigned *num_posted)
{
    while (list != NULL) {
        objrdma_rx_t *rx = prepare(rxq, list);
        struct ibv_recv_wr request = rx->request;
        struct ibv_recv_wr *rest;

        list = list->next;
        const int error = post(rxq, &request, &rest);
        if (error != 0) {
            return error;
        }
        if (rxq->srq == NULL) {
            note_posted(rxq, rx);
        }
        ++*num_posted;
    }
    return 0;
}

ucs_status_t objrdma_rxq_deepen(objrdma_rxq_t *rxq, unsigned count, objrdma_fault_t *fault)
{
    unsigned depth = rxq->depth;
    objrdma_buffer_t *list = NULL;
    unsigned num_posted = 0;

    do {
        count = ucs_min(count, rxq->max_depth - depth);
    } while (!atomic_compare_exchange_weak(&rxq->depth, &depth, depth + count));
    if (count == 0) {
        return objrdma_fault(fault, UCS_ERR_EXCEEDS_LIMIT,
                             "the receive queue is full; check UCX_OBJRDMA_RX_QUEUE_LEN");
    }

    ucs_status_t status = objrdma_pool_make(&rxq->pool, count, &list, fault);
    const int error = post_new(rxq, list, &num_posted);
    if (error != 0) {
        status = objrdma_fault_call(fault, "posting receives", error);
    }
    rxq->depth -= count - num_posted;
    return status;
}

void objrdma_rxq_refill(objrdma_rxq_t *rxq)
{
    struct ibv_recv_wr *request = rxq->spent;

    if (request == NULL || (rxq->srq == NULL && rxq->qp == NULL)) {
        return;
    }

    /* What cannot be posted stays spent, and is tried again with the next batch. */
    if (post(rxq, request, &rxq->spent) == 0 && rxq->srq != NULL) {
        rxq->num_spent = 0;
        return;
    }
    for (; request != rxq->spent; request = request->next) {
        --rxq->num_spent;
        if (rxq->srq == NULL) {
            note_posted(rxq, ucs_container_of(request, objrdma_rx_t, request));
        }
    }
}
