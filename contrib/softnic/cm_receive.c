/* SPDX-License-Identifier: BSD-3-Clause */

/* What the receiver's kernel does with a CM message. The sender's process runs it. */
#include "cm.h"
#include "reaper.h"
#include "responder.h"

static bool is_iwarp(const sn_shared_id_t *id)
{
    return id->link == SN_LINK_IWARP;
}

static sn_process_t *process_of(const sn_shared_id_t *id)
{
    return &sn_fabric->processes[id->entry.owner];
}

void sn_cm_end(sn_shared_id_t *id, sn_cm_state_t state)
{
    sn_cm_chain_remove(SN_CHAIN_REMOTE_QPN, id);
    id->state = state;
}

/* iWARP: the connection manager drives the queue pair, wherever it came from. */
static void fail_iwarp_qp(const sn_shared_id_t *id)
{
    sn_shared_qp_t *qp = is_iwarp(id) ? sn_shared_qp_of(id->qpn) : NULL;

    if (qp) {
        SN_SHARED_SCOPE(&qp->entry.lock);
        if (qp->qpn == id->qpn) {
            sn_responder_fail_locked(qp);
        }
    }
}

static bool start_iwarp_qp(const sn_shared_id_t *id, uint32_t dest_qpn)
{
    sn_shared_qp_t *qp = sn_shared_qp_of(id->qpn);
    SN_SHARED_SCOPE(&qp->entry.lock);
    enum ibv_qp_state state = qp->state;

    qp->dest_qpn = qp->qpn == id->qpn ? dest_qpn : qp->dest_qpn;
    return qp->qpn == id->qpn && state < IBV_QPS_RTS &&
           atomic_compare_exchange_strong(&qp->state, &state, IBV_QPS_RTS);
}

static void end_with(sn_shared_id_t *id, sn_cm_state_t state, enum rdma_cm_event_type event,
                     int status, const sn_cm_offer_t *offer)
{
    fail_iwarp_qp(id);
    sn_cm_end(id, state);
    sn_cm_event_post(id, event, status, offer);
}

static void rejected(sn_shared_id_t *id, int status, const sn_cm_offer_t *offer)
{
    if (id->state < SN_CM_REQUEST_SENT || id->state > SN_CM_ESTABLISHED) {
        return;
    }
    if (is_iwarp(id) && id->state == SN_CM_ESTABLISHED) {
        end_with(id, SN_CM_CLOSED, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
    } else {
        end_with(id, SN_CM_CLOSED, RDMA_CM_EVENT_REJECTED, is_iwarp(id) ? -ECONNRESET : status,
                 offer);
    }
}

static void disconnect_answered(sn_shared_id_t *id)
{
    if (id->state == SN_CM_DISCONNECT_SENT) {
        end_with(id, SN_CM_TIMEWAIT, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
    }
}

static void disconnect_requested(sn_shared_id_t *id)
{
    sn_shared_id_t *peer = sn_entry_find(SN_TABLE_CM_IDS, id->peer);

    if (is_iwarp(id)) {
        rejected(id, 0, NULL);
    } else if (id->state >= SN_CM_REPLY_SENT && id->state <= SN_CM_DISCONNECT_SENT) {
        id->state = SN_CM_DISCONNECT_RECEIVED;
        sn_cm_event_post(id, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
    } else if (id->state >= SN_CM_TIMEWAIT && peer) {
        disconnect_answered(peer);
    }
}

/* What a kernel sends for an id that is destroyed depends on how far the handshake had come. */
static void peer_gone(sn_shared_id_t *id, sn_cm_state_t last_state)
{
    if (id->state == SN_CM_DISCONNECT_SENT) {
        disconnect_answered(id);
    } else if (last_state >= SN_CM_ESTABLISHED && id->state >= SN_CM_REPLY_SENT) {
        disconnect_requested(id);
    } else {
        rejected(id, last_state == SN_CM_REQUEST_SENT ? SN_REJECT_TIMEOUT : SN_REJECT_CONSUMER,
                 NULL);
    }
}

/* A CM knows one connection for each remote adapter and QP number. It ends the older one. */
static bool is_stale(uint32_t receiver, const sn_message_t *message)
{
    sn_shared_id_t *old = sn_cm_chain_first(SN_CHAIN_REMOTE_QPN, message->offer.qpn);

    while (old && !(old->entry.owner == receiver && old->peer_process == sn_self.index &&
                    old->remote.qpn == message->offer.qpn &&
                    old->remote.device == message->offer.device)) {
        old = sn_cm_chain_next(SN_CHAIN_REMOTE_QPN, old);
    }
    if (old && old->state == SN_CM_ESTABLISHED) {
        sn_shared_id_t *its_peer = sn_entry_find(SN_TABLE_CM_IDS, old->peer);
        old->state = SN_CM_DISCONNECT_SENT;
        if (its_peer) {
            disconnect_requested(its_peer);
        } else {
            disconnect_answered(old);
        }
    }
    return old != NULL;
}

static void remember_peer(sn_shared_id_t *id, const sn_message_t *message)
{
    id->peer = message->from;
    id->peer_process = sn_self.index;
    id->remote = message->offer;
    if (!is_iwarp(id)) {
        sn_cm_chain_add(SN_CHAIN_REMOTE_QPN, id);
    }
}

static void replied(sn_shared_id_t *id, const sn_message_t *message)
{
    sn_shared_id_t *sender = sn_entry_find(SN_TABLE_CM_IDS, message->from);
    int refusal = 0;

    if (id->state != SN_CM_REQUEST_SENT) {
        refusal = SN_REJECT_TIMEOUT;
    } else if (is_iwarp(id) && !start_iwarp_qp(id, message->offer.qpn)) {
        end_with(id, SN_CM_CLOSED, RDMA_CM_EVENT_CONNECT_ERROR, -ECONNRESET, NULL);
        refusal = SN_REJECT_CONSUMER;
    } else if (!is_iwarp(id) && is_stale(id->entry.owner, message)) {
        refusal = SN_REJECT_STALE;
    } else {
        remember_peer(id, message);
        id->state = is_iwarp(id) ? SN_CM_ESTABLISHED : SN_CM_REPLY_RECEIVED;
        sn_cm_event_post(id,
                         is_iwarp(id) ? RDMA_CM_EVENT_ESTABLISHED : RDMA_CM_EVENT_CONNECT_RESPONSE,
                         0, &message->offer);
    }
    if (refusal && sender) {
        rejected(sender, refusal, NULL);
    }
}

static void resolved(sn_shared_id_t *id, const sn_message_t *message)
{
    bool is_route = message->kind == SN_MESSAGE_ROUTE;

    if (message->status == 0) {
        id->state = is_route ? SN_CM_ROUTE_RESOLVED : SN_CM_ADDR_RESOLVED;
        sn_cm_event_post(id, is_route ? RDMA_CM_EVENT_ROUTE_RESOLVED : RDMA_CM_EVENT_ADDR_RESOLVED,
                         0, NULL);
    } else {
        id->state = is_route ? SN_CM_ADDR_RESOLVED : SN_CM_BOUND;
        sn_cm_event_post(id, is_route ? RDMA_CM_EVENT_ROUTE_ERROR : RDMA_CM_EVENT_ADDR_ERROR,
                         message->status, NULL);
    }
}

void sn_cm_receive(sn_shared_id_t *id, const sn_message_t *message)
{
    switch (message->kind) {
    case SN_MESSAGE_ADDR:
    case SN_MESSAGE_ROUTE:
        resolved(id, message);
        break;
    case SN_MESSAGE_REPLY:
        replied(id, message);
        break;
    case SN_MESSAGE_READY:
        if (id->state == SN_CM_REPLY_SENT) {
            id->state = SN_CM_ESTABLISHED;
            sn_cm_event_post(id, RDMA_CM_EVENT_ESTABLISHED, 0, NULL);
        }
        break;
    case SN_MESSAGE_REJECT:
        rejected(id, message->status, &message->offer);
        break;
    case SN_MESSAGE_DISCONNECT:
        disconnect_requested(id);
        break;
    case SN_MESSAGE_DISCONNECTED:
        disconnect_answered(id);
        break;
    case SN_MESSAGE_GONE:
        peer_gone(id, message->sender_state);
        break;
    case SN_MESSAGE_REQUEST: /* goes to a listener, not to a peer */
        break;
    }
}

void sn_cm_timed_out(sn_shared_id_t *id)
{
    if (id->state == SN_CM_TIMEWAIT) {
        end_with(id, SN_CM_CLOSED, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0, NULL);
    } else {
        end_with(id, SN_CM_CLOSED,
                 id->state == SN_CM_DISCONNECT_SENT ? RDMA_CM_EVENT_DISCONNECTED
                                                    : RDMA_CM_EVENT_UNREACHABLE,
                 -ETIMEDOUT, NULL);
    }
}

/* Whether some other host could hear this process, and answer for an id that is not there. */
static bool is_heard(int device)
{
    const sn_port_t *port = &sn_self.process->ports[device];

    return !port->down && !port->partitioned && !sn_self.process->host_dead;
}

static sn_shared_id_t *find_living_listener(const sn_shared_id_t *sender)
{
    sn_shared_id_t *listener = sn_cm_listener_find(&sender->destination);

    if (listener && !sn_process_alive(process_of(listener))) {
        sn_reap_dead_processes();
        listener = sn_cm_listener_find(&sender->destination);
    }
    return listener && listener->link == sender->link ? listener : NULL;
}

bool sn_cm_nobody_listens(const sn_shared_id_t *sender)
{
    return is_heard(sender->device) && !find_living_listener(sender);
}

static bool queue_request(sn_shared_id_t *listener, int device, sn_shared_id_t *sender,
                          const sn_message_t *message)
{
    sn_shared_id_t *id = sn_entry_new(SN_TABLE_CM_IDS, listener->entry.owner, NULL);

    if (!id) {
        return false;
    }
    id->state = SN_CM_REQUEST_RECEIVED;
    id->link = listener->link;
    id->channel = listener->channel;
    id->listener = listener->entry.index;
    id->passive = true;
    id->muted = true;
    id->device = device;
    id->source = sender->destination;
    id->destination = sender->source;
    remember_peer(id, message);
    sender->peer = sn_entry_ref(&id->entry);
    listener->backlog--;
    sn_cm_event_post(id, RDMA_CM_EVENT_CONNECT_REQUEST, 0, &message->offer);
    return true;
}

static bool deliver_request(sn_shared_id_t *sender, const sn_message_t *message)
{
    sn_shared_id_t *listener = find_living_listener(sender);
    union ibv_gid destination = sn_address_of(&sender->destination);

    if (!listener) {
        if (is_heard(sender->device)) {
            rejected(sender, SN_REJECT_NO_LISTENER, NULL);
        }
        return is_heard(sender->device);
    }
    /* For a wildcard listener this is a guess, which its own process corrects. */
    int device = listener->device >= 0 ? listener->device : sn_address_owner(&destination) != 0;
    if (!sn_link_carries(sn_self.process, sender->device, process_of(listener), device) ||
        listener->backlog == 0) {
        return false;
    }
    if (!is_iwarp(sender) && is_stale(listener->entry.owner, message)) {
        rejected(sender, SN_REJECT_STALE, NULL);
        return true;
    }
    return queue_request(listener, device, sender, message);
}

/* The peer's kernel answers for an id that no longer exists. */
static bool deliver_to_nobody(sn_shared_id_t *sender, const sn_message_t *message)
{
    if (sender->peer_vanished) {
        return true;
    }
    if (!is_heard(message->device)) {
        return false;
    }
    if (message->kind == SN_MESSAGE_REPLY) {
        rejected(sender, SN_REJECT_TIMEOUT, NULL);
    } else if (message->kind == SN_MESSAGE_DISCONNECT) {
        disconnect_answered(sender);
    }
    return true;
}

bool sn_cm_deliver(const sn_message_t *message)
{
    sn_shared_id_t *sender = sn_entry_find(SN_TABLE_CM_IDS, message->from);
    sn_shared_id_t *receiver = sn_entry_find(SN_TABLE_CM_IDS, message->to);

    if (message->kind <= SN_MESSAGE_ROUTE) {
        if (sender) {
            sn_cm_receive(sender, message);
        }
        return true;
    }
    if (message->kind == SN_MESSAGE_REQUEST) {
        return !sender || sender->state != SN_CM_REQUEST_SENT || deliver_request(sender, message);
    }
    if (!receiver) {
        return !sender || deliver_to_nobody(sender, message);
    }
    if (!sn_link_carries(sn_self.process, message->device, process_of(receiver),
                         receiver->device)) {
        return false;
    }
    sn_cm_receive(receiver, message);
    return true;
}
