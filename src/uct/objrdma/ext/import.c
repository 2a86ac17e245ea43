/* Endpoints to the targets of tokens, and the table that libucp_objrdma calls through. */
#include "ep/ep.h"
#include "ext/ext.h"

_Thread_local objrdma_intent_t objrdma_intent;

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

    /* A GID of another kind than the port's address is reached from another GID, or not at all. */
    if (port->fabric == OBJRDMA_FABRIC_ROCE && ip->any.sa_family == port->ip.any.sa_family &&
        !objrdma_ip_is_link_local(ip)) {
        return objrdma_port_check_route(port, ip, fault);
    }
    return UCS_OK;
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

static objrdma_intent_t *intent(void)
{
    return &objrdma_intent;
}

static void import_abort(objrdma_import_t *import)
{
    const objrdma_ep_t *ep = import->ep;
    objrdma_fault_t fault;

    if (ep != NULL && ep->conn != NULL) {
        objrdma_fault_describe(&fault, UCS_ERR_CONNECTION_RESET,
                               "a transfer on it was cancelled; check that transfer's outcome");
        objrdma_conn_end(ep->conn, &fault);
    }
}

const objrdma_ext_t objrdma_ext = {
    .version = OBJRDMA_EXT_VERSION,
    .imports_need_old_protocols = OBJRDMA_ABI_IMPORTS_NEED_OLD_PROTOCOLS,
    .settings_have_prefix = OBJRDMA_ABI_SETTINGS_HAVE_PREFIX,
    .intent = intent,
    .import_abort = import_abort,
    .exporter_open = objrdma_exporter_open,
    .exporter_close = objrdma_exporter_close,
    .region_open = objrdma_region_open,
    .region_close = objrdma_region_close,
    .pair = &objrdma_pair_ops,
};
