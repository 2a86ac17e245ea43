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
        objrdma_conn_end(named, &fault);
        return;
    }

    objrdma_conn_take_notices(iface);
    ucs_list_for_each(conn, &iface->conns, node) {
        if (conn->path != NULL && conn->qp_num != 0 && conn->qp_num == rx->qp_num) {
            objrdma_conn_end(conn, &fault);
            return;
        }
    }
    ucs_debug("objrdma: %s: dropped a frame of no connection", iface->queues.port->name);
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
    return conn != NULL && (conn->qp_num == rx->qp_num || conn->qp_num == 0) ? conn : NULL;
}

static UCS_F_ALWAYS_INLINE void take_credits(objrdma_conn_t *conn, objrdma_frame_t frame)
{
    const unsigned credits = objrdma_frame_count(frame);

    conn->credits += credits;
    conn->num_granted += credits;
    if (ucs_unlikely(!objrdma_list_is_empty(&conn->waiting_eps)) && credits > 0) {
        objrdma_conn_schedule(conn);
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
    if (ucs_unlikely(conn->owed >= conn->window / 2) && conn->state == OBJRDMA_CONN_READY) {
        objrdma_conn_request(conn, OBJRDMA_SEND_CREDIT);
    }
}

static UCS_F_ALWAYS_INLINE void deliver_message(objrdma_iface_t *iface, objrdma_conn_t *conn,
                                                objrdma_rx_t *rx, objrdma_frame_t frame)
{
    const objrdma_abi_am_handler_t *handler = &iface->super.am[objrdma_frame_type(frame)];
    objrdma_rxq_t *rxq = rx->rxq;
    char *payload = objrdma_rx_payload(rx);
    objrdma_buffer_t *spent = &rx->buffer;

    take_credits(conn, frame);
    ++conn->num_received;

    if (ucs_likely(!iface->is_closing)) {
        /* The handler may keep the buffer only if another can take its place. */
        const unsigned flags = objrdma_pool_has_free(&rxq->pool) ? UCT_CB_PARAM_FLAG_DESC : 0;
        const void *release = &rx->release;

        memcpy(payload - rxq->layout.headroom - sizeof(release), &release, sizeof(release));
        if (handler->callback(handler->arg, payload, rx->length - sizeof(frame), flags) ==
                UCS_INPROGRESS &&
            flags != 0) {
            spent = objrdma_pool_get(&rxq->pool);
            ++rxq->num_lent;
        }
    }

    objrdma_rxq_recycle(rxq, spent);
    if (conn->ring == NULL) {
        ++conn->owed;
        if (rxq->num_spent >= rxq->batch) {
            objrdma_rxq_refill(rxq);
        }
    } else if (++conn->unposted >= rxq->batch || conn->unposted >= conn->window / 4) {
        refill_ring(conn);
    }
    offer_credits(conn);
}

static void deliver_other(objrdma_iface_t *iface, objrdma_conn_t *conn, objrdma_rx_t *rx,
                          objrdma_frame_t frame)
{
    if (conn == NULL || !objrdma_conn_handle_control(conn, frame)) {
        refuse_frame(iface, rx, conn);
    } else if (objrdma_frame_type(frame) != OBJRDMA_FRAME_FINAL) {
        take_credits(conn, frame);
    }

    /* No credit covers this buffer, so it goes back before the peer can be given cause to need it.
     */
    objrdma_rxq_recycle(rx->rxq, &rx->buffer);
    if (conn != NULL && conn->ring != NULL) {
        refill_ring(conn);
        offer_credits(conn);
    } else {
        objrdma_rxq_refill(rx->rxq);
    }
}

void objrdma_iface_deliver(objrdma_iface_t *iface)
{
    while (iface->arrived != NULL) {
        objrdma_rx_t *rx = (objrdma_rx_t *)iface->arrived;
        objrdma_frame_t frame;

        iface->arrived = rx->buffer.next;
        if (iface->arrived == NULL) {
            iface->last_arrived_link = &iface->arrived;
        }

        memcpy(&frame, objrdma_rx_payload(rx) - sizeof(frame), sizeof(frame));
        objrdma_conn_t *conn = sender_of(iface, rx, frame);
        if (ucs_likely(conn != NULL && objrdma_frame_type(frame) < UCT_AM_ID_MAX)) {
            deliver_message(iface, conn, rx, frame);
        } else {
            deliver_other(iface, conn, rx, frame);
        }
    }
}
