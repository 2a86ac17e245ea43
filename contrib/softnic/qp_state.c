/* SPDX-License-Identifier: BSD-3-Clause */

/* ibv_modify_qp: which steps there are, and what each needs. */
#include "address.h"
#include "qp.h"

#define PORT_BITS (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define SEND_BITS                                                                                  \
    (IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC)
#define RECEIVE_BITS (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER)
#define LIVE_RC_BITS (IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER)

/* Besides these, all kinds but a DC target can go to RESET, and to ERR from any other state. */
static const struct {
    sn_qp_kind_t kind;
    enum ibv_qp_state from;
    enum ibv_qp_state to;
    int required;
    int optional;
} steps[] = {
    {SN_QP_RC, IBV_QPS_RESET, IBV_QPS_INIT, PORT_BITS | IBV_QP_ACCESS_FLAGS, 0},
    {SN_QP_RC, IBV_QPS_INIT, IBV_QPS_INIT, 0, PORT_BITS | IBV_QP_ACCESS_FLAGS},
    {SN_QP_RC, IBV_QPS_INIT, IBV_QPS_RTR,
     RECEIVE_BITS | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC,
     IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
    {SN_QP_RC, IBV_QPS_RTR, IBV_QPS_RTS, SEND_BITS, LIVE_RC_BITS},
    {SN_QP_RC, IBV_QPS_RTS, IBV_QPS_RTS, 0, LIVE_RC_BITS},

    {SN_QP_UD, IBV_QPS_RESET, IBV_QPS_INIT, PORT_BITS | IBV_QP_QKEY, 0},
    {SN_QP_UD, IBV_QPS_INIT, IBV_QPS_INIT, 0, PORT_BITS | IBV_QP_QKEY},
    {SN_QP_UD, IBV_QPS_INIT, IBV_QPS_RTR, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
    {SN_QP_UD, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_CUR_STATE | IBV_QP_QKEY},
    {SN_QP_UD, IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | IBV_QP_QKEY},

    {SN_QP_DCI, IBV_QPS_RESET, IBV_QPS_INIT, PORT_BITS, 0},
    {SN_QP_DCI, IBV_QPS_INIT, IBV_QPS_INIT, 0, PORT_BITS},
    {SN_QP_DCI, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_PATH_MTU, IBV_QP_PKEY_INDEX | IBV_QP_AV},
    {SN_QP_DCI, IBV_QPS_RTR, IBV_QPS_RTS, SEND_BITS, IBV_QP_MIN_RNR_TIMER},
    {SN_QP_DCI, IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_MIN_RNR_TIMER},

    {SN_QP_DCT, IBV_QPS_RESET, IBV_QPS_INIT, PORT_BITS | IBV_QP_ACCESS_FLAGS, 0},
    {SN_QP_DCT, IBV_QPS_INIT, IBV_QPS_RTR, RECEIVE_BITS, 0},
};

static bool step_exists(sn_qp_kind_t kind, enum ibv_qp_state from, enum ibv_qp_state to, int mask)
{
    if ((kind == SN_QP_DCI || kind == SN_QP_DCT) && !(mask & IBV_QP_STATE)) {
        return false;
    }
    mask &= ~IBV_QP_STATE;
    if (to == IBV_QPS_RESET || to == IBV_QPS_ERR) {
        return kind != SN_QP_DCT && mask == 0 && (to == IBV_QPS_RESET || from != IBV_QPS_RESET);
    }
    for (size_t i = 0; i < SN_COUNT_OF(steps); i++) {
        if (steps[i].kind == kind && steps[i].from == from && steps[i].to == to) {
            return (mask & ~steps[i].optional) == steps[i].required;
        }
    }
    return false;
}

static int check_values(sn_qp_kind_t kind, const struct ibv_qp_attr *attr, int mask)
{
    if (((mask & IBV_QP_PORT) && attr->port_num != SN_PORT) ||
        ((mask & IBV_QP_PKEY_INDEX) && attr->pkey_index != 0) ||
        ((mask & IBV_QP_PATH_MTU) &&
         (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > IBV_MTU_4096)) ||
        ((mask & IBV_QP_TIMEOUT) && attr->timeout > 31) ||
        ((mask & IBV_QP_MIN_RNR_TIMER) && attr->min_rnr_timer > 31) ||
        ((mask & IBV_QP_RETRY_CNT) && attr->retry_cnt > 7) ||
        ((mask & IBV_QP_RNR_RETRY) && attr->rnr_retry > 7) ||
        ((mask & IBV_QP_MAX_DEST_RD_ATOMIC) && attr->max_dest_rd_atomic > SN_MAX_READS) ||
        ((mask & IBV_QP_MAX_QP_RD_ATOMIC) &&
         attr->max_rd_atomic >
             sn_min(SN_MAX_READS, kind == SN_QP_DCI ? sn_settings.max_dc_reads : SN_UNSET))) {
        return EINVAL;
    }
    if (kind == SN_QP_DCT && (mask & IBV_QP_ACCESS_FLAGS) &&
        (attr->qp_access_flags & IBV_ACCESS_REMOTE_ATOMIC) &&
        !(sn_has_atomics() && sn_settings.dc_atomics)) {
        return EOPNOTSUPP;
    }
    return 0;
}

static void remember(struct ibv_qp_attr *kept, const struct ibv_qp_attr *attr, int mask)
{
#define KEEP(bit, field) (kept->field = (mask & (bit)) ? attr->field : kept->field)
    KEEP(IBV_QP_ACCESS_FLAGS, qp_access_flags);
    KEEP(IBV_QP_PORT, port_num);
    KEEP(IBV_QP_QKEY, qkey);
    KEEP(IBV_QP_AV, ah_attr);
    KEEP(IBV_QP_PATH_MTU, path_mtu);
    KEEP(IBV_QP_TIMEOUT, timeout);
    KEEP(IBV_QP_RETRY_CNT, retry_cnt);
    KEEP(IBV_QP_RNR_RETRY, rnr_retry);
    KEEP(IBV_QP_RQ_PSN, rq_psn);
    KEEP(IBV_QP_SQ_PSN, sq_psn);
    KEEP(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
    KEEP(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
    KEEP(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
    KEEP(IBV_QP_DEST_QPN, dest_qp_num);
#undef KEEP
}

static void publish(sn_qp_t *qp, enum ibv_qp_state from, enum ibv_qp_state to, int mask,
                    const sn_path_t *path)
{
    sn_shared_qp_t *shared = qp->shared;
    SN_SHARED_SCOPE(&shared->entry.lock);

    if (mask & IBV_QP_AV) {
        shared->path = *path;
    }
    if (mask & IBV_QP_QKEY) {
        shared->key = qp->attr.qkey;
    }
    if (mask & IBV_QP_RQ_PSN) {
        shared->expected_psn = qp->attr.rq_psn;
    }
    shared->mtu = qp->attr.path_mtu;
    shared->dest_qpn = qp->attr.dest_qp_num & SN_QPN_MASK;
    shared->access = qp->attr.qp_access_flags;
    shared->min_rnr_timer = qp->attr.min_rnr_timer;
    shared->responder_resources =
        shared->kind == SN_QP_DCT ? SN_MAX_READS : qp->attr.max_dest_rd_atomic;
    /* An initiator may have failed the queue pair meanwhile. */
    atomic_compare_exchange_strong(&shared->state, &from, to);
}

static int modify(sn_qp_t *qp, const struct ibv_qp_attr *attr, int mask)
{
    sn_qp_kind_t kind = qp->shared->kind;
    enum ibv_qp_state from = qp->shared->state;
    enum ibv_qp_state to = (mask & IBV_QP_STATE) ? attr->qp_state : from;
    sn_path_t path = {0};
    int error = step_exists(kind, from, to, mask) ? check_values(kind, attr, mask) : EINVAL;

    if (!error && (mask & IBV_QP_AV)) {
        error = sn_path_resolve((int)qp->shared->device, &attr->ah_attr, &path);
    }
    if (error) {
        return error;
    }
    if (to == IBV_QPS_ERR) {
        sn_qp_fail(qp);
    } else if (to == IBV_QPS_RESET) {
        sn_counters.dci_resets += kind == SN_QP_DCI && from != IBV_QPS_RESET;
        sn_qp_wipe(qp);
        qp->attr = (struct ibv_qp_attr){0};
    } else {
        remember(&qp->attr, attr, mask);
        publish(qp, from, to, mask, &path);
    }
    if (from == IBV_QPS_RTR && to == IBV_QPS_RTS) {
        qp->send.psn = qp->attr.sq_psn;
        qp->send.was_ready = true;
    }
    if (to == IBV_QPS_RTR) {
        qp->ex.qp_base.qp_num = qp->shared->qpn; /* news only for a DC target */
    }
    return 0;
}

/* On iWARP the connection manager makes a queue pair ready; a program can only close it. */
static int modify_iwarp(sn_qp_t *qp, const struct ibv_qp_attr *attr, int mask)
{
    enum ibv_qp_state from = qp->shared->state;

    remember(&qp->attr, attr, mask & (IBV_QP_ACCESS_FLAGS | IBV_QP_PORT));
    if (!(mask & IBV_QP_STATE)) {
        return 0;
    }
    if (attr->qp_state > IBV_QPS_RTS) {
        sn_qp_fail(qp);
    } else if (attr->qp_state == IBV_QPS_RTS) {
        return from == IBV_QPS_RTS || from == IBV_QPS_ERR ? 0 : EINVAL;
    } else if (from < IBV_QPS_RTS) {
        atomic_compare_exchange_strong(&qp->shared->state, &from, attr->qp_state);
    }
    return 0;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    SN_LOCK_SCOPE();
    int error = sn_context_call(qp->context, "ibv_modify_qp", 0);

    if (!error) {
        error = (sn_is_iwarp() ? modify_iwarp : modify)(sn_qp(qp), attr, attr_mask);
    }
    if (!error && (attr_mask & IBV_QP_STATE)) {
        qp->state = attr->qp_state;
    }
    return sn_verbs_result(error);
}
