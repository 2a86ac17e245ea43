/*
 * Queue pair numbers that name DC connections. rdmacm wants a distinct one for each, though no
 * traffic ever uses it. One source serves a device and is safe across threads.
 */
#ifndef OBJRDMA_QPN_H
#define OBJRDMA_QPN_H

#include "base/fault.h"
#include "base/list.h"

#include <infiniband/verbs.h>
#include <ucs/config/types.h>

typedef struct objrdma_qpn_source objrdma_qpn_source_t;

typedef struct {
    uint32_t number;
    struct ibv_qp *dummy; /* NULL for a reserved number */
    ucs_list_link_t node;
    double free_at;
} objrdma_qpn_t;

objrdma_qpn_source_t *objrdma_qpn_source_create(struct ibv_context *context);
void objrdma_qpn_source_destroy(objrdma_qpn_source_t *source);

/* `reserved` is UCX_OBJRDMA_RESERVED_QPN. */
ucs_status_t objrdma_qpn_get(objrdma_qpn_source_t *source, ucs_ternary_auto_value_t reserved,
                             objrdma_qpn_t **qpn_p, objrdma_fault_t *fault);

/* The number stays out of use for `hold` seconds: as long as a peer's CM may remember it. */
void objrdma_qpn_put(objrdma_qpn_source_t *source, objrdma_qpn_t *qpn, double hold);

#endif
