/* A send queue: an RC queue pair's, or a DC initiator. Requests are numbered from 1. */
#ifndef OBJRDMA_TXQ_H
#define OBJRDMA_TXQ_H

#include "queue/queues.h"
#include "queue/stage.h"
#include "queue/wr_id.h"

#include <string.h>
#include <uct/api/uct.h>

#ifdef HAVE_MLX5_DC
#include <infiniband/mlx5dv.h>
#endif

typedef enum {
    OBJRDMA_OP_BUFFER, /* only holds a send buffer */
    OBJRDMA_OP_AM_ZCOPY,
    OBJRDMA_OP_PUT_ZCOPY,
    OBJRDMA_OP_GET_ZCOPY,
    OBJRDMA_OP_FETCH, /* a read or atomic whose result arrives in the op's buffer */
    OBJRDMA_OP_FLUSH,
    OBJRDMA_OP_CHECK,
    OBJRDMA_OP_PROBE
} objrdma_op_kind_t;

/* What is left to do when a request completes. Short sends have none. */
typedef struct {
    objrdma_buffer_t buffer; /* its data is NULL if the op has no send buffer */
    objrdma_op_kind_t kind;
    uint32_t length;
    uint64_t sn;
    struct objrdma_ep *ep; /* NULL if no endpoint waits for it */
    uct_completion_t *completion;
    uct_unpack_callback_t unpack;
    void *unpack_arg;
} objrdma_op_t;

typedef struct {
    struct ibv_ah *ah;
    uint64_t key;
    uint32_t number;
} objrdma_dc_address_t;

typedef struct {
    uint64_t posted;
    uint64_t wr_id;
    struct ibv_qp *qp;
    struct ibv_qp_ex *qp_ex; /* NULL where the provider has no ibv_wr_* calls */
    struct mlx5dv_qp_ex *dc; /* NULL on RC */
    objrdma_dc_address_t dc_target;
    unsigned max_inline;
    unsigned length;
    uint64_t last_signalled;
    uint64_t last_write;   /* or atomic */
    uint64_t last_fetch;   /* read or atomic, on a user's behalf */
    uint64_t last_proof;   /* its completion will prove that all requests up to it have arrived */
    uint64_t completed;    /* all up to here have succeeded */
    uint64_t proven;       /* all up to here have arrived */
    uint64_t reported;     /* the device has finished with all up to here, one way or the other */
    uint64_t retired;      /* the slots up to here are free again */
    uint64_t first_failed; /* or UINT64_MAX */

    /*
     * Soft iWARP completes a send or write ahead of an earlier read, so on iWARP the reads in
     * flight are listed here, oldest first. Elsewhere `max_reads` is 0.
     */
    unsigned max_reads;
    unsigned num_reads;
    uint64_t newest_completion;
    uint64_t reads[OBJRDMA_MAX_READS];

    objrdma_buffer_t *ops, **last_op_link; /* of objrdma_op_t, in order */
    objrdma_held_t *held, *last_held;      /* numbered, but not yet given to the device */
    struct objrdma_conn *conn;
} objrdma_txq_t;

static inline void objrdma_txq_init(objrdma_txq_t *txq, struct ibv_qp *qp, struct ibv_qp_ex *qp_ex,
                                    uint32_t queue_id, unsigned length, unsigned max_inline)
{
    *txq = (objrdma_txq_t){
        .wr_id = objrdma_wr_id(OBJRDMA_WR_SEND, queue_id),
        .qp = qp,
        .qp_ex = qp_ex,
        .max_inline = max_inline,
        .length = length,
        .first_failed = UINT64_MAX,
        .last_op_link = &txq->ops,
    };
}

static inline uint32_t objrdma_txq_id(const objrdma_txq_t *txq)
{
    return objrdma_wr_queue_id(txq->wr_id);
}

static inline void objrdma_txq_add_op(objrdma_txq_t *txq, objrdma_op_t *op, uint64_t sn)
{
    op->sn = sn;
    op->buffer.next = NULL;
    *txq->last_op_link = &op->buffer;
    txq->last_op_link = &op->buffer.next;
}

static inline const objrdma_op_t *objrdma_txq_last_op(const objrdma_txq_t *txq)
{
    return ucs_container_of(txq->last_op_link, objrdma_op_t, buffer.next);
}

static inline objrdma_op_t *objrdma_txq_pop_op(objrdma_txq_t *txq)
{
    objrdma_buffer_t *first = txq->ops;

    txq->ops = first->next;
    if (txq->ops == NULL) {
        txq->last_op_link = &txq->ops;
    }
    return (objrdma_op_t *)first;
}

static UCS_F_ALWAYS_INLINE uint64_t objrdma_txq_next_wr_id(objrdma_txq_t *txq)
{
    return ++txq->posted << 32 | txq->wr_id;
}

static inline uint64_t objrdma_txq_sn_of(const objrdma_txq_t *txq, uint64_t wr_id)
{
    return txq->posted - (uint32_t)(txq->posted - (wr_id >> 32));
}

static inline void objrdma_txq_note_completion(objrdma_txq_t *txq, const struct ibv_wc *wc)
{
    const uint64_t sn = objrdma_txq_sn_of(txq, wc->wr_id);

    if (ucs_unlikely(wc->status != IBV_WC_SUCCESS) && sn < txq->first_failed) {
        txq->first_failed = sn;
    }
    if (sn > txq->newest_completion) {
        txq->newest_completion = sn;
    }
    if (txq->num_reads > 0 && txq->reads[0] == sn) {
        memmove(txq->reads, txq->reads + 1, --txq->num_reads * sizeof(txq->reads[0]));
    }

    txq->reported = txq->num_reads > 0 && txq->reads[0] <= txq->newest_completion
                        ? txq->reads[0] - 1
                        : txq->newest_completion;
    txq->completed = txq->reported < txq->first_failed ? txq->reported : txq->first_failed - 1;
}

/* `first` is the request's first entry, by value so that it can stay in registers. */
static UCS_F_ALWAYS_INLINE void objrdma_txq_build(const objrdma_txq_t *txq, struct ibv_qp_ex *qp,
                                                  const objrdma_request_t *request,
                                                  struct ibv_sge first)
{
    objrdma_request_build(request, qp);
#ifdef HAVE_MLX5_DC
    if (txq->dc != NULL) {
        mlx5dv_wr_set_dc_addr(txq->dc, txq->dc_target.ah, txq->dc_target.number,
                              txq->dc_target.key);
    }
#else
    (void)txq;
#endif

    if (request->num_entries != 1) {
        ibv_wr_set_sge_list(qp, request->num_entries, request->entries);
    } else if (request->flags & IBV_SEND_INLINE) {
        ibv_wr_set_inline_data(qp, (void *)first.addr, first.length);
    } else {
        ibv_wr_set_sge(qp, first.lkey, first.addr, first.length);
    }
}

/* Rings the doorbell. The request takes its number even if the provider refuses it. */
static UCS_F_ALWAYS_INLINE int objrdma_txq_post(objrdma_txq_t *txq,
                                                const objrdma_request_t *request)
{
    const uint64_t wr_id = objrdma_txq_next_wr_id(txq);
    struct ibv_qp_ex *qp = txq->qp_ex;
    const struct ibv_sge first = request->entries[0];

    /* Soft-RoCE's ibv_wr_set_sge_list adds up the wrong lengths, so only DC sends lists so. */
    if (qp != NULL && (request->num_entries == 1 || txq->dc != NULL)) {
        qp->wr_id = wr_id;
        ibv_wr_start(qp);
        objrdma_txq_build(txq, qp, request, first);
        return ibv_wr_complete(qp);
    }

    struct ibv_sge only = first;
    struct ibv_send_wr wr;
    struct ibv_send_wr *refused;

    objrdma_request_fill(request, wr_id, &wr);
    wr.sg_list = request->num_entries == 1 ? &only : request->entries;
    return ibv_post_send(txq->qp, &wr, &refused);
}

/* Gives the request its number. */
void objrdma_txq_hold(objrdma_txq_t *txq, objrdma_held_t *held);

/* Posts what is held with one doorbell. Returns an errno value, and notes what has failed. */
int objrdma_txq_post_held(objrdma_txq_t *txq);
void objrdma_txq_drop_held(objrdma_txq_t *txq);

#endif
