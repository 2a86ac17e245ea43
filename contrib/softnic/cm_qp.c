/* SPDX-License-Identifier: BSD-3-Clause */

/* The queue pair attributes of a connection, and the queue pair that an id may own. */
#include "cm.h"

static bool is_connecting_or_connected(sn_cm_state_t state)
{
    return state >= SN_CM_REQUEST_SENT && state <= SN_CM_ESTABLISHED;
}

static int iwarp_attributes(const sn_cm_id_t *id, struct ibv_qp_attr *attr, int *mask)
{
    sn_cm_state_t state = id->shared->state;
    bool started = state >= SN_CM_REQUEST_SENT;

    /* A closed connection is idle again, which the kernel accepts. */
    if (started && (attr->qp_state < IBV_QPS_INIT || attr->qp_state > IBV_QPS_RTS)) {
        return EINVAL;
    }
    *mask = IBV_QP_PORT;
    if (!started || attr->qp_state != IBV_QPS_RTS) {
        *mask |= IBV_QP_STATE | IBV_QP_ACCESS_FLAGS;
        attr->qp_access_flags = started ? IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ : 0;
    }
    return 0;
}

static struct ibv_ah_attr address_vector(const sn_cm_id_t *id)
{
    const struct ibv_sa_path_rec *path = &id->path;

    if (sn_is_infiniband()) {
        return (struct ibv_ah_attr){.dlid = sn_device_lid(id->shared->remote.device),
                                    .port_num = SN_PORT};
    }
    return (struct ibv_ah_attr){.grh = {path->dgid, be32toh(path->flow_label),
                                        sn_gid_index_for(id->shared->device, &path->sgid),
                                        path->hop_limit, path->traffic_class},
                                .is_global = 1,
                                .port_num = SN_PORT};
}

static int infiniband_attributes(const sn_cm_id_t *id, struct ibv_qp_attr *attr, int *mask)
{
    const sn_cm_offer_t *remote = &id->shared->remote;
    sn_cm_state_t state = id->shared->state;
    bool started = state >= SN_CM_REQUEST_SENT;
    /* The reply has the last word on the depths and the MTU. */
    bool replied_to = !id->shared->passive && state > SN_CM_REQUEST_SENT;
    uint8_t responder_resources =
        replied_to ? remote->initiator_depth : id->offer.responder_resources;

    if (started && !is_connecting_or_connected(state)) {
        return EINVAL;
    }
    /* Before rdma_connect the kernel gives INIT's attributes, whatever state is asked for. */
    if (!started || attr->qp_state == IBV_QPS_INIT) {
        *mask = IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
        attr->qp_access_flags =
            !started ? 0
            : responder_resources == 0
                ? IBV_ACCESS_REMOTE_WRITE
                : IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
    } else if (state != SN_CM_REQUEST_SENT && attr->qp_state == IBV_QPS_RTR) {
        *mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
        attr->ah_attr = address_vector(id);
        attr->path_mtu = replied_to ? remote->mtu : id->offer.mtu;
        attr->dest_qp_num = remote->qpn;
        attr->rq_psn = id->offer.psn;
        attr->max_dest_rd_atomic = responder_resources;
    } else if (state != SN_CM_REQUEST_SENT && attr->qp_state == IBV_QPS_RTS) {
        *mask = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT;
        attr->sq_psn = remote->psn;
        attr->retry_cnt = id->offer.retry_count;
        attr->rnr_retry = remote->rnr_retry_count;
        attr->max_rd_atomic = replied_to ? remote->responder_resources : id->offer.initiator_depth;
        attr->timeout = id->offer.ack_timeout;
    } else {
        return EINVAL;
    }
    return 0;
}

static int attributes(const sn_cm_id_t *id, enum ibv_qp_state state, struct ibv_qp_attr *attr,
                      int *mask)
{
    SN_FABRIC_SCOPE();

    *attr = (struct ibv_qp_attr){.qp_state = state, .port_num = SN_PORT};
    if (!id->id.verbs) {
        return EINVAL;
    }
    return (sn_is_iwarp() ? iwarp_attributes : infiniband_attributes)(id, attr, mask);
}

int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
    SN_LOCK_SCOPE();
    int error = sn_cm_call(sn_cm_id(id), "rdma_init_qp_attr");

    return sn_posix_result(
        error ? error : attributes(sn_cm_id(id), qp_attr->qp_state, qp_attr, qp_attr_mask));
}

static int move_qp(const sn_cm_id_t *id, struct ibv_qp *qp, enum ibv_qp_state state)
{
    struct ibv_qp_attr attr;
    int mask;
    int error = attributes(id, state, &attr, &mask);

    return error ? error : ibv_modify_qp(qp, &attr, mask);
}

int sn_cm_qp_make_ready(sn_cm_id_t *id)
{
    int error = 0;

    for (int state = IBV_QPS_INIT; id->id.qp && !error && state <= IBV_QPS_RTS; state++) {
        error = move_qp(id, id->id.qp, state);
    }
    return error;
}

void sn_cm_qp_fail(const sn_cm_id_t *id)
{
    if (id->id.qp) {
        sn_qp_fail(sn_qp(id->id.qp));
        id->id.qp->state = IBV_QPS_ERR;
    }
}

/* For a program that gives no CQ of its own. */
static bool make_cq(struct rdma_cm_id *id, uint32_t depth, struct ibv_comp_channel **channel,
                    struct ibv_cq **cq, struct ibv_cq **given)
{
    if (*given || depth == 0) {
        return true;
    }
    *channel = ibv_create_comp_channel(id->verbs);
    *cq = *channel ? ibv_create_cq(id->verbs, (int)depth, id, *channel, 0) : NULL;
    *given = *cq;
    return *cq != NULL;
}

static void destroy_cq(struct ibv_comp_channel **channel, struct ibv_cq **cq)
{
    if (*cq) {
        ibv_destroy_cq(*cq);
    }
    if (*channel) {
        ibv_destroy_comp_channel(*channel);
    }
    *cq = NULL;
    *channel = NULL;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
    SN_LOCK_SCOPE();

    if (id->qp) {
        ibv_destroy_qp(id->qp);
    }
    id->qp = NULL;
    destroy_cq(&id->send_cq_channel, &id->send_cq);
    destroy_cq(&id->recv_cq_channel, &id->recv_cq);
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
    SN_LOCK_SCOPE();
    struct ibv_qp_init_attr_ex *attr = qp_init_attr;

    if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd) {
        attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
        attr->pd = id->pd;
    }
    if (id->qp || !id->verbs || !sn_cm_id(id)->shared || attr->pd->context != id->verbs) {
        return sn_posix_result(EINVAL);
    }
    if (make_cq(id, attr->cap.max_send_wr, &id->send_cq_channel, &id->send_cq, &attr->send_cq) &&
        make_cq(id, attr->cap.max_recv_wr, &id->recv_cq_channel, &id->recv_cq, &attr->recv_cq)) {
        id->qp = sn_create_qp_ex(id->verbs, attr);
    }
    int error = id->qp ? move_qp(sn_cm_id(id), id->qp, IBV_QPS_INIT) : errno;
    if (error) {
        rdma_destroy_qp(id);
    } else {
        id->pd = attr->pd;
    }
    return sn_posix_result(error);
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    struct ibv_qp_init_attr_ex attr = sn_qp_attr_extend(qp_init_attr, pd);
    int result = rdma_create_qp_ex(id, &attr);

    qp_init_attr->cap = attr.cap;
    return result;
}
