/* SPDX-License-Identifier: BSD-3-Clause */

/* Requests that succeed, on any device. */
#include "fixture.h"

#include <cstring>
#include <set>

using transfer = pair_test;

TEST(device, is_listed_with_an_active_port)
{
    ibv_device **devices = ibv_get_device_list(nullptr);
    ibv_port_attr attr = {};
    std::set<std::string> names;

    ASSERT_NE(nullptr, devices);
    for (ibv_device **device = devices; *device; device++) {
        names.insert(ibv_get_device_name(*device));
    }
    ibv_free_device_list(devices);
    EXPECT_EQ(1U, names.count(ibv_get_device_name(port().context->device)));
    EXPECT_EQ(0, ibv_query_port(port().context, 1, &attr));
    EXPECT_EQ(IBV_PORT_ACTIVE, attr.state);
}

TEST_F(transfer, send_gathers_and_scatters)
{
    connect(a, b);
    a.put(0, "onetwothree");
    ASSERT_EQ(0, b.post_receive(7, {b.sge(100, 4), b.sge(200, 50)}));
    ASSERT_EQ(0, a.post(send_request(5), {a.sge(6, 5), a.sge(3, 3), a.sge(0, 3)}));

    ibv_wc sent = a.completion();
    ibv_wc received = b.completion();
    EXPECT_EQ(std::make_tuple(IBV_WC_SUCCESS, IBV_WC_SEND, 5U, a.qp->qp_num),
              std::make_tuple(sent.status, sent.opcode, sent.wr_id, sent.qp_num));
    EXPECT_EQ(std::make_tuple(IBV_WC_SUCCESS, IBV_WC_RECV, 7U, b.qp->qp_num, 11U),
              std::make_tuple(received.status, received.opcode, received.wr_id, received.qp_num,
                              received.byte_len));
    EXPECT_EQ("threetwoone", b.get(100, 4) + b.get(200, 7));
}

TEST_F(transfer, inline_send_takes_its_bytes_at_once_and_needs_no_key)
{
    char text[] = "inline";

    connect(a, b);
    ASSERT_EQ(0, b.post_receive(0, {b.sge(0, 64)}));
    ASSERT_EQ(
        0, a.post(send_request(0, IBV_SEND_INLINE), {{reinterpret_cast<uintptr_t>(text), 6, 0}}));
    memset(text, 0, sizeof(text));
    EXPECT_EQ(6U, b.completion().byte_len);
    EXPECT_EQ("inline", b.get(0, 6));
    EXPECT_TRUE(a.has_no_completion());
}

TEST_F(transfer, long_write_and_read_move_every_byte)
{
    const size_t length = BUFFER_SIZE / 2 - 3;

    connect(a, b);
    a.put(0, pattern(length));
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(write_to(b, 1), {a.sge(0, length)}));
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(read_from(b, 1), {a.sge(length, length)}));
    EXPECT_TRUE(b.get(0, length + 2) == '\0' + pattern(length) + '\0');
    EXPECT_TRUE(a.get(length, length) == pattern(length));
}

TEST_F(transfer, empty_write_and_read_need_no_key)
{
    connect(a, b);
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(rdma_request(IBV_WR_RDMA_WRITE, 0, 0), {}));
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(rdma_request(IBV_WR_RDMA_READ, 0, 0), {}));
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(rdma_request(IBV_WR_RDMA_READ, 0, 0), {{0, 0, 0}}));
}

TEST_F(transfer, immediates_arrive_except_on_iwarp)
{
    ibv_send_wr send = send_request();
    ibv_send_wr write = write_to(b, 64);

    connect(a, b);
    send.opcode = IBV_WR_SEND_WITH_IMM;
    send.imm_data = 11;
    write.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
    write.imm_data = 22;
    if (is_iwarp()) {
        EXPECT_EQ(-EINVAL, a.post(send, {}));
        return;
    }
    a.put(0, "data");
    ASSERT_EQ(0, b.post_receive(1, {b.sge(0, 8)}) | b.post_receive(2, {b.sge(0, 8)}));
    ASSERT_EQ(0, a.post(send, {}) | a.post(write, {a.sge(0, 4)}));

    ibv_wc first = b.completion();
    ibv_wc second = b.completion();
    EXPECT_EQ(std::make_tuple(IBV_WC_RECV, 11U, 0U),
              std::make_tuple(first.opcode, first.imm_data, first.byte_len));
    EXPECT_EQ(std::make_tuple(IBV_WC_RECV_RDMA_WITH_IMM, 22U, 4U),
              std::make_tuple(second.opcode, second.imm_data, second.byte_len));
    EXPECT_TRUE(first.wc_flags & second.wc_flags & IBV_WC_WITH_IMM);
    EXPECT_EQ("data", b.get(64, 4));
}

TEST_F(transfer, atomics_return_the_old_value)
{
    auto *result = reinterpret_cast<uint64_t *>(a.buffer);
    auto *word = reinterpret_cast<uint64_t *>(b.buffer);

    connect(a, b);
    if (is_iwarp()) {
        EXPECT_EQ(-EINVAL, a.post(atomic_on(b, 0, IBV_WR_ATOMIC_FETCH_AND_ADD, 1), {a.sge(0, 8)}));
        return;
    }
    *word = 40;
    EXPECT_EQ(IBV_WC_SUCCESS,
              a.run(atomic_on(b, 0, IBV_WR_ATOMIC_FETCH_AND_ADD, 2), {a.sge(0, 8)}));
    EXPECT_EQ(IBV_WC_SUCCESS,
              a.run(atomic_on(b, 0, IBV_WR_ATOMIC_CMP_AND_SWP, 1, 5), {a.sge(8, 8)}));
    EXPECT_EQ(IBV_WC_SUCCESS,
              a.run(atomic_on(b, 0, IBV_WR_ATOMIC_CMP_AND_SWP, 42, 9), {a.sge(16, 8)}));
    EXPECT_EQ((std::vector<uint64_t>{40, 42, 42, 9}),
              (std::vector<uint64_t>{result[0], result[1], result[2], *word}));
}

TEST_F(transfer, messages_and_completions_keep_their_order)
{
    connect(a, b);
    a.put(0, pattern(DEPTH));
    for (uint32_t i = 0; i < DEPTH; i++) {
        ASSERT_EQ(0, b.post_receive(i, {b.sge(i, 1)}));
        ASSERT_EQ(0, a.post(send_request(i, i % 2 ? IBV_SEND_SIGNALED : 0), {a.sge(i, 1)}));
    }
    for (uint32_t i = 0; i < DEPTH; i++) {
        EXPECT_EQ(i, b.completion().wr_id);
        EXPECT_TRUE(i % 2 == 0 || a.completion().wr_id == i);
    }
    EXPECT_EQ(pattern(DEPTH), b.get(0, DEPTH));
}

TEST_F(transfer, builders_post_a_batch_or_none_of_it)
{
    a.send_ops = IBV_QP_EX_WITH_RDMA_WRITE;
    if (is_iwarp()) {
        ibv_qp_init_attr_ex attr = a.qp_attributes();
        EXPECT_EQ(nullptr, ibv_create_qp_ex(a.context, &attr));
        EXPECT_EQ(EOPNOTSUPP, errno);
        return;
    }
    connect(a, b);
    EXPECT_EQ(nullptr, ibv_qp_to_qp_ex(b.qp));
    a.put(0, "abcd");
    ibv_qp_ex *qp = ibv_qp_to_qp_ex(a.qp);
    auto write = [&](size_t offset, unsigned flags) {
        qp->wr_id = offset;
        qp->wr_flags = flags;
        ibv_wr_rdma_write(qp, b.mr->rkey, b.address(offset));
        ibv_wr_set_sge(qp, a.mr->lkey, a.address(offset), 1);
    };

    ibv_wr_start(qp);
    write(0, IBV_SEND_SIGNALED);
    ibv_wr_abort(qp);
    ibv_wr_start(qp);
    write(1, 0);
    write(2, IBV_SEND_SIGNALED);
    ASSERT_EQ(0, ibv_wr_complete(qp));
    EXPECT_EQ(2U, a.completion().wr_id);
    EXPECT_EQ(std::string("\0bc", 3), b.get(0, 3));
}

TEST_F(transfer, made_up_base_is_honoured_except_on_iwarp)
{
    const uint64_t base = UINT64_C(1) << 50;
    ibv_mr *window = ibv_reg_mr_iova2(b.pd, b.buffer, 4096, base, ALL_ACCESS);

    ASSERT_NE(nullptr, window);
    connect(a, b);
    b.put(8, "here");
    uint64_t address = (is_iwarp() ? b.address() : base) + 8;
    EXPECT_EQ(IBV_WC_SUCCESS,
              a.run(rdma_request(IBV_WR_RDMA_READ, address, window->rkey), {a.sge(0, 4)}));
    EXPECT_EQ("here", a.get(0, 4));
    EXPECT_EQ(0, ibv_dereg_mr(window));
}

TEST_F(transfer, send_waits_for_a_receive)
{
    SKIP_UNLESS(!is_iwarp());
    connect(a, b);
    ASSERT_EQ(0, a.post(send_request(), {a.sge(0, 3)}));
    EXPECT_TRUE(a.has_no_completion());
    ASSERT_EQ(0, b.post_receive(0, {b.sge(0, 8)}));
    EXPECT_EQ(IBV_WC_SUCCESS, a.completion().status);
    EXPECT_EQ(3U, b.completion().byte_len);
}

TEST_F(transfer, shared_receive_queue_reports_its_limit_and_the_last_entry)
{
    SKIP_UNLESS(!is_iwarp());
    b.create_srq();
    connect(a, b);
    ASSERT_EQ(0, b.post_receive(1, {b.sge(0, 8)}) | b.post_receive(2, {b.sge(0, 8)}));
    ibv_srq_attr limit = {0, 0, 2};
    ASSERT_EQ(0, ibv_modify_srq(b.srq, &limit, IBV_SRQ_LIMIT));

    EXPECT_EQ(IBV_WC_SUCCESS, a.run(send_request(), {a.sge(0, 1)}));
    EXPECT_EQ(b.qp->qp_num, b.completion().qp_num);
    EXPECT_EQ(IBV_EVENT_SRQ_LIMIT_REACHED, b.next_async_event());
    EXPECT_EQ(EBUSY, ibv_destroy_srq(b.srq));
    ASSERT_EQ(0, b.move_to(IBV_QPS_ERR));
    EXPECT_TRUE(b.has_no_completion());
    /* Soft-RoCE lacks this event. */
    EXPECT_TRUE(nic() ? b.next_async_event() == IBV_EVENT_QP_LAST_WQE_REACHED
                      : !is_readable(b.context->async_fd));
}

static void take_cq_event(side &owner)
{
    ibv_cq *cq = nullptr;
    void *context = nullptr;

    REQUIRE(eventually([&] { return is_readable(owner.completions->fd); }));
    REQUIRE(ibv_get_cq_event(owner.completions, &cq, &context) == 0);
    ibv_ack_cq_events(cq, 1);
    EXPECT_EQ(&owner, context);
}

/* Returns once the receiver has polled the message. */
static void deliver(side &from, side &to, unsigned flags)
{
    REQUIRE(to.post_receive(0, {to.sge(0, 8)}) == 0);
    REQUIRE(from.run(send_request(0, IBV_SEND_SIGNALED | flags), {from.sge(0, 1)}) ==
            IBV_WC_SUCCESS);
    REQUIRE(to.completion().status == IBV_WC_SUCCESS);
}

TEST_F(transfer, one_arming_gives_one_event)
{
    ibv_cq *cq = nullptr;
    void *context = nullptr;

    connect(a, b);
    set_nonblocking(b.completions->fd);
    ASSERT_EQ(0, ibv_req_notify_cq(b.cq, 0));
    deliver(a, b, 0);
    take_cq_event(b);
    deliver(a, b, 0);
    EXPECT_EQ(-1, ibv_get_cq_event(b.completions, &cq, &context));
    EXPECT_EQ(EAGAIN, errno);
}

TEST_F(transfer, solicited_arming_ignores_other_messages)
{
    connect(a, b);
    ASSERT_EQ(0, ibv_req_notify_cq(b.cq, 1));
    deliver(a, b, 0);
    EXPECT_FALSE(is_readable(b.completions->fd));
    deliver(a, b, IBV_SEND_SOLICITED);
    if (is_iwarp()) {
        EXPECT_TRUE(b.has_no_completion() && !is_readable(b.completions->fd)); /* even this one */
    } else {
        take_cq_event(b);
    }
}

TEST_F(transfer, resized_cq_keeps_its_completions)
{
    SKIP_UNLESS(!is_iwarp());
    connect(a, b);
    for (int i = 0; i < 3; i++) {
        ASSERT_EQ(0, b.post_receive(i, {b.sge(0, 8)}));
        ASSERT_EQ(IBV_WC_SUCCESS, a.run(send_request(), {}));
    }
    ASSERT_EQ(0, ibv_resize_cq(b.cq, 1000));
    EXPECT_GE(b.cq->cqe, 1000);
    for (unsigned i = 0; i < 3; i++) {
        EXPECT_EQ(i, b.completion().wr_id);
    }
}

static void start_datagrams(side &owner, uint32_t qkey)
{
    ibv_qp_init_attr_ex init = owner.qp_attributes(IBV_QPT_UD);
    ibv_qp_attr attr = {};

    owner.qp = ibv_create_qp_ex(owner.context, &init);
    REQUIRE(owner.qp != nullptr);
    attr.port_num = 1;
    attr.qkey = qkey;
    for (int mask : {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0, +IBV_QP_SQ_PSN}) {
        attr.qp_state = static_cast<ibv_qp_state>(attr.qp_state + 1);
        REQUIRE(ibv_modify_qp(owner.qp, &attr, IBV_QP_STATE | mask) == 0);
    }
}

TEST_F(transfer, datagram_follows_a_header_and_needs_the_right_key)
{
    SKIP_UNLESS(!is_iwarp());
    ibv_ah_attr path = own_path();
    ibv_ah *ah = ibv_create_ah(a.pd, &path);
    ibv_send_wr wr = send_request();

    ASSERT_NE(nullptr, ah);
    start_datagrams(a, 1);
    start_datagrams(b, 2);
    a.put(0, "lostkept");
    ASSERT_EQ(0, b.post_receive(0, {b.sge(0, 100)}));
    wr.wr.ud = {ah, b.qp->qp_num, 3};
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(wr, {a.sge(0, 4)}));
    wr.wr.ud.remote_qkey = 2;
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(wr, {a.sge(4, 4)}));

    ibv_wc wc = b.completion();
    EXPECT_EQ(std::make_tuple(44U, a.qp->qp_num), std::make_tuple(wc.byte_len, wc.src_qp));
    EXPECT_TRUE(wc.wc_flags & IBV_WC_GRH);
    EXPECT_EQ("kept", b.get(40, 4));
    EXPECT_EQ(0, memcmp(b.buffer + 32, path.grh.dgid.raw + 12, 4)); /* the IPv4 source */
    EXPECT_EQ(0, ibv_destroy_ah(ah));
}

TEST_F(transfer, stopped_target_is_served)
{
    remote_target target;

    target.connect_from(a);
    target.process.stop();
    a.put(0, pattern(5000));
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(target.request(IBV_WR_RDMA_WRITE), {a.sge(0, 5000)}));
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(target.request(IBV_WR_RDMA_READ), {a.sge(5000, 5000)}));
    EXPECT_TRUE(a.get(5000, 5000) == pattern(5000));
}
