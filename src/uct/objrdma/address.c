#include "address.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

/* Big-endian. The IP address follows. */
typedef struct __attribute__((packed)) {
    uint8_t version;
    uint8_t type;
    uint16_t port;
    uint64_t instance;
} wire_address_t;

enum {
    TYPE_FIELD_MASK = 0x7,
    TYPE_KIND_SHIFT = 0,
    TYPE_FABRIC_SHIFT = 3,
    TYPE_IPV6 = 0x80,
    /* What UCP's client/server mode leaves for an iface address over UCX's rdmacm manager. */
    SOCKADDR_MODE_LIMIT = 20
};

static_assert(sizeof(wire_address_t) + sizeof(struct in_addr) <= SOCKADDR_MODE_LIMIT,
              "an IPv4 address must fit UCP's client/server mode");

const char *objrdma_fabric_name(objrdma_fabric_t fabric)
{
    switch (fabric) {
    case OBJRDMA_FABRIC_INFINIBAND:
        return "InfiniBand";
    case OBJRDMA_FABRIC_ROCE:
        return "RoCE";
    case OBJRDMA_FABRIC_IWARP:
        return "iWARP";
    }
    return "an unknown fabric";
}

size_t objrdma_address_size(const objrdma_address_t *address)
{
    return sizeof(wire_address_t) + objrdma_ip_size(&address->listener);
}

void objrdma_address_pack(const objrdma_address_t *address, void *bytes)
{
    const objrdma_ip_t *ip = &address->listener;
    const wire_address_t wire = {
        .version = OBJRDMA_ADDRESS_VERSION,
        .type = address->kind << TYPE_KIND_SHIFT | address->fabric << TYPE_FABRIC_SHIFT |
                (ip->any.sa_family == AF_INET6 ? TYPE_IPV6 : 0),
        .port = htobe16(objrdma_ip_port(ip)),
        .instance = htobe64(address->instance),
    };

    memcpy(bytes, &wire, sizeof(wire));
    memcpy((char *)bytes + sizeof(wire), objrdma_ip_bytes(ip), objrdma_ip_size(ip));
}

ucs_status_t objrdma_address_unpack(const void *bytes, objrdma_address_t *address,
                                    objrdma_fault_t *fault)
{
    const wire_address_t *wire = bytes;

    if (wire == NULL) {
        return objrdma_fault(fault, UCS_ERR_INVALID_PARAM,
                             "the peer's iface address is missing; check the caller's parameters");
    }
    if (wire->version != OBJRDMA_ADDRESS_VERSION) {
        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "the peer's address has version %u and ours has version %u; check "
                             "that both hosts run the same objrdma",
                             wire->version, OBJRDMA_ADDRESS_VERSION);
    }

    address->kind = wire->type >> TYPE_KIND_SHIFT & TYPE_FIELD_MASK;
    address->fabric = wire->type >> TYPE_FABRIC_SHIFT & TYPE_FIELD_MASK;
    address->instance = be64toh(wire->instance);
    address->listener = objrdma_ip_from_bytes(wire->type & TYPE_IPV6, wire + 1);
    objrdma_ip_set_port(&address->listener, be16toh(wire->port));
    return UCS_OK;
}
