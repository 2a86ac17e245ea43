/* Flush, fence and endpoint checks. They cover the whole connection that an endpoint is on. */
#include "ep/ep.h"

/* Gets a proof under way for all that was posted. Returns OK, INPROGRESS or NO_RESOURCE. */
static ucs_status_t start_flush(objrdma_conn_t *conn, bool is_remote)
{
    if (objrdma_conn_has_ended(conn)) {
        return conn->txq != NULL ? UCS_INPROGRESS : UCS_OK;
    }

    /* An acknowledgement leaves a write in the peer's adapter. A read pushes it into memory. */
    const bool reads_a_byte = is_remote && conn->has_written;
    if (reads_a_byte || (conn->txq != NULL && conn->txq->last_proof != conn->txq->posted)) {
        if (!objrdma_conn_post_marker(conn, reads_a_byte)) {
            return UCS_ERR_NO_RESOURCE;
        }
        conn->has_written &= !reads_a_byte;
    }

    /* The next request is signalled, so a caller that flushes after each one needs no marker. */
    objrdma_conn_end_burst(conn);

    const objrdma_txq_t *txq = conn->txq;
    return txq == NULL || (txq->proven == txq->posted && txq->ops == NULL) ? UCS_OK
                                                                           : UCS_INPROGRESS;
}

static void complete_after_all_posted(objrdma_ep_t *ep, objrdma_op_kind_t kind,
                                      uct_completion_t *completion)
{
    objrdma_txq_t *txq = ep->conn->txq;

    if (completion != NULL) {
        objrdma_txq_add_op(txq, objrdma_op_get(&ep->conn->iface->ops, kind, ep, completion),
                           objrdma_conn_has_ended(ep->conn) ? UINT64_MAX : txq->posted);
    }
}

static ucs_status_t flush(objrdma_ep_t *ep, unsigned flags, uct_completion_t *completion)
{
    objrdma_conn_t *conn = ep->conn;

    if (flags & UCT_FLUSH_FLAG_CANCEL) {
        return objrdma_ep_cancel(ep, completion);
    }
    if (ep->gate & OBJRDMA_GATE_CLOSED) {
        return ep->status;
    }
    if (conn == NULL) {
        return UCS_OK;
    }
    if (conn->state > OBJRDMA_CONN_WAIT_DRAIN && conn->has_lost_data) {
        return conn->peer->fault.status;
    }
    if (objrdma_ep_waits_its_turn(ep) || !objrdma_conn_has_op(conn, &conn->iface->ops)) {
        return UCS_ERR_NO_RESOURCE;
    }

    const ucs_status_t status = start_flush(conn, flags & OBJRDMA_ABI_FLUSH_REMOTE);
    if (status == UCS_INPROGRESS) {
        complete_after_all_posted(ep, OBJRDMA_OP_FLUSH, completion);
    }
    return status;
}

/* A run of pending requests ends its batch itself. */
static void end_batch(objrdma_iface_t *iface)
{
    if (iface->dispatching == NULL) {
        objrdma_iface_end_batch(iface);
    }
}

ucs_status_t objrdma_ep_flush(uct_ep_h tl_ep, unsigned flags, uct_completion_t *completion)
{
    const ucs_status_t status = flush(objrdma_ep_of(tl_ep), flags, completion);

    end_batch(objrdma_iface_of(tl_ep->iface));
    return status;
}

ucs_status_t objrdma_iface_flush(uct_iface_h tl_iface, unsigned flags, uct_completion_t *completion)
{
    objrdma_iface_t *iface = objrdma_iface_of(tl_iface);
    objrdma_conn_t *conn;
    objrdma_conn_t *next;

    if (completion != NULL || (flags & UCT_FLUSH_FLAG_CANCEL)) {
        return UCS_ERR_UNSUPPORTED;
    }

    ucs_list_for_each_safe(conn, next, &iface->unflushed, unflushed_node) {
        if (!objrdma_conn_has_pending(conn) &&
            start_flush(conn, flags & OBJRDMA_ABI_FLUSH_REMOTE) == UCS_OK) {
            objrdma_delist(&conn->unflushed_node);
        }
    }
    end_batch(iface);
    return objrdma_list_is_empty(&iface->unflushed) ? UCS_OK : UCS_INPROGRESS;
}

/* A queue keeps its requests in order, except that a later one may pass a read or an atomic. */
static void fence(objrdma_conn_t *conn)
{
    conn->fences_pending = objrdma_conn_has_pending(conn);
    if (conn->txq != NULL && conn->txq->last_fetch > conn->txq->completed) {
        conn->needs_fence = true;
        objrdma_conn_end_burst(conn);
    }
}

ucs_status_t objrdma_ep_fence(uct_ep_h tl_ep, unsigned flags)
{
    const objrdma_ep_t *ep = objrdma_ep_of(tl_ep);

    (void)flags;
    if (ep->conn != NULL) {
        fence(ep->conn);
    }
    return UCS_OK;
}

ucs_status_t objrdma_iface_fence(uct_iface_h tl_iface, unsigned flags)
{
    objrdma_iface_t *iface = objrdma_iface_of(tl_iface);
    objrdma_conn_t *conn;

    (void)flags;
    if (iface->num_fetches > 0 || iface->may_have_pending) {
        iface->may_have_pending = false;
        ucs_list_for_each(conn, &iface->unflushed, unflushed_node) {
            fence(conn);
            iface->may_have_pending |= conn->fences_pending;
        }
    }
    return UCS_OK;
}

/* A peer that left in good order is reported only to endpoints that are used, as this one was. */
static void conclude_checks(uct_completion_t *checks)
{
    if (checks->status != UCS_OK) {
        objrdma_ep_blocked(ucs_container_of(checks, objrdma_ep_t, checks));
    }
}

/* The verdict comes through the error handler. A handshake is a check in itself. */
static void check_without_completion(objrdma_ep_t *ep)
{
    objrdma_conn_t *conn = ep->conn;

    if (conn->state != OBJRDMA_CONN_READY) {
        objrdma_ep_blocked(ep);
    } else if (objrdma_conn_has_op(conn, &conn->iface->ops) &&
               objrdma_conn_post_marker(conn, false)) {
        ep->checks.func = conclude_checks;
        ++ep->checks.count;
        complete_after_all_posted(ep, OBJRDMA_OP_CHECK, &ep->checks);
    } else {
        objrdma_conn_request(conn, OBJRDMA_SEND_PROOF);
    }
}

ucs_status_t objrdma_ep_check(uct_ep_h tl_ep, unsigned flags, uct_completion_t *completion)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    const ucs_status_t status = objrdma_ep_enter(ep);

    (void)flags;
    if (status != UCS_OK && status != UCS_ERR_NO_RESOURCE) {
        return status;
    }

    objrdma_conn_t *conn = ep->conn;
    if (completion == NULL) {
        check_without_completion(ep);
        return UCS_OK;
    }

    if (!objrdma_conn_has_op(conn, &conn->iface->ops) || !objrdma_conn_post_marker(conn, false)) {
        return objrdma_ep_blocked(ep);
    }
    complete_after_all_posted(ep, OBJRDMA_OP_CHECK, completion);
    return UCS_INPROGRESS;
}
