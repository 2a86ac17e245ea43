/* A connection's life: dialling, sharing, ending, and the ways a dial fails. */

#include "common/test.h"

#include <filesystem>
#include <list>

using connection = checked_test;
using dial = checked_test;

TEST_F(connection, is_made_on_first_use_and_shared_by_both_ifaces)
{
    node_pair pair({{"PATH", "rc"}});
    nic::growth queue_pairs("rc_qps"), dials("cm_connects");
    endpoint sibling(pair.sender, pair.receiver.address), back(pair.receiver, pair.sender.address);

    settle();
    expect_count(dials, 0, 0);
    EXPECT_WORKS(pair);
    EXPECT_WORKS(pair.sender, sibling, pair.receiver);
    EXPECT_WORKS(pair.receiver, back, pair.sender);
    expect_count(dials, 1, 1);
    expect_count(queue_pairs, 2, 2);
}

TEST_F(connection, made_with_the_endpoint_accepts_the_first_send)
{
    node_pair pair({{"PRECONNECT", "y"}});
    endpoint back(pair.receiver, pair.sender.address);

    ASSERT_OK(back.try_send("from the side that was dialled"));
    ASSERT_OK(pair.ep.try_send("from the dialler"));
    EXPECT_EQ("from the dialler", pair.receiver.receive_one());
    EXPECT_EQ("from the side that was dialled", pair.sender.receive_one());
}

TEST_F(dial, that_fails_as_the_endpoint_is_made_reaches_its_handler)
{
    node sender({{"PRECONNECT", "y"}}), gone;

    gone.close();
    endpoint ep(sender, gone.address);
    EXPECT_NE(UCS_OK, ep.wait_for_error());
    EXPECT_EQ(1U, logged::errors({"connection to"}));
}

TEST_F(connection, is_made_by_an_endpoint_check)
{
    need_softnic();
    node_pair pair;
    nic::growth accepted("cm_accepts");

    EXPECT_OK(pair.ep.check());
    WAIT_UNTIL(accepted() == 1);
    EXPECT_WORKS(pair);
    EXPECT_OK(pair.ep.check());
}

TEST_F(connection, lets_the_side_that_was_dialled_speak_first)
{
    node_pair pair;
    endpoint back(pair.receiver, pair.sender.address);

    ASSERT_OK(pair.ep.check());
    pair.sender.paused = true;
    settle();
    ASSERT_OK(back.send("first"));
    ASSERT_OK(back.flush());
    pair.sender.paused = false;
    EXPECT_EQ("first", pair.sender.receive_one());
}

TEST_F(connection, of_an_iface_to_itself_carries_data)
{
    node self;

    for (int round = 0; round < 3; ++round) {
        endpoint ep(self, self.address);

        EXPECT_WORKS(self, ep, self);
        ep.send_all(numbered_messages(400));
        EXPECT_SAME(numbered_messages(400), self.receive(400));
    }
}

static void cross_dials(
    node &left, node &right, const std::function<void()> &meanwhile = [] {})
{
    endpoint rightwards(left, right.address), leftwards(right, left.address);

    for (unsigned index = 0; index < 5; ++index) {
        rightwards.send_or_queue(numbered_message(index, 1));
        leftwards.send_or_queue(numbered_message(index, 2));
    }
    meanwhile();
    EXPECT_SAME(numbered_messages(5, 1), right.receive(5));
    EXPECT_SAME(numbered_messages(5, 2), left.receive(5));
}

TEST_F(connection, crossed_dials_lose_nothing)
{
    /* New ifaces draw new ids, so each side gets to win. Old ones meet the last goodbye. */
    for (int ifaces = 0; ifaces < 6; ++ifaces) {
        node left, right;

        for (int round = 0; (round < 10) && !HasFailure(); ++round) {
            cross_dials(left, right);
            for (int i = 0; i < round % 5 * 2; ++i) {
                progress_all();
            }
        }
    }
}

TEST_F(connection, crossed_dials_end_in_one_connection_whichever_message_is_late)
{
    need_softnic();

    for (const char *late : {"cm_request hold count=2", "cm_request hold", "cm_reply hold"}) {
        for (int round = 0; round < 4; ++round) {
            SCOPED_TRACE(late);
            node_pair pair({{"PATH", "rc"}});
            nic::growth queue_pairs("rc_qps");
            nic::fault hold(late);

            ASSERT_EQ(UCS_ERR_NO_RESOURCE, pair.ep.try_send("keeps the connection in use"));
            cross_dials(pair.sender, pair.receiver, [&] {
                WAIT_UNTIL(hold.fired());
                settle(5);
                hold.disarm();
            });
            WAIT_UNTIL(queue_pairs() == 2);
            EXPECT_WORKS(pair);
        }
    }
}

TEST_F(connection, ends_once_neither_side_uses_it)
{
    need_softnic();
    node_pair pair({{"PATH", "rc"}});
    nic::growth queue_pairs("rc_qps"), ids("cm_ids");
    endpoint back(pair.receiver, pair.sender.address), unused(pair.sender, pair.receiver.address);

    pair.ep.connect();
    back.connect();
    pair.ep.destroy();
    settle();
    EXPECT_EQ(2, queue_pairs());
    EXPECT_WORKS(pair.receiver, back, pair.sender);

    back.destroy();
    WAIT_UNTIL((queue_pairs() == 0) && (ids() == 0));
    EXPECT_WORKS(pair.sender, unused, pair.receiver);
}

TEST_F(connection, keeps_order_from_one_short_lived_endpoint_to_the_next)
{
    const unsigned count = 60;
    node sender, receiver;

    for (unsigned index = 0; index < count; ++index) {
        ASSERT_OK(endpoint(sender, receiver.address).send(numbered_message(index)));
        for (unsigned i = 0; i < index % 8; ++i) {
            progress_all();
        }
    }
    EXPECT_SAME(numbered_messages(count), receiver.receive(count));
}

TEST_F(connection, is_not_replaced_while_its_last_message_is_on_its_way)
{
    need_softnic();
    node sender, receiver;

    /* The receiver retires the connection, and the sender hears of it only after another send. */
    ASSERT_OK(endpoint(sender, receiver.address).send("first"));
    sender.progress();
    sender.paused = true;
    EXPECT_SAME("first", receiver.receive_one());
    settle();

    const nic::fault slow("send delay=100 nth=1");
    ASSERT_OK(endpoint(sender, receiver.address).try_send("second"));
    sender.paused = false;
    settle();
    ASSERT_OK(endpoint(sender, receiver.address).send("third"));
    EXPECT_SAME((std::vector<bytes>{"second", "third"}), receiver.receive(2));
}

TEST_F(connection, closed_right_after_a_send_still_delivers)
{
    node receiver;

    for (int round = 0; round < 6; ++round) {
        node sender;
        endpoint ep(sender, receiver.address);
        region source(sender.memory, pattern(4 * KIB, round)),
            target(receiver.memory, zeros(4 * KIB));

        receiver.paused = round % 2;
        ep.send_all(numbered_messages(10, round));
        ASSERT_OK(ep.start({op::put_bcopy, {source.whole()}, target.remote()}).result);
        ep.destroy();
        sender.close();

        receiver.paused = false;
        EXPECT_SAME(numbered_messages(10, round), receiver.receive(10));
        WAIT_UNTIL(target.contents() == source.contents());
    }
}

TEST_F(connection, iface_may_close_at_any_point_of_a_dial)
{
    node receiver;

    for (int delay = 0; delay < 12; ++delay) {
        node sender;
        endpoint ep(sender, receiver.address);

        ASSERT_EQ(UCS_ERR_NO_RESOURCE, ep.try_send("starts the dial"));
        usleep(delay * delay * 20);
    }

    node sender;
    endpoint ep(sender, receiver.address);
    EXPECT_WORKS(sender, ep, receiver);
}

static ptrdiff_t open_descriptors()
{
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

TEST_F(connection, cycles_keep_objects_and_pinned_memory_flat)
{
    need_softnic();
    node sender, receiver;
    nic::growth ids("cm_ids");
    auto cycle = [&](int rounds) {
        for (int round = 0; round < rounds; ++round) {
            ASSERT_OK(endpoint(sender, receiver.address).send(numbered_message(round)));
            EXPECT_SAME(numbered_message(round), receiver.receive_one());
            WAIT_UNTIL(ids() == 0);
        }
        settle();
    };

    cycle(10);
    std::string objects = nic::objects();
    ptrdiff_t descriptors = open_descriptors();
    cycle(100);
    EXPECT_EQ(0U, logged::notes({"connection to"})) << "an orderly end is not worth a line";
    EXPECT_EQ(objects, nic::objects());
    EXPECT_EQ(descriptors, open_descriptors());
}

TEST_F(connection, iface_cycles_leak_no_descriptors)
{
    ptrdiff_t descriptors = 0;

    for (int round = 0; round < 4; ++round) {
        descriptors = (round == 1) ? open_descriptors() : descriptors;
        node_pair pair;
        EXPECT_WORKS(pair);
    }
    EXPECT_EQ(descriptors, open_descriptors());
}

TEST_F(connection, one_iface_holds_a_hundred)
{
    /* More than the 70 queue pairs after which Soft iWARP's provider can fail. */
    need_locked_memory(256 * MIB);
    node_options small{
        {"PATH", "rc"}, {"SEG_SIZE", "1024"}, {"TX_QUEUE_LEN", "32"}, {"RX_QUEUE_LEN", "64"}};
    std::list<node> peers;
    node hub(small); /* closes first, because it would not progress to take a hundred goodbyes */
    std::list<endpoint> endpoints;

    small.shared_domain = std::make_shared<domain>();
    for (unsigned index = 0; index < 100; ++index) {
        endpoints.emplace_back(hub, peers.emplace_back(small).address)
            .send_or_queue(numbered_message(index));
    }

    unsigned index = 0;
    for (node &peer : peers) {
        EXPECT_SAME(numbered_message(index++), peer.receive_one());
    }
}

static void expect_dial_fails(node &self, const iface_address &peer, ucs_status_t status,
                              const std::string &cause = "")
{
    endpoint ep(self, peer);

    EXPECT_EQ(status, ep.send("never sent"));
    expect_failure(ep, status, peer, cause);
}

TEST_F(dial, to_an_absent_peer_is_unreachable)
{
    node_pair pair;
    iface_address absent = node().address;

    expect_dial_fails(pair.sender, absent, UCS_ERR_UNREACHABLE);
    EXPECT_WORKS(pair);
}

TEST_F(dial, to_an_earlier_owner_of_the_port_is_rejected)
{
    node_pair pair;
    nic::growth accepted("cm_accepts");

    expect_dial_fails(pair.sender, pair.receiver.address.with_instance(pattern(8)),
                      UCS_ERR_REJECTED);
    expect_count(accepted, 0, 0);
    EXPECT_WORKS(pair);
}

TEST_F(dial, to_a_peer_with_another_segment_size_is_rejected)
{
    node self, peer({{"SEG_SIZE", "2048"}});

    expect_dial_fails(self, peer.address, UCS_ERR_REJECTED, "SEG_SIZE");
    EXPECT_LE(logged::errors({"SEG_SIZE"}), 1U);
}

TEST_F(dial, without_a_route_is_unreachable_but_a_passing_fault_is_retried)
{
    need_softnic();

    for (std::string fault :
         {"cm_addr error", "cm_route error", "rdma_resolve_addr errno=ENETUNREACH"}) {
        SCOPED_TRACE(fault);
        node_pair pair;
        nic::fault lasting(fault + " count=all");

        expect_dial_fails(pair.sender, pair.receiver.address, UCS_ERR_UNREACHABLE);
        lasting.disarm();
        nic::arm(fault);
        EXPECT_WORKS(pair);
    }
}

TEST_F(dial, that_gets_no_answer_times_out)
{
    need_softnic();

    for (const char *fault : {"cm_route drop", "cm_request drop", "cm_reply drop"}) {
        SCOPED_TRACE(fault);
        node_pair pair({{"TIMEOUT", "300ms"}}, {});

        nic::arm(fault);
        expect_dial_fails(pair.sender, pair.receiver.address, UCS_ERR_ENDPOINT_TIMEOUT);

        /* After a lost reply, this dial has to replace the peer's half-open connection. */
        EXPECT_WORKS(pair);
    }
}

TEST_F(dial, beyond_the_locked_memory_limit_names_ulimit)
{
    need_softnic();
    node_pair pair({{"SRQ", "no"}, {"PATH", "rc"}});

    nic::set("MEMLOCK", std::to_string(nic::counter("registered_bytes") + 4 * KIB));
    EXPECT_EQ(UCS_ERR_NO_MEMORY, pair.ep.send("needs a ring"));
    EXPECT_GE(logged::errors({"ulimit -l"}), 1U);

    nic::set("MEMLOCK", "1G");
    endpoint again(pair.sender, pair.receiver.address);
    EXPECT_WORKS(pair.sender, again, pair.receiver);
}

TEST_F(dial, survives_the_failure_of_any_call)
{
    need_softnic();
    bool fired = true;
    int nth = 0;

    while (fired && !HasFailure()) {
        SCOPED_TRACE("call " + std::to_string(++nth));
        node_pair pair({{"TIMEOUT", "1s"}});
        nic::fault fault("call errno=EIO nth=" + std::to_string(nth));
        bool worked = (pair.ep.send("probe") == UCS_OK) && (pair.ep.flush() == UCS_OK);

        fired = fault.fired();
        fault.disarm();
        if (!worked) {
            EXPECT_LT(pair.ep.wait_for_error(), UCS_OK);
            EXPECT_EQ(1U, logged::errors({pair.receiver.address.name(), "check"}));
        }
        pair.ep.destroy();
        settle(5);
        pair.receiver.inbox.clear();

        endpoint again(pair.sender, pair.receiver.address);
        EXPECT_WORKS(pair.sender, again, pair.receiver);
        logged::errors({adapter_of(test_device())});
    }
    EXPECT_GT(nth, 5);
}
