/* SPDX-License-Identifier: BSD-3-Clause */

#include "address.h"

#include "process.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>

/* Slot 2 stays empty and RoCE v1 comes before v2, so that a guessed index fails. */
enum {
    FIRST_ADDRESS_SLOT = 3,
    MAX_HOST_ADDRESSES = 48
};

static const uint8_t ipv4_prefix[12] = {[10] = 0xff, [11] = 0xff};

static struct {
    union ibv_gid address;
    unsigned ifindex;
} host_addresses[MAX_HOST_ADDRESSES];
static unsigned host_address_count;

union ibv_gid sn_address_of(const sn_sockaddr_t *socket_address)
{
    union ibv_gid address;

    if (socket_address->any.sa_family == AF_INET6) {
        memcpy(address.raw, &socket_address->v6.sin6_addr, sizeof(address.raw));
    } else {
        memcpy(address.raw, ipv4_prefix, sizeof(ipv4_prefix));
        memcpy(address.raw + sizeof(ipv4_prefix), &socket_address->v4.sin_addr, 4);
    }
    return address;
}

bool sn_address_parse(const char *text, union ibv_gid *address)
{
    memcpy(address->raw, ipv4_prefix, sizeof(ipv4_prefix));
    return inet_pton(AF_INET, text, address->raw + sizeof(ipv4_prefix)) == 1 ||
           inet_pton(AF_INET6, text, address->raw) == 1;
}

bool sn_address_equal(const union ibv_gid *a, const union ibv_gid *b)
{
    return memcmp(a->raw, b->raw, sizeof(a->raw)) == 0;
}

bool sn_address_is_ipv4(const union ibv_gid *address)
{
    return memcmp(address->raw, ipv4_prefix, sizeof(ipv4_prefix)) == 0;
}

bool sn_address_is_loopback(const union ibv_gid *address)
{
    return sn_address_is_ipv4(address) ? address->raw[sizeof(ipv4_prefix)] == IN_LOOPBACKNET
                                       : memcmp(address->raw, &in6addr_loopback, 16) == 0;
}

bool sn_sockaddr_copy(const struct sockaddr *from, sn_sockaddr_t *to)
{
    if (from->sa_family != AF_INET && from->sa_family != AF_INET6) {
        return false;
    }
    memset(to, 0, sizeof(*to));
    memcpy(to, from, from->sa_family == AF_INET ? sizeof(to->v4) : sizeof(to->v6));
    return true;
}

bool sn_sockaddr_is_any(const sn_sockaddr_t *socket_address)
{
    return socket_address->any.sa_family == AF_INET6
               ? IN6_IS_ADDR_UNSPECIFIED(&socket_address->v6.sin6_addr)
               : socket_address->v4.sin_addr.s_addr == htonl(INADDR_ANY);
}

static void read_host_addresses(void)
{
    struct ifaddrs *list;
    sn_sockaddr_t address;

    if (getifaddrs(&list) != 0) {
        return;
    }
    host_address_count = 0;
    for (struct ifaddrs *item = list; item && host_address_count < MAX_HOST_ADDRESSES;
         item = item->ifa_next) {
        if (item->ifa_addr && (item->ifa_flags & IFF_UP) &&
            sn_sockaddr_copy(item->ifa_addr, &address)) {
            host_addresses[host_address_count].address = sn_address_of(&address);
            host_addresses[host_address_count++].ifindex = if_nametoindex(item->ifa_name);
        }
    }
    freeifaddrs(list);
}

/* 0 if no interface of the host has the address. */
static unsigned interface_of(const union ibv_gid *address)
{
    for (unsigned i = 0; i < host_address_count; i++) {
        if (sn_address_equal(&host_addresses[i].address, address)) {
            return host_addresses[i].ifindex;
        }
    }
    return 0;
}

static int configured_owner(const union ibv_gid *address)
{
    for (int device = 0; device < SN_DEVICES; device++) {
        const sn_address_setting_t *setting = &sn_settings.addresses[device];
        for (unsigned i = 0; i < setting->count; i++) {
            if (sn_address_equal(&setting->listed[i], address)) {
                return device;
            }
        }
    }
    int device = sn_address_is_loopback(address) ? 0 : 1;
    if (device == 1 && interface_of(address) == 0) {
        return SN_NOT_LOCAL;
    }
    return sn_settings.addresses[device].with_default ? device : SN_NO_DEVICE;
}

int sn_address_owner(const union ibv_gid *address)
{
    int device = configured_owner(address);

    return device >= 0 && sn_self.devices[device].removed ? SN_NO_DEVICE : device;
}

__be64 sn_device_guid(int device)
{
    return htobe64(UINT64_C(0x02736efffe000001) + device);
}

uint16_t sn_device_lid(int device)
{
    return 11 + device;
}

union ibv_gid sn_device_default_gid(int device)
{
    return (union ibv_gid){.global = {htobe64(UINT64_C(0xfe80) << 48), sn_device_guid(device)}};
}

const sn_gid_t *sn_gid_at(int device, uint32_t index)
{
    const sn_gid_t *gids = sn_self.process->ports[device].gids;

    return index < SN_MAX_GIDS && gids[index].live ? &gids[index] : NULL;
}

int sn_gid_find(const sn_port_t *port, const union ibv_gid *gid, enum ibv_gid_type type)
{
    for (int i = 0; i < SN_MAX_GIDS; i++) {
        if (port->gids[i].live && port->gids[i].type == type &&
            sn_address_equal(&port->gids[i].gid, gid)) {
            return i;
        }
    }
    return -1;
}

/* Takes the first free slot from the given one on. */
static int add_gid(sn_port_t *port, int slot, const union ibv_gid *gid, enum ibv_gid_type type)
{
    int index = sn_gid_find(port, gid, type);

    for (; index < 0 && slot < SN_MAX_GIDS; slot++) {
        if (!port->gids[slot].live) {
            unsigned ifindex = interface_of(gid);
            port->gids[slot].gid = *gid;
            port->gids[slot].type = type;
            port->gids[slot].ifindex = ifindex ? ifindex : if_nametoindex("lo");
            port->gids[slot].live = true;
            index = slot;
        }
    }
    return index;
}

static int add_roce_gids(sn_port_t *port, int slot, const union ibv_gid *gid)
{
    add_gid(port, slot, gid, IBV_GID_TYPE_ROCE_V1);
    return add_gid(port, slot, gid, IBV_GID_TYPE_ROCE_V2);
}

int sn_gid_index_for(int device, const union ibv_gid *address)
{
    return sn_self.process->link == SN_LINK_ROCE
               ? add_roce_gids(&sn_self.process->ports[device], FIRST_ADDRESS_SLOT, address)
               : 0;
}

static void fill_gid_table(int device, int first_slot)
{
    sn_port_t *port = &sn_self.process->ports[device];
    const sn_address_setting_t *setting = &sn_settings.addresses[device];
    union ibv_gid default_gid = sn_device_default_gid(device);

    if (sn_self.process->link != SN_LINK_ROCE) {
        add_gid(port, 0, &default_gid, IBV_GID_TYPE_IB);
        return;
    }
    add_roce_gids(port, 0, &default_gid);
    for (unsigned i = 0; i < setting->count + host_address_count; i++) {
        const union ibv_gid *address =
            i < setting->count ? &setting->listed[i] : &host_addresses[i - setting->count].address;
        if (configured_owner(address) == device) {
            add_roce_gids(port, first_slot, address);
        }
    }
}

void sn_ports_configure(void)
{
    sn_link_type_t link = sn_is_iwarp()        ? SN_LINK_IWARP
                          : sn_is_infiniband() ? SN_LINK_INFINIBAND
                                               : SN_LINK_ROCE;
    bool link_changed = atomic_exchange(&sn_self.process->link, link) != link;

    read_host_addresses();
    for (int device = 0; device < SN_DEVICES; device++) {
        sn_port_t *port = &sn_self.process->ports[device];

        port->mtu = sn_settings.mtu[device];
        for (int i = 0; i < SN_MAX_GIDS; i++) {
            if (port->gids[i].live &&
                (link_changed ||
                 (i >= FIRST_ADDRESS_SLOT && configured_owner(&port->gids[i].gid) != device))) {
                port->gids[i].live = false;
            }
        }
        fill_gid_table(device, FIRST_ADDRESS_SLOT);
    }
}

void sn_port_move_gids(int device)
{
    sn_gid_t *gids = sn_self.process->ports[device].gids;
    int after_last = FIRST_ADDRESS_SLOT;

    for (int i = FIRST_ADDRESS_SLOT; i < SN_MAX_GIDS; i++) {
        if (atomic_exchange(&gids[i].live, false)) {
            after_last = i + 1;
        }
    }
    fill_gid_table(device, after_last <= SN_MAX_GIDS / 2 ? after_last : FIRST_ADDRESS_SLOT);
}

int sn_path_resolve(int device, const struct ibv_ah_attr *attr, sn_path_t *path)
{
    const sn_gid_t *source = sn_gid_at(device, attr->is_global ? attr->grh.sgid_index : 0);

    if (attr->port_num != SN_PORT || (!attr->is_global && !sn_is_infiniband())) {
        return EINVAL;
    }
    if (!source) {
        return ENODATA;
    }
    *path = (sn_path_t){source->gid, attr->grh.dgid, source->type, *attr};
    return 0;
}

bool sn_link_carries(const sn_process_t *a, int a_device, const sn_process_t *b, int b_device)
{
    const sn_port_t *a_port = &a->ports[a_device];
    const sn_port_t *b_port = &b->ports[b_device];

    if (a_port->down || b_port->down || a->link != b->link) {
        return false;
    }
    return a_port == b_port ||
           !(a_port->partitioned || b_port->partitioned || a->host_dead || b->host_dead);
}
