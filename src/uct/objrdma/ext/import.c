/* Endpoints to the targets of tokens. */
#include "ep/ep.h"
#include "ext/ext.h"

static ucs_status_t check_bare_target(const objrdma_iface_t *iface, const objrdma_target_t *target,
                                      const objrdma_ip_t *ip, objrdma_fault_t *fault)
{
    const objrdma_port_t *port = iface->queues.port;

    if (iface->cm.dc == NULL) {
        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "this token needs DC, which %s does not offer; check that the adapter "
                             "is mlx5, and UCX_OBJRDMA_PATH",
                             port->name);
    }
    if (port->fabric == OBJRDMA_FABRIC_INFINIBAND ? target->lid == 0 : !target->has_gid) {
        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "the token's target is not on %s; check UCX_NET_DEVICES",
                             objrdma_fabric_name(port->fabric));
    }
    return objrdma_port_check_gid(port, ip, fault);
}

ucs_status_t objrdma_import_check_reach(const objrdma_iface_t *iface, objrdma_address_t *address,
                                        objrdma_fault_t *fault)
{
    objrdma_import_t *import = objrdma_intent.import;

    /* One iface takes each import, so that UCP gives it one lane and one connection. */
    if (import == NULL || (import->iface != NULL && import->iface != iface)) {
        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "the address stands for a token that is not this port's to import; "
                             "check where it came from");
    }

    const objrdma_target_t *target = &import->target;
    *address = (objrdma_address_t){
        .kind = target->is_bare ? OBJRDMA_ADDRESS_DC_TARGET : OBJRDMA_ADDRESS_EXPORTER,
        .fabric = target->fabric,
        .listener = objrdma_ip_from_gid(target->host),
        .instance = target->secret,
    };
    objrdma_ip_set_port(&address->listener, target->port);

    const ucs_status_t status = target->is_bare
                                    ? check_bare_target(iface, target, &address->listener, fault)
                                    : objrdma_port_check_reach(iface->queues.port, address, fault);
    if (status != UCS_OK) {
        import->fault = *fault;
        return status;
    }
    import->iface = iface;
    import->fault.status = UCS_OK;
    return UCS_OK;
}

void objrdma_import_abort(objrdma_import_t *import)
{
    const objrdma_ep_t *ep = import->ep;
    objrdma_fault_t fault;

    if (ep != NULL && ep->conn != NULL) {
        objrdma_fault_describe(&fault, UCS_ERR_CONNECTION_RESET,
                               "a transfer on it was cancelled; check that transfer's outcome");
        objrdma_conn_end(ep->conn, &fault);
    }
}
