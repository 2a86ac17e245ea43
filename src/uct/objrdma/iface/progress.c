/*
 * Progress has two halves. Collecting only records what the device has done, so it is safe at any
 * time. Delivering and serving run the user's callbacks, which may call back into the transport.
 * Plain messages skip the first half; a callback that collects, or calls progress, first records
 * what is left of the poll.
 */
#include "base/clock.h"
#include "conn/batch.h"

#include <ucs/sys/math.h>

void objrdma_iface_wake_at(objrdma_iface_t *iface, double time)
{
    if (time < iface->alarm_at) {
        iface->alarm_at = time;
        objrdma_cm_set_alarm(&iface->cm, time);
    }
}

static UCS_F_ALWAYS_INLINE void queue_arrival(objrdma_iface_t *iface, objrdma_rx_t *rx,
                                              const struct ibv_wc *wc)
{
    rx->length = wc->byte_len;
    rx->qp_num = wc->qp_num;
    rx->buffer.next = NULL;
    *iface->last_arrived_link = &rx->buffer;
    iface->last_arrived_link = &rx->buffer.next;
    iface->under_way |= OBJRDMA_HAS_CHORES;
}

static void count_if_too_long(objrdma_iface_t *iface, const struct ibv_wc *wc)
{
    if (wc->status == IBV_WC_LOC_LEN_ERR) {
        objrdma_cm_count_bad_frame(&iface->cm, "it is longer than a segment");
    }
}

static UCS_F_ALWAYS_INLINE void collect_shared(objrdma_iface_t *iface, const struct ibv_wc *wc)
{
    objrdma_rx_t *rx = (objrdma_rx_t *)wc->wr_id;

    if (ucs_likely(wc->status == IBV_WC_SUCCESS)) {
        queue_arrival(iface, rx, wc);
    } else {
        /* The sender's request fails as well, and it disconnects. */
        count_if_too_long(iface, wc);
        objrdma_rxq_recycle(rx->rxq, rx);
        objrdma_rxq_refill(rx->rxq);
    }
}

static void collect_ring(objrdma_iface_t *iface, const struct ibv_wc *wc)
{
    const uint32_t id = objrdma_wr_queue_id(wc->wr_id);
    objrdma_conn_t *conn = objrdma_map_get(&iface->conns_by_ring, id);

    if (conn == NULL && wc->status == IBV_WC_SUCCESS) {
        objrdma_cm_confirm(&iface->cm, id);
        objrdma_conn_take_notices(iface);
        conn = objrdma_map_get(&iface->conns_by_ring, id);
    }
    if (conn == NULL) {
        return;
    }

    objrdma_rx_t *rx = objrdma_rxq_take_oldest(conn->ring);
    if (wc->status != IBV_WC_SUCCESS) {
        count_if_too_long(iface, wc);
        objrdma_conn_end_by_completion(conn, wc->status);
    } else if (conn->awaits_first && wc->byte_len == 0) {
        conn->awaits_first = false;
        if (conn->state == OBJRDMA_CONN_WAIT_FIRST) {
            conn->state = OBJRDMA_CONN_READY;
        }
        objrdma_rxq_recycle(conn->ring, rx);
        objrdma_conn_schedule(conn);
    } else {
        queue_arrival(iface, rx, wc);
    }
}

static void collect_send(objrdma_iface_t *iface, const struct ibv_wc *wc)
{
    objrdma_txq_t *txq = objrdma_map_get(&iface->txqs_by_id, objrdma_wr_queue_id(wc->wr_id));

    if (txq == NULL) {
        return;
    }
    objrdma_txq_note_completion(txq, wc);
    if (ucs_unlikely(wc->status != IBV_WC_SUCCESS)) {
        objrdma_conn_end_by_completion(txq->conn, wc->status);
    }
    objrdma_conn_schedule(txq->conn);
}

static UCS_F_ALWAYS_INLINE void record_polled(objrdma_iface_t *iface)
{
    const struct ibv_wc *wc = iface->polled;
    const struct ibv_wc *end = iface->polled_end;

    for (iface->polled = end; wc != end; ++wc) {
        switch (objrdma_wr_kind(wc->wr_id)) {
        case OBJRDMA_WR_SHARED_RECEIVE:
            collect_shared(iface, wc);
            break;
        case OBJRDMA_WR_RING_RECEIVE:
            collect_ring(iface, wc);
            break;
        default:
            collect_send(iface, wc);
            break;
        }
    }
}

/* `count` is what ibv_poll_cq returned. */
static UCS_F_ALWAYS_INLINE int take_polled(objrdma_iface_t *iface, int count)
{
    if (ucs_unlikely(count < 0)) {
        objrdma_cm_fail_device(&iface->cm, "its completion queue cannot be polled");
        count = 0;
    }
    iface->polled = iface->completions;
    iface->polled_end = iface->completions + count;
    return count;
}

static UCS_F_ALWAYS_INLINE int poll_device(objrdma_iface_t *iface)
{
    return ibv_poll_cq(iface->queues.cq, OBJRDMA_POLL_BATCH, iface->completions);
}

static void handle_alarm(objrdma_iface_t *iface, double now)
{
    objrdma_conn_t *conn;

    iface->alarm_at = OBJRDMA_NEVER;
    while (!objrdma_list_is_empty(&iface->timed)) {
        objrdma_conn_schedule(objrdma_list_pop(&iface->timed, objrdma_conn_t, timed_node));
    }

    if (now >= iface->tick_at) {
        ucs_list_for_each(conn, &iface->conns, node) {
            objrdma_conn_tick(conn);
        }
        iface->tick_at = objrdma_list_is_empty(&iface->conns)
                             ? OBJRDMA_NEVER
                             : now + iface->queues.settings.timeout / OBJRDMA_TICKS_PER_TIMEOUT;
    }
    if (now >= iface->probes.look_at) {
        objrdma_probes_look(iface);
    }
    objrdma_iface_wake_at(iface, ucs_min(iface->tick_at, iface->probes.look_at));
}

static void answer_bell(objrdma_iface_t *iface)
{
    objrdma_fault_t fault;
    objrdma_conn_t *conn;

    atomic_store(&iface->bell.has_rung, false);
    objrdma_conn_take_notices(iface);
    if (objrdma_cm_device_fault(&iface->cm, &fault)) {
        ucs_list_for_each(conn, &iface->conns, node) {
            objrdma_conn_end(conn, &fault);
        }
    }

    const double now = objrdma_now();
    if (now >= iface->alarm_at) {
        handle_alarm(iface, now);
    }
}

void objrdma_iface_collect(objrdma_iface_t *iface)
{
    objrdma_iface_end_batch(iface);

    /* This ends: credits bound what peers can send, and nothing is posted meanwhile. */
    do {
        record_polled(iface);
    } while (take_polled(iface, poll_device(iface)) > 0);
    if (objrdma_bell_has_rung(&iface->bell)) {
        answer_bell(iface);
    }
    if (objrdma_iface_has_work(iface)) {
        objrdma_iface_wake(iface);
    }
}

/* A connection that is scheduled meanwhile waits for the next call, so every call ends. */
static void serve_scheduled(objrdma_iface_t *iface)
{
    UCS_LIST_HEAD(due);

    objrdma_list_move(&due, &iface->scheduled);
    while (!objrdma_list_is_empty(&due)) {
        objrdma_conn_serve(objrdma_list_pop(&due, objrdma_conn_t, scheduled_node));
    }
}

static uint8_t chores_of(const objrdma_iface_t *iface)
{
    return objrdma_iface_has_chores(iface) ? OBJRDMA_HAS_CHORES : 0;
}

unsigned objrdma_iface_finish_progress(objrdma_iface_t *iface, unsigned count)
{
    record_polled(iface);
    if (ucs_unlikely(objrdma_bell_has_rung(&iface->bell))) {
        objrdma_iface_collect(iface);
    }
    if (iface->arrived != NULL) {
        objrdma_iface_deliver(iface);
    }
    if (!objrdma_list_is_empty(&iface->scheduled)) {
        serve_scheduled(iface);
    }
    objrdma_iface_end_batch(iface);
    iface->under_way = chores_of(iface);
    return count > 0 ? count : 1;
}

/* `count` is what ibv_poll_cq returned. */
static UCS_F_NOINLINE unsigned work(objrdma_iface_t *iface, int count)
{
    if (count == 0 && !objrdma_iface_has_work(iface)) {
        return 0;
    }
    objrdma_iface_start_progress(iface);
    return objrdma_iface_finish_progress(iface, take_polled(iface, count));
}

/* The rare cases are in other functions, so that an idle call saves no registers. */
static UCS_F_ALWAYS_INLINE unsigned poll_and_deliver(objrdma_iface_t *iface)
{
    const int count = poll_device(iface);

    if (count > 0) {
        return objrdma_iface_deliver_polled(iface, count);
    }
    return ucs_likely(count == 0 && !objrdma_bell_has_rung(&iface->bell)) ? 0 : work(iface, count);
}

/* Posting a batch does not count as work: it raises no event, so a sleeper is still armed. */
static UCS_F_NOINLINE unsigned catch_up_and_work(objrdma_iface_t *iface)
{
    const uint8_t outer_call = iface->under_way & OBJRDMA_IN_PROGRESS;
    const bool was_nested = iface->is_nested;

    objrdma_iface_end_batch(iface);
    if (iface->under_way == 0) {
        return poll_and_deliver(iface);
    }

    record_polled(iface);
    iface->is_nested = outer_call != 0;
    const unsigned count = work(iface, poll_device(iface));
    iface->is_nested = was_nested;
    iface->under_way = outer_call | chores_of(iface);
    return count;
}

unsigned objrdma_iface_progress(uct_iface_h tl_iface)
{
    objrdma_iface_t *iface = objrdma_iface_of(tl_iface);

    return ucs_likely(iface->under_way == 0) ? poll_and_deliver(iface) : catch_up_and_work(iface);
}
