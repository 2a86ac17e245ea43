/* SPDX-License-Identifier: BSD-3-Clause */

/* One attempt at a request. The initiator checks both ends and copies the bytes itself. */
#ifndef SOFTNIC_TRANSFER_H
#define SOFTNIC_TRANSFER_H

#include "qp.h"

typedef enum {
    SN_ANSWER_FINAL,     /* the request is over, with "status" */
    SN_ANSWER_REFUSED,   /* the same, but the error is the target's */
    SN_ANSWER_PARTIAL,   /* request->moved has grown */
    SN_ANSWER_NOT_READY, /* no receive is posted */
    SN_ANSWER_NONE       /* the packets are lost */
} sn_answer_kind_t;

typedef struct {
    sn_answer_kind_t kind;
    enum ibv_wc_status status;
    uint8_t rnr_timer;
} sn_answer_t;

/* Moves the bytes up to "end". Only the last step completes a receive. */
sn_answer_t sn_transfer(sn_qp_t *qp, sn_request_t *request, uint64_t end, bool last);

/* For a read or a plain write. Changes nothing. */
bool sn_transfer_would_succeed(sn_qp_t *qp, sn_request_t *request);

/* Remembers a source's contents, so that a change before it is read is a violation. */
void sn_transfer_note_source(const sn_qp_t *qp, sn_request_t *request);

/* Copies the source to request->buffered. False if it is not valid or memory is short. */
bool sn_transfer_buffer_source(const sn_qp_t *qp, sn_request_t *request);

#endif
