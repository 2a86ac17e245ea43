/* SPDX-License-Identifier: BSD-3-Clause */

/* A posted send request, from its post until it has both run and completed. */
#ifndef SOFTNIC_REQUEST_H
#define SOFTNIC_REQUEST_H

#include "faults.h"
#include "layout.h"
#include "list.h"

typedef struct {
    sn_link_t link;
    uint64_t wr_id;
    enum ibv_wr_opcode opcode;
    unsigned flags;
    __be32 immediate;
    uint32_t rkey;
    uint64_t remote_address;
    uint64_t compare_add;
    uint64_t swap;
    uint64_t length;

    /* UD and DC name a target in each request. */
    sn_path_t path;
    uint32_t target_qpn;
    uint64_t target_key;

    uint32_t sequence; /* how many requests the queue had taken with this one */
    uint64_t moved;
    uint64_t run_due;
    uint64_t land_due;
    uint64_t report_due;
    uint64_t silent_since;
    uint8_t rnr_retries;
    bool ran;
    bool reported;
    enum ibv_wc_status status;
    sn_effect_t fault;
    sn_effect_t landing_fault;
    void *buffered; /* iWARP: the bytes of a request that completed before it ran */
    bool has_checksum;
    uint64_t checksum;

    uint32_t num_sge;
    struct ibv_sge sges[]; /* or the bytes themselves, with IBV_SEND_INLINE */
} sn_request_t;

static inline bool sn_request_is_send(const sn_request_t *request)
{
    return request->opcode == IBV_WR_SEND || request->opcode == IBV_WR_SEND_WITH_IMM;
}

static inline bool sn_request_is_write(const sn_request_t *request)
{
    return request->opcode == IBV_WR_RDMA_WRITE || request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline bool sn_request_is_atomic(const sn_request_t *request)
{
    return request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
           request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

/* Reads and atomics bring data back, and take a responder resource. */
static inline bool sn_request_fetches(const sn_request_t *request)
{
    return request->opcode == IBV_WR_RDMA_READ || sn_request_is_atomic(request);
}

static inline bool sn_request_has_immediate(const sn_request_t *request)
{
    return request->opcode == IBV_WR_SEND_WITH_IMM || request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

#endif
