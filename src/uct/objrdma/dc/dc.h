/* What the files of the DC path share. */
#ifndef OBJRDMA_DC_H
#define OBJRDMA_DC_H

#include "conn/conn.h"

/* Fixed for the target's life, before any peer is known. */
typedef struct {
    struct ibv_ah_attr source; /* the port's side of an address */
    enum ibv_mtu mtu;
    uint16_t pkey_index;
    uint8_t max_reads;
} objrdma_dc_attr_t;

typedef struct {
    objrdma_txq_t txq;   /* `txq.conn` holds it, or is NULL */
    uint64_t turn_start; /* the holder's requests are those after this one */
    bool is_unused;      /* handed to a waiter that has not been served yet */
    bool holder_wants_more;
    bool needs_reset;
    ucs_list_link_t node;
} objrdma_dci_t;

typedef struct {
    objrdma_path_t super;
    objrdma_iface_t *iface;
    objrdma_dc_attr_t attr;
    struct ibv_qp *target;
    objrdma_pool_t signs; /* under the connection manager's lock */

    unsigned num_initiators;
    unsigned max_initiators;
    ucs_list_link_t free;    /* initiators */
    ucs_list_link_t held;    /* initiators, longest held first */
    ucs_list_link_t waiters; /* connections */
    unsigned stalled_looks;  /* at the waiters, since an initiator last changed hands */
    double next_look;
} objrdma_dc_t;

static inline objrdma_dc_t *objrdma_dc_of(objrdma_path_t *path)
{
    return ucs_container_of(path, objrdma_dc_t, super);
}

/* target.c */
ucs_status_t objrdma_dc_open_target(objrdma_dc_t *dc, objrdma_fault_t *fault);

/* The port's side of an address. Its GID may have another index by now than the target has. */
struct ibv_ah_attr objrdma_dc_source_now(const objrdma_dc_t *dc);

/* initiator.c */

/* The first one also finds out what initiators can do. */
ucs_status_t objrdma_dci_create(objrdma_dc_t *dc, objrdma_dci_t **dci_p, objrdma_fault_t *fault);
void objrdma_dci_destroy(objrdma_dc_t *dc, objrdma_dci_t *dci);

/* Drops all of its requests. When this returns, the device touches none of their buffers. */
void objrdma_dci_stop(objrdma_dci_t *dci);

/* Makes a stopped initiator as good as new, or replaces its queue pair. */
ucs_status_t objrdma_dci_restart(objrdma_dc_t *dc, objrdma_dci_t *dci, objrdma_fault_t *fault);

/* pool.c */
unsigned objrdma_dc_grant(objrdma_conn_t *conn);
void objrdma_dc_settle(objrdma_conn_t *conn);
bool objrdma_dc_halt(objrdma_conn_t *conn);
void objrdma_dc_silence(objrdma_conn_t *conn);
void objrdma_dc_detach(objrdma_conn_t *conn);

#endif
