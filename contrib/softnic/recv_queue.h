/* SPDX-License-Identifier: BSD-3-Clause */

/* Receive queues, shared or a queue pair's own. */
#ifndef SOFTNIC_RECV_QUEUE_H
#define SOFTNIC_RECV_QUEUE_H

#include "device.h"

typedef struct {
    sn_shared_rq_t *shared;
    uint32_t max_sge;
    uint32_t outstanding; /* a slot is free again only once its completion is polled */
} sn_recv_queue_t;

typedef struct {
    struct ibv_srq srq;
    sn_recv_queue_t queue;
    unsigned users;
    uint32_t unacked_async;
} sn_srq_t;

static inline sn_srq_t *sn_srq(const struct ibv_srq *srq)
{
    return SN_CONTAINER(srq, sn_srq_t, srq);
}

/* "srq" is NULL for a queue pair's own queue. Returns an errno value. */
int sn_recv_queue_init(sn_recv_queue_t *queue, struct ibv_pd *pd, uint32_t depth, uint32_t max_sge,
                       sn_srq_t *srq);
void sn_recv_queue_cleanup(sn_recv_queue_t *queue);

/* Forgets all posted receives. No initiator may be able to reach the queue. */
void sn_recv_queue_clear(sn_recv_queue_t *queue);

void sn_recv_queue_retire(sn_recv_queue_t *queue, uint32_t count);

/* Any process may call it, with the lock of a queue pair that uses the queue. */
bool sn_recv_queue_take(sn_shared_rq_t *queue, sn_receive_t *receive);

int sn_get_srq_num(struct ibv_srq *srq, uint32_t *srq_num);
int sn_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int sn_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

#endif
