/* A port's GIDs, for queue pairs whose route rdmacm does not resolve. */
#ifndef OBJRDMA_GID_H
#define OBJRDMA_GID_H

#include "md/port.h"

typedef bool (*objrdma_gid_match_t)(const objrdma_ip_t *candidate, const objrdma_ip_t *wanted);

/* Prefers RoCE v2, as rdmacm does. */
bool objrdma_gid_find(struct ibv_context *context, const objrdma_port_t *port,
                      const objrdma_ip_t *ip, objrdma_gid_match_t matches, uint8_t *index_p);

/* A GID reaches only those of its own family and scope. */
bool objrdma_gids_are_of_one_kind(const objrdma_ip_t *a, const objrdma_ip_t *b);

#endif
