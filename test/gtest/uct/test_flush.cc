/* The pending queue, flushing, cancelling, and destroying an endpoint that has work. */

#include "common/test.h"

using pending = checked_test;
using flush = checked_test;
using cancel = checked_test;

namespace
{

/** A connected pair with a put that softnic keeps in flight. */
struct held_put : node_pair {
    held_put() : source(sender.memory, pattern(16 * KIB)), target(receiver.memory, zeros(16 * KIB))
    {
        ep.connect();
        hold.emplace("write hold min_bytes=1");
        put = &ep.start({op::put_zcopy, {source.whole()}, target.remote()});
        WAIT_UNTIL(hold->fired());
    }

    region source;
    region target;
    std::optional<nic::fault> hold;
    const outcome *put;
};

} // namespace

TEST_F(pending, requests_run_in_order_once_connected)
{
    const unsigned count = 600;
    node_pair pair;

    EXPECT_EQ(UCS_ERR_NO_RESOURCE, pair.ep.try_send("too early"));
    for (const bytes &message : numbered_messages(count)) {
        pair.ep.send_or_queue(message);
    }
    EXPECT_SAME(numbered_messages(count), pair.receiver.receive(count));
}

TEST_F(pending, new_sends_do_not_overtake_the_queue)
{
    node_pair pair;
    std::vector<bytes> messages = numbered_messages(700);
    bytes last = messages.back();

    messages.pop_back();
    for (const bytes &message : messages) {
        pair.ep.send_or_queue(message);
    }
    ASSERT_OK(pair.ep.send(last));
    EXPECT_SAME(numbered_messages(700), pair.receiver.receive(700));
}

TEST_F(pending, what_a_request_does_after_its_send_waits_behind_the_rest)
{
    node_pair pair;

    ASSERT_OK(pair.ep.add_pending([&] {
        ucs_status_t status = pair.ep.try_send(numbered_message(0));
        if (status == UCS_OK) {
            EXPECT_EQ(UCS_ERR_NO_RESOURCE, uct_ep_flush(pair.ep.ep, 0, nullptr));
            EXPECT_EQ(UCS_INPROGRESS, uct_iface_flush(pair.sender.iface, 0, nullptr));
            pair.ep.send_or_queue(numbered_message(2));
        }
        return status;
    }));
    pair.ep.send_or_queue(numbered_message(1));
    EXPECT_SAME(numbered_messages(3), pair.receiver.receive(3));
}

TEST_F(pending, add_is_refused_when_a_send_would_succeed)
{
    node_pair pair;

    pair.ep.connect();
    EXPECT_EQ(UCS_ERR_BUSY, pair.ep.add_pending([] { return UCS_OK; }));
}

TEST_F(pending, request_runs_until_it_says_that_it_is_done)
{
    const unsigned count = 600;
    node_pair pair;
    unsigned sent = 0;

    ASSERT_EQ(UCS_ERR_NO_RESOURCE, pair.ep.try_send("too early"));
    ASSERT_OK(pair.ep.add_pending([&] {
        ucs_status_t status = pair.ep.try_send(numbered_message(sent));
        return ((status == UCS_OK) && (++sent < count - 1)) ? UCS_INPROGRESS : status;
    }));
    pair.ep.send_or_queue(numbered_message(count - 1));
    EXPECT_SAME(numbered_messages(count), pair.receiver.receive(count));
}

TEST_F(pending, purge_returns_the_requests_of_one_endpoint_in_order)
{
    node_pair pair;
    endpoint sibling(pair.sender, pair.receiver.address);

    for (unsigned index = 0; index < 4; ++index) {
        pair.ep.send_or_queue("purged");
        sibling.send_or_queue(numbered_message(index));
    }
    EXPECT_EQ((std::vector<size_t>{0, 1, 2, 3}), pair.ep.purge());
    EXPECT_TRUE(pair.ep.purge().empty());
    EXPECT_OK(pair.sender.flush());
    EXPECT_SAME(numbered_messages(4), pair.receiver.receive(4));
    EXPECT_WORKS(pair);
}

TEST_F(pending, blocked_peer_does_not_hold_up_another)
{
    node_pair pair;
    node other;
    endpoint to_other(pair.sender, other.address);

    pair.receiver.paused = true;
    unsigned count = pair.ep.send_until_blocked();
    pair.ep.send_or_queue(numbered_message(count));
    for (const bytes &message : numbered_messages(300)) {
        to_other.send_or_queue(message);
    }
    EXPECT_SAME(numbered_messages(300), other.receive(300));

    pair.receiver.paused = false;
    EXPECT_SAME(numbered_messages(count + 1), pair.receiver.receive(count + 1));
}

TEST_F(pending, peers_take_turns_at_the_send_buffers)
{
    const unsigned count = 200;
    node_pair pair({{"TX_MAX_BUFS", "8"}});
    node other;
    endpoint to_other(pair.sender, other.address);
    std::vector<bytes> messages(count, pattern(4 * KIB));

    for (const bytes &message : messages) {
        pair.ep.send_or_queue(message);
        to_other.send_or_queue(message);
    }
    EXPECT_SAME(messages, pair.receiver.receive(count));
    EXPECT_SAME(messages, other.receive(count));
}

TEST_F(flush, with_nothing_to_do_ends_at_once_and_connects_nothing)
{
    node_pair pair;
    nic::growth dials("cm_connects");

    EXPECT_OK(uct_ep_flush(pair.ep.ep, 0, nullptr));
    EXPECT_OK(uct_iface_flush(pair.sender.iface, 0, nullptr));
    settle();
    EXPECT_EQ(0, dials());

    pair.ep.connect();
    EXPECT_OK(uct_ep_flush(pair.ep.ep, 0, nullptr));
}

TEST_F(flush, means_that_unsignalled_puts_are_in_place)
{
    node_pair pair;
    region source(pair.sender.memory, zeros(8)), target(pair.receiver.memory, zeros(8));
    const std::function<ucs_status_t()> flushes[] = {
        [&] { return pair.ep.flush(); }, [&] { return pair.sender.flush(); },
        [&] {
            WAIT_UNTIL(uct_ep_flush(pair.ep.ep, 0, nullptr) == UCS_OK);
            return UCS_OK;
        }};

    for (int round = 0; round < 60; ++round) {
        source.write(pattern(8, round));
        ASSERT_OK(pair.ep.start({op::put_short, {source.whole()}, target.remote()}).result);
        ASSERT_OK(flushes[round % 3]());
        ASSERT_EQ(source.word(), target.word()) << "round " << round;
    }
}

TEST_F(flush, waits_for_work_in_flight)
{
    need_softnic();
    held_put pair;
    const outcome &first = pair.ep.start_flush(), &second = pair.ep.start_flush();

    settle();
    EXPECT_EQ(UCS_INPROGRESS, pair.put->result);
    EXPECT_EQ(UCS_INPROGRESS, first.result);
    EXPECT_EQ(UCS_INPROGRESS, uct_iface_flush(pair.sender.iface, 0, nullptr));

    pair.hold->disarm();
    EXPECT_OK(second.wait());
    EXPECT_OK(first.result);
    EXPECT_OK(pair.put->result);
    EXPECT_SAME(pair.source.contents(), pair.target.contents());
}

TEST_F(flush, on_iwarp_waits_for_a_write_that_completed_but_has_not_landed)
{
    need_softnic();
    need(probe_test_device().iwarp, "only iWARP completes a write before it lands");
    node_pair pair;
    region source(pair.sender.memory, pattern(KIB)), target(pair.receiver.memory, zeros(KIB));

    pair.ep.connect();
    nic::fault hold("landing hold");
    ASSERT_OK(pair.ep.start({op::put_zcopy, {source.whole()}, target.remote()}).wait());
    const outcome &flushed = pair.ep.start_flush();
    settle();
    EXPECT_EQ(UCS_INPROGRESS, flushed.result);

    hold.disarm();
    EXPECT_OK(flushed.wait());
    EXPECT_SAME(source.contents(), target.contents());
}

TEST_F(flush, of_the_iface_counts_pending_requests)
{
    node_pair pair;

    pair.ep.send_or_queue("queued");
    EXPECT_NE(UCS_OK, uct_iface_flush(pair.sender.iface, 0, nullptr));
    EXPECT_OK(pair.sender.flush());
    pair.sender.paused = true;
    EXPECT_EQ("queued", pair.receiver.receive_one());
}

TEST_F(flush, of_the_iface_takes_no_completion)
{
    node self;
    outcome unused;

    EXPECT_EQ(UCS_ERR_UNSUPPORTED, uct_iface_flush(self.iface, 0, &unused));
    logged::errors();
}

TEST_F(cancel, while_connecting_ends_without_the_peer)
{
    need_softnic();
    node_pair pair;
    nic::fault hold("cm_request hold");

    pair.ep.send_or_queue("never sent");
    WAIT_UNTIL(hold.fired());
    EXPECT_EQ(1U, pair.ep.purge().size());
    pair.ep.flush(UCT_FLUSH_FLAG_CANCEL);
    EXPECT_TRUE(pair.ep.errors.empty());
    EXPECT_OK(pair.sender.flush());
}

TEST_F(cancel, ends_although_the_receiver_takes_nothing)
{
    node_pair pair;

    pair.receiver.paused = true;
    pair.ep.send_or_queue(numbered_message(pair.ep.send_until_blocked()));
    EXPECT_EQ(1U, pair.ep.purge().size());
    pair.ep.flush(UCT_FLUSH_FLAG_CANCEL);
    EXPECT_TRUE(pair.ep.errors.empty());
}

/** Ends an endpoint with gets in flight, on a connection that another endpoint needs. */
static void expect_sibling_survives(const std::function<void(endpoint &)> &end)
{
    node_pair pair;
    endpoint sibling(pair.sender, pair.receiver.address);
    region local(pair.sender.memory, zeros(4 * KIB)),
        remote(pair.receiver.memory, pattern(4 * KIB));

    sibling.connect();
    const outcome *started[] = {&pair.ep.start({op::get_zcopy, {local.whole()}, remote.remote()}),
                                &pair.ep.start({op::get_bcopy, {local.whole()}, remote.remote()}),
                                &pair.ep.start({op::get_zcopy, {local.whole()}, remote.remote()}),
                                &pair.ep.start_flush()};
    end(pair.ep);
    for (const outcome *call : started) {
        EXPECT_TRUE((call->result == UCS_OK) || (call->result == UCS_ERR_CANCELED)) << call->result;
    }

    local.write(zeros(local.size));
    EXPECT_WORKS(pair.sender, sibling, pair.receiver);
    EXPECT_SAME(zeros(local.size), local.contents());
}

TEST_F(cancel, leaves_other_endpoints_of_the_connection_working)
{
    expect_sibling_survives([](endpoint &ep) { ep.flush(UCT_FLUSH_FLAG_CANCEL); });
}

TEST_F(cancel, fails_the_connection_if_its_work_is_stuck)
{
    need_softnic();
    held_put pair;
    endpoint sibling(pair.sender, pair.receiver.address);

    ASSERT_OK(sibling.check());
    pair.ep.flush(UCT_FLUSH_FLAG_CANCEL);
    EXPECT_LT(pair.put->result, UCS_OK);
    EXPECT_LT(sibling.wait_for_error(), UCS_OK);
    EXPECT_TRUE(pair.ep.errors.empty());
    EXPECT_EQ(1U, logged::errors({pair.receiver.address.name()}));

    /* The buffer is the user's again, so the device must have let go of it. */
    pair.hold->disarm();
    settle();
    EXPECT_SAME(zeros(pair.target.size), pair.target.contents());
}

TEST_F(cancel, by_destroying_completes_all_work_inside_the_call)
{
    expect_sibling_survives([](endpoint &ep) { ep.destroy(); });
}

TEST_F(cancel, by_destroying_does_not_hang_on_stuck_work)
{
    need_softnic();
    held_put pair;

    pair.ep.destroy();
    EXPECT_LT(pair.put->result, UCS_OK);
    pair.hold->disarm();
    settle();
    EXPECT_SAME(zeros(pair.target.size), pair.target.contents());
    EXPECT_LE(logged::errors({pair.receiver.address.name()}), 1U);
}

TEST_F(cancel, by_destroying_may_happen_inside_a_completion)
{
    node_pair pair;
    region local(pair.sender.memory, zeros(4 * KIB)),
        remote(pair.receiver.memory, pattern(4 * KIB));
    transfer get = {op::get_zcopy, {local.whole()}, remote.remote()};
    struct destroyer : uct_completion_t {
        endpoint *victim;
    } first = {{[](uct_completion_t *self) { static_cast<destroyer *>(self)->victim->destroy(); },
                1, UCS_OK},
               &pair.ep};

    ASSERT_EQ(UCS_INPROGRESS, retry([&] { return pair.ep.try_post(get, &first); }));
    outcome second;
    ASSERT_EQ(UCS_INPROGRESS, pair.ep.try_post(get, &second));
    WAIT_UNTIL(pair.ep.ep == nullptr);
    EXPECT_NE(UCS_INPROGRESS, second.result);

    endpoint again(pair.sender, pair.receiver.address);
    EXPECT_WORKS(pair.sender, again, pair.receiver);
}
