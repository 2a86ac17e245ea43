/* Delivering active messages: descriptors, handlers that send, and floods. */

#include "common/test.h"

#include <list>

/** The parameter is the SRQ setting, so that both ways of receiving are tested on every device. */
class receive : public checked_test_with<const char *>
{
protected:
    static node_options options()
    {
        node_options chosen{{"SRQ", GetParam()}};

        return (std::string(GetParam()) == "no") ? chosen.with("PATH", "rc") : chosen;
    }
};

TEST_P(receive, kept_descriptors_stay_intact_while_more_arrives)
{
    const size_t headroom = 40, count = 700;
    node_options keeper = options().with("RX_QUEUE_LEN", "512");
    keeper.rx_headroom = headroom;
    node_pair pair(options(), keeper);
    std::map<size_t, char *> kept;
    size_t arrived = 0;

    pair.receiver.on_message = [&](char *data, size_t, unsigned flags) {
        size_t index = arrived++;
        if (!(flags & UCT_CB_PARAM_FLAG_DESC)) {
            return UCS_OK;
        }
        kept[index] = data - headroom;
        pattern(headroom, index).copy(kept[index], headroom);
        return UCS_INPROGRESS;
    };

    /* The second round runs on the buffers that the first gave back. */
    for (int round = 0; round < 2; ++round, arrived = 0, kept.clear()) {
        pair.ep.send_all(numbered_messages(count));
        EXPECT_SAME(numbered_messages(count), pair.receiver.receive(count));
        EXPECT_FALSE(kept.empty());
        for (auto [index, descriptor] : kept) {
            bytes expected = pattern(headroom, index) + numbered_message(index);
            EXPECT_SAME(expected, bytes(descriptor, expected.size()));
            uct_iface_release_desc(descriptor);
        }
    }
}

TEST_P(receive, kept_descriptor_outlives_its_connection)
{
    node receiver(options());
    char *kept = nullptr;

    receiver.on_message = [&](char *data, size_t, unsigned flags) {
        bool keep = (kept == nullptr) && (flags & UCT_CB_PARAM_FLAG_DESC);
        kept = keep ? data : kept;
        return keep ? UCS_INPROGRESS : UCS_OK;
    };
    for (uint8_t sender = 1; sender <= 2; ++sender) {
        node other(options());
        endpoint(other, receiver.address).send_all(numbered_messages(100, sender));
        EXPECT_SAME(numbered_messages(100, sender), receiver.receive(100));
        settle();
    }
    ASSERT_NE(nullptr, kept);
    EXPECT_SAME(numbered_message(0, 1), bytes(kept, numbered_message(0, 1).size()));
    uct_iface_release_desc(kept);
}

TEST_P(receive, data_has_the_alignment_that_was_asked_for)
{
    const size_t layouts[][3] = {{8, 0, 0}, {64, 0, 24}, {512, 16, 100}, {4096, 8, 3}};

    for (auto [alignment, offset, headroom] : layouts) {
        node_options aligned = options();
        aligned.am_alignment = alignment;
        aligned.am_align_offset = offset;
        aligned.rx_headroom = headroom;
        node_pair pair(options(), aligned);
        std::vector<bytes> messages = numbered_messages(20);
        uintptr_t address_bits = 0;

        pair.receiver.on_message = [&](char *data, size_t, unsigned) {
            address_bits |= reinterpret_cast<uintptr_t>(data) + aligned.am_align_offset;
            return UCS_OK;
        };
        messages.push_back(pattern(pair.sender.attr.cap.am.max_bcopy));
        pair.ep.send_all(messages);
        EXPECT_SAME(messages, pair.receiver.receive(messages.size()));
        EXPECT_EQ(0U, address_bits % alignment) << "alignment " << alignment;
    }
}

TEST_P(receive, handler_may_send)
{
    const unsigned count = 1000;
    node_pair pair(options());
    endpoint back(pair.receiver, pair.sender.address);

    pair.receiver.on_message = [&](char *data, size_t length, unsigned) {
        back.send_or_queue(bytes(data, length));
        return UCS_OK;
    };
    pair.ep.send_all(numbered_messages(count));
    EXPECT_SAME(numbered_messages(count), pair.sender.receive(count));
}

/* UCP's blocking calls do so. */
TEST_P(receive, handler_may_call_progress)
{
    for (const char *batches : {"n", "y"}) {
        node_options aligned = options();
        aligned.am_alignment = 64;
        node_pair pair(options().with("BATCH", batches), aligned);
        const std::vector<bytes> messages = numbered_messages(20);

        pair.ep.connect();
        pair.receiver.paused = true;
        pair.ep.send_all(messages);
        ASSERT_OK(pair.ep.flush());
        pair.receiver.on_message = [&](char *data, size_t length, unsigned) {
            const bytes message(data, length);

            uct_iface_progress(pair.receiver.iface);
            EXPECT_SAME(message, bytes(data, length));
            return UCS_OK;
        };
        pair.receiver.paused = false;
        EXPECT_SAME(messages, pair.receiver.receive(messages.size())) << "BATCH=" << batches;
    }
}

TEST_P(receive, handler_that_calls_progress_may_keep_its_descriptor)
{
    node_pair pair(options().with("BATCH", "n"), options().with("RX_QUEUE_LEN", "128"));
    const std::vector<bytes> messages = numbered_messages(400);
    std::vector<char *> kept;

    pair.receiver.on_message = [&](char *data, size_t, unsigned flags) {
        uct_iface_progress(pair.receiver.iface);
        if (!(flags & UCT_CB_PARAM_FLAG_DESC)) {
            return UCS_OK;
        }
        kept.push_back(data);
        return UCS_INPROGRESS;
    };
    pair.ep.send_all(messages);
    EXPECT_SAME(messages, pair.receiver.receive(messages.size()));
    EXPECT_FALSE(kept.empty());
    for (char *descriptor : kept) {
        uct_iface_release_desc(descriptor);
    }
}

TEST_P(receive, handler_that_calls_progress_may_outlast_its_sender)
{
    node_pair pair(options());
    const bytes message = numbered_message(0);

    pair.ep.connect();
    pair.receiver.paused = true;
    ASSERT_OK(pair.ep.send(message));
    pair.ep.destroy();
    pair.sender.close();
    pair.receiver.on_message = [&](char *data, size_t length, unsigned) {
        for (int round = 0; round < 10; ++round) {
            uct_iface_progress(pair.receiver.iface);
            settle(1);
        }
        EXPECT_SAME(message, bytes(data, length));
        return UCS_OK;
    };
    pair.receiver.progress();
    EXPECT_SAME(message, pair.receiver.receive_one());
}

TEST_P(receive, slow_receiver_holds_a_flood_back_and_loses_nothing)
{
    node_pair pair(options().with("BATCH", "n")); /* so that a message is a credit */

    for (int round = 0; round < 3; ++round) {
        pair.receiver.paused = true;
        unsigned count = pair.ep.send_until_blocked();
        EXPECT_GE(count, (round == 0) ? 16U : 1U);
        EXPECT_LE(count, 256U);

        pair.receiver.paused = false;
        EXPECT_SAME(numbered_messages(count), pair.receiver.receive(count));
    }
    EXPECT_WORKS(pair);
}

TEST_P(receive, both_sides_may_flood_at_once)
{
    const unsigned count = 1000;
    node_pair pair(options().with("RX_WINDOW", "16").with("RX_RING_LEN", "16"));
    endpoint back(pair.receiver, pair.sender.address);

    for (unsigned index = 0; index < count; ++index) {
        pair.ep.send_or_queue(numbered_message(index, 1));
        back.send_or_queue(numbered_message(index, 2));
    }
    EXPECT_SAME(numbered_messages(count, 1), pair.receiver.receive(count));
    EXPECT_SAME(numbered_messages(count, 2), pair.sender.receive(count));
}

TEST_P(receive, many_senders_share_a_slow_receiver)
{
    const unsigned senders = 8, count = 300;
    need_locked_memory(64 * MIB);
    node receiver(options().with("RX_QUEUE_LEN", "128"));
    std::list<node> nodes;
    std::list<endpoint> endpoints;

    receiver.paused = true;
    for (unsigned sender = 0; sender < senders; ++sender) {
        endpoint &ep = endpoints.emplace_back(nodes.emplace_back(options()), receiver.address);
        for (unsigned index = 0; index < count; ++index) {
            ep.send_or_queue(numbered_message(index, sender));
        }
    }
    settle(100);
    receiver.paused = false;

    std::vector<bytes> arrived = receiver.receive(senders * count);
    for (unsigned sender = 0; sender < senders; ++sender) {
        EXPECT_SAME(numbered_messages(count, sender), sent_by(sender, arrived));
    }
}

TEST_P(receive, every_id_reaches_its_own_handler)
{
    node_pair pair(options());
    std::vector<bytes> received(UCT_AM_ID_MAX);
    region source(pair.sender.memory, pattern(8 * received.size()));

    for (size_t id = 0; id < received.size(); ++id) {
        auto append = [](void *text, void *data, size_t length, unsigned) {
            static_cast<bytes *>(text)->append(static_cast<char *>(data), length);
            return UCS_OK;
        };
        ASSERT_OK(uct_iface_set_am_handler(pair.receiver.iface, id, append, &received[id], 0));
        ASSERT_OK(
            pair.ep.start({op::am_short, {source.slice(8 * id, 8)}, {}, "", uint8_t(id)}).result);
    }
    WAIT_UNTIL(!received.back().empty());
    for (size_t id = 0; id < received.size(); ++id) {
        EXPECT_SAME(bytes(source.data + 8 * id, 8), received[id]) << "id " << id;
    }
}

INSTANTIATE_TEST_SUITE_P(, receive, testing::Values("try", "no"),
                         [](const auto &test) { return std::string("srq_") + test.param; });
