/* Finding peers that have gone silent, or that have forgotten the connection. */
#include "conn/post.h"

enum {
    TICKS_BEFORE_KEEPALIVE = 2,

    /* How long a connection to a silent host may wait for its probe's turn, and for the answer. */
    TICKS_FOR_A_TURN = TICKS_BEFORE_KEEPALIVE + 1,
    TICKS_FOR_AN_ANSWER = 2 * TICKS_FOR_A_TURN
};

bool objrdma_conn_send_probe(objrdma_conn_t *conn)
{
    const objrdma_link_t *link = objrdma_conn_link(conn);
    objrdma_pool_t *ops = &conn->iface->ops;
    const int flags = objrdma_conn_has_op(conn, ops) ? objrdma_conn_reserve(conn) : -1;

    if (flags < 0) {
        return false;
    }

    objrdma_txq_add_op(conn->txq, objrdma_op_get(ops, OBJRDMA_OP_PROBE, NULL, NULL),
                       conn->txq->posted + 1);
    if (link->sign == NULL) {
        objrdma_conn_post_reserved_marker(conn, flags, false);
        return true;
    }

    struct ibv_sge sink = {(uintptr_t)&objrdma_link_sign(link)->theirs, sizeof(uint32_t),
                           link->sign->lkey};
    objrdma_conn_post(conn, &(objrdma_request_t){.opcode = IBV_WR_RDMA_READ,
                                                 .flags = flags | IBV_SEND_SIGNALED,
                                                 .entries = &sink,
                                                 .num_entries = 1,
                                                 .remote_address = link->peer_hello.landing_address,
                                                 .rkey = link->peer_hello.landing_key});
    return true;
}

static void set_host_silent(const objrdma_conn_t *witness, bool is_silent)
{
    objrdma_iface_t *iface = witness->iface;
    objrdma_conn_t *conn;
    bool has_handed_on = false;

    ucs_list_for_each(conn, &iface->conns, node) {
        if (conn->state != OBJRDMA_CONN_READY || conn->path != iface->cm.dc ||
            conn->host_is_silent == is_silent ||
            !objrdma_ip_same_host(&conn->peer->ip, &witness->peer->ip)) {
            continue;
        }
        conn->host_is_silent = is_silent;
        conn->silent_ticks = 0;

        /* It may only be stuck, and one follower must be asked before they are all given up. */
        const bool leads = !objrdma_list_is_empty(&conn->probe.followers);
        if (is_silent && (conn->probe.is_late || (leads && !has_handed_on))) {
            has_handed_on |= leads;
            objrdma_probe_give_up_turn(conn);
        }
    }
}

/* A live host disconnects for a process that dies. A bare target has no connection to end. */
void objrdma_conn_suspect_host(const objrdma_conn_t *conn)
{
    if (conn->iface->cm.dc != NULL && objrdma_conn_link(conn)->id != NULL) {
        set_host_silent(conn, true);
    }
}

void objrdma_conn_probe_answered(objrdma_conn_t *conn)
{
    const objrdma_link_t *link = objrdma_conn_link(conn);
    objrdma_fault_t fault;

    objrdma_conn_stop_probing(conn);
    if (conn->host_is_silent) {
        set_host_silent(conn, false);
    }
    if (link->sign != NULL &&
        be32toh(objrdma_link_sign(link)->theirs) != link->peer_hello.conn_id) {
        objrdma_fault_describe(&fault, UCS_ERR_CONNECTION_RESET,
                               "the peer has given this connection up; check its log, and whether "
                               "the network was out");
        objrdma_conn_end(conn, &fault);
    }
}

/* A DC target answers whoever has its key, so on DC traffic says nothing about the connection. */
static void tick_dc(objrdma_conn_t *conn)
{
    objrdma_probe_t *probe = &conn->probe;
    objrdma_fault_t fault;

    if (conn->host_is_silent &&
        ++conn->silent_ticks >= (probe->is_unanswered ? TICKS_FOR_AN_ANSWER : TICKS_FOR_A_TURN)) {
        objrdma_fault_describe(&fault, UCS_ERR_ENDPOINT_TIMEOUT,
                               "no answer from its host, on another connection or since; check "
                               "that it is running, the network between, and UCX_OBJRDMA_TIMEOUT");
        objrdma_conn_end(conn, &fault);
    } else if (probe->has_turn && ++probe->ticks >= TICKS_FOR_AN_ANSWER) {
        /* The device has not given up, so it waits behind a send to a slow receiver. */
        objrdma_probe_give_up_turn(conn);
    } else if (!probe->is_unanswered && ++probe->ticks >= TICKS_BEFORE_KEEPALIVE) {
        probe->ticks = 0;
        objrdma_probe_ask_for_turn(conn);
    }
}

/*
 * Ticks are counted, not timed, so a worker that was busy or stopped blames no peer for it.
 * With a shared queue, a request may rightly wait for a slow receiver for any time; there the
 * device's retry counter finds a silent peer instead.
 */
void objrdma_conn_tick(objrdma_conn_t *conn)
{
    const objrdma_txq_t *txq = conn->txq;
    objrdma_fault_t fault;

    if (conn->state != OBJRDMA_CONN_READY && conn->state != OBJRDMA_CONN_WAIT_FIRST) {
        return;
    }

    if (conn->path == conn->iface->cm.dc) {
        tick_dc(conn);
        return;
    }

    const bool is_waiting = conn->state == OBJRDMA_CONN_WAIT_FIRST ||
                            (txq != NULL && txq->last_signalled > txq->completed);
    if (conn->silent_ticks < TICKS_BEFORE_KEEPALIVE ||
        (is_waiting && (conn->ring != NULL || objrdma_queues_on_iwarp(&conn->iface->queues)))) {
        ++conn->silent_ticks;
    }

    if (conn->silent_ticks >= OBJRDMA_TICKS_PER_TIMEOUT) {
        objrdma_fault_describe(&fault, UCS_ERR_ENDPOINT_TIMEOUT,
                               "no answer within %g s; check that its host is running, the network "
                               "between, and UCX_OBJRDMA_TIMEOUT",
                               conn->iface->queues.settings.timeout);
        objrdma_conn_end(conn, &fault);
    } else if (conn->silent_ticks >= TICKS_BEFORE_KEEPALIVE &&
               (txq == NULL || txq->last_proof == txq->proven)) {
        objrdma_conn_request(conn, OBJRDMA_SEND_PROOF);
    }
}
