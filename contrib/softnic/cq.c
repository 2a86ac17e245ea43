/* SPDX-License-Identifier: BSD-3-Clause */

#include "cq.h"

#include "recv_queue.h"
#include "send_queue.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* Spinning processes often outnumber the cores. */
enum {
    EMPTY_POLLS_PER_YIELD = 256
};

typedef struct {
    struct ibv_comp_channel channel;
    sn_fifo_t fifo;
} channel_t;

static sn_fifo_t *fifo_of(struct ibv_comp_channel *channel)
{
    return &SN_CONTAINER(channel, channel_t, channel)->fifo;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    SN_LOCK_SCOPE();
    int error = sn_context_call(context, "ibv_create_comp_channel", 0);

    if (error) {
        return sn_fail_null(error);
    }
    channel_t *channel = malloc(sizeof(*channel));
    error = channel ? sn_fifo_create(&channel->fifo) : ENOMEM;
    if (error) {
        free(channel);
        return sn_fail_null(error);
    }
    channel->channel = (struct ibv_comp_channel){.context = context, .fd = channel->fifo.fd};
    sn_context(context)->children++;
    sn_gauge_add(&sn_counters.comp_channels, 1);
    return &channel->channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    SN_LOCK_SCOPE();

    if (sn_is_inherited(channel->context)) {
        return 0;
    }
    if (channel->refcnt > 0) {
        return sn_verbs_result(EBUSY);
    }
    sn_fifo_destroy(fifo_of(channel));
    sn_context(channel->context)->children--;
    sn_gauge_add(&sn_counters.comp_channels, -1);
    free(SN_CONTAINER(channel, channel_t, channel));
    return 0;
}

static sn_cqe_t *send_at(const sn_cq_t *cq, uint64_t position)
{
    return &cq->sends[position % cq->shared->depth];
}

static sn_cqe_t *receive_at(const sn_shared_cq_t *cq, uint64_t position)
{
    return (sn_cqe_t *)sn_ring_memory(&cq->ring) + position % cq->depth;
}

/* Moves the unpolled completions to rings of the given depth. Leaves the old shared ring in "ring".
 */
static int replace_rings(sn_cq_t *cq, uint32_t depth, sn_cqe_t *sends, sn_ring_t *ring)
{
    sn_shared_cq_t *shared = cq->shared;
    SN_SHARED_SCOPE(&shared->entry.lock);
    sn_ring_t old_ring = shared->ring;

    if (shared->used > depth) {
        return EINVAL;
    }
    for (uint64_t at = cq->sends_head; at != cq->sends_tail; at++) {
        sends[at % depth] = *send_at(cq, at);
    }
    for (uint64_t at = shared->head; at != shared->tail; at++) {
        ((sn_cqe_t *)sn_ring_memory(ring))[at % depth] = *receive_at(shared, at);
    }
    shared->ring = *ring;
    shared->depth = depth;
    *ring = old_ring;
    return 0;
}

/* The depth is exactly what was asked for, so that no test lives on a provider's rounding. */
static int set_depth(sn_cq_t *cq, int depth)
{
    sn_ring_t ring = {0};

    if (depth < 1 || (uint32_t)depth > sn_settings.profile->max_cqe) {
        return EINVAL;
    }
    sn_cqe_t *sends = malloc(depth * sizeof(sn_cqe_t));
    int error = sends && sn_ring_new(depth * sizeof(sn_cqe_t), &ring)
                    ? replace_rings(cq, depth, sends, &ring)
                    : ENOMEM;
    sn_ring_free(&ring);
    if (error) {
        free(sends);
        return error;
    }
    free(cq->sends);
    cq->sends = sends;
    cq->cq.cqe = depth;
    return 0;
}

static void free_cq(sn_cq_t *cq)
{
    if (cq->shared) {
        sn_ring_free(&cq->shared->ring);
        sn_entry_free(SN_TABLE_CQS, &cq->shared->entry);
    }
    free(cq->sends);
    free(cq);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    SN_LOCK_SCOPE();
    int error = sn_context_call(context, "ibv_create_cq", 0);

    if (error || comp_vector != 0 || (channel && channel->context != context)) {
        return sn_fail_null(error ? error : EINVAL);
    }
    sn_cq_t *cq = calloc(1, sizeof(*cq));
    if (!cq) {
        return NULL;
    }
    cq->cq = (struct ibv_cq){.context = context, .channel = channel, .cq_context = cq_context};
    cq->random = sn_late_generator();
    cq->shared = sn_entry_new(SN_TABLE_CQS, sn_self.index, cq);
    error = cq->shared ? set_depth(cq, cqe) : ENOMEM;
    if (error) {
        free_cq(cq);
        return sn_fail_null(error);
    }
    cq->shared->async = sn_context(context)->async.name;
    if (channel) {
        cq->shared->channel = fifo_of(channel)->name;
        channel->refcnt++;
    }
    sn_context(context)->children++;
    sn_gauge_add(&sn_counters.cqs, 1);
    return &cq->cq;
}

int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
    SN_LOCK_SCOPE();
    int error = sn_is_iwarp() ? EOPNOTSUPP : sn_context_call(cq->context, "ibv_resize_cq", 0);

    return sn_verbs_result(error ? error : set_depth(sn_cq(cq), cqe));
}

/* What is left in the ring belongs to destroyed queue pairs, which have settled their accounts. */
int ibv_destroy_cq(struct ibv_cq *cq)
{
    SN_LOCK_SCOPE();
    sn_cq_t *ours = sn_cq(cq);

    if (sn_is_inherited(cq->context)) {
        return 0;
    }
    if (ours->users > 0) {
        return sn_verbs_result(EBUSY);
    }
    sn_async_forget(cq->context, SN_TABLE_CQS, &ours->shared->entry, &ours->unacked_async);
    if (cq->channel) {
        sn_fifo_forget(fifo_of(cq->channel), SN_TABLE_CQS, &ours->shared->entry);
        while (ours->unacked_events > 0) {
            sn_wait_for_ack();
        }
        cq->channel->refcnt--;
    }
    sn_context(cq->context)->children--;
    sn_gauge_add(&sn_counters.cqs, -1);
    free_cq(ours);
    return 0;
}

struct ibv_wc sn_wc_error(uint64_t wr_id, uint32_t qpn, enum ibv_wc_status status)
{
    struct ibv_wc wc;

    memset(&wc, 0x5a, sizeof(wc));
    wc.wr_id = wr_id;
    wc.qp_num = qpn;
    wc.status = status;
    wc.vendor_err = 0;
    return wc;
}

static bool reserve_slot(sn_shared_cq_t *cq, sn_cqe_t *cqe)
{
    if (cq->overrun) {
        return false;
    }
    if (++cq->used > cq->depth) {
        if (!atomic_exchange(&cq->overrun, true)) {
            sn_fifo_post(cq->async, sn_notice_about(SN_TABLE_CQS, &cq->entry, IBV_EVENT_CQ_ERR));
        }
        return false;
    }
    cqe->ticket = cq->tickets++;
    return true;
}

/* After the completion is visible: whoever arms and then polls gets either it or an event. */
static sn_wakeup_t disarm(sn_shared_cq_t *cq, bool solicited)
{
    sn_arming_t armed = cq->armed;

    while (armed == SN_ARMED_ANY || (armed == SN_ARMED_SOLICITED && solicited)) {
        if (atomic_compare_exchange_weak(&cq->armed, &armed, SN_ARMED_NOT)) {
            sn_self.process->owed_wakeup =
                (sn_wakeup_t){cq->channel, sn_notice_about(SN_TABLE_CQS, &cq->entry, 0)};
            return sn_self.process->owed_wakeup;
        }
    }
    return (sn_wakeup_t){0};
}

void sn_wakeup_post(sn_wakeup_t wakeup)
{
    if (wakeup.channel.serial != 0) {
        sn_fifo_post(wakeup.channel, wakeup.notice);
        sn_self.process->owed_wakeup.channel.serial = 0;
    }
}

void sn_cq_push_send(sn_cq_t *cq, sn_cqe_t cqe)
{
    if (reserve_slot(cq->shared, &cqe)) {
        *send_at(cq, cq->sends_tail++) = cqe;
        sn_counters.send_cqes++;
        sn_wakeup_post(disarm(cq->shared, cqe.wc.status != IBV_WC_SUCCESS));
    }
}

sn_wakeup_t sn_cq_push_receive(sn_shared_cq_t *cq, sn_cqe_t cqe, bool solicited)
{
    SN_SHARED_SCOPE(&cq->entry.lock);

    if (!reserve_slot(cq, &cqe)) {
        return (sn_wakeup_t){0};
    }
    *receive_at(cq, cq->tail) = cqe;
    cq->tail++;
    return disarm(cq, solicited || cqe.wc.status != IBV_WC_SUCCESS);
}

/* Gives the queue pair back the slots that a completion stands for. */
static void settle(const sn_cqe_t *cqe, bool is_send)
{
    const sn_entry_t *entry = sn_entry_at(SN_TABLE_QPS, cqe->qp);
    sn_qp_t *qp = entry ? entry->local : NULL;

    if (qp && is_send) {
        qp->send.retired = cqe->retires;
    } else if (qp) {
        sn_recv_queue_retire(qp->receives, 1);
    }
}

/* mlx5 deletes such completions. Other providers leave them, with a stale number. */
static bool survives(sn_cqe_t *cqe, const sn_qp_t *qp, bool is_send)
{
    if (cqe->qp != qp->shared->entry.index) {
        return true;
    }
    settle(cqe, is_send);
    cqe->qp = 0;
    return !sn_is_mlx5();
}

/* Compacts towards the tail, which is all that initiators touch. Returns the new head. */
static uint64_t disown_in_ring(sn_cq_t *cq, const sn_qp_t *qp, bool is_send, uint64_t head,
                               uint64_t tail)
{
    sn_cqe_t *ring = is_send ? cq->sends : receive_at(cq->shared, 0);
    uint64_t kept = tail;

    while (tail != head) {
        sn_cqe_t *cqe = &ring[--tail % cq->shared->depth];
        if (survives(cqe, qp, is_send)) {
            ring[--kept % cq->shared->depth] = *cqe;
        }
    }
    cq->shared->used -= kept - head;
    return kept;
}

void sn_cq_disown(sn_cq_t *cq, sn_qp_t *qp)
{
    cq->sends_head = disown_in_ring(cq, qp, true, cq->sends_head, cq->sends_tail);
    cq->shared->head = disown_in_ring(cq, qp, false, cq->shared->head, cq->shared->tail);
}

static bool take_completion(sn_cq_t *cq, struct ibv_wc *wc)
{
    sn_shared_cq_t *shared = cq->shared;
    const sn_cqe_t *send = cq->sends_head != cq->sends_tail ? send_at(cq, cq->sends_head) : NULL;
    const sn_cqe_t *receive =
        shared->head != shared->tail ? receive_at(shared, shared->head) : NULL;
    bool is_send = send && (!receive || send->ticket < receive->ticket);
    const sn_cqe_t *cqe = is_send ? send : receive;

    if (!cqe) {
        return false;
    }
    *wc = cqe->wc;
    settle(cqe, is_send);
    if (is_send) {
        cq->sends_head++;
    } else {
        shared->head++;
        sn_counters.recv_cqes++;
    }
    shared->used--;
    sn_counters.error_cqes += wc->status != IBV_WC_SUCCESS;
    return true;
}

static int take_completions(sn_cq_t *cq, int wanted, struct ibv_wc *wc)
{
    SN_LOCK_SCOPE();
    int count = 0;

    /* Not while armed: a program that then sleeps after a short poll is right on hardware. */
    if (sn_is_late() && wanted > 1 && cq->shared->armed == SN_ARMED_NOT &&
        sn_random(&cq->random, 4) == 0) {
        wanted = 1 + (int)sn_random(&cq->random, wanted);
    }
    while (count < wanted && take_completion(cq, &wc[count])) {
        count++;
    }
    if (count > 0 || !cq->shared->overrun) {
        return count;
    }
    if (!cq->reported_overrun) {
        cq->reported_overrun = true;
        sn_violation("a CQ of %d entries has overrun", cq->cq.cqe);
    }
    return -EOVERFLOW;
}

int sn_poll_cq(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc)
{
    static _Thread_local unsigned empty_run;

    if (sn_is_inherited(cq->context)) {
        return -EIO;
    }
    sn_send_queues_help();
    int count = sn_cq(cq)->shared->used > 0 ? take_completions(sn_cq(cq), num_entries, wc) : 0;
    if (count != 0) {
        empty_run = 0;
        return count;
    }
    sn_count_empty_poll();
    if (++empty_run % EMPTY_POLLS_PER_YIELD == 0) {
        sched_yield();
    }
    return 0;
}

int sn_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    SN_LOCK_SCOPE();
    sn_arming_t not_armed = SN_ARMED_NOT;
    int error = sn_context_data_call(cq->context, "ibv_req_notify_cq");

    if (!error && solicited_only && sn_is_iwarp()) {
        sn_cq(cq)->shared->armed = SN_ARMED_NOT; /* Soft iWARP deems no completion solicited */
    } else if (!error && solicited_only) {
        atomic_compare_exchange_strong(&sn_cq(cq)->shared->armed, &not_armed, SN_ARMED_SOLICITED);
    } else if (!error) {
        sn_cq(cq)->shared->armed = SN_ARMED_ANY;
    }
    return sn_verbs_result(error);
}

static sn_cq_t *take_event(struct ibv_comp_channel *channel)
{
    SN_LOCK_SCOPE();
    sn_notice_t notice;
    void *object;

    if (!sn_fifo_take(fifo_of(channel), &notice, &object)) {
        return NULL;
    }
    sn_cq_t *cq = object;
    cq->unacked_events++;
    sn_counters.cq_events++;
    return cq;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
    int error = sn_is_inherited(channel->context) ? EIO : 0;

    while (!error) {
        sn_cq_t *signalled = take_event(channel);
        if (signalled) {
            *cq = &signalled->cq;
            *cq_context = signalled->cq.cq_context;
            return 0;
        }
        error = sn_fifo_wait(channel->fd);
    }
    return sn_posix_result(error);
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
    SN_LOCK_SCOPE();
    uint32_t *unacked = &sn_cq(cq)->unacked_events;

    if (nevents > *unacked) {
        sn_violation("ibv_ack_cq_events acknowledges %u events of %u", nevents, *unacked);
    }
    *unacked -= sn_min(nevents, *unacked);
    sn_announce_ack();
}
