/* How a connection ends, in good order or not, and how its endpoints hear of it. */
#include "base/clock.h"
#include "conn/conn.h"
#include "ep/ep.h"

/* A device flushes a queue in microseconds, or never: Soft iWARP ignores a late marker. */
#define DRAIN_TIME 0.05

/* Not every device says when a failed queue pair has given back its shared receive buffers. */
#define LINGER_TIME 0.1

/* The library puts the cause into its tasks' outcomes, so an import's failure is not logged. */
static void tell_importer(const objrdma_conn_t *conn)
{
    if (conn->import != NULL) {
        objrdma_fault_describe(&conn->import->fault, conn->peer->fault.status,
                               "connection to %s: %s", objrdma_ip_text(&conn->peer->ip).text,
                               conn->peer->fault.text);
    }
}

void objrdma_conn_end(objrdma_conn_t *conn, const objrdma_fault_t *fault)
{
    if (objrdma_conn_has_ended(conn)) {
        return;
    }

    objrdma_conn_leave_batch(conn);
    objrdma_conn_end_burst(conn);
    objrdma_conn_stop_probing(conn);
    conn->has_departed |= conn->state == OBJRDMA_CONN_WAIT_GOODBYE;
    conn->state = OBJRDMA_CONN_WAIT_DRAIN;
    conn->deadline = objrdma_now() + DRAIN_TIME;
    /* In this order: on iWARP, halting raises a disconnect that would pass for the cause. */
    objrdma_cm_disconnect(&conn->iface->cm, conn->peer, fault);
    tell_importer(conn);
    if (conn->path != NULL && conn->path->ops->halt(conn) &&
        !objrdma_queues_on_iwarp(&conn->iface->queues)) {
        objrdma_conn_post_last_marker(conn);
    }
    objrdma_conn_schedule(conn);
}

static void describe_completion(enum ibv_wc_status status, objrdma_fault_t *fault)
{
    const char *cause = ibv_wc_status_str(status);

    switch (status) {
    case IBV_WC_WR_FLUSH_ERR:
        objrdma_fault_describe(fault, UCS_ERR_CONNECTION_RESET,
                               "the connection broke; check whether the peer's process died, and "
                               "its log");
        break;
    case IBV_WC_RETRY_EXC_ERR:
    case IBV_WC_RNR_RETRY_EXC_ERR:
    case IBV_WC_RESP_TIMEOUT_ERR:
        objrdma_fault_describe(fault, UCS_ERR_ENDPOINT_TIMEOUT,
                               "no answer (%s); check that its host and process are running, the "
                               "network between, and UCX_OBJRDMA_TIMEOUT",
                               cause);
        break;
    case IBV_WC_REM_ACCESS_ERR:
    case IBV_WC_REM_INV_REQ_ERR:
        objrdma_fault_describe(fault, UCS_ERR_IO_ERROR,
                               "%s; check the remote key, range, alignment and access rights, and "
                               "that the peer's memory is still registered",
                               cause);
        break;
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_LOC_ACCESS_ERR:
        objrdma_fault_describe(fault, UCS_ERR_IO_ERROR,
                               "%s; check that the local buffer is registered, with write access "
                               "if it receives data",
                               cause);
        break;
    default:
        objrdma_fault_describe(fault, UCS_ERR_IO_ERROR, "%s; check the kernel logs of both hosts",
                               cause);
        break;
    }
}

void objrdma_conn_end_by_completion(objrdma_conn_t *conn, enum ibv_wc_status status)
{
    objrdma_fault_t fault;

    if (status == IBV_WC_RETRY_EXC_ERR && !objrdma_conn_has_ended(conn)) {
        objrdma_conn_suspect_host(conn);
    }
    describe_completion(status, &fault);
    objrdma_conn_end(conn, &fault);

    /* A bad request makes the peer disconnect too, and that news may have come first. */
    if (fault.status == UCS_ERR_IO_ERROR && conn->state == OBJRDMA_CONN_WAIT_DRAIN &&
        conn->peer->fault.status == UCS_ERR_CONNECTION_RESET && !conn->has_departed) {
        conn->peer->fault = fault;
        tell_importer(conn);
    }
}

static bool is_drained(const objrdma_conn_t *conn)
{
    return conn->txq == NULL || conn->txq->reported >= conn->txq->last_signalled;
}

static void silence(objrdma_conn_t *conn)
{
    conn->path->ops->silence(conn);
    objrdma_iface_collect(conn->iface);
    if (conn->txq != NULL) {
        conn->txq->reported = conn->txq->posted;
    }
}

void objrdma_conn_abort(objrdma_conn_t *conn, const objrdma_fault_t *fault)
{
    objrdma_conn_end(conn, fault);
    for (objrdma_iface_collect(conn->iface); !is_drained(conn);
         objrdma_iface_collect(conn->iface)) {
        if (objrdma_now() >= conn->deadline) {
            silence(conn);
        } else {
            objrdma_nap();
        }
    }
}

/* Whatever has arrived is delivered before anyone hears of the end. */
static void deliver_the_rest(objrdma_iface_t *iface)
{
    objrdma_iface_collect(iface);
    objrdma_iface_deliver(iface);
}

static void finish_draining(objrdma_conn_t *conn)
{
    if (!is_drained(conn)) {
        silence(conn);
    }
    deliver_the_rest(conn->iface);

    conn->has_lost_data |= !conn->has_departed;
    if (conn->txq != NULL) {
        objrdma_conn_retire_failed(conn);
    }
    if (conn->path != NULL) {
        conn->path->ops->detach(conn);
    }

    const bool may_hold_buffers =
        conn->qp_num != 0 && conn->ring == NULL && conn->import == NULL && !conn->has_departed;
    conn->state = OBJRDMA_CONN_WAIT_LINGER;
    conn->deadline = objrdma_now() + (may_hold_buffers ? LINGER_TIME : 0);
}

static void finish_lingering(objrdma_conn_t *conn)
{
    objrdma_iface_t *iface = conn->iface;

    if (conn->path != NULL) {
        /* Destroying a queue pair may drop its completions, so collect them first. */
        objrdma_iface_collect(iface);
        conn->path->ops->silence(conn);
        deliver_the_rest(iface);

        objrdma_map_remove(&iface->conns_by_id, conn->peer->id, conn);
        objrdma_map_remove(&iface->conns_by_ring, objrdma_conn_link(conn)->queue_id, conn);
        if (conn->ring == NULL && conn->import == NULL) {
            iface->extra_credits -= conn->window - iface->queues.first_window;
        }
        conn->path = NULL;
        conn->ring = NULL;
        objrdma_cm_drop_link(&iface->cm, conn->peer);
    }
    conn->state = OBJRDMA_CONN_DOWN;
}

static void log_once(objrdma_conn_t *conn, ucs_log_level_t level)
{
    if (!conn->is_logged) {
        ucs_log(level, "objrdma: %s: connection to %s: %s", conn->iface->queues.port->name,
                objrdma_ip_text(&conn->peer->ip).text, conn->peer->fault.text);
        conn->is_logged = true;
    }
}

/* On iWARP, a request that its dialler has withdrawn can still be accepted. Nothing went on it. */
static bool was_withdrawn(const objrdma_conn_t *conn)
{
    return conn->awaits_first && conn->peer->fault.status == UCS_ERR_CONNECTION_RESET;
}

/* A peer that left in good order, with all our data, concerns only endpoints that are used again.
 */
static void report(objrdma_conn_t *conn)
{
    /* A handler may destroy any endpoint, so each turn takes the first and puts it last. */
    for (unsigned long turns = ucs_list_length(&conn->eps);
         turns > 0 && !objrdma_list_is_empty(&conn->eps); --turns) {
        objrdma_ep_t *ep = objrdma_list_pop(&conn->eps, objrdma_ep_t, node);

        ucs_list_add_tail(&conn->eps, &ep->node);
        if ((ep->gate & OBJRDMA_GATE_CLOSED) || (was_withdrawn(conn) && objrdma_ep_connect(ep))) {
            continue;
        }
        if ((conn->has_lost_data || (ep->gate & (OBJRDMA_GATE_ENDING | OBJRDMA_GATE_QUEUED)))) {
            log_once(conn, conn->import != NULL ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_ERROR);
            objrdma_ep_fail(ep, conn->peer->fault.status);
        }
    }
    if (objrdma_list_is_empty(&conn->eps) && !conn->has_departed) {
        log_once(conn, UCS_LOG_LEVEL_DIAG);
    }
}

void objrdma_conn_serve_ended(objrdma_conn_t *conn)
{
    const bool is_hurried = conn->iface->is_closing;

    if (conn->state == OBJRDMA_CONN_WAIT_DRAIN) {
        /* A worker that was away past the deadline may have the completions waiting. */
        const bool is_late = is_hurried || objrdma_now() >= conn->deadline;

        objrdma_iface_collect(conn->iface);
        if (!is_drained(conn) && !is_late) {
            objrdma_conn_schedule_at(conn, conn->deadline);
            return;
        }
        finish_draining(conn);
    }

    if (conn->state == OBJRDMA_CONN_WAIT_LINGER) {
        /* An outer progress call may be in a handler, with this connection and its buffer. */
        if (is_hurried || (objrdma_now() >= conn->deadline && !conn->iface->is_nested)) {
            finish_lingering(conn);
        } else {
            objrdma_conn_schedule_at(conn, conn->deadline);
        }
    }

    if (!is_hurried) {
        report(conn);
    }
}
