#include "queue/txq.h"

void objrdma_txq_hold(objrdma_txq_t *txq, objrdma_held_t *held)
{
    held->wr_id = objrdma_txq_next_wr_id(txq);
    *(txq->held == NULL ? &txq->held : &txq->last_held->next) = held;
    txq->last_held = held;
}

static void fail_from(objrdma_txq_t *txq, uint64_t wr_id)
{
    const uint64_t sn = objrdma_txq_sn_of(txq, wr_id);

    if (sn < txq->first_failed) {
        txq->first_failed = sn;
    }
}

void objrdma_txq_drop_held(objrdma_txq_t *txq)
{
    if (txq->held != NULL) {
        fail_from(txq, txq->held->wr_id);
        txq->held = NULL;
    }
}

/* All are posted, or none. */
static int post_held_extended(objrdma_txq_t *txq)
{
    const uint64_t first = txq->held->wr_id;

    ibv_wr_start(txq->qp_ex);
    for (const objrdma_held_t *held = txq->held; held != NULL; held = held->next) {
        txq->qp_ex->wr_id = held->wr_id;
        objrdma_txq_build(txq, txq->qp_ex, &held->request, held->entries[0]);
    }

    const int error = ibv_wr_complete(txq->qp_ex);
    if (error != 0) {
        fail_from(txq, first);
    }
    return error;
}

static int post_held_classic(objrdma_txq_t *txq)
{
    const uint64_t first = txq->held->wr_id;
    struct ibv_send_wr chain[OBJRDMA_STAGE_LENGTH];
    struct ibv_send_wr *refused = NULL;
    struct ibv_send_wr *wr = chain;

    for (const objrdma_held_t *held = txq->held; held != NULL; held = held->next, ++wr) {
        objrdma_request_fill(&held->request, held->wr_id, wr);
        wr->next = held->next != NULL ? wr + 1 : NULL;
    }

    const int error = ibv_post_send(txq->qp, chain, &refused);
    if (error != 0) {
        fail_from(txq, refused != NULL ? refused->wr_id : first);
    }
    return error;
}

int objrdma_txq_post_held(objrdma_txq_t *txq)
{
    const int error = txq->dc != NULL ? post_held_extended(txq) : post_held_classic(txq);

    txq->held = NULL;
    return error;
}
