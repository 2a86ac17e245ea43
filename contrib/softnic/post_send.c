/* SPDX-License-Identifier: BSD-3-Clause */

/* The two ways to post a request: ibv_post_send and the ibv_wr_* calls. */
#include "region.h"
#include "send_queue.h"

#include <string.h>

/* mlx5 looks only at whether the queue pair has been ready, so it refuses a marker on others. */
static bool may_post(const sn_qp_t *qp)
{
    enum ibv_qp_state state = qp->shared->state;

    return sn_is_mlx5() ? qp->send.was_ready : state == IBV_QPS_RTS || state == IBV_QPS_ERR;
}

static bool supports(const sn_qp_t *qp, const sn_request_t *request)
{
    if (sn_request_has_immediate(request) && sn_is_iwarp()) {
        return false;
    }
    if (qp->shared->kind == SN_QP_UD) {
        return sn_request_is_send(request);
    }
    return sn_request_is_atomic(request) ? sn_has_atomics()
                                         : (unsigned)request->opcode <= IBV_WR_RDMA_READ;
}

/* What mlx5 reports as ENOMEM, the others report as EINVAL. */
static int too_big(void)
{
    return sn_is_mlx5() ? ENOMEM : EINVAL;
}

static int add_inline(const sn_qp_t *qp, sn_request_t *request, const void *data, size_t length)
{
    if (length > qp->cap.max_inline_data - request->length) {
        return too_big();
    }
    if (length > 0) {
        memcpy((char *)request->sges + request->length, data, length);
    }
    request->length += length;
    return 0;
}

static int set_sges(const sn_qp_t *qp, sn_request_t *request, const struct ibv_sge *sges,
                    size_t count)
{
    if (count > qp->cap.max_send_sge) {
        return too_big();
    }
    for (size_t i = 0; i < count; i++) {
        if (sges[i].length > 0) {
            request->sges[request->num_sge++] = sges[i];
            request->length += sges[i].length;
        }
    }
    return 0;
}

static int set_target(const sn_qp_t *qp, sn_request_t *request, const struct ibv_ah *ah,
                      uint32_t qpn, uint64_t key)
{
    if (!ah || sn_context(ah->context)->device != (int)qp->shared->device) {
        sn_violation("queue pair %#x is given no address handle of its device", qp->shared->qpn);
        return EINVAL;
    }
    request->path = *sn_ah_path(ah);
    request->target_qpn = qpn;
    request->target_key = key;
    return 0;
}

static int set_data(const sn_qp_t *qp, sn_request_t *request, const struct ibv_send_wr *wr)
{
    int error = 0;

    if (!(request->flags & IBV_SEND_INLINE)) {
        return set_sges(qp, request, wr->sg_list, wr->num_sge);
    }
    if (sn_request_fetches(request)) {
        return EINVAL;
    }
    if ((uint32_t)wr->num_sge > qp->cap.max_send_sge) {
        return too_big();
    }
    for (int i = 0; !error && i < wr->num_sge; i++) {
        error =
            add_inline(qp, request, (void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
    }
    return error;
}

static int translate(const sn_qp_t *qp, const struct ibv_send_wr *wr, sn_request_t *request)
{
    request->wr_id = wr->wr_id;
    request->opcode = wr->opcode;
    request->flags = wr->send_flags;
    request->immediate = wr->imm_data;
    if (!supports(qp, request)) {
        return EINVAL;
    }
    if (sn_request_is_atomic(request)) {
        request->remote_address = wr->wr.atomic.remote_addr;
        request->rkey = wr->wr.atomic.rkey;
        request->compare_add = wr->wr.atomic.compare_add;
        request->swap = wr->wr.atomic.swap;
    } else if (!sn_request_is_send(request)) {
        request->remote_address = wr->wr.rdma.remote_addr;
        request->rkey = wr->wr.rdma.rkey;
    }
    int error = set_data(qp, request, wr);
    if (!error && qp->shared->kind == SN_QP_UD) {
        error = set_target(qp, request, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
    }
    return error;
}

static int post_one(sn_qp_t *qp, const struct ibv_send_wr *wr)
{
    if (qp->shared->kind == SN_QP_DCI || qp->batch.open) {
        sn_violation("ibv_post_send on queue pair %#x, which %s", qp->shared->qpn,
                     qp->batch.open ? "is inside ibv_wr_start"
                                    : "is a DCI and would get no address");
        return EINVAL;
    }
    if (!may_post(qp)) {
        return sn_is_iwarp() ? ENOTCONN : too_big();
    }
    sn_request_t *request = sn_send_queue_room(qp) > 0 ? sn_request_new(qp) : NULL;
    if (!request) {
        return ENOMEM;
    }
    int error = translate(qp, wr, request);
    if (error) {
        sn_request_recycle(qp, request);
    } else {
        sn_send_queue_add(qp, request);
    }
    return error;
}

int sn_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    SN_LOCK_SCOPE();
    const struct ibv_send_wr *first = wr;
    int error = sn_context_data_call(qp->context, "ibv_post_send");

    while (!error && wr && (error = post_one(sn_qp(qp), wr)) == 0) {
        wr = wr->next;
    }
    if (wr != first) {
        sn_send_queue_ring(sn_qp(qp));
    }
    if (error) {
        *bad_wr = wr;
    }
    return sn_post_result(error);
}

/* The process lock is held from ibv_wr_start to the batch's end, as a provider's spin lock is. */

static void batch_fail(sn_qp_t *qp, int error)
{
    if (qp->batch.error == 0) {
        qp->batch.error = error;
    }
}

static void misuse(sn_qp_t *qp, int error, const char *what)
{
    SN_LOCK_SCOPE();

    if (qp->batch.error == 0) {
        sn_violation("ibv_wr_* on queue pair %#x: %s", qp->shared->qpn, what);
    }
    batch_fail(qp, error);
}

static void check_request_is_whole(sn_qp_t *qp)
{
    if (qp->batch.needs_data || qp->batch.needs_address) {
        misuse(qp, EINVAL,
               qp->batch.needs_data ? "a request has no data setter" : "a request has no address");
    }
}

static void wr_start(struct ibv_qp_ex *ex)
{
    sn_qp_t *qp = sn_qp(&ex->qp_base);

    sn_lock();
    if (qp->batch.open) {
        misuse(qp, EINVAL, "ibv_wr_start inside a batch");
        sn_unlock(NULL);
        return;
    }
    qp->batch = (sn_batch_t){.open = true};
}

/* NULL once the batch has failed. */
static sn_request_t *build(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode, uint32_t rkey,
                           uint64_t remote_address)
{
    sn_qp_t *qp = sn_qp(&ex->qp_base);

    check_request_is_whole(qp);
    if (!qp->batch.open) {
        misuse(qp, EINVAL, "a builder outside a batch");
    } else if (!(qp->send_ops & (UINT64_C(1) << opcode))) { /* the flags follow the opcodes */
        misuse(qp, EINVAL, "an operation that send_ops_flags did not ask for");
    } else if (qp->batch.count >= sn_send_queue_room(qp)) {
        misuse(qp, ENOMEM, "the queue is full, so mlx5 would overwrite a request in flight");
    }
    sn_request_t *request = qp->batch.error ? NULL : sn_request_new(qp);
    if (!request) {
        batch_fail(qp, ENOMEM);
        return NULL;
    }
    request->wr_id = ex->wr_id;
    request->flags = ex->wr_flags & ~IBV_SEND_INLINE; /* the setter decides that */
    request->opcode = opcode;
    request->rkey = rkey;
    request->remote_address = remote_address;
    sn_list_append(&qp->batch.requests, &request->link);
    qp->batch.count++;
    qp->batch.needs_data = true;
    qp->batch.needs_address = qp->shared->kind != SN_QP_RC;
    return request;
}

static void set_operands(sn_request_t *request, __be32 immediate, uint64_t compare_add,
                         uint64_t swap)
{
    if (request) {
        request->immediate = immediate;
        request->compare_add = compare_add;
        request->swap = swap;
    }
}

static void wr_send(struct ibv_qp_ex *ex)
{
    build(ex, IBV_WR_SEND, 0, 0);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 immediate)
{
    set_operands(build(ex, IBV_WR_SEND_WITH_IMM, 0, 0), immediate, 0, 0);
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
    build(ex, IBV_WR_RDMA_WRITE, rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
                              __be32 immediate)
{
    set_operands(build(ex, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address), immediate, 0, 0);
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
    build(ex, IBV_WR_RDMA_READ, rkey, address);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
                              uint64_t compare, uint64_t swap)
{
    set_operands(build(ex, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, address), 0, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, uint64_t add)
{
    set_operands(build(ex, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, address), 0, add, 0);
}

/* The request that a setter completes, or NULL once the batch has failed. */
static sn_request_t *setter_target(sn_qp_t *qp, bool *needed)
{
    if (!*needed) {
        misuse(qp, EINVAL, "a setter that is repeated, has no builder or does not suit the type");
    }
    *needed = false;
    return qp->batch.error ? NULL : SN_CONTAINER(qp->batch.requests.last, sn_request_t, link);
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *sges)
{
    sn_qp_t *qp = sn_qp(&ex->qp_base);
    sn_request_t *request = setter_target(qp, &qp->batch.needs_data);

    if (request) {
        batch_fail(qp, set_sges(qp, request, sges, count));
    }
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length)
{
    wr_set_sge_list(ex, length > 0, &(struct ibv_sge){address, length, lkey});
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
                                    const struct ibv_data_buf *buffers)
{
    sn_qp_t *qp = sn_qp(&ex->qp_base);
    sn_request_t *request = setter_target(qp, &qp->batch.needs_data);

    if (!request) {
        return;
    }
    if (sn_request_fetches(request)) {
        misuse(qp, EINVAL, "inline data for a read or an atomic");
    }
    request->flags |= IBV_SEND_INLINE;
    for (size_t i = 0; i < count; i++) {
        batch_fail(qp, add_inline(qp, request, buffers[i].addr, buffers[i].length));
    }
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *address, size_t length)
{
    wr_set_inline_data_list(ex, 1, &(struct ibv_data_buf){address, length});
}

static void set_batch_target(sn_qp_t *qp, sn_qp_kind_t kind, const struct ibv_ah *ah, uint32_t qpn,
                             uint64_t key)
{
    qp->batch.needs_address &= qp->shared->kind == kind;
    sn_request_t *request = setter_target(qp, &qp->batch.needs_address);
    if (request) {
        batch_fail(qp, set_target(qp, request, ah, qpn, key));
    }
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
    set_batch_target(sn_qp(&ex->qp_base), SN_QP_UD, ah, qpn, qkey);
}

static void wr_set_dc_addr(struct mlx5dv_qp_ex *dv, struct ibv_ah *ah, uint32_t dctn, uint64_t key)
{
    set_batch_target(SN_CONTAINER(dv, sn_qp_t, dv), SN_QP_DCI, ah, dctn, key);
}

static void wr_set_dc_addr_stream(struct mlx5dv_qp_ex *dv, struct ibv_ah *ah, uint32_t dctn,
                                  uint64_t key, uint16_t stream)
{
    (void)stream; /* means nothing on a DCI that was made without streams */
    wr_set_dc_addr(dv, ah, dctn, key);
}

static int end_batch(sn_qp_t *qp, int error)
{
    SN_LOCK_SCOPE();

    if (!qp->batch.open) {
        misuse(qp, EINVAL, "the end of a batch that was not started");
        return EINVAL;
    }
    SN_LIST_FOR_EACH(link, &qp->batch.requests) {
        sn_list_remove(&qp->batch.requests, link);
        (error ? sn_request_recycle : sn_send_queue_add)(qp,
                                                         SN_CONTAINER(link, sn_request_t, link));
    }
    if (!error && qp->batch.count > 0) {
        sn_send_queue_ring(qp);
    }
    qp->batch = (sn_batch_t){0};
    sn_unlock(NULL);
    return error;
}

static int wr_complete(struct ibv_qp_ex *ex)
{
    SN_LOCK_SCOPE();
    sn_qp_t *qp = sn_qp(&ex->qp_base);

    check_request_is_whole(qp);
    batch_fail(qp, sn_context_data_call(ex->qp_base.context, "ibv_post_send"));
    return end_batch(qp, may_post(qp) ? qp->batch.error : EINVAL);
}

static void wr_abort(struct ibv_qp_ex *ex)
{
    end_batch(sn_qp(&ex->qp_base), ECANCELED);
}

void sn_builders_fill(sn_qp_t *qp)
{
    qp->has_builders = true;
    qp->ex = (struct ibv_qp_ex){
        .qp_base = qp->ex.qp_base,
        .wr_atomic_cmp_swp = wr_atomic_cmp_swp,
        .wr_atomic_fetch_add = wr_atomic_fetch_add,
        .wr_rdma_read = wr_rdma_read,
        .wr_rdma_write = wr_rdma_write,
        .wr_rdma_write_imm = wr_rdma_write_imm,
        .wr_send = wr_send,
        .wr_send_imm = wr_send_imm,
        .wr_set_ud_addr = wr_set_ud_addr,
        .wr_set_inline_data = wr_set_inline_data,
        .wr_set_inline_data_list = wr_set_inline_data_list,
        .wr_set_sge = wr_set_sge,
        .wr_set_sge_list = wr_set_sge_list,
        .wr_start = wr_start,
        .wr_complete = wr_complete,
        .wr_abort = wr_abort,
    };
    qp->dv.wr_set_dc_addr = wr_set_dc_addr;
    qp->dv.wr_set_dc_addr_stream = wr_set_dc_addr_stream;
}
