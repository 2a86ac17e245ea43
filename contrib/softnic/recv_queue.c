/* SPDX-License-Identifier: BSD-3-Clause */

#include "recv_queue.h"

#include "qp.h"
#include "region.h"
#include "responder.h"

#include <stdlib.h>
#include <string.h>

static size_t receive_size(uint32_t num_sge)
{
    return offsetof(sn_receive_t, sges) + num_sge * sizeof(struct ibv_sge);
}

static void *slot_at(const sn_shared_rq_t *queue, uint64_t position)
{
    return (char *)sn_ring_memory(&queue->ring) + position % queue->depth * queue->stride;
}

int sn_recv_queue_init(sn_recv_queue_t *queue, struct ibv_pd *pd, uint32_t depth, uint32_t max_sge,
                       sn_srq_t *srq)
{
    sn_shared_rq_t *shared = sn_entry_new(SN_TABLE_RECV_QUEUES, sn_self.index, srq);

    if (!shared) {
        return ENOMEM;
    }
    shared->pd = pd->handle;
    shared->depth = depth;
    shared->stride = receive_size(max_sge);
    shared->async = sn_context(pd->context)->async.name;
    if (depth > 0 && !sn_ring_new((uint64_t)depth * shared->stride, &shared->ring)) {
        sn_entry_free(SN_TABLE_RECV_QUEUES, &shared->entry);
        return ENOMEM;
    }
    *queue = (sn_recv_queue_t){.shared = shared, .max_sge = max_sge};
    return 0;
}

void sn_recv_queue_retire(sn_recv_queue_t *queue, uint32_t count)
{
    queue->outstanding -= count;
    sn_gauge_add(&sn_counters.posted_receives, -(int64_t)count);
}

void sn_recv_queue_clear(sn_recv_queue_t *queue)
{
    queue->shared->head = queue->shared->tail;
    sn_recv_queue_retire(queue, queue->outstanding);
}

void sn_recv_queue_cleanup(sn_recv_queue_t *queue)
{
    sn_recv_queue_clear(queue);
    sn_ring_free(&queue->shared->ring);
    sn_entry_free(SN_TABLE_RECV_QUEUES, &queue->shared->entry);
}

bool sn_recv_queue_take(sn_shared_rq_t *queue, sn_receive_t *receive)
{
    SN_SHARED_SCOPE(&queue->entry.lock);

    if (queue->head == queue->tail) {
        return false;
    }
    memcpy(receive, slot_at(queue, queue->head), queue->stride);
    queue->head++;
    if (queue->tail - queue->head < queue->limit) {
        queue->limit = 0;
        sn_fifo_post(queue->async, sn_notice_about(SN_TABLE_RECV_QUEUES, &queue->entry,
                                                   IBV_EVENT_SRQ_LIMIT_REACHED));
    }
    return true;
}

static int post_one(sn_recv_queue_t *queue, const struct ibv_recv_wr *wr)
{
    sn_shared_rq_t *shared = queue->shared;
    struct iovec buffer;

    if (queue->outstanding >= shared->depth) {
        return ENOMEM;
    }
    if ((uint32_t)wr->num_sge > queue->max_sge) {
        return EINVAL;
    }
    sn_receive_t receive;
    receive.wr_id = wr->wr_id;
    receive.num_sge = wr->num_sge;
    for (int i = 0; i < wr->num_sge; i++) {
        const struct ibv_sge *sge = &wr->sg_list[i];
        receive.sges[i] = *sge;
        /* A bad key is an error only when a message arrives. */
        if (sn_region_translate(sn_region_of(sge->lkey), shared->pd, sge->lkey, sge->addr,
                                sge->length, 0, &buffer)) {
            sn_buffer_check(&buffer);
        }
    }
    memcpy(slot_at(shared, shared->tail), &receive, receive_size(wr->num_sge));
    shared->tail++;
    queue->outstanding++;
    sn_counters.recv_wrs++;
    sn_gauge_add(&sn_counters.posted_receives, 1);
    return 0;
}

/* Posts nothing if there is an error already. */
static int post_list(int error, sn_recv_queue_t *queue, struct ibv_recv_wr *wr,
                     struct ibv_recv_wr **bad_wr)
{
    const struct ibv_recv_wr *first = wr;

    while (!error && wr && (error = post_one(queue, wr)) == 0) {
        wr = wr->next;
    }
    sn_counters.recv_doorbells += wr != first;
    if (error) {
        *bad_wr = wr;
    }
    return sn_post_result(error);
}

int sn_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    SN_LOCK_SCOPE();
    sn_qp_t *ours = sn_qp(qp);
    int error = sn_context_data_call(qp->context, "ibv_post_recv");

    if (!error && (qp->srq || (ours->shared->state == IBV_QPS_RESET && !sn_is_iwarp()))) {
        error = EINVAL;
    }
    int result = post_list(error, ours->receives, wr, bad_wr);
    /* Soft-RoCE and Soft iWARP do not flush a receive that is posted in the error state. */
    if (!error && sn_is_mlx5() && ours->shared->state == IBV_QPS_ERR) {
        sn_responder_fail(ours->shared);
    }
    return result;
}

int sn_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    SN_LOCK_SCOPE();

    return post_list(sn_context_data_call(srq->context, "ibv_post_srq_recv"), &sn_srq(srq)->queue,
                     wr, bad_wr);
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
    SN_LOCK_SCOPE();
    struct ibv_srq_attr *attr = &srq_init_attr->attr;
    int error = sn_has_srq() ? sn_context_call(pd->context, "ibv_create_srq", 0) : EOPNOTSUPP;

    if (error || attr->max_wr == 0 || attr->max_wr >= SN_MAX_WR ||
        attr->max_sge > sn_settings.profile->max_sge) {
        return sn_fail_null(error ? error : EINVAL);
    }
    attr->max_sge = sn_max(attr->max_sge, 1);
    sn_srq_t *srq = calloc(1, sizeof(*srq));
    error = srq ? sn_recv_queue_init(&srq->queue, pd, attr->max_wr, attr->max_sge, srq) : ENOMEM;
    if (error) {
        free(srq);
        return sn_fail_null(error);
    }
    srq->srq = (struct ibv_srq){
        .context = pd->context, .srq_context = srq_init_attr->srq_context, .pd = pd};
    sn_pd(pd)->users++;
    sn_gauge_add(&sn_counters.srqs, 1);
    return &srq->srq;
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask)
{
    sn_shared_rq_t *shared = sn_srq(srq)->queue.shared;

    if (sn_is_inherited(srq->context)) {
        return sn_verbs_result(EIO);
    }
    if (srq_attr_mask != IBV_SRQ_LIMIT || srq_attr->srq_limit > shared->depth) {
        return sn_verbs_result(EINVAL);
    }
    shared->limit = srq_attr->srq_limit;
    return 0;
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr)
{
    const sn_recv_queue_t *queue = &sn_srq(srq)->queue;

    *srq_attr = (struct ibv_srq_attr){queue->shared->depth, queue->max_sge, queue->shared->limit};
    return 0;
}

int sn_get_srq_num(struct ibv_srq *srq, uint32_t *srq_num)
{
    *srq_num = sn_srq(srq)->queue.shared->entry.index;
    return 0;
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
    SN_LOCK_SCOPE();
    sn_srq_t *ours = sn_srq(srq);

    if (sn_is_inherited(srq->context)) {
        return 0;
    }
    if (ours->users > 0) {
        return sn_verbs_result(EBUSY);
    }
    sn_async_forget(srq->context, SN_TABLE_RECV_QUEUES, &ours->queue.shared->entry,
                    &ours->unacked_async);
    sn_recv_queue_cleanup(&ours->queue);
    sn_pd(srq->pd)->users--;
    sn_gauge_add(&sn_counters.srqs, -1);
    free(ours);
    return 0;
}
