/* SPDX-License-Identifier: BSD-3-Clause */

/* Binding, listening, and resolving addresses and routes. */
#include "cm.h"
#include "reaper.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_DYNAMIC_PORT = 32768,
    DYNAMIC_PORTS = 28232,
    MAX_BACKLOG = 1024,
    HOP_LIMIT = 64,
    DEFAULT_PKEY = 0xffff,
};

/* Whether an id that is bound to "bound" takes what is sent to "address". */
static bool covers(const sn_shared_id_t *bound, const sn_sockaddr_t *address)
{
    sa_family_t family = bound->source.any.sa_family;
    union ibv_gid own = sn_address_of(&bound->source);
    union ibv_gid other = sn_address_of(address);

    if (sn_sockaddr_port(&bound->source) != sn_sockaddr_port(address)) {
        return false;
    }
    if (sn_sockaddr_is_any(&bound->source)) {
        return family == address->any.sa_family || (family == AF_INET6 && !bound->one_family);
    }
    return sn_address_equal(&own, &other);
}

static bool port_is_taken(const sn_shared_id_t *id, bool may_share)
{
    for (sn_shared_id_t *other = sn_cm_chain_first(SN_CHAIN_PORT, sn_sockaddr_port(&id->source));
         other; other = sn_cm_chain_next(SN_CHAIN_PORT, other)) {
        if (other != id && !(may_share && other->reuse_address) &&
            (covers(other, &id->source) || covers(id, &other->source))) {
            return true;
        }
    }
    return false;
}

sn_shared_id_t *sn_cm_listener_find(const sn_sockaddr_t *destination)
{
    sn_shared_id_t *id = sn_cm_chain_first(SN_CHAIN_PORT, sn_sockaddr_port(destination));

    while (id && !(id->state == SN_CM_LISTENING && covers(id, destination))) {
        id = sn_cm_chain_next(SN_CHAIN_PORT, id);
    }
    return id;
}

static int take_port(sn_shared_id_t *id)
{
    uint16_t port = sn_sockaddr_port(&id->source);

    if (port != 0) {
        sn_reap_dead_processes(); /* the port's last owner may have died just now */
        if (port < IPPORT_RESERVED && geteuid() != 0) {
            return EACCES;
        }
        return port_is_taken(id, id->reuse_address) ? EADDRINUSE : 0;
    }
    for (int tries = 0; tries < DYNAMIC_PORTS; tries++) {
        sn_sockaddr_set_port(&id->source,
                             FIRST_DYNAMIC_PORT + sn_fabric->next_port++ % DYNAMIC_PORTS);
        if (!port_is_taken(id, false)) {
            return 0;
        }
    }
    return EADDRNOTAVAIL;
}

static union ibv_gid gid_of(const sn_sockaddr_t *socket_address, int device)
{
    return sn_self.process->link == SN_LINK_ROCE ? sn_address_of(socket_address)
                                                 : sn_device_default_gid(device);
}

void sn_cm_route_update(sn_cm_id_t *id, bool with_path)
{
    const sn_shared_id_t *shared = id->shared;
    struct rdma_addr *addr = &id->id.route.addr;
    union ibv_gid destination = sn_address_of(&shared->destination);
    int far_device =
        shared->peer.index ? shared->remote.device : sn_address_owner(&destination) != 0;

    memcpy(&addr->src_storage, &shared->source, sizeof(shared->source));
    memcpy(&addr->dst_storage, &shared->destination, sizeof(shared->destination));
    if (shared->device < 0) {
        return;
    }
    addr->addr.ibaddr.sgid = gid_of(&shared->source, shared->device);
    addr->addr.ibaddr.pkey = htobe16(DEFAULT_PKEY);
    sn_gid_index_for(shared->device, &addr->addr.ibaddr.sgid);
    if (shared->destination.any.sa_family != AF_UNSPEC) {
        addr->addr.ibaddr.dgid = gid_of(&shared->destination, far_device);
    }
    if (!with_path || sn_is_iwarp()) {
        return;
    }
    id->path = (struct ibv_sa_path_rec){
        .dgid = addr->addr.ibaddr.dgid,
        .sgid = addr->addr.ibaddr.sgid,
        .dlid = htobe16(sn_is_infiniband() ? sn_device_lid(far_device) : 0),
        .slid = htobe16(sn_is_infiniband() ? sn_device_lid(shared->device) : 0),
        .flow_label =
            htobe32(sn_sockaddr_port(&shared->source) + sn_sockaddr_port(&shared->destination)),
        .hop_limit = sn_is_infiniband() ? 0 : HOP_LIMIT,
        .traffic_class = id->offer.tos,
        .reversible = 1,
        .numb_path = 1,
        .pkey = addr->addr.ibaddr.pkey,
        .mtu = id->offer.mtu,
        .packet_life_time = sn_max(id->offer.ack_timeout, 1) - 1,
    };
    id->id.route.path_rec = &id->path;
    id->id.route.num_paths = 1;
}

/* As in the kernel, a loopback address with no device binds like a wildcard, to no device. */
static int find_device(const sn_sockaddr_t *source, int *device)
{
    union ibv_gid address = sn_address_of(source);

    *device = sn_sockaddr_is_any(source) ? SN_NO_DEVICE : sn_address_owner(&address);
    if (*device == SN_NOT_LOCAL) {
        return EADDRNOTAVAIL;
    }
    return *device >= 0 || sn_sockaddr_is_any(source) || sn_address_is_loopback(&address) ? 0
                                                                                          : ENODEV;
}

static int bind_id(sn_cm_id_t *id, const struct sockaddr *address)
{
    SN_FABRIC_SCOPE();
    sn_shared_id_t *shared = id->shared;
    int device;

    if (!address || shared->state != SN_CM_IDLE || !sn_sockaddr_copy(address, &shared->source)) {
        return EINVAL;
    }
    int error = find_device(&shared->source, &device);
    if (error || (error = take_port(shared)) != 0 ||
        (device >= 0 && (error = sn_cm_id_attach(id, device)) != 0)) {
        return error;
    }
    shared->state = SN_CM_BOUND;
    sn_cm_chain_add(SN_CHAIN_PORT, shared);
    sn_cm_route_update(id, false);
    return 0;
}

static int bind_to_any(sn_cm_id_t *id, sa_family_t family)
{
    sn_sockaddr_t any = {.v6.sin6_family = family};

    return bind_id(id, &any.any);
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
    SN_LOCK_SCOPE();
    int error = sn_cm_call(sn_cm_id(id), "rdma_bind_addr");

    return sn_posix_result(error ? error : bind_id(sn_cm_id(id), addr));
}

static int listen_on(sn_cm_id_t *id, int backlog)
{
    SN_FABRIC_SCOPE();
    sn_shared_id_t *shared = id->shared;
    int error = shared->state == SN_CM_IDLE ? bind_to_any(id, AF_INET) : 0;

    if (error || shared->state != SN_CM_BOUND) {
        return error ? error : EINVAL;
    }
    if (port_is_taken(shared, false)) {
        return EADDRINUSE;
    }
    shared->reuse_address = false;
    shared->backlog = backlog > 0 && backlog < MAX_BACKLOG ? backlog : MAX_BACKLOG;
    shared->state = SN_CM_LISTENING;
    return 0;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    SN_LOCK_SCOPE();
    int error = sn_cm_call(sn_cm_id(id), "rdma_listen");

    return sn_posix_result(error ? error : listen_on(sn_cm_id(id), backlog));
}

/* Every address is on this host, so an id with no source takes that of its destination. */
static int choose_source(sn_cm_id_t *id)
{
    sn_shared_id_t *shared = id->shared;
    union ibv_gid destination = sn_address_of(&shared->destination);
    int owner = sn_address_owner(&destination);

    if (owner == SN_NOT_LOCAL) {
        return EHOSTUNREACH;
    }
    if (shared->device < 0) {
        uint16_t port = sn_sockaddr_port(&shared->source);
        int error = owner < 0 ? ENODEV : sn_cm_id_attach(id, owner);
        if (error) {
            return error;
        }
        sn_sockaddr_t source = shared->destination;
        sn_sockaddr_set_port(&source, port);
        shared->source = source;
    }
    return sn_self.process->ports[shared->device].down ? ENETUNREACH : 0;
}

static void replace_any_with_loopback(sn_sockaddr_t *address)
{
    if (sn_sockaddr_is_any(address) && address->any.sa_family == AF_INET) {
        address->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    } else if (sn_sockaddr_is_any(address)) {
        address->v6.sin6_addr = in6addr_loopback;
    }
}

static int resolve_address(sn_cm_id_t *id, const void *argument)
{
    const struct sockaddr *const *addresses = argument;
    const struct sockaddr *source = addresses[0];
    sn_sockaddr_t destination;
    int error = sn_cm_call(id, "rdma_resolve_addr");

    if (error || !addresses[1] || !sn_sockaddr_copy(addresses[1], &destination)) {
        return error ? error : EINVAL;
    }
    SN_FABRIC_SCOPE();
    sn_shared_id_t *shared = id->shared;
    if (shared->state == SN_CM_IDLE) {
        error = source && source->sa_family != AF_UNSPEC
                    ? bind_id(id, source)
                    : bind_to_any(id, destination.any.sa_family);
    }
    if (error || shared->state != SN_CM_BOUND ||
        shared->source.any.sa_family != destination.any.sa_family) {
        return error ? error : EINVAL;
    }
    replace_any_with_loopback(&destination);
    shared->destination = destination;
    shared->state = SN_CM_RESOLVING_ADDR;
    error = choose_source(id);
    sn_cm_route_update(id, false);
    sn_cm_send(shared, SN_MESSAGE_ADDR, -error, NULL);
    return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
                      int timeout_ms)
{
    const struct sockaddr *addresses[] = {src_addr, dst_addr};

    (void)timeout_ms;
    return sn_cm_step(id, resolve_address, addresses);
}

static int resolve_route(sn_cm_id_t *id, const void *unused)
{
    int error = sn_cm_call(id, "rdma_resolve_route");

    (void)unused;
    if (error) {
        return error;
    }
    SN_FABRIC_SCOPE();
    sn_shared_id_t *shared = id->shared;
    if (shared->state != SN_CM_ADDR_RESOLVED) {
        return EINVAL;
    }
    shared->state = SN_CM_RESOLVING_ROUTE;
    sn_cm_route_update(id, true);
    sn_cm_send(shared, SN_MESSAGE_ROUTE,
               sn_self.process->ports[shared->device].down ? -ENETUNREACH : 0, NULL);
    return 0;
}

int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
    (void)timeout_ms;
    return sn_cm_step(id, resolve_route, NULL);
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
    return id->route.addr.src_sin.sin_port;
}

__be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
    return id->route.addr.dst_sin.sin_port;
}

/* One allocation, so that freeing is one call. */
typedef struct {
    struct rdma_addrinfo info;
    sn_sockaddr_t source;
    sn_sockaddr_t destination;
} addrinfo_t;

static void set_address(const struct sockaddr *from, sn_sockaddr_t *storage,
                        struct sockaddr **address, socklen_t *length)
{
    if (from && sn_sockaddr_copy(from, storage)) {
        *address = &storage->any;
        *length = from->sa_family == AF_INET ? sizeof(storage->v4) : sizeof(storage->v6);
    }
}

int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
                     struct rdma_addrinfo **res)
{
    struct rdma_addrinfo wanted = hints ? *hints : (struct rdma_addrinfo){0};
    bool passive = wanted.ai_flags & RAI_PASSIVE;
    struct addrinfo query = {.ai_flags = (passive ? AI_PASSIVE : 0) |
                                         (wanted.ai_flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
                             .ai_family = wanted.ai_family,
                             .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;

    if (!node && !service && !hints) {
        return sn_posix_result(EINVAL);
    }
    int error = node || service ? getaddrinfo(node, service, &query, &found) : 0;
    if (error) {
        return error;
    }
    addrinfo_t *result = calloc(1, sizeof(*result));
    if (result) {
        struct rdma_addrinfo *info = &result->info;
        set_address(found && passive ? found->ai_addr : wanted.ai_src_addr, &result->source,
                    &info->ai_src_addr, &info->ai_src_len);
        set_address(found && !passive ? found->ai_addr : wanted.ai_dst_addr, &result->destination,
                    &info->ai_dst_addr, &info->ai_dst_len);
        info->ai_flags = wanted.ai_flags;
        info->ai_family = found ? found->ai_family : wanted.ai_family;
        info->ai_qp_type = wanted.ai_qp_type ? wanted.ai_qp_type : IBV_QPT_RC;
        info->ai_port_space = wanted.ai_port_space ? wanted.ai_port_space : RDMA_PS_TCP;
        *res = info;
    }
    if (found) {
        freeaddrinfo(found);
    }
    return sn_posix_result(result ? 0 : ENOMEM);
}

void rdma_freeaddrinfo(struct rdma_addrinfo *res)
{
    free(res);
}
