/* Requests that share a doorbell, and messages that share a send. */

#include "common/test.h"

using batch = checked_test;

static const node_options BATCHING = {{"BATCH", "y"}};

/** Connects, and from then on the sender progresses only when the test says so. */
static void connect_and_pause(node_pair &pair)
{
    pair.ep.connect();
    pair.sender.paused = true;
    pair.sender.progress();
}

/** Messages of every small length, so that each kind of padding occurs. */
static std::vector<bytes> small_messages(unsigned count)
{
    std::vector<bytes> messages;

    for (unsigned i = 0; i < count; ++i) {
        messages.push_back(pattern(i % 41, i));
    }
    return messages;
}

TEST_F(batch, lets_a_lone_message_leave_at_once)
{
    node_pair pair(BATCHING);

    connect_and_pause(pair);
    for (const bytes &message : numbered_messages(10)) {
        ASSERT_OK(pair.ep.try_send(message));
        EXPECT_SAME(message, pair.receiver.receive_one());
        pair.sender.progress();
    }
}

TEST_F(batch, when_off_holds_nothing_back)
{
    node_pair pair({{"BATCH", "n"}});
    const std::vector<bytes> messages = small_messages(10);

    connect_and_pause(pair);
    for (const bytes &message : messages) {
        ASSERT_OK(pair.ep.try_send(message));
    }
    EXPECT_SAME(messages, pair.receiver.receive(messages.size()));
}

TEST_F(batch, of_messages_shares_a_send_and_leaves_at_progress_flush_or_arm)
{
    node_pair pair(BATCHING);
    const std::vector<bytes> messages = small_messages(100);
    const std::function<void()> releases[] = {
        [&] { pair.sender.progress(); }, [&] { uct_ep_flush(pair.ep.ep, 0, nullptr); },
        [&] { uct_iface_flush(pair.sender.iface, 0, nullptr); },
        [&] { uct_iface_event_arm(pair.sender.iface, UCT_EVENT_RECV); }};

    connect_and_pause(pair);
    for (const auto &release : releases) {
        pair.sender.progress();
        nic::growth sends("sends");

        for (const bytes &message : messages) {
            ASSERT_OK(pair.ep.try_send(message));
        }
        release();
        EXPECT_SAME(messages, pair.receiver.receive(messages.size()));
        expect_count(sends, 2, 4);
    }
}

TEST_F(batch, of_puts_shares_a_doorbell)
{
    node_pair pair(BATCHING);
    region source(pair.sender.memory, pattern(size_t{48} * 8));
    region target(pair.receiver.memory, zeros(source.size));
    const bytes expected = source.contents();

    connect_and_pause(pair);
    nic::growth doorbells("doorbells");
    for (size_t offset = 0; offset < source.size; offset += 8) {
        pair.ep.start({op::put_short, {source.slice(offset, 8)}, target.remote(offset)});
    }
    source.write(zeros(source.size));
    pair.sender.progress();
    expect_count(doorbells, 2, 2);
    WAIT_UNTIL(target.contents() == expected);
}

TEST_F(batch, wakes_a_worker_that_was_armed_before)
{
    node_pair pair(BATCHING);
    int descriptor = -1;

    connect_and_pause(pair);
    ASSERT_OK(uct_iface_event_fd_get(pair.sender.iface, &descriptor));
    WAIT_UNTIL(pair.sender.progress() == 0 &&
               uct_iface_event_arm(pair.sender.iface, UCT_EVENT_RECV) == UCS_OK);
    ASSERT_OK(pair.ep.try_send("at once"));
    ASSERT_OK(pair.ep.try_send("held"));
    EXPECT_TRUE(readable(descriptor, 0));
    pair.sender.progress();
    EXPECT_SAME((std::vector<bytes>{"at once", "held"}), pair.receiver.receive(2));
}

/* One thread sleeps on the descriptor, while another sends and calls progress. */
TEST_F(batch, wakes_a_sleeper_although_progress_has_ended_an_earlier_one)
{
    node_pair pair(BATCHING);
    int descriptor = -1;

    connect_and_pause(pair);
    ASSERT_OK(pair.ep.try_send("signalled"));
    pair.receiver.receive_one();
    ASSERT_OK(uct_iface_event_fd_get(pair.sender.iface, &descriptor));
    settle();
    WAIT_UNTIL(pair.sender.progress() == 0 &&
               uct_iface_event_arm(pair.sender.iface, UCT_EVENT_RECV) == UCS_OK);

    ASSERT_OK(pair.ep.try_send("alone"));
    pair.sender.progress();
    ASSERT_OK(pair.ep.try_send("at once"));
    ASSERT_OK(pair.ep.try_send("held"));
    EXPECT_TRUE(readable(descriptor, 0));
    pair.sender.progress();
    EXPECT_SAME((std::vector<bytes>{"alone", "at once", "held"}), pair.receiver.receive(3));
}

TEST_F(batch, leaves_when_its_endpoint_is_destroyed)
{
    node_pair pair(BATCHING);
    const std::vector<bytes> messages = small_messages(10);

    connect_and_pause(pair);
    pair.ep.send_all(messages);
    pair.ep.destroy();
    EXPECT_SAME(messages, pair.receiver.receive(messages.size()));
}

TEST_F(batch, keeps_each_peers_messages_apart_and_in_order)
{
    node sender(BATCHING), first, second;
    endpoint to_first(sender, first.address), to_second(sender, second.address);
    const unsigned count = 3000;

    for (unsigned i = 0; i < count; ++i) {
        ASSERT_OK(to_first.send(numbered_message(i, 1)));
        ASSERT_OK(to_second.send(numbered_message(i, 2)));
    }
    EXPECT_SAME(numbered_messages(count, 1), first.receive(count));
    EXPECT_SAME(numbered_messages(count, 2), second.receive(count));
}

TEST_F(batch, to_a_slow_receiver_fills_no_more_buffers_than_it_has_credits)
{
    const size_t credits = 16;
    node_pair pair(BATCHING.with("RX_WINDOW", "16").with("RX_RING_LEN", "16"));
    size_t length = 0;

    pair.receiver.paused = true;
    const std::vector<bytes> messages = numbered_messages(pair.ep.send_until_blocked());
    for (const bytes &message : messages) {
        length += message.size();
    }
    EXPECT_GT(messages.size(), credits);
    EXPECT_LE(length, credits * pair.sender.attr.cap.am.max_bcopy);

    pair.receiver.paused = false;
    EXPECT_SAME(messages, pair.receiver.receive(messages.size()));
}

TEST_F(batch, that_the_device_refuses_fails_its_endpoint_and_every_operation)
{
    need_softnic();
    node_pair pair(BATCHING);
    region source(pair.sender.memory, pattern(64)), target(pair.receiver.memory, zeros(64));
    const transfer put = {op::put_zcopy, {source.whole()}, target.remote()};

    connect_and_pause(pair);
    ASSERT_OK(pair.ep.try_send("at once"));
    const outcome &first = pair.ep.start(put), &second = pair.ep.start(put);
    nic::fault refusal("ibv_post_send errno=EINVAL nth=1");

    pair.sender.paused = false;
    EXPECT_NE(UCS_OK, first.wait());
    EXPECT_EQ(first.result, second.wait());
    expect_failure(pair.ep, first.result, pair.receiver.address, "posting a request");
    EXPECT_SAME(zeros(64), target.contents());
}

TEST_F(batch, of_pending_requests_needs_no_setting)
{
    node_pair pair({{"BATCH", "n"}});
    region source(pair.sender.memory, pattern(8)), target(pair.receiver.memory, zeros(8));
    const std::vector<bytes> messages = small_messages(20);
    nic::growth doorbells("doorbells");

    for (const bytes &message : messages) {
        ASSERT_OK(pair.ep.add_pending([&] { return pair.ep.try_send(message); }));
        ASSERT_OK(pair.ep.add_pending([&] {
            return pair.ep.try_post({op::put_short, {source.whole()}, target.remote()});
        }));
    }
    EXPECT_SAME(messages, pair.receiver.receive(messages.size()));
    WAIT_UNTIL(target.contents() == source.contents());

    /* On iWARP the dialler sends a first message, and the receiver returns credits. */
    expect_count(doorbells, 1, 4);
}

TEST_F(batch, stream_of_small_puts_has_few_completions)
{
    node_pair pair({{"BATCH", "n"}});
    region source(pair.sender.memory, pattern(8)), target(pair.receiver.memory, zeros(8));
    const int count = 640;

    pair.ep.connect();
    nic::growth completions("send_cqes");
    for (int i = 0; i < count; ++i) {
        pair.ep.start({op::put_short, {source.whole()}, target.remote()});
    }
    ASSERT_OK(pair.ep.flush());
    EXPECT_SAME(source.contents(), target.contents());
    expect_count(completions, 1, count / 16);
}
