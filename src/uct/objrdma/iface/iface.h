/* An interface: one port of a device, used by one worker. */
#ifndef OBJRDMA_IFACE_H
#define OBJRDMA_IFACE_H

#include "cm/cm.h"
#include "md/md.h"
#include "queue/stage.h"

#define OBJRDMA_POLL_BATCH 16

/* What the iface advertises. Frame headers are not counted. */
typedef struct {
    size_t always_inline; /* on both paths */
    size_t put_short;
    size_t am;
    size_t am_header;
    size_t bundled; /* the longest message that shares a send */
    size_t bcopy;
    size_t zcopy;
    size_t iov;
    size_t get_iov;
    bool has_atomics;
} objrdma_limits_t;

/* The keepalives of DC connections. */
typedef struct {
    ucs_list_link_t waiting, in_turn;
    unsigned num_turns, num_late;
    unsigned num_stuck;        /* unanswered, and past their turn */
    bool lacks_initiators;     /* the device has refused an extra one */
    unsigned extra_initiators; /* that the pool may have for them, beyond its own limit */
    double look_at;            /* for late ones, while others wait */
} objrdma_probes_t;

/* What a progress call may find under way. They share a byte, so that an idle call tests once. */
enum {
    OBJRDMA_IN_BATCH = 1 << 0,
    OBJRDMA_IN_PROGRESS = 1 << 1,
    OBJRDMA_HAS_CHORES = 1 << 2 /* set whenever `arrived` or `scheduled` is not empty */
};

/* Only `bell`, `queues` and `cm` are shared with the async thread. */
struct objrdma_iface {
    objrdma_abi_iface_t super;
    objrdma_limits_t limits;
    bool has_am_zcopy;

    objrdma_pool_t buffers; /* of objrdma_op_t, with a send buffer each */
    objrdma_pool_t ops;     /* of objrdma_op_t, without */
    unsigned cq_room;       /* the requests that may still be granted */
    unsigned num_fetches;   /* reads and atomics in flight */

    const struct ibv_wc *polled, *polled_end;       /* the completions that are not yet recorded */
    objrdma_buffer_t *arrived, **last_arrived_link; /* of objrdma_rx_t, to be delivered */
    objrdma_map_t conns_by_id;
    objrdma_map_t conns_by_ring;
    objrdma_map_t txqs_by_id;
    unsigned extra_credits; /* granted on the shared queue beyond the first windows */
    unsigned first_depth;

    ucs_list_link_t conns;
    ucs_list_link_t scheduled; /* for the next progress call */
    ucs_list_link_t starved;   /* waiting for send buffers or `cq_room` */
    ucs_list_link_t unflushed; /* may have sent, or queued a send, since the last iface flush */
    ucs_list_link_t timed;     /* to be scheduled when the alarm rings */
    ucs_list_link_t batching;  /* that hold their requests back */
    double alarm_at;
    double tick_at;
    struct objrdma_ep *dispatching; /* set to NULL if a callback destroys it */
    struct objrdma_ep *next_ep;     /* zeroed, or NULL */

    uint8_t under_way;
    bool is_nested; /* a callback has called progress */
    bool may_have_pending;
    bool is_armed;
    bool is_closing;
    int epoll_fd;
    bool hears_bell; /* the epoll set does, from the first arming on */
    objrdma_bell_t bell;
    objrdma_device_user_t device_user;
    objrdma_queues_t queues;
    objrdma_cm_t cm;
    struct ibv_wc completions[OBJRDMA_POLL_BATCH];
    objrdma_stage_t stage;
    objrdma_probes_t probes;
};

static inline objrdma_iface_t *objrdma_iface_of(uct_iface_h iface)
{
    return (objrdma_iface_t *)iface;
}

/* iface.c */
ucs_status_t objrdma_iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                                const uct_iface_config_t *config, uct_iface_h *iface_p);

/* query.c */
void objrdma_iface_set_limits(objrdma_iface_t *iface);
ucs_status_t objrdma_iface_query(uct_iface_h tl_iface, uct_iface_attr_t *attr);
ucs_status_t objrdma_iface_get_address(uct_iface_h tl_iface, uct_iface_addr_t *address);
ucs_status_t objrdma_iface_check_reach(const objrdma_iface_t *iface, const uct_iface_addr_t *bytes,
                                       objrdma_address_t *address, objrdma_fault_t *fault);

/* progress.c */
unsigned objrdma_iface_progress(uct_iface_h tl_iface);

/* The rest of a progress call whose poll has given `count` completions. */
unsigned objrdma_iface_finish_progress(objrdma_iface_t *iface, unsigned count);

/* Posts what is held, and hears the device and the connection manager. Runs no user callback. */
void objrdma_iface_collect(objrdma_iface_t *iface);

/* Both make sure that a sleeping worker comes back for progress. */
void objrdma_iface_wake_at(objrdma_iface_t *iface, double time);

static inline void objrdma_iface_wake(objrdma_iface_t *iface)
{
    if (ucs_unlikely(iface->is_armed)) {
        iface->is_armed = false;
        objrdma_bell_ring(&iface->bell);
    }
}

static inline bool objrdma_iface_has_chores(const objrdma_iface_t *iface)
{
    return iface->arrived != NULL || !objrdma_list_is_empty(&iface->scheduled);
}

static inline bool objrdma_iface_has_work(const objrdma_iface_t *iface)
{
    return objrdma_iface_has_chores(iface) || objrdma_bell_has_rung(&iface->bell);
}

/* Whoever sees work done arms again before sleeping. */
static inline void objrdma_iface_start_progress(objrdma_iface_t *iface)
{
    iface->is_armed = false;
    iface->under_way = OBJRDMA_IN_PROGRESS;
}

/* receive.c */
void objrdma_iface_deliver(objrdma_iface_t *iface);

/* All of a progress call that found nothing under way, and then polled `count` completions. */
unsigned objrdma_iface_deliver_polled(objrdma_iface_t *iface, unsigned count);

/* event.c */
ucs_status_t objrdma_iface_open_events(objrdma_iface_t *iface, objrdma_fault_t *fault);
void objrdma_iface_close_events(objrdma_iface_t *iface);
ucs_status_t objrdma_iface_event_fd_get(uct_iface_h tl_iface, int *fd_p);
ucs_status_t objrdma_iface_event_arm(uct_iface_h tl_iface, unsigned events);

#endif
