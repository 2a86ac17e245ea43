/* An endpoint: a user's handle on the connection to one peer. */
#ifndef OBJRDMA_EP_H
#define OBJRDMA_EP_H

#include "conn/post.h"

/* Why a send may not go straight to the connection. */
enum {
    OBJRDMA_GATE_UNUSED = 1 << 0, /* it has no connection yet */
    OBJRDMA_GATE_QUEUED = 1 << 1, /* pending requests go first */
    OBJRDMA_GATE_ENDING = 1 << 2, /* used after its connection ended; the handler is due */
    OBJRDMA_GATE_CLOSED = 1 << 3, /* failed or cancelled: every call returns `status` */
    OBJRDMA_GATE_TURN = 1 << 4    /* the next call is that of the first pending request */
};

typedef struct objrdma_ep {
    uct_ep_t super;
    objrdma_conn_t *conn;
    uint8_t gate;
    ucs_status_t status;
    objrdma_address_t address;
    objrdma_import_t *import; /* NULL unless it leads to a token's target */
    uct_pending_req_t *pending, *last_pending;
    double cancel_deadline;
    uct_completion_t checks; /* those in flight that have no completion of the user's */
    ucs_list_link_t node, waiting_node, cancelled_node;
} objrdma_ep_t;

static inline objrdma_ep_t *objrdma_ep_of(uct_ep_h ep)
{
    return (objrdma_ep_t *)ep;
}

static inline objrdma_iface_t *objrdma_ep_iface(const objrdma_ep_t *ep)
{
    return objrdma_iface_of(ep->super.iface);
}

/* ep.c */
ucs_status_t objrdma_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p);
void objrdma_ep_destroy(uct_ep_h tl_ep);
bool objrdma_ep_leads_to(const objrdma_ep_t *ep, const uct_iface_addr_t *address);
/* Puts it, with its pending requests, on a connection to its peer. False if memory is short. */
bool objrdma_ep_connect(objrdma_ep_t *ep);
ucs_status_t objrdma_ep_open_gate(objrdma_ep_t *ep);

/* Returns UCS_ERR_NO_RESOURCE, and has the handler called if the connection has ended. */
ucs_status_t objrdma_ep_blocked(objrdma_ep_t *ep);
void objrdma_ep_fail(objrdma_ep_t *ep, ucs_status_t status);

/* Logs an argument that is over its limit. */
void objrdma_ep_refuse(const objrdma_ep_t *ep, const char *what, size_t value, size_t limit);

/* pending.c */
ucs_status_t objrdma_ep_pending_add(uct_ep_h tl_ep, uct_pending_req_t *request, unsigned flags);
void objrdma_ep_pending_purge(uct_ep_h tl_ep, uct_pending_purge_callback_t purge, void *arg);
void objrdma_ep_wait(objrdma_ep_t *ep);
void objrdma_ep_dispatch_pending(objrdma_conn_t *conn);

/* flush.c */
ucs_status_t objrdma_ep_flush(uct_ep_h tl_ep, unsigned flags, uct_completion_t *completion);
ucs_status_t objrdma_ep_fence(uct_ep_h tl_ep, unsigned flags);
ucs_status_t objrdma_ep_check(uct_ep_h tl_ep, unsigned flags, uct_completion_t *completion);
ucs_status_t objrdma_iface_flush(uct_iface_h tl_iface, unsigned flags,
                                 uct_completion_t *completion);
ucs_status_t objrdma_iface_fence(uct_iface_h tl_iface, unsigned flags);

/* cancel.c */
ucs_status_t objrdma_ep_cancel(objrdma_ep_t *ep, uct_completion_t *completion);
void objrdma_ep_serve_cancelled(objrdma_conn_t *conn);

/* Ends all of the endpoint's operations before it returns. */
void objrdma_ep_cancel_now(objrdma_ep_t *ep);

/* am.c */
ucs_status_t objrdma_ep_am_short(uct_ep_h tl_ep, uint8_t id, uint64_t header, const void *payload,
                                 unsigned length);
ucs_status_t objrdma_ep_am_short_iov(uct_ep_h tl_ep, uint8_t id, const uct_iov_t *iov,
                                     size_t count);
ssize_t objrdma_ep_am_bcopy(uct_ep_h tl_ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                            unsigned flags);
ucs_status_t objrdma_ep_am_zcopy(uct_ep_h tl_ep, uint8_t id, const void *header,
                                 unsigned header_length, const uct_iov_t *iov, size_t count,
                                 unsigned flags, uct_completion_t *completion);

/* rma.c */
ucs_status_t objrdma_ep_put_short(uct_ep_h tl_ep, const void *buffer, unsigned length,
                                  uint64_t address, uct_rkey_t rkey);
ssize_t objrdma_ep_put_bcopy(uct_ep_h tl_ep, uct_pack_callback_t pack, void *arg, uint64_t address,
                             uct_rkey_t rkey);
ucs_status_t objrdma_ep_put_zcopy(uct_ep_h tl_ep, const uct_iov_t *iov, size_t count,
                                  uint64_t address, uct_rkey_t rkey, uct_completion_t *completion);
ucs_status_t objrdma_ep_get_short(uct_ep_h tl_ep, void *buffer, unsigned length, uint64_t address,
                                  uct_rkey_t rkey);
ucs_status_t objrdma_ep_get_bcopy(uct_ep_h tl_ep, uct_unpack_callback_t unpack, void *arg,
                                  size_t length, uint64_t address, uct_rkey_t rkey,
                                  uct_completion_t *completion);
ucs_status_t objrdma_ep_get_zcopy(uct_ep_h tl_ep, const uct_iov_t *iov, size_t count,
                                  uint64_t address, uct_rkey_t rkey, uct_completion_t *completion);
ucs_status_t objrdma_ep_atomic_post(uct_ep_h tl_ep, unsigned opcode, uint64_t value,
                                    uint64_t address, uct_rkey_t rkey);
ucs_status_t objrdma_ep_atomic_fetch(uct_ep_h tl_ep, unsigned opcode, uint64_t value,
                                     uint64_t *result, uint64_t address, uct_rkey_t rkey,
                                     uct_completion_t *completion);
ucs_status_t objrdma_ep_atomic_cswap(uct_ep_h tl_ep, uint64_t compare, uint64_t swap,
                                     uint64_t address, uct_rkey_t rkey, uint64_t *result,
                                     uct_completion_t *completion);

/* A dispatched request gets one call through. What its completion sends must queue behind the rest.
 */
static inline bool objrdma_ep_waits_its_turn(objrdma_ep_t *ep)
{
    const bool waits =
        (ep->gate & (OBJRDMA_GATE_QUEUED | OBJRDMA_GATE_TURN)) == OBJRDMA_GATE_QUEUED;

    ep->gate &= ~OBJRDMA_GATE_TURN;
    return waits;
}

/* On success, `ep->conn` is set. */
static UCS_F_ALWAYS_INLINE ucs_status_t objrdma_ep_enter(objrdma_ep_t *ep)
{
    return ucs_likely(ep->gate == 0) ? UCS_OK : objrdma_ep_open_gate(ep);
}

static UCS_F_ALWAYS_INLINE ucs_status_t objrdma_ep_within(const objrdma_ep_t *ep, const char *what,
                                                          size_t value, size_t limit)
{
    if (ucs_likely(value <= limit)) {
        return UCS_OK;
    }
    objrdma_ep_refuse(ep, what, value, limit);
    return UCS_ERR_INVALID_PARAM;
}

/* Finds an op free in `pool` and reserves a request. Returns its flags, or -1. */
static UCS_F_ALWAYS_INLINE int objrdma_ep_reserve_op(objrdma_ep_t *ep, objrdma_pool_t *pool)
{
    return objrdma_conn_has_op(ep->conn, pool) ? objrdma_conn_reserve(ep->conn) : -1;
}

#endif
