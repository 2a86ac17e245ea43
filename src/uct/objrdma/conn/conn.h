/* The worker's side of a connection, shared by all of an iface's endpoints to one peer. */
#ifndef OBJRDMA_CONN_H
#define OBJRDMA_CONN_H

#include "iface/iface.h"
#include "queue/txq.h"

#include <string.h>

/* How long a forced close waits for work in flight before it gives up the connection. */
#define OBJRDMA_CLOSE_GRACE 1.0

typedef enum {
    OBJRDMA_CONN_WAIT_CM,
    OBJRDMA_CONN_WAIT_FIRST, /* iWARP: the dialler must send first */
    OBJRDMA_CONN_READY,
    OBJRDMA_CONN_WAIT_GOODBYE, /* our last frame is on its way */
    OBJRDMA_CONN_WAIT_DRAIN,   /* over; the device is flushing the send queue */
    OBJRDMA_CONN_WAIT_LINGER,  /* reported; the device may still hold shared receive buffers */
    OBJRDMA_CONN_DOWN
} objrdma_conn_state_t;

/* What the connection itself has to send, in this order. */
enum {
    OBJRDMA_SEND_CREDIT = 1 << 0,
    OBJRDMA_SEND_IDLE = 1 << 1,
    OBJRDMA_SEND_RETIRE = 1 << 2,
    OBJRDMA_SEND_FINAL = 1 << 3,
    OBJRDMA_SEND_PROBE = 1 << 4,
    OBJRDMA_SEND_PROOF = 1 << 5 /* a marker, unless one like it is the last thing in flight */
};

struct objrdma_conn {
    objrdma_txq_t *txq; /* NULL while it has none */
    unsigned burst;     /* requests that may go unsignalled, with no further check */
    unsigned credits;   /* active messages that the peer has room for */
    unsigned owed;      /* credits to give back */
    uint32_t remote_id;
    bool has_written; /* since the last remote flush */
    bool needs_fence;
    bool fences_pending; /* a fence came while requests were pending, so each fetch is fenced */
    bool is_dispatching;
    bool is_out_of_slots;
    uint8_t to_send;
    objrdma_conn_state_t state;

    objrdma_rxq_t *ring; /* NULL with a shared receive queue */
    uint32_t qp_num;     /* that its frames must arrive on; 0 for any */
    unsigned window;     /* all credits that the peer holds or is owed */
    unsigned unposted;   /* credits that wait for their ring buffers to be posted */
    double credited_at;
    uint16_t num_received;
    uint16_t num_granted; /* all credits that the peer has ever given */

    bool said_idle, heard_idle, said_retire, heard_retire;
    bool awaits_first; /* outlasts OBJRDMA_CONN_WAIT_FIRST if that message never comes */
    bool has_departed; /* one side closed it in good order */
    bool has_lost_data;
    bool is_logged;
    bool is_probing;
    uint8_t silent_ticks;
    uint8_t unprobed_ticks;
    double deadline; /* of the state that it waits in */

    objrdma_iface_t *iface;
    objrdma_peer_t *peer;
    objrdma_import_t *import; /* NULL unless it leads to a token's target */
    objrdma_path_t *path;     /* NULL unless it has a link */

    ucs_list_link_t eps;
    ucs_list_link_t waiting_eps;   /* with pending requests */
    ucs_list_link_t cancelled_eps; /* whose cancelling flush has not ended */
    ucs_list_link_t node, scheduled_node, starved_node, unflushed_node, timed_node, path_node,
        probe_node;
};

/* conn.c */

/* Returns the connection to share with other endpoints, or NULL if memory is short. */
objrdma_conn_t *objrdma_conn_to(objrdma_iface_t *iface, const objrdma_address_t *address,
                                objrdma_import_t *import);
void objrdma_conn_take_notices(objrdma_iface_t *iface);

/* Has the next progress call serve the connection. */
void objrdma_conn_schedule(objrdma_conn_t *conn);
void objrdma_conn_schedule_at(objrdma_conn_t *conn, double time);

/* Runs user callbacks, and may free the connection. */
void objrdma_conn_serve(objrdma_conn_t *conn);
void objrdma_conn_destroy(objrdma_conn_t *conn);

/* send.c */

/* Returns the flags of the one request that the caller must now post, or -1. */
int objrdma_conn_reserve_slowly(objrdma_conn_t *conn);
bool objrdma_conn_can_send_anything(objrdma_conn_t *conn);
void objrdma_conn_end_burst(objrdma_conn_t *conn);
void objrdma_conn_starve(objrdma_conn_t *conn);
void objrdma_conn_post_failed(objrdma_conn_t *conn, int error);

/* Posts a read of no bytes, or of one from the peer's landing. False if there is no slot. */
bool objrdma_conn_post_marker(objrdma_conn_t *conn, bool reads_a_byte);
void objrdma_conn_post_reserved_marker(objrdma_conn_t *conn, unsigned flags, bool reads_a_byte);
void objrdma_conn_post_last_marker(objrdma_conn_t *conn);

/* retire.c */

/* Ends the operations that have succeeded, and frees their slots. */
void objrdma_conn_retire(objrdma_conn_t *conn);

/* Ends the rest, once the device has finished with them. */
void objrdma_conn_retire_failed(objrdma_conn_t *conn);

/* Ends an endpoint's operations early. The device must be done with its zero-copy buffers. */
void objrdma_conn_cancel_ops(objrdma_conn_t *conn, const struct objrdma_ep *ep);
bool objrdma_conn_has_ops_of(const objrdma_conn_t *conn, const struct objrdma_ep *ep);
bool objrdma_conn_uses_buffers_of(const objrdma_conn_t *conn, const struct objrdma_ep *ep);

/* control.c */
void objrdma_conn_request(objrdma_conn_t *conn, unsigned what);
void objrdma_conn_send_control(objrdma_conn_t *conn);
bool objrdma_conn_handle_control(objrdma_conn_t *conn, objrdma_frame_t frame);

/* Moves the exchange of goodbyes on, if no endpoint is left. */
void objrdma_conn_check_idle(objrdma_conn_t *conn);
void objrdma_conn_say_goodbye(objrdma_conn_t *conn);

/* keepalive.c */

/* One of the OBJRDMA_TICKS_PER_TIMEOUT steps of the keepalive. */
#define OBJRDMA_TICKS_PER_TIMEOUT 8
void objrdma_conn_tick(objrdma_conn_t *conn);

/* DC's keepalive: a read of the peer's sign for this connection. */
bool objrdma_conn_send_probe(objrdma_conn_t *conn);
void objrdma_conn_probe_answered(objrdma_conn_t *conn);
void objrdma_conn_stop_probing(objrdma_conn_t *conn);

/* end.c */

/* Stops the traffic. Operations and endpoints hear of it from progress. The first fault stands. */
void objrdma_conn_end(objrdma_conn_t *conn, const objrdma_fault_t *fault);
void objrdma_conn_end_by_completion(objrdma_conn_t *conn, enum ibv_wc_status status);

/* Ends it and returns only when the device has let go of its buffers. */
void objrdma_conn_abort(objrdma_conn_t *conn, const objrdma_fault_t *fault);
void objrdma_conn_serve_ended(objrdma_conn_t *conn);

static inline bool objrdma_conn_has_ended(const objrdma_conn_t *conn)
{
    return conn->state >= OBJRDMA_CONN_WAIT_DRAIN;
}

static inline bool objrdma_conn_may_post(const objrdma_conn_t *conn)
{
    return conn->state == OBJRDMA_CONN_READY || conn->state == OBJRDMA_CONN_WAIT_GOODBYE;
}

static inline bool objrdma_conn_has_pending(const objrdma_conn_t *conn)
{
    return conn->is_dispatching || !objrdma_list_is_empty(&conn->waiting_eps);
}

static inline objrdma_link_t *objrdma_conn_link(const objrdma_conn_t *conn)
{
    return conn->peer->link;
}

/* Connecting, failed, fenced and full all show as an empty burst, so a send tests one word. */
static UCS_F_ALWAYS_INLINE int objrdma_conn_reserve(objrdma_conn_t *conn)
{
    if (ucs_likely(conn->burst > 0)) {
        --conn->burst;
        return 0;
    }
    return objrdma_conn_reserve_slowly(conn);
}

/* Never fails for the caller: a request that the provider refuses fails the connection. */
static UCS_F_ALWAYS_INLINE void objrdma_conn_post(objrdma_conn_t *conn,
                                                  const objrdma_request_t *request)
{
    objrdma_txq_t *txq = conn->txq;
    const int error = objrdma_txq_post(txq, request);

    if (request->flags & IBV_SEND_SIGNALED) {
        txq->last_signalled = txq->posted;

        /* On iWARP, only a read's completion says that anything has reached the peer. */
        if (request->opcode == IBV_WR_RDMA_READ || !objrdma_queues_on_iwarp(&conn->iface->queues)) {
            txq->last_proof = txq->posted;
        }
    }
    if (request->opcode == IBV_WR_RDMA_READ && txq->max_reads != 0) {
        txq->reads[txq->num_reads++] = txq->posted;
        if (txq->num_reads == txq->max_reads) {
            objrdma_conn_end_burst(conn);
        }
    }
    if (ucs_unlikely(error != 0)) {
        objrdma_conn_post_failed(conn, error);
    }
}

/* Takes an op from one of the iface's pools, which the caller has found to have one. */
static UCS_F_ALWAYS_INLINE objrdma_op_t *objrdma_op_get(objrdma_pool_t *pool,
                                                        objrdma_op_kind_t kind,
                                                        struct objrdma_ep *ep,
                                                        uct_completion_t *completion)
{
    objrdma_op_t *op = (objrdma_op_t *)objrdma_pool_get(pool);

    op->kind = kind;
    op->ep = ep;
    op->completion = completion;
    return op;
}

static UCS_F_ALWAYS_INLINE bool objrdma_conn_has_op(objrdma_conn_t *conn, objrdma_pool_t *pool)
{
    if (ucs_likely(objrdma_pool_has_free(pool))) {
        return true;
    }
    objrdma_conn_starve(conn);
    return false;
}

/* Posts `length` bytes from the op's buffer, and gives the op back when they have left. */
static UCS_F_ALWAYS_INLINE void objrdma_conn_post_buffer(objrdma_conn_t *conn, objrdma_op_t *op,
                                                         size_t length, objrdma_request_t request)
{
    objrdma_pool_t *pool = &conn->iface->buffers;
    struct ibv_sge entry = {(uintptr_t)op->buffer.data, length, op->buffer.lkey};

    request.entries = &entry;
    request.num_entries = 1;
    if (length <= conn->txq->max_inline) {
        request.flags |= IBV_SEND_INLINE;
        objrdma_pool_put(pool, &op->buffer);
    } else {
        /*
         * Unsignalled sends keep their buffers, so they must never hold the last ones. Soft iWARP
         * lends TCP the pages of an unsignalled send, which may read them after any completion.
         */
        if (objrdma_pool_runs_low(pool) || objrdma_queues_on_iwarp(&conn->iface->queues)) {
            request.flags |= IBV_SEND_SIGNALED;
        }
        objrdma_txq_add_op(conn->txq, op, conn->txq->posted + 1);
    }
    objrdma_conn_post(conn, &request);
}

static UCS_F_ALWAYS_INLINE void objrdma_conn_post_inline(objrdma_conn_t *conn, const void *data,
                                                         size_t length, objrdma_request_t request)
{
    struct ibv_sge entry = {(uintptr_t)data, length, 0};

    request.flags |= IBV_SEND_INLINE;
    request.entries = &entry;
    request.num_entries = 1;
    objrdma_conn_post(conn, &request);
}

/* Posts bytes that the caller may reuse at once. Unless they fit inline, a buffer must be free. */
static UCS_F_ALWAYS_INLINE void objrdma_conn_post_copy(objrdma_conn_t *conn, const void *data,
                                                       size_t length, objrdma_request_t request)
{
    if (ucs_likely(length <= conn->txq->max_inline)) {
        objrdma_conn_post_inline(conn, data, length, request);
    } else {
        objrdma_op_t *op = objrdma_op_get(&conn->iface->buffers, OBJRDMA_OP_BUFFER, NULL, NULL);

        memcpy(op->buffer.data, data, length);
        objrdma_conn_post_buffer(conn, op, length, request);
    }
}

/* Reserves what objrdma_conn_post_copy needs. */
static UCS_F_ALWAYS_INLINE int objrdma_conn_reserve_copy(objrdma_conn_t *conn, size_t length)
{
    objrdma_iface_t *iface = conn->iface;

    if (ucs_unlikely(length > iface->limits.always_inline) &&
        !objrdma_conn_has_op(conn, &iface->buffers)) {
        return -1;
    }
    return objrdma_conn_reserve(conn);
}

/* A frame header that carries all the credits that we owe. */
static UCS_F_ALWAYS_INLINE objrdma_frame_t objrdma_conn_frame(objrdma_conn_t *conn, uint8_t type)
{
    const objrdma_frame_t frame = objrdma_frame(type, conn->owed, conn->remote_id);

    conn->owed = 0;
    return frame;
}

#endif
