/* Delivering the frames that have arrived, and giving their buffers and credits back. */
#include "conn/conn.h"

/* Frames can outrun the news that their connection is up. */
static objrdma_conn_t *find_new_conn(objrdma_iface_t *iface, uint32_t id)
{
    objrdma_cm_confirm(&iface->cm, id);
    objrdma_conn_take_notices(iface);
    return objrdma_map_get(&iface->conns_by_id, id);
}

/* On RC, the queue pair says who sent a bad frame. On DC it is merely from a past connection. */
static void refuse_frame(objrdma_iface_t *iface, const objrdma_rx_t *rx, objrdma_conn_t *named)
{
    objrdma_fault_t fault;
    objrdma_conn_t *conn;

    objrdma_fault_describe(&fault, UCS_ERR_IO_ERROR,
                           "the peer sent a malformed frame; check that both hosts run the same "
                           "objrdma");
    if (named != NULL) {
        objrdma_cm_count_bad_frame(&iface->cm, "its type or a length in it is wrong");
        objrdma_conn_end(named, &fault);
        return;
    }

    objrdma_conn_take_notices(iface);
    ucs_list_for_each(conn, &iface->conns, node) {
        if (conn->path != NULL && conn->qp_num != 0 && conn->qp_num == rx->qp_num) {
            objrdma_cm_count_bad_frame(&iface->cm, "it does not name its sender's connection");
            objrdma_conn_end(conn, &fault);
            return;
        }
    }
    if (rx->length < sizeof(objrdma_frame_t)) {
        objrdma_cm_count_bad_frame(&iface->cm, "it is too short");
    } else {
        ucs_debug("objrdma: %s: dropped a frame of no connection", iface->queues.port->name);
    }
}

static UCS_F_ALWAYS_INLINE bool is_sender(const objrdma_conn_t *conn, uint32_t qp_num)
{
    return conn != NULL && (ucs_likely(conn->qp_num == qp_num) || conn->qp_num == 0);
}

static UCS_F_ALWAYS_INLINE objrdma_conn_t *sender_of(objrdma_iface_t *iface, const objrdma_rx_t *rx,
                                                     objrdma_frame_t frame)
{
    const uint32_t id = objrdma_frame_conn_id(frame);

    if (ucs_unlikely(rx->length < sizeof(frame))) {
        return NULL;
    }

    objrdma_conn_t *conn = objrdma_map_get(&iface->conns_by_id, id);
    if (ucs_unlikely(conn == NULL)) {
        conn = find_new_conn(iface, id);
    }
    return is_sender(conn, rx->qp_num) ? conn : NULL;
}

static UCS_F_ALWAYS_INLINE void take_credits(objrdma_conn_t *conn, objrdma_frame_t frame)
{
    const unsigned credits = objrdma_frame_count(frame);

    if (credits > 0) {
        conn->credits += credits;
        conn->num_granted += credits;
        if (ucs_unlikely(!objrdma_list_is_empty(&conn->waiting_eps))) {
            objrdma_conn_schedule(conn);
        }
    }
}

/* A ring's credit is owed only once its buffer is posted again. */
static void refill_ring(objrdma_conn_t *conn)
{
    objrdma_rxq_refill(conn->ring);
    if (conn->ring->num_spent == 0) {
        conn->owed += conn->unposted;
        conn->unposted = 0;
    }
}

static UCS_F_ALWAYS_INLINE void offer_credits(objrdma_conn_t *conn)
{
    if (ucs_unlikely(conn->owed >= conn->half_window) && conn->state == OBJRDMA_CONN_READY) {
        objrdma_conn_request(conn, OBJRDMA_SEND_CREDIT);
    }
}

static UCS_F_ALWAYS_INLINE void refill_shared(objrdma_rxq_t *shared)
{
    if (shared != NULL) {
        objrdma_rxq_refill_if_due(shared);
    }
}

/* For a frame that took a credit. The caller refills a shared queue. */
static UCS_F_ALWAYS_INLINE void give_back(objrdma_conn_t *conn, objrdma_rxq_t *rxq,
                                          objrdma_rx_t *spent, bool is_shared)
{
    objrdma_rxq_recycle(rxq, spent);
    if (is_shared) {
        ++conn->owed;
    } else if (++conn->unposted >= rxq->batch || conn->unposted >= conn->window / 4) {
        refill_ring(conn);
    }
    offer_credits(conn);
}

static UCS_F_NOINLINE void lack_buffer(objrdma_conn_t *conn)
{
    objrdma_fault_t fault;

    objrdma_fault_no_memory(&fault);
    objrdma_conn_end(conn, &fault);
}

static UCS_F_ALWAYS_INLINE void deliver_message(objrdma_iface_t *iface, objrdma_conn_t *conn,
                                                objrdma_rx_t *rx, objrdma_frame_t frame,
                                                size_t length, bool is_shared)
{
    const objrdma_abi_am_handler_t *handler = &iface->super.am[objrdma_frame_type(frame)];
    char *payload = objrdma_rx_payload(rx);
    objrdma_rxq_t *rxq = rx->rxq;
    const void *release = &rx->release;

    take_credits(conn, frame);
    ++conn->num_received;

    /* The handler may keep the buffer only if another can take its place. */
    if (ucs_unlikely(!objrdma_pool_has_free(&rxq->pool))) {
        handler->callback(handler->arg, payload, length, 0);
    } else {
        memcpy(rx->release_slot, &release, sizeof(release));
        if (ucs_unlikely(handler->callback(handler->arg, payload, length, UCT_CB_PARAM_FLAG_DESC) ==
                         UCS_INPROGRESS)) {
            rx = objrdma_rxq_replace(rxq);
            if (rx == NULL) {
                lack_buffer(conn);
                return;
            }
        }
    }
    give_back(conn, rxq, rx, is_shared);
}

static UCS_F_ALWAYS_INLINE objrdma_rx_t *take_arrival(objrdma_iface_t *iface)
{
    objrdma_buffer_t *first = iface->arrived;

    iface->arrived = first->next;
    if (iface->arrived == NULL) {
        iface->last_arrived_link = &iface->arrived;
    }
    return (objrdma_rx_t *)first;
}

static void put_arrival_back(objrdma_iface_t *iface, objrdma_rx_t *rx)
{
    rx->buffer.next = iface->arrived;
    if (iface->arrived == NULL) {
        iface->last_arrived_link = &rx->buffer.next;
    }
    iface->arrived = &rx->buffer;
}

/* Not within the buffer, where an outer handler may still be reading. */
static UCS_F_NOINLINE void deliver_aligned_copy(const objrdma_abi_am_handler_t *handler,
                                                const objrdma_rx_t *rx, const char *payload,
                                                size_t length)
{
    const size_t alignment = rx->rxq->layout.user_alignment;
    char room[length + alignment];
    char *copy = room + (((uintptr_t)objrdma_rx_payload(rx) - (uintptr_t)room) & (alignment - 1));

    handler->callback(handler->arg, memcpy(copy, payload, length), length, 0);
}

/* The bundle stays the first arrival, so a handler that calls progress gets the rest in order. */
static void deliver_records(objrdma_iface_t *iface, objrdma_rx_t *rx)
{
    char *const first = objrdma_rx_payload(rx);
    const size_t total = rx->length - sizeof(objrdma_frame_t);
    objrdma_record_t record;

    put_arrival_back(iface, rx);
    while (objrdma_record_read(first, total, rx->unbundled, &record)) {
        const objrdma_abi_am_handler_t *handler = &iface->super.am[record.id];

        rx->unbundled = record.end;
        if (ucs_likely((record.offset & (rx->rxq->layout.user_alignment - 1)) == 0)) {
            handler->callback(handler->arg, first + record.offset, record.length, 0);
        } else {
            deliver_aligned_copy(handler, rx, first + record.offset, record.length);
        }
    }
    if (iface->arrived == &rx->buffer) {
        take_arrival(iface);
    }
}

/* Its messages share the buffer, so no handler may keep it. */
static UCS_F_NOINLINE void deliver_bundle(objrdma_iface_t *iface, objrdma_conn_t *conn,
                                          objrdma_rx_t *rx, objrdma_frame_t frame)
{
    if (rx->unbundled > 0) {
        deliver_records(iface, rx); /* for an outer call, which does the rest */
        return;
    }

    take_credits(conn, frame);
    ++conn->num_received;
    deliver_records(iface, rx);
    if (rx->unbundled != rx->length - sizeof(frame)) {
        refuse_frame(iface, rx, conn);
    }
    rx->unbundled = 0;
    give_back(conn, rx->rxq, rx, conn->ring == NULL);
}

static UCS_F_NOINLINE void deliver_other(objrdma_iface_t *iface, objrdma_conn_t *conn,
                                         objrdma_rx_t *rx, objrdma_frame_t frame)
{
    if (conn == NULL || !objrdma_conn_handle_control(conn, frame)) {
        refuse_frame(iface, rx, conn);
    } else if (objrdma_frame_type(frame) != OBJRDMA_FRAME_FINAL) {
        take_credits(conn, frame);
    }

    /* No credit covers this buffer, so it goes back before the peer can be given cause to need it.
     */
    objrdma_rxq_recycle(rx->rxq, rx);
    if (conn != NULL && conn->ring != NULL) {
        refill_ring(conn);
        offer_credits(conn);
    } else {
        objrdma_rxq_refill(rx->rxq);
    }
}

/* Returns false, having done nothing, unless it is a plain message from the shared queue. */
static UCS_F_ALWAYS_INLINE bool deliver_completion(objrdma_iface_t *iface, const struct ibv_wc *wc)
{
    objrdma_rx_t *rx = (objrdma_rx_t *)wc->wr_id;
    objrdma_frame_t frame;

    if (ucs_unlikely((objrdma_wr_kind(wc->wr_id) | wc->status) != 0 ||
                     wc->byte_len < sizeof(frame))) {
        return false;
    }

    memcpy(&frame, objrdma_rx_payload(rx) - sizeof(frame), sizeof(frame));
    objrdma_conn_t *conn = objrdma_map_get(&iface->conns_by_id, objrdma_frame_conn_id(frame));
    if (ucs_unlikely(!is_sender(conn, wc->qp_num) || objrdma_frame_type(frame) >= UCT_AM_ID_MAX)) {
        return false;
    }
    iface->polled = wc + 1;
    deliver_message(iface, conn, rx, frame, wc->byte_len - sizeof(frame), true);
    return true;
}

_Static_assert(OBJRDMA_WR_SHARED_RECEIVE == 0 && IBV_WC_SUCCESS == 0, "one test covers both");

unsigned objrdma_iface_deliver_polled(objrdma_iface_t *iface, unsigned count)
{
    const struct ibv_wc *wc = iface->completions;

    objrdma_iface_start_progress(iface);
    iface->polled_end = wc + count;
    do {
        if (ucs_unlikely(!deliver_completion(iface, wc))) {
            iface->polled = wc;
            refill_shared(iface->queues.shared);
            return objrdma_iface_finish_progress(iface, count);
        }
    } while ((wc = iface->polled) != iface->polled_end);

    objrdma_rxq_refill_if_due(iface->queues.shared);
    if (ucs_unlikely(iface->under_way != OBJRDMA_IN_PROGRESS ||
                     objrdma_bell_has_rung(&iface->bell))) {
        return objrdma_iface_finish_progress(iface, count);
    }
    iface->under_way = 0;
    return count;
}

void objrdma_iface_deliver(objrdma_iface_t *iface)
{
    while (iface->arrived != NULL) {
        objrdma_rx_t *rx = take_arrival(iface);
        objrdma_frame_t frame;

        memcpy(&frame, objrdma_rx_payload(rx) - sizeof(frame), sizeof(frame));
        objrdma_conn_t *conn = sender_of(iface, rx, frame);
        if (ucs_likely(conn != NULL && objrdma_frame_type(frame) < UCT_AM_ID_MAX)) {
            deliver_message(iface, conn, rx, frame, rx->length - sizeof(frame), conn->ring == NULL);
        } else if (conn != NULL && objrdma_frame_type(frame) == OBJRDMA_FRAME_BUNDLE) {
            deliver_bundle(iface, conn, rx, frame);
        } else {
            deliver_other(iface, conn, rx, frame);
        }
        refill_shared(iface->queues.shared);
    }
}
