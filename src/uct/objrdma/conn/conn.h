/* The worker's side of a connection, shared by all of an iface's endpoints to one peer. */
#ifndef OBJRDMA_CONN_H
#define OBJRDMA_CONN_H

#include "iface/iface.h"
#include "queue/txq.h"

/* How long a forced close waits for work in flight before it gives up the connection. */
#define OBJRDMA_CLOSE_GRACE 1.0

typedef enum {
    OBJRDMA_CONN_WAIT_CM,
    OBJRDMA_CONN_WAIT_FIRST, /* iWARP: the dialler must send first */
    OBJRDMA_CONN_READY,
    OBJRDMA_CONN_WAIT_GOODBYE, /* our last frame is on its way */
    OBJRDMA_CONN_WAIT_DRAIN,   /* over; the device is flushing the send queue */
    OBJRDMA_CONN_WAIT_LINGER,  /* reported; the device may still hold shared receive buffers */
    OBJRDMA_CONN_DOWN
} objrdma_conn_state_t;

/* What the connection itself has to send, in this order. */
enum {
    OBJRDMA_SEND_CREDIT = 1 << 0,
    OBJRDMA_SEND_IDLE = 1 << 1,
    OBJRDMA_SEND_RETIRE = 1 << 2,
    OBJRDMA_SEND_FINAL = 1 << 3,
    OBJRDMA_SEND_PROBE = 1 << 4,
    OBJRDMA_SEND_PROOF = 1 << 5 /* a marker, unless one like it is the last thing in flight */
};

/* When a request is given to the device. */
typedef enum {
    OBJRDMA_POST_NOW,
    OBJRDMA_POST_FIRST, /* now, and it starts a batch */
    OBJRDMA_POST_LATER  /* when the batch ends */
} objrdma_posting_t;

/* A DC connection's keepalive. */
typedef struct {
    ucs_list_link_t node;      /* waiting, in turn, or following */
    ucs_list_link_t followers; /* connections to its host, which get its turn next */
    uint64_t completed_at_look;
    uint8_t ticks; /* since its turn began, or since its last answer */
    bool is_unanswered;
    bool has_turn;
    bool is_late;
} objrdma_probe_t;

struct objrdma_conn {
    objrdma_txq_t *txq;    /* NULL while it has none */
    unsigned burst;        /* requests that may go unsignalled, with no further check */
    unsigned credits;      /* active messages that the peer has room for */
    unsigned owed;         /* credits to give back */
    objrdma_frame_t frame; /* the header of all that it sends, but for the type and the count */
    unsigned quick_length; /* up to which a request can be posted inline and at once */
    objrdma_posting_t posting;
    bool has_written; /* since the last remote flush */
    bool needs_fence;
    bool fences_pending; /* a fence came while requests were pending, so each fetch is fenced */
    bool is_dispatching;
    bool is_out_of_slots;
    uint8_t to_send;
    objrdma_conn_state_t state;

    objrdma_held_t *bundle; /* the last request, if it is held and still takes messages */
    objrdma_frame_t *bundle_end;
    unsigned bundle_room; /* 0 without a bundle */
    unsigned num_bundled; /* messages, ever */

    objrdma_rxq_t *ring;  /* NULL with a shared receive queue */
    uint32_t qp_num;      /* that its frames must arrive on; 0 for any */
    unsigned window;      /* all credits that the peer holds or is owed */
    unsigned half_window; /* so many go back in a frame of their own */
    unsigned unposted;    /* credits that wait for their ring buffers to be posted */
    double credited_at;
    uint16_t num_received;
    uint16_t num_granted; /* all credits that the peer has ever given */

    bool said_idle, heard_idle, said_retire, heard_retire;
    bool awaits_first; /* outlasts OBJRDMA_CONN_WAIT_FIRST if that message never comes */
    bool has_departed; /* one side closed it in good order */
    bool has_lost_data;
    bool is_logged;
    bool host_is_silent; /* on DC: so another connection found, and none has been answered since */
    uint8_t silent_ticks;
    double deadline; /* of the state that it waits in */

    objrdma_iface_t *iface;
    objrdma_peer_t *peer;
    objrdma_import_t *import; /* NULL unless it leads to a token's target */
    objrdma_path_t *path;     /* NULL unless it has a link */

    ucs_list_link_t eps;
    ucs_list_link_t waiting_eps;   /* with pending requests */
    ucs_list_link_t cancelled_eps; /* whose cancelling flush has not ended */
    ucs_list_link_t node, scheduled_node, starved_node, unflushed_node, timed_node, path_node,
        batching_node;
    objrdma_probe_t probe;
};

/* conn.c */

/* Returns the connection to share with other endpoints, or NULL if memory is short. */
objrdma_conn_t *objrdma_conn_to(objrdma_iface_t *iface, const objrdma_address_t *address,
                                objrdma_import_t *import);
void objrdma_conn_take_notices(objrdma_iface_t *iface);

/* Has the next progress call serve the connection. */
static inline void objrdma_conn_schedule(objrdma_conn_t *conn)
{
    objrdma_enlist(&conn->iface->scheduled, &conn->scheduled_node);
    conn->iface->under_way |= OBJRDMA_HAS_CHORES;
    objrdma_iface_wake(conn->iface);
}

void objrdma_conn_schedule_at(objrdma_conn_t *conn, double time);

/* Runs user callbacks, and may free the connection. */
void objrdma_conn_serve(objrdma_conn_t *conn);
void objrdma_conn_destroy(objrdma_conn_t *conn);

/* send.c */

/* Returns the flags of the one request that the caller must now post, or -1. */
int objrdma_conn_reserve_slowly(objrdma_conn_t *conn);
bool objrdma_conn_can_send_anything(objrdma_conn_t *conn);
void objrdma_conn_end_burst(objrdma_conn_t *conn);
void objrdma_conn_starve(objrdma_conn_t *conn);
void objrdma_conn_post_failed(objrdma_conn_t *conn, int error);

/* Posts a read of no bytes, or of one from the peer's landing. False if there is no slot. */
bool objrdma_conn_post_marker(objrdma_conn_t *conn, bool reads_a_byte);
void objrdma_conn_post_reserved_marker(objrdma_conn_t *conn, unsigned flags, bool reads_a_byte);
void objrdma_conn_post_last_marker(objrdma_conn_t *conn);

/* retire.c */

/* Ends the operations that have succeeded, and frees their slots. */
void objrdma_conn_retire(objrdma_conn_t *conn);

/* Ends the rest, once the device has finished with them. */
void objrdma_conn_retire_failed(objrdma_conn_t *conn);

/* Ends an endpoint's operations early. The device must be done with its zero-copy buffers. */
void objrdma_conn_cancel_ops(objrdma_conn_t *conn, const struct objrdma_ep *ep);
bool objrdma_conn_has_ops_of(const objrdma_conn_t *conn, const struct objrdma_ep *ep);
bool objrdma_conn_uses_buffers_of(const objrdma_conn_t *conn, const struct objrdma_ep *ep);

/* control.c */
void objrdma_conn_request(objrdma_conn_t *conn, unsigned what);
void objrdma_conn_send_control(objrdma_conn_t *conn);
bool objrdma_conn_handle_control(objrdma_conn_t *conn, objrdma_frame_t frame);

/* Moves the exchange of goodbyes on, if no endpoint is left. */
void objrdma_conn_check_idle(objrdma_conn_t *conn);
void objrdma_conn_say_goodbye(objrdma_conn_t *conn);

/* keepalive.c */

/* One of the OBJRDMA_TICKS_PER_TIMEOUT steps of the keepalive. */
#define OBJRDMA_TICKS_PER_TIMEOUT 8
void objrdma_conn_tick(objrdma_conn_t *conn);

/* DC's keepalive: a read of the peer's sign for this connection. */
bool objrdma_conn_send_probe(objrdma_conn_t *conn);
void objrdma_conn_probe_answered(objrdma_conn_t *conn);

/* The device has given up on this peer. DC connections to its host need not each find that out. */
void objrdma_conn_suspect_host(const objrdma_conn_t *conn);

/* probe_turns.c */
void objrdma_probe_ask_for_turn(objrdma_conn_t *conn);
void objrdma_probe_give_up_turn(objrdma_conn_t *conn); /* though it is still unanswered */
void objrdma_conn_stop_probing(objrdma_conn_t *conn);
void objrdma_probes_look(objrdma_iface_t *iface);

/* end.c */

/* Stops the traffic. Operations and endpoints hear of it from progress. The first fault stands. */
void objrdma_conn_end(objrdma_conn_t *conn, const objrdma_fault_t *fault);
void objrdma_conn_end_by_completion(objrdma_conn_t *conn, enum ibv_wc_status status);

/* Ends it and returns only when the device has let go of its buffers. */
void objrdma_conn_abort(objrdma_conn_t *conn, const objrdma_fault_t *fault);
void objrdma_conn_serve_ended(objrdma_conn_t *conn);

static inline bool objrdma_conn_has_ended(const objrdma_conn_t *conn)
{
    return conn->state >= OBJRDMA_CONN_WAIT_DRAIN;
}

static inline bool objrdma_conn_may_post(const objrdma_conn_t *conn)
{
    return conn->state == OBJRDMA_CONN_READY || conn->state == OBJRDMA_CONN_WAIT_GOODBYE;
}

static inline bool objrdma_conn_has_pending(const objrdma_conn_t *conn)
{
    return conn->is_dispatching || !objrdma_list_is_empty(&conn->waiting_eps);
}

static inline objrdma_link_t *objrdma_conn_link(const objrdma_conn_t *conn)
{
    return conn->peer->link;
}

#endif
