/* The DC path: a peer costs a CM id, a queue pair number and an address handle. */
#include "dc/dc.h"

#include <errno.h>
#include <stdlib.h>

enum {
    SIGNS_PER_PAGE = 512
};

static ucs_status_t open_link(objrdma_path_t *path, objrdma_link_t *link, objrdma_fault_t *fault)
{
    objrdma_dc_t *dc = objrdma_dc_of(path);

    OBJRDMA_TRY(objrdma_qpn_get(path->queues->device->qpns, path->queues->settings.reserved_qpn,
                                &link->qpn, fault));
    if (dc->signs.free == NULL) {
        OBJRDMA_TRY(objrdma_pool_fill(&dc->signs, SIGNS_PER_PAGE, fault));
    }

    link->qp_num = link->qpn->number;
    link->sign = objrdma_pool_get(&dc->signs);
    objrdma_link_sign(link)->ours = htobe32(link->hello.conn_id);
    link->hello.flags |= OBJRDMA_HELLO_FLAG_DC;
    if (!objrdma_link_is_import(link)) {
        link->hello.dc_target = dc->target->qp_num;
        link->hello.dc_key = path->queues->dc_key;
        link->hello.landing_address = (uintptr_t)link->sign->data;
        link->hello.landing_key = link->sign->rkey;
    }
    return UCS_OK;
}

/* Whether the route that rdmacm found agrees with what the target was fixed to. */
static bool route_fits(const objrdma_dc_t *dc, const struct ibv_qp_attr *init,
                       const struct ibv_qp_attr *route)
{
    const struct ibv_ah_attr *source = &dc->attr.source;

    /* A system default that only rdmacm knows would put the target's answers in a lossy class. */
    if (dc->super.queues->port->fabric == OBJRDMA_FABRIC_ROCE && source->grh.traffic_class == 0 &&
        route->ah_attr.grh.traffic_class != 0) {
        return false;
    }

    return route->path_mtu >= dc->attr.mtu && init->pkey_index == dc->attr.pkey_index &&
           route->ah_attr.port_num == source->port_num &&
           (!route->ah_attr.is_global || route->ah_attr.grh.sgid_index == source->grh.sgid_index);
}

static ucs_status_t connect_link(objrdma_path_t *path, objrdma_link_t *link, objrdma_fault_t *fault)
{
    const objrdma_dc_t *dc = objrdma_dc_of(path);
    struct ibv_qp_attr init = {.qp_state = IBV_QPS_INIT};
    struct ibv_qp_attr route = {.qp_state = IBV_QPS_RTR};
    int mask;

    OBJRDMA_TRY(objrdma_link_qp_attr(link, &init, &mask, fault));
    OBJRDMA_TRY(objrdma_link_qp_attr(link, &route, &mask, fault));
    if (link->peer_hello.mtu != dc->attr.mtu || !route_fits(dc, &init, &route)) {
        return objrdma_fault(fault, UCS_ERR_UNSUPPORTED,
                             "its MTU, GID, partition or traffic class is not the DC target's");
    }

    if (path->queues->is_passive) {
        return UCS_OK;
    }
    link->ah = ibv_create_ah(path->queues->pd, &route.ah_attr);
    return link->ah != NULL ? UCS_OK : objrdma_fault_call(fault, "ibv_create_ah", errno);
}

static void close_link(objrdma_path_t *path, objrdma_link_t *link)
{
    if (link->sign != NULL) {
        objrdma_link_sign(link)->ours = 0;
        objrdma_pool_put(&objrdma_dc_of(path)->signs, link->sign);
        link->sign = NULL;
    }
    if (link->ah != NULL) {
        ibv_destroy_ah(link->ah);
        link->ah = NULL;
    }
}

static bool attach(objrdma_conn_t *conn)
{
    (void)conn; /* it gets an initiator when it first sends */
    return true;
}

static void destroy(objrdma_path_t *path)
{
    objrdma_dc_t *dc = objrdma_dc_of(path);

    while (!objrdma_list_is_empty(&dc->free)) {
        objrdma_dci_destroy(dc, objrdma_list_pop(&dc->free, objrdma_dci_t, node));
    }
    if (dc->target != NULL) {
        ibv_destroy_qp(dc->target);
    }
    objrdma_pool_cleanup(&dc->signs);
    free(dc);
}

static const objrdma_path_ops_t dc_ops = {
    .open_link = open_link,
    .connect_link = connect_link,
    .close_link = close_link,
    .attach = attach,
    .grant = objrdma_dc_grant,
    .settle = objrdma_dc_settle,
    .halt = objrdma_dc_halt,
    .silence = objrdma_dc_silence,
    .detach = objrdma_dc_detach,
    .destroy = destroy,
};

ucs_status_t objrdma_dc_create(objrdma_queues_t *queues, objrdma_iface_t *iface,
                               objrdma_path_t **path_p, objrdma_fault_t *fault)
{
    objrdma_dci_t *first = NULL;

    if (!mlx5dv_is_supported(queues->device->context->device)) {
        return objrdma_fault(fault, UCS_ERR_UNSUPPORTED,
                             "the device has no DC, which only mlx5 adapters offer; check "
                             "UCX_OBJRDMA_PATH");
    }
    if (queues->shared == NULL) {
        return objrdma_fault(fault, UCS_ERR_UNSUPPORTED,
                             "DC needs a shared receive queue; check UCX_OBJRDMA_SRQ and "
                             "UCX_OBJRDMA_PATH");
    }

    objrdma_dc_t *dc = calloc(1, sizeof(*dc));
    if (dc == NULL) {
        return objrdma_fault_no_memory(fault);
    }
    dc->super = (objrdma_path_t){
        .ops = &dc_ops,
        .queues = queues,
        .caps.has_atomics = objrdma_device_has_atomics(queues->device),
    };
    dc->iface = iface;
    dc->max_initiators = queues->settings.num_dci;
    objrdma_pool_init(&dc->signs, &(objrdma_pool_params_t){.pd = queues->pd,
                                                           .access = IBV_ACCESS_LOCAL_WRITE |
                                                                     IBV_ACCESS_REMOTE_READ,
                                                           .header_size = sizeof(objrdma_buffer_t),
                                                           .data_size = sizeof(objrdma_sign_t),
                                                           .alignment = sizeof(objrdma_sign_t)});
    ucs_list_head_init(&dc->free);
    ucs_list_head_init(&dc->held);
    ucs_list_head_init(&dc->waiters);

    /* No attribute says whether DC works: only a target in RTR and an initiator in RTS do. */
    ucs_status_t status = objrdma_dc_open_target(dc, fault);
    if (status == UCS_OK && iface != NULL) {
        status = objrdma_dci_create(dc, &first, fault);
    }
    if (status != UCS_OK) {
        destroy(&dc->super);
        return status;
    }
    if (first != NULL) {
        ucs_list_add_tail(&dc->free, &first->node);
    }
    *path_p = &dc->super;
    return UCS_OK;
}
