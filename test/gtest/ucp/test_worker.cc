/* UCP workers over the transport: passive, sleeping, threaded, closing, and losing a peer. */

#include "common/peer_process.h"
#include "common/test.h"
#include "ucp_node.h"

#include <sys/mman.h>
#include <thread>

using ucp_workers = checked_test;

static const ucp_options WITH_PEER_ERRORS = {wiring::worker_address, true};

static void expect_delivery(const ucp_node &from, const ucp_node &to, const bytes &data)
{
    bytes arrived = zeros(data.size());
    ucs_status_ptr_t receiving = to.receive(arrived, 1);

    EXPECT_OK(finish(from.send(data, 1)));
    EXPECT_OK(finish(receiving));
    EXPECT_SAME(data, arrived);
}

TEST_F(ucp_workers, two_ports_together_carry_a_large_message)
{
    need_softnic();
    need(test_device() == "softnic0:1", "needs softnic0 as the device under test");
    nic::set("ADDRESSES1", "127.0.0.2");
    scoped_settings loopback(settings{{"SOURCE_ADDRESS", "127.0.0.1,127.0.0.2"}}, "UCX_OBJRDMA_");
    ucp_options both;
    both.devices = "softnic0:1,softnic1:1";
    ucp_pair pair(both);

    expect_delivery(pair.client, pair.server, "connects");
    const nic::growth read("rdma_read_bytes");
    const nic::fault on_first("read delay=1 after=1000000 device=softnic0");
    const nic::fault on_second("read delay=1 after=1000000 device=softnic1");

    expect_delivery(pair.client, pair.server, pattern(4 * MIB));
    EXPECT_TRUE(on_first.fired());
    EXPECT_TRUE(on_second.fired());
    expect_count(read, 4 * MIB, 4 * MIB + 16);
}

TEST_F(ucp_workers, put_and_get_need_no_progress_at_the_target)
{
    ucp_options only_rma;
    only_rma.features = UCP_FEATURE_RMA;
    ucp_pair pair(only_rma);
    ucp_region target(pair.server, pair.client, zeros(256 * KIB));
    bytes data = pattern(target.size), copy = zeros(target.size);

    /* The worker's flush has to cover a put that still waits for its connection. */
    pair.server.paused = true;
    ucs_status_ptr_t putting = ucp_put_nbx(pair.client.ep, data.data(), data.size(),
                                           target.address(), target.rkey, &DEFAULTS);
    EXPECT_OK(finish(ucp_worker_flush_nbx(pair.client.worker, &DEFAULTS)));
    EXPECT_SAME(data, target.contents());
    EXPECT_OK(finish(putting));
    EXPECT_OK(finish(ucp_get_nbx(pair.client.ep, copy.data(), copy.size(), target.address(),
                                 target.rkey, &DEFAULTS)));
    EXPECT_SAME(data, copy);
}

TEST_F(ucp_workers, large_messages_are_zero_copy_and_registered_once)
{
    need_softnic();

    for (const ucp_options &options : {ucp_options{}, WITH_PEER_ERRORS}) {
        ucp_pair pair(options);
        bytes data = pattern(MIB), arrived = zeros(MIB);

        expect_delivery(pair.client, pair.server, "warms up");
        nic::growth registrations("registrations"), copied("send_bytes");
        for (int round = 0; round < 20; ++round) {
            ucs_status_ptr_t receiving = pair.server.receive(arrived, 1);
            ASSERT_OK(finish(pair.client.send(data, 1)));
            ASSERT_OK(finish(receiving));
        }
        EXPECT_SAME(data, arrived);
        expect_count(registrations, 2, 6); /* two buffers; pools may grow too */
        expect_count(copied, 0, MIB / 8);
    }
}

TEST_F(ucp_workers, send_from_read_only_memory)
{
    mapping source(pattern(512 * KIB));
    ucp_pair pair;

    source.make_read_only();
    for (size_t length : {6 * KIB, source.size}) {
        bytes arrived = zeros(length);
        ucs_status_ptr_t receiving = pair.server.receive(arrived, 1);

        EXPECT_OK(finish(ucp_tag_send_nbx(pair.client.ep, source.data, length, 1, &DEFAULTS)));
        EXPECT_OK(finish(receiving));
        EXPECT_SAME(source.contents().substr(0, length), arrived);
    }
}

TEST_F(ucp_workers, send_to_themselves)
{
    ucp_node self;

    self.connect(self.address());
    expect_delivery(self, self, pattern(8));
    expect_delivery(self, self, pattern(300 * KIB));
    EXPECT_OK(finish(self.disconnect(false)));
}

TEST_F(ucp_workers, keep_a_flood_of_unexpected_messages_in_order)
{
    const std::vector<bytes> messages = numbered_messages(3000);
    ucp_pair pair;

    for (const bytes &message : messages) {
        ASSERT_OK(finish(pair.client.send(message, 1)));
    }
    for (const bytes &message : messages) {
        bytes arrived = zeros(message.size());
        ASSERT_OK(finish(pair.server.receive(arrived, 1)));
        ASSERT_EQ("", difference(message, arrived));
    }
}

TEST_F(ucp_workers, deliver_what_a_worker_sent_just_before_it_went)
{
    ucp_node receiver;
    bytes data = pattern(100), arrived = zeros(100);

    receiver.paused = true;
    {
        ucp_node sender;
        sender.connect(receiver.address());
        ASSERT_OK(finish(sender.send(data, 1)));
        ASSERT_OK(finish(sender.disconnect(false)));
    }
    receiver.paused = false;
    EXPECT_OK(finish(receiver.receive(arrived, 1)));
    EXPECT_SAME(data, arrived);
}

/** Waits on the worker's descriptor. Only other workers progress meanwhile. */
static ucs_status_t finish_asleep(ucp_node &sleeper, ucs_status_ptr_t request)
{
    int descriptor;

    require_ok(ucp_worker_get_efd(sleeper.worker, &descriptor), "ucp_worker_get_efd");
    sleeper.paused = true;
    while (UCS_PTR_IS_PTR(request) && (ucp_request_check_status(request) == UCS_INPROGRESS)) {
        if ((sleeper.progress() == 0) && (ucp_request_check_status(request) == UCS_INPROGRESS) &&
            (ucp_worker_arm(sleeper.worker) == UCS_OK)) {
            WAIT_UNTIL(readable(descriptor, 0));
        }
    }
    sleeper.paused = false;
    return finish(request);
}

TEST_F(ucp_workers, wake_up_to_send_and_to_receive)
{
    ucp_options options;
    options.features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP;
    ucp_pair pair(options);

    for (size_t length : {size_t{8}, 20 * KIB, MIB, size_t{8}}) {
        bytes data = pattern(length), there = zeros(length), back = there;

        ucs_status_ptr_t sending = pair.client.send(data, 1);
        EXPECT_OK(finish_asleep(pair.server, pair.server.receive(there, 1)));
        EXPECT_OK(finish(sending));

        ucs_status_ptr_t receiving = pair.client.receive(back, 2);
        EXPECT_OK(finish_asleep(pair.server, pair.server.send(there, 2)));
        EXPECT_OK(finish(receiving));
        EXPECT_SAME(data, back);
    }
}

/** Runs on several threads at once, so it drives the two workers itself. */
static void exchange_on_own_tag(ucp_pair &pair, ucp_tag_t tag)
{
    auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(DEADLINE_MS);

    for (unsigned round = 0; round < 60; ++round) {
        bytes data = pattern((round % 10) ? 10 * round + 1 : 100 * KIB, 100 * tag + round);
        bytes arrived = zeros(data.size());

        for (ucs_status_ptr_t request :
             {pair.server.receive(arrived, tag), pair.client.send(data, tag)}) {
            while (UCS_PTR_IS_PTR(request) &&
                   (ucp_request_check_status(request) == UCS_INPROGRESS)) {
                ASSERT_LT(std::chrono::steady_clock::now(), deadline);
                if (pair.client.progress() + pair.server.progress() == 0) {
                    usleep(20);
                }
            }
            ASSERT_OK(finish(request));
        }
        ASSERT_EQ("", difference(data, arrived));
    }
}

static void run_on_threads(unsigned count, const std::function<void(unsigned)> &work)
{
    std::vector<std::thread> threads(count);

    for (unsigned i = 0; i < count; ++i) {
        threads[i] = std::thread(work, i);
    }
    for (std::thread &thread : threads) {
        thread.join();
    }
}

TEST_F(ucp_workers, are_shared_by_threads)
{
    ucp_options options;
    options.thread_mode = UCS_THREAD_MODE_MULTI;
    ucp_pair pair(options);
    ucp_worker_attr_t attr = {};

    attr.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE;
    ASSERT_OK(ucp_worker_query(pair.client.worker, &attr));
    need(attr.thread_mode == UCS_THREAD_MODE_MULTI, "this UCX was built without threads");
    run_on_threads(4, [&](unsigned thread) { exchange_on_own_tag(pair, thread); });
}

TEST_F(ucp_workers, run_side_by_side_on_threads_of_their_own)
{
    ucp_options options;
    options.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    std::deque<ucp_pair> pairs;

    need_locked_memory(64 * MIB);
    for (int i = 0; i < 3; ++i) {
        pairs.emplace_back(options);
    }
    run_on_threads(pairs.size(),
                   [&](unsigned thread) { exchange_on_own_tag(pairs[thread], thread); });
}

TEST_F(ucp_workers, close_by_force_while_the_peer_takes_nothing)
{
    ucp_pair pair(WITH_PEER_ERRORS);
    bytes data = pattern(KIB), arrived = data;
    std::vector<ucs_status_ptr_t> sends(600);

    expect_delivery(pair.client, pair.server, data);
    pair.server.paused = true;
    for (ucs_status_ptr_t &request : sends) {
        request = pair.client.send(data, 1);
    }
    finish(pair.client.disconnect(true));

    ucs_status_t last = UCS_OK;
    for (ucs_status_ptr_t request : sends) {
        last = finish(request);
    }
    EXPECT_EQ(UCS_ERR_CANCELED, last);

    /* UCP warns about messages that nobody has received. */
    pair.server.paused = false;
    settle(100);
    for (ucp_tag_recv_info_t info; ucp_tag_probe_nb(pair.server.worker, 1, UINT64_MAX, 0, &info);) {
        EXPECT_OK(finish(pair.server.receive(arrived, 1)));
    }
    EXPECT_SAME(data, arrived);
}

/** The receiver names its buffer, gives up before the sender has read that, and uses it again. */
static void expect_no_late_put(const std::function<void(ucp_node &, bytes &)> &meanwhile = nullptr)
{
    const scoped_settings by_put({{"RNDV_SCHEME", "put_zcopy"}, {"RNDV_THRESH", "4096"}}, "UCX_");
    ucp_pair pair(WITH_PEER_ERRORS);
    const bytes data = pattern(64 * KIB);
    bytes arrived = zeros(2 * data.size());

    expect_delivery(pair.client, pair.server, data);
    ucs_status_ptr_t sending = pair.client.send(data, 2);
    ucp_tag_recv_info_t info;
    WAIT_UNTIL(ucp_tag_probe_nb(pair.server.worker, 2, UINT64_MAX, 0, &info) != nullptr);

    pair.client.paused = true;
    ucs_status_ptr_t receiving = pair.server.receive(arrived, 2);
    settle(50);
    if (meanwhile) {
        meanwhile(pair.server, arrived);
    }
    finish(pair.server.disconnect(true));
    EXPECT_EQ(UCS_ERR_CANCELED, finish(receiving));

    ucp_mem_h again = pair.server.map(arrived.data(), arrived.size());
    pair.client.paused = false;
    finish(sending);
    settle(50);
    EXPECT_SAME(zeros(arrived.size()), arrived);
    EXPECT_OK(ucp_mem_unmap(pair.server.context, again));
    logged::errors({"objrdma", "connection to"}); /* which the refused put has ended */
}

TEST_F(ucp_workers, leave_the_buffer_of_a_cancelled_receive_alone)
{
    expect_no_late_put();
}

TEST_F(ucp_workers, leave_an_uncached_buffer_of_a_cancelled_receive_alone)
{
    const scoped_settings uncached(settings{{"RCACHE", "no"}});

    expect_no_late_put();
}

TEST_F(ucp_workers, leave_a_cancelled_receive_alone_whose_registration_had_left_the_cache)
{
    bytes other = zeros(8);

    expect_no_late_put([&](ucp_node &receiver, bytes &buffer) {
        const size_t page = getpagesize();

        /* A fork or a merge does the same. The cache acts on it at its next use. */
        EXPECT_EQ(0, madvise(&buffer[-uintptr_t(buffer.data()) % page], page, MADV_DONTNEED));
        EXPECT_OK(ucp_mem_unmap(receiver.context, receiver.map(other.data(), other.size())));
    });
}

static void take_one_message(const channel &test)
{
    ucp_node self(WITH_PEER_ERRORS);
    bytes message = zeros(8);

    test.write(self.address());
    require_ok(finish(self.receive(message, 1)), "receiving");
    test.write(message);
    test.wait_for_message();
}

static const peer_role ucp_role("ucp", take_one_message);

TEST_F(ucp_workers, learn_of_a_killed_peer_and_keep_their_others)
{
    peer_process peer(ucp_role);
    ucp_node self(WITH_PEER_ERRORS), healthy(WITH_PEER_ERRORS);
    bytes first = pattern(8), large = pattern(MIB);

    self.connect(peer.link.read());
    healthy.connect(self.address());
    ASSERT_OK(finish(self.send(first, 1)));
    EXPECT_SAME(first, peer.link.read());

    ucs_status_ptr_t unanswered = self.send(large, 2);
    settle();
    peer.kill();
    EXPECT_LT(finish(unanswered), UCS_OK);
    WAIT_UNTIL(!self.errors.empty());
    finish(self.disconnect(true));
    EXPECT_EQ(1U, self.errors.size());
    EXPECT_EQ(1U, logged::errors({"objrdma", "check"}));

    expect_delivery(healthy, self, large);
    EXPECT_OK(finish(healthy.disconnect(false)));
}

/* A synchronous send starts with UCP's wireup request, which the receiver must answer. */
static void ask_for_wireup(const channel &test)
{
    ucp_node self(WITH_PEER_ERRORS);
    const nic::growth sent("send_bytes");

    self.connect(test.read());
    ucp_tag_send_sync_nbx(self.ep, nullptr, 0, 1, &DEFAULTS);
    WAIT_UNTIL(sent() > 32);
    settle(100);
    test.write("asked");
    test.wait_for_message();
}

static const peer_role asking_role("asking", ask_for_wireup);

static void hear_from_a_peer_that_dies(ucp_node &self)
{
    peer_process peer(asking_role);

    self.paused = true;
    peer.link.write(self.address());
    peer.link.read();
    peer.kill();
    settle(100);
}

TEST_F(ucp_workers, survive_a_peer_that_dies_before_their_wireup_reply)
{
    need_softnic();
    ucp_node self(WITH_PEER_ERRORS), healthy(WITH_PEER_ERRORS);

    hear_from_a_peer_that_dies(self);
    self.paused = false;
    WAIT_UNTIL(logged::errors({"objrdma", "connection to"}) > 0);
    healthy.connect(self.address());
    expect_delivery(healthy, self, pattern(MIB));
    EXPECT_OK(finish(healthy.disconnect(false)));
    logged::errors({"objrdma", "connection to"});
}

TEST_F(ucp_workers, close_with_a_wireup_reply_still_queued)
{
    need_softnic();
    const nic::growth queue_pairs("qps");
    {
        ucp_node self(WITH_PEER_ERRORS);

        hear_from_a_peer_that_dies(self);
        WAIT_UNTIL(self.progress() > 0);
    }
    EXPECT_EQ(0, queue_pairs());
    logged::errors({"objrdma", "connection to"});
}
