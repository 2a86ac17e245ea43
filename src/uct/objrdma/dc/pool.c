/*
 * Who holds which initiator. Two initiators keep no order between them, and one failure flushes a
 * whole queue, so an initiator serves one connection until it has drained. It then stays there
 * until another needs it, which lets a lone peer send as cheaply as on RC.
 */
#include "dc/dc.h"

#include "base/clock.h"

#include <limits.h>
#include <ucs/sys/math.h>

#define LOOK_INTERVAL 0.25

enum {
    REQUESTS_PER_TURN = 32, /* while others wait */
    LOOKS_PER_STALL = 5     /* counted, not timed, so that a worker's own absence is no stall */
};

static objrdma_dci_t *dci_of(const objrdma_conn_t *conn)
{
    return ucs_container_of(conn->txq, objrdma_dci_t, txq);
}

static bool is_drained(const objrdma_dci_t *dci)
{
    return dci->txq.retired == dci->txq.posted && dci->txq.ops == NULL;
}

static unsigned initiators_allowed(const objrdma_dc_t *dc)
{
    return dc->max_initiators + dc->iface->probes.extra_initiators;
}

static bool has_too_many(const objrdma_dc_t *dc)
{
    return dc->num_initiators > initiators_allowed(dc);
}

static void lend(objrdma_dc_t *dc, objrdma_dci_t *dci, objrdma_conn_t *conn)
{
    const objrdma_link_t *link = objrdma_conn_link(conn);

    dci->txq.conn = conn;
    dci->txq.dc_target = (objrdma_dc_address_t){
        .ah = link->ah, .key = link->peer_hello.dc_key, .number = link->peer_hello.dc_target};
    dci->turn_start = dci->txq.posted;
    dci->is_unused = false;
    dci->holder_wants_more = false;
    ucs_list_add_tail(&dc->held, &dci->node);
    objrdma_delist(&conn->path_node);
    conn->txq = &dci->txq;
    dc->stalled_looks = 0;
}

static void take_back(objrdma_dci_t *dci)
{
    objrdma_conn_end_burst(dci->txq.conn);
    dci->txq.conn->txq = NULL;
    dci->txq.conn = NULL;
    objrdma_delist(&dci->node);
}

static void pass_on(objrdma_dc_t *dc, objrdma_dci_t *dci)
{
    if (objrdma_list_is_empty(&dc->waiters)) {
        ucs_list_add_tail(&dc->free, &dci->node);
        return;
    }

    objrdma_conn_t *next = objrdma_list_pop(&dc->waiters, objrdma_conn_t, path_node);
    lend(dc, dci, next);
    dci->is_unused = true;
    objrdma_conn_schedule(next);
}

static objrdma_dci_t *take_idle(objrdma_dc_t *dc)
{
    objrdma_dci_t *dci;

    ucs_list_for_each(dci, &dc->held, node) {
        if (is_drained(dci) && !dci->is_unused && objrdma_conn_may_post(dci->txq.conn)) {
            take_back(dci);
            return dci;
        }
    }
    return NULL;
}

static objrdma_dci_t *make_another(objrdma_dc_t *dc, objrdma_conn_t *conn)
{
    objrdma_probes_t *probes = &dc->iface->probes;
    objrdma_dci_t *dci = NULL;
    objrdma_fault_t fault;

    if (dc->num_initiators >=
            (probes->lacks_initiators ? dc->max_initiators : initiators_allowed(dc)) ||
        objrdma_dci_create(dc, &dci, &fault) == UCS_OK) {
        return dci;
    }

    if (dc->num_initiators == 0) {
        objrdma_conn_end(conn, &fault);
    } else {
        ucs_diag("objrdma: %s: staying at %u DC initiators: %s", dc->super.queues->port->name,
                 dc->num_initiators, fault.text);
        dc->max_initiators = ucs_min(dc->max_initiators, dc->num_initiators);
        probes->lacks_initiators = true;
    }
    return NULL;
}

/* An initiator whose last request is unsignalled would never show that it has drained. */
static void ask_holders_to_drain(objrdma_dc_t *dc)
{
    objrdma_dci_t *dci;

    ucs_list_for_each(dci, &dc->held, node) {
        objrdma_conn_t *holder = dci->txq.conn;

        objrdma_conn_end_burst(holder);
        if (dci->txq.last_signalled != dci->txq.posted) {
            objrdma_conn_request(holder, OBJRDMA_SEND_PROOF);
        }
    }
}

static void wait_in_line(objrdma_dc_t *dc, objrdma_conn_t *conn)
{
    if (objrdma_list_is_empty(&conn->path_node)) {
        ucs_list_add_tail(&dc->waiters, &conn->path_node);
        objrdma_conn_schedule_at(conn, objrdma_now() + LOOK_INTERVAL);
    }
}

/*
 * A send to a receiver whose shared queue is full holds its initiator until that receiver makes
 * progress, which may depend on a waiter's message. So a pool that stands still is doubled.
 */
static void relieve_if_stalled(objrdma_dc_t *dc)
{
    const double now = objrdma_now();
    objrdma_fault_t fault;
    objrdma_dci_t *dci;

    if (now < dc->next_look) {
        return;
    }
    dc->next_look = now + LOOK_INTERVAL;
    if (++dc->stalled_looks < LOOKS_PER_STALL) {
        return;
    }

    for (unsigned count = dc->num_initiators; count > 0 && !objrdma_list_is_empty(&dc->waiters) &&
                                              objrdma_dci_create(dc, &dci, &fault) == UCS_OK;
         --count) {
        if (has_too_many(dc)) {
            dc->max_initiators += dc->num_initiators - initiators_allowed(dc);
        }
        pass_on(dc, dci);
    }
}

/* The line may be full of connections to silent hosts, which only a probe can end. */
static void hurry_probe(objrdma_dc_t *dc, objrdma_conn_t *conn)
{
    ucs_list_del(&conn->path_node);
    ucs_list_add_head(&dc->waiters, &conn->path_node);

    objrdma_dci_t *dci = make_another(dc, conn);
    if (dci != NULL) {
        pass_on(dc, dci);
    }
}

static bool acquire(objrdma_dc_t *dc, objrdma_conn_t *conn)
{
    if (objrdma_list_is_empty(&dc->waiters)) {
        objrdma_dci_t *dci = objrdma_list_is_empty(&dc->free)
                                 ? make_another(dc, conn)
                                 : objrdma_list_pop(&dc->free, objrdma_dci_t, node);

        if (dci != NULL || (dci = take_idle(dc)) != NULL) {
            lend(dc, dci, conn);
            return true;
        }
        ask_holders_to_drain(dc);
    }
    if (objrdma_conn_may_post(conn)) {
        wait_in_line(dc, conn);
    }
    return false;
}

unsigned objrdma_dc_grant(objrdma_conn_t *conn)
{
    objrdma_dc_t *dc = objrdma_dc_of(conn->path);

    if (conn->txq == NULL && !acquire(dc, conn)) {
        return 0;
    }
    if (objrdma_list_is_empty(&dc->waiters)) {
        return UINT_MAX;
    }

    /* One at a time, so that each is signalled. A turn may run over to signal its last request. */
    objrdma_dci_t *dci = dci_of(conn);
    if (dci->txq.posted - dci->turn_start < REQUESTS_PER_TURN ||
        dci->txq.last_signalled != dci->txq.posted) {
        return 1;
    }
    dci->holder_wants_more = true;
    return 0;
}

void objrdma_dc_settle(objrdma_conn_t *conn)
{
    objrdma_dc_t *dc = objrdma_dc_of(conn->path);

    if (conn->txq == NULL) {
        if (!objrdma_list_is_empty(&conn->path_node)) {
            if (conn->probe.has_turn) {
                hurry_probe(dc, conn);
            }
            relieve_if_stalled(dc);
            objrdma_conn_schedule_at(conn, dc->next_look);
        }
        return;
    }

    objrdma_dci_t *dci = dci_of(conn);
    dci->is_unused = false;
    if (is_drained(dci) && !objrdma_list_is_empty(&dc->waiters)) {
        if (dci->holder_wants_more) {
            wait_in_line(dc, conn);
        }
        take_back(dci);
        pass_on(dc, dci);
    } else if (ucs_unlikely(has_too_many(dc)) && is_drained(dci)) {
        take_back(dci);
        objrdma_dci_destroy(dc, dci);
    }
}

/* A disconnect stops no DC traffic, so the initiator has to be failed by hand. */
bool objrdma_dc_halt(objrdma_conn_t *conn)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

    objrdma_delist(&conn->path_node);
    if (conn->txq == NULL || conn->txq->completed == conn->txq->posted) {
        return false;
    }
    dci_of(conn)->needs_reset = true;
    return ibv_modify_qp(conn->txq->qp, &attr, IBV_QP_STATE) == 0;
}

void objrdma_dc_silence(objrdma_conn_t *conn)
{
    if (conn->txq != NULL) {
        objrdma_dci_stop(dci_of(conn));
    }
}

void objrdma_dc_detach(objrdma_conn_t *conn)
{
    objrdma_dc_t *dc = objrdma_dc_of(conn->path);
    objrdma_fault_t fault;

    if (conn->txq == NULL) {
        return;
    }

    objrdma_dci_t *dci = dci_of(conn);
    if (dci->needs_reset) {
        objrdma_dci_stop(dci);
    }
    take_back(dci);
    if (has_too_many(dc) && objrdma_list_is_empty(&dc->waiters)) {
        objrdma_dci_destroy(dc, dci);
        return;
    }
    if (!dci->needs_reset || objrdma_dci_restart(dc, dci, &fault) == UCS_OK) {
        pass_on(dc, dci);
        return;
    }

    /* The waiters ask again: for a new initiator or, if none can be had at all, for their end. */
    ucs_diag("objrdma: %s: lost a DC initiator: %s", dc->super.queues->port->name, fault.text);
    objrdma_dci_destroy(dc, dci);
    while (!objrdma_list_is_empty(&dc->waiters)) {
        objrdma_conn_schedule(objrdma_list_pop(&dc->waiters, objrdma_conn_t, path_node));
    }
}
