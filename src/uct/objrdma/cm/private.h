/* What the connection manager's files share. All of it runs under the manager's lock. */
#ifndef OBJRDMA_CM_PRIVATE_H
#define OBJRDMA_CM_PRIVATE_H

#include "cm/cm.h"

/* How often to look whether a thread has come back from rdma_connect with an error. */
#define OBJRDMA_DIALLER_POLL_INTERVAL 0.01

/* An rdmacm event, copied so that it can be acknowledged before anything else is done. */
typedef struct {
    enum rdma_cm_event_type type;
    int status;
    struct rdma_cm_id *id;
    uint8_t reads_out;
    uint8_t reads_in;
    bool is_bare; /* it has no private data, or only padding */
    objrdma_hello_status_t parsed;
    objrdma_hello_t hello;
} objrdma_cm_event_t;

/* cm.c */
objrdma_hello_t objrdma_cm_hello(const objrdma_cm_t *cm, uint64_t peer_instance);
bool objrdma_cm_prefers_dc(const objrdma_cm_t *cm);
ucs_status_t objrdma_cm_create_id(objrdma_cm_t *cm, void *context, struct rdma_cm_id **id_p,
                                  objrdma_fault_t *fault);
void objrdma_cm_fail_all(objrdma_cm_t *cm, const char *event);

/* events.c */
ucs_status_t objrdma_cm_watch(objrdma_cm_t *cm, objrdma_fault_t *fault);
void objrdma_cm_unwatch(objrdma_cm_t *cm);
void objrdma_cm_wake_at(objrdma_cm_t *cm, double time);

/* peer.c */
objrdma_peer_t *objrdma_peer_create(objrdma_cm_t *cm, uint64_t instance, const objrdma_ip_t *ip);
void objrdma_peer_destroy(objrdma_cm_t *cm, objrdma_peer_t *peer);
void objrdma_peer_set_link(objrdma_cm_t *cm, objrdma_peer_t *peer, objrdma_link_t *link);
void objrdma_peer_up(objrdma_cm_t *cm, objrdma_peer_t *peer);

/* Frees a peer that the worker has never heard of. */
void objrdma_peer_down(objrdma_cm_t *cm, objrdma_peer_t *peer, const objrdma_fault_t *fault);

/* dial.c */
void objrdma_dial(objrdma_cm_t *cm, objrdma_peer_t *peer);
void objrdma_dial_again(objrdma_cm_t *cm, objrdma_peer_t *peer, const objrdma_fault_t *fault);
void objrdma_dial_handle(objrdma_cm_t *cm, objrdma_link_t *link, const objrdma_cm_event_t *event);
void objrdma_dial_unsent(objrdma_cm_t *cm, objrdma_link_t *link, int error);

/* listener.c */
ucs_status_t objrdma_listener_open(objrdma_cm_t *cm, objrdma_fault_t *fault);
void objrdma_listener_close(objrdma_cm_t *cm);
void objrdma_listener_handle_request(objrdma_cm_t *cm, const objrdma_cm_event_t *request);

#endif
