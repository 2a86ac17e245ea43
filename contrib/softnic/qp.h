/* SPDX-License-Identifier: BSD-3-Clause */

/* Queue pairs. */
#ifndef SOFTNIC_QP_H
#define SOFTNIC_QP_H

#include "recv_queue.h"
#include "request.h"

#include <infiniband/mlx5dv.h>

/* A queue pair's number ends in its index. Reserved numbers have the top bit. */
enum {
    SN_QPN_MASK = 0xffffff,
    SN_FIRST_RESERVED_QPN = 0x800000
};

typedef struct {
    sn_list_t requests;
    sn_list_t spare;
    sn_link_t *next_to_run;
    sn_link_t *next_to_report;
    uint32_t posted;
    uint32_t retired;
    uint32_t psn;
    uint32_t fetches; /* reads and atomics that have yet to run */
    uint64_t buffered_bytes;
    uint64_t random;
    uint64_t due;
    uint64_t flush_due;
    uint32_t last_dct;
    bool was_ready; /* has been in RTS since the last reset */
    sn_link_t busy_link;
} sn_send_queue_t;

/* The requests between ibv_wr_start and ibv_wr_complete. */
typedef struct {
    sn_list_t requests;
    uint32_t count;
    bool open;
    bool needs_data;
    bool needs_address;
    int error;
} sn_batch_t;

typedef struct sn_qp {
    struct ibv_qp_ex ex;
    void *newer_builders[8]; /* a newer rdma-core's ibv_qp_ex is longer */
    struct mlx5dv_qp_ex dv;
    sn_link_t context_link;
    sn_shared_qp_t *shared;
    struct ibv_qp_cap cap;
    struct ibv_qp_attr attr;
    bool signal_all;
    bool has_builders;
    uint64_t send_ops;
    sn_send_queue_t send;
    sn_batch_t batch;
    sn_recv_queue_t own_receives;
    sn_recv_queue_t *receives;
    struct sn_cm_id *iwarp_id;
    uint32_t unacked_async;
} sn_qp_t;

static inline sn_qp_t *sn_qp(const struct ibv_qp *qp)
{
    return SN_CONTAINER(qp, sn_qp_t, ex.qp_base);
}

/* The entry that a number points at, which may belong to another number; or NULL. */
static inline sn_shared_qp_t *sn_shared_qp_of(uint32_t qpn)
{
    return sn_entry_at(SN_TABLE_QPS, qpn % SN_MAX_OBJECTS);
}

/* Soft iWARP's provider returns negative errno values from the posting calls. */
static inline int sn_post_result(int error)
{
    return sn_is_iwarp() ? -error : error;
}

static inline struct ibv_qp_init_attr_ex sn_qp_attr_extend(const struct ibv_qp_init_attr *attr,
                                                           struct ibv_pd *pd)
{
    return (struct ibv_qp_init_attr_ex){.qp_context = attr->qp_context,
                                        .send_cq = attr->send_cq,
                                        .recv_cq = attr->recv_cq,
                                        .srq = attr->srq,
                                        .cap = attr->cap,
                                        .qp_type = attr->qp_type,
                                        .sq_sig_all = attr->sq_sig_all,
                                        .comp_mask = IBV_QP_INIT_ATTR_PD,
                                        .pd = pd};
}

/* Injects no fault. "key" is a DC target's. */
struct ibv_qp *sn_qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
                            sn_qp_kind_t kind, uint64_t key);

/* Finds the kind for a verbs type. Returns an errno value. */
int sn_qp_kind_of(enum ibv_qp_type type, sn_qp_kind_t *kind);

struct ibv_qp *sn_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);

/* Moves a queue pair of this process to the error state and flushes it. */
void sn_qp_fail(sn_qp_t *qp);

/* Drops all work and completions, as a reset or a destroy does. */
void sn_qp_wipe(sn_qp_t *qp);

/* Fills in the ibv_wr_* calls. */
void sn_builders_fill(sn_qp_t *qp);

#endif
