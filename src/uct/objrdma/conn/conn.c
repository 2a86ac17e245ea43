/* Making, serving and freeing connections. */
#include "conn/conn.h"

#include "base/clock.h"
#include "ep/ep.h"

#include <stdlib.h>

static objrdma_conn_t *conn_of(objrdma_iface_t *iface, objrdma_peer_t *peer)
{
    if (peer->conn != NULL) {
        return peer->conn;
    }

    objrdma_conn_t *conn = calloc(1, sizeof(*conn));
    if (conn == NULL) {
        /* Nothing has been sent or delivered on it, so it can simply go. */
        objrdma_cm_release(&iface->cm, peer);
        return NULL;
    }

    ucs_list_link_t *const lists[] = {
        &conn->eps,          &conn->waiting_eps,     &conn->cancelled_eps, &conn->scheduled_node,
        &conn->starved_node, &conn->unflushed_node,  &conn->timed_node,    &conn->path_node,
        &conn->probe.node,   &conn->probe.followers, &conn->batching_node,
    };
    for (size_t i = 0; i < sizeof(lists) / sizeof(lists[0]); ++i) {
        ucs_list_head_init(lists[i]);
    }
    conn->iface = iface;
    conn->peer = peer;
    conn->state = OBJRDMA_CONN_WAIT_CM;
    objrdma_conn_reset_posting(conn);
    ucs_list_add_tail(&iface->conns, &conn->node);
    peer->conn = conn;

    if (iface->tick_at == OBJRDMA_NEVER) {
        iface->tick_at = objrdma_now() + iface->queues.settings.timeout / OBJRDMA_TICKS_PER_TIMEOUT;
        objrdma_iface_wake_at(iface, iface->tick_at);
    }
    return conn;
}

objrdma_conn_t *objrdma_conn_to(objrdma_iface_t *iface, const objrdma_address_t *address,
                                objrdma_import_t *import)
{
    objrdma_peer_t *peer =
        objrdma_cm_connect(&iface->cm, address, import != NULL ? &import->target : NULL);
    objrdma_conn_t *conn = peer != NULL ? conn_of(iface, peer) : NULL;

    if (conn != NULL && import != NULL) {
        conn->import = import;
        ++import->num_owners;
    }
    return conn;
}

static void start(objrdma_conn_t *conn)
{
    objrdma_iface_t *iface = conn->iface;
    const objrdma_link_t *link = objrdma_conn_link(conn);
    objrdma_fault_t fault;

    conn->path = link->path;
    conn->frame = objrdma_frame(0, 0, link->peer_hello.conn_id);
    conn->credits = conn->num_granted = conn->import == NULL ? link->peer_hello.credits : 0;
    conn->window = link->hello.credits;
    conn->half_window = conn->window / 2;
    conn->awaits_first = objrdma_queues_on_iwarp(&iface->queues) && !link->is_dialler;
    conn->state = conn->awaits_first ? OBJRDMA_CONN_WAIT_FIRST : OBJRDMA_CONN_READY;

    if (conn->import != NULL) {
        conn->import->is_connected = true;
        conn->import->is_dc = conn->path == iface->cm.dc;
    }
    if (!conn->path->ops->attach(conn) ||
        (conn->import == NULL && !objrdma_map_put(&iface->conns_by_id, conn->peer->id, conn))) {
        objrdma_fault_no_memory(&fault);
        objrdma_conn_end(conn, &fault);
    }
    objrdma_conn_schedule(conn);
}

void objrdma_conn_take_notices(objrdma_iface_t *iface)
{
    objrdma_notice_t notice;

    while (objrdma_cm_next_notice(&iface->cm, &notice)) {
        objrdma_conn_t *conn = conn_of(iface, notice.peer);

        if (conn == NULL) {
            continue;
        }
        if (notice.came_up && conn->state == OBJRDMA_CONN_WAIT_CM) {
            start(conn);
        }
        if (notice.is_down) {
            objrdma_conn_end(conn, &notice.peer->fault);
        }
    }
}

void objrdma_conn_schedule_at(objrdma_conn_t *conn, double time)
{
    objrdma_enlist(&conn->iface->timed, &conn->timed_node);
    objrdma_iface_wake_at(conn->iface, time);
}

/* Lets those that waited for the freed resources go first. Returns whether there were any. */
static UCS_F_ALWAYS_INLINE bool yield_to_starved(objrdma_conn_t *conn)
{
    ucs_list_link_t *starved = &conn->iface->starved;

    objrdma_delist(&conn->starved_node);
    if (objrdma_list_is_empty(starved)) {
        return false;
    }
    while (!objrdma_list_is_empty(starved)) {
        objrdma_conn_schedule(objrdma_list_pop(starved, objrdma_conn_t, starved_node));
    }
    objrdma_delist(&conn->scheduled_node);
    objrdma_conn_schedule(conn);
    return true;
}

/* It follows every send completion, so it makes no call that would find nothing to do. */
static void serve_live(objrdma_conn_t *conn)
{
    const objrdma_txq_t *txq = conn->txq;
    const bool frees_slots = txq != NULL && txq->completed != txq->retired;

    if (txq != NULL) {
        objrdma_conn_retire(conn);
    }
    if (frees_slots && (conn->heard_idle || conn->heard_retire)) {
        objrdma_conn_check_idle(conn);
    }
    if (ucs_unlikely(!objrdma_list_is_empty(&conn->cancelled_eps))) {
        objrdma_ep_serve_cancelled(conn);
    }
    if (frees_slots && yield_to_starved(conn)) {
        return;
    }

    if (conn->to_send != 0 || conn->state == OBJRDMA_CONN_WAIT_GOODBYE) {
        objrdma_conn_send_control(conn);
    }
    if (!objrdma_list_is_empty(&conn->waiting_eps)) {
        objrdma_ep_dispatch_pending(conn);
    }
    conn->fences_pending &= objrdma_conn_has_pending(conn);
    if (objrdma_conn_may_post(conn) && conn->path->ops->settle != NULL) {
        conn->path->ops->settle(conn);
    }
}

void objrdma_conn_serve(objrdma_conn_t *conn)
{
    if (objrdma_conn_may_post(conn)) {
        serve_live(conn);
    } else if (objrdma_conn_has_ended(conn)) {
        objrdma_conn_serve_ended(conn);
        yield_to_starved(conn);
        if (conn->state == OBJRDMA_CONN_DOWN && objrdma_list_is_empty(&conn->eps)) {
            objrdma_conn_destroy(conn);
        }
    }
}

void objrdma_conn_destroy(objrdma_conn_t *conn)
{
    if (conn->import != NULL) {
        objrdma_import_release(conn->import);
    }
    objrdma_cm_release(&conn->iface->cm, conn->peer);
    objrdma_delist(&conn->node);
    objrdma_delist(&conn->scheduled_node);
    objrdma_delist(&conn->starved_node);
    objrdma_delist(&conn->unflushed_node);
    objrdma_delist(&conn->timed_node);
    free(conn);
}
