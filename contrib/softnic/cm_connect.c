/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls that make and end a connection. */
#include "cm.h"

#include <string.h>

/* InfiniBand's messages have fixed sizes, so the receiver always sees this much. */
enum {
    REQUEST_PRIVATE_DATA = 56,
    REPLY_PRIVATE_DATA = 196,
    REJECT_PRIVATE_DATA = 148,
    MAX_RETRIES = 7,
};

static int set_private_data(sn_cm_offer_t *offer, const void *data, uint8_t length, uint8_t limit)
{
    length = data ? length : 0;
    if (length > limit && !sn_is_iwarp()) {
        return EINVAL;
    }
    memset(offer->private_data, 0, sizeof(offer->private_data));
    if (length > 0) {
        memcpy(offer->private_data, data, length);
    }
    offer->private_length = sn_is_iwarp() ? length : limit;
    return 0;
}

static bool depth_is_valid(uint8_t depth)
{
    return depth <= SN_MAX_READS || depth == RDMA_MAX_RESP_RES;
}

/* Takes all but the private data and the retry count, which only a request carries. */
static int take_parameters(sn_cm_id_t *id, const struct rdma_conn_param *param)
{
    const struct ibv_qp *qp = id->id.qp;
    sn_cm_offer_t *offer = &id->offer;

    if (!depth_is_valid(param->responder_resources) || !depth_is_valid(param->initiator_depth)) {
        return EINVAL;
    }
    if (param->responder_resources != RDMA_MAX_RESP_RES) {
        offer->responder_resources = param->responder_resources;
    }
    if (param->initiator_depth != RDMA_MAX_INIT_DEPTH) {
        offer->initiator_depth = param->initiator_depth;
    }
    offer->qpn = (qp ? qp->qp_num : param->qp_num) & SN_QPN_MASK;
    offer->srq = qp ? qp->srq != NULL : param->srq != 0;
    offer->flow_control = param->flow_control != 0;
    offer->rnr_retry_count = sn_min(param->rnr_retry_count, MAX_RETRIES);
    return 0;
}

/* NULL if there are none and no queue pair to take the number from. */
static const struct rdma_conn_param *parameters_or_default(const sn_cm_id_t *id,
                                                           const struct rdma_conn_param *param)
{
    static const struct rdma_conn_param defaults = {.responder_resources = RDMA_MAX_RESP_RES,
                                                    .initiator_depth = RDMA_MAX_INIT_DEPTH,
                                                    .retry_count = MAX_RETRIES,
                                                    .rnr_retry_count = MAX_RETRIES};

    return param || !id->id.qp ? param : &defaults;
}

/* iWARP's connection manager looks the queue pair up by its number. */
static int claim_iwarp_qp(sn_cm_id_t *id)
{
    sn_shared_qp_t *shared = sn_shared_qp_of(id->offer.qpn);

    if (!shared || shared->entry.owner != sn_self.index || shared->qpn != id->offer.qpn ||
        (int)shared->device != id->shared->device) {
        return EINVAL;
    }
    sn_qp_t *qp = shared->entry.local;
    if (qp->iwarp_id || shared->state >= IBV_QPS_RTS) {
        return EINVAL;
    }
    /* Soft iWARP makes its TCP connection inside rdma_connect. */
    if (!id->shared->passive && sn_cm_nobody_listens(id->shared)) {
        return ECONNREFUSED;
    }
    qp->iwarp_id = id;
    id->iwarp_qp = qp;
    id->shared->qpn = shared->qpn;
    /* The two ends negotiate their depths, so only a depth of zero can break a read. */
    qp->attr.max_rd_atomic = id->offer.initiator_depth;
    shared->responder_resources = id->offer.responder_resources ? SN_MAX_READS : 0;
    return 0;
}

static void send_and_await(sn_cm_id_t *id, sn_cm_state_t state, sn_message_kind_t kind,
                           const sn_cm_offer_t *offer)
{
    id->shared->state = state;
    sn_cm_timer_start(id);
    sn_cm_send(id->shared, kind, 0, offer);
}

static int connect_id(sn_cm_id_t *id, const void *argument)
{
    const struct rdma_conn_param *param = parameters_or_default(id, argument);
    int error = sn_cm_call(id, "rdma_connect");

    if (error) {
        return error;
    }
    SN_FABRIC_SCOPE();
    if (!param || id->shared->state != SN_CM_ROUTE_RESOLVED) {
        return EINVAL;
    }
    id->offer.responder_resources = SN_MAX_READS;
    id->offer.initiator_depth = SN_MAX_READS;
    id->offer.retry_count = sn_min(param->retry_count, MAX_RETRIES);
    if ((error = take_parameters(id, param)) != 0 ||
        (error = set_private_data(&id->offer, param->private_data, param->private_data_len,
                                  REQUEST_PRIVATE_DATA)) != 0 ||
        (sn_is_iwarp() && (error = claim_iwarp_qp(id)) != 0)) {
        return error;
    }
    sn_counters.cm_connects++;
    send_and_await(id, SN_CM_REQUEST_SENT, SN_MESSAGE_REQUEST, &id->offer);
    return 0;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    return sn_cm_step(id, connect_id, conn_param);
}

static int reject(sn_cm_id_t *id, const void *data, uint8_t length)
{
    SN_FABRIC_SCOPE();
    sn_shared_id_t *shared = id->shared;
    sn_cm_offer_t offer = {0};
    bool in_handshake = shared->state >= SN_CM_REQUEST_SENT && shared->state < SN_CM_ESTABLISHED;

    if (sn_is_iwarp() ? shared->state != SN_CM_REQUEST_RECEIVED : !in_handshake) {
        return EINVAL;
    }
    int error = set_private_data(&offer, data, length, REJECT_PRIVATE_DATA);
    if (!error) {
        sn_counters.cm_rejects++;
        sn_cm_outbox_hurry(shared);
        sn_cm_end(shared, SN_CM_CLOSED);
        sn_cm_send(shared, SN_MESSAGE_REJECT, SN_REJECT_CONSUMER, &offer);
    }
    return error;
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    SN_LOCK_SCOPE();
    int error = sn_cm_call(sn_cm_id(id), "rdma_reject");

    return sn_posix_result(error ? error : reject(sn_cm_id(id), private_data, private_data_len));
}

static int accept_iwarp(sn_cm_id_t *id)
{
    int error = claim_iwarp_qp(id);

    if (error) {
        return error;
    }
    sn_shared_qp_t *qp = id->iwarp_qp->shared;
    qp->dest_qpn = id->shared->remote.qpn;
    qp->awaits_first_request = true;
    qp->state = IBV_QPS_RTS;
    id->shared->state = SN_CM_ESTABLISHED;
    sn_cm_event_post(id->shared, RDMA_CM_EVENT_ESTABLISHED, 0, NULL);
    sn_cm_send(id->shared, SN_MESSAGE_REPLY, 0, &id->offer);
    return 0;
}

static int accept_id(sn_cm_id_t *id, const void *argument)
{
    const struct rdma_conn_param *param = parameters_or_default(id, argument);
    int error = sn_cm_call(id, "rdma_accept");

    if (error) {
        return error;
    }
    SN_FABRIC_SCOPE();
    if (!param || id->shared->state != SN_CM_REQUEST_RECEIVED) {
        return param && sn_is_iwarp() && id->shared->state == SN_CM_CLOSED ? ECONNRESET : EINVAL;
    }
    if ((error = take_parameters(id, param)) != 0 ||
        (!sn_is_iwarp() && (error = sn_cm_qp_make_ready(id)) != 0)) {
        return error;
    }
    id->shared->muted = false;
    error = set_private_data(&id->offer, param->private_data, param->private_data_len,
                             REPLY_PRIVATE_DATA);
    if (!error && sn_is_iwarp()) {
        error = accept_iwarp(id);
    } else if (!error) {
        send_and_await(id, SN_CM_REPLY_SENT, SN_MESSAGE_REPLY, &id->offer);
    }
    if (error) {
        sn_cm_qp_fail(id);
        reject(id, NULL, 0);
    }
    sn_counters.cm_accepts += !error;
    return error;
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    return sn_cm_step(id, accept_id, conn_param);
}

int sn_cm_finish_connect(sn_cm_id_t *id)
{
    SN_FABRIC_SCOPE();
    int error = id->shared->state == SN_CM_REPLY_RECEIVED ? sn_cm_qp_make_ready(id) : EINVAL;

    if (error) {
        sn_cm_qp_fail(id);
        reject(id, NULL, 0);
        return error;
    }
    id->shared->state = SN_CM_ESTABLISHED;
    sn_cm_send(id->shared, SN_MESSAGE_READY, 0, NULL);
    return 0;
}

int rdma_establish(struct rdma_cm_id *id)
{
    SN_LOCK_SCOPE();
    int error = id->qp ? EINVAL : sn_cm_call(sn_cm_id(id), "rdma_establish");

    return sn_posix_result(error ? error : sn_cm_finish_connect(sn_cm_id(id)));
}

int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
    SN_LOCK_SCOPE();
    SN_FABRIC_SCOPE();
    sn_shared_id_t *shared = sn_cm_id(id)->epoch == sn_epoch ? sn_cm_id(id)->shared : NULL;

    if (!shared || event != IBV_EVENT_COMM_EST || sn_is_iwarp()) {
        return sn_posix_result(shared && sn_is_iwarp() ? 0 : EINVAL);
    }
    if (shared->state != SN_CM_REPLY_SENT) {
        return sn_posix_result(shared->state == SN_CM_ESTABLISHED ? EISCONN : EINVAL);
    }
    sn_cm_receive(shared, &(sn_message_t){.kind = SN_MESSAGE_READY});
    return 0;
}

void sn_cm_qp_closed(sn_qp_t *qp)
{
    sn_cm_id_t *id = qp->iwarp_id;

    if (!id) {
        return;
    }
    SN_FABRIC_SCOPE();
    qp->iwarp_id = NULL;
    id->iwarp_qp = NULL;
    if (id->shared->state == SN_CM_ESTABLISHED) {
        sn_cm_end(id->shared, SN_CM_CLOSED);
        sn_cm_event_post(id->shared, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
        sn_cm_send(id->shared, SN_MESSAGE_DISCONNECT, 0, NULL);
    }
}

static int disconnect(sn_cm_id_t *id, const void *unused)
{
    int error = sn_cm_call(id, "rdma_disconnect");

    (void)unused;
    if (error) {
        return error;
    }
    sn_cm_qp_fail(id);
    SN_FABRIC_SCOPE();
    sn_shared_id_t *shared = id->shared;
    if (shared->state < SN_CM_REQUEST_SENT) {
        return EINVAL;
    }
    sn_counters.cm_disconnects++;
    if (shared->state == SN_CM_ESTABLISHED && id->iwarp_qp) {
        sn_qp_fail(id->iwarp_qp);
    } else if (shared->state == SN_CM_ESTABLISHED) {
        send_and_await(id, SN_CM_DISCONNECT_SENT, SN_MESSAGE_DISCONNECT, NULL);
    } else if (shared->state == SN_CM_DISCONNECT_RECEIVED) {
        sn_cm_end(shared, SN_CM_TIMEWAIT);
        send_and_await(id, SN_CM_TIMEWAIT, SN_MESSAGE_DISCONNECTED, NULL);
    }
    return 0;
}

int rdma_disconnect(struct rdma_cm_id *id)
{
    return sn_cm_step(id, disconnect, NULL);
}
