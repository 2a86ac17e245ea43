/* Sending active messages. Each takes one credit. */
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

static UCS_F_ALWAYS_INLINE ucs_status_t enter(objrdma_ep_t *ep, uint8_t id)
{
    OBJRDMA_TRY(objrdma_ep_within(ep, "the active-message id", id, UCT_AM_ID_MAX - 1));
    OBJRDMA_TRY(objrdma_ep_enter(ep));
    return ucs_likely(ep->conn->credits > 0) ? UCS_OK : lack_credit(ep);
}

static UCS_F_ALWAYS_INLINE objrdma_frame_t spend_credit(objrdma_conn_t *conn, uint8_t id)
{
    --conn->credits;
    return objrdma_conn_frame(conn, id);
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

/* `message` has its first word free for the frame header. */
static UCS_F_ALWAYS_INLINE ucs_status_t send_inline(objrdma_ep_t *ep, uint8_t id, uint64_t *message,
                                                    size_t payload_length)
{
    OBJRDMA_TRY(enter(ep, id));

    objrdma_conn_t *conn = ep->conn;
    const int flags = objrdma_conn_reserve(conn);
    if (ucs_unlikely(flags < 0)) {
        return objrdma_ep_blocked(ep);
    }

    message[0] = spend_credit(conn, id);
    objrdma_conn_post_inline(conn, message, sizeof(objrdma_frame_t) + payload_length,
                             (objrdma_request_t){.opcode = IBV_WR_SEND, .flags = flags});
    return UCS_OK;
}

static UCS_F_ALWAYS_INLINE bool fits_inline(const objrdma_ep_t *ep, size_t payload_length)
{
    return sizeof(objrdma_frame_t) + payload_length <= objrdma_ep_iface(ep)->limits.always_inline;
}

ucs_status_t objrdma_ep_am_short(uct_ep_h tl_ep, uint8_t id, uint64_t header, const void *payload,
                                 unsigned length)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    uint64_t message[OBJRDMA_MAX_INLINE / sizeof(uint64_t)];

    if (ucs_unlikely(!fits_inline(ep, sizeof(header) + length))) {
        const uct_iov_t iov[] = {{.buffer = &header, .length = sizeof(header), .count = 1},
                                 {.buffer = (void *)payload, .length = length, .count = 1}};

        return objrdma_ep_am_short_iov(tl_ep, id, iov, 2);
    }

    message[1] = header;
    if (length > 0) {
        memcpy(&message[2], payload, length);
    }
    return send_inline(ep, id, message, sizeof(header) + length);
}

ucs_status_t objrdma_ep_am_short_iov(uct_ep_h tl_ep, uint8_t id, const uct_iov_t *iov, size_t count)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    const size_t limit = objrdma_ep_iface(ep)->limits.am;
    uint64_t message[OBJRDMA_MAX_INLINE / sizeof(uint64_t)];
    pieces_t pieces = {iov, count};
    size_t length = 0;

    for (size_t i = 0; i < count; ++i) {
        const size_t piece = objrdma_iov_length(&iov[i]);

        length = piece > limit ? piece : length + piece;
        OBJRDMA_TRY(objrdma_ep_within(ep, "the am_short length", length, limit));
    }
    if (fits_inline(ep, length)) {
        return send_inline(ep, id, message, gather(&message[1], &pieces));
    }

    const ssize_t sent = objrdma_ep_am_bcopy(tl_ep, id, gather, &pieces, 0);
    return sent < 0 ? (ucs_status_t)sent : UCS_OK;
}

ssize_t objrdma_ep_am_bcopy(uct_ep_h tl_ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                            unsigned flags)
{
    objrdma_ep_t *ep = objrdma_ep_of(tl_ep);
    objrdma_pool_t *buffers = &objrdma_ep_iface(ep)->buffers;

    OBJRDMA_TRY(enter(ep, id));
    const int send_flags = objrdma_ep_reserve_op(ep, buffers);
    if (ucs_unlikely(send_flags < 0)) {
        return objrdma_ep_blocked(ep);
    }

    objrdma_op_t *op = objrdma_op_get(buffers, OBJRDMA_OP_BUFFER, NULL, NULL);
    objrdma_frame_t *frame = (objrdma_frame_t *)op->buffer.data;
    const size_t length = pack(frame + 1, arg);

    (void)flags; /* the device watches the peer on every send */
    *frame = spend_credit(ep->conn, id);
    objrdma_conn_post_buffer(ep->conn, op, sizeof(*frame) + length,
                             (objrdma_request_t){.opcode = IBV_WR_SEND, .flags = send_flags});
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
    OBJRDMA_TRY(objrdma_ep_within(ep, "the am_zcopy header length", header_length,
                                  iface->limits.am_header));
    OBJRDMA_TRY(
        objrdma_sge_list_add(&list, ep, iov, count, iface->limits.iov - 1, iface->limits.am));
    OBJRDMA_TRY(enter(ep, id));

    const int send_flags = objrdma_ep_reserve_op(ep, &iface->buffers);
    if (ucs_unlikely(send_flags < 0)) {
        return objrdma_ep_blocked(ep);
    }

    objrdma_conn_t *conn = ep->conn;
    objrdma_op_t *op = objrdma_op_get(&iface->buffers, OBJRDMA_OP_AM_ZCOPY, ep, completion);
    objrdma_frame_t *frame = (objrdma_frame_t *)op->buffer.data;

    *frame = spend_credit(conn, id);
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
