/* What a connection says for itself: credits and goodbyes. */
#include "base/clock.h"
#include "conn/post.h"

#include <ucs/sys/math.h>

/* A sender that uses half of its window this quickly is held back by it. */
#define BUSY_SENDER_INTERVAL 0.02

enum {
    RING_ROOM_MARGIN = 8192 /* completion entries that growing rings leave for new ones */
};

void objrdma_conn_request(objrdma_conn_t *conn, unsigned what)
{
    conn->to_send |= what;
    objrdma_conn_schedule(conn);
}

/* Both return how many more credits there is now room for. */
static unsigned widen_ring(objrdma_conn_t *conn, unsigned wanted)
{
    objrdma_queues_t *queues = &conn->iface->queues;
    const unsigned depth = conn->ring->depth;
    objrdma_fault_t fault;

    if (conn->ring->pool.cannot_grow ||
        !objrdma_queues_claim_ring_room(queues, wanted, RING_ROOM_MARGIN)) {
        return 0;
    }
    if (objrdma_rxq_deepen(conn->ring, wanted, &fault) != UCS_OK) {
        conn->ring->pool.cannot_grow = true;
    }

    const unsigned added = conn->ring->depth - depth;
    objrdma_queues_return_ring_room(queues, wanted - added);
    return added;
}

static unsigned widen_shared(objrdma_iface_t *iface, unsigned wanted)
{
    objrdma_rxq_t *shared = iface->queues.shared;
    const unsigned needed = iface->first_depth + iface->extra_credits + wanted;
    const unsigned depth = shared->depth;
    objrdma_fault_t fault;

    if (needed > depth) {
        if (needed > shared->max_depth || shared->pool.cannot_grow) {
            return 0;
        }
        if (objrdma_rxq_deepen(shared, needed - depth, &fault) != UCS_OK) {
            shared->pool.cannot_grow = true;
            return 0;
        }
    }
    iface->extra_credits += wanted;
    return wanted;
}

static void widen_if_busy(objrdma_conn_t *conn)
{
    const unsigned wanted = ucs_min(conn->window, conn->iface->queues.max_window - conn->window);

    if (wanted == 0) {
        return;
    }

    const double now = objrdma_now();
    if (now - conn->credited_at < BUSY_SENDER_INTERVAL) {
        const unsigned added =
            conn->ring != NULL ? widen_ring(conn, wanted) : widen_shared(conn->iface, wanted);

        conn->window += added;
        conn->half_window = conn->window / 2;
        conn->owed += added;
    }
    conn->credited_at = now;
}

static bool send_frame(objrdma_conn_t *conn, uint8_t type)
{
    const int flags = objrdma_conn_reserve_copy(conn, sizeof(objrdma_frame_t));
    if (flags < 0) {
        return false;
    }

    if (type == OBJRDMA_FRAME_CREDIT) {
        widen_if_busy(conn);
    }

    const objrdma_frame_t frame = type == OBJRDMA_FRAME_FINAL
                                      ? conn->frame | objrdma_frame(type, conn->num_received, 0)
                                      : objrdma_conn_frame(conn, type);
    objrdma_conn_post_copy(conn, &frame, sizeof(frame),
                           (objrdma_request_t){.opcode = IBV_WR_SEND, .flags = flags});
    return true;
}

static bool send_proof(objrdma_conn_t *conn)
{
    const objrdma_txq_t *txq = conn->txq;

    return (txq != NULL && txq->last_proof == txq->posted && txq->proven != txq->posted) ||
           objrdma_conn_post_marker(conn, false);
}

static bool send_one(objrdma_conn_t *conn, unsigned what)
{
    switch (what) {
    case OBJRDMA_SEND_CREDIT:
        /* A message may have carried them since. Small returns would overrun the ring's reserve. */
        return conn->owed < conn->half_window || send_frame(conn, OBJRDMA_FRAME_CREDIT);
    case OBJRDMA_SEND_IDLE:
        return send_frame(conn, OBJRDMA_FRAME_IDLE);
    case OBJRDMA_SEND_RETIRE:
        return send_frame(conn, OBJRDMA_FRAME_RETIRE);
    case OBJRDMA_SEND_PROBE:
        return objrdma_conn_send_probe(conn);
    case OBJRDMA_SEND_FINAL:
        return send_frame(conn, OBJRDMA_FRAME_FINAL);
    default:
        return send_proof(conn);
    }
}

static void end_when_goodbye_arrived(objrdma_conn_t *conn)
{
    const objrdma_txq_t *txq = conn->txq;
    objrdma_fault_t fault;

    const bool has_arrived = conn->to_send == 0 && (txq == NULL || txq->proven == txq->posted);
    if (!has_arrived && objrdma_now() < conn->deadline) {
        objrdma_conn_schedule_at(conn, conn->deadline);
        return;
    }
    objrdma_fault_describe(&fault, UCS_ERR_CANCELED, "closed by this side");
    objrdma_conn_end(conn, &fault);
}

void objrdma_conn_send_control(objrdma_conn_t *conn)
{
    while (conn->to_send != 0 && objrdma_conn_may_post(conn)) {
        const unsigned first = conn->to_send & -conn->to_send;

        if (!send_one(conn, first)) {
            break;
        }
        conn->to_send &= ~first;
    }
    if (conn->state == OBJRDMA_CONN_WAIT_GOODBYE) {
        end_when_goodbye_arrived(conn);
    }
}

void objrdma_conn_say_goodbye(objrdma_conn_t *conn)
{
    objrdma_cm_retire(&conn->iface->cm, conn->peer);
    conn->state = OBJRDMA_CONN_WAIT_GOODBYE;
    conn->deadline = objrdma_now() + conn->iface->queues.settings.timeout;
    conn->to_send = 0;
    objrdma_conn_stop_probing(conn);
    objrdma_conn_request(conn, OBJRDMA_SEND_FINAL | OBJRDMA_SEND_PROOF);
}

/* An exporter takes no frames. Sends that nobody flushed still get their time to arrive. */
static void end_import(objrdma_conn_t *conn)
{
    objrdma_fault_t fault;

    if (conn->txq != NULL && conn->txq->last_write > conn->txq->proven) {
        objrdma_conn_say_goodbye(conn);
        conn->to_send = OBJRDMA_SEND_PROOF;
    } else {
        conn->has_departed = true;
        objrdma_fault_describe(&fault, UCS_ERR_CANCELED, "closed by this side");
        objrdma_conn_end(conn, &fault);
    }
}

/* Its messages must have arrived before it retires, or a new connection's could pass them. */
static bool awaits_proof(objrdma_conn_t *conn)
{
    const objrdma_txq_t *txq = conn->txq;

    if (txq != NULL && txq->last_proof != txq->posted) {
        objrdma_conn_request(conn, OBJRDMA_SEND_PROOF);
    }
    return txq != NULL && txq->proven != txq->posted;
}

/*
 * IDLE binds its sender to nothing, so a new endpoint never waits for a peer that makes no
 * progress. RETIRE does bind, and so whoever has heard it may close as soon as it is idle itself.
 */
void objrdma_conn_check_idle(objrdma_conn_t *conn)
{
    if (!objrdma_list_is_empty(&conn->eps) || conn->state > OBJRDMA_CONN_READY) {
        return;
    }

    if (conn->import != NULL) {
        end_import(conn);
    } else if (conn->heard_retire) {
        if (!awaits_proof(conn)) {
            objrdma_conn_say_goodbye(conn);
        }
    } else if (conn->heard_idle) {
        if (!conn->said_retire && !awaits_proof(conn)) {
            conn->said_retire = true;
            objrdma_cm_retire(&conn->iface->cm, conn->peer);
            objrdma_conn_request(conn, OBJRDMA_SEND_RETIRE);
        }
    } else if (!conn->said_idle) {
        conn->said_idle = true;
        objrdma_conn_request(conn, OBJRDMA_SEND_IDLE);
    }
}

static void handle_final(objrdma_conn_t *conn, uint16_t num_received)
{
    const uint16_t num_sent = conn->num_granted - conn->credits;
    objrdma_fault_t fault;

    /* The disconnect may have overtaken this frame, but only until the end is reported. */
    if (conn->state <= OBJRDMA_CONN_WAIT_DRAIN) {
        conn->has_departed = true;
        conn->has_lost_data = num_received != num_sent;
        objrdma_fault_describe(&fault, UCS_ERR_CONNECTION_RESET,
                               "the peer has closed its worker; check that it stays until this "
                               "side has finished");
        objrdma_conn_end(conn, &fault);
        conn->peer->fault = fault;
    }
}

bool objrdma_conn_handle_control(objrdma_conn_t *conn, objrdma_frame_t frame)
{
    switch (objrdma_frame_type(frame)) {
    case OBJRDMA_FRAME_CREDIT:
        return true;
    case OBJRDMA_FRAME_IDLE:
        conn->heard_idle = true;
        objrdma_conn_check_idle(conn);
        return true;
    case OBJRDMA_FRAME_RETIRE:
        conn->heard_retire = true;
        objrdma_conn_check_idle(conn);
        return true;
    case OBJRDMA_FRAME_FINAL:
        handle_final(conn, objrdma_frame_count(frame));
        return true;
    default:
        return false;
    }
}
