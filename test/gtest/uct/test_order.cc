/* Order between operations: fences, and seeded random mixes checked against a model. */

#include "common/test.h"

#include <random>

using fence = checked_test;

TEST_F(fence, keeps_a_put_behind_a_get)
{
    node_pair pair;
    region copy(pair.sender.memory, zeros(32 * KIB)), update(pair.sender.memory, zeros(8));
    region target(pair.receiver.memory, zeros(copy.size));

    for (int round = 0; round < 40; ++round) {
        bytes before = pattern(target.size, round);
        target.write(before);

        const outcome &get = pair.ep.start({op::get_zcopy, {copy.whole()}, target.remote()});
        ASSERT_OK((round % 2) ? uct_ep_fence(pair.ep.ep, 0)
                              : uct_iface_fence(pair.sender.iface, 0));
        ASSERT_OK(pair.ep.run_and_flush(
            {op::put_short, {update.whole()}, target.remote(target.size - 8)}));
        ASSERT_OK(get.result);
        ASSERT_EQ("", difference(before, copy.contents())) << "round " << round;
        ASSERT_EQ(0U, target.word(target.size - 8));
    }
}

TEST_F(fence, keeps_a_put_behind_a_get_that_is_still_pending)
{
    for (int round = 0; round < 20; ++round) {
        node_pair pair;
        const bytes before = pattern(32 * KIB, round);
        region copy(pair.sender.memory, zeros(before.size())), update(pair.sender.memory, zeros(8));
        region target(pair.receiver.memory, before);
        const transfer get = {op::get_zcopy, {copy.whole()}, target.remote()};
        const transfer put = {op::put_short, {update.whole()}, target.remote(target.size - 8)};
        auto queue = [&](const transfer &work) {
            return pair.ep.add_pending([&pair, &work] {
                ucs_status_t status = pair.ep.try_post(work);
                return (status == UCS_INPROGRESS) ? UCS_OK : status;
            });
        };

        ASSERT_OK(queue(get));
        ASSERT_OK((round % 2) ? uct_ep_fence(pair.ep.ep, 0)
                              : uct_iface_fence(pair.sender.iface, 0));
        ASSERT_OK(queue(put));
        ASSERT_OK(pair.ep.flush());
        ASSERT_EQ("", difference(before, copy.contents())) << "round " << round;
        ASSERT_EQ(0U, target.word(target.size - 8));
    }
}

TEST_F(fence, keeps_a_message_behind_a_put)
{
    node_pair pair;
    region source(pair.sender.memory, zeros(32 * KIB));
    region target(pair.receiver.memory, zeros(source.size));
    bytes seen;

    pair.receiver.on_message = [&](char *, size_t, unsigned) {
        seen = target.contents();
        return UCS_OK;
    };
    for (int round = 0; round < 20; ++round) {
        source.write(pattern(source.size, round));

        const outcome &put = pair.ep.start({op::put_zcopy, {source.whole()}, target.remote()});
        ASSERT_OK(uct_ep_fence(pair.ep.ep, 0));
        ASSERT_OK(pair.ep.send("it is there"));
        pair.receiver.receive_one();
        ASSERT_EQ("", difference(source.contents(), seen)) << "round " << round;
        ASSERT_OK(put.wait());
    }
}

/** Random operations on one endpoint, with a fence wherever their order matters. */
class random_stream
{
public:
    random_stream(node &sender, node &receiver, unsigned seed)
        : m_sender(sender), m_receiver(receiver), m_ep(sender, receiver.address), m_random(seed),
          m_model(pattern(TARGET_SIZE, seed)), m_target(receiver.memory, m_model),
          m_local(sender.memory, zeros(LOCAL_SIZE))
    {
    }

    void step()
    {
        op kind = static_cast<op>(below(static_cast<int>(op::get_zcopy) + 1));
        op_limits limits = limits_of(kind, m_sender.attr);
        size_t longest = std::min(limits.max_length, below(4) ? size_t{200} : LONGEST);
        size_t length = std::max(limits.min_length, below(longest + 1));
        size_t offset = below(TARGET_SIZE - length);

        if ((m_used + length > LOCAL_SIZE) || (below(150) == 0)) {
            flush_and_compare();
        }
        if (!is_am(kind)) {
            fence_if_conflicting(is_get(kind));
        }

        bytes data = is_get(kind) ? m_model.substr(offset, length) : pattern(length, m_random());
        m_local.write(is_get(kind) ? zeros(length) : data, m_used);
        m_started.push_back(
            &m_ep.start({kind, {m_local.slice(m_used, length)}, m_target.remote(offset)}));
        m_used += length;
        m_expected_local += data;
        if (is_am(kind)) {
            m_messages.push_back(data);
        } else {
            m_model.replace(offset, length, data);
        }
    }

    void finish()
    {
        flush_and_compare();
        EXPECT_SAME(m_messages, m_receiver.receive(m_messages.size()));
    }

private:
    static constexpr size_t TARGET_SIZE = 32 * KIB, LOCAL_SIZE = 256 * KIB, LONGEST = 12 * KIB;

    size_t below(size_t bound)
    {
        return m_random() % bound;
    }

    /* Only gets may pass each other. */
    void fence_if_conflicting(bool get)
    {
        if (!get || !m_last_was_get) {
            ASSERT_OK(uct_ep_fence(m_ep.ep, 0));
        }
        m_last_was_get = get;
    }

    void flush_and_compare()
    {
        ASSERT_OK(m_ep.flush());
        for (const outcome *started : m_started) {
            ASSERT_OK(started->result);
        }
        EXPECT_SAME(m_expected_local, bytes(m_local.data, m_used));
        EXPECT_SAME(m_model, m_target.contents());
        m_started.clear();
        m_expected_local.clear();
        m_used = 0;
    }

    node &m_sender;
    node &m_receiver;
    endpoint m_ep;
    std::mt19937 m_random;
    bytes m_model;
    region m_target;
    region m_local;
    bytes m_expected_local;
    size_t m_used = 0;
    bool m_last_was_get = false;
    std::vector<const outcome *> m_started;
    std::vector<bytes> m_messages;
};

struct mix_case {
    const char *name;
    unsigned seed;
    settings values;
};

void PrintTo(const mix_case &mix, std::ostream *stream)
{
    *stream << "seed " << mix.seed;
}

using random_mix = checked_test_with<mix_case>;

TEST_P(random_mix, in_both_directions_matches_the_model)
{
    node_options options;
    options.values = GetParam().values;
    node left(options), right(options);
    unsigned seed = GetParam().seed + 100 * testing::GTEST_FLAG(random_seed);
    random_stream rightwards(left, right, seed), leftwards(right, left, ~seed);

    for (int i = 0; (i < 1000) && !HasFailure(); ++i) {
        rightwards.step();
        leftwards.step();
    }
    rightwards.finish();
    leftwards.finish();
}

static std::vector<mix_case> mix_cases()
{
    return {{"defaults", 1, {}},
            {"rings", 2, {{"SRQ", "no"}, {"PATH", "rc"}, {"RX_RING_LEN", "16"}}},
            {"short_send_queue", 3, {{"TX_QUEUE_LEN", "16"}}},
            {"few_send_buffers", 4, {{"TX_MAX_BUFS", "8"}}},
            {"short_completion_queue", 5, {{"TX_QUEUE_LEN", "32"}, {"TX_CQ_LEN", "32"}}},
            {"short_receive_queue", 6, {{"RX_QUEUE_LEN", "32"}, {"RX_WINDOW", "16"}}},
            {"no_inline_data", 7, {{"TX_INLINE", "0"}}},
            {"batches", 8, {{"BATCH", "y"}}},
            {"batches_with_little_room",
             9,
             {{"BATCH", "y"}, {"TX_QUEUE_LEN", "16"}, {"TX_MAX_BUFS", "4"}}}};
}

INSTANTIATE_TEST_SUITE_P(, random_mix, testing::ValuesIn(mix_cases()),
                         [](const auto &test) { return test.param.name; });
