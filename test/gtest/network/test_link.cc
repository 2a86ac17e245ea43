/* Links that go silent and return, GID tables, and look-ups that fail. */

#include "cable.h"
#include "fixture.h"

#include <list>

namespace
{

/** Two nodes at the ends of a cable, each with an endpoint to the other. */
struct both_ways : node_pair {
    explicit both_ways(const cable &link)
        : node_pair({}, link.far_end), back(receiver, sender.address)
    {
        EXPECT_WORKS(*this);
        EXPECT_WORKS(receiver, back, sender);
    }

    void expect_timeouts()
    {
        expect_failure(ep, UCS_ERR_ENDPOINT_TIMEOUT, receiver.address, "UCX_OBJRDMA_TIMEOUT");
        expect_failure(back, UCS_ERR_ENDPOINT_TIMEOUT, sender.address, "UCX_OBJRDMA_TIMEOUT");
    }

    void expect_new_endpoints_work()
    {
        endpoint again(sender, receiver.address), back_again(receiver, sender.address);

        EXPECT_WORKS(sender, again, receiver);
        EXPECT_WORKS(receiver, back_again, sender);
    }

    endpoint back;
};

} // namespace

using net_silent_link = path_test;
ON_BOTH_PATHS(net_silent_link);

TEST_P(net_silent_link, fails_idle_endpoints_and_new_ones_work_though_the_gids_have_moved)
{
    const scoped_settings timeout = short_timeout();
    cable link;
    both_ways pair(link);

    expect_the_path_under_test();
    link.cut();
    pair.expect_timeouts();

    /* Lets the old connections go. Soft-RoCE connects no more if their GID goes first. */
    settle(500);
    cable::move_gid(test_device(), pair.sender.address.ip());
    cable::move_gid(link.far_end.device, pair.receiver.address.ip());
    link.mend();
    pair.expect_new_endpoints_work();
}

TEST_P(net_silent_link, fails_busy_endpoints_and_new_ones_work_when_it_returns)
{
    const scoped_settings timeout = short_timeout();
    cable link;
    both_ways pair(link);
    region near(pair.sender.memory, pattern(64 * KIB)), far(pair.receiver.memory, zeros(64 * KIB));
    const transfer put = {op::put_zcopy, {near.whole()}, far.remote()};
    std::vector<const outcome *> started;
    unsigned sent = 0;

    /* A trickle, because on iWARP these go on succeeding for as long as TCP has room. */
    const auto load = [&] {
        started.push_back(&pair.ep.start(put));
        sent += pair.back.try_send(numbered_message(sent)) == UCS_OK;
        settle(10);
        return !pair.ep.errors.empty();
    };
    load();
    link.cut();
    WAIT_UNTIL(load());
    pair.expect_timeouts();
    for (const outcome *call : started) {
        EXPECT_NE(UCS_INPROGRESS, call->result);
    }

    link.mend();
    const std::vector<bytes> arrived = pair.sender.receive(0);
    EXPECT_SAME(numbered_messages(arrived.size()), arrived);
    pair.expect_new_endpoints_work();
    expect_the_path_under_test();
}

TEST_P(net_silent_link, that_only_one_side_noticed_does_not_block_a_new_connection)
{
    need_softnic();
    const scoped_settings timeout = short_timeout();
    cable link;
    both_ways pair(link);

    pair.receiver.paused = true;
    link.cut();
    expect_failure(pair.ep, UCS_ERR_ENDPOINT_TIMEOUT, pair.receiver.address);
    link.mend();
    pair.receiver.paused = false;

    pair.expect_new_endpoints_work();
    expect_peer_loss(pair.back, pair.sender.address);
}

using net_silent_host = checked_test;

/* Asking each of them in turn would take forty times as long as the device retries. */
TEST_F(net_silent_host, with_many_dc_peers_is_not_asked_once_for_each)
{
    need_softnic();
    need_dc();
    const scoped_settings dc({{"PATH", "dc"}, {"NUM_DCI", "4"}, {"TIMEOUT", "1s"}});
    cable link;
    node_options far = link.far_end.with("TIMEOUT", "600s");
    std::list<node> peers;
    node_pair healthy;
    std::list<endpoint> endpoints;

    far.shared_domain = std::make_shared<domain>(far.device, far.values);
    for (int index = 0; index < 40; ++index) {
        endpoints.emplace_back(healthy.sender, peers.emplace_back(far).address).connect();
    }
    healthy.ep.connect();

    link.cut();
    for (const endpoint &ep : endpoints) {
        EXPECT_EQ(UCS_ERR_ENDPOINT_TIMEOUT, ep.wait_for_error());
    }
    const size_t inferred = logged::errors({"its host", "another connection"});
    EXPECT_GE(inferred, 30U);
    EXPECT_EQ(40 - inferred, logged::errors({"no answer"}));
    EXPECT_WORKS(healthy);

    link.mend();
    for (node &peer : peers) {
        peer.close();
        progress_all();
    }
}

using net_gid_tables = path_test;
ON_BOTH_PATHS(net_gid_tables);

TEST_P(net_gid_tables, may_differ_and_have_holes_on_two_ports_of_one_subnet)
{
    const cable link;

    cable::move_gid(link.far_end.device, node(link.far_end).address.ip());

    const both_ways pair(link);
    node_pair far_dials(link.far_end, {}), within_far(link.far_end, link.far_end);
    EXPECT_WORKS(far_dials);
    EXPECT_WORKS(within_far);
    expect_the_path_under_test();
}

namespace windows
{

using net_tokens = routed_test;
ON_EVERY_ROUTE(net_tokens);

TEST_P(net_tokens, work_again_after_a_silence_in_which_the_gid_moved)
{
    need_softnic();
    const scoped_settings timeout = short_timeout();
    const remote_window peer(dialect());
    bytes data = zeros(remote_window::SIZE);
    importer user;

    user.fetch(peer.token);
    nic::event("partition");
    EXPECT_LT(user.read(peer.token, data).status, UCS_OK);
    nic::event("gid_move");
    nic::event("heal");
    EXPECT_SAME(pattern(remote_window::SIZE), user.fetch(peer.token));
}

} // namespace windows

using net_look_ups = path_test;
ON_BOTH_PATHS(net_look_ups);

TEST_P(net_look_ups, of_which_a_tenth_fail_lose_no_connection)
{
    need_softnic();
    node receiver, sender;
    nic::growth ids("cm_ids"), failures("faults_fired");

    nic::arm("cm_addr error every=10");
    nic::arm("cm_route error every=10");
    for (unsigned round = 0; round < 50; ++round) {
        ASSERT_OK(endpoint(sender, receiver.address).send(numbered_message(round)));
        EXPECT_SAME(numbered_message(round), receiver.receive_one());
        WAIT_UNTIL(ids() == 0);
    }
    expect_count(failures, 10);
}
