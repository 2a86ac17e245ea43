#include "ext/pair_port.h"

#include "md/gid.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <ucs/sys/string.h>

enum {
    HOP_LIMIT = 64
};

ucs_status_t objrdma_pair_port_open(const objrdma_exporter_params_t *params,
                                    objrdma_pair_port_t **port_p, objrdma_pair_port_info_t *info,
                                    objrdma_fault_t *fault)
{
    objrdma_settings_t settings;
    objrdma_pair_port_t found;

    OBJRDMA_TRY(objrdma_settings_read(&settings, fault));
    OBJRDMA_TRY(objrdma_exporter_choose_port(params, &found.md, &found.port, fault));
    found.traffic_class = settings.tos == UCS_ULUNITS_AUTO ? 0 : settings.tos;

    if (found.port->fabric == OBJRDMA_FABRIC_IWARP) {
        objrdma_fault_describe(fault, UCS_ERR_UNSUPPORTED,
                               "%s is iWARP, which cannot pair queue pairs by hand; use objrdma's "
                               "own dialect",
                               found.port->name);
        objrdma_md_close(found.md);
        return UCS_ERR_UNSUPPORTED;
    }

    objrdma_pair_port_t *port = malloc(sizeof(*port));
    if (port == NULL) {
        objrdma_md_close(found.md);
        return objrdma_fault_no_memory(fault);
    }
    *port = found;
    *port_p = port;
    snprintf(info->device, sizeof(info->device), "%s", found.port->name);
    info->max_message = found.port->attr.max_msg_sz;
    return UCS_OK;
}

void objrdma_pair_port_close(objrdma_pair_port_t *port)
{
    objrdma_md_close(port->md);
    free(port);
}

static ucs_status_t check_reach(const objrdma_port_t *port, const objrdma_pair_end_t *peer,
                                objrdma_fault_t *fault)
{
    if (!objrdma_pair_has_gid(peer)) {
        return UCS_OK;
    }
    if ((port->fabric == OBJRDMA_FABRIC_INFINIBAND) != (peer->lid != 0)) {
        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "the peer's queue pair is not on %s; check UCX_NET_DEVICES",
                             objrdma_fabric_name(port->fabric));
    }

    const objrdma_ip_t ip = objrdma_ip_from_gid(peer->gid);
    return objrdma_port_check_gid(port, &ip, fault);
}

/*
 * A token does not tell RoCE's versions apart. A program with a link-local GID, and none of our
 * additions, has taken its port's first one, which is of v1 wherever the port has that.
 */
static bool is_at_first_gid(const objrdma_pair_port_t *port, const objrdma_pair_end_t *peer)
{
    union ibv_gid first;

    if (!objrdma_pair_has_gid(peer) || peer->mtu != 0 ||
        ibv_query_gid(port->md->device.context, port->port->number, 0, &first) != 0) {
        return false;
    }

    const objrdma_ip_t ours = objrdma_ip_from_gid(first.raw);
    const objrdma_ip_t theirs = objrdma_ip_from_gid(peer->gid);
    return objrdma_ip_is_link_local(&theirs) && objrdma_gids_are_of_one_kind(&ours, &theirs);
}

/* The GID of the port's address, unless the peer's is of another kind. */
static bool find_roce_gid(const objrdma_pair_port_t *port, const objrdma_pair_end_t *peer,
                          uint8_t *index_p)
{
    struct ibv_context *context = port->md->device.context;
    const objrdma_ip_t *own_ip = &port->port->ip;
    const objrdma_ip_t peer_ip =
        objrdma_pair_has_gid(peer) ? objrdma_ip_from_gid(peer->gid) : *own_ip;

    return objrdma_gids_are_of_one_kind(own_ip, &peer_ip)
               ? objrdma_gid_find(context, port->port, own_ip, objrdma_ip_same_host, index_p)
               : objrdma_gid_find(context, port->port, &peer_ip, objrdma_gids_are_of_one_kind,
                                  index_p);
}

ucs_status_t objrdma_pair_port_choose_source(const objrdma_pair_port_t *port,
                                             const objrdma_pair_end_t *peer,
                                             objrdma_pair_end_t *own, uint8_t *gid_index_p,
                                             objrdma_fault_t *fault)
{
    struct ibv_context *context = port->md->device.context;
    const bool is_roce = port->port->fabric == OBJRDMA_FABRIC_ROCE;
    struct ibv_port_attr attr;
    union ibv_gid gid;

    OBJRDMA_TRY(check_reach(port->port, peer, fault));
    *gid_index_p = 0;
    if (is_roce && !is_at_first_gid(port, peer) && !find_roce_gid(port, peer, gid_index_p)) {
        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "%s has no GID of the peer's kind; check 'ibv_devinfo -v'",
                             port->port->name);
    }
    if (ibv_query_gid(context, port->port->number, *gid_index_p, &gid) != 0) {
        return objrdma_fault_call(fault, "ibv_query_gid", errno);
    }

    /* The MTU and the LID may have changed since the port was opened. */
    const int error = ibv_query_port(context, port->port->number, &attr);
    if (error != 0) {
        return objrdma_fault_call(fault, "ibv_query_port", error);
    }

    *own = (objrdma_pair_end_t){
        .lid = is_roce ? 0 : attr.lid, .port = port->port->number, .mtu = 128U << attr.active_mtu};
    memcpy(own->gid, gid.raw, sizeof(own->gid));
    return UCS_OK;
}

ucs_status_t objrdma_pair_port_route(const objrdma_pair_port_t *port, const objrdma_pair_end_t *own,
                                     uint8_t gid_index, const objrdma_pair_end_t *peer,
                                     struct ibv_ah_attr *route, objrdma_fault_t *fault)
{
    const objrdma_pair_end_t *target = objrdma_pair_has_gid(peer) ? peer : own;

    OBJRDMA_TRY(check_reach(port->port, peer, fault));
    *route = (struct ibv_ah_attr){
        .grh = {.sgid_index = gid_index,
                .hop_limit = HOP_LIMIT,
                .traffic_class = port->traffic_class},
        .dlid = target->lid,
        .is_global = true,
        .port_num = port->port->number,
    };
    memcpy(route->grh.dgid.raw, target->gid, sizeof(target->gid));
    return UCS_OK;
}
