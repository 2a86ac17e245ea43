/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The connection manager. A process puts each message in its own outbox, and at delivery does
 * what the receiver's kernel would. All of this needs the process lock and the fabric's.
 */
#ifndef SOFTNIC_CM_H
#define SOFTNIC_CM_H

#include "address.h"
#include "qp.h"

/* The reasons in an InfiniBand reject. */
enum {
    SN_REJECT_TIMEOUT = 4,
    SN_REJECT_NO_LISTENER = 8,
    SN_REJECT_STALE = 10,
    SN_REJECT_CONSUMER = 28,
};

typedef struct sn_cm_id {
    struct rdma_cm_id id;
    unsigned epoch;
    sn_shared_id_t *shared;
    bool synchronous;
    bool removed;
    bool failed_to_connect; /* its later events are not reported */
    unsigned unacked;
    sn_cm_offer_t offer; /* ours */
    struct ibv_sa_path_rec path;
    sn_qp_t *iwarp_qp;
    sn_link_t timer_link;
    uint64_t timer_due;
    sn_cm_state_t timer_state; /* the timer is void once the id has left it */
} sn_cm_id_t;

typedef enum {
    SN_MESSAGE_ADDR, /* these two are answers to ourselves */
    SN_MESSAGE_ROUTE,
    SN_MESSAGE_REQUEST,
    SN_MESSAGE_REPLY,
    SN_MESSAGE_READY,
    SN_MESSAGE_REJECT,
    SN_MESSAGE_DISCONNECT,
    SN_MESSAGE_DISCONNECTED,
    SN_MESSAGE_GONE /* the sender's id was destroyed */
} sn_message_kind_t;

typedef struct {
    sn_message_kind_t kind;
    int status;
    sn_ref_t from;
    sn_ref_t to;
    int device;
    sn_cm_state_t sender_state;
    sn_cm_offer_t offer;
} sn_message_t;

static inline sn_cm_id_t *sn_cm_id(const struct rdma_cm_id *id)
{
    return SN_CONTAINER(id, sn_cm_id_t, id);
}

/* cm_id.c */

/* The errno value with which a call on the id must fail, or 0. */
int sn_cm_call(const sn_cm_id_t *id, const char *name);

/* Runs a step under the locks and, on an id with no channel, then waits for its event. */
int sn_cm_step(struct rdma_cm_id *id, int (*step)(sn_cm_id_t *id, const void *argument),
               const void *argument);

/* Gives the id its device's context. Returns an errno value. */
int sn_cm_id_attach(sn_cm_id_t *id, int device);

/* Makes the local half of a connection request's id. NULL if the request is turned down. */
sn_cm_id_t *sn_cm_id_adopt(sn_shared_id_t *shared, const sn_cm_id_t *listener);

/* Tells the peer and frees the shared half, and the local one's hold on it. */
void sn_cm_id_close(sn_shared_id_t *shared);

/* The same for the id of a dead process. The caller frees the entry. */
void sn_cm_id_orphaned(sn_shared_id_t *shared);

void sn_cm_device_removed(int device);

/* cm_address.c */

/* Copies the shared addresses to the public route; "with_path" once that is resolved. */
void sn_cm_route_update(sn_cm_id_t *id, bool with_path);

sn_shared_id_t *sn_cm_listener_find(const sn_sockaddr_t *destination);

/* cm_chain.c */

void sn_cm_chain_add(sn_chain_t chain, sn_shared_id_t *id);
void sn_cm_chain_remove(sn_chain_t chain, sn_shared_id_t *id);

/* The ids whose key (a port, or a remote QP number) hashes as this one does; NULL at the end. */
sn_shared_id_t *sn_cm_chain_first(sn_chain_t chain, uint32_t key);
sn_shared_id_t *sn_cm_chain_next(sn_chain_t chain, const sn_shared_id_t *id);

/* cm_channel.c */

uint32_t sn_cm_channel_index(const struct rdma_event_channel *channel);
bool sn_cm_channel_is_inherited(const struct rdma_event_channel *channel);

/* Injects no fault. */
struct rdma_event_channel *sn_cm_channel_new(void);

/* Any process may call it. "offer" is NULL for an event with no parameters. */
void sn_cm_event_post(sn_shared_id_t *id, enum rdma_cm_event_type type, int status,
                      const sn_cm_offer_t *offer);

/* Makes readable the channel that last got an event, if whoever queued that has not done so. */
void sn_cm_signal_channel(void);

/* Drops an id's unread events, and turns down the requests among them. */
void sn_cm_events_drop(sn_shared_id_t *id);

/* cm_outbox.c */

void sn_cm_send(sn_shared_id_t *from, sn_message_kind_t kind, int status,
                const sn_cm_offer_t *offer);

/* Delivers now what only late mode delays: the messages of one id, or of all with NULL. */
void sn_cm_outbox_hurry(const sn_shared_id_t *from);

/* Starts the time-out of the id's present state. */
void sn_cm_timer_start(sn_cm_id_t *id);

/* Delivers due messages and runs due timers. Returns when there is more to do. */
uint64_t sn_cm_serve(void);

/* cm_receive.c */

/* Returns false if the message cannot get through now. */
bool sn_cm_deliver(const sn_message_t *message);

/* Acts on a message that has reached an id. */
void sn_cm_receive(sn_shared_id_t *id, const sn_message_t *message);

/* Whether the id's destination would say at once that it has no listener. */
bool sn_cm_nobody_listens(const sn_shared_id_t *sender);

void sn_cm_timed_out(sn_shared_id_t *id);

/* Enters TIMEWAIT or CLOSED, which frees the peer's QP number for another connection. */
void sn_cm_end(sn_shared_id_t *id, sn_cm_state_t state);

/* cm_connect.c */

/* Makes an id's own queue pair ready after a reply, and answers it. Returns an errno value. */
int sn_cm_finish_connect(sn_cm_id_t *id);

/* iWARP: a connection ends with its queue pair. Takes the fabric's lock itself. */
void sn_cm_qp_closed(sn_qp_t *qp);

/* cm_qp.c */

/* Takes the id's own queue pair, if it has one, to RTS. Returns an errno value. */
int sn_cm_qp_make_ready(sn_cm_id_t *id);

void sn_cm_qp_fail(const sn_cm_id_t *id);

#endif
