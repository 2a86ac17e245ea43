/*
 * RC queue pairs that are paired by hand. Each has a protection domain of its own, so its peer
 * reaches one region whatever key it tries, and none once the pair is gone.
 */
#include "base/random.h"
#include "base/watch.h"
#include "ext/pair_port.h"
#include "md/room.h"

#include <errno.h>

enum {
    PSN_MASK = 0xffffff,
    ACK_TIMEOUT = 15 /* 134 ms: a peer has about a second to pair its side */
};

struct objrdma_pair_qp {
    const objrdma_pair_port_t *port;
    objrdma_pair_end_t own;
    uint8_t gid_index;
    struct ibv_pd *pd;
    struct ibv_comp_channel *channel;
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    struct ibv_mr *mr;
    uint64_t base;
    bool is_writable;
    bool has_left_init;
    bool is_armed;
};

static void pair_destroy(objrdma_pair_qp_t *pair)
{
    /* Either of the first two steps is enough to keep the peer out. */
    int error = pair->qp != NULL ? ibv_destroy_qp(pair->qp) : 0;

    error |= pair->mr != NULL ? ibv_dereg_mr(pair->mr) : 0;
    error |= pair->cq != NULL ? ibv_destroy_cq(pair->cq) : 0;
    error |= pair->channel != NULL ? ibv_destroy_comp_channel(pair->channel) : 0;
    error |= pair->pd != NULL ? ibv_dealloc_pd(pair->pd) : 0;
    if (error != 0) {
        ucs_diag("objrdma: %s: the device kept a part of a queue pair", pair->port->port->name);
    }
    free(pair);
}

static ucs_status_t modify(objrdma_pair_qp_t *pair, struct ibv_qp_attr *attr, int mask,
                           objrdma_fault_t *fault)
{
    const int error = ibv_modify_qp(pair->qp, attr, IBV_QP_STATE | mask);

    if (attr->qp_state == IBV_QPS_RTR &&
        (error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH)) {
        const objrdma_ip_t ip = objrdma_ip_from_gid(attr->ah_attr.grh.dgid.raw);

        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "%s cannot reach %s; check that it is up, and 'ip route get' for it",
                             pair->port->port->name, objrdma_ip_text(&ip).text);
    }
    return error == 0 ? UCS_OK : objrdma_fault_call(fault, "ibv_modify_qp", error);
}

static ucs_status_t move_to_init(objrdma_pair_qp_t *pair, objrdma_fault_t *fault)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .port_num = pair->own.port,
                               .qp_access_flags = IBV_ACCESS_REMOTE_WRITE};

    return modify(pair, &attr, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, fault);
}

static ucs_status_t make_queues(objrdma_pair_qp_t *pair, objrdma_fault_t *fault)
{
    struct ibv_context *context = pair->port->md->device.context;

    pair->pd = ibv_alloc_pd(context);
    if (pair->pd == NULL) {
        return objrdma_fault_call(fault, "ibv_alloc_pd", errno);
    }
    pair->channel = ibv_create_comp_channel(context);
    if (pair->channel == NULL) {
        return objrdma_fault_call(fault, "ibv_create_comp_channel", errno);
    }
    OBJRDMA_TRY(objrdma_set_nonblocking(pair->channel->fd, fault));

    /* The context is not NULL, or the device's users would take this queue's errors for theirs. */
    pair->cq =
        OBJRDMA_WITH_ROOM(ibv_create_cq(context, OBJRDMA_PAIR_DEPTH + 1, pair, pair->channel, 0));
    if (pair->cq == NULL) {
        return objrdma_fault_call(fault, "ibv_create_cq", errno);
    }

    struct ibv_qp_init_attr attr = {
        .send_cq = pair->cq,
        .recv_cq = pair->cq,
        .cap = {.max_send_wr = OBJRDMA_PAIR_DEPTH,
                .max_recv_wr = 1,
                .max_send_sge = 1,
                .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
    };
    pair->qp = OBJRDMA_WITH_ROOM(ibv_create_qp(pair->pd, &attr));
    if (pair->qp == NULL) {
        return objrdma_fault_call(fault, "ibv_create_qp", errno);
    }
    return move_to_init(pair, fault);
}

static ucs_status_t pair_create(objrdma_pair_port_t *port, const objrdma_pair_end_t *peer,
                                objrdma_pair_qp_t **pair_p, objrdma_pair_end_t *own,
                                objrdma_fault_t *fault)
{
    objrdma_pair_qp_t *pair = calloc(1, sizeof(*pair));
    if (pair == NULL) {
        return objrdma_fault_no_memory(fault);
    }
    pair->port = port;

    ucs_status_t status =
        objrdma_pair_port_choose_source(port, peer, &pair->own, &pair->gid_index, fault);
    if (status == UCS_OK) {
        status = make_queues(pair, fault);
    }
    if (status != UCS_OK) {
        pair_destroy(pair);
        return status;
    }

    /* Random, so that late packets for an earlier owner of the number are not accepted. */
    pair->own.psn = 1 + objrdma_random() % PSN_MASK;
    pair->own.qp_number = pair->qp->qp_num;
    *own = pair->own;
    *pair_p = pair;
    return UCS_OK;
}

static ucs_status_t pair_pin(objrdma_pair_qp_t *pair, objrdma_region_t *region,
                             objrdma_fault_t *fault)
{
    OBJRDMA_TRY(objrdma_region_check(pair->port->md, region, fault));

    /* Some servers take an address of 0 for none. */
    region->base = region->dmabuf_fd >= 0 ? OBJRDMA_LOWEST_BASE + region->dmabuf_offset
                                          : (uintptr_t)region->address;
    region->is_readable = false;
    pair->mr = objrdma_region_pin(pair->pd, region);
    if (pair->mr == NULL) {
        return objrdma_region_pin_failed(region, errno, fault);
    }
    region->rkey = pair->mr->rkey;
    pair->base = region->base;
    pair->is_writable = region->is_writable;
    return UCS_OK;
}

static ucs_status_t pair_unpin(objrdma_pair_qp_t *pair, objrdma_fault_t *fault)
{
    const int error = objrdma_device_unpin(pair->mr);

    if (error != 0) {
        return objrdma_fault_call(fault, "ibv_dereg_mr", error);
    }
    pair->mr = NULL;
    return UCS_OK;
}

static ucs_status_t start_afresh(objrdma_pair_qp_t *pair, objrdma_fault_t *fault)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RESET};
    struct ibv_wc stale;

    OBJRDMA_TRY(modify(pair, &attr, 0, fault));
    while (ibv_poll_cq(pair->cq, 1, &stale) > 0) {
    }
    return move_to_init(pair, fault);
}

/* A write's immediate takes a receive, but puts nothing into it. */
static ucs_status_t post_receive(objrdma_pair_qp_t *pair, objrdma_fault_t *fault)
{
    struct ibv_recv_wr request = {0}, *refused;
    const int error = ibv_post_recv(pair->qp, &request, &refused);

    return error == 0 ? UCS_OK : objrdma_fault_call(fault, "ibv_post_recv", error);
}

static enum ibv_mtu common_mtu(const objrdma_pair_end_t *own, const objrdma_pair_end_t *peer)
{
    const uint32_t bytes = peer->mtu != 0 && peer->mtu < own->mtu ? peer->mtu : own->mtu;
    enum ibv_mtu mtu = IBV_MTU_4096;

    while (mtu > IBV_MTU_256 && (128U << mtu) > bytes) {
        --mtu;
    }
    return mtu;
}

static ucs_status_t pair_connect(objrdma_pair_qp_t *pair, const objrdma_pair_end_t *peer,
                                 objrdma_fault_t *fault)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = common_mtu(&pair->own, peer),
        .dest_qp_num = peer->qp_number,
        .rq_psn = peer->psn,
        .sq_psn = pair->own.psn,
        .max_rd_atomic = 1,
        .max_dest_rd_atomic = 1,
        .min_rnr_timer = OBJRDMA_RNR_TIMER,
        .timeout = ACK_TIMEOUT,
        .retry_cnt = OBJRDMA_RETRY_COUNT,
        .rnr_retry = OBJRDMA_RNR_RETRY_COUNT,
    };

    OBJRDMA_TRY(objrdma_pair_port_route(pair->port, &pair->own, pair->gid_index, peer,
                                        &attr.ah_attr, fault));
    if (pair->has_left_init) {
        OBJRDMA_TRY(start_afresh(pair, fault));
    }
    pair->has_left_init = true;
    if (pair->is_writable) {
        OBJRDMA_TRY(post_receive(pair, fault));
    }

    OBJRDMA_TRY(modify(pair, &attr,
                       IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                       fault));
    attr.qp_state = IBV_QPS_RTS;
    return modify(pair, &attr,
                  IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                      IBV_QP_MAX_QP_RD_ATOMIC,
                  fault);
}

static ucs_status_t pair_write(objrdma_pair_qp_t *pair, const objrdma_pair_write_t *write,
                               objrdma_fault_t *fault)
{
    struct ibv_sge source = {
        .addr = pair->base + write->offset, .length = write->length, .lkey = pair->mr->lkey};
    struct ibv_send_wr *refused;
    struct ibv_send_wr request = {
        .sg_list = &source,
        .num_sge = 1,
        .opcode = write->has_immediate ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE,
        .send_flags = IBV_SEND_SIGNALED,
        .imm_data = htonl(write->immediate),
        .wr.rdma = {.remote_addr = write->remote_address, .rkey = write->rkey},
    };
    const int error = ibv_post_send(pair->qp, &request, &refused);

    return error == 0 ? UCS_OK : objrdma_fault_call(fault, "ibv_post_send", error);
}

static objrdma_pair_event_t failure(const char *cause)
{
    return (objrdma_pair_event_t){.kind = OBJRDMA_PAIR_FAILED, .cause = cause};
}

static objrdma_pair_event_t event_of(const struct ibv_wc *completion)
{
    if (completion->status == IBV_WC_RETRY_EXC_ERR ||
        completion->status == IBV_WC_RNR_RETRY_EXC_ERR) {
        return (objrdma_pair_event_t){.kind = OBJRDMA_PAIR_UNANSWERED,
                                      .cause = ibv_wc_status_str(completion->status)};
    }
    if (completion->status != IBV_WC_SUCCESS) {
        return failure(ibv_wc_status_str(completion->status));
    }
    if (completion->opcode == IBV_WC_RDMA_WRITE) {
        return (objrdma_pair_event_t){.kind = OBJRDMA_PAIR_WRITTEN};
    }
    if (completion->opcode == IBV_WC_RECV_RDMA_WITH_IMM) {
        return (objrdma_pair_event_t){.kind = OBJRDMA_PAIR_LANDED,
                                      .length = completion->byte_len,
                                      .immediate = ntohl(completion->imm_data)};
    }
    return failure("a message came in place of a write");
}

static bool pair_poll(objrdma_pair_qp_t *pair, objrdma_pair_event_t *event)
{
    struct ibv_wc completion;
    struct ibv_cq *cq;
    void *context;

    while (ibv_get_cq_event(pair->channel, &cq, &context) == 0) {
        ibv_ack_cq_events(cq, 1);
        pair->is_armed = false;
    }
    if (errno != EAGAIN && errno != EINTR) {
        *event = failure("the device has gone");
        return true;
    }

    /* Arming comes first, so that no completion falls between the two. */
    if (!pair->is_armed && ibv_req_notify_cq(pair->cq, 0) != 0) {
        *event = failure("ibv_req_notify_cq failed");
        return true;
    }
    pair->is_armed = true;

    const int count = ibv_poll_cq(pair->cq, 1, &completion);
    if (count != 0) {
        *event = count > 0 ? event_of(&completion) : failure("ibv_poll_cq failed");
    }
    return count != 0;
}

static int pair_fd(const objrdma_pair_qp_t *pair)
{
    return pair->channel->fd;
}

const objrdma_pair_ops_t objrdma_pair_ops = {
    .port_open = objrdma_pair_port_open,
    .port_close = objrdma_pair_port_close,
    .create = pair_create,
    .destroy = pair_destroy,
    .pin = pair_pin,
    .unpin = pair_unpin,
    .connect = pair_connect,
    .write = pair_write,
    .poll = pair_poll,
    .fd = pair_fd,
};
