/* Put, get and atomics. None needs a credit, or any progress at the target. */
#include "base/clock.h"
#include "ep/iov.h"

static UCS_F_ALWAYS_INLINE objrdma_request_t request_to(enum ibv_wr_opcode opcode, uint64_t address,
                                                        uct_rkey_t rkey, int flags)
{
    return (objrdma_request_t){
        .opcode = opcode, .flags = flags, .remote_address = address, .rkey = (uint32_t)rkey};
}

/* Both are about the request that is posted next. */
static UCS_F_ALWAYS_INLINE void note_write(objrdma_conn_t *conn)
{
    conn->txq->last_write = conn->txq->posted + 1;
    conn->has_written = true;
}

static UCS_F_ALWAYS_INLINE void note_fetch(objrdma_conn_t *conn)
{
    conn->txq->last_fetch = conn->txq->posted + 1;
    ++conn->iface->num_fetches;
    if (ucs_unlikely(conn->fences_pending)) {
        conn->needs_fence = true;
        objrdma_conn_end_burst(conn);
    }
}

static UCS_F_NOINLINE ucs_status_t put_short_slowly(objrdma_ep_t *ep, const void *buffer,
                                                    unsigned length, uint64_t address,
                                                    uct_rkey_t rkey)
{
    if (ucs_unlikely(length == 0)) {
        /* It finds a dead peer, as on UCX's own RC. Its key may be void, so it is no write. */
        return objrdma_ep_check(&ep->super, 0, NULL);
    }
    OBJRDMA_TRY(objrdma_ep_within(ep, "the put_short length", length,
                                  objrdma_ep_iface(ep)->limits.put_short));
    OBJRDMA_TRY(objrdma_ep_enter(ep));

    objrdma_conn_t *conn = ep->conn;
    const int flags = objrdma_conn_reserve_copy(conn, length);
    if (ucs_unlikely(flags < 0)) {
        return objrdma_ep_blocked(ep);
    }

    note_write(conn);
    objrdma_conn_post_copy(conn, buffer, length,
                           request_to(IBV_WR_RDMA_WRITE, address, rkey, flags));
    return UCS_OK;
}

ucs_status_t objrdma_ep_put_short(uct_ep_h tl_ep, const void *buffer, unsigned length,
                                  uint64_t address, uct_rkey_t rkey)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    objrdma_conn_t *conn = ep->conn;

    if (ucs_unlikely(ep->gate != 0 || !objrdma_conn_is_quick(conn, length))) {
        return put_short_slowly(ep, buffer, length, address, rkey);
    }
    note_write(conn);
    objrdma_conn_post_quickly(conn, buffer, length,
                              request_to(IBV_WR_RDMA_WRITE, address, rkey, 0));
    return UCS_OK;
}

ssize_t objrdma_ep_put_bcopy(uct_ep_h tl_ep, uct_pack_callback_t pack, void *arg, uint64_t address,
                             uct_rkey_t rkey)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    objrdma_pool_t *buffers = &objrdma_ep_iface(ep)->buffers;

    OBJRDMA_TRY(objrdma_ep_enter(ep));
    const int flags = objrdma_ep_reserve_op(ep, buffers);
    if (ucs_unlikely(flags < 0)) {
        return objrdma_ep_blocked(ep);
    }

    objrdma_op_t *op = objrdma_op_get(buffers, OBJRDMA_OP_BUFFER, NULL, NULL);
    const size_t length = pack(op->buffer.data, arg);

    if (ucs_unlikely(length == 0)) {
        /* The key of an empty put may be void, and the slot is taken, so a marker fills it. */
        objrdma_pool_put(buffers, &op->buffer);
        objrdma_conn_post_reserved_marker(ep->conn, flags, false);
        return 0;
    }

    note_write(ep->conn);
    objrdma_conn_post_buffer(ep->conn, op, length,
                             request_to(IBV_WR_RDMA_WRITE, address, rkey, flags));
    return (ssize_t)length;
}

static UCS_F_ALWAYS_INLINE ucs_status_t post_zcopy(objrdma_ep_t *ep, objrdma_request_t request,
                                                   const uct_iov_t *iov, size_t count,
                                                   uct_completion_t *completion)
{
    const bool is_get = request.opcode == IBV_WR_RDMA_READ;
    objrdma_iface_t *iface = objrdma_ep_iface(ep);
    objrdma_sge_list_t list;

    list.count = 0;
    list.length = 0;
    OBJRDMA_TRY(objrdma_sge_list_add(&list, ep, iov, count,
                                     is_get ? iface->limits.get_iov : iface->limits.iov,
                                     iface->limits.zcopy));
    if (list.length == 0) {
        return UCS_OK;
    }
    OBJRDMA_TRY(objrdma_ep_enter(ep));

    const int flags = objrdma_ep_reserve_op(ep, &iface->ops);
    if (ucs_unlikely(flags < 0)) {
        return objrdma_ep_blocked(ep);
    }

    objrdma_conn_t *conn = ep->conn;
    objrdma_op_t *op = objrdma_op_get(
        &iface->ops, is_get ? OBJRDMA_OP_GET_ZCOPY : OBJRDMA_OP_PUT_ZCOPY, ep, completion);

    if (is_get) {
        note_fetch(conn);
    } else {
        note_write(conn);
    }
    request.flags = flags | IBV_SEND_SIGNALED;
    request.entries = list.entries;
    request.num_entries = list.count;
    objrdma_txq_add_op(conn->txq, op, conn->txq->posted + 1);
    objrdma_conn_post(conn, &request);
    return UCS_INPROGRESS;
}

ucs_status_t objrdma_ep_put_zcopy(uct_ep_h tl_ep, const uct_iov_t *iov, size_t count,
                                  uint64_t address, uct_rkey_t rkey, uct_completion_t *completion)
{
    return post_zcopy(objrdma_ep_of(tl_ep), request_to(IBV_WR_RDMA_WRITE, address, rkey, 0), iov,
                      count, completion);
}

ucs_status_t objrdma_ep_get_zcopy(uct_ep_h tl_ep, const uct_iov_t *iov, size_t count,
                                  uint64_t address, uct_rkey_t rkey, uct_completion_t *completion)
{
    return post_zcopy(objrdma_ep_of(tl_ep), request_to(IBV_WR_RDMA_READ, address, rkey, 0), iov,
                      count, completion);
}

/* Posts a read or an atomic whose result `unpack` takes from a send buffer. */
static UCS_F_ALWAYS_INLINE ucs_status_t post_fetch(objrdma_ep_t *ep, objrdma_request_t request,
                                                   size_t length, uct_unpack_callback_t unpack,
                                                   void *arg, uct_completion_t *completion)
{
    objrdma_pool_t *buffers = &objrdma_ep_iface(ep)->buffers;

    OBJRDMA_TRY(objrdma_ep_enter(ep));
    const int flags = objrdma_ep_reserve_op(ep, buffers);
    if (ucs_unlikely(flags < 0)) {
        return objrdma_ep_blocked(ep);
    }

    objrdma_conn_t *conn = ep->conn;
    objrdma_op_t *op = objrdma_op_get(buffers, OBJRDMA_OP_FETCH, ep, completion);
    struct ibv_sge sink = {(uintptr_t)op->buffer.data, length, op->buffer.lkey};

    op->length = length;
    op->unpack = unpack;
    op->unpack_arg = arg;
    note_fetch(conn);
    if (objrdma_opcode_is_atomic(request.opcode)) {
        note_write(conn);
    }
    request.flags = flags | IBV_SEND_SIGNALED;
    request.entries = &sink;
    request.num_entries = 1;
    objrdma_txq_add_op(conn->txq, op, conn->txq->posted + 1);
    objrdma_conn_post(conn, &request);
    return UCS_INPROGRESS;
}

static void copy_result(void *target, const void *data, size_t length)
{
    memcpy(target, data, length);
}

ucs_status_t objrdma_ep_get_bcopy(uct_ep_h tl_ep, uct_unpack_callback_t unpack, void *arg,
                                  size_t length, uint64_t address, uct_rkey_t rkey,
                                  uct_completion_t *completion)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);

    OBJRDMA_TRY(
        objrdma_ep_within(ep, "the get_bcopy length", length, objrdma_ep_iface(ep)->limits.bcopy));
    if (length == 0) {
        return UCS_OK;
    }
    return post_fetch(ep, request_to(IBV_WR_RDMA_READ, address, rkey, 0), length, unpack, arg,
                      completion);
}

/* UCT defines a short get as done when it returns, so it waits. UCP never uses it on a network. */
ucs_status_t objrdma_ep_get_short(uct_ep_h tl_ep, void *buffer, unsigned length, uint64_t address,
                                  uct_rkey_t rkey)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    objrdma_iface_t *iface = objrdma_ep_iface(ep);

    OBJRDMA_TRY(objrdma_ep_within(ep, "the get_short length", length, iface->limits.put_short));
    const ucs_status_t status =
        objrdma_ep_get_bcopy(tl_ep, NULL, NULL, length, address, rkey, NULL);
    if (status != UCS_INPROGRESS) {
        return status;
    }

    const objrdma_conn_t *conn = ep->conn;
    const objrdma_op_t *op = objrdma_txq_last_op(conn->txq);
    /* A silent peer ends the connection sooner. This is for messages ahead that wait for progress.
     */
    const double deadline = objrdma_now() + 2 * iface->queues.settings.timeout;

    while (conn->txq->completed < op->sn) {
        if (objrdma_conn_has_ended(conn)) {
            return conn->peer->fault.status;
        }
        if (objrdma_now() >= deadline) {
            return UCS_ERR_TIMED_OUT;
        }
        objrdma_iface_collect(iface);
    }
    memcpy(buffer, op->buffer.data, length);
    return UCS_OK;
}

static ucs_status_t post_atomic(objrdma_ep_t *ep, objrdma_request_t request, uint64_t *result,
                                uct_completion_t *completion)
{
    if (!objrdma_ep_iface(ep)->limits.has_atomics) {
        return UCS_ERR_UNSUPPORTED;
    }
    OBJRDMA_TRY(objrdma_ep_within(ep, "the atomic's offset from an 8-byte boundary",
                                  request.remote_address % sizeof(uint64_t), 0));
    return post_fetch(ep, request, sizeof(uint64_t), result != NULL ? copy_result : NULL, result,
                      completion);
}

ucs_status_t objrdma_ep_atomic_fetch(uct_ep_h tl_ep, unsigned opcode, uint64_t value,
                                     uint64_t *result, uint64_t address, uct_rkey_t rkey,
                                     uct_completion_t *completion)
{
    objrdma_request_t request = request_to(IBV_WR_ATOMIC_FETCH_AND_ADD, address, rkey, 0);

    if (opcode != UCT_ATOMIC_OP_ADD) {
        return UCS_ERR_UNSUPPORTED;
    }
    request.compare_or_add = value;
    return post_atomic(objrdma_ep_of(tl_ep), request, result, completion);
}

ucs_status_t objrdma_ep_atomic_post(uct_ep_h tl_ep, unsigned opcode, uint64_t value,
                                    uint64_t address, uct_rkey_t rkey)
{
    const ucs_status_t status =
        objrdma_ep_atomic_fetch(tl_ep, opcode, value, NULL, address, rkey, NULL);

    return status == UCS_INPROGRESS ? UCS_OK : status;
}

ucs_status_t objrdma_ep_atomic_cswap(uct_ep_h tl_ep, uint64_t compare, uint64_t swap,
                                     uint64_t address, uct_rkey_t rkey, uint64_t *result,
                                     uct_completion_t *completion)
{
    objrdma_request_t request = request_to(IBV_WR_ATOMIC_CMP_AND_SWP, address, rkey, 0);

    request.compare_or_add = compare;
    request.swap = swap;
    return post_atomic(objrdma_ep_of(tl_ep), request, result, completion);
}
