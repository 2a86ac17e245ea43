/* A connection that fails takes its endpoints with it, once, and nothing else. */

#include "common/remote_node.h"
#include "common/test.h"

using failure = checked_test;

TEST_F(failure, peer_killed_in_mid_transfer_harms_no_other_peer)
{
    remote_node peer;
    node_pair healthy;
    endpoint ep(healthy.sender, peer.address);
    region local(healthy.sender.memory, zeros(remote_node::REGION_SIZE));
    transfer get = {op::get_zcopy, {local.whole()}, peer.remote()};
    std::vector<const outcome *> started;

    EXPECT_WORKS(healthy);
    ASSERT_OK(ep.start(get).wait());
    EXPECT_SAME(pattern(local.size), local.contents());

    ep.on_error = [&] {
        for (const outcome *call : started) {
            EXPECT_NE(UCS_INPROGRESS, call->result) << "the handler ran before a completion";
        }
    };
    for (unsigned index = 0; index < 16; ++index) {
        if (index == 8) {
            peer.kill();
        }
        started.push_back(&ep.start(get));
        ASSERT_OK(healthy.ep.send(numbered_message(index)));
    }
    expect_peer_loss(ep, peer.address);
    EXPECT_LT(started.back()->result, UCS_OK);
    EXPECT_SAME(numbered_messages(16), healthy.receiver.receive(16));
    EXPECT_WORKS(healthy);
}

TEST_F(failure, killed_peer_is_reported_once_to_each_used_endpoint_even_if_idle)
{
    remote_node peer;
    node self;
    endpoint first(self, peer.address), second(self, peer.address), unused(self, peer.address);

    first.connect();
    ASSERT_OK(second.check());
    ASSERT_OK(self.flush());
    peer.kill();
    expect_peer_loss(first, peer.address);
    EXPECT_EQ(first.errors[0], second.wait_for_error());
    EXPECT_EQ(first.errors[0], uct_ep_check(second.ep, 0, nullptr));
    settle();
    EXPECT_TRUE(unused.errors.empty());
    EXPECT_OK(self.flush());
}

TEST_F(failure, sender_killed_in_a_flood_leaves_whole_messages_in_order)
{
    remote_node peer;
    node_pair healthy;

    peer.flood(healthy.receiver.address);
    WAIT_UNTIL(healthy.receiver.inbox.size() > 300);
    peer.kill();
    for (size_t before = 0; before != healthy.receiver.inbox.size(); settle()) {
        before = healthy.receiver.inbox.size();
    }

    std::vector<bytes> arrived = healthy.receiver.receive(0);
    EXPECT_SAME(numbered_messages(arrived.size()), arrived);
    EXPECT_WORKS(healthy);
    EXPECT_LE(logged::errors({peer.address.name()}), 1U);
}

TEST_F(failure, stopped_peer_still_serves_puts_and_gets)
{
    need_softnic();
    remote_node peer;
    node self({{"TIMEOUT", "500ms"}});
    endpoint ep(self, peer.address);
    region source(self.memory, pattern(KIB, 2)), copy(self.memory, zeros(KIB));

    ep.connect();
    peer.stop();
    settle(700);
    EXPECT_OK(ep.run_and_flush({op::put_zcopy, {source.whole()}, peer.remote()}));
    EXPECT_OK(ep.run_and_flush({op::get_zcopy, {copy.whole()}, peer.remote()}));
    EXPECT_SAME(source.contents(), copy.contents());
}

TEST_F(failure, silent_peer_times_out_with_work_in_flight)
{
    need_softnic();
    remote_node peer;
    node_pair healthy({{"TIMEOUT", "500ms"}});
    endpoint ep(healthy.sender, peer.address);
    region copy(healthy.sender.memory, zeros(KIB));

    ep.connect();
    healthy.ep.connect();
    nic::event("host_death pid=" + std::to_string(peer.pid));
    EXPECT_LT(ep.start({op::get_zcopy, {copy.whole()}, peer.remote()}).wait(), UCS_OK);
    expect_failure(ep, UCS_ERR_ENDPOINT_TIMEOUT, peer.address);
    EXPECT_WORKS(healthy);
}

TEST_F(failure, short_get_from_a_silent_peer_returns)
{
    need_softnic();
    remote_node peer;
    node self({{"TIMEOUT", "500ms"}});
    endpoint ep(self, peer.address);
    region copy(self.memory, zeros(8));

    ep.connect();
    nic::event("host_death pid=" + std::to_string(peer.pid));
    EXPECT_EQ(UCS_ERR_ENDPOINT_TIMEOUT,
              ep.start({op::get_short, {copy.whole()}, peer.remote()}).result);
    expect_failure(ep, UCS_ERR_ENDPOINT_TIMEOUT, peer.address);
}

TEST_F(failure, receiver_that_is_only_slow_does_not_time_out)
{
    need_softnic();
    node_pair pair({{"TIMEOUT", "500ms"}});

    pair.receiver.paused = true;
    unsigned count = pair.ep.send_until_blocked();
    settle(800);
    pair.receiver.paused = false;
    EXPECT_SAME(numbered_messages(count), pair.receiver.receive(count));
    EXPECT_WORKS(pair);
}

TEST_F(failure, peer_that_closed_is_reported_only_on_the_next_use)
{
    for (bool by_check : {false, true}) {
        node_pair pair;

        ASSERT_OK(pair.ep.send("last"));
        EXPECT_EQ("last", pair.receiver.receive_one());
        pair.receiver.close();
        settle(50);
        EXPECT_OK(pair.ep.flush());
        EXPECT_TRUE(pair.ep.errors.empty());
        EXPECT_EQ(0U, logged::errors());

        by_check ? pair.ep.check() : pair.ep.send("too late");
        expect_failure(pair.ep, UCS_ERR_CONNECTION_RESET, pair.receiver.address);
    }
}

TEST_F(failure, one_check_finds_a_close_that_progress_has_not_seen)
{
    for (bool by_empty_put : {false, true}) {
        node_pair pair;

        pair.ep.connect();
        pair.receiver.close();
        ASSERT_OK(by_empty_put ? uct_ep_put_short(pair.ep.ep, nullptr, 0, 0, 0)
                               : uct_ep_check(pair.ep.ep, 0, nullptr));
        expect_peer_loss(pair.ep, pair.receiver.address);
    }
}

/** An iWARP target ends the connection, and the initiator may not learn why. */
static void expect_access_error(node_pair &pair)
{
    bool reset =
        probe_test_device().iwarp && (pair.ep.wait_for_error() == UCS_ERR_CONNECTION_RESET);

    expect_failure(pair.ep, reset ? UCS_ERR_CONNECTION_RESET : UCS_ERR_IO_ERROR,
                   pair.receiver.address);
    settle();
    EXPECT_LE(logged::errors({pair.sender.address.name()}), 1U);

    endpoint again(pair.sender, pair.receiver.address);
    EXPECT_WORKS(pair.sender, again, pair.receiver);
}

TEST_F(failure, access_beyond_a_region_fails_the_endpoint_and_a_new_one_works)
{
    for (op kind : {op::put_zcopy, op::put_short, op::get_zcopy, op::get_bcopy, op::get_short}) {
        SCOPED_TRACE(limits_of(kind).name);
        node_pair pair;
        region local(pair.sender.memory, pattern(16)), remote(pair.receiver.memory, zeros(16));

        EXPECT_LT(pair.ep.run_and_flush({kind, {local.whole()}, remote.remote(1024 * MIB)}),
                  UCS_OK);
        expect_access_error(pair);
        EXPECT_SAME(pattern(16), local.contents());
    }
}

TEST_F(failure, put_to_deregistered_memory_changes_nothing)
{
    node_pair pair({{"RCACHE", "no"}});
    region source(pair.sender.memory, pattern(KIB)), target(pair.receiver.memory, zeros(KIB));

    pair.ep.connect();
    target.deregister();
    EXPECT_LT(pair.ep.run_and_flush({op::put_zcopy, {source.whole()}, target.remote()}), UCS_OK);
    EXPECT_SAME(zeros(KIB), target.contents());
    expect_access_error(pair);
}

TEST_F(failure, put_to_memory_registered_for_reading_changes_nothing)
{
    node_pair pair;
    region source(pair.sender.memory, pattern(KIB));
    region target(pair.receiver.memory, zeros(KIB), UCT_MD_MEM_ACCESS_REMOTE_GET, true);

    EXPECT_LT(pair.ep.run_and_flush({op::put_zcopy, {source.whole()}, target.remote()}), UCS_OK);
    EXPECT_SAME(zeros(KIB), target.contents());
    expect_access_error(pair);
}

TEST_F(failure, sends_wait_until_the_handler_has_run)
{
    need_softnic();
    node_pair pair;
    region local(pair.sender.memory, zeros(KIB)), remote(pair.receiver.memory, zeros(KIB));
    struct sender : uct_completion_t {
        endpoint *ep;
        ucs_status_t result;
    } done = {{[](uct_completion_t *completion) {
                   auto *self = static_cast<sender *>(completion);
                   self->result = self->ep->try_send("from the failed completion");
                   self->ep->add_pending([] { return UCS_ERR_NO_RESOURCE; });
               },
               1, UCS_OK},
              &pair.ep,
              UCS_OK};

    pair.ep.connect();
    nic::arm("read status=REM_ACCESS_ERR min_bytes=1");
    ASSERT_EQ(UCS_INPROGRESS,
              pair.ep.try_post({op::get_zcopy, {local.whole()}, remote.remote()}, &done));
    pair.ep.wait_for_error();
    EXPECT_EQ(UCS_ERR_IO_ERROR, done.status);
    EXPECT_EQ(UCS_ERR_NO_RESOURCE, done.result);
    EXPECT_EQ(1U, pair.ep.purge().size());
    expect_access_error(pair);
}

TEST_F(failure, handler_may_destroy_every_endpoint_of_the_connection)
{
    node self;
    iface_address absent = node().address;
    endpoint first(self, absent), second(self, absent);

    first.on_error = second.on_error = [&] {
        first.destroy();
        second.destroy();
    };
    first.send_or_queue("to nobody");
    second.send_or_queue("to nobody");
    WAIT_UNTIL(first.ep == nullptr);
    settle();
    EXPECT_EQ(1U, first.errors.size() + second.errors.size());
    EXPECT_EQ(1U, logged::errors({absent.name()}));
}

TEST_F(failure, post_that_the_device_refuses_fails_the_endpoint)
{
    need_softnic();
    node_pair pair;

    pair.ep.connect();
    nic::arm("ibv_post_send errno=EINVAL");
    pair.ep.send("refused");
    expect_access_error(pair);
}

TEST_F(failure, lost_device_fails_its_endpoints_and_the_iface_still_closes)
{
    need_softnic();

    for (const char *event : {"device_fatal", "device_remove", "port_down"}) {
        SCOPED_TRACE(event);
        remote_node peer;
        node self({{"TIMEOUT", "500ms"}});
        endpoint ep(self, peer.address);

        ep.connect();
        nic::event(event);
        EXPECT_LT(ep.wait_for_error(), UCS_OK);
        ep.destroy();
        self.close();
        EXPECT_EQ(1U, logged::errors({peer.address.name(), "check"}));
        logged::errors({adapter_of(test_device())});
        nic::event("device_restore");
    }
}
