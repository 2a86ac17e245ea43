/* The seam between the transport and its two paths, RC and DC. */
#ifndef OBJRDMA_PATH_H
#define OBJRDMA_PATH_H

#include "ext/table.h"
#include "queue/queues.h"

typedef struct objrdma_path objrdma_path_t;
typedef struct objrdma_link objrdma_link_t;
typedef struct objrdma_conn objrdma_conn_t;
typedef struct objrdma_iface objrdma_iface_t;

typedef struct {
    /* The handshake. These run on either thread, under the connection manager's lock. */

    /* Makes what a request or reply needs: sets the link's `qp_num` and the path's part of `hello`.
     */
    ucs_status_t (*open_link)(objrdma_path_t *path, objrdma_link_t *link, objrdma_fault_t *fault);

    /* The peer's hello has come. UCS_ERR_UNSUPPORTED says that this peer needs RC. */
    ucs_status_t (*connect_link)(objrdma_path_t *path, objrdma_link_t *link,
                                 objrdma_fault_t *fault);

    /* Undoes both, however far they got. May be called twice. */
    void (*close_link)(objrdma_path_t *path, objrdma_link_t *link);

    /* Traffic. These run on the worker. */

    /* Returns false if memory is short. */
    bool (*attach)(objrdma_conn_t *conn);

    /* How many requests the connection may post now. If any, its `txq` is set. */
    unsigned (*grant)(objrdma_conn_t *conn);

    /* The connection has sent what it could for now. NULL where nobody else wants its queue. */
    void (*settle)(objrdma_conn_t *conn);

    /* Stops the traffic. Returns whether the send queue now flushes its requests. */
    bool (*halt)(objrdma_conn_t *conn);

    /* When this returns, the device touches none of the connection's buffers any more. */
    void (*silence)(objrdma_conn_t *conn);

    /* Takes back the send queue, whose operations have all ended. */
    void (*detach)(objrdma_conn_t *conn);

    void (*destroy)(objrdma_path_t *path);
} objrdma_path_ops_t;

struct objrdma_path {
    const objrdma_path_ops_t *ops;
    objrdma_queues_t *queues;
    objrdma_qp_caps_t caps;
    unsigned num_links; /* under the connection manager's lock */
};

ucs_status_t objrdma_rc_create(objrdma_queues_t *queues, objrdma_path_t **path_p,
                               objrdma_fault_t *fault);

/* UCS_ERR_UNSUPPORTED says that the device or this build has no DC. With no iface, it only listens.
 */
ucs_status_t objrdma_dc_create(objrdma_queues_t *queues, objrdma_iface_t *iface,
                               objrdma_path_t **path_p, objrdma_fault_t *fault);

/* Our DC target as a bare one, and a link to somebody else's. */
void objrdma_dc_describe_target(objrdma_path_t *path, objrdma_target_t *target);
ucs_status_t objrdma_dc_reach_target(objrdma_link_t *link, const objrdma_target_t *target,
                                     objrdma_fault_t *fault);

#endif
