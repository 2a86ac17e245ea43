/* SPDX-License-Identifier: BSD-3-Clause */

/* What any device refuses, and how a queue pair fails. */
#include "fixture.h"

#include <sys/mman.h>

class errors : public pair_test
{
protected:
    /* On iWARP the write succeeds, and then the connection ends. */
    void expect_write_refused(uint64_t address, uint32_t rkey, uint32_t length = 8)
    {
        a.put(0, pattern(length));
        ASSERT_EQ(0, b.post_receive(9, {b.sge(0, 8)}));
        EXPECT_EQ(is_iwarp() ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR,
                  a.run(rdma_request(IBV_WR_RDMA_WRITE, address, rkey), {a.sge(0, length)}));
        EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, b.completion().status);
        EXPECT_TRUE(b.get(0, BUFFER_SIZE) == std::string(BUFFER_SIZE, 0));
        if (is_iwarp()) {
            a.expect_event(RDMA_CM_EVENT_DISCONNECTED);
            b.expect_event(RDMA_CM_EVENT_DISCONNECTED);
        } else {
            EXPECT_EQ(IBV_QPS_ERR, a.state());
            EXPECT_EQ(IBV_QPS_ERR, b.state());
        }
    }
};

TEST_F(errors, write_with_a_wrong_key_fails_both_ends)
{
    connect(a, b);
    expect_write_refused(b.address(), b.mr->rkey ^ 0x40000);
}

TEST_F(errors, write_beyond_the_region)
{
    connect(a, b);
    expect_write_refused(b.address(93), b.register_memory(0, 100, ALL_ACCESS)->rkey);
}

TEST_F(errors, write_before_the_region)
{
    connect(a, b);
    expect_write_refused(b.address(99), b.register_memory(100, 100, ALL_ACCESS)->rkey);
}

TEST_F(errors, write_to_a_region_that_is_only_readable)
{
    connect(a, b);
    expect_write_refused(b.address(), b.register_memory(0, 100, IBV_ACCESS_REMOTE_READ)->rkey);
}

TEST_F(errors, write_to_a_region_of_another_domain)
{
    connect(a, b);
    expect_write_refused(a.address(4096), a.mr->rkey);
    EXPECT_EQ(std::string(8, 0), a.get(4096, 8));
}

TEST_F(errors, write_to_a_deregistered_region)
{
    ibv_mr *window = b.register_memory(0, 100, ALL_ACCESS);
    uint32_t rkey = window->rkey;

    connect(a, b);
    b.deregister(window);
    expect_write_refused(b.address(), rkey);
}

TEST_F(errors, read_of_a_region_that_is_only_writable)
{
    ibv_mr *window = b.register_memory(0, 8, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);

    connect(a, b);
    b.put(0, "a secret");
    EXPECT_EQ(is_iwarp() ? IBV_WC_WR_FLUSH_ERR : IBV_WC_REM_ACCESS_ERR,
              a.run(rdma_request(IBV_WR_RDMA_READ, b.address(), window->rkey), {a.sge(0, 8)}));
    EXPECT_EQ(std::string(8, 0), a.get(0, 8));
}

TEST_F(errors, queue_pair_without_the_right_refuses_a_write)
{
    SKIP_UNLESS(!is_iwarp());
    b.adjust = [](ibv_qp_attr &attr) { attr.qp_access_flags = IBV_ACCESS_REMOTE_READ; };
    connect(a, b);
    EXPECT_EQ(IBV_WC_REM_INV_REQ_ERR, a.run(write_to(b), {a.sge(0, 8)}));
}

TEST_F(errors, misaligned_atomic)
{
    SKIP_UNLESS(!is_iwarp());
    connect(a, b);
    int posted = a.post(atomic_on(b, 4, IBV_WR_ATOMIC_FETCH_AND_ADD, 1), {a.sge(0, 8)});

    /* Soft-RoCE's provider notices before the target can. */
    ASSERT_EQ(nic() ? 0 : EINVAL, posted);
    EXPECT_TRUE(posted != 0 || a.completion().status == IBV_WC_REM_INV_REQ_ERR);
}

TEST_F(errors, wrong_local_key_completes_although_unsignalled)
{
    connect(a, b);
    ibv_send_wr wr = write_to(b, 0, 0);
    wr.wr_id = 3;
    ASSERT_EQ(0, a.post(wr, {{a.address(), 4096, b.mr->lkey}}));

    ibv_wc wc = a.completion();
    EXPECT_EQ(3U, wc.wr_id);
    /* softnic gives the standard's status, which the kernel's software devices do not. */
    EXPECT_EQ(nic() ? IBV_WC_LOC_PROT_ERR : IBV_WC_LOC_QP_OP_ERR, wc.status);
}

TEST_F(errors, short_receive_fails_both_ends)
{
    connect(a, b);
    ASSERT_EQ(0, b.post_receive(1, {b.sge(0, 4)}) | b.post_receive(2, {b.sge(0, 64)}));
    ibv_wc_status sent = a.run(send_request(), {a.sge(0, 5)});
    ibv_wc_status received = b.completion().status;

    /* Soft-RoCE of Linux 6.1 gives the statuses of a malformed request, not the standard's. */
    bool standard = nic() || is_iwarp();
    EXPECT_EQ(is_iwarp() ? IBV_WC_SUCCESS
              : standard ? IBV_WC_REM_INV_REQ_ERR
                         : IBV_WC_REM_OP_ERR,
              sent);
    EXPECT_EQ(standard ? IBV_WC_LOC_LEN_ERR : IBV_WC_LOC_QP_OP_ERR, received);
    EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, b.completion().status);
}

TEST_F(errors, send_with_no_receive_and_no_retries)
{
    b.rnr_retries = 0;
    connect(a, b);
    EXPECT_EQ(is_iwarp() ? IBV_WC_SUCCESS : IBV_WC_RNR_RETRY_EXC_ERR,
              a.run(send_request(), {a.sge(0, 1)}));
    EXPECT_TRUE(!is_iwarp() || a.next_event().type == RDMA_CM_EVENT_DISCONNECTED);
}

TEST_F(errors, silent_target_exhausts_the_retries_and_the_rest_flushes_in_order)
{
    SKIP_UNLESS(!is_iwarp());
    a.adjust = [](ibv_qp_attr &attr) { attr.timeout = 10; };
    connect(a, b);
    ASSERT_EQ(0, b.move_to(IBV_QPS_ERR));
    for (int i = 0; i < 3; i++) {
        ASSERT_EQ(0, a.post(send_request(i, 0), {a.sge(0, 1)}));
    }
    for (unsigned i = 0; i < 3; i++) {
        ibv_wc wc = a.completion();
        EXPECT_EQ(i, wc.wr_id);
        EXPECT_EQ(i == 0 ? IBV_WC_RETRY_EXC_ERR : IBV_WC_WR_FLUSH_ERR, wc.status);
    }
}

TEST_F(errors, error_state_flushes_receives)
{
    connect(a, b);
    ASSERT_EQ(0, a.post_receive(1, {a.sge(0, 8)}) | a.post_receive(2, {a.sge(0, 8)}));
    ASSERT_EQ(0, a.move_to(IBV_QPS_ERR));
    for (unsigned i = 1; i <= 2; i++) {
        ibv_wc wc = a.completion();
        EXPECT_EQ(std::make_tuple(IBV_WC_WR_FLUSH_ERR, i, a.qp->qp_num),
                  std::make_tuple(wc.status, wc.wr_id, wc.qp_num));
    }
}

TEST_F(errors, request_posted_in_the_error_state_flushes_except_on_iwarp)
{
    connect(a, b);
    ASSERT_EQ(0, a.move_to(IBV_QPS_ERR));
    ASSERT_EQ(0, a.post(write_to(b), {}));
    EXPECT_TRUE(is_iwarp() ? a.has_no_completion() : a.completion().status == IBV_WC_WR_FLUSH_ERR);
}

TEST_F(errors, receive_posted_in_the_error_state_flushes_only_on_connectx)
{
    connect(a, b);
    ASSERT_EQ(0, a.move_to(IBV_QPS_ERR));
    ASSERT_TRUE(a.has_no_completion());
    ASSERT_EQ(0, a.post_receive(0, {a.sge(0, 8)}));
    if (!is_connectx()) {
        EXPECT_TRUE(a.has_no_completion());
        ASSERT_EQ(0, a.move_to(IBV_QPS_ERR)); /* on RoCE, this flushes again */
    }
    EXPECT_TRUE(is_iwarp() ? a.has_no_completion() : a.completion().status == IBV_WC_WR_FLUSH_ERR);
}

TEST_F(errors, connectx_takes_no_request_if_it_was_never_ready)
{
    a.resolve(b.listen());
    a.create_qp();
    ASSERT_EQ(0, a.move_to(IBV_QPS_INIT) | a.move_to(IBV_QPS_ERR));
    EXPECT_EQ(is_connectx() ? ENOMEM : 0, a.post(write_to(b), {}));
}

TEST_F(errors, no_send_before_the_queue_pair_is_ready)
{
    a.resolve(b.listen());
    a.create_qp();
    ASSERT_EQ(0, a.move_to(IBV_QPS_INIT));
    EXPECT_NE(0, a.post(send_request(), {a.sge(0, 1)}));
}

TEST_F(errors, posts_beyond_the_capacities)
{
    ibv_qp_attr attr;
    ibv_qp_init_attr init;

    connect(a, b);
    ASSERT_EQ(0, ibv_query_qp(a.qp, &attr, IBV_QP_CAP, &init));
    EXPECT_NE(0, a.post(write_to(b), std::vector<ibv_sge>(40, a.sge(0, 1))));
    EXPECT_NE(0, a.post(write_to(b, 0, IBV_SEND_INLINE), {a.sge(0, 2000)}));

    uint32_t posted = 0;
    while (posted < 1000 && a.post_receive(0, {a.sge(0, 1)}) == 0) {
        posted++;
    }
    EXPECT_GE(posted, DEPTH);
    EXPECT_LE(posted, 2 * DEPTH);
}

TEST_F(errors, transitions_need_their_exact_attributes)
{
    SKIP_UNLESS(!is_iwarp());
    const int needed = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    ibv_qp_attr attr = {};

    a.create_qp();
    attr.port_num = 1;
    attr.qp_state = IBV_QPS_RTS;
    EXPECT_EQ(EINVAL, ibv_modify_qp(a.qp, &attr, IBV_QP_STATE));
    attr.qp_state = IBV_QPS_INIT;
    EXPECT_EQ(EINVAL, ibv_modify_qp(a.qp, &attr, needed & ~IBV_QP_ACCESS_FLAGS));
    EXPECT_EQ(EINVAL, ibv_modify_qp(a.qp, &attr, needed | IBV_QP_SQ_PSN));
    EXPECT_EQ(0, ibv_modify_qp(a.qp, &attr, needed));
}

TEST_F(errors, address_handle_needs_a_live_gid)
{
    SKIP_UNLESS(!is_iwarp());
    ibv_ah_attr path = own_path();

    path.grh.sgid_index = 100;
    EXPECT_EQ(nullptr, ibv_create_ah(a.pd, &path));
    path = own_path();
    path.is_global = 0;
    EXPECT_EQ(nullptr, ibv_create_ah(a.pd, &path));
}

TEST_F(errors, objects_in_use_stay)
{
    a.create_qp();
    EXPECT_EQ(EBUSY, ibv_destroy_cq(a.cq));
    EXPECT_EQ(EBUSY, ibv_destroy_comp_channel(a.completions));
    EXPECT_EQ(EBUSY, ibv_dealloc_pd(a.pd));
    EXPECT_EQ(nullptr, ibv_create_cq(a.context, port().attr.max_cqe + 1, nullptr, nullptr, 0));
}

TEST_F(errors, registration_checks_rights_and_pages)
{
    const size_t page = getpagesize();
    auto error_of = [&](void *start, int access) {
        ibv_mr *region = ibv_reg_mr(a.pd, start, page, access);
        return region ? ibv_dereg_mr(region) : errno;
    };
    void *memory = mmap(nullptr, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    EXPECT_EQ(EINVAL, error_of(a.buffer, IBV_ACCESS_REMOTE_WRITE));
    EXPECT_EQ(0, error_of(memory, IBV_ACCESS_REMOTE_READ));
    EXPECT_EQ(EFAULT, error_of(memory, IBV_ACCESS_LOCAL_WRITE));
    munmap(memory, page);
    EXPECT_EQ(EFAULT, error_of(memory, IBV_ACCESS_LOCAL_WRITE));
}
