/* SPDX-License-Identifier: BSD-3-Clause */

#include "transfer.h"

#include "address.h"
#include "region.h"
#include "responder.h"

#include <netinet/ip.h>
#include <stdlib.h>
#include <string.h>

enum {
    GRH_SIZE = sizeof(struct ibv_grh),
    PSN_MASK = 0xffffff,
    IB_NEXT_HEADER = 0x1b,
    PACKET_IPV6 = 1,
    PACKET_IPV4 = 2,
    PACKET_HAS_UDP = 8,
};

/* Ranges of one process. One more than a request can have, for a GRH. */
typedef struct {
    int count;
    struct iovec ranges[SN_MAX_SGE + 1];
} ranges_t;

typedef struct {
    sn_qp_t *qp;
    sn_request_t *request;
    const sn_path_t *path;
    uint64_t end;
    bool last;
    bool trial;
    ranges_t local;
    sn_shared_qp_t *target;
    sn_process_t *peer;
    sn_wakeup_t wakeup;
} transfer_t;

typedef enum {
    COPY_DONE,
    COPY_FAULT,
    COPY_NO_PEER
} copy_result_t;

static const sn_answer_t silence = {.kind = SN_ANSWER_NONE};
static const sn_answer_t success = {.kind = SN_ANSWER_FINAL};

static uint64_t mtu_bytes(enum ibv_mtu mtu)
{
    return UINT64_C(128) << mtu;
}

static ranges_t one_range(void *start, size_t length)
{
    ranges_t ranges;

    ranges.count = 1;
    ranges.ranges[0] = (struct iovec){start, length};
    return ranges;
}

static ranges_t slice(const ranges_t *whole, uint64_t offset, uint64_t length)
{
    ranges_t part;

    part.count = 0;
    for (int i = 0; i < whole->count && length > 0; i++) {
        const struct iovec *range = &whole->ranges[i];
        uint64_t skipped = sn_min(offset, range->iov_len);
        uint64_t taken = sn_min(length, range->iov_len - skipped);

        if (taken > 0) {
            part.ranges[part.count++] = (struct iovec){(char *)range->iov_base + skipped, taken};
        }
        offset -= skipped;
        length -= taken;
    }
    return part;
}

/* Through the kernel even within one process, where a bad address must not crash the device. */
static copy_result_t copy(sn_process_t *peer, bool to_peer, const ranges_t *local,
                          const ranges_t *remote, uint64_t offset, uint64_t length)
{
    static bool warned;
    ranges_t here = slice(local, offset, length);
    ranges_t there = slice(remote, offset, length);
    int saved_errno = errno;

    errno = 0; /* a short copy sets none */
    if (length == 0 ||
        (to_peer ? process_vm_writev : process_vm_readv)(
            peer->pid, here.ranges, here.count, there.ranges, there.count, 0) == (ssize_t)length) {
        errno = saved_errno;
        return COPY_DONE;
    }
    int error = errno;
    errno = saved_errno;
    if (error == EPERM && !warned) {
        warned = true;
        sn_log("may not copy to process %d; check kernel.yama.ptrace_scope (0 or 1 will do), and "
               "that both run as one user and are dumpable",
               (int)peer->pid);
    }
    return error == ESRCH || error == EPERM || !sn_process_alive(peer) ? COPY_NO_PEER : COPY_FAULT;
}

static enum ibv_wc_status find_local_ranges(const sn_qp_t *qp, sn_request_t *request,
                                            ranges_t *local)
{
    unsigned access = 0;

    if (request->buffered || (request->flags & IBV_SEND_INLINE)) {
        *local = one_range(request->buffered ? request->buffered : request->sges, request->length);
        return IBV_WC_SUCCESS;
    }
    if (sn_request_fetches(request)) {
        /* iWARP's read response is a write by the target. */
        access = IBV_ACCESS_LOCAL_WRITE | (sn_is_iwarp() ? IBV_ACCESS_REMOTE_WRITE : 0);
    }
    for (local->count = 0; local->count < (int)request->num_sge; local->count++) {
        const struct ibv_sge *sge = &request->sges[local->count];
        if (!sn_region_translate(sn_region_of(sge->lkey), qp->shared->pd, sge->lkey, sge->addr,
                                 sge->length, access, &local->ranges[local->count])) {
            return IBV_WC_LOC_PROT_ERR;
        }
        if (request->moved == 0) {
            sn_buffer_check(&local->ranges[local->count]);
        }
    }
    return IBV_WC_SUCCESS;
}

/* FNV-1a, over a copy. */
static uint64_t checksum(const ranges_t *source, uint64_t length)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    uint64_t words[1024];

    for (uint64_t offset = 0; offset < length; offset += sizeof(words)) {
        uint64_t size = sn_min(sizeof(words), length - offset);
        size_t count = sn_round_up(size, sizeof(words[0])) / sizeof(words[0]);
        ranges_t from = slice(source, offset, size);
        ranges_t to = one_range(words, size);

        memset(words, 0, count * sizeof(words[0]));
        copy(sn_self.process, false, &to, &from, 0, size);
        for (size_t i = 0; i < count; i++) {
            hash = (hash ^ words[i]) * UINT64_C(0x100000001b3);
        }
    }
    return hash;
}

void sn_transfer_note_source(const sn_qp_t *qp, sn_request_t *request)
{
    ranges_t source;

    if (!sn_request_fetches(request) && !(request->flags & IBV_SEND_INLINE) &&
        request->length <= sn_settings.profile->max_message &&
        find_local_ranges(qp, request, &source) == IBV_WC_SUCCESS) {
        request->has_checksum = true;
        request->checksum = checksum(&source, request->length);
    }
}

static void check_source(const sn_qp_t *qp, sn_request_t *request, const ranges_t *source)
{
    if (request->has_checksum && request->checksum != checksum(source, request->length)) {
        sn_violation("the source of a request on queue pair %#x changed in flight",
                     qp->shared->qpn);
    }
    request->has_checksum = false;
}

bool sn_transfer_buffer_source(const sn_qp_t *qp, sn_request_t *request)
{
    ranges_t source;

    if (find_local_ranges(qp, request, &source) != IBV_WC_SUCCESS) {
        return false;
    }
    void *bytes = malloc(request->length + 1);
    ranges_t to = one_range(bytes, request->length);
    if (!bytes || copy(sn_self.process, false, &to, &source, 0, request->length) != COPY_DONE) {
        free(bytes);
        return false;
    }
    check_source(qp, request, &source);
    request->buffered = bytes;
    return true;
}

static enum ibv_wc_status check_locally(transfer_t *t)
{
    const sn_request_t *request = t->request;
    const sn_shared_qp_t *own = t->qp->shared;
    uint64_t longest = own->kind == SN_QP_UD ? mtu_bytes(sn_self.process->ports[own->device].mtu)
                                             : sn_settings.profile->max_message;

    if (request->length > longest ||
        (sn_request_is_atomic(request) && request->length != sizeof(uint64_t))) {
        return IBV_WC_LOC_LEN_ERR;
    }
    if (sn_request_fetches(request) &&
        (t->qp->attr.max_rd_atomic == 0 || request->num_sge > sn_settings.profile->max_read_sge)) {
        return IBV_WC_LOC_QP_OP_ERR;
    }
    return find_local_ranges(t->qp, t->request, &t->local);
}

/* Whether a path ends at a queue pair. "far" is that one's own path, if it answers from it. */
static bool path_reaches(const sn_path_t *path, const sn_process_t *peer, uint32_t device,
                         const sn_path_t *far)
{
    if (peer->link == SN_LINK_INFINIBAND) {
        return path->attr.dlid == sn_device_lid((int)device);
    }
    if (!far) {
        return sn_gid_find(&peer->ports[device], &path->dgid, path->gid_type) >= 0;
    }
    return path->gid_type == far->gid_type && sn_address_equal(&path->dgid, &far->sgid);
}

static bool is_addressed(const transfer_t *t)
{
    const sn_shared_qp_t *own = t->qp->shared;
    const sn_shared_qp_t *target = t->target;

    if (own->kind != SN_QP_RC) {
        return target->kind == (own->kind == SN_QP_UD ? SN_QP_UD : SN_QP_DCT) &&
               target->key == t->request->target_key &&
               path_reaches(t->path, t->peer, target->device,
                            own->kind == SN_QP_UD ? NULL : &target->path);
    }
    if (target->kind != SN_QP_RC || target->dest_qpn != own->qpn) {
        return false;
    }
    return sn_is_iwarp() || (((target->expected_psn ^ t->qp->send.psn) & PSN_MASK) == 0 &&
                             path_reaches(t->path, t->peer, target->device, &target->path) &&
                             path_reaches(&target->path, sn_self.process, own->device, t->path));
}

/* A port drops a packet beyond its MTU, whatever the queue pairs have agreed. */
static bool packets_fit(const transfer_t *t)
{
    const sn_shared_qp_t *own = t->qp->shared;
    uint64_t packet = t->request->length;

    if (own->kind != SN_QP_UD) {
        packet = sn_min(packet, mtu_bytes(own->mtu));
    }
    return sn_is_iwarp() || packet <= mtu_bytes(sn_min(sn_self.process->ports[own->device].mtu,
                                                       t->peer->ports[t->target->device].mtu));
}

static bool arrives(transfer_t *t, uint32_t qpn)
{
    const sn_shared_qp_t *target = t->target;
    enum ibv_qp_state state = target->state;

    if (target->qpn != qpn || (state != IBV_QPS_RTR && state != IBV_QPS_RTS)) {
        return false;
    }
    t->peer = &sn_fabric->processes[target->entry.owner];
    return sn_process_alive(t->peer) &&
           sn_link_carries(sn_self.process, (int)t->qp->shared->device, t->peer,
                           (int)target->device) &&
           is_addressed(t) && packets_fit(t) && !sn_fabric->cqs[target->recv_cq].overrun;
}

/* An RC responder that refuses a request fails too. A DC target goes on serving the others. */
static sn_answer_t refuse(const transfer_t *t, enum ibv_wc_status status)
{
    if (!t->trial && t->target->kind == SN_QP_RC) {
        sn_responder_raise(t->target, status == IBV_WC_REM_ACCESS_ERR    ? IBV_EVENT_QP_ACCESS_ERR
                                      : status == IBV_WC_REM_INV_REQ_ERR ? IBV_EVENT_QP_REQ_ERR
                                                                         : IBV_EVENT_QP_FATAL);
        sn_responder_fail_locked(t->target);
    }
    return (sn_answer_t){SN_ANSWER_REFUSED, status, 0};
}

static sn_answer_t not_ready(const transfer_t *t)
{
    return sn_is_iwarp() ? refuse(t, IBV_WC_REM_OP_ERR)
                         : (sn_answer_t){SN_ANSWER_NOT_READY, 0, t->target->min_rnr_timer};
}

/* RoCE has no service level, and mlx5 reports this in its place. UCX 1.13 relies on that. */
static uint8_t roce_packet_type(const sn_path_t *path)
{
    if (path->gid_type != IBV_GID_TYPE_ROCE_V2) {
        return 0;
    }
    return PACKET_HAS_UDP | (sn_address_is_ipv4(&path->sgid) ? PACKET_IPV4 : PACKET_IPV6);
}

static void complete_receive(transfer_t *t, enum ibv_wc_opcode opcode, uint64_t length)
{
    const sn_request_t *request = t->request;
    struct ibv_wc wc = {.opcode = opcode, .byte_len = length};

    if (sn_request_has_immediate(request)) {
        wc.wc_flags = IBV_WC_WITH_IMM;
        wc.imm_data = request->immediate;
    }
    if (t->target->kind != SN_QP_RC) {
        wc.src_qp = t->qp->shared->qpn;
        wc.sl = sn_is_infiniband() ? t->path->attr.sl : roce_packet_type(t->path);
        wc.slid = sn_is_infiniband() ? sn_device_lid((int)t->qp->shared->device) : 0;
    }
    if (t->target->kind == SN_QP_UD && t->path->attr.is_global) {
        wc.wc_flags |= IBV_WC_GRH;
    }
    t->wakeup = sn_responder_complete(t->target, wc, request->flags & IBV_SEND_SOLICITED);
}

static sn_answer_t fail_receive(transfer_t *t, enum ibv_wc_status status)
{
    t->wakeup = sn_responder_complete(t->target, sn_wc_error(0, 0, status), true);
    return refuse(t, status == IBV_WC_LOC_LEN_ERR ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_REM_OP_ERR);
}

static void make_grh(const transfer_t *t, struct ibv_grh *grh)
{
    const sn_path_t *path = t->path;
    bool routed = path->gid_type == IBV_GID_TYPE_ROCE_V2;

    memset(grh, 0, sizeof(*grh));
    if (routed && sn_address_is_ipv4(&path->sgid)) {
        struct iphdr ip = {.version = 4,
                           .ihl = 5,
                           .tos = path->attr.grh.traffic_class,
                           .ttl = path->attr.grh.hop_limit,
                           .protocol = IPPROTO_UDP};
        memcpy(&ip.saddr, &path->sgid.raw[12], sizeof(ip.saddr));
        memcpy(&ip.daddr, &path->dgid.raw[12], sizeof(ip.daddr));
        memcpy((char *)(grh + 1) - sizeof(ip), &ip, sizeof(ip));
    } else if (path->attr.is_global) {
        *grh = (struct ibv_grh){htobe32(6U << 28 | path->attr.grh.traffic_class << 20 |
                                        (path->attr.grh.flow_label & 0xfffff)),
                                htobe16(t->request->length),
                                routed ? IPPROTO_UDP : IB_NEXT_HEADER,
                                path->attr.grh.hop_limit,
                                path->sgid,
                                path->dgid};
    }
}

/* Fills one element of a receive with the message's bytes from "offset" up to "end". */
static copy_result_t fill_element(const transfer_t *t, const struct ibv_sge *sge, uint64_t offset,
                                  uint64_t end)
{
    sn_shared_mr_t *region = sn_region_of(sge->lkey);
    ranges_t buffer = one_range(NULL, 0);

    if (!region) {
        return COPY_FAULT;
    }
    SN_SHARED_SCOPE(&region->entry.lock);
    uint64_t length = sn_min(sge->length, end - offset);
    ranges_t source = slice(&t->local, offset, length);
    if (!sn_region_translate(region, sn_fabric->recv_queues[t->target->recv_queue].pd, sge->lkey,
                             sge->addr, sge->length, IBV_ACCESS_LOCAL_WRITE, buffer.ranges)) {
        return COPY_FAULT;
    }
    return copy(t->peer, true, &source, &buffer, 0, length);
}

/* Always from the first byte: on a DC target another initiator may have used the receive since. */
static sn_answer_t serve_send(transfer_t *t)
{
    const sn_receive_t *receive = &t->target->receive;
    uint64_t header = t->target->kind == SN_QP_UD ? GRH_SIZE : 0;
    uint64_t room = 0;
    struct ibv_grh grh;

    if (!sn_responder_hold_receive(t->target)) {
        return not_ready(t);
    }
    for (uint32_t i = 0; i < receive->num_sge; i++) {
        room += receive->sges[i].length;
    }
    if (header + t->request->length > room) {
        return fail_receive(t, IBV_WC_LOC_LEN_ERR);
    }
    if (header > 0) {
        make_grh(t, &grh);
        memmove(&t->local.ranges[1], &t->local.ranges[0], t->local.count++ * sizeof(struct iovec));
        t->local.ranges[0] = (struct iovec){&grh, header};
    }
    uint64_t offset = 0;
    for (const struct ibv_sge *sge = receive->sges; offset < header + t->end; sge++) {
        copy_result_t result =
            sge->length ? fill_element(t, sge, offset, header + t->end) : COPY_DONE;
        if (result != COPY_DONE) {
            return result == COPY_NO_PEER ? silence : fail_receive(t, IBV_WC_LOC_PROT_ERR);
        }
        offset += sge->length;
    }
    if (t->last) {
        complete_receive(t, IBV_WC_RECV, header + t->request->length);
    }
    return success;
}

/* Atomic against other requests to the device, but not against the target's CPU. */
static copy_result_t apply_atomic(const transfer_t *t, const ranges_t *remote)
{
    SN_SHARED_SCOPE(&sn_fabric->atomics_lock[t->target->device]);
    const sn_request_t *request = t->request;
    bool adds = request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
    uint64_t old_value = 0;
    uint64_t new_value;
    ranges_t old_range = one_range(&old_value, sizeof(old_value));
    ranges_t new_range = one_range(&new_value, sizeof(new_value));
    copy_result_t result = copy(t->peer, false, &old_range, remote, 0, sizeof(old_value));

    if (result == COPY_DONE && (adds || old_value == request->compare_add)) {
        new_value = adds ? old_value + request->compare_add : request->swap;
        result = copy(t->peer, true, &new_range, remote, 0, sizeof(new_value));
    }
    return result == COPY_DONE
               ? copy(sn_self.process, true, &old_range, &t->local, 0, sizeof(old_value))
               : result;
}

static copy_result_t access_region(transfer_t *t, unsigned access)
{
    const sn_request_t *request = t->request;
    sn_shared_mr_t *region = sn_region_of(request->rkey);
    ranges_t remote = one_range(NULL, 0);

    if (!region) {
        return COPY_FAULT;
    }
    SN_SHARED_SCOPE(&region->entry.lock);
    if (!sn_region_translate(region, t->target->pd, request->rkey, request->remote_address,
                             request->length, access, remote.ranges)) {
        return COPY_FAULT;
    }
    if (t->trial || t->end == request->moved) {
        return COPY_DONE;
    }
    if (sn_request_is_atomic(request)) {
        t->end = request->length; /* there is no half of an atomic */
        return apply_atomic(t, &remote);
    }
    bool writes = sn_request_is_write(request);
    bool backwards = writes && sn_is_late() && (region->access & IBV_ACCESS_RELAXED_ORDERING);
    return copy(t->peer, writes, &t->local, &remote,
                backwards ? request->length - t->end : request->moved, t->end - request->moved);
}

static bool is_valid_for_target(const transfer_t *t, unsigned access)
{
    const sn_request_t *request = t->request;

    /* An iWARP queue pair has no rights of its own: its connection manager grants them all. */
    if (!sn_is_iwarp() && !(t->target->access & access)) {
        return false;
    }
    if (sn_request_is_atomic(request) && request->remote_address % sizeof(uint64_t) != 0) {
        return false;
    }
    return !sn_request_fetches(request) ||
           sn_min(t->qp->send.fetches, t->qp->attr.max_rd_atomic) <= t->target->responder_resources;
}

static sn_answer_t serve_rdma(transfer_t *t)
{
    const sn_request_t *request = t->request;
    bool notifies = t->last && sn_request_has_immediate(request);
    unsigned access = sn_request_is_write(request)    ? IBV_ACCESS_REMOTE_WRITE
                      : sn_request_is_atomic(request) ? IBV_ACCESS_REMOTE_ATOMIC
                                                      : IBV_ACCESS_REMOTE_READ;

    if (!is_valid_for_target(t, access)) {
        return refuse(t, IBV_WC_REM_INV_REQ_ERR);
    }
    if (notifies && !sn_responder_hold_receive(t->target)) {
        return not_ready(t);
    }
    /* An empty request names no memory, so its key is not looked at. */
    copy_result_t result = request->length > 0 ? access_region(t, access) : COPY_DONE;
    if (result != COPY_DONE) {
        return result == COPY_NO_PEER ? silence : refuse(t, IBV_WC_REM_ACCESS_ERR);
    }
    if (notifies) {
        complete_receive(t, IBV_WC_RECV_RDMA_WITH_IMM, request->length);
    }
    return success;
}

/* RC ends notice different MTUs at the first long message. DC ends must always agree. */
static bool mtus_agree(const transfer_t *t)
{
    const sn_shared_qp_t *own = t->qp->shared;

    return own->mtu == t->target->mtu ||
           (own->kind == SN_QP_RC &&
            t->request->length <= mtu_bytes(sn_min(own->mtu, t->target->mtu)));
}

static sn_answer_t serve(transfer_t *t, uint32_t qpn)
{
    sn_shared_qp_t *target = t->target;
    SN_SHARED_SCOPE(&target->entry.lock);

    if (!arrives(t, qpn)) {
        return silence;
    }
    if (!mtus_agree(t)) {
        return refuse(t, IBV_WC_REM_INV_REQ_ERR);
    }
    if (!t->trial && target->kind == SN_QP_RC) {
        target->awaits_first_request = false;
        if (target->state == IBV_QPS_RTR && !target->reported_established) {
            target->reported_established = true;
            sn_responder_raise(target, IBV_EVENT_COMM_EST);
        }
    }
    sn_answer_t answer = sn_request_is_send(t->request) ? serve_send(t) : serve_rdma(t);
    if (answer.kind != SN_ANSWER_FINAL || t->trial) {
        return answer;
    }
    sn_counters.copied_bytes += (int64_t)(t->end - t->request->moved);
    t->request->moved = t->end;
    if (!t->last) {
        return (sn_answer_t){.kind = SN_ANSWER_PARTIAL};
    }
    t->qp->send.psn++;
    target->expected_psn++;
    return answer;
}

static sn_answer_t attempt(sn_qp_t *qp, sn_request_t *request, uint64_t end, bool last, bool trial)
{
    bool connected = qp->shared->kind == SN_QP_RC;
    uint32_t qpn = connected ? qp->shared->dest_qpn : request->target_qpn;
    transfer_t t = {.qp = qp,
                    .request = request,
                    .path = connected ? &qp->shared->path : &request->path,
                    .end = end,
                    .last = last,
                    .trial = trial,
                    .target = sn_shared_qp_of(qpn)};
    enum ibv_wc_status status = check_locally(&t);

    if (status != IBV_WC_SUCCESS) {
        return (sn_answer_t){SN_ANSWER_FINAL, status, 0};
    }
    if (last && !trial) {
        check_source(qp, request, &t.local);
    }
    sn_answer_t answer = t.target ? serve(&t, qpn) : silence;
    /* With no lock held: the woken process may well take our core. */
    sn_wakeup_post(t.wakeup);
    return qp->shared->kind == SN_QP_UD && answer.kind != SN_ANSWER_PARTIAL ? success : answer;
}

sn_answer_t sn_transfer(sn_qp_t *qp, sn_request_t *request, uint64_t end, bool last)
{
    return attempt(qp, request, end, last, false);
}

bool sn_transfer_would_succeed(sn_qp_t *qp, sn_request_t *request)
{
    sn_answer_t answer = attempt(qp, request, request->length, true, true);

    return answer.kind == SN_ANSWER_FINAL && answer.status == IBV_WC_SUCCESS;
}
