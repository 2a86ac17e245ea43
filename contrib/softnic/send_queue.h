/* SPDX-License-Identifier: BSD-3-Clause */

/* Decides when posted requests run and complete: order, lateness, faults, retries and flushes. */
#ifndef SOFTNIC_SEND_QUEUE_H
#define SOFTNIC_SEND_QUEUE_H

#include "qp.h"

/* A zeroed request. The queue keeps old ones, so a steady sender allocates nothing. */
sn_request_t *sn_request_new(sn_qp_t *qp);
void sn_request_recycle(sn_qp_t *qp, sn_request_t *request);

static inline uint32_t sn_send_queue_room(const sn_qp_t *qp)
{
    return qp->cap.max_send_wr - (qp->send.posted - qp->send.retired);
}

void sn_send_queue_add(sn_qp_t *qp, sn_request_t *request);

/* The doorbell after some sn_send_queue_add() calls. */
void sn_send_queue_ring(sn_qp_t *qp);

/* Does the queue's due work now. */
void sn_send_queue_kick(sn_qp_t *qp);

/* Drops all requests without completions. */
void sn_send_queue_clear(sn_qp_t *qp);

/* iWARP: TCP delivers what it has taken, even if the sender closes or exits. */
void sn_send_queue_land_buffered(sn_qp_t *qp);
void sn_send_queues_land_buffered(void);

/* Does the due work of all queues. */
void sn_send_queues_serve(void);

/* The same for a poller, which holds no lock and takes none if nothing is due. */
void sn_send_queues_help(void);

/* Looks again at every waiting request, after a fault was released. */
void sn_send_queues_retry(void);

int sn_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);

#endif
