/* The DC path: choosing it, pooled initiators, reserved QP numbers, and failures. */

#include "cm/fake_peer.h"
#include "cm/wire.h"
#include "common/remote_node.h"
#include "common/test.h"

#include <sys/resource.h>

class dc_test : public checked_test
{
protected:
    void SetUp() override
    {
        checked_test::SetUp();
        need_dc();
    }

    const node_options dc{{"PATH", "dc"}, {"NUM_DCI", "4"}};
    const node_options one_initiator = dc.with("NUM_DCI", "1");
    const node_options rc{{"PATH", "rc"}};
    const node_options automatic{{"PATH", "auto"}};
};

/** For tests that tell the paths apart by softnic's counts, or inject faults. */
class soft_dc_test : public dc_test
{
protected:
    void SetUp() override
    {
        dc_test::SetUp();
        need_softnic();
    }
};

/** A hub's endpoints to peers of their own. */
struct star {
    explicit star(const node_options &options) : hub(options)
    {
    }

    endpoint &add(const node_options &options)
    {
        return spokes.emplace_back(hub, peers.emplace_back(options).address);
    }

    void expect_all_work()
    {
        for (size_t i = 0; i < peers.size(); ++i) {
            EXPECT_WORKS(hub, spokes[i], peers[i]) << "peer " << i;
        }
    }

    std::deque<node> peers;
    node hub; /* closes first, because it would not progress to take all the goodbyes */
    std::deque<endpoint> spokes;
};

/** Connects, moves data both ways, and says which path carried it. */
static std::string path_between(const node_options &dialler, const node_options &listener)
{
    nic::growth queue_pairs("rc_qps");
    node_pair pair(dialler, listener);
    endpoint back(pair.receiver, pair.sender.address);

    EXPECT_WORKS(pair);
    EXPECT_WORKS(pair.receiver, back, pair.sender);
    return (queue_pairs() == 0) ? "dc" : "rc";
}

using dc_missing = checked_test;
using dc_choice = soft_dc_test;
using dc_pool = dc_test;
using dc_numbers = soft_dc_test;
using dc_failure = dc_test;

TEST_F(dc_missing, is_an_error_only_if_dc_is_demanded)
{
    if (nic::is_soft()) {
        nic::set("DC", "n");
    } else {
        need(!probe_test_device().dc, "the device has DC");
    }

    EXPECT_EQ(UCS_ERR_UNSUPPORTED, open_status({{"PATH", "dc"}}));
    EXPECT_EQ(1U, logged::errors({adapter_of(test_device()), "UCX_OBJRDMA_PATH"}));

    node_pair pair({{"PATH", "auto"}, {"DC_THRESH", "0"}});
    EXPECT_WORKS(pair);
}

TEST_F(dc_choice, follows_the_settings_of_both_sides)
{
    EXPECT_EQ("dc", path_between(dc, dc));
    EXPECT_EQ("dc", path_between(dc, automatic));
    EXPECT_EQ("dc", path_between(automatic, dc));
    EXPECT_EQ("rc", path_between(automatic, automatic));
    EXPECT_EQ("rc", path_between(dc, rc));
    EXPECT_EQ("rc", path_between(rc, dc));
    EXPECT_EQ("rc", path_between(dc, automatic.with("SRQ", "no")));
}

TEST_F(dc_choice, is_rc_where_the_mtus_differ)
{
    node_options elsewhere = need_other_device().with("PATH", "dc");

    EXPECT_EQ("dc", path_between(dc, elsewhere));
    nic::set("MTU1", "1024");
    EXPECT_EQ("rc", path_between(dc, elsewhere));
    EXPECT_EQ("rc", path_between(elsewhere, dc));
}

TEST_F(dc_choice, is_rc_with_a_host_that_has_no_dc)
{
    node with_dc(dc);
    endpoint(with_dc, with_dc.address).connect();

    nic::set("DC", "n");
    for (bool dc_host_dials : {true, false}) {
        node without(automatic.with("DC_THRESH", "0"));
        node &dialler = dc_host_dials ? with_dc : without,
             &listener = dc_host_dials ? without : with_dc;
        nic::growth queue_pairs("rc_qps_created");
        endpoint ep(dialler, listener.address);

        EXPECT_WORKS(dialler, ep, listener);
        EXPECT_EQ(2, queue_pairs());
    }
}

TEST_F(dc_choice, is_dc_beyond_the_threshold_of_the_dialler)
{
    star test(automatic.with("DC_THRESH", "3"));
    nic::growth queue_pairs("rc_qps");

    for (int peers = 1; peers <= 6; ++peers) {
        test.add(automatic).connect();
        EXPECT_EQ(2 * std::min(peers, 3), queue_pairs());
    }
    test.expect_all_work();
}

TEST_F(dc_choice, is_dc_beyond_the_threshold_of_the_listener)
{
    node hub(automatic.with("DC_THRESH", "2"));
    std::deque<node> peers;
    std::deque<endpoint> inbound;
    nic::growth queue_pairs("rc_qps");

    for (int i = 0; i < 5; ++i) {
        node &peer = peers.emplace_back(automatic);
        EXPECT_WORKS(peer, inbound.emplace_back(peer, hub.address), hub);
    }
    EXPECT_EQ(4, queue_pairs());
}

TEST_F(dc_pool, serves_1024_peers_with_the_same_queue_pairs)
{
    const size_t count = 1024, slot = 64;
    rlimit files = {};
    getrlimit(RLIMIT_NOFILE, &files);
    need(files.rlim_cur >= 16 * count, "'ulimit -n' is too low");
    need_locked_memory(1024 * MIB);

    node_options small = dc.with("SEG_SIZE", "256").with("RX_QUEUE_LEN", "64");
    small = small.with("TX_QUEUE_LEN", "16").with("TX_CQ_LEN", "64");
    star test(small);
    small.shared_domain = std::make_shared<domain>();
    region source(test.hub.memory, pattern(count * slot)),
        target(small.shared_domain, zeros(source.size));

    /* The peers only listen, so every queue pair that is made from here on is the hub's. */
    for (size_t i = 0; i < count; ++i) {
        test.add(small);
        test.peers[i].paused = true;
    }
    nic::growth initiators("dcis"), other_types("rc_qps_created"), dummies("ud_qps_created");
    for (size_t i = 0; i < count; ++i) {
        ASSERT_OK(test.spokes[i].send(numbered_message(i).substr(0, slot)));
        test.spokes[i].start(
            {op::put_zcopy, {source.slice(i * slot, slot)}, target.remote(i * slot)});
    }
    ASSERT_OK(test.hub.flush());
    expect_count(initiators, 0, 4);
    expect_count(other_types, 0, 0);
    expect_count(dummies, 0, 0);

    EXPECT_SAME(source.contents(), target.contents());
    for (size_t i = 0; i < count; ++i) {
        test.peers[i].paused = false;
        EXPECT_SAME(numbered_message(i).substr(0, slot), test.peers[i].receive_one());
        test.peers[i].paused = true;
    }
}

TEST_F(dc_pool, one_initiator_serves_waiting_peers_in_turn)
{
    const size_t peers = 4, count = 2000;
    star test(one_initiator);
    auto shared = std::make_shared<domain>();
    node_options peer_options = dc;
    peer_options.shared_domain = shared;
    region source(test.hub.memory, pattern(8 * count)), target(shared, zeros(peers * source.size));
    std::vector<size_t> sent(peers);
    size_t least_when_first_ended = SIZE_MAX;

    for (size_t i = 0; i < peers; ++i) {
        test.add(peer_options).connect();
    }
    for (size_t i = 0; i < peers; ++i) {
        auto put_next = [&, i] {
            size_t offset = 8 * sent[i];
            ucs_status_t status =
                test.spokes[i].try_post({op::put_short,
                                         {source.slice(offset, 8)},
                                         target.remote(i * source.size + offset)});
            if ((status != UCS_OK) || (++sent[i] < count)) {
                return (status == UCS_OK) ? UCS_INPROGRESS : status;
            }
            least_when_first_ended =
                std::min(least_when_first_ended, *std::min_element(sent.begin(), sent.end()));
            return UCS_OK;
        };
        while (put_next() == UCS_INPROGRESS) {
        }
        ASSERT_OK(test.spokes[i].add_pending(put_next));
    }

    ASSERT_OK(test.hub.flush());
    EXPECT_GE(least_when_first_ended, count / 2);
    for (size_t i = 0; i < peers; ++i) {
        EXPECT_SAME(source.contents(), target.contents().substr(i * source.size, source.size));
    }
}

TEST_F(dc_pool, busy_sender_gives_the_initiator_to_a_waiting_peer)
{
    star test(one_initiator);
    endpoint &busy = test.add(dc), &waiting = test.add(dc);
    region source(test.hub.memory, pattern(8)), target(test.peers[0].memory, zeros(8));
    transfer put = {op::put_short, {source.whole()}, target.remote()};

    busy.connect();
    waiting.connect();
    ASSERT_OK(busy.start(put).result);
    waiting.send_or_queue("my turn");
    wait_until(
        [&] {
            while (busy.try_post(put) == UCS_OK) {
            }
            return !test.peers[1].inbox.empty();
        },
        "the waiting peer's turn");
    EXPECT_EQ("my turn", test.peers[1].receive_one());
    EXPECT_OK(busy.flush());
}

TEST_F(dc_pool, order_holds_while_peers_change_initiators)
{
    const unsigned peers = 6, count = 400;
    star test(dc.with("NUM_DCI", "2"));

    for (unsigned i = 0; i < peers; ++i) {
        test.add(dc);
    }
    for (unsigned index = 0; index < count; ++index) {
        for (unsigned i = 0; i < peers; ++i) {
            test.spokes[i].send_or_queue(numbered_message(index, i));
        }
        progress_all();
    }
    for (unsigned i = 0; i < peers; ++i) {
        EXPECT_SAME(numbered_messages(count, i), test.peers[i].receive(count));
    }
}

TEST_F(dc_pool, receiver_that_takes_nothing_does_not_keep_the_initiator)
{
    star test(one_initiator);
    endpoint &blocked = test.add(dc), &other = test.add(dc);

    test.peers[0].paused = true;
    unsigned count = blocked.send_until_blocked();
    blocked.send_or_queue(numbered_message(count));
    EXPECT_WORKS(test.hub, other, test.peers[1]);

    test.peers[0].paused = false;
    EXPECT_SAME(numbered_messages(count + 1), test.peers[0].receive(count + 1));
}

TEST_F(dc_pool, receivers_whose_queues_are_full_hold_up_no_other_peer)
{
    star test(one_initiator);
    std::deque<node> crowd;
    std::deque<endpoint> floods;

    /* Each sender gets credits for half of a queue, so three overfill it. */
    for (size_t i = 0; i < 2; ++i) {
        test.add(dc.with("RX_QUEUE_LEN", "16")).connect();
        test.peers[i].paused = true;
        for (uint8_t sender = 1; sender <= 3; ++sender) {
            floods.emplace_back(crowd.emplace_back(dc), test.peers[i].address)
                .send_all(numbered_messages(8, sender));
        }
    }
    settle(100);
    endpoint &other = test.add(dc);
    test.spokes[0].send_or_queue(numbered_message(0));
    test.spokes[1].send_or_queue(numbered_message(0));
    EXPECT_WORKS(test.hub, other, test.peers[2]);

    for (size_t i = 0; i < 2; ++i) {
        test.peers[i].paused = false;
        EXPECT_SAME(numbered_messages(1), sent_by(0, test.peers[i].receive(3 * 8 + 1)));
    }
}

TEST_F(dc_pool, rc_and_dc_peers_share_one_iface)
{
    star test(one_initiator);
    std::deque<endpoint> inbound;
    nic::growth queue_pairs("rc_qps");

    for (uint8_t i = 0; i < 4; ++i) {
        test.add((i % 2) ? rc : dc).connect();
        inbound.emplace_back(test.peers[i], test.hub.address);
        for (const bytes &message : numbered_messages(300, i)) {
            inbound[i].send_or_queue(message);
        }
    }

    std::vector<bytes> arrived = test.hub.receive(4 * 300);
    for (uint8_t i = 0; i < 4; ++i) {
        EXPECT_SAME(numbered_messages(300, i), sent_by(i, arrived));
    }
    test.expect_all_work();
    expect_count(queue_pairs, 4, 4);
}

TEST_F(dc_numbers, are_returned_when_the_connection_ends)
{
    node sender(dc), receiver(dc);
    nic::growth live("live_reserved_qpns"), blocks("reserved_qpn_blocks"),
        dummies("ud_qps_created");

    for (int round = 0; round < 40; ++round) {
        endpoint ep(sender, receiver.address);

        ep.connect();
        EXPECT_EQ(2, live());
        ep.destroy();
        WAIT_UNTIL(live() == 0);
    }
    EXPECT_LE(blocks(), 2);
    EXPECT_EQ(0, dummies());
}

TEST_F(dc_numbers, are_kept_while_the_peer_may_remember_them)
{
    node_pair pair(dc);
    nic::growth live("live_reserved_qpns"), handles("ahs"), rejects("cm_rejects");

    pair.ep.connect();
    nic::fault lost("cm_disconnect drop count=all");
    pair.ep.destroy();
    WAIT_UNTIL(lost.fired() && (handles() == 0));
    settle();
    EXPECT_EQ(2, live());

    lost.disarm();
    endpoint again(pair.sender, pair.receiver.address);
    EXPECT_WORKS(pair.sender, again, pair.receiver);
    EXPECT_EQ(0, rejects());
}

TEST_F(soft_dc_test, connection_that_the_peer_gave_up_unheard_is_noticed)
{
    node_pair pair(dc.with("TIMEOUT", "2s"));
    endpoint back(pair.receiver, pair.sender.address);

    pair.ep.connect();
    back.connect();
    nic::fault lost("cm_disconnect drop count=all");
    nic::arm("send status=RETRY_EXC_ERR");
    ASSERT_OK(back.send("lost"));
    expect_failure(back, UCS_ERR_ENDPOINT_TIMEOUT, pair.sender.address);
    expect_failure(pair.ep, UCS_ERR_CONNECTION_RESET, pair.receiver.address,
                   "given this connection up");
}

TEST_F(dc_numbers, that_the_peer_calls_stale_are_replaced)
{
    node_pair pair(dc);
    nic::growth reserved("reserved_qpns");

    nic::arm("cm_request reject=10");
    EXPECT_WORKS(pair);
    EXPECT_EQ(3, reserved());
}

TEST_F(dc_numbers, come_from_dummy_queue_pairs_if_refused_or_absent)
{
    for (auto [mode, firmware] :
         {std::pair{"no", "y"}, std::pair{"no", "n"}, std::pair{"try", "n"}}) {
        SCOPED_TRACE(std::string(mode) + ", firmware " + firmware);
        nic::set("RESERVED_QPNS", firmware);
        nic::growth reserved("reserved_qpns"), dummies("ud_qps_created");

        EXPECT_EQ("dc", path_between(dc.with("RESERVED_QPN", mode), dc.with("RESERVED_QPN", mode)));
        EXPECT_EQ(0, reserved());
        EXPECT_EQ(2, dummies());
    }
}

TEST_F(dc_numbers, that_are_demanded_but_absent_are_an_error)
{
    nic::set("RESERVED_QPNS", "n");
    node_pair pair(dc.with("RESERVED_QPN", "yes"));

    EXPECT_EQ(UCS_ERR_UNSUPPORTED, pair.ep.send("never sent"));
    expect_failure(pair.ep, UCS_ERR_UNSUPPORTED, pair.receiver.address, "UCX_OBJRDMA_RESERVED_QPN");
}

TEST_F(dc_numbers, that_run_out_give_way_to_dummy_queue_pairs)
{
    nic::set("MAX_RESERVED_QPNS", "8");
    star test(dc.with("RESERVED_QPN", "try"));
    nic::growth reserved("live_reserved_qpns"), dummies("ud_qps"), queue_pairs("rc_qps");

    for (int i = 0; i < 10; ++i) {
        test.add(dc.with("RESERVED_QPN", "no")).connect();
    }
    test.expect_all_work();
    EXPECT_GT(reserved(), 0);
    EXPECT_LE(reserved(), 8);
    EXPECT_EQ(20, reserved() + dummies());
    EXPECT_EQ(0, queue_pairs());
}

TEST_F(dc_numbers, that_are_demanded_but_run_out_fail_the_new_endpoint_only)
{
    nic::set("MAX_RESERVED_QPNS", "8");
    star test(dc.with("RESERVED_QPN", "yes"));

    while (test.add(dc.with("RESERVED_QPN", "no")).send("fits") == UCS_OK) {
        EXPECT_EQ("fits", test.peers.back().receive_one());
        ASSERT_LE(test.peers.size(), 8U);
    }
    expect_failure(test.spokes.back(), test.spokes.back().wait_for_error(),
                   test.peers.back().address, "UCX_OBJRDMA_RESERVED_QPN");
    test.spokes.pop_back();
    test.peers.pop_back();
    EXPECT_FALSE(test.peers.empty());
    test.expect_all_work();
}

TEST_F(dc_failure, wrong_key_fails_that_endpoint_and_writes_nothing)
{
    const hello::field key = {40, 8};
    node_pair pair(one_initiator.with("TIMEOUT", "1s"), dc);
    region source(pair.sender.memory, pattern(64)), target(pair.receiver.memory, zeros(64));

    /* The receiver's own hello names its DC target. A fake peer passes that on to the sender. */
    fake_peer listener(pair.receiver.address);
    endpoint to_listener(pair.receiver, listener.address);
    ASSERT_OK(to_listener.check());
    bytes reply = hello::with(listener.take_request(), hello::FLAGS, {1});
    reply = hello::with(reply, hello::TARGET, pair.sender.address.instance());
    to_listener.destroy();

    for (bool right_key : {false, true}) {
        fake_peer relay(pair.receiver.address);
        iface_address address = relay.address.with_instance(pattern(8, right_key));
        endpoint ep(pair.sender, address);
        bytes relayed = hello::with(reply, hello::SOURCE, address.instance());

        ASSERT_OK(ep.check());
        relay.take_request();
        relay.accept(right_key ? relayed : hello::with(relayed, key, pattern(8)));
        ucs_status_t status = ep.run_and_flush({op::put_zcopy, {source.whole()}, target.remote()});
        EXPECT_EQ(right_key, status == UCS_OK);
        EXPECT_SAME(right_key ? source.contents() : zeros(64), target.contents());
        if (!right_key) {
            expect_failure(ep, UCS_ERR_ENDPOINT_TIMEOUT, address);
        }
    }
    EXPECT_WORKS(pair);
}

TEST_F(dc_failure, access_error_resets_the_initiator_and_other_peers_lose_nothing)
{
    star test(one_initiator);
    endpoint &healthy = test.add(dc);
    node victim(dc);
    region local(test.hub.memory, zeros(64)), remote(victim.memory, zeros(64));

    healthy.connect();
    nic::growth initiators("dcis"), resets("dci_resets");
    for (int round = 0; round < 3; ++round) {
        endpoint guilty(test.hub, victim.address);
        const outcome &get =
            guilty.start({op::get_zcopy, {local.whole()}, remote.remote(1024 * MIB)});

        for (const bytes &message : numbered_messages(50)) {
            healthy.send_or_queue(message);
        }
        EXPECT_EQ(UCS_ERR_IO_ERROR, get.wait());
        expect_failure(guilty, UCS_ERR_IO_ERROR, victim.address);
        EXPECT_SAME(numbered_messages(50), test.peers[0].receive(50));
    }
    expect_count(resets, 3);
    expect_count(initiators, 0, 0);
}

TEST_F(dc_failure, initiator_that_will_not_reset_is_replaced)
{
    need_softnic();
    node_pair pair(one_initiator, dc);

    pair.ep.connect();
    nic::arm("send status=REM_OP_ERR");
    nic::arm("ibv_modify_qp errno=EIO nth=2");
    pair.ep.send("fails");
    expect_failure(pair.ep, UCS_ERR_IO_ERROR, pair.receiver.address);

    endpoint again(pair.sender, pair.receiver.address);
    EXPECT_WORKS(pair.sender, again, pair.receiver);
}

TEST_F(dc_failure, peer_that_dies_holding_the_initiator_harms_no_other)
{
    scoped_settings for_the_peer(dc.values);
    remote_node doomed;
    star test(one_initiator);
    endpoint ep(test.hub, doomed.address);
    region local(test.hub.memory, zeros(remote_node::REGION_SIZE));
    transfer get = {op::get_zcopy, {local.whole()}, doomed.remote()};

    test.add(dc).connect();
    test.add(dc).connect();
    nic::growth queue_pairs("rc_qps_created");
    ASSERT_OK(ep.start(get).wait());
    doomed.kill();
    const outcome &lost = ep.start(get);
    for (const bytes &message : numbered_messages(200)) {
        test.spokes[0].send_or_queue(message);
        test.spokes[1].send_or_queue(message);
    }

    EXPECT_LT(lost.wait(), UCS_OK);
    expect_peer_loss(ep, doomed.address);
    for (node &peer : test.peers) {
        EXPECT_SAME(numbered_messages(200), peer.receive(200));
    }
    test.expect_all_work();
    expect_count(queue_pairs, 0, 0);
}
