/* Sending active messages. Each send takes one credit. */
#include "ep/iov.h"

static ucs_status_t lack_credit(objrdma_ep_t *ep)
{
    objrdma_fault_t fault;

    if (ep->import != NULL) {
        objrdma_fault_describe(&fault, UCS_ERR_UNSUPPORTED,
                               "a token's endpoint takes no messages; check that it is used only "
                               "for put, get and flush, with contiguous buffers");
        objrdma_conn_end(ep->conn, &fault);
    }
    return objrdma_ep_blocked(ep);
}

static UCS_F_ALWAYS_INLINE ucs_status_t check_id(const objrdma_ep_t *ep, uint8_t id)
{
    return objrdma_ep_within(ep, "the active message id", id, UCT_AM_ID_MAX - 1);
}

static UCS_F_ALWAYS_INLINE ucs_status_t enter(objrdma_ep_t *ep, uint8_t id)
{
    OBJRDMA_TRY(check_id(ep, id));
    return objrdma_ep_enter(ep);
}

/* Finds a credit and a free buffer, and reserves a request. Returns its flags, or a status. */
static UCS_F_ALWAYS_INLINE int reserve_buffer(objrdma_ep_t *ep)
{
    if (ucs_unlikely(ep->conn->credits == 0)) {
        return lack_credit(ep);
    }

    const int flags = objrdma_ep_reserve_op(ep, &objrdma_ep_iface(ep)->buffers);
    return ucs_likely(flags >= 0) ? flags : objrdma_ep_blocked(ep);
}

typedef struct {
    const uct_iov_t *iov;
    size_t count;
} pieces_t;

static size_t gather(void *target, void *arg)
{
    const pieces_t *pieces = arg;
    size_t length = 0;

    for (size_t i = 0; i < pieces->count; ++i) {
        const size_t piece = objrdma_iov_length(&pieces->iov[i]);

        if (piece > 0) {
            memcpy((char *)target + length, pieces->iov[i].buffer, piece);
            length += piece;
        }
    }
    return length;
}

static ucs_status_t send_inline(objrdma_ep_t *ep, uint8_t id, pieces_t *pieces)
{
    uint64_t message[OBJRDMA_MAX_INLINE / sizeof(uint64_t)];

    OBJRDMA_TRY(enter(ep, id));
    objrdma_conn_t *conn = ep->conn;
    if (ucs_unlikely(conn->credits == 0)) {
        return lack_credit(ep);
    }

    const int flags = objrdma_conn_reserve(conn);
    if (ucs_unlikely(flags < 0)) {
        return objrdma_ep_blocked(ep);
    }

    message[0] = objrdma_conn_spend_credit(conn, id);
    objrdma_conn_post_inline(conn, message, sizeof(objrdma_frame_t) + gather(&message[1], pieces),
                             (objrdma_request_t){.opcode = IBV_WR_SEND, .flags = flags});
    return UCS_OK;
}

static ucs_status_t send_bundled(objrdma_ep_t *ep, uint8_t id, pieces_t *pieces, size_t length)
{
    objrdma_conn_t *conn = ep->conn;

    OBJRDMA_TRY(enter(ep, id));
    if (ucs_likely(objrdma_conn_bundle_has_room(conn, length))) {
        gather(objrdma_conn_add_to_bundle(conn, id, length), pieces);
        return UCS_OK;
    }

    const int flags = reserve_buffer(ep);
    if (flags < 0) {
        return (ucs_status_t)flags;
    }
    objrdma_conn_open_bundle(conn, flags);
    gather(objrdma_conn_add_to_bundle(conn, id, length), pieces);
    objrdma_conn_ring_if_due(conn);
    return UCS_OK;
}

static UCS_F_ALWAYS_INLINE bool is_quick(const objrdma_ep_t *ep, uint8_t id, size_t length)
{
    return ep->gate == 0 && id < UCT_AM_ID_MAX &&
           objrdma_conn_is_quick(ep->conn, sizeof(objrdma_frame_t) + length) &&
           ep->conn->credits > 0;
}

static UCS_F_NOINLINE ucs_status_t am_short_slowly(uct_ep_h tl_ep, uint8_t id, uint64_t header,
                                                   const void *payload, unsigned length)
{
    const uct_iov_t iov[] = {{.buffer = &header, .length = sizeof(header), .count = 1},
                             {.buffer = (void *)payload, .length = length, .count = 1}};

    return objrdma_ep_am_short_iov(tl_ep, id, iov, 2);
}

ucs_status_t objrdma_ep_am_short(uct_ep_h tl_ep, uint8_t id, uint64_t header, const void *payload,
                                 unsigned length)
{
    const objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    objrdma_conn_t *conn = ep->conn;
    uint64_t message[OBJRDMA_MAX_INLINE / sizeof(uint64_t)];

    if (ucs_unlikely(!is_quick(ep, id, sizeof(header) + length))) {
        return am_short_slowly(tl_ep, id, header, payload, length);
    }

    message[0] = objrdma_conn_spend_credit(conn, id);
    message[1] = header;
    if (length > 0) {
        memcpy(&message[2], payload, length);
    }
    objrdma_conn_post_quickly(conn, message, 2 * sizeof(*message) + length,
                              (objrdma_request_t){.opcode = IBV_WR_SEND});
    return UCS_OK;
}

ucs_status_t objrdma_ep_am_short_iov(uct_ep_h tl_ep, uint8_t id, const uct_iov_t *iov, size_t count)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    const objrdma_limits_t *limits = &objrdma_ep_iface(ep)->limits;
    pieces_t pieces = {iov, count};
    size_t length = 0;

    for (size_t i = 0; i < count; ++i) {
        const size_t piece = objrdma_iov_length(&iov[i]);

        length = piece > limits->am ? piece : length + piece;
        OBJRDMA_TRY(objrdma_ep_within(ep, "the am_short length", length, limits->am));
    }
    if (ucs_unlikely(objrdma_conn_bundles(ep->conn, length))) {
        return send_bundled(ep, id, &pieces, length);
    }
    if (sizeof(objrdma_frame_t) + length <= limits->always_inline) {
        return send_inline(ep, id, &pieces);
    }

    const ssize_t sent = objrdma_ep_am_bcopy(tl_ep, id, gather, &pieces, 0);
    return sent < 0 ? (ucs_status_t)sent : UCS_OK;
}

/* Only packing tells the length, so a request has been reserved that may now be spare. */
static void bundle_packed(objrdma_conn_t *conn, uint8_t id, objrdma_op_t *op, size_t length,
                          unsigned flags)
{
    char packed[OBJRDMA_MAX_BUNDLED];

    memcpy(packed, op->buffer.data + sizeof(objrdma_frame_t), length);
    objrdma_pool_put(&conn->iface->buffers, &op->buffer);
    if (flags == 0 && objrdma_conn_bundle_has_room(conn, length)) {
        ++conn->burst;
    } else {
        objrdma_conn_open_bundle(conn, flags);
    }
    memcpy(objrdma_conn_add_to_bundle(conn, id, length), packed, length);
    objrdma_conn_ring_if_due(conn);
}

ssize_t objrdma_ep_am_bcopy(uct_ep_h tl_ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                            unsigned flags)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    objrdma_pool_t *buffers = &objrdma_ep_iface(ep)->buffers;

    (void)flags; /* the device watches the peer on every send */
    OBJRDMA_TRY(enter(ep, id));
    const int send_flags = reserve_buffer(ep);
    if (ucs_unlikely(send_flags < 0)) {
        return send_flags;
    }

    objrdma_conn_t *conn = ep->conn;
    objrdma_op_t *op = objrdma_op_get(buffers, OBJRDMA_OP_BUFFER, NULL, NULL);
    objrdma_frame_t *frame = (objrdma_frame_t *)op->buffer.data;
    const size_t length = pack(frame + 1, arg);

    if (ucs_unlikely(objrdma_conn_bundles(conn, length))) {
        bundle_packed(conn, id, op, length, send_flags);
    } else {
        *frame = objrdma_conn_spend_credit(conn, id);
        objrdma_conn_post_buffer(conn, op, sizeof(*frame) + length,
                                 (objrdma_request_t){.opcode = IBV_WR_SEND, .flags = send_flags});
    }
    return (ssize_t)length;
}

ucs_status_t objrdma_ep_am_zcopy(uct_ep_h tl_ep, uint8_t id, const void *header,
                                 unsigned header_length, const uct_iov_t *iov, size_t count,
                                 unsigned flags, uct_completion_t *completion)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    objrdma_iface_t *iface = objrdma_ep_iface(ep);
    objrdma_sge_list_t list;

    (void)flags;
    list.count = 1; /* for both headers */
    list.length = header_length;
    OBJRDMA_TRY(check_id(ep, id));
    OBJRDMA_TRY(objrdma_ep_within(ep, "the am_zcopy header length", header_length,
                                  iface->limits.am_header));
    OBJRDMA_TRY(
        objrdma_sge_list_add(&list, ep, iov, count, iface->limits.iov - 1, iface->limits.am));
    OBJRDMA_TRY(objrdma_ep_enter(ep));

    const int send_flags = reserve_buffer(ep);
    if (ucs_unlikely(send_flags < 0)) {
        return (ucs_status_t)send_flags;
    }

    objrdma_conn_t *conn = ep->conn;
    objrdma_op_t *op = objrdma_op_get(&iface->buffers, OBJRDMA_OP_AM_ZCOPY, ep, completion);
    objrdma_frame_t *frame = (objrdma_frame_t *)op->buffer.data;

    *frame = objrdma_conn_spend_credit(conn, id);
    if (header_length > 0) {
        memcpy(frame + 1, header, header_length);
    }
    list.entries[0] =
        (struct ibv_sge){(uintptr_t)frame, sizeof(*frame) + header_length, op->buffer.lkey};

    objrdma_txq_add_op(conn->txq, op, conn->txq->posted + 1);
    objrdma_conn_post(conn, &(objrdma_request_t){.opcode = IBV_WR_SEND,
                                                 .flags = send_flags | IBV_SEND_SIGNALED,
                                                 .entries = list.entries,
                                                 .num_entries = list.count});
    return UCS_INPROGRESS;
}
