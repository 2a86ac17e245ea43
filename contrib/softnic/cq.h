/* SPDX-License-Identifier: BSD-3-Clause */

/* Completion queues and their channels. */
#ifndef SOFTNIC_CQ_H
#define SOFTNIC_CQ_H

#include "device.h"

struct sn_qp;

typedef struct {
    struct ibv_cq cq;
    sn_shared_cq_t *shared;
    sn_cqe_t *sends;
    uint64_t sends_head;
    uint64_t sends_tail;
    uint64_t random;
    unsigned users;
    bool reported_overrun;
    uint32_t unacked_events;
    uint32_t unacked_async;
} sn_cq_t;

static inline sn_cq_t *sn_cq(const struct ibv_cq *cq)
{
    return SN_CONTAINER(cq, sn_cq_t, cq);
}

/* A failed completion. The fields that hardware leaves undefined hold junk. */
struct ibv_wc sn_wc_error(uint64_t wr_id, uint32_t qpn, enum ibv_wc_status status);

void sn_cq_push_send(sn_cq_t *cq, sn_cqe_t cqe);

/* Any process may call it, with the lock of the completion's queue pair. */
sn_wakeup_t sn_cq_push_receive(sn_shared_cq_t *cq, sn_cqe_t cqe, bool solicited);

void sn_wakeup_post(sn_wakeup_t wakeup);

/* Deals with the unpolled completions of a queue pair that is reset or destroyed. */
void sn_cq_disown(sn_cq_t *cq, struct sn_qp *qp);

int sn_poll_cq(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc);
int sn_req_notify_cq(struct ibv_cq *cq, int solicited_only);

#endif
