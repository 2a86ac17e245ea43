/*
 * The connection manager of an iface. UCX's async thread runs both sides of every handshake, so
 * peers can connect to a worker that makes no progress. The worker learns the outcomes as notices.
 */
#ifndef OBJRDMA_CM_H
#define OBJRDMA_CM_H

#include "base/bell.h"
#include "base/map.h"
#include "cm/link.h"

typedef enum {
    OBJRDMA_PEER_CONNECTING,
    OBJRDMA_PEER_UP,
    OBJRDMA_PEER_DOWN
} objrdma_peer_state_t;

/*
 * The manager's record of one connection, guarded by its lock. The worker may read `id` at any
 * time, `link` once told that the peer came up, and `fault` once told that it is down.
 */
struct objrdma_peer {
    uint32_t id;
    objrdma_peer_state_t state;
    objrdma_link_t *link; /* NULL between attempts */
    uint64_t instance;
    objrdma_ip_t ip; /* its listener if `is_wanted`, else where it dialled from */
    bool is_wanted;  /* an endpoint here uses it */
    bool is_import;  /* it is an exporter or a bare DC target, and serves one endpoint */
    bool came_up;
    bool refuses_dc;
    bool asks_for_dc;
    uint8_t num_retries;
    double deadline;
    double redial_at;
    objrdma_fault_t fault;
    ucs_list_link_t connecting_node;
    ucs_list_link_t notice_node;
    objrdma_conn_t *conn; /* these two are the owner's; the manager never looks */
    ucs_list_link_t owner_node;
};

typedef struct {
    objrdma_peer_t *peer;
    bool came_up;
    bool is_down;
} objrdma_notice_t;

struct objrdma_cm {
    pthread_mutex_t lock;
    objrdma_queues_t *queues;
    objrdma_path_t *rc;
    objrdma_path_t *dc; /* or NULL */
    objrdma_bell_t *bell;
    objrdma_address_t address;

    struct rdma_event_channel *channel;
    struct rdma_cm_id *listener; /* NULL once it refuses new peers */
    objrdma_map_t by_instance;   /* the connection that a new endpoint to an instance would share */
    ucs_list_link_t connecting;
    ucs_list_link_t notices;
    ucs_list_link_t discarded; /* links */
    objrdma_fault_t fatal;     /* its status is UCS_OK while the device works */
    uint64_t num_bad_hellos;
    uint64_t num_bad_frames; /* the worker's */

    int timer_fd;
    double timer_at;
    double alarm_at;
};

/* `iface` is NULL for an exporter. Close the paths even if this fails. */
ucs_status_t objrdma_cm_open_paths(objrdma_cm_t *cm, objrdma_queues_t *queues,
                                   objrdma_iface_t *iface, objrdma_fault_t *fault);
void objrdma_cm_close_paths(objrdma_cm_t *cm);

/* Call with the paths open and `bell` set. */
ucs_status_t objrdma_cm_open(objrdma_cm_t *cm, objrdma_fault_t *fault);

/* Refuses new peers and gives up all handshakes. */
void objrdma_cm_stop(objrdma_cm_t *cm);

/* Whether no disconnect waits for its answer. */
bool objrdma_cm_is_quiet(objrdma_cm_t *cm);

/* After objrdma_cm_stop, and once the worker has released every peer that it was told of. */
void objrdma_cm_close(objrdma_cm_t *cm);

/* Returns the connection to share, or makes a new one, as always for a token's `target`. NULL if
 * memory is short. */
objrdma_peer_t *objrdma_cm_connect(objrdma_cm_t *cm, const objrdma_address_t *address,
                                   const objrdma_target_t *target);

bool objrdma_cm_next_notice(objrdma_cm_t *cm, objrdma_notice_t *notice);

/* Data has come for a connection or queue `id`, which proves its handshake complete. */
void objrdma_cm_confirm(objrdma_cm_t *cm, uint32_t id);

/* New endpoints will not share this connection. */
void objrdma_cm_retire(objrdma_cm_t *cm, objrdma_peer_t *peer);

/* Takes the peer down for this reason, unless it is down already. */
void objrdma_cm_disconnect(objrdma_cm_t *cm, objrdma_peer_t *peer, const objrdma_fault_t *fault);

/* Closes the link of a peer that is down. Its fault stays readable until it is released. */
void objrdma_cm_drop_link(objrdma_cm_t *cm, objrdma_peer_t *peer);
void objrdma_cm_release(objrdma_cm_t *cm, objrdma_peer_t *peer);

/* Every connection fails, now and later. Any thread may call it. */
void objrdma_cm_fail_device(objrdma_cm_t *cm, const char *event);
bool objrdma_cm_device_fault(objrdma_cm_t *cm, objrdma_fault_t *fault);

/* incidents.c. The counts are in the lines that these log. */
void objrdma_cm_count_bad_hello(objrdma_cm_t *cm, const objrdma_ip_t *caller, const char *cause);
void objrdma_cm_count_bad_frame(objrdma_cm_t *cm, const char *cause);
void objrdma_cm_log_device_failure(const objrdma_cm_t *cm, const char *event);

/* Rings the bell at `time`, in place of any alarm set before. */
void objrdma_cm_set_alarm(objrdma_cm_t *cm, double time);

#endif
