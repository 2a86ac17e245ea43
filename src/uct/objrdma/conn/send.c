/* Slots in the send queue, and the requests that only prove that others have arrived. */
#include "conn/post.h"

#include <ucs/sys/math.h>

enum {
    MAX_BURST = 64 /* requests for each completion */
};

void objrdma_conn_starve(objrdma_conn_t *conn)
{
    objrdma_enlist(&conn->iface->starved, &conn->starved_node);
}

/*
 * Soft iWARP sends a request that should wait for earlier reads whenever its socket gains space,
 * and refuses a fence on a read. So on iWARP such a request waits here, and no fence is ever
 * posted.
 */
static bool waits_for_reads(objrdma_conn_t *conn)
{
    const objrdma_txq_t *txq = conn->txq;

    if (!objrdma_queues_on_iwarp(&conn->iface->queues)) {
        return false;
    }
    conn->needs_fence &= txq->last_fetch > txq->completed;
    return conn->needs_fence || txq->num_reads >= txq->max_reads;
}

/* How many requests could be posted now. */
static unsigned count_slots(objrdma_conn_t *conn)
{
    if (!objrdma_conn_may_post(conn)) {
        return 0;
    }
    if (conn->iface->cq_room == 0) {
        objrdma_conn_starve(conn);
        return 0;
    }

    const unsigned granted = conn->path->ops->grant(conn);
    if (granted == 0 || waits_for_reads(conn)) {
        return 0;
    }

    const objrdma_txq_t *txq = conn->txq;
    return ucs_min(granted, txq->length - (unsigned)(txq->posted - txq->retired));
}

/*
 * A burst starts with a signalled request and is shorter than the queue, so a full queue always
 * has a completion to come. Every request claims a completion entry, since a failure flushes the
 * unsignalled ones too. Idle bursts may hold half of the entries; the rest always come back.
 */
int objrdma_conn_reserve_slowly(objrdma_conn_t *conn)
{
    objrdma_iface_t *iface = conn->iface;
    const unsigned slots = count_slots(conn);
    int flags = IBV_SEND_SIGNALED;

    if (slots == 0) {
        conn->is_out_of_slots = true;
        return -1;
    }

    const unsigned burst = ucs_min(ucs_min(slots, conn->txq->length / 2), (unsigned)MAX_BURST);
    const unsigned claim = iface->cq_room >= iface->queues.tx_cq_len / 2 + burst ? burst : 1;

    iface->cq_room -= claim;
    conn->burst = claim - 1;
    if (conn->needs_fence) {
        conn->needs_fence = false;
        flags |= IBV_SEND_FENCE;
    }
    objrdma_enlist(&iface->unflushed, &conn->unflushed_node);
    return flags;
}

bool objrdma_conn_can_send_anything(objrdma_conn_t *conn)
{
    objrdma_iface_t *iface = conn->iface;

    return (conn->credits > 0 || conn->import != NULL) &&
           objrdma_conn_has_op(conn, &iface->buffers) && objrdma_conn_has_op(conn, &iface->ops) &&
           (conn->burst > 0 || count_slots(conn) > 0);
}

void objrdma_conn_end_burst(objrdma_conn_t *conn)
{
    objrdma_conn_close_bundle(conn);
    conn->iface->cq_room += conn->burst;
    conn->burst = 0;
}

void objrdma_conn_post_failed(objrdma_conn_t *conn, int error)
{
    objrdma_txq_t *txq = conn->txq;
    objrdma_fault_t fault;

    txq->first_failed = ucs_min(txq->first_failed, txq->posted);
    objrdma_fault_call(&fault, "posting a request", error);
    objrdma_conn_end(conn, &fault);
}

void objrdma_conn_post_reserved_marker(objrdma_conn_t *conn, unsigned flags, bool reads_a_byte)
{
    const struct ibv_mr *landing = conn->iface->queues.landing;
    const objrdma_hello_t *peer = &objrdma_conn_link(conn)->peer_hello;

    /* A busy Soft iWARP answers an empty read with the length of whatever it sent before. */
    reads_a_byte |= objrdma_queues_on_iwarp(&conn->iface->queues);
    reads_a_byte &= peer->landing_address != 0; /* a bare DC target has no landing */
    struct ibv_sge sink = {(uintptr_t)landing->addr, reads_a_byte ? 1 : 0, landing->lkey};
    const objrdma_request_t request = {
        .opcode = IBV_WR_RDMA_READ,
        .flags = flags | IBV_SEND_SIGNALED,
        .entries = &sink,
        .num_entries = 1,
        .remote_address = peer->landing_address,
        .rkey = peer->landing_key,
    };

    objrdma_conn_post(conn, &request);
}

bool objrdma_conn_post_marker(objrdma_conn_t *conn, bool reads_a_byte)
{
    const int flags = objrdma_conn_reserve(conn);

    if (flags >= 0) {
        objrdma_conn_post_reserved_marker(conn, flags, reads_a_byte);
    }
    return flags >= 0;
}

/* In a queue that has failed, it shows whether the unsignalled requests before it had succeeded. */
void objrdma_conn_post_last_marker(objrdma_conn_t *conn)
{
    if (conn->txq->last_signalled != conn->txq->posted && conn->iface->cq_room > 0) {
        --conn->iface->cq_room;
        objrdma_conn_post_reserved_marker(conn, 0, false);
    }
}
