/* SPDX-License-Identifier: BSD-3-Clause */

/* Injected faults and events. */
#include "fixture.h"

#include <sys/wait.h>

using faults = softnic_test;

TEST_F(faults, bad_texts_are_refused)
{
    for (const char *text : {"", "ibv_nothing", "write", "write drop", "write hold kill",
                             "ibv_reg_mr errno=EWHAT", "ibv_reg_mr nth=0", "call device=mlx5_0",
                             "write status=SUCCESS", "cm_ready reject=8", "call count"}) {
        EXPECT_EQ(-1, nic()->arm(text)) << text;
    }
    for (const char *text : {"", "earthquake", "partition pid=0", "port_down device=x"}) {
        EXPECT_EQ(-1, nic()->event(text)) << text;
    }
    EXPECT_EQ(-1, nic()->set("MTU0", "1500"));
    EXPECT_EQ(-1, nic()->set("PROFILE", "roce"));
    EXPECT_EQ(-1, nic()->counter("nothing"));
    EXPECT_EQ(-1, nic()->release(12345));
}

TEST_F(faults, filters_choose_the_calls)
{
    auto outcomes = [&](const char *fault) {
        int number = arm(fault);
        std::string seen;
        for (size_t length = 1; length <= 6; length++) {
            ibv_mr *region = ibv_reg_mr(a.pd, a.buffer, length, 0);
            seen += region ? (ibv_dereg_mr(region), '.') : errno == EIO ? 'i' : 'm';
        }
        nic()->disarm(number);
        return seen;
    };

    EXPECT_EQ("m.....", outcomes("ibv_reg_mr"));
    EXPECT_EQ(".ii...", outcomes("  IBV_REG_MR  Errno=eio nth=2 count=2 "));
    EXPECT_EQ("..m..m", outcomes("call every=3"));
    EXPECT_EQ("....mm", outcomes("ibv_reg_mr min_bytes=5 count=all"));
    EXPECT_EQ("......", outcomes("ibv_reg_mr device=softnic1"));
}

TEST_F(faults, device_that_will_not_open_leaves_the_other)
{
    int count = 0;

    arm("ibv_open_device errno=EACCES device=softnic1 count=all");
    ibv_device **devices = ibv_get_device_list(&count);
    ASSERT_EQ(2, count);
    EXPECT_EQ(nullptr, ibv_open_device(devices[1]));
    EXPECT_EQ(EACCES, errno);
    ibv_free_device_list(devices);
    rdma_free_devices(rdma_get_devices(&count));
    EXPECT_EQ(1, count);
}

TEST_F(faults, request_fails_after_part_of_its_data)
{
    connect(a, b);
    a.put(0, "abcdef");
    arm("write status=REM_OP_ERR after=2");
    EXPECT_EQ(IBV_WC_REM_OP_ERR, a.run(write_to(b), {a.sge(0, 6)}));
    EXPECT_EQ(std::string("ab\0", 3), b.get(0, 3));
    EXPECT_EQ(IBV_QPS_ERR, a.state());
}

TEST_F(faults, deregistration_stops_a_held_transfer)
{
    ibv_mr *window = b.register_memory(0, 8, ALL_ACCESS);

    connect(a, b);
    a.put(0, "abcdef");
    int hold = arm("write hold after=3");
    ASSERT_EQ(0, a.post(rdma_request(IBV_WR_RDMA_WRITE, b.address(), window->rkey), {a.sge(0, 6)}));
    ASSERT_TRUE(eventually([&] { return nic()->fired(hold) == 1; }));
    EXPECT_TRUE(a.has_no_completion());
    b.deregister(window);
    nic()->release(hold);
    EXPECT_EQ(is_iwarp() ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR, a.completion().status);
    EXPECT_EQ(std::string("abc\0", 4), b.get(0, 4));
}

TEST_F(faults, sender_that_dies_half_way_loses_no_receive)
{
    sockaddr_storage address = b.listen();
    child sender([&](child &parent) {
        side own;
        own.dial(address);
        own.finish_dial();
        parent.hear<bool>();
        arm("send kill after=4");
        own.run(send_request(), {own.sge(0, 8)});
    });

    b.take_request();
    b.accept();
    b.expect_event(RDMA_CM_EVENT_ESTABLISHED);
    ASSERT_EQ(0, b.post_receive(5, {b.sge(0, 8)}));
    sender.tell(true);
    EXPECT_EQ(SIGKILL, WTERMSIG(sender.wait()));
    b.expect_event(RDMA_CM_EVENT_DISCONNECTED);
    ASSERT_EQ(0, b.move_to(IBV_QPS_ERR));
    EXPECT_EQ(5U, b.completion().wr_id);
}

TEST_F(faults, listener_that_dies_in_the_handshake_rejects)
{
    child listener([&](child &parent) {
        side own;
        arm("cm_reply kill");
        parent.tell(own.listen());
        own.take_request();
        own.accept();
        pause();
    });

    a.dial(listener.hear<sockaddr_storage>());
    EXPECT_EQ(is_iwarp() ? -ECONNRESET : 28, a.expect_event(RDMA_CM_EVENT_REJECTED).status);
}

TEST_F(faults, lookups_fail_and_can_be_repeated)
{
    sockaddr_storage address = port().address;
    auto resolve = [&] {
        REQUIRE(rdma_resolve_addr(a.id, nullptr, reinterpret_cast<sockaddr *>(&address), 1) == 0);
        return a.next_event();
    };

    a.id = a.new_id();
    arm("cm_addr errno=EHOSTUNREACH error");
    arm("cm_route error");
    EXPECT_EQ(-EHOSTUNREACH, resolve().status);
    EXPECT_EQ(RDMA_CM_EVENT_ADDR_RESOLVED, resolve().type);
    for (rdma_cm_event_type expected : {RDMA_CM_EVENT_ROUTE_ERROR, RDMA_CM_EVENT_ROUTE_RESOLVED}) {
        ASSERT_EQ(0, rdma_resolve_route(a.id, 1));
        EXPECT_EQ(expected, a.next_event().type);
    }
}

TEST_F(faults, request_is_rejected_or_lost)
{
    sockaddr_storage address = b.listen();
    side second;

    arm("cm_request reject=10");
    a.dial(address);
    EXPECT_EQ(is_iwarp() ? -ECONNRESET : 10, a.expect_event(RDMA_CM_EVENT_REJECTED).status);
    set("CM_TIMEOUT_MS", "200");
    arm("cm_request drop");
    second.dial(address);
    EXPECT_EQ(-ETIMEDOUT, second.expect_event(RDMA_CM_EVENT_UNREACHABLE).status);
    EXPECT_FALSE(is_readable(b.channel->fd));
}

TEST_F(faults, data_passes_a_held_handshake)
{
    SKIP_UNLESS(!is_iwarp());
    int hold = arm("cm_ready hold");

    a.dial(b.listen());
    b.take_request();
    b.accept();
    a.finish_dial();
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(write_to(b), {a.sge(0, 8)}));
    ASSERT_TRUE(eventually([&] { return nic()->fired(hold) == 1; }));
    EXPECT_FALSE(is_readable(b.channel->fd));
    nic()->release(hold);
    b.expect_event(RDMA_CM_EVENT_ESTABLISHED);
}

TEST_F(faults, suspend_lets_the_message_go_and_leaves_the_fabric_unlocked)
{
    const sockaddr_storage address = b.listen();
    child dialler([&](child &parent) {
        side own;
        REQUIRE(nic()->arm("cm_request suspend") >= 0);
        own.dial(address);
        own.finish_dial();
        parent.tell(true);
        pause();
    });

    ASSERT_NO_THROW(dialler.await_stop());
    b.take_request();
    b.accept();
    ASSERT_EQ(0, kill(dialler.pid, SIGCONT));
    EXPECT_TRUE(dialler.hear<bool>());
}

TEST_F(faults, partition_holds_traffic_until_it_heals)
{
    remote_target target;

    target.connect_from(a);
    happen("partition pid=" + std::to_string(target.process.pid));
    ASSERT_EQ(0, a.post(target.request(IBV_WR_RDMA_READ), {a.sge(0, 8)}));
    EXPECT_TRUE(a.has_no_completion());
    happen("heal pid=" + std::to_string(target.process.pid));
    EXPECT_EQ(IBV_WC_SUCCESS, a.completion().status);
}

TEST_F(faults, dead_host_gives_no_event)
{
    remote_target target;

    target.connect_from(a);
    happen("host_death pid=" + std::to_string(target.process.pid));
    target.process.kill();
    set("RETRY_MS", "300");
    ASSERT_EQ(0, a.post(target.request(IBV_WR_RDMA_READ), {a.sge(0, 8)}));
    EXPECT_TRUE(a.has_no_completion());
    EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, a.completion().status);
    /* On iWARP, giving up is what closes the connection. */
    EXPECT_EQ(is_iwarp(), is_readable(a.channel->fd));
}

TEST_F(faults, port_goes_down_and_returns_with_other_gid_indices)
{
    int index = is_iwarp() ? 0 : own_path().grh.sgid_index;
    ibv_port_attr attr;

    happen("port_down device=softnic0");
    EXPECT_EQ(IBV_EVENT_PORT_ERR, a.next_async_event());
    ASSERT_EQ(0, ibv_query_port(a.context, 1, &attr));
    EXPECT_EQ(IBV_PORT_DOWN, attr.state);
    happen("gid_move device=softnic0");
    happen("port_up");
    EXPECT_EQ(IBV_EVENT_GID_CHANGE, a.next_async_event());
    EXPECT_EQ(IBV_EVENT_PORT_ACTIVE, a.next_async_event());
    EXPECT_TRUE(is_iwarp() || own_path().grh.sgid_index != index);
    connect(a, b);
    EXPECT_EQ(IBV_WC_SUCCESS, flush(a));
}

TEST_F(faults, removed_device_fails_all_work_and_can_be_cleaned_up)
{
    int count = 0;

    connect(a, b);
    ASSERT_EQ(0, b.post_receive(0, {b.sge(0, 8)}));
    arm("read device_remove device=softnic0");
    EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, flush(a));
    EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, b.completion().status);
    EXPECT_EQ(IBV_EVENT_DEVICE_FATAL, a.next_async_event());
    a.expect_event(RDMA_CM_EVENT_DEVICE_REMOVAL);
    EXPECT_EQ(nullptr, ibv_alloc_pd(a.context));
    EXPECT_EQ(EIO, errno);
    ibv_free_device_list(ibv_get_device_list(&count));
    EXPECT_EQ(1, count);
}
