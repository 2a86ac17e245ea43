/* DC keepalives, when many hosts are silent or a few keepalives are stuck. */

#include "cable.h"
#include "fixture.h"

#include <deque>

/** A hub with three peers on each of several hosts. Its keepalives have one initiator in four. */
class net_dc_hosts : public checked_test
{
protected:
    static constexpr int HOSTS = 16;

    void connect(int hosts, const std::string &timeout)
    {
        need_softnic();
        need_dc();
        link.emplace();

        std::string addresses = address_of(0);
        for (int host = 1; host < hosts; ++host) {
            addresses += "," + address_of(host);
        }
        nic::set("ADDRESSES1", addresses);
        for (int host = 0; host < hosts; ++host) {
            node_options far = quiet().with("SOURCE_ADDRESS", address_of(host));

            far.device = link->far_end.device;
            far.shared_domain = std::make_shared<domain>(far.device, far.values);
            for (int index = 0; index < 3; ++index) {
                peers.emplace_back(far);
            }
        }

        healthy.emplace(quiet());
        hub.emplace(quiet().with("NUM_DCI", "4").with("TIMEOUT", timeout));
        for (const node &peer : peers) {
            spokes.emplace_back(*hub, peer.address).connect();
        }
    }

    void expect_healthy_peer_served(int times)
    {
        endpoint ep(*hub, healthy->address);

        while (times-- > 0) {
            EXPECT_WORKS(*hub, ep, *healthy);
        }
    }

    void expect_last_peer_to_time_out_alone(const nic::fault &stuck)
    {
        const size_t last = spokes.size() - 1;

        nic::arm("send status=RETRY_EXC_ERR");
        spokes[last].send_or_queue(numbered_message(0));
        EXPECT_EQ(UCS_ERR_ENDPOINT_TIMEOUT, spokes[last].wait_for_error());
        EXPECT_EQ(1U, logged::errors({"no answer"}));

        settle(2000);
        stuck.disarm();
        EXPECT_WORKS(*hub, spokes[last - 2], peers[last - 2]);
        EXPECT_WORKS(*hub, spokes[last - 1], peers[last - 1]);
    }

    void TearDown() override
    {
        spokes.clear();
        hub.reset();
        healthy.reset();
        peers.clear();
        link.reset();
        checked_test::TearDown();
    }

    std::optional<cable> link;
    std::deque<node> peers;
    std::optional<node> hub, healthy;
    std::deque<endpoint> spokes;

private:
    /** Sends no keepalive within a test. */
    static node_options quiet()
    {
        return {{"PATH", "dc"}, {"TIMEOUT", "600s"}};
    }

    static std::string address_of(int host)
    {
        return "127.0.0." + std::to_string(2 + host);
    }
};

TEST_F(net_dc_hosts, that_are_silent_are_all_asked_at_once_and_once_each)
{
    connect(HOSTS, "6s");
    const nic::fault silence("read hold count=" + std::to_string(HOSTS));
    const nic::growth asked("faults_fired"), reads("rdma_reads"), initiators("dcis");

    WAIT_UNTIL(asked() == HOSTS);
    settle(200);
    EXPECT_EQ(HOSTS, reads());
    expect_count(initiators, HOSTS - 4, HOSTS);
    expect_healthy_peer_served(1);

    link->cut();
    silence.disarm();
    for (const endpoint &ep : spokes) {
        EXPECT_EQ(UCS_ERR_ENDPOINT_TIMEOUT, ep.wait_for_error());
    }
    EXPECT_EQ(spokes.size(), logged::errors({"no answer"}));
    expect_healthy_peer_served(1);
    EXPECT_LE(initiators(), 4);
    link->mend();
}

/* In their turn among those that wait to send, the last would need an initiator for each peer. */
TEST_F(net_dc_hosts, are_asked_ahead_of_the_sends_that_wait_for_them)
{
    connect(HOSTS, "6s");
    const nic::fault silence("request hold count=all");
    const nic::growth reads("rdma_reads"), initiators("dcis");

    WAIT_UNTIL(silence.fired());
    for (endpoint &ep : spokes) {
        ep.send_or_queue(numbered_message(0));
    }
    WAIT_UNTIL(reads() >= HOSTS);
    EXPECT_LE(initiators(), 2 * HOSTS);

    silence.disarm();
    for (node &peer : peers) {
        EXPECT_SAME(numbered_messages(1), peer.receive(1));
    }
}

TEST_F(net_dc_hosts, wait_their_turn_when_no_more_initiators_can_be_made)
{
    connect(HOSTS, "6s");
    const nic::fault silence("read hold count=all"), refusal("mlx5dv_create_qp count=all");

    WAIT_UNTIL(refusal.fired());
    const nic::growth tries("faults_fired");
    settle(1000);
    EXPECT_LE(tries(), 8);

    silence.disarm();
    expect_healthy_peer_served(1);
    logged::notes({"staying at"});
}

TEST_F(net_dc_hosts, with_stuck_keepalives_leave_the_pool_to_healthy_peers)
{
    connect(HOSTS, "1s");
    const nic::fault stuck("read hold count=" + std::to_string(HOSTS));
    const nic::growth asked("faults_fired");

    WAIT_UNTIL(asked() == HOSTS);
    settle(1500); /* until they have given their turns up */

    const nic::growth made("dc_qps_created");
    expect_healthy_peer_served(20);
    EXPECT_LE(made(), 4);
    stuck.disarm();
}

TEST_F(net_dc_hosts, are_still_asked_while_one_keepalive_is_stuck)
{
    connect(1, "1s");
    const nic::fault stuck("read hold");

    WAIT_UNTIL(stuck.fired());
    const nic::growth reads("rdma_reads");
    WAIT_UNTIL(reads() >= 4);
    stuck.disarm();
    for (const endpoint &ep : spokes) {
        EXPECT_TRUE(ep.errors.empty());
    }
}

TEST_F(net_dc_hosts, are_not_taken_for_silent_because_a_keepalive_is_stuck)
{
    connect(1, "4s");
    const nic::fault stuck("read hold");

    WAIT_UNTIL(stuck.fired());
    settle(200);
    expect_last_peer_to_time_out_alone(stuck);
}

/* The second host's keepalive gets its turn because the first is late, and is never looked at. */
TEST_F(net_dc_hosts, are_not_taken_for_silent_because_the_last_keepalive_is_stuck)
{
    connect(2, "4s");
    const nic::fault stuck("read hold count=2");
    const nic::growth asked("faults_fired");

    WAIT_UNTIL(asked() == 2);
    expect_last_peer_to_time_out_alone(stuck);
}
