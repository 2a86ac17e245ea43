#include "queue/rxq.h"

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

    rxq->srq = ibv_create_srq(pd, &attr);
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

/* Posts up to POST_BATCH buffers with one call and takes them off the list. Returns an errno. */
static int post_batch(objrdma_rxq_t *rxq, objrdma_buffer_t **list, unsigned *num_posted)
{
    const size_t frame_offset = rxq->layout.payload_offset - sizeof(objrdma_frame_t);
    struct ibv_recv_wr requests[POST_BATCH];
    struct ibv_sge entries[POST_BATCH];
    objrdma_buffer_t *buffers[POST_BATCH + 1];
    struct ibv_recv_wr *refused = requests;
    objrdma_buffer_t *buffer = *list;
    unsigned count = 0;

    do {
        objrdma_rx_t *rx = (objrdma_rx_t *)buffer;

        rx->rxq = rxq;
        rx->release.cb = take_back;
        buffers[count] = buffer;
        entries[count] = (struct ibv_sge){(uintptr_t)buffer->data + frame_offset,
                                          rxq->layout.segment, buffer->lkey};
        requests[count] = (struct ibv_recv_wr){
            .wr_id = rxq->srq != NULL ? (uintptr_t)buffer : rxq->ring_wr_id,
            .next = &requests[count + 1],
            .sg_list = &entries[count],
            .num_sge = 1,
        };
        buffer = buffer->next;
    } while (++count < POST_BATCH && buffer != NULL);
    requests[count - 1].next = NULL;
    buffers[count] = buffer;

    /* From here on, the worker may be using what the async thread has posted. */
    const int error = rxq->srq != NULL ? ibv_post_srq_recv(rxq->srq, requests, &refused)
                                       : ibv_post_recv(rxq->qp, requests, &refused);
    if (error != 0) {
        count = refused == NULL ? 0 : refused - requests;
    }

    if (rxq->srq == NULL && count > 0) {
        *rxq->newest_link = buffers[0];
        rxq->newest_link = &buffers[count - 1]->next;
        *rxq->newest_link = NULL;
    }
    *list = buffers[count];
    *num_posted += count;
    return error;
}

static int post_all(objrdma_rxq_t *rxq, objrdma_buffer_t **list, unsigned *num_posted)
{
    int error = 0;

    while (*list != NULL && error == 0) {
        error = post_batch(rxq, list, num_posted);
    }
    return error;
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
    const int error = post_all(rxq, &list, &num_posted);
    if (error != 0) {
        status = objrdma_fault_call(fault, "posting receives", error);
    }
    rxq->depth -= count - num_posted;
    return status;
}

void objrdma_rxq_refill(objrdma_rxq_t *rxq)
{
    unsigned num_posted = 0;

    /* What cannot be posted stays spent, and is tried again with the next batch. */
    if (rxq->srq != NULL || rxq->qp != NULL) {
        post_all(rxq, &rxq->spent, &num_posted);
        rxq->num_spent -= num_posted;
    }
}
