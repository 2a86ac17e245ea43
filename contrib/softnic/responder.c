/* SPDX-License-Identifier: BSD-3-Clause */

#include "responder.h"

#include "recv_queue.h"

void sn_responder_raise(const sn_shared_qp_t *qp, enum ibv_event_type event)
{
    sn_fifo_post(qp->async, sn_notice_about(SN_TABLE_QPS, &qp->entry, event));
}

/* A receive stays with the queue pair, so that it is not lost if its sender dies half way. */
bool sn_responder_hold_receive(sn_shared_qp_t *qp)
{
    if (!qp->holds_receive) {
        qp->holds_receive =
            sn_recv_queue_take(&sn_fabric->recv_queues[qp->recv_queue], &qp->receive);
    }
    return qp->holds_receive;
}

sn_wakeup_t sn_responder_complete(sn_shared_qp_t *qp, struct ibv_wc wc, bool solicited)
{
    wc.wr_id = qp->receive.wr_id;
    wc.qp_num = qp->qpn;
    qp->holds_receive = false;
    return sn_cq_push_receive(&sn_fabric->cqs[qp->recv_cq],
                              (sn_cqe_t){.wc = wc, .qp = qp->entry.index}, solicited);
}

void sn_responder_fail_locked(sn_shared_qp_t *qp)
{
    qp->state = IBV_QPS_ERR;
    /* Soft iWARP flushes only once. */
    if (qp->flushed && sn_fabric->processes[qp->entry.owner].link == SN_LINK_IWARP) {
        return;
    }
    while (qp->has_srq ? qp->holds_receive : sn_responder_hold_receive(qp)) {
        sn_wakeup_post(sn_responder_complete(qp, sn_wc_error(0, 0, IBV_WC_WR_FLUSH_ERR), true));
    }
    if (qp->has_srq && qp->kind != SN_QP_DCI && qp->kind != SN_QP_DCT && !qp->flushed) {
        sn_responder_raise(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
    }
    qp->flushed = true;
}

/* Both set the state before they take the lock, so that a long transfer lets go of it. */

void sn_responder_fail(sn_shared_qp_t *qp)
{
    qp->state = IBV_QPS_ERR;
    SN_SHARED_SCOPE(&qp->entry.lock);
    sn_responder_fail_locked(qp);
}

bool sn_responder_reset(sn_shared_qp_t *qp)
{
    qp->state = IBV_QPS_RESET;
    SN_SHARED_SCOPE(&qp->entry.lock);
    bool held = qp->holds_receive;

    qp->state = IBV_QPS_RESET; /* that transfer may have failed it */
    qp->holds_receive = false;
    qp->reported_established = false;
    qp->flushed = false;
    return held;
}
