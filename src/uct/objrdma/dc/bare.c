/* Bare DC targets, as cuObject's tokens name them: no listener, no handshake, no CM id. */
#include "dc/dc.h"
#include "md/gid.h"

void objrdma_dc_describe_target(objrdma_path_t *path, objrdma_target_t *target)
{
    const objrdma_dc_t *dc = objrdma_dc_of(path);
    const objrdma_port_t *port = path->queues->port;
    union ibv_gid gid;

    *target = (objrdma_target_t){
        .is_bare = true,
        .lid = port->fabric == OBJRDMA_FABRIC_INFINIBAND ? port->attr.lid : 0,
        .dc_target = dc->target->qp_num,
    };
    if (dc->attr.source.is_global && ibv_query_gid(path->queues->device->context, port->number,
                                                   dc->attr.source.grh.sgid_index, &gid) == 0) {
        target->has_gid = true;
        memcpy(target->host, gid.raw, sizeof(target->host));
    }
}

ucs_status_t objrdma_dc_reach_target(objrdma_link_t *link, const objrdma_target_t *target,
                                     objrdma_fault_t *fault)
{
    const objrdma_queues_t *queues = link->path->queues;
    const objrdma_ip_t ip = objrdma_ip_from_gid(target->host);
    struct ibv_ah_attr route = objrdma_dc_source_now(objrdma_dc_of(link->path));

    route.dlid = target->lid;
    route.is_global = target->has_gid;
    memcpy(route.grh.dgid.raw, target->host, sizeof(target->host));

    if (queues->port->fabric == OBJRDMA_FABRIC_ROCE &&
        !objrdma_gids_are_of_one_kind(&ip, &queues->port->ip) &&
        !objrdma_gid_find(queues->device->context, queues->port, &ip, objrdma_gids_are_of_one_kind,
                          &route.grh.sgid_index)) {
        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "the port has no GID of the target's kind; check 'ibv_devinfo -v'");
    }

    link->peer_hello.dc_target = target->dc_target;
    link->peer_hello.dc_key = target->dc_key;
    link->ah = ibv_create_ah(queues->pd, &route);
    if (link->ah == NULL) {
        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "ibv_create_ah failed: %m; check that the token's host is up and "
                             "'ip route get' for its address");
    }
    return UCS_OK;
}
