/* Every operation moves the right bytes, and RDMA carries them. */

#include "common/test.h"

#include <set>

/* Untouched bytes on both sides of a transfer. Odd, so that nothing is aligned. */
constexpr size_t MARGIN = 13;

class operation : public checked_test_with<op>
{
protected:
    /** Moves data in this many pieces, and checks what arrived and what lies around it. */
    static void transfer_and_check(node_pair &pair, size_t length, size_t pieces = 1);
};

using transfers = checked_test;
using atomics = checked_test;
using fast_path = checked_test;

static const char *byte_counter(op kind)
{
    return is_am(kind) ? "send_bytes" : is_get(kind) ? "rdma_read_bytes" : "rdma_write_bytes";
}

void operation::transfer_and_check(node_pair &pair, size_t length, size_t pieces)
{
    SCOPED_TRACE(std::to_string(length) + " bytes in " + std::to_string(pieces) + " pieces");
    op kind = GetParam();
    bytes data = pattern(length, length), margin = zeros(MARGIN), scattered = margin;
    std::vector<std::pair<size_t, size_t>> ranges;

    for (size_t i = 0; i < pieces; ++i) {
        size_t start = length * i / pieces, end = length * (i + 1) / pieces;
        ranges.emplace_back(scattered.size(), end - start);
        scattered += data.substr(start, end - start) + margin;
    }

    bytes gathered = margin + data + margin;
    region local(pair.sender.memory, is_get(kind) ? zeros(scattered.size()) : scattered);
    region remote(pair.receiver.memory, is_get(kind) ? gathered : zeros(gathered.size()));
    transfer work = {kind, {}, remote.remote(MARGIN)};
    for (auto [offset, size] : ranges) {
        work.local.push_back(local.slice(offset, size));
    }

    nic::growth carried(byte_counter(kind));
    ASSERT_OK(pair.ep.run_and_flush(work));
    EXPECT_SAME(scattered, local.contents());
    if (is_am(kind)) {
        EXPECT_SAME(data, pair.receiver.receive_one());
    } else {
        EXPECT_SAME(gathered, remote.contents());
    }
    expect_count(carried, length, length + 256);
}

TEST_P(operation, moves_the_bytes_at_edge_sizes)
{
    node_pair pair;
    op_limits limits = limits_of(GetParam(), pair.sender.attr);
    size_t longest = std::min(limits.max_length, MIB + 1);
    size_t inline_edge = pair.sender.attr.cap.put.max_short - (is_am(GetParam()) ? 8 : 0);
    std::set<size_t> lengths = {0, 1, 7, 8, 9, 63, 64, 65, 4095, 4096, 4097, 64 * KIB};

    lengths.insert({limits.min_length, inline_edge, inline_edge + 1, longest - 1, longest});
    for (size_t length : lengths) {
        if ((length >= limits.min_length) && (length <= longest)) {
            transfer_and_check(pair, length);
        }
    }
    for (size_t pieces = 2; pieces <= limits.max_iov; ++pieces) {
        transfer_and_check(pair, std::min(longest, 20 * KIB), pieces);
        transfer_and_check(pair, std::max(limits.min_length, pieces - 1),
                           pieces); /* one is empty */
    }
}

TEST_P(operation, needs_no_progress_at_the_target)
{
    node_pair pair;
    region local(pair.sender.memory, pattern(16, 1)), remote(pair.receiver.memory, pattern(16, 2));
    bytes moved = is_get(GetParam()) ? remote.contents() : local.contents();

    pair.receiver.paused = true;
    for (int i = 0; i < (is_am(GetParam()) ? 16 : 600); ++i) {
        ASSERT_OK(pair.ep.start({GetParam(), {local.whole()}, remote.remote()}).wait());
    }
    ASSERT_OK(pair.ep.flush());
    EXPECT_SAME(moved, local.contents());
    if (is_am(GetParam())) {
        pair.receiver.paused = false;
        EXPECT_SAME(std::vector<bytes>(16, moved), pair.receiver.receive(16));
    } else {
        EXPECT_SAME(moved, remote.contents());
    }
}

static void expect_refused(endpoint &ep, const transfer &work)
{
    EXPECT_EQ(UCS_ERR_INVALID_PARAM, ep.start(work).result);
    EXPECT_EQ(1U, logged::errors());
}

TEST_P(operation, refuses_more_than_it_advertises)
{
    node_pair pair;
    op kind = GetParam();
    op_limits limits = limits_of(kind, pair.sender.attr);
    region local(pair.sender.memory, zeros(64 * KIB)),
        remote(pair.receiver.memory, zeros(64 * KIB));

    pair.ep.connect();
    /* A pack callback that overruns its buffer has done its harm before it can be refused. */
    if ((kind != op::am_bcopy) && (kind != op::put_bcopy) && (limits.max_length < SIZE_MAX)) {
        expect_refused(pair.ep, {kind, {local.slice(0, limits.max_length + 1)}, remote.remote()});
    }
    if ((kind == op::am_zcopy) || (kind == op::put_zcopy) || (kind == op::get_zcopy)) {
        std::vector<uct_iov_t> too_many(limits.max_iov + 1, local.slice(0, 8));
        expect_refused(pair.ep, {kind, too_many, remote.remote()});
    }
    if (is_am(kind)) {
        expect_refused(pair.ep, {kind, {local.slice(0, 8)}, {}, "", UCT_AM_ID_MAX});
    }
    EXPECT_WORKS(pair);
}

INSTANTIATE_TEST_SUITE_P(
    , operation,
    testing::ValuesIn({op::am_short, op::am_short_iov, op::am_bcopy, op::am_zcopy, op::put_short,
                       op::put_bcopy, op::put_zcopy, op::get_short, op::get_bcopy, op::get_zcopy}),
    [](const auto &test) { return limits_of(test.param).name; });

TEST_F(transfers, bad_id_is_named_before_other_faults_and_in_the_words_of_ucx)
{
    node_pair pair;
    char unregistered = 0;
    const uct_iov_t iov = {&unregistered, 1, UCT_MEM_HANDLE_NULL, 0, 1};

    EXPECT_EQ(UCS_ERR_INVALID_PARAM,
              pair.ep.try_post({op::am_zcopy, {iov}, {}, "", UCT_AM_ID_MAX}));
    EXPECT_EQ(1U, logged::errors({"active message id"}));
}

TEST_F(transfers, zcopy_header_comes_first_and_may_change_after_the_call)
{
    node_pair pair;
    const auto &am = pair.sender.attr.cap.am;
    region payload(pair.sender.memory, pattern(am.max_zcopy));

    for (size_t header : {size_t{1}, am.max_hdr}) {
        for (size_t length : {size_t{0}, am.max_zcopy - header}) {
            transfer work = {op::am_zcopy, {payload.slice(0, length)}, {}, pattern(header, 2)};
            bytes expected = work.header + payload.contents().substr(0, length);
            const outcome &sent = pair.ep.start(work);

            work.header.assign(header, '\0');
            EXPECT_OK(sent.wait());
            EXPECT_SAME(expected, pair.receiver.receive_one());
        }
    }
    expect_refused(pair.ep, {op::am_zcopy, {payload.slice(0, 8)}, {}, zeros(am.max_hdr + 1)});
    expect_refused(pair.ep, {op::am_zcopy, {payload.whole()}, {}, zeros(1)});
}

TEST_F(transfers, short_and_bcopy_sources_may_change_after_the_call)
{
    /* With no inline data, a short send has to be copied. */
    for (const node_options &options : {node_options{}, node_options{{"TX_INLINE", "0"}}}) {
        node_pair pair(options);
        region source(pair.sender.memory, zeros(32)), target(pair.receiver.memory, zeros(64));
        bytes data = pattern(source.size);

        for (op kind : {op::am_short, op::am_bcopy, op::put_short, op::put_bcopy}) {
            source.write(data);
            ASSERT_OK(
                pair.ep.start({kind, {source.whole()}, target.remote(32 * (kind == op::put_bcopy))})
                    .result);
            source.write(zeros(source.size));
        }
        ASSERT_OK(pair.ep.flush());
        EXPECT_SAME(std::vector<bytes>(2, data), pair.receiver.receive(2));
        EXPECT_SAME(data + data, target.contents());
    }
}

TEST_F(transfers, short_get_has_its_data_when_it_returns)
{
    node_pair pair;
    region copy(pair.sender.memory, zeros(16)), source(pair.receiver.memory, pattern(16));

    ASSERT_OK(pair.ep.start({op::get_short, {copy.whole()}, source.remote()}).result);
    EXPECT_SAME(source.contents(), copy.contents());
}

TEST_F(transfers, completion_is_optional)
{
    node_pair pair;
    region source(pair.sender.memory, pattern(4 * KIB)), copy(pair.sender.memory, zeros(8 * KIB));
    region target(pair.receiver.memory, zeros(4 * KIB));

    for (const transfer &work :
         {transfer{op::am_zcopy, {source.whole()}},
          {op::put_zcopy, {source.whole()}, target.remote()},
          {op::get_zcopy, {copy.slice(0, 4 * KIB)}, target.remote()},
          {op::get_bcopy, {copy.slice(4 * KIB, 4 * KIB)}, target.remote()}}) {
        ASSERT_GE(retry([&] { return pair.ep.try_post(work); }), UCS_OK);
        ASSERT_OK(pair.ep.flush());
    }
    EXPECT_SAME(source.contents(), pair.receiver.receive_one());
    EXPECT_SAME(source.contents() + source.contents(), copy.contents());
}

TEST_F(transfers, reach_the_largest_message_of_soft_roce)
{
    need_locked_memory(64 * MIB);
    node_pair pair;
    const auto &cap = pair.sender.attr.cap;
    size_t length = std::min({cap.put.max_zcopy, cap.get.max_zcopy, 8 * MIB + 1});

    EXPECT_EQ("", exchange_data(pair.sender, pair.ep, pair.receiver, length));
}

TEST_F(transfers, cross_from_one_adapter_to_another)
{
    node_options elsewhere = need_other_device();
    node_pair pair({}, elsewhere);
    endpoint back(pair.receiver, pair.sender.address);

    EXPECT_WORKS(pair);
    EXPECT_WORKS(pair.receiver, back, pair.sender);
}

static const outcome &fetch_add(endpoint &ep, remote_address word, uint64_t value, uint64_t *old)
{
    return ep.start([&](uct_completion_t *done) {
        return uct_ep_atomic64_fetch(ep.ep, UCT_ATOMIC_OP_ADD, value, old, word.address, word.rkey,
                                     done);
    });
}

static ucs_status_t post_atomic(endpoint &ep, uct_atomic_op_t kind, remote_address word,
                                uint64_t value)
{
    return retry([&] { return uct_ep_atomic64_post(ep.ep, kind, value, word.address, word.rkey); });
}

static uint64_t compare_and_swap(endpoint &ep, remote_address word, uint64_t compare, uint64_t swap)
{
    uint64_t old = 0;

    EXPECT_OK(ep.start([&](uct_completion_t *done) {
                    return uct_ep_atomic_cswap64(ep.ep, compare, swap, word.address, word.rkey,
                                                 &old, done);
                }).wait());
    return old;
}

TEST_F(atomics, act_on_all_64_bits_of_a_target_that_never_progresses)
{
    need_atomics();
    const uint64_t first = 0x01020304fffffffe, second = 0xf1f2f3f4f5f6f7f8;
    node_pair pair;
    region target(pair.receiver.memory, zeros(24));
    remote_address word = target.remote(8);
    nic::growth posted("atomics");
    uint64_t old = 0;

    pair.receiver.paused = true;
    EXPECT_OK(post_atomic(pair.ep, UCT_ATOMIC_OP_ADD, word, first));
    EXPECT_OK(fetch_add(pair.ep, word, 3, &old).wait());
    EXPECT_EQ(first, old);
    EXPECT_EQ(first + 3, compare_and_swap(pair.ep, word, first, 0));
    EXPECT_EQ(first + 3, compare_and_swap(pair.ep, word, first + 3, second));
    EXPECT_EQ(second, target.word(8));
    EXPECT_EQ(0U, target.word(0) | target.word(16));
    expect_count(posted, 4, 4);
}

TEST_F(atomics, give_two_senders_each_value_once)
{
    need_atomics();
    node_pair pair;
    node other;
    endpoint from_other(other, pair.receiver.address);
    region counter(pair.receiver.memory, zeros(8));
    std::vector<uint64_t> tickets(600);

    for (size_t i = 0; i < tickets.size(); ++i) {
        fetch_add((i % 2) ? pair.ep : from_other, counter.remote(), 1, &tickets[i]);
    }
    EXPECT_OK(pair.ep.flush());
    EXPECT_OK(from_other.flush());
    EXPECT_EQ(tickets.size(), counter.word());
    EXPECT_EQ(tickets.size(), std::set<uint64_t>(tickets.begin(), tickets.end()).size());
}

TEST_F(atomics, refuse_a_misaligned_word_and_other_operations)
{
    need_atomics();
    node_pair pair;
    region target(pair.receiver.memory, zeros(16));

    pair.ep.connect();
    EXPECT_EQ(UCS_ERR_INVALID_PARAM, post_atomic(pair.ep, UCT_ATOMIC_OP_ADD, target.remote(4), 1));
    EXPECT_EQ(1U, logged::errors());
    EXPECT_LT(post_atomic(pair.ep, UCT_ATOMIC_OP_XOR, target.remote(), 1), UCS_OK);
    logged::errors();
    EXPECT_WORKS(pair);
    EXPECT_SAME(zeros(16), target.contents());
}

TEST_F(fast_path, short_puts_are_inline_and_rarely_signalled)
{
    need_softnic();
    const int count = 2000;
    node_pair pair;
    region source(pair.sender.memory, pattern(8 * count));
    region target(pair.receiver.memory, zeros(source.size));

    pair.ep.connect();
    nic::growth inlined("inline_wrs"), signalled("signaled_wrs"), registered("registrations");
    for (int i = 0; i < count; ++i) {
        ASSERT_OK(
            pair.ep.start({op::put_short, {source.slice(8 * i, 8)}, target.remote(8 * i)}).result);
    }
    ASSERT_OK(pair.ep.flush());
    EXPECT_SAME(source.contents(), target.contents());
    expect_count(inlined, count);
    expect_count(signalled, 1, count / 8);
    expect_count(registered, 0, 0);
}

TEST_F(fast_path, receives_are_posted_in_batches)
{
    need_softnic();
    const int count = 2000;
    node_pair pair({{"BATCH", "n"}});

    pair.ep.connect();
    nic::growth refills("recv_doorbells"), sends("sends");
    pair.ep.send_all(numbered_messages(count));
    EXPECT_SAME(numbered_messages(count), pair.receiver.receive(count));
    expect_count(refills, 1, count / 4);
    expect_count(sends, count, count + count / 4);
}

TEST_F(fast_path, accepted_send_does_not_wait_for_progress)
{
    node_pair pair({{"BATCH", "n"}});
    region source(pair.sender.memory, pattern(8)), target(pair.receiver.memory, zeros(8));

    ASSERT_OK(pair.ep.start({op::put_short, {source.whole()}, target.remote()}).result);
    pair.sender.paused = true;
    WAIT_UNTIL(target.word() == source.word());
    ASSERT_OK(pair.ep.try_send("no progress"));
    EXPECT_EQ("no progress", pair.receiver.receive_one());
}
