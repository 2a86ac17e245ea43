/* The life of an endpoint. */
#include "ep/ep.h"

#include "base/clock.h"
#include "ext/ext.h"

#include <stdlib.h>

/* A dial that fails is reported from progress, like any other. */
static void preconnect(objrdma_ep_t *ep)
{
    objrdma_iface_t *iface = objrdma_ep_iface(ep);
    const double deadline = objrdma_now() + iface->queues.settings.timeout;

    if (!objrdma_ep_connect(ep)) {
        return;
    }
    while (ep->conn->state < OBJRDMA_CONN_READY && objrdma_now() < deadline) {
        objrdma_nap();
        objrdma_iface_collect(iface);
    }
}

/* One is kept ahead, because UCP never completes the sends that wait for a lane it cannot make. */
static objrdma_ep_t *allocate(objrdma_iface_t *iface)
{
    objrdma_ep_t *ep = iface->next_ep != NULL ? iface->next_ep : calloc(1, sizeof(*ep));

    iface->next_ep = calloc(1, sizeof(*ep));
    return ep;
}

ucs_status_t objrdma_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p)
{
    objrdma_iface_t *iface = objrdma_iface_of(params->iface);
    const bool has_address = params->field_mask & UCT_EP_PARAM_FIELD_IFACE_ADDR;
    objrdma_address_t address;
    objrdma_fault_t fault;

    const ucs_status_t status =
        objrdma_iface_check_reach(iface, has_address ? params->iface_addr : NULL, &address, &fault);
    if (status != UCS_OK) {
        ucs_error("objrdma: %s: cannot make an endpoint: %s", iface->queues.port->name, fault.text);
        return status;
    }

    objrdma_ep_t *ep = allocate(iface);
    if (ep == NULL) {
        return UCS_ERR_NO_MEMORY;
    }

    ep->super.iface = params->iface;
    ep->gate = OBJRDMA_GATE_UNUSED;
    ep->address = address;
    if (address.kind != OBJRDMA_ADDRESS_IFACE) {
        ep->import = objrdma_intent.import;
        ep->import->ep = ep;
        ++ep->import->num_owners;
    }
    ucs_list_head_init(&ep->node);
    ucs_list_head_init(&ep->waiting_node);
    ucs_list_head_init(&ep->cancelled_node);
    if (iface->queues.settings.preconnects && ep->import == NULL) {
        preconnect(ep);
    }
    *ep_p = &ep->super;
    return UCS_OK;
}

void objrdma_ep_destroy(uct_ep_h tl_ep)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    objrdma_iface_t *iface = objrdma_ep_iface(ep);
    objrdma_conn_t *conn = ep->conn;

    if (conn != NULL) {
        objrdma_iface_end_batch(iface);
        objrdma_ep_pending_purge(tl_ep, NULL, NULL);
        objrdma_ep_cancel_now(ep);
        objrdma_delist(&ep->node);
        objrdma_conn_check_idle(conn);
        objrdma_conn_schedule(conn);
    }
    if (iface->dispatching == ep) {
        iface->dispatching = NULL;
    }
    if (ep->import != NULL) {
        ep->import->ep = NULL;
        objrdma_import_release(ep->import);
    }
    free(ep);
}

bool objrdma_ep_leads_to(const objrdma_ep_t *ep, const uct_iface_addr_t *address)
{
    objrdma_address_t other;
    objrdma_fault_t fault;

    return objrdma_address_unpack(address, &other, &fault) == UCS_OK &&
           (ep->import != NULL ? other.kind == OBJRDMA_ADDRESS_IMPORT
                               : other.instance == ep->address.instance);
}

bool objrdma_ep_connect(objrdma_ep_t *ep)
{
    objrdma_conn_t *conn = objrdma_conn_to(objrdma_ep_iface(ep), &ep->address, ep->import);
    if (conn == NULL) {
        return false;
    }

    ep->conn = conn;
    ep->gate &= ~(OBJRDMA_GATE_UNUSED | OBJRDMA_GATE_ENDING);
    objrdma_delist(&ep->node);
    ucs_list_add_tail(&conn->eps, &ep->node);
    if (ep->pending != NULL) {
        objrdma_delist(&ep->waiting_node);
        objrdma_ep_wait(ep);
    }
    return true;
}

ucs_status_t objrdma_ep_open_gate(objrdma_ep_t *ep)
{
    if (ep->gate & OBJRDMA_GATE_CLOSED) {
        return ep->status;
    }
    if ((ep->gate & OBJRDMA_GATE_UNUSED) && !objrdma_ep_connect(ep)) {
        ucs_error("objrdma: connection to %s: out of memory; check 'free' and 'ulimit -v'",
                  objrdma_ip_text(&ep->address.listener).text);
        return UCS_ERR_NO_MEMORY;
    }
    return objrdma_ep_waits_its_turn(ep) || (ep->gate & OBJRDMA_GATE_ENDING) ? UCS_ERR_NO_RESOURCE
                                                                             : UCS_OK;
}

/* UCP copes with a failure far better through the handler than through a send's return value. */
ucs_status_t objrdma_ep_blocked(objrdma_ep_t *ep)
{
    if (objrdma_conn_has_ended(ep->conn)) {
        ep->gate |= OBJRDMA_GATE_ENDING;
        objrdma_conn_schedule(ep->conn);
    }
    return UCS_ERR_NO_RESOURCE;
}

void objrdma_ep_fail(objrdma_ep_t *ep, ucs_status_t status)
{
    ep->gate |= OBJRDMA_GATE_CLOSED;
    ep->status = status;
    objrdma_delist(&ep->waiting_node);
    uct_iface_handle_ep_err(ep->super.iface, &ep->super, status);
}

void objrdma_ep_refuse(const objrdma_ep_t *ep, const char *what, size_t value, size_t limit)
{
    ucs_error("objrdma: %s: %s is %zu, and the limit is %zu; check uct_iface_query",
              objrdma_ep_iface(ep)->queues.port->name, what, value, limit);
}
