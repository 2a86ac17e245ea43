/* SPDX-License-Identifier: BSD-3-Clause */

/* The receiving half of a queue pair. Whichever process sends to it, or fails it, runs this. */
#ifndef SOFTNIC_RESPONDER_H
#define SOFTNIC_RESPONDER_H

#include "cq.h"

/* Moves the queue pair to the error state and flushes its receives. */
void sn_responder_fail(sn_shared_qp_t *qp);

/* Moves it to RESET. Returns whether that dropped a receive that a send had begun to fill. */
bool sn_responder_reset(sn_shared_qp_t *qp);

/* The rest need the queue pair's lock. */

void sn_responder_fail_locked(sn_shared_qp_t *qp);

void sn_responder_raise(const sn_shared_qp_t *qp, enum ibv_event_type event);

/* Makes qp->receive valid, unless the queue is empty. */
bool sn_responder_hold_receive(sn_shared_qp_t *qp);

/* Completes qp->receive. Fills in the completion's wr_id and qp_num. */
sn_wakeup_t sn_responder_complete(sn_shared_qp_t *qp, struct ibv_wc wc, bool solicited);

#endif
