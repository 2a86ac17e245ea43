/* The RC path: one queue pair for each connection. */
#include "conn/conn.h"
#include "md/room.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <ucs/sys/math.h>

/* A few peers need deep queues to fill the link. Many share it, and their queues are what they
 * cost. */
enum {
    NUM_DEEP_QUEUES = 4,
    SHALLOW_QUEUE_LEN = 64 - OBJRDMA_TXQ_RESERVE - 1
};

static unsigned max_ring_depth(const objrdma_queues_t *queues)
{
    return queues->max_window + OBJRDMA_RING_RESERVE;
}

static struct ibv_qp *make_qp_for(const objrdma_queues_t *queues, const objrdma_qp_caps_t *caps,
                                  unsigned length, bool has_frames)
{
    struct ibv_qp_init_attr_ex attr = objrdma_queues_sender_attr(queues, caps);

    attr.qp_type = IBV_QPT_RC;
    attr.cap.max_send_wr = length + OBJRDMA_TXQ_RESERVE;
    if (has_frames && queues->shared != NULL) {
        attr.srq = queues->shared->srq;
    } else {
        attr.cap.max_recv_wr = has_frames ? max_ring_depth(queues) : 1;
        attr.cap.max_recv_sge = 1;
    }
    return OBJRDMA_WITH_ROOM(ibv_create_qp_ex(queues->device->context, &attr));
}

static struct ibv_qp *make_qp(const objrdma_queues_t *queues, const objrdma_qp_caps_t *caps)
{
    return make_qp_for(queues, caps, queues->tx_queue_len, true);
}

static unsigned remote_access(const objrdma_link_t *link)
{
    if (objrdma_link_is_import(link)) {
        /* iWARP answers our reads with writes. */
        return objrdma_queues_on_iwarp(link->path->queues) ? IBV_ACCESS_REMOTE_WRITE : 0;
    }
    return IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
           (link->path->caps.has_atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

/* The route's GID, MTU and numbers come from rdmacm. The rest is ours to choose. */
static ucs_status_t move_qp(const objrdma_link_t *link, enum ibv_qp_state state,
                            objrdma_fault_t *fault)
{
    struct ibv_qp_attr attr = {.qp_state = state};
    int mask;

    OBJRDMA_TRY(objrdma_link_qp_attr(link, &attr, &mask, fault));

    attr.qp_access_flags = remote_access(link);
    /* rdmacm gives both ends the dialler's MTU, even if the other port's is smaller. */
    if (link->peer_hello.mtu >= IBV_MTU_256) {
        attr.path_mtu =
            ucs_min((uint8_t)attr.path_mtu, ucs_min(link->hello.mtu, link->peer_hello.mtu));
    }
    attr.min_rnr_timer = OBJRDMA_RNR_TIMER;
    attr.timeout = link->path->queues->ack_timeout;
    attr.retry_cnt = OBJRDMA_RETRY_COUNT;
    attr.rnr_retry = OBJRDMA_RNR_RETRY_COUNT;
    if (!link->is_dialler) {
        attr.max_rd_atomic = link->reads_out;
        attr.max_dest_rd_atomic = link->reads_in;
    }

    const int error = ibv_modify_qp(link->qp, &attr, mask);
    return error == 0 ? UCS_OK : objrdma_fault_call(fault, "ibv_modify_qp", error);
}

/* A ring claims completion entries for its buffers, and one for the dialler's first message. */
static ucs_status_t open_ring(objrdma_queues_t *queues, objrdma_link_t *link,
                              objrdma_fault_t *fault)
{
    const unsigned depth = queues->first_window + OBJRDMA_RING_RESERVE;
    objrdma_rxq_t *ring = NULL;

    if (!objrdma_queues_claim_ring_room(queues, depth + 1, 0)) {
        return objrdma_fault(fault, UCS_ERR_EXCEEDS_LIMIT,
                             "this interface has as many connections as its completion queue can "
                             "serve; check whether a lower UCX_OBJRDMA_RX_RING_LEN will do");
    }

    ucs_status_t status = objrdma_rxq_open_ring(link->qp, link->queue_id, &queues->rx_layout,
                                                max_ring_depth(queues), &ring, fault);
    if (status != UCS_OK) {
        objrdma_queues_return_ring_room(queues, depth + 1);
        return status;
    }

    link->ring = ring;
    status = objrdma_rxq_deepen(ring, depth, fault);
    objrdma_queues_return_ring_room(queues, depth - ring->depth);
    return status;
}

static ucs_status_t open_link(objrdma_path_t *path, objrdma_link_t *link, objrdma_fault_t *fault)
{
    const objrdma_queues_t *queues = path->queues;

    link->queue_len =
        queues->settings.tx_queue_len == UCS_ULUNITS_AUTO && path->num_links > NUM_DEEP_QUEUES
            ? ucs_min(queues->tx_queue_len, (unsigned)SHALLOW_QUEUE_LEN)
            : queues->tx_queue_len;
    link->qp = make_qp_for(queues, &path->caps, link->queue_len, objrdma_link_has_frames(link));
    if (link->qp == NULL) {
        return objrdma_fault_call(fault, "ibv_create_qp", errno);
    }
    link->qp_num = link->qp->qp_num;
    link->queue_id = objrdma_queues_new_id(path->queues);

    OBJRDMA_TRY(move_qp(link, IBV_QPS_INIT, fault));
    return path->queues->shared != NULL || !objrdma_link_has_frames(link)
               ? UCS_OK
               : open_ring(path->queues, link, fault);
}

static ucs_status_t connect_link(objrdma_path_t *path, objrdma_link_t *link, objrdma_fault_t *fault)
{
    if (objrdma_queues_on_iwarp(path->queues)) {
        return UCS_OK; /* the kernel moves the queue pair as it connects */
    }

    OBJRDMA_TRY(move_qp(link, IBV_QPS_RTR, fault));
    return move_qp(link, IBV_QPS_RTS, fault);
}

static void destroy_qp(objrdma_link_t *link)
{
    if (link->qp != NULL) {
        ibv_destroy_qp(link->qp);
        link->qp = NULL;
    }
    if (link->ring != NULL) {
        link->ring->qp = NULL;
    }
}

static void close_link(objrdma_path_t *path, objrdma_link_t *link)
{
    destroy_qp(link);
    if (link->ring != NULL) {
        objrdma_queues_return_ring_room(path->queues, link->ring->depth + 1);
        objrdma_rxq_close(link->ring);
        link->ring = NULL;
    }
}

static bool attach(objrdma_conn_t *conn)
{
    const objrdma_link_t *link = objrdma_conn_link(conn);
    const objrdma_qp_caps_t *caps = &conn->path->caps;
    objrdma_iface_t *iface = conn->iface;

    conn->qp_num = link->qp_num;
    conn->ring = link->ring;
    conn->txq = malloc(sizeof(*conn->txq));
    if (conn->txq == NULL) {
        return false;
    }

    objrdma_txq_init(conn->txq, link->qp,
                     caps->extended_ops != 0 ? ibv_qp_to_qp_ex(link->qp) : NULL, link->queue_id,
                     link->queue_len, caps->max_inline);
    conn->txq->conn = conn;
    conn->txq->max_reads = objrdma_queues_on_iwarp(&iface->queues) ? link->reads_out : 0;
    return objrdma_map_put(&iface->txqs_by_id, link->queue_id, conn->txq) &&
           (conn->ring == NULL || objrdma_map_put(&iface->conns_by_ring, link->queue_id, conn));
}

static unsigned grant(objrdma_conn_t *conn)
{
    (void)conn;
    return UINT_MAX;
}

static bool halt(objrdma_conn_t *conn)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

    return ibv_modify_qp(objrdma_conn_link(conn)->qp, &attr, IBV_QP_STATE) == 0 &&
           conn->txq != NULL;
}

static void silence(objrdma_conn_t *conn)
{
    destroy_qp(objrdma_conn_link(conn));
}

static void detach(objrdma_conn_t *conn)
{
    if (conn->txq != NULL) {
        objrdma_map_remove(&conn->iface->txqs_by_id, objrdma_txq_id(conn->txq), conn->txq);
        free(conn->txq);
        conn->txq = NULL;
    }
}

static void destroy(objrdma_path_t *path)
{
    free(path);
}

static const objrdma_path_ops_t rc_ops = {
    .open_link = open_link,
    .connect_link = connect_link,
    .close_link = close_link,
    .attach = attach,
    .grant = grant,
    .halt = halt,
    .silence = silence,
    .detach = detach,
    .destroy = destroy,
};

ucs_status_t objrdma_rc_create(objrdma_queues_t *queues, objrdma_path_t **path_p,
                               objrdma_fault_t *fault)
{
    const objrdma_qp_caps_t wanted =
        objrdma_queues_wanted_caps(queues, objrdma_device_has_atomics(queues->device));
    objrdma_qp_caps_t caps = wanted;

    struct ibv_qp *qp = objrdma_queues_probe(queues, make_qp, &caps);
    if (qp == NULL || ibv_qp_to_qp_ex(qp) == NULL) {
        if (qp != NULL) {
            ibv_destroy_qp(qp);
        }
        caps = wanted;
        caps.extended_ops = 0;
        qp = objrdma_queues_probe(queues, make_qp, &caps);
    }
    if (qp == NULL) {
        return objrdma_fault_call(fault, "ibv_create_qp", errno);
    }
    ibv_destroy_qp(qp);

    objrdma_path_t *path = malloc(sizeof(*path));
    if (path == NULL) {
        return objrdma_fault_no_memory(fault);
    }
    *path = (objrdma_path_t){.ops = &rc_ops, .queues = queues, .caps = caps};
    *path_p = path;
    return UCS_OK;
}
