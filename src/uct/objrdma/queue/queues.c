#include "queue/queues.h"

#include "base/random.h"
#include "base/watch.h"
#include "md/room.h"
#include "queue/wr_id.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <ucs/sys/math.h>
#include <unistd.h>

enum {
    FIRST_SHARED_WINDOW = 64,
    FIRST_RING_WINDOW = 24,
    FIRST_SHARED_DEPTH = 104, /* one window, two batches of spent buffers, and the low-water mark */
    SHARED_LOW_WATER = 8,
    LANDING_SIZE = 64,

    /*
     * Room for some 1,800 rings. As the first queue of a context it also covers the one mapping
     * offset that Soft iWARP's provider takes for an error.
     */
    RING_CQ_LEN = 61440
};

/* The device gives up on a silent peer after about half of the timeout. */
static uint8_t ack_timeout_for(double timeout)
{
    const double per_try = timeout / 2 / (OBJRDMA_RETRY_COUNT + 1);
    uint8_t exponent = 1;

    while (exponent < 31 && 4.096e-6 * (double)(UINT64_C(2) << exponent) <= per_try) {
        ++exponent;
    }
    return exponent;
}

/* iWARP ends a connection whose send finds no buffer, so only rings under credits are safe there.
 */
static ucs_status_t open_shared(objrdma_queues_t *queues, objrdma_device_user_t *user,
                                objrdma_fault_t *fault)
{
    const struct ibv_device_attr *attr = &queues->device->attr;
    const ucs_ternary_auto_value_t mode = queues->settings.srq_mode;
    const unsigned device_limit = ucs_min(attr->max_srq_wr, attr->max_cqe / 2);

    if (mode == UCS_NO) {
        return UCS_OK;
    }
    if (objrdma_queues_on_iwarp(queues) || attr->max_srq == 0) {
        return mode != UCS_YES
                   ? UCS_OK
                   : objrdma_fault(fault, UCS_ERR_UNSUPPORTED,
                                   "the device has no shared receive queue that retries "
                                   "a send; check UCX_OBJRDMA_SRQ");
    }

    const ucs_status_t status = objrdma_rxq_open_shared(
        queues->pd, &queues->rx_layout, ucs_min(queues->settings.rx_queue_len, device_limit), user,
        &queues->shared, fault);
    if (status != UCS_OK) {
        return mode == UCS_YES || status == UCS_ERR_NO_MEMORY ? status : UCS_OK;
    }
    return queues->is_passive ? UCS_OK
                              : objrdma_rxq_deepen(queues->shared, FIRST_SHARED_DEPTH, fault);
}

static ucs_status_t open_cq(objrdma_queues_t *queues, objrdma_device_user_t *user,
                            objrdma_fault_t *fault)
{
    const unsigned max_cqe = queues->device->attr.max_cqe;

    queues->tx_cq_len = ucs_min(queues->settings.tx_cq_len, max_cqe / 2);
    const unsigned rx_len = queues->shared != NULL
                                ? queues->shared->max_depth
                                : ucs_min((unsigned)RING_CQ_LEN, max_cqe - queues->tx_cq_len);
    queues->ring_cq_room = (int)rx_len;

    queues->channel = ibv_create_comp_channel(queues->device->context);
    if (queues->channel == NULL) {
        return objrdma_fault_call(fault, "ibv_create_comp_channel", errno);
    }

    /* Providers add an entry and round up to a power of two; one less spares them a doubling. */
    queues->tx_cq_len -= queues->tx_cq_len > 2 * OBJRDMA_TXQ_RESERVE;
    queues->cq = OBJRDMA_WITH_ROOM(ibv_create_cq(
        queues->device->context, (int)(queues->tx_cq_len + rx_len), user, queues->channel, 0));
    if (queues->cq == NULL) {
        return objrdma_fault_call(fault, "ibv_create_cq", errno);
    }
    return objrdma_set_nonblocking(queues->channel->fd, fault);
}

static ucs_status_t open_landing(objrdma_queues_t *queues, objrdma_fault_t *fault)
{
    void *page = aligned_alloc(getpagesize(), getpagesize());
    if (page == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    memset(page, 0, LANDING_SIZE);
    queues->landing = OBJRDMA_WITH_ROOM(
        ibv_reg_mr(queues->pd, page, LANDING_SIZE,
                   objrdma_device_sink_access(queues->device) | IBV_ACCESS_REMOTE_READ));
    if (queues->landing == NULL) {
        const int error = errno;

        free(page);
        return objrdma_fault_call(fault, "ibv_reg_mr", error);
    }
    return UCS_OK;
}

static void set_limits(objrdma_queues_t *queues)
{
    const objrdma_settings_t *settings = &queues->settings;
    const unsigned max_wr = queues->device->attr.max_qp_wr;

    /* Providers add a slot and round up to a power of two, so the reserve comes out of the length.
     */
    queues->tx_queue_len = ucs_min((unsigned)objrdma_settings_longest_queue(settings), max_wr);
    if (queues->tx_queue_len > 4 * OBJRDMA_TXQ_RESERVE) {
        queues->tx_queue_len -= OBJRDMA_TXQ_RESERVE + 1;
    }
    if (queues->shared != NULL) {
        queues->max_window = ucs_min(settings->rx_window, queues->shared->max_depth / 2);
        queues->first_window = ucs_min(queues->max_window, (unsigned)FIRST_SHARED_WINDOW);
    } else {
        queues->max_window = ucs_min(settings->rx_ring_len, max_wr - OBJRDMA_RING_RESERVE);
        queues->first_window = ucs_min(queues->max_window, (unsigned)FIRST_RING_WINDOW);
    }
    queues->ack_timeout = ack_timeout_for(settings->timeout);
    queues->last_id = (uint32_t)objrdma_random();
}

ucs_status_t objrdma_queues_open(objrdma_queues_t *queues, objrdma_device_user_t *user,
                                 objrdma_fault_t *fault)
{
    ucs_status_t status = open_shared(queues, user, fault);

    if (status == UCS_OK) {
        status = open_cq(queues, user, fault);
    }
    if (status == UCS_OK) {
        status = open_landing(queues, fault);
    }
    if (status != UCS_OK) {
        objrdma_queues_close(queues);
        return status;
    }
    set_limits(queues);
    return UCS_OK;
}

void objrdma_queues_close(objrdma_queues_t *queues)
{
    if (queues->landing != NULL) {
        void *page = queues->landing->addr;

        ibv_dereg_mr(queues->landing);
        free(page);
    }
    if (queues->shared != NULL) {
        objrdma_rxq_close(queues->shared);
    }
    if (queues->cq != NULL) {
        ibv_destroy_cq(queues->cq);
    }
    if (queues->channel != NULL) {
        ibv_destroy_comp_channel(queues->channel);
    }
}

uint32_t objrdma_queues_new_id(objrdma_queues_t *queues)
{
    uint32_t id;

    do {
        id = ++queues->last_id & OBJRDMA_QUEUE_ID_MASK;
    } while (id == 0);
    return id;
}

void objrdma_queues_arm_shared(const objrdma_queues_t *queues)
{
    struct ibv_srq_attr attr = {.srq_limit = SHARED_LOW_WATER};

    /* A device without the limit event makes senders retry until the worker reposts. */
    if (queues->shared != NULL && queues->shared->depth < queues->shared->max_depth) {
        (void)ibv_modify_srq(queues->shared->srq, &attr, IBV_SRQ_LIMIT);
    }
}

void objrdma_queues_deepen_shared(const objrdma_queues_t *queues)
{
    objrdma_fault_t fault;

    if (objrdma_rxq_deepen(queues->shared, queues->shared->depth / 2, &fault) == UCS_OK) {
        objrdma_queues_arm_shared(queues);
    } else {
        ucs_diag("objrdma: %s: the receive queue cannot grow: %s", queues->port->name, fault.text);
    }
}

bool objrdma_queues_claim_ring_room(objrdma_queues_t *queues, unsigned count, unsigned margin)
{
    if (atomic_fetch_sub(&queues->ring_cq_room, (int)count) >= (int)(count + margin)) {
        return true;
    }
    objrdma_queues_return_ring_room(queues, count);
    return false;
}

void objrdma_queues_return_ring_room(objrdma_queues_t *queues, unsigned count)
{
    queues->ring_cq_room += (int)count;
}

struct ibv_qp *objrdma_queues_probe(const objrdma_queues_t *queues, objrdma_qp_maker_t make,
                                    objrdma_qp_caps_t *caps)
{
    const unsigned wanted_inline = caps->max_inline;

    for (;;) {
        struct ibv_qp *qp = make(queues, caps);

        /* Providers disagree on the errno for a size that is too large, but this one is final. */
        if (qp != NULL || errno == EOPNOTSUPP) {
            return qp;
        }
        if (caps->max_inline > 0) {
            caps->max_inline -= ucs_min(caps->max_inline, ucs_max(16U, caps->max_inline / 8));
        } else if (caps->max_sge > 2) {
            caps->max_sge = ucs_max(2U, caps->max_sge / 2);
            caps->max_inline = wanted_inline;
        } else {
            return NULL;
        }
    }
}

objrdma_qp_caps_t objrdma_queues_wanted_caps(const objrdma_queues_t *queues, bool with_atomics)
{
    const uint64_t atomics =
        IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP;

    return (objrdma_qp_caps_t){
        .max_inline = queues->settings.tx_inline,
        .max_sge = ucs_min(queues->device->attr.max_sge, (int)OBJRDMA_MAX_IOV),
        .extended_ops = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ |
                        (with_atomics ? atomics : 0),
        .has_atomics = with_atomics,
    };
}

struct ibv_qp_init_attr_ex objrdma_queues_sender_attr(const objrdma_queues_t *queues,
                                                      const objrdma_qp_caps_t *caps)
{
    return (struct ibv_qp_init_attr_ex){
        .send_cq = queues->cq,
        .recv_cq = queues->cq,
        .cap = {.max_send_wr = queues->tx_queue_len + OBJRDMA_TXQ_RESERVE,
                .max_send_sge = caps->max_sge,
                .max_inline_data = caps->max_inline},
        .comp_mask =
            IBV_QP_INIT_ATTR_PD | (caps->extended_ops != 0 ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
        .pd = queues->pd,
        .send_ops_flags = caps->extended_ops,
    };
}
