/*
 * Closing one endpoint by force. Its work cannot be taken out of a queue that others share, so it
 * gets a bounded time to finish, and only then is the whole connection given up.
 */
#include "base/clock.h"
#include "ep/ep.h"
#include "md/memory.h"

static void close_gate(objrdma_ep_t *ep)
{
    if (!(ep->gate & OBJRDMA_GATE_CLOSED)) {
        ep->gate |= OBJRDMA_GATE_CLOSED;
        ep->status = UCS_ERR_CANCELED;
        objrdma_delist(&ep->waiting_node);
    }
    if (ep->cancel_deadline == 0) {
        ep->cancel_deadline =
            objrdma_now() +
            (ep->import != NULL
                 ? 0
                 : OBJRDMA_CLOSE_GRACE); /* an import shares its connection with nobody */
    }
}

static objrdma_fault_t stuck_work_fault(void)
{
    objrdma_fault_t fault;

    objrdma_fault_describe(&fault, UCS_ERR_CONNECTION_RESET,
                           "another endpoint to this peer was closed by force while its transfer "
                           "was stuck; check that the peer is running and makes progress");
    return fault;
}

ucs_status_t objrdma_ep_cancel(objrdma_ep_t *ep, uct_completion_t *completion)
{
    objrdma_conn_t *conn = ep->conn;

    if (ep->import == NULL) {
        objrdma_memory_doom_busy((objrdma_md_t *)objrdma_ep_iface(ep)->super.md);
    }
    close_gate(ep);
    if (conn == NULL || !objrdma_conn_has_ops_of(conn, ep)) {
        return UCS_OK;
    }

    if (completion != NULL) {
        if (!objrdma_pool_has_free(&conn->iface->ops)) {
            return UCS_ERR_NO_MEMORY;
        }

        const objrdma_op_t *last = objrdma_txq_last_op(conn->txq);
        objrdma_txq_add_op(conn->txq,
                           objrdma_op_get(&conn->iface->ops, OBJRDMA_OP_FLUSH, ep, completion),
                           last->sn);
    }
    objrdma_enlist(&conn->cancelled_eps, &ep->cancelled_node);
    objrdma_conn_schedule(conn);
    return UCS_INPROGRESS;
}

void objrdma_ep_serve_cancelled(objrdma_conn_t *conn)
{
    UCS_LIST_HEAD(due);

    objrdma_list_move(&due, &conn->cancelled_eps);
    while (!objrdma_list_is_empty(&due)) {
        objrdma_ep_t *ep = objrdma_list_pop(&due, objrdma_ep_t, cancelled_node);

        if (!objrdma_conn_uses_buffers_of(conn, ep)) {
            objrdma_conn_cancel_ops(conn, ep);
        } else if (objrdma_now() < ep->cancel_deadline) {
            ucs_list_add_tail(&conn->cancelled_eps, &ep->cancelled_node);
            objrdma_conn_schedule_at(conn, ep->cancel_deadline);
        } else {
            const objrdma_fault_t fault = stuck_work_fault();

            objrdma_conn_abort(conn, &fault);
            objrdma_conn_cancel_ops(conn, ep);
        }
    }
}

void objrdma_ep_cancel_now(objrdma_ep_t *ep)
{
    objrdma_conn_t *conn = ep->conn;

    close_gate(ep);
    while (objrdma_conn_uses_buffers_of(conn, ep)) {
        if (objrdma_conn_has_ended(conn) || objrdma_now() >= ep->cancel_deadline) {
            const objrdma_fault_t fault = stuck_work_fault();

            objrdma_conn_abort(conn, &fault);
        } else {
            objrdma_nap();
            objrdma_iface_collect(conn->iface);
        }
    }
    objrdma_conn_cancel_ops(conn, ep);
    objrdma_delist(&ep->cancelled_node);
}
