/* The port of hand-paired queue pairs, and their routes. */
#ifndef OBJRDMA_EXT_PAIR_PORT_H
#define OBJRDMA_EXT_PAIR_PORT_H

#include "ext/ext.h"

struct objrdma_pair_port {
    objrdma_md_t *md;
    const objrdma_port_t *port;
    uint8_t traffic_class;
};

ucs_status_t objrdma_pair_port_open(const objrdma_exporter_params_t *params,
                                    objrdma_pair_port_t **port_p, objrdma_pair_port_info_t *info,
                                    objrdma_fault_t *fault);
void objrdma_pair_port_close(objrdma_pair_port_t *port);

/* Fills what the port decides of `own`, with a GID that reaches `peer`, which may be NULL. */
ucs_status_t objrdma_pair_port_choose_source(const objrdma_pair_port_t *port,
                                             const objrdma_pair_end_t *peer,
                                             objrdma_pair_end_t *own, uint8_t *gid_index_p,
                                             objrdma_fault_t *fault);

ucs_status_t objrdma_pair_port_route(const objrdma_pair_port_t *port, const objrdma_pair_end_t *own,
                                     uint8_t gid_index, const objrdma_pair_end_t *peer,
                                     struct ibv_ah_attr *route, objrdma_fault_t *fault);

#endif
