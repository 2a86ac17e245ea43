/* SPDX-License-Identifier: BSD-3-Clause */

#include "qp.h"

#include "cm.h"
#include "cq.h"
#include "region.h"
#include "responder.h"
#include "send_queue.h"

#include <stdlib.h>

#define SEND_OPS   (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define ATOMIC_OPS (IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)
#define RDMA_OPS                                                                                   \
    (IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ)

/* The parts of an mlx5 send descriptor, in bytes. */
enum {
    WQE_CONTROL = 16,
    WQE_REMOTE_ADDRESS = 16,
    WQE_ATOMIC = 16,
    WQE_KEY_OPERATIONS = 192,
    WQE_DATAGRAM = 48,
    WQE_SGE = 16,
    WQE_INLINE_HEADER = 4,
    WQE_BLOCK = 64,
    WQE_MAX = 1024,
    MAX_QUEUE_BLOCKS = 32768,
};

int sn_qp_kind_of(enum ibv_qp_type type, sn_qp_kind_t *kind)
{
    *kind = type == IBV_QPT_UD ? SN_QP_UD : SN_QP_RC;
    if (type == IBV_QPT_DRIVER) {
        return EINVAL;
    }
    return type == IBV_QPT_RC || (type == IBV_QPT_UD && !sn_is_iwarp()) ? 0 : EOPNOTSUPP;
}

static bool asks_for_builders(const struct ibv_qp_init_attr_ex *attr)
{
    return attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
}

static uint32_t mlx5_descriptor_overhead(const struct ibv_qp_init_attr_ex *attr, sn_qp_kind_t kind)
{
    uint32_t size = WQE_CONTROL;

    if (!asks_for_builders(attr)) {
        size = kind == SN_QP_UD ? WQE_CONTROL : WQE_KEY_OPERATIONS;
    } else if (attr->send_ops_flags & ATOMIC_OPS) {
        size += WQE_REMOTE_ADDRESS + WQE_ATOMIC;
    } else if (attr->send_ops_flags & RDMA_OPS) {
        size += WQE_REMOTE_ADDRESS;
    }
    return size + (kind == SN_QP_RC ? 0 : WQE_DATAGRAM);
}

/* On mlx5, inline bytes, SGEs and the operations asked for all share one descriptor. */
static int size_mlx5_queue(const struct ibv_qp_init_attr_ex *attr, sn_qp_kind_t kind,
                           struct ibv_qp_cap *cap)
{
    uint32_t overhead = mlx5_descriptor_overhead(attr, kind);
    uint64_t payload = sn_max((uint64_t)cap->max_send_sge * WQE_SGE,
                              (uint64_t)cap->max_inline_data + WQE_INLINE_HEADER);
    uint64_t size = sn_round_up(overhead + payload, WQE_BLOCK);

    if (size > WQE_MAX || cap->max_send_wr * size > (uint64_t)MAX_QUEUE_BLOCKS * WQE_BLOCK) {
        return EINVAL;
    }
    cap->max_inline_data = size - overhead - WQE_INLINE_HEADER;
    return 0;
}

/* Depths are exactly what was asked for, so that no test lives on a provider's rounding. */
static int size_queues(const struct ibv_qp_init_attr_ex *attr, sn_qp_kind_t kind,
                       struct ibv_qp_cap *cap)
{
    const sn_profile_t *profile = sn_settings.profile;

    *cap = kind == SN_QP_DCT ? (struct ibv_qp_cap){0} : attr->cap;
    if (attr->srq) {
        cap->max_recv_wr = 0;
        cap->max_recv_sge = 0;
    }
    if (cap->max_send_wr > SN_MAX_WR || cap->max_recv_wr > SN_MAX_WR ||
        cap->max_send_sge > profile->max_sge || cap->max_recv_sge > profile->max_sge) {
        return EINVAL;
    }
    if (profile->mlx5) {
        return cap->max_send_wr > 0 ? size_mlx5_queue(attr, kind, cap) : 0;
    }
    return cap->max_inline_data > profile->max_inline ? EINVAL : 0;
}

static int check_attributes(const struct ibv_context *context,
                            const struct ibv_qp_init_attr_ex *attr, sn_qp_kind_t kind)
{
    const uint32_t known =
        IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    uint64_t operations = SEND_OPS;

    if (kind != SN_QP_UD) {
        operations |= RDMA_OPS | (sn_has_atomics() ? ATOMIC_OPS : 0);
    }
    if ((attr->comp_mask & ~known) ||
        ((attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) && attr->create_flags != 0) ||
        (asks_for_builders(attr) &&
         (!sn_settings.wr_api || (attr->send_ops_flags & ~operations)))) {
        return EOPNOTSUPP;
    }
    if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd || attr->pd->context != context ||
        !attr->send_cq || attr->send_cq->context != context || !attr->recv_cq ||
        attr->recv_cq->context != context || (attr->srq && attr->srq->context != context)) {
        return EINVAL;
    }
    return 0;
}

static void count_users(sn_qp_t *qp, int change)
{
    const struct ibv_qp *base = &qp->ex.qp_base;
    sn_gauge_t *const gauges[] = {[SN_QP_RC] = &sn_counters.rc_qps,
                                  [SN_QP_UD] = &sn_counters.ud_qps,
                                  [SN_QP_DCI] = &sn_counters.dcis,
                                  [SN_QP_DCT] = &sn_counters.dcts};

    sn_pd(base->pd)->users += change;
    sn_cq(base->send_cq)->users += change;
    sn_cq(base->recv_cq)->users += change;
    if (base->srq) {
        sn_srq(base->srq)->users += change;
    }
    sn_gauge_add(&sn_counters.qps, change);
    sn_gauge_add(gauges[qp->shared->kind], change);
}

static void publish(sn_qp_t *qp, sn_qp_kind_t kind, uint64_t key)
{
    const uint32_t generations = SN_FIRST_RESERVED_QPN / SN_MAX_OBJECTS - 1;
    struct ibv_qp *base = &qp->ex.qp_base;
    sn_shared_qp_t *shared = qp->shared;
    SN_SHARED_SCOPE(&shared->entry.lock);

    shared->kind = kind;
    shared->key = key;
    shared->device = sn_context(base->context)->device;
    shared->pd = base->pd->handle;
    shared->recv_cq = sn_cq(base->recv_cq)->shared->entry.index;
    shared->recv_queue = qp->receives->shared->entry.index;
    shared->has_srq = base->srq != NULL;
    shared->async = sn_context(base->context)->async.name;
    shared->qpn =
        (shared->entry.generation % generations + 1) * SN_MAX_OBJECTS + shared->entry.index;
    base->qp_num = kind == SN_QP_DCT ? 0 : shared->qpn;
}

static int allocate_entries(sn_qp_t *qp)
{
    const struct ibv_qp *base = &qp->ex.qp_base;

    qp->receives = base->srq ? &sn_srq(base->srq)->queue : &qp->own_receives;
    qp->shared = sn_entry_new(SN_TABLE_QPS, sn_self.index, qp);
    if (!qp->shared) {
        return ENOMEM;
    }
    int error = base->srq ? 0
                          : sn_recv_queue_init(qp->receives, base->pd, qp->cap.max_recv_wr,
                                               qp->cap.max_recv_sge, NULL);
    if (error) {
        sn_entry_free(SN_TABLE_QPS, &qp->shared->entry);
    }
    return error;
}

struct ibv_qp *sn_qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
                            sn_qp_kind_t kind, uint64_t key)
{
    struct ibv_qp_cap cap;
    int error = check_attributes(context, attr, kind);

    if (error || (error = size_queues(attr, kind, &cap)) != 0) {
        return sn_fail_null(error);
    }
    sn_qp_t *qp = calloc(1, sizeof(*qp));
    if (!qp) {
        return NULL;
    }
    qp->ex.qp_base = (struct ibv_qp){.context = context,
                                     .qp_context = attr->qp_context,
                                     .pd = attr->pd,
                                     .send_cq = attr->send_cq,
                                     .recv_cq = attr->recv_cq,
                                     .srq = attr->srq,
                                     .qp_type = attr->qp_type};
    qp->cap = cap;
    qp->signal_all = attr->sq_sig_all;
    qp->send.random = sn_late_generator();
    error = allocate_entries(qp);
    if (error) {
        free(qp);
        return sn_fail_null(error);
    }
    publish(qp, kind, key);
    if (asks_for_builders(attr)) {
        qp->send_ops = attr->send_ops_flags;
        sn_builders_fill(qp);
    }
    attr->cap = cap;
    sn_list_append(&sn_context(context)->qps, &qp->context_link);
    count_users(qp, 1);
    sn_counters.rc_qps_created += kind == SN_QP_RC;
    sn_counters.ud_qps_created += kind == SN_QP_UD;
    sn_counters.dc_qps_created += kind == SN_QP_DCI || kind == SN_QP_DCT;
    return &qp->ex.qp_base;
}

struct ibv_qp *sn_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
    SN_LOCK_SCOPE();
    sn_qp_kind_t kind;
    int error = sn_qp_kind_of(attr->qp_type, &kind);

    if (sn_is_iwarp() && attr->comp_mask != IBV_QP_INIT_ATTR_PD) {
        error = EOPNOTSUPP;
    }
    if (error || (error = sn_context_call(context, "ibv_create_qp", 0)) != 0) {
        return sn_fail_null(error);
    }
    return sn_qp_create(context, attr, kind, 0);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    struct ibv_qp_init_attr_ex attr = sn_qp_attr_extend(qp_init_attr, pd);
    struct ibv_qp *qp = sn_create_qp_ex(pd->context, &attr);

    qp_init_attr->cap = attr.cap;
    return qp;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    return sn_qp(qp)->has_builders ? &sn_qp(qp)->ex : NULL;
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
                 struct ibv_qp_init_attr *init_attr)
{
    SN_LOCK_SCOPE();
    const sn_qp_t *ours = sn_qp(qp);
    int error = sn_context_call(qp->context, "ibv_query_qp", 0);

    if (error) {
        return sn_verbs_result(error);
    }
    *attr = ours->attr;
    attr->qp_state = ours->shared->state;
    attr->cur_qp_state = attr->qp_state;
    attr->cap = ours->cap;
    *init_attr = (struct ibv_qp_init_attr){qp->qp_context, qp->send_cq, qp->recv_cq,     qp->srq,
                                           ours->cap,      qp->qp_type, ours->signal_all};
    if (attr_mask & IBV_QP_STATE) {
        qp->state = attr->qp_state;
    }
    return 0;
}

/* The kernel's copy gives no order within a message. */
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
    (void)qp;
    (void)op;
    (void)flags;
    return 0;
}

void sn_qp_fail(sn_qp_t *qp)
{
    sn_send_queue_land_buffered(qp);
    sn_responder_fail(qp->shared);
    sn_cm_qp_closed(qp);
    sn_send_queue_kick(qp);
}

void sn_qp_wipe(sn_qp_t *qp)
{
    const struct ibv_qp *base = &qp->ex.qp_base;

    sn_send_queue_land_buffered(qp);
    bool held_receive = sn_responder_reset(qp->shared);
    sn_cm_qp_closed(qp);
    sn_cq_disown(sn_cq(base->send_cq), qp);
    sn_cq_disown(sn_cq(base->recv_cq), qp);
    sn_send_queue_clear(qp);
    if (base->srq) {
        sn_recv_queue_retire(qp->receives, held_receive);
    } else {
        sn_recv_queue_clear(qp->receives);
    }
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    SN_LOCK_SCOPE();
    sn_qp_t *ours = sn_qp(qp);

    if (sn_is_inherited(qp->context)) {
        return 0;
    }
    sn_list_remove(&sn_context(qp->context)->qps, &ours->context_link);
    sn_qp_wipe(ours);
    sn_shared_lock(&ours->shared->entry.lock);
    ours->shared->qpn = 0;
    pthread_mutex_unlock(&ours->shared->entry.lock);
    sn_async_forget(qp->context, SN_TABLE_QPS, &ours->shared->entry, &ours->unacked_async);
    count_users(ours, -1);
    if (!qp->srq) {
        sn_recv_queue_cleanup(ours->receives);
    }
    sn_entry_free(SN_TABLE_QPS, &ours->shared->entry);
    free(ours);
    return 0;
}
