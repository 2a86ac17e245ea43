/* Requests that wait for resources: in order on each endpoint, and in turns between endpoints. */
#include "ep/ep.h"

enum {
    REQUESTS_PER_TURN = 16
};

/* The queue runs through the bytes that a request keeps for its transport. */
static uct_pending_req_t *next_of(const uct_pending_req_t *request)
{
    void *next;

    memcpy(&next, request->priv, sizeof(next));
    return next;
}

static void set_next(uct_pending_req_t *request, const void *next)
{
    memcpy(request->priv, &next, sizeof(next));
}

static void update_gate(objrdma_ep_t *ep)
{
    if (ep->pending != NULL) {
        ep->gate |= OBJRDMA_GATE_QUEUED;
    } else {
        ep->gate &= ~OBJRDMA_GATE_QUEUED;
        objrdma_delist(&ep->waiting_node);
    }
}

static uct_pending_req_t *pop(objrdma_ep_t *ep)
{
    uct_pending_req_t *request = ep->pending;

    ep->pending = next_of(request);
    return request;
}

static void put_first(objrdma_ep_t *ep, uct_pending_req_t *request)
{
    set_next(request, ep->pending);
    if (ep->pending == NULL) {
        ep->last_pending = request;
    }
    ep->pending = request;
}

/* What is short may be something that the first request does not need, so it gets one try. */
void objrdma_ep_wait(objrdma_ep_t *ep)
{
    objrdma_enlist(&ep->conn->waiting_eps, &ep->waiting_node);
    objrdma_enlist(&ep->conn->iface->unflushed, &ep->conn->unflushed_node);
    ep->conn->iface->may_have_pending = true;
    objrdma_conn_schedule(ep->conn);
}

ucs_status_t objrdma_ep_pending_add(uct_ep_h tl_ep, uct_pending_req_t *request, unsigned flags)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    const ucs_status_t status = objrdma_ep_enter(ep);

    /* "Busy" makes the caller send again, which succeeds or returns the error. */
    (void)flags;
    if (status == UCS_OK ? objrdma_conn_can_send_anything(ep->conn)
                         : status != UCS_ERR_NO_RESOURCE) {
        return UCS_ERR_BUSY;
    }

    if (ep->pending == NULL) {
        put_first(ep, request);
        objrdma_ep_wait(ep);
    } else {
        set_next(request, NULL);
        set_next(ep->last_pending, request);
        ep->last_pending = request;
    }
    update_gate(ep);
    return UCS_OK;
}

/* Its owner then ends it as a send that has failed. */
static void dispatch_to_fail(objrdma_ep_t *ep, uct_pending_req_t *request)
{
    const uint8_t gate = ep->gate;
    const ucs_status_t status = ep->status;

    ep->gate = OBJRDMA_GATE_CLOSED;
    ep->status = UCS_ERR_CANCELED;
    request->func(request);
    ep->gate = gate;
    ep->status = status;
}

/* Does that to each such request, and returns the queue of the others. */
static uct_pending_req_t *fail_uncancellable(objrdma_ep_t *ep, uct_pending_req_t *request,
                                             uct_pending_callback_t function)
{
    uct_pending_req_t head, *last = &head;

    while (request != NULL) {
        uct_pending_req_t *next = next_of(request);

        if (function != NULL && request->func == function) {
            dispatch_to_fail(ep, request);
        } else {
            set_next(last, request);
            last = request;
        }
        request = next;
    }
    set_next(last, NULL);
    return next_of(&head);
}

void objrdma_ep_pending_purge(uct_ep_h tl_ep, uct_pending_purge_callback_t purge, void *arg)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    uct_pending_req_t *request = ep->pending;

    ep->pending = NULL;
    update_gate(ep);
    if (request != NULL) {
        request = fail_uncancellable(ep, request, objrdma_abi_uncancellable(purge));
    }

    /* A callback may free its request, or even the endpoint. */
    while (request != NULL) {
        uct_pending_req_t *next = next_of(request);

        if (purge != NULL) {
            purge(request, arg);
        } else {
            ucs_warn("objrdma: pending request %p is dropped; check that the endpoint is purged "
                     "before it is destroyed",
                     (void *)request);
        }
        request = next;
    }
}

/* It changes with every send. */
static uint64_t count_posted(const objrdma_conn_t *conn)
{
    return (conn->txq != NULL ? conn->txq->posted : 0) + conn->num_bundled;
}

/* Returns how many requests moved on. `iface->dispatching` is NULL if the endpoint has gone. */
static unsigned take_turn(objrdma_iface_t *iface, objrdma_ep_t *ep)
{
    unsigned num_sent = 0;

    iface->dispatching = ep;
    while (num_sent < REQUESTS_PER_TURN && ep->pending != NULL &&
           !(ep->gate & OBJRDMA_GATE_CLOSED)) {
        uct_pending_req_t *request = pop(ep);

        const uint64_t num_posted = count_posted(ep->conn);

        ep->gate = ep->pending != NULL ? ep->gate | OBJRDMA_GATE_QUEUED | OBJRDMA_GATE_TURN
                                       : ep->gate & ~OBJRDMA_GATE_QUEUED;
        const ucs_status_t status = request->func(request);
        if (iface->dispatching == NULL) {
            return num_sent;
        }

        ep->gate &= ~OBJRDMA_GATE_TURN;
        if (status != UCS_OK) {
            put_first(ep, request);
        }
        if (status != UCS_OK && status != UCS_INPROGRESS && count_posted(ep->conn) == num_posted) {
            break;
        }
        ++num_sent;
    }
    update_gate(ep);
    return num_sent;
}

void objrdma_ep_dispatch_pending(objrdma_conn_t *conn)
{
    objrdma_iface_t *iface = conn->iface;
    UCS_LIST_HEAD(stuck);

    conn->is_out_of_slots = false;
    conn->is_dispatching = true;
    if (objrdma_conn_may_post(conn)) {
        objrdma_conn_start_batch(conn);
    }
    while (!objrdma_list_is_empty(&conn->waiting_eps) && !conn->is_out_of_slots) {
        objrdma_ep_t *ep = objrdma_list_pop(&conn->waiting_eps, objrdma_ep_t, waiting_node);
        const unsigned num_sent = take_turn(iface, ep);

        if (iface->dispatching != NULL && ep->pending != NULL &&
            !(ep->gate & OBJRDMA_GATE_CLOSED)) {
            objrdma_delist(&ep->waiting_node);
            ucs_list_add_tail(num_sent > 0 ? &conn->waiting_eps : &stuck, &ep->waiting_node);
        }
    }
    iface->dispatching = NULL;
    objrdma_iface_end_batch(iface);

    /* Those that got nothing are first next time. */
    objrdma_list_move(&stuck, &conn->waiting_eps);
    objrdma_list_move(&conn->waiting_eps, &stuck);
    conn->is_dispatching = false;
}
