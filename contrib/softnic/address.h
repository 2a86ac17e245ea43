/* SPDX-License-Identifier: BSD-3-Clause */

/* IP addresses, GID tables and links. An IP address is kept in the form of its RoCE GID. */
#ifndef SOFTNIC_ADDRESS_H
#define SOFTNIC_ADDRESS_H

#include "layout.h"

enum {
    SN_NO_DEVICE = -1, /* an address of this host that no device has */
    SN_NOT_LOCAL = -2,
};

bool sn_address_parse(const char *text, union ibv_gid *address);
union ibv_gid sn_address_of(const sn_sockaddr_t *socket_address);
bool sn_address_equal(const union ibv_gid *a, const union ibv_gid *b);
bool sn_address_is_ipv4(const union ibv_gid *address);
bool sn_address_is_loopback(const union ibv_gid *address);

/* The device that has an address, SN_NO_DEVICE or SN_NOT_LOCAL. */
int sn_address_owner(const union ibv_gid *address);

/* False for a family other than IPv4 and IPv6. */
bool sn_sockaddr_copy(const struct sockaddr *from, sn_sockaddr_t *to);
bool sn_sockaddr_is_any(const sn_sockaddr_t *socket_address);

static inline uint16_t sn_sockaddr_port(const sn_sockaddr_t *socket_address)
{
    return ntohs(socket_address->v4.sin_port); /* at the same offset in both families */
}

static inline void sn_sockaddr_set_port(sn_sockaddr_t *socket_address, uint16_t port)
{
    socket_address->v4.sin_port = htons(port);
}

/* Publishes the link type, MTUs and GID tables that the settings call for. */
void sn_ports_configure(void);

/* Gives the port's addresses other GID indices. */
void sn_port_move_gids(int device);

__be64 sn_device_guid(int device);
uint16_t sn_device_lid(int device);
union ibv_gid sn_device_default_gid(int device);

/* NULL for an empty slot or a bad index. */
const sn_gid_t *sn_gid_at(int device, uint32_t index);

/* -1 if the port has no such GID. */
int sn_gid_find(const sn_port_t *port, const union ibv_gid *gid, enum ibv_gid_type type);

/* The index that rdmacm uses for an address. It adds one of the many loopback addresses. */
int sn_gid_index_for(int device, const union ibv_gid *address);

/* Returns an errno value. */
int sn_path_resolve(int device, const struct ibv_ah_attr *attr, sn_path_t *path);

/* Whether packets pass between two ports now. */
bool sn_link_carries(const sn_process_t *a, int a_device, const sn_process_t *b, int b_device);

#endif
