/* SPDX-License-Identifier: BSD-3-Clause */

#include "send_queue.h"

#include "cm.h"
#include "cq.h"
#include "responder.h"
#include "transfer.h"

#include <stdlib.h>
#include <string.h>

/* No other process wakes us, so a waiting queue looks this often for a change of its state. */
#define MAX_WAIT      (10 * SN_MSEC)
#define MIN_RETRY     (50 * SN_USEC)
#define CHUNK         (256 * SN_KIB)
#define SOCKET_BUFFER (4 * SN_MIB)

enum {
    ENDLESS_RNR_RETRY = 7
};

static sn_request_t *request_of(sn_link_t *link)
{
    return link ? SN_CONTAINER(link, sn_request_t, link) : NULL;
}

sn_request_t *sn_request_new(sn_qp_t *qp)
{
    sn_request_t *request = request_of(qp->send.spare.last);

    if (request) {
        sn_list_remove(&qp->send.spare, &request->link);
    } else {
        request = malloc(sizeof(*request) + sn_max(qp->cap.max_inline_data,
                                                   qp->cap.max_send_sge * sizeof(struct ibv_sge)));
    }
    return request ? memset(request, 0, sizeof(*request)) : NULL;
}

void sn_request_recycle(sn_qp_t *qp, sn_request_t *request)
{
    if (request->buffered) {
        qp->send.buffered_bytes -= request->length;
        free(request->buffered);
        request->buffered = NULL;
    }
    sn_list_append(&qp->send.spare, &request->link);
}

/* Counts a request and returns the name of its fault point. */
static const char *count_request(const sn_request_t *request)
{
    int64_t length = (int64_t)request->length;

    sn_counters.send_wrs++;
    sn_counters.signaled_wrs += !!(request->flags & IBV_SEND_SIGNALED);
    sn_counters.fenced_wrs += !!(request->flags & IBV_SEND_FENCE);
    if (request->flags & IBV_SEND_INLINE) {
        sn_counters.inline_wrs++;
        sn_counters.inline_bytes += length;
    }
    if (sn_request_is_send(request)) {
        sn_counters.sends++;
        sn_counters.send_bytes += length;
        return "send";
    }
    if (sn_request_is_write(request)) {
        sn_counters.rdma_writes++;
        sn_counters.rdma_write_bytes += length;
        return "write";
    }
    if (sn_request_is_atomic(request)) {
        sn_counters.atomics++;
        return "atomic";
    }
    sn_counters.rdma_reads++;
    sn_counters.rdma_read_bytes += length;
    return "read";
}

static bool may_buffer(const sn_request_t *request)
{
    return sn_is_iwarp() && !sn_request_fetches(request);
}

void sn_send_queue_add(sn_qp_t *qp, sn_request_t *request)
{
    sn_send_queue_t *queue = &qp->send;
    int device = (int)qp->shared->device;

    if (qp->signal_all) {
        request->flags |= IBV_SEND_SIGNALED;
    }
    if (qp->shared->kind == SN_QP_DCI) {
        sn_counters.dci_target_changes += queue->last_dct && queue->last_dct != request->target_qpn;
        queue->last_dct = request->target_qpn;
    }
    request->sequence = ++queue->posted;
    const char *point = count_request(request);
    /* Soft iWARP takes a request in the error state, and never completes it. */
    if (sn_is_iwarp() && qp->shared->state == IBV_QPS_ERR) {
        sn_request_recycle(qp, request);
        return;
    }
    request->fault = sn_fault_match("request", point, device, request->length);
    if (sn_is_late()) {
        request->run_due = sn_now() + sn_late_delay(&queue->random);
    }
    if (may_buffer(request)) {
        request->landing_fault = sn_fault_match(NULL, "landing", device, request->length);
        request->land_due = request->run_due + 4 * sn_late_delay(&queue->random);
    }
    if (sn_settings.strict) {
        sn_transfer_note_source(qp, request);
    }
    queue->fetches += sn_request_fetches(request);
    sn_list_append(&queue->requests, &request->link);
    queue->next_to_run = queue->next_to_run ? queue->next_to_run : &request->link;
    queue->next_to_report = queue->next_to_report ? queue->next_to_report : &request->link;
}

static void finish(sn_qp_t *qp, sn_request_t *request, enum ibv_wc_status status)
{
    request->ran = true;
    request->status = status;
    qp->send.fetches -= sn_request_fetches(request);
    if (status == IBV_WC_SUCCESS) {
        request->report_due = sn_is_late() ? sn_now() + sn_late_delay(&qp->send.random) : 0;
    } else if (qp->shared->state != IBV_QPS_ERR) {
        sn_responder_fail(qp->shared);
    }
}

/* The times that the 32 codes of min_rnr_timer stand for. */
static uint64_t rnr_delay(uint8_t code)
{
    unsigned step = code == 0 ? 32 : code;

    if (step == 1) {
        return 10 * SN_USEC;
    }
    return ((step % 2 ? 15 : 10) * SN_USEC) << (step / 2);
}

/* How long the target may stay silent. TCP outlasts any test. */
static uint64_t patience(const sn_qp_t *qp)
{
    uint64_t limit = sn_settings.retry_ms == SN_UNSET ? SN_NEVER : sn_settings.retry_ms * SN_MSEC;

    if (qp->attr.timeout == 0) {
        return limit;
    }
    return sn_min(limit, (UINT64_C(4096) << qp->attr.timeout) * (qp->attr.retry_cnt + 1));
}

static void handle(sn_qp_t *qp, sn_request_t *request, sn_answer_t answer)
{
    if (answer.kind != SN_ANSWER_NONE) {
        request->silent_since = 0;
    }
    switch (answer.kind) {
    case SN_ANSWER_PARTIAL:
        request->land_due = sn_is_late() ? sn_now() + sn_late_delay(&qp->send.random) : 0;
        break;
    case SN_ANSWER_NOT_READY:
        sn_counters.rnr_retries++;
        request->land_due = sn_now() + rnr_delay(answer.rnr_timer);
        if (qp->attr.rnr_retry != ENDLESS_RNR_RETRY &&
            request->rnr_retries++ == qp->attr.rnr_retry) {
            finish(qp, request, IBV_WC_RNR_RETRY_EXC_ERR);
        }
        break;
    case SN_ANSWER_NONE: {
        uint64_t now = sn_now();
        request->silent_since = request->silent_since ? request->silent_since : now;
        uint64_t silence = now - request->silent_since;
        request->land_due = now + sn_min(MIN_RETRY + silence / 4, MAX_WAIT);
        if (silence >= patience(qp)) {
            finish(qp, request, IBV_WC_RETRY_EXC_ERR);
        }
        break;
    }
    case SN_ANSWER_REFUSED:
        finish(qp, request, answer.status);
        /* iWARP has no acknowledgement to carry an error: the connection just ends. */
        if (sn_is_iwarp()) {
            request->status = may_buffer(request) ? IBV_WC_SUCCESS : IBV_WC_WR_FLUSH_ERR;
        }
        break;
    case SN_ANSWER_FINAL:
        finish(qp, request, answer.status);
        break;
    }
}

/* A write with no fence may overtake a read. Only if both will succeed: an error stops the queue.
 */
static void let_write_pass(sn_qp_t *qp, sn_request_t *read)
{
    sn_request_t *write = request_of(read->link.next);

    if (sn_is_late() && read->opcode == IBV_WR_RDMA_READ && read->moved == 0 && write &&
        !write->ran && write->opcode == IBV_WR_RDMA_WRITE && !(write->flags & IBV_SEND_FENCE) &&
        write->fault.outcome == SN_OUTCOME_NONE &&
        write->landing_fault.outcome == SN_OUTCOME_NONE && sn_random(&qp->send.random, 2) == 0 &&
        sn_transfer_would_succeed(qp, read) && sn_transfer_would_succeed(qp, write)) {
        handle(qp, write, sn_transfer(qp, write, write->length, true));
    }
}

static uint64_t chunk_end(sn_qp_t *qp, const sn_request_t *request, uint64_t end)
{
    if (sn_request_is_send(request) || end - request->moved <= 4 * SN_KIB) {
        return end;
    }
    return sn_min(end,
                  request->moved + (sn_is_late() ? 1 + sn_random(&qp->send.random, CHUNK) : CHUNK));
}

/* Takes one step with the request. Returns when to go on: 0 for at once. */
static uint64_t run(sn_qp_t *qp, sn_request_t *request, uint64_t now)
{
    uint64_t due = sn_max(request->run_due, request->land_due);
    uint64_t end = request->length;
    bool faulted = request->fault.outcome != SN_OUTCOME_NONE;

    if (due > now) {
        return request->run_due > now ? request->run_due : due;
    }
    if (qp->shared->awaits_first_request) {
        return now + 4 * MIN_RETRY;
    }
    if (faulted) {
        end = sn_min(request->fault.after, end);
    }
    if (faulted && request->moved >= end) {
        due = sn_effect_apply(&request->fault);
        if (request->fault.outcome == SN_OUTCOME_STATUS) {
            finish(qp, request, (enum ibv_wc_status)request->fault.value);
        }
        return due;
    }
    due = sn_effect_apply(&request->landing_fault);
    if (due == 0 && qp->shared->state != IBV_QPS_ERR) {
        if (!faulted) {
            let_write_pass(qp, request);
        }
        end = chunk_end(qp, request, end);
        handle(qp, request, sn_transfer(qp, request, end, !faulted && end == request->length));
    }
    return due;
}

static uint64_t run_requests(sn_qp_t *qp, uint64_t now)
{
    sn_request_t *request;

    while ((request = request_of(qp->send.next_to_run)) && qp->shared->state != IBV_QPS_ERR) {
        if (request->ran) {
            qp->send.next_to_run = request->link.next;
            continue;
        }
        uint64_t due = run(qp, request, now);
        if (due != 0) {
            return due;
        }
    }
    return SN_NEVER;
}

static enum ibv_wc_opcode completion_opcode(const sn_request_t *request)
{
    switch (request->opcode) {
    case IBV_WR_RDMA_READ:
        return IBV_WC_RDMA_READ;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        return IBV_WC_COMP_SWAP;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        return IBV_WC_FETCH_ADD;
    default:
        return sn_request_is_send(request) ? IBV_WC_SEND : IBV_WC_RDMA_WRITE;
    }
}

static void report(sn_qp_t *qp, sn_request_t *request)
{
    sn_cqe_t cqe = {.qp = qp->shared->entry.index, .retires = request->sequence};

    request->reported = true;
    qp->send.next_to_report = request->link.next;
    if (request->status != IBV_WC_SUCCESS) {
        cqe.wc = sn_wc_error(request->wr_id, qp->shared->qpn, request->status);
    } else if (request->flags & IBV_SEND_SIGNALED) {
        cqe.wc = (struct ibv_wc){.wr_id = request->wr_id,
                                 .opcode = completion_opcode(request),
                                 .byte_len = sn_request_fetches(request) ? request->length : 0,
                                 .qp_num = qp->shared->qpn};
    } else {
        return;
    }
    sn_cq_push_send(sn_cq(qp->ex.qp_base.send_cq), cqe);
}

/* On iWARP a send or write completes once TCP has its bytes, wherever they get to. */
static bool buffer(sn_qp_t *qp, sn_request_t *request)
{
    if (!may_buffer(request) || request->fault.outcome != SN_OUTCOME_NONE ||
        qp->shared->awaits_first_request ||
        qp->send.buffered_bytes + request->length > SOCKET_BUFFER ||
        !sn_transfer_buffer_source(qp, request)) {
        return false;
    }
    qp->send.buffered_bytes += request->length;
    return true;
}

static uint64_t report_requests(sn_qp_t *qp, uint64_t now)
{
    sn_request_t *request;

    while ((request = request_of(qp->send.next_to_report))) {
        uint64_t due = request->ran ? request->report_due : request->run_due;
        if (due > now) {
            return due;
        }
        if (!request->ran && !buffer(qp, request)) {
            break;
        }
        report(qp, request);
    }
    return SN_NEVER;
}

static uint64_t flush_requests(sn_qp_t *qp, uint64_t now)
{
    sn_send_queue_t *queue = &qp->send;

    sn_cm_qp_closed(qp);
    if (queue->flush_due == 0) {
        queue->flush_due = now + sn_late_delay(&queue->random);
    }
    if (queue->flush_due > now) {
        return queue->flush_due;
    }
    queue->flush_due = 0;
    queue->next_to_run = NULL;
    SN_LIST_FOR_EACH(link, &queue->requests) {
        sn_request_t *request = request_of(link);

        if (!request->ran) {
            finish(qp, request, IBV_WC_WR_FLUSH_ERR);
        }
        if (!request->reported) {
            report(qp, request);
        }
    }
    return SN_NEVER;
}

static void progress(sn_qp_t *qp, uint64_t now)
{
    sn_send_queue_t *queue = &qp->send;
    sn_request_t *request;

    if (sn_cq(qp->ex.qp_base.send_cq)->shared->overrun) {
        sn_responder_fail(qp->shared);
    }
    uint64_t due = run_requests(qp, now);
    if (qp->shared->state == IBV_QPS_ERR) {
        due = flush_requests(qp, now);
    } else {
        due = sn_min(due, report_requests(qp, now));
    }
    while ((request = request_of(queue->requests.first)) && request->ran && request->reported &&
           &request->link != queue->next_to_run) {
        sn_list_remove(&queue->requests, &request->link);
        sn_request_recycle(qp, request);
    }
    queue->due = sn_min(due, now + MAX_WAIT);
    if (!queue->requests.first) {
        queue->flush_due = 0;
        sn_list_remove(&sn_self.busy_qps, &queue->busy_link);
    }
}

static void schedule(uint64_t due)
{
    if (sn_self.qps_due == 0 || due < sn_self.qps_due) {
        sn_self.qps_due = due;
        sn_service_at(due);
    }
}

void sn_send_queue_kick(sn_qp_t *qp)
{
    uint64_t now = sn_now();

    qp->send.due = now;
    sn_list_append(&sn_self.busy_qps, &qp->send.busy_link);
    /* A fault's event can fail queue pairs while one of them is in progress(). */
    if (!sn_self.serving_qps) {
        sn_self.serving_qps = true;
        progress(qp, now);
        sn_self.serving_qps = false;
    }
    if (qp->send.busy_link.listed) {
        schedule(qp->send.due);
    }
}

void sn_send_queue_ring(sn_qp_t *qp)
{
    sn_counters.doorbells++;
    sn_send_queue_kick(qp);
}

static sn_qp_t *busy_qp(sn_link_t *link)
{
    return SN_CONTAINER(link, sn_qp_t, send.busy_link);
}

void sn_send_queues_serve(void)
{
    uint64_t now = sn_now();
    uint64_t due = SN_NEVER;

    sn_self.serving_qps = true;
    SN_LIST_FOR_EACH(link, &sn_self.busy_qps) {
        if (busy_qp(link)->send.due <= now) {
            progress(busy_qp(link), now);
        }
    }
    sn_self.serving_qps = false;
    SN_LIST_FOR_EACH(link, &sn_self.busy_qps) {
        due = sn_min(due, busy_qp(link)->send.due);
    }
    sn_self.qps_due = due == SN_NEVER ? 0 : due;
    sn_service_at(due);
}

void sn_send_queues_help(void)
{
    uint64_t due = sn_self.qps_due;

    if (due != 0 && due <= sn_now()) {
        SN_LOCK_SCOPE();
        sn_send_queues_serve();
    }
}

void sn_send_queues_retry(void)
{
    SN_LIST_FOR_EACH(link, &sn_self.busy_qps) {
        busy_qp(link)->send.due = 0;
    }
    sn_send_queues_serve();
}

void sn_send_queue_land_buffered(sn_qp_t *qp)
{
    for (sn_link_t *link = qp->send.next_to_run; link; link = link->next) {
        sn_request_t *request = request_of(link);

        if (!request->ran && request->buffered && qp->shared->state == IBV_QPS_RTS &&
            request->landing_fault.outcome == SN_OUTCOME_NONE) {
            handle(qp, request, sn_transfer(qp, request, request->length, true));
        }
        if (!request->ran) {
            break;
        }
    }
}

void sn_send_queues_land_buffered(void)
{
    SN_LIST_FOR_EACH(link, &sn_self.busy_qps) {
        sn_send_queue_land_buffered(busy_qp(link));
    }
}

static void free_requests(const sn_list_t *list)
{
    SN_LIST_FOR_EACH(link, list) {
        free(request_of(link)->buffered);
        free(request_of(link));
    }
}

void sn_send_queue_clear(sn_qp_t *qp)
{
    free_requests(&qp->send.requests);
    free_requests(&qp->send.spare);
    sn_list_remove(&sn_self.busy_qps, &qp->send.busy_link);
    qp->send = (sn_send_queue_t){.random = qp->send.random};
}
