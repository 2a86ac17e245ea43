#include "md/port.h"

#include "base/route.h"

#include <errno.h>
#include <ifaddrs.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *device;
    struct rdma_event_channel *channel;
    struct ifaddrs *interfaces;
    objrdma_port_t *ports; /* indexed by number - 1 */
    unsigned num_ports;
    bool host_has_address; /* on this or any other RDMA device */
} search_t;

static bool has_address(const objrdma_port_t *port)
{
    return port->ip.any.sa_family != AF_UNSPEC;
}

/* Binding lets the kernel say which port owns an address, on every kind of fabric. */
static void try_address(search_t *search, objrdma_ip_t ip, unsigned ifindex)
{
    struct rdma_cm_id *id;

    if (rdma_create_id(search->channel, &id, NULL, RDMA_PS_TCP) != 0) {
        return;
    }
    if (rdma_bind_addr(id, &ip.any) == 0 && id->verbs != NULL) {
        search->host_has_address = true;
        if (strcmp(ibv_get_device_name(id->verbs->device), search->device) == 0 &&
            id->port_num >= 1 && id->port_num <= search->num_ports &&
            !has_address(&search->ports[id->port_num - 1])) {
            search->ports[id->port_num - 1] = (objrdma_port_t){
                .ip = ip, .ifindex = ifindex, .pkey = ntohs(id->route.addr.addr.ibaddr.pkey)};
        }
    }
    rdma_destroy_id(id);
}

static void try_rule(search_t *search, const objrdma_source_rule_t *rule)
{
    bool matched = false;

    for (const struct ifaddrs *at = search->interfaces; at != NULL; at = at->ifa_next) {
        objrdma_ip_t ip;

        if (objrdma_ip_from_sockaddr(at->ifa_addr, &ip) &&
            objrdma_source_rule_matches(rule, at->ifa_name, &ip)) {
            try_address(search, ip, if_nametoindex(at->ifa_name));
            matched = true;
        }
    }

    /* A local route can make an address ours without any interface listing it. */
    if (!matched && objrdma_source_rule_is_address(rule)) {
        try_address(search, rule->subnet, 0);
    }
}

static ucs_status_t find_addresses(search_t *search, const objrdma_source_filter_t *filter,
                                   objrdma_fault_t *fault)
{
    search->channel = rdma_create_event_channel();
    if (search->channel == NULL) {
        return errno == EMFILE
                   ? objrdma_fault_call(fault, "rdma_create_event_channel", errno)
                   : objrdma_fault(fault, UCS_ERR_NO_DEVICE,
                                   "rdmacm is unavailable: %m; check that the rdma_ucm "
                                   "module is loaded and /dev/infiniband/rdma_cm opens");
    }
    if (getifaddrs(&search->interfaces) != 0) {
        const int error = errno;

        rdma_destroy_event_channel(search->channel);
        return objrdma_fault_call(fault, "getifaddrs", error);
    }

    for (unsigned i = 0; i < filter->count; ++i) {
        try_rule(search, &filter->rules[i]);
    }
    freeifaddrs(search->interfaces);
    rdma_destroy_event_channel(search->channel);
    return UCS_OK;
}

static objrdma_fabric_t fabric_of(const struct ibv_context *context, const objrdma_port_t *port)
{
    if (context->device->transport_type == IBV_TRANSPORT_IWARP) {
        return OBJRDMA_FABRIC_IWARP;
    }
    return port->attr.link_layer == IBV_LINK_LAYER_ETHERNET ? OBJRDMA_FABRIC_ROCE
                                                            : OBJRDMA_FABRIC_INFINIBAND;
}

static ucs_status_t describe_port(struct ibv_context *context,
                                  const objrdma_source_filter_t *filter, objrdma_port_t *port,
                                  objrdma_fault_t *fault)
{
    if (snprintf(port->name, sizeof(port->name), "%s:%u", ibv_get_device_name(context->device),
                 port->number) >= (int)sizeof(port->name)) {
        return objrdma_fault(
            fault, UCS_ERR_NO_DEVICE,
            "its name is too long for UCX; check 'rdma dev set NAME name SHORTER'");
    }

    const int error = ibv_query_port(context, port->number, &port->attr);
    if (error != 0) {
        return objrdma_fault_call(fault, "ibv_query_port", error);
    }
    if (port->attr.state != IBV_PORT_ACTIVE) {
        return objrdma_fault(fault, UCS_ERR_NO_DEVICE,
                             "the port is down (%s); check the cable and 'rdma link'",
                             ibv_port_state_str(port->attr.state));
    }
    if (!has_address(port)) {
        return objrdma_fault(fault, UCS_ERR_NO_DEVICE,
                             "it has no IP address%s; check 'rdma link' and 'ip address'",
                             filter->is_auto ? "" : " that UCX_OBJRDMA_SOURCE_ADDRESS allows");
    }
    port->fabric = fabric_of(context, port);
    return UCS_OK;
}

ucs_status_t objrdma_ports_find(struct ibv_context *context, unsigned num_physical_ports,
                                const objrdma_source_filter_t *filter, objrdma_port_t **ports_p,
                                unsigned *count_p, objrdma_fault_t *fault)
{
    search_t search = {
        .device = ibv_get_device_name(context->device),
        .ports = calloc(num_physical_ports + 1, sizeof(objrdma_port_t)),
        .num_ports = num_physical_ports,
    };
    unsigned count = 0;

    if (search.ports == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    const ucs_status_t status = find_addresses(&search, filter, fault);
    if (status != UCS_OK) {
        free(search.ports);
        return status;
    }

    /* Spare ports are normal. They deserve a warning only where they leave us with nothing. */
    const ucs_log_level_t level = search.host_has_address ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_WARN;

    for (unsigned i = 0; i < num_physical_ports; ++i) {
        objrdma_port_t port = search.ports[i];
        objrdma_fault_t reason;

        port.number = i + 1;
        if (describe_port(context, filter, &port, &reason) == UCS_OK) {
            search.ports[count++] = port;
        } else {
            ucs_log(level, "objrdma: skipping %s:%u: %s", search.device, port.number, reason.text);
        }
    }
    *ports_p = search.ports;
    *count_p = count;
    return UCS_OK;
}

ucs_status_t objrdma_port_check_route(const objrdma_port_t *port, const objrdma_ip_t *ip,
                                      objrdma_fault_t *fault)
{
    if (!objrdma_route_exists(&port->ip, port->ifindex, ip)) {
        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "there is no route from %s to %s; check 'ip route' and "
                             "UCX_OBJRDMA_SOURCE_ADDRESS",
                             objrdma_ip_text(&port->ip).text, objrdma_ip_text(ip).text);
    }
    return UCS_OK;
}

ucs_status_t objrdma_port_check_gid(const objrdma_port_t *port, const objrdma_ip_t *gid,
                                    objrdma_fault_t *fault)
{
    /* A GID of another kind than the port's address is reached from another GID, or not at all. */
    if (port->fabric == OBJRDMA_FABRIC_ROCE && gid->any.sa_family == port->ip.any.sa_family &&
        !objrdma_ip_is_link_local(gid)) {
        return objrdma_port_check_route(port, gid, fault);
    }
    return UCS_OK;
}

ucs_status_t objrdma_port_check_reach(const objrdma_port_t *port, const objrdma_address_t *address,
                                      objrdma_fault_t *fault)
{
    if (address->fabric != port->fabric) {
        return objrdma_fault(
            fault, UCS_ERR_UNREACHABLE, "%s is on %s and this port is on %s; check UCX_NET_DEVICES",
            objrdma_ip_text(&address->listener).text, objrdma_fabric_name(address->fabric),
            objrdma_fabric_name(port->fabric));
    }
    return objrdma_port_check_route(port, &address->listener, fault);
}

double objrdma_port_bandwidth(const objrdma_port_t *port)
{
    /* Both attributes have one bit set. These are its lanes, and the data Gbit/s of one lane. */
    static const double lanes[] = {1, 4, 8, 12, 2};
    static const double gigabits[] = {2, 4, 8, 10, 13.64, 25, 50, 100};
    const int width = ffs(port->attr.active_width & 0x1f);
    const int speed = ffs(port->attr.active_speed);

    return (width == 0 ? 1 : lanes[width - 1]) * (speed == 0 ? 2 : gigabits[speed - 1]) * 1e9 / 8;
}
