/* The event descriptor: a worker that sleeps on it misses nothing. */

#include "common/remote_node.h"
#include "common/test.h"

using events = checked_test;

constexpr unsigned ALL_EVENTS = UCT_EVENT_SEND_COMP | UCT_EVENT_RECV;

/** Progresses until the iface can be armed, and returns its descriptor. */
static int arm(node &sleeper)
{
    int descriptor = -1;
    ucs_status_t status = UCS_OK;

    require_ok(uct_iface_event_fd_get(sleeper.iface, &descriptor), "uct_iface_event_fd_get");
    WAIT_UNTIL((sleeper.progress() == 0) &&
               ((status = uct_iface_event_arm(sleeper.iface, ALL_EVENTS)) != UCS_ERR_BUSY));
    require_ok(status, "uct_iface_event_arm");
    return descriptor;
}

/** From here on the node progresses only when its descriptor says so. Others run freely. */
static void sleep_until(node &sleeper, const std::function<bool()> &condition)
{
    sleeper.paused = true;
    for (int descriptor = arm(sleeper); !condition(); descriptor = arm(sleeper)) {
        WAIT_UNTIL(readable(descriptor, 0));
    }
}

TEST_F(events, idle_iface_lets_its_worker_sleep)
{
    node_pair pair;

    EXPECT_FALSE(readable(arm(pair.sender), 20));
    EXPECT_WORKS(pair);
    settle();
    EXPECT_FALSE(readable(arm(pair.sender), 20));
    EXPECT_FALSE(readable(arm(pair.receiver), 20));
}

TEST_F(events, descriptor_shows_nothing_before_the_first_arming)
{
    node_pair pair;
    int descriptor = -1;

    EXPECT_WORKS(pair);
    for (const node *side : {&pair.sender, &pair.receiver}) {
        ASSERT_OK(uct_iface_event_fd_get(side->iface, &descriptor));
        EXPECT_FALSE(readable(descriptor, 0));
    }
}

TEST_F(events, message_wakes_a_receiver_that_slept_through_the_handshake)
{
    node_pair pair;

    pair.receiver.paused = true;
    for (const bytes &message : numbered_messages(20)) {
        int descriptor = arm(pair.receiver);
        ASSERT_OK(pair.ep.send(message));
        ASSERT_TRUE(readable(descriptor));
        sleep_until(pair.receiver, [&] { return !pair.receiver.inbox.empty(); });
        EXPECT_SAME(message, pair.receiver.receive_one());
    }
}

TEST_F(events, message_that_came_before_arming_is_not_missed)
{
    node_pair pair;
    int descriptor = arm(pair.receiver);

    pair.receiver.paused = true;
    for (int round = 0; round < 2; ++round) {
        ASSERT_OK(pair.ep.send("early"));
        ASSERT_OK(pair.ep.flush());
        settle();
        EXPECT_TRUE((uct_iface_event_arm(pair.receiver.iface, ALL_EVENTS) == UCS_ERR_BUSY) ||
                    readable(descriptor));
        WAIT_UNTIL((pair.receiver.progress() == 0) && !pair.receiver.inbox.empty());
        EXPECT_EQ("early", pair.receiver.receive_one());
    }
}

TEST_F(events, completion_wakes_the_sender)
{
    node_pair pair;
    region copy(pair.sender.memory, zeros(64 * KIB)),
        source(pair.receiver.memory, pattern(64 * KIB));
    const outcome &get = pair.ep.start({op::get_zcopy, {copy.whole()}, source.remote()});

    sleep_until(pair.sender, [&] { return get.result != UCS_INPROGRESS; });
    EXPECT_OK(get.result);
    EXPECT_SAME(source.contents(), copy.contents());
}

TEST_F(events, connection_and_credits_wake_a_sender_with_pending_requests)
{
    const unsigned count = 1000;
    node_pair pair({{"TX_QUEUE_LEN", "16"}});
    bool all_sent = false;

    for (const bytes &message : numbered_messages(count)) {
        pair.ep.send_or_queue(message);
    }
    ASSERT_OK(pair.ep.add_pending([&] {
        all_sent = true;
        return UCS_OK;
    }));
    sleep_until(pair.sender, [&] { return all_sent; });
    EXPECT_SAME(numbered_messages(count), pair.receiver.receive(count));
}

TEST_F(events, sleeping_receiver_keeps_a_flood_moving)
{
    const unsigned count = 1000;
    node_pair pair;

    for (const bytes &message : numbered_messages(count)) {
        pair.ep.send_or_queue(message);
    }
    sleep_until(pair.receiver, [&] { return pair.receiver.inbox.size() == count; });
    EXPECT_SAME(numbered_messages(count), pair.receiver.inbox);
}

TEST_F(events, failed_dial_wakes_the_sender)
{
    node self;
    iface_address absent = node().address;
    endpoint ep(self, absent);

    ep.send_or_queue("to nobody");
    sleep_until(self, [&] { return !ep.errors.empty(); });
    ep.purge();
    expect_failure(ep, UCS_ERR_UNREACHABLE, absent);
}

TEST_F(events, killed_peer_wakes_an_idle_worker)
{
    remote_node peer;
    node self;
    endpoint ep(self, peer.address);

    ep.connect();
    int descriptor = arm(self);
    peer.kill();
    EXPECT_TRUE(readable(descriptor));
    sleep_until(self, [&] { return !ep.errors.empty(); });
    expect_peer_loss(ep, peer.address);
}

TEST_F(events, silent_peer_wakes_an_idle_worker)
{
    need_softnic();
    remote_node peer;
    node self({{"TIMEOUT", "500ms"}});
    endpoint ep(self, peer.address);

    ep.connect();
    nic::event("host_death pid=" + std::to_string(peer.pid));
    sleep_until(self, [&] { return !ep.errors.empty(); });
    expect_failure(ep, UCS_ERR_ENDPOINT_TIMEOUT, peer.address);
}
