/* Reserving and posting a connection's requests. This is the fast path, so it is inline. */
#ifndef OBJRDMA_POST_H
#define OBJRDMA_POST_H

#include "conn/batch.h"

#include <string.h>

/* Connecting, failed, fenced and full all show as an empty burst, so a send tests one word. */
static UCS_F_ALWAYS_INLINE int objrdma_conn_reserve(objrdma_conn_t *conn)
{
    if (ucs_likely(conn->burst > 0)) {
        --conn->burst;
        return 0;
    }
    return objrdma_conn_reserve_slowly(conn);
}

static UCS_F_ALWAYS_INLINE void objrdma_conn_note_posted(objrdma_conn_t *conn,
                                                         const objrdma_request_t *request)
{
    objrdma_txq_t *txq = conn->txq;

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
}

static UCS_F_ALWAYS_INLINE void objrdma_conn_post_now(objrdma_conn_t *conn,
                                                      const objrdma_request_t *request)
{
    objrdma_txq_t *txq = conn->txq;
    const int error = objrdma_txq_post(txq, request);

    objrdma_conn_note_posted(conn, request);
    if (ucs_unlikely(error != 0)) {
        objrdma_conn_post_failed(txq->conn, error); /* the same, for one register less */
    }
}

/* Never fails for the caller: a request that the provider refuses fails the connection. */
static UCS_F_ALWAYS_INLINE void objrdma_conn_post(objrdma_conn_t *conn,
                                                  const objrdma_request_t *request)
{
    if (ucs_likely(conn->posting == OBJRDMA_POST_NOW)) {
        objrdma_conn_post_now(conn, request);
    } else {
        objrdma_conn_post_batched(conn, request);
    }
}

/* Whether `length` bytes, not 0, may go by objrdma_conn_post_quickly. */
static UCS_F_ALWAYS_INLINE bool objrdma_conn_is_quick(const objrdma_conn_t *conn, size_t length)
{
    return length - 1 < conn->quick_length && conn->burst > 0;
}

/* The common small request: inline, unsignalled, and with nothing left to check. */
static UCS_F_ALWAYS_INLINE void objrdma_conn_post_quickly(objrdma_conn_t *conn, const void *data,
                                                          size_t length, objrdma_request_t request)
{
    struct ibv_sge entry = {(uintptr_t)data, length, 0};

    --conn->burst;
    request.flags = IBV_SEND_INLINE;
    request.entries = &entry;
    request.num_entries = 1;
    objrdma_conn_post_now(conn, &request);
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

/* The next request sends from the op's buffer. Returns the flags that it needs for that. */
static UCS_F_ALWAYS_INLINE unsigned objrdma_conn_keep_buffer(objrdma_conn_t *conn, objrdma_op_t *op)
{
    const objrdma_iface_t *iface = conn->iface;

    objrdma_txq_add_op(conn->txq, op, conn->txq->posted + 1);

    /*
     * Unsignalled sends keep their buffers, so they must never hold the last ones. Soft iWARP
     * lends TCP the pages of an unsignalled send, which may read them after any completion.
     */
    return objrdma_pool_runs_low(&iface->buffers) || objrdma_queues_on_iwarp(&iface->queues)
               ? IBV_SEND_SIGNALED
               : 0;
}

/* Posts `length` bytes from the op's buffer, and gives the op back when they have left. */
static UCS_F_ALWAYS_INLINE void objrdma_conn_post_buffer(objrdma_conn_t *conn, objrdma_op_t *op,
                                                         size_t length, objrdma_request_t request)
{
    struct ibv_sge entry = {(uintptr_t)op->buffer.data, length, op->buffer.lkey};

    request.entries = &entry;
    request.num_entries = 1;
    if (length <= conn->txq->max_inline) {
        request.flags |= IBV_SEND_INLINE;
        objrdma_pool_put(&conn->iface->buffers, &op->buffer);
    } else {
        request.flags |= objrdma_conn_keep_buffer(conn, op);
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
    const objrdma_frame_t frame = conn->frame | objrdma_frame(type, conn->owed, 0);

    conn->owed = 0;
    return frame;
}

static UCS_F_ALWAYS_INLINE objrdma_frame_t objrdma_conn_spend_credit(objrdma_conn_t *conn,
                                                                     uint8_t type)
{
    --conn->credits;
    return objrdma_conn_frame(conn, type);
}

#endif
