/* Ending operations: each exactly once, and in the order in which they were posted. */
#include "base/completion.h"
#include "conn/conn.h"

static bool is_fetch(const objrdma_op_t *op)
{
    return op->kind == OBJRDMA_OP_FETCH || op->kind == OBJRDMA_OP_GET_ZCOPY;
}

static bool is_zero_copy(const objrdma_op_t *op)
{
    return op->kind == OBJRDMA_OP_AM_ZCOPY || op->kind == OBJRDMA_OP_PUT_ZCOPY ||
           op->kind == OBJRDMA_OP_GET_ZCOPY;
}

/* Hands over the result and parts the op from its user. Returns the completion that is now due. */
static UCS_F_ALWAYS_INLINE uct_completion_t *conclude(objrdma_op_t *op, ucs_status_t status)
{
    uct_completion_t *completion = op->completion;

    if (op->kind == OBJRDMA_OP_FETCH && op->ep != NULL && op->unpack != NULL && status == UCS_OK) {
        op->unpack(op->unpack_arg, op->buffer.data, op->length);
    }
    op->ep = NULL;
    op->completion = NULL;
    return completion;
}

static UCS_F_ALWAYS_INLINE void end_first_op(objrdma_conn_t *conn, ucs_status_t status)
{
    objrdma_iface_t *iface = conn->iface;
    objrdma_op_t *op = objrdma_txq_pop_op(conn->txq);
    uct_completion_t *completion = conclude(op, status);

    iface->num_fetches -= is_fetch(op);
    if (op->kind == OBJRDMA_OP_PROBE && status == UCS_OK) {
        objrdma_conn_probe_answered(conn);
    }
    objrdma_pool_put(op->buffer.data != NULL ? &iface->buffers : &iface->ops, &op->buffer);
    objrdma_complete(completion, status);
}

static const objrdma_op_t *first_op(const objrdma_conn_t *conn)
{
    return conn->txq != NULL ? (const objrdma_op_t *)conn->txq->ops : NULL;
}

void objrdma_conn_retire(objrdma_conn_t *conn)
{
    objrdma_txq_t *txq = conn->txq;
    const uint64_t completed = txq->completed;

    if (completed != txq->retired) {
        if (txq->last_proof > txq->proven) {
            conn->silent_ticks = 0;
        }
        if (completed >= txq->last_proof) {
            txq->proven = txq->last_proof;
        }
        conn->iface->cq_room += completed - txq->retired;
        txq->retired = completed;
    }

    /* A callback may send, and so make another connection take an initiator that is left idle. */
    while (first_op(conn) != NULL && first_op(conn)->sn <= conn->txq->retired) {
        end_first_op(conn, UCS_OK);
    }
}

/* A peer that closed in good order may have got everything, though no acknowledgement came. */
static ucs_status_t outcome_after_end(const objrdma_conn_t *conn, const objrdma_op_t *op)
{
    const bool needs_no_answer = op->kind == OBJRDMA_OP_AM_ZCOPY || op->kind == OBJRDMA_OP_FLUSH ||
                                 op->kind == OBJRDMA_OP_PUT_ZCOPY;

    return needs_no_answer && !conn->has_lost_data ? UCS_OK : conn->peer->fault.status;
}

void objrdma_conn_retire_failed(objrdma_conn_t *conn)
{
    objrdma_txq_t *txq = conn->txq;
    const bool on_iwarp = objrdma_queues_on_iwarp(&conn->iface->queues);

    objrdma_conn_retire(conn);
    if (txq->last_write > (on_iwarp ? txq->proven : txq->completed) ||
        txq->last_fetch > txq->completed) {
        conn->has_lost_data = true;
    }

    conn->iface->cq_room += txq->posted - txq->retired;
    txq->retired = txq->posted;
    while (first_op(conn) != NULL) {
        end_first_op(conn, outcome_after_end(conn, first_op(conn)));
    }
}

static objrdma_op_t *first_op_of(const objrdma_conn_t *conn, const struct objrdma_ep *ep)
{
    for (objrdma_buffer_t *at = conn->txq != NULL ? conn->txq->ops : NULL; at; at = at->next) {
        if (((objrdma_op_t *)at)->ep == ep) {
            return (objrdma_op_t *)at;
        }
    }
    return NULL;
}

bool objrdma_conn_has_ops_of(const objrdma_conn_t *conn, const struct objrdma_ep *ep)
{
    return first_op_of(conn, ep) != NULL;
}

void objrdma_conn_cancel_ops(objrdma_conn_t *conn, const struct objrdma_ep *ep)
{
    if (conn->txq == NULL || conn->txq->ops == NULL) {
        return;
    }

    /* A callback may free the endpoint and make a new one at its address, whose ops come later. */
    const uint64_t last = objrdma_txq_last_op(conn->txq)->sn;
    objrdma_op_t *op;

    /* The ops stay queued, for their buffers. A callback may change the queue, so start anew. */
    while ((op = first_op_of(conn, ep)) != NULL && op->sn <= last) {
        const ucs_status_t status = op->sn <= conn->txq->completed ? UCS_OK : UCS_ERR_CANCELED;

        objrdma_complete(conclude(op, status), status);
    }
}

bool objrdma_conn_uses_buffers_of(const objrdma_conn_t *conn, const struct objrdma_ep *ep)
{
    for (const objrdma_op_t *op = first_op(conn); op; op = (const objrdma_op_t *)op->buffer.next) {
        if (op->ep == ep && is_zero_copy(op) && op->sn > conn->txq->reported) {
            return true;
        }
    }
    return false;
}
