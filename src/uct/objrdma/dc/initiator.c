/* The queue pair of one DC initiator. */
#include "dc/dc.h"
#include "md/room.h"

#include <errno.h>
#include <stdlib.h>

static struct ibv_qp *make_qp(const objrdma_queues_t *queues, const objrdma_qp_caps_t *caps)
{
    struct ibv_qp_init_attr_ex attr = objrdma_queues_sender_attr(queues, caps);
    struct mlx5dv_qp_init_attr dc_attr = {
        .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
        .dc_init_attr = {.dc_type = MLX5DV_DCTYPE_DCI},
    };

    attr.qp_type = IBV_QPT_DRIVER;
    return OBJRDMA_WITH_ROOM(mlx5dv_create_qp(queues->device->context, &attr, &dc_attr));
}

/* From RESET to RTS. The driver refuses any other masks. Returns an errno value. */
static int start_qp(objrdma_dc_t *dc, struct ibv_qp *qp)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT,
        .pkey_index = dc->attr.pkey_index,
        .port_num = dc->attr.source.port_num,
        .ah_attr = objrdma_dc_source_now(dc),
        .path_mtu = dc->attr.mtu,
        .timeout = dc->super.queues->ack_timeout,
        .retry_cnt = OBJRDMA_RETRY_COUNT,
        .rnr_retry = OBJRDMA_RNR_RETRY_COUNT,
    };

    int error = ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT);
    if (error != 0) {
        return error;
    }

    attr.qp_state = IBV_QPS_RTR;
    error = ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PATH_MTU | IBV_QP_AV);
    if (error != 0) {
        return error;
    }

    /* DC has its own cap on reads in flight, which older rdma-core cannot query. */
    attr.qp_state = IBV_QPS_RTS;
    for (attr.max_rd_atomic = dc->attr.max_reads;; attr.max_rd_atomic /= 2) {
        error = ibv_modify_qp(qp, &attr,
                              IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                  IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_SQ_PSN);
        if (error == 0) {
            dc->attr.max_reads = attr.max_rd_atomic;
        }
        if (error != EINVAL || attr.max_rd_atomic <= 1) {
            return error;
        }
    }
}

/* Each start takes a new id, so that no completion from before it can be taken for a new one. */
static ucs_status_t start(objrdma_dc_t *dc, objrdma_dci_t *dci, struct ibv_qp *qp,
                          objrdma_fault_t *fault)
{
    objrdma_queues_t *queues = dc->super.queues;
    objrdma_txq_t *txq = &dci->txq;
    const int error = qp == NULL ? errno : start_qp(dc, qp);

    objrdma_map_remove(&dc->iface->txqs_by_id, objrdma_txq_id(txq), txq);
    objrdma_txq_init(txq, qp, qp != NULL ? ibv_qp_to_qp_ex(qp) : NULL,
                     objrdma_queues_new_id(queues), queues->tx_queue_len,
                     dc->super.caps.max_inline);
    if (error == EOPNOTSUPP) {
        return objrdma_fault(fault, UCS_ERR_UNSUPPORTED,
                             "the port has no DC initiators; check its firmware and "
                             "UCX_OBJRDMA_PATH");
    }
    if (error != 0 || qp == NULL) {
        return objrdma_fault_call(fault, "making a DC initiator", error);
    }

    txq->dc = mlx5dv_qp_ex_from_ibv_qp_ex(txq->qp_ex);
    dci->needs_reset = false;
    return objrdma_map_put(&dc->iface->txqs_by_id, objrdma_txq_id(txq), txq)
               ? UCS_OK
               : objrdma_fault_no_memory(fault);
}

static struct ibv_qp *probe(objrdma_dc_t *dc)
{
    objrdma_qp_caps_t *caps = &dc->super.caps;

    *caps = objrdma_queues_wanted_caps(dc->super.queues, caps->has_atomics);
    struct ibv_qp *qp = objrdma_queues_probe(dc->super.queues, make_qp, caps);
    if (qp == NULL && errno == EOPNOTSUPP && caps->has_atomics) {
        *caps = objrdma_queues_wanted_caps(dc->super.queues, false);
        qp = objrdma_queues_probe(dc->super.queues, make_qp, caps);
    }
    return qp;
}

ucs_status_t objrdma_dci_create(objrdma_dc_t *dc, objrdma_dci_t **dci_p, objrdma_fault_t *fault)
{
    const bool is_first = dc->super.caps.max_sge == 0;
    objrdma_dci_t *dci = calloc(1, sizeof(*dci));

    if (dci == NULL) {
        return objrdma_fault_no_memory(fault);
    }
    ucs_list_head_init(&dci->node);
    ++dc->num_initiators;

    const ucs_status_t status =
        start(dc, dci, is_first ? probe(dc) : make_qp(dc->super.queues, &dc->super.caps), fault);
    if (status != UCS_OK) {
        objrdma_dci_destroy(dc, dci);
        return status;
    }
    *dci_p = dci;
    return UCS_OK;
}

static void destroy_qp(objrdma_dci_t *dci)
{
    if (dci->txq.qp != NULL) {
        ibv_destroy_qp(dci->txq.qp);
        dci->txq.qp = NULL;
    }
}

void objrdma_dci_destroy(objrdma_dc_t *dc, objrdma_dci_t *dci)
{
    destroy_qp(dci);
    objrdma_map_remove(&dc->iface->txqs_by_id, objrdma_txq_id(&dci->txq), &dci->txq);
    objrdma_delist(&dci->node);
    --dc->num_initiators;
    free(dci);
}

void objrdma_dci_stop(objrdma_dci_t *dci)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RESET};

    dci->needs_reset = true;
    if (dci->txq.qp != NULL && ibv_modify_qp(dci->txq.qp, &attr, IBV_QP_STATE) != 0) {
        destroy_qp(dci);
    }
}

ucs_status_t objrdma_dci_restart(objrdma_dc_t *dc, objrdma_dci_t *dci, objrdma_fault_t *fault)
{
    if (dci->txq.qp != NULL && start(dc, dci, dci->txq.qp, fault) == UCS_OK) {
        return UCS_OK;
    }
    destroy_qp(dci);
    return start(dc, dci, make_qp(dc->super.queues, &dc->super.caps), fault);
}
