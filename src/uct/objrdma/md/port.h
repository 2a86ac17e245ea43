/* The ports of a device that are fit for use: active, and with an IP address. */
#ifndef OBJRDMA_PORT_H
#define OBJRDMA_PORT_H

#include "address.h"
#include "md/source_filter.h"

#include <infiniband/verbs.h>
#include <uct/api/uct_def.h>

typedef struct {
    char name[UCT_DEVICE_NAME_MAX]; /* <device>:<number> */
    uint8_t number;
    objrdma_fabric_t fabric;
    objrdma_ip_t ip;
    unsigned ifindex;
    uint16_t pkey; /* of the IP interface, on InfiniBand */
    struct ibv_port_attr attr;
} objrdma_port_t;

/* Logs why each other port is left out. The caller frees `*ports_p`. */
ucs_status_t objrdma_ports_find(struct ibv_context *context, unsigned num_physical_ports,
                                const objrdma_source_filter_t *filter, objrdma_port_t **ports_p,
                                unsigned *count_p, objrdma_fault_t *fault);

ucs_status_t objrdma_port_check_route(const objrdma_port_t *port, const objrdma_ip_t *ip,
                                      objrdma_fault_t *fault);

/* For a peer that is known only by its GID: refuses it if the port surely has no route to it. */
ucs_status_t objrdma_port_check_gid(const objrdma_port_t *port, const objrdma_ip_t *gid,
                                    objrdma_fault_t *fault);

/* Whether the address is on the port's kind of fabric, and the port has a route to it. */
ucs_status_t objrdma_port_check_reach(const objrdma_port_t *port, const objrdma_address_t *address,
                                      objrdma_fault_t *fault);

/* Bytes per second. */
double objrdma_port_bandwidth(const objrdma_port_t *port);

#endif
