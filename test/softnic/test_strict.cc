/* SPDX-License-Identifier: BSD-3-Clause */

/* Where softnic is as harsh as the harshest hardware, and its late mode. */
#include "fixture.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

using strict = softnic_test;

TEST_F(strict, send_slot_is_free_only_after_a_later_completion_is_polled)
{
    set("LATE", "n");
    connect(a, b);
    for (uint32_t i = 1; i <= DEPTH; i++) {
        ASSERT_EQ(0, a.post(write_to(b, 0, i == 2 ? IBV_SEND_SIGNALED : 0), {}));
    }
    EXPECT_EQ(ENOMEM, abs(a.post(write_to(b), {})));
    a.completion();
    EXPECT_EQ(0, a.post(write_to(b), {}) | a.post(write_to(b), {}));
    EXPECT_EQ(ENOMEM, abs(a.post(write_to(b), {})));
}

TEST_F(strict, overrun_of_a_cq_is_fatal)
{
    ibv_wc wcs[4];

    set("LATE", "n");
    ASSERT_EQ(0, ibv_destroy_cq(a.cq));
    a.cq = ibv_create_cq(a.context, 2, nullptr, nullptr, 0);
    connect(a, b);
    for (int i = 0; i < 3; i++) {
        ASSERT_EQ(0, a.post(write_to(b), {}));
    }
    EXPECT_EQ(IBV_EVENT_CQ_ERR, a.next_async_event());
    EXPECT_EQ(2, ibv_poll_cq(a.cq, 4, wcs));
    EXPECT_LT(ibv_poll_cq(a.cq, 4, wcs), 0);
    expected_violations = 1;
}

TEST_F(strict, arming_ignores_completions_that_are_queued)
{
    set("LATE", "n");
    connect(a, b);
    ASSERT_EQ(0, a.post(write_to(b), {}));
    ASSERT_EQ(0, ibv_req_notify_cq(a.cq, 0));
    EXPECT_FALSE(is_readable(a.completions->fd));
}

TEST_F(strict, destroy_drops_completions_only_on_connectx)
{
    set("LATE", "n");
    connect(a, b);
    ASSERT_EQ(0, a.post(write_to(b), {}));
    ASSERT_EQ(0, ibv_destroy_qp(a.qp));
    a.qp = nullptr;
    EXPECT_EQ(is_connectx(), a.has_no_completion());
}

TEST_F(strict, freed_key_is_issued_next_except_on_iwarp)
{
    ibv_mr *first = a.register_memory(0, 8, ALL_ACCESS);
    uint32_t key = first->rkey;

    a.deregister(first);
    EXPECT_EQ(!is_iwarp(), a.register_memory(0, 8, ALL_ACCESS)->rkey == key);
}

TEST_F(strict, moved_region_keeps_its_key_and_loses_its_old_bytes)
{
    ibv_mr *mr = b.register_memory(0, 8, ALL_ACCESS);
    ibv_send_wr old_bytes = read_from(b), new_bytes = read_from(b, 16);

    old_bytes.wr.rdma.rkey = new_bytes.wr.rdma.rkey = mr->rkey;
    connect(a, b);
    EXPECT_EQ(is_connectx() ? 0 : IBV_REREG_MR_ERR_CMD,
              ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, b.buffer + 16, 8, 0));
    if (is_connectx()) {
        EXPECT_EQ(IBV_WC_SUCCESS, a.run(new_bytes, {a.sge(0, 8)}));
    }
    EXPECT_NE(IBV_WC_SUCCESS, a.run(old_bytes, {a.sge(0, 8)}));
}

TEST_F(strict, read_needs_responder_resources)
{
    b.reads = 0;
    connect(a, b);
    EXPECT_NE(IBV_WC_SUCCESS, a.run(read_from(b), {a.sge(0, 8)}));
}

TEST_F(strict, wrong_sequence_number_or_gid_gets_no_answer)
{
    SKIP_UNLESS(!is_iwarp());
    const std::function<void(ibv_qp_attr &)> mistakes[] = {
        [](ibv_qp_attr &attr) { attr.sq_psn++; },
        [](ibv_qp_attr &attr) { attr.ah_attr.grh.sgid_index--; }, /* its RoCE v1 twin */
    };

    set("RETRY_MS", "5");
    for (const auto &mistake : mistakes) {
        side from;
        side to;
        from.adjust = mistake;
        connect(from, to);
        EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, from.run(write_to(to), {}));
    }
}

TEST_F(strict, packet_beyond_the_mtu_of_a_port_is_lost)
{
    SKIP_UNLESS(!is_iwarp());
    set("RETRY_MS", "5");
    connect(a, b);
    set("MTU0", "1024");
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(write_to(b), {a.sge(0, 1024)}));
    EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, a.run(write_to(b), {a.sge(0, 1025)}));
}

TEST_F(strict, passive_iwarp_side_waits_for_the_first_request)
{
    SKIP_UNLESS(is_iwarp());
    connect(a, b);
    ASSERT_EQ(0, b.post(write_to(a), {b.sge(0, 8)}));
    EXPECT_TRUE(b.has_no_completion());
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(write_to(b), {}));
    EXPECT_EQ(IBV_WC_SUCCESS, b.completion().status);
}

TEST_F(strict, iwarp_read_needs_a_buffer_that_is_remotely_writable)
{
    SKIP_UNLESS(is_iwarp());
    connect(a, b);
    uint32_t lkey = a.register_memory(0, 8, IBV_ACCESS_LOCAL_WRITE)->lkey;
    EXPECT_EQ(IBV_WC_LOC_PROT_ERR, a.run(read_from(b), {{a.address(), 8, lkey}}));
}

TEST_F(strict, iwarp_write_completes_before_it_lands)
{
    SKIP_UNLESS(is_iwarp());
    connect(a, b);
    int hold = arm("landing hold");
    a.put(0, "sent");
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(write_to(b), {a.sge(0, 4)}));
    a.put(0, "next");
    ASSERT_EQ(0, a.post(read_from(b), {a.sge(8, 4)}));
    EXPECT_TRUE(a.has_no_completion());
    EXPECT_EQ(std::string(4, 0), b.get(0, 4));
    ASSERT_TRUE(eventually([&] { return nic()->fired(hold) == 1; }));
    nic()->release(hold);
    EXPECT_EQ(IBV_WC_SUCCESS, a.completion().status);
    EXPECT_EQ("sent", a.get(8, 4));
}

TEST_F(strict, source_that_changes_in_flight_is_a_violation)
{
    set("STRICT", "y");
    connect(a, b);
    int hold = arm("write hold");
    ASSERT_EQ(0, a.post(write_to(b), {a.sge(0, 4)}));
    ASSERT_TRUE(eventually([&] { return nic()->fired(hold) == 1; }));
    a.put(0, "late");
    nic()->release(hold);
    EXPECT_EQ(IBV_WC_SUCCESS, a.completion().status);
    expected_violations = 1;
}

TEST_F(strict, late_write_passes_a_read_unless_fenced)
{
    auto passes = [&](unsigned flags) {
        int count = 0;
        for (int i = 0; i < 64; i++) {
            b.put(0, "o");
            a.put(8, "n");
            int hold = arm("read hold"); /* until both are posted */
            REQUIRE(a.post(read_from(b), {a.sge(0, 1)}) == 0);
            REQUIRE(a.post(write_to(b, 0, IBV_SEND_SIGNALED | flags), {a.sge(8, 1)}) == 0);
            nic()->disarm(hold);
            EXPECT_EQ(IBV_WC_RDMA_READ, a.completion().opcode);
            EXPECT_EQ(IBV_WC_RDMA_WRITE, a.completion().opcode);
            REQUIRE(flush(a) == IBV_WC_SUCCESS);
            count += a.get(0, 1) == "n";
        }
        return count;
    };

    set("LATE", "5");
    connect(a, b);
    EXPECT_GT(passes(0), 0);
    EXPECT_EQ(0, passes(IBV_SEND_FENCE));
}

TEST_F(strict, late_work_advances_with_no_poll)
{
    set("LATE", "5");
    connect(a, b);
    a.put(0, "x");
    ASSERT_EQ(0, a.post(write_to(b), {a.sge(0, 1)}));
    EXPECT_TRUE(eventually([&] { return b.get(0, 1) == "x"; }));
}

TEST_F(strict, locked_memory_counts_whole_pages_of_each_registration)
{
    const int64_t page = getpagesize();
    int64_t before = nic()->counter("registered_bytes");

    set("MEMLOCK", std::to_string(before + 3 * page).c_str());
    a.register_memory(page - 1, 2, 0);
    a.register_memory(0, 1, 0);
    EXPECT_EQ(before + 3 * page, nic()->counter("registered_bytes"));
    EXPECT_EQ(nullptr, ibv_reg_mr(a.pd, a.buffer, 1, 0));
    EXPECT_EQ(ENOMEM, errno);
}

TEST_F(strict, locked_memory_follows_the_limit_of_an_ordinary_user)
{
    child user([&](child &) {
        __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
        __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
        rlimit limit = {};
        ibv_pd *pd = ibv_alloc_pd(port().context);

        REQUIRE(getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && syscall(SYS_capset, &header, none) == 0);
        limit.rlim_cur = getpagesize();
        set("MEMLOCK", "auto");
        REQUIRE(setrlimit(RLIMIT_MEMLOCK, &limit) == 0);
        REQUIRE(ibv_reg_mr(pd, a.buffer, 1, 0) != nullptr);
        REQUIRE(ibv_reg_mr(pd, a.buffer, 1, 0) == nullptr && errno == ENOMEM);
    });

    EXPECT_EQ(0, user.wait());
}

TEST_F(strict, dmabuf_is_reached_without_the_pointer_of_the_program)
{
    const uint64_t base = UINT64_C(1) << 40;
    int fd = memfd_create("gpu", MFD_CLOEXEC);
    char seen[4] = {};

    ASSERT_EQ(0, ftruncate(fd, 1 << 17));
    EXPECT_EQ(nullptr, ibv_reg_dmabuf_mr(b.pd, 0, 4096, 0, -1, ALL_ACCESS));
    EXPECT_EQ(is_connectx() ? EBADF : EOPNOTSUPP, errno);
    if (is_connectx()) {
        ibv_mr *region = ibv_reg_dmabuf_mr(b.pd, 65540, 100, base + 4, fd, ALL_ACCESS);
        ASSERT_NE(nullptr, region);
        connect(a, b);
        a.put(0, "gpu");
        EXPECT_EQ(IBV_WC_SUCCESS,
                  a.run(rdma_request(IBV_WR_RDMA_WRITE, base + 6, region->rkey), {a.sge(0, 3)}));
        EXPECT_EQ(3, pread(fd, seen, 3, 65542));
        EXPECT_STREQ("gpu", seen);
        EXPECT_EQ(0, ibv_dereg_mr(region));
    }
    close(fd);
}
