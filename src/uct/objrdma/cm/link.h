/* One rdmacm id and what its path made for it: a single attempt to connect, or the one that won. */
#ifndef OBJRDMA_LINK_H
#define OBJRDMA_LINK_H

#include "cm/hello.h"
#include "md/qpn.h"
#include "path.h"

#include <rdma/rdma_cma.h>

typedef struct objrdma_cm objrdma_cm_t;
typedef struct objrdma_peer objrdma_peer_t;

typedef enum {
    OBJRDMA_LINK_WAIT_ADDRESS,
    OBJRDMA_LINK_WAIT_ROUTE,
    OBJRDMA_LINK_WAIT_REPLY,
    OBJRDMA_LINK_WAIT_CONFIRM, /* we have accepted */
    OBJRDMA_LINK_UP,
    OBJRDMA_LINK_WAIT_DISCONNECT,
    OBJRDMA_LINK_ENDED /* the other CM has forgotten it, or never knew it */
} objrdma_link_state_t;

struct objrdma_link {
    struct rdma_cm_id *id;
    objrdma_peer_t *peer; /* NULL once it is discarded and only waits for its last event */
    objrdma_path_t *path;
    objrdma_link_state_t state;
    bool is_dialler;
    uint8_t reads_out; /* the depths that we offer or accept */
    uint8_t reads_in;
    uint32_t qp_num;
    objrdma_hello_t hello;
    objrdma_hello_t peer_hello;

    uint32_t queue_id; /* RC */
    unsigned queue_len;
    struct ibv_qp *qp;
    objrdma_rxq_t *ring;

    objrdma_qpn_t *qpn; /* DC */
    struct ibv_ah *ah;
    objrdma_buffer_t *sign; /* holds an objrdma_sign_t */

    struct objrdma_dialler *dialler; /* while a thread is inside rdma_connect */
    ucs_list_link_t discarded_node;
    double discard_deadline;
};

/* A DC link's landing. It shows whether the connection still exists, which a DC target does not. */
typedef struct {
    uint32_t ours;   /* our connection id, big-endian; 0 once the link has closed */
    uint32_t theirs; /* the peer's, as the last keepalive read it */
} objrdma_sign_t;

static inline objrdma_sign_t *objrdma_link_sign(const objrdma_link_t *link)
{
    return (objrdma_sign_t *)link->sign->data;
}

static inline bool objrdma_link_is_import(const objrdma_link_t *link)
{
    return link->hello.flags & OBJRDMA_HELLO_FLAG_IMPORT;
}

static inline bool objrdma_link_has_frames(const objrdma_link_t *link)
{
    return !objrdma_link_is_import(link) && !link->path->queues->is_passive;
}

/* Everything here runs under the connection manager's lock. */

objrdma_link_t *objrdma_link_create(objrdma_cm_t *cm, objrdma_path_t *path,
                                    const objrdma_peer_t *peer);

/* Closes the link now, or as soon as the other CM has answered. */
void objrdma_link_discard(objrdma_cm_t *cm, objrdma_link_t *link);
void objrdma_link_destroy(objrdma_cm_t *cm, objrdma_link_t *link);

void objrdma_link_disconnect(objrdma_link_t *link);

/* What rdmacm knows for the step to `attr->qp_state`. UCS_ERR_CONNECTION_RESET if the peer left. */
ucs_status_t objrdma_link_qp_attr(const objrdma_link_t *link, struct ibv_qp_attr *attr, int *mask_p,
                                  objrdma_fault_t *fault);

/* `wire` receives the packed hello, and must live as long as the result. */
struct rdma_conn_param objrdma_link_params(const objrdma_link_t *link, objrdma_hello_t *wire);

/* Sends the request and returns an errno value. On iWARP it may fail later: see
 * objrdma_link_connect_error. */
int objrdma_link_connect(objrdma_link_t *link);

/* The errno value of a request that could not be sent, once that is known, else 0. */
int objrdma_link_connect_error(objrdma_link_t *link);

#endif
