/* Peers that die while they connect, and peers that come back on the same address. */

#include "common/remote_node.h"
#include "fixture.h"

#include <unistd.h>

/** Arms the fault that it is given, dials if it is given an address, and reports a message. */
static const peer_role doomed_peer("doomed", [](const channel &test) {
    node self;
    std::optional<endpoint> ep;

    self.on_message = [&](char *, size_t, unsigned) {
        test.write("survived");
        return UCS_OK;
    };
    const std::string fault = test.read();
    const iface_address target = {test.read()};
    if (!fault.empty()) {
        nic::arm(fault);
    }
    test.write(self.address.wire);
    if (!target.wire.empty()) {
        ep.emplace(self, target).connect();
        test.write("survived");
    }
    test.wait_for_message();
});

class net_handshake : public path_test
{
protected:
    static iface_address instruct(const peer_process &peer, const std::string &fault,
                                  const iface_address &target = {})
    {
        peer.link.write(fault);
        peer.link.write(target.wire);
        return {peer.link.read()};
    }

    static void expect_one_failure(endpoint &ep, const iface_address &peer)
    {
        expect_failure(ep, ep.wait_for_error(), peer);
        EXPECT_LT(ep.errors[0], UCS_OK);
    }

    /** Whether the fault fired. The peer dies either way, and only its endpoint may fail. */
    static bool kills(node_pair &healthy, const std::string &fault, bool peer_dials)
    {
        SCOPED_TRACE(fault);
        nic::growth ids("cm_ids");
        peer_process peer(doomed_peer);
        const iface_address address =
            instruct(peer, fault, peer_dials ? healthy.sender.address : iface_address{});
        endpoint ep(healthy.sender, address);

        if (!peer_dials) {
            ep.send("dials");
        }
        const bool has_died = !peer.link.wait_for_message();
        peer.kill();
        ep.check();
        expect_one_failure(ep, address);
        ep.destroy();
        EXPECT_WORKS(healthy);
        WAIT_UNTIL(ids() == 0);
        return has_died;
    }

    static void kill_at_each_step(const std::vector<std::string> &messages, bool peer_dials)
    {
        need_softnic();
        node_pair healthy({{"TIMEOUT", "5s"}});
        int nth = 1;

        healthy.ep.connect();
        expect_the_path_under_test();
        for (const std::string &message : messages) {
            EXPECT_TRUE(kills(healthy, message + " kill", peer_dials));
        }
        while (kills(healthy, "call kill nth=" + std::to_string(nth), peer_dials) &&
               !HasFailure()) {
            ++nth;
        }
        EXPECT_GT(nth, 3);
    }
};

ON_BOTH_PATHS(net_handshake);

TEST_P(net_handshake, listener_may_die_at_any_step)
{
    kill_at_each_step({"cm_reply"}, false);
}

TEST_P(net_handshake, dialler_may_die_at_any_step)
{
    kill_at_each_step({"cm_addr", "cm_route", "cm_request"}, true);
}

TEST_P(net_handshake, listener_may_die_with_the_request_unread_or_at_any_time_after)
{
    node_pair healthy;

    healthy.ep.connect();
    for (int microseconds : {-1, 0, 300, 1500, 6000}) {
        SCOPED_TRACE(microseconds);
        peer_process peer(doomed_peer);
        const iface_address address = instruct(peer, "");
        endpoint ep(healthy.sender, address);

        if (microseconds < 0) {
            settle();
            peer.stop();
        }
        ep.check();
        usleep(microseconds < 0 ? 100000 : microseconds);
        peer.kill();
        expect_one_failure(ep, address);
        EXPECT_WORKS(healthy);
    }
}

/** Waits until the port of a process that was killed is free again. */
static scoped_settings on_port(uint16_t port)
{
    const std::string number = std::to_string(port);

    WAIT_UNTIL(open_status({{"PORT_RANGE", number}}) == UCS_OK);
    logged::errors({"is in use"});
    return scoped_settings(settings{{"PORT_RANGE", number}});
}

class net_restart : public path_test
{
protected:
    /** Uses the successor's own key and address: the worst that an old pair could come to mean. */
    static void expect_successor_is_spared(bool is_unheard)
    {
        const scoped_settings timeout = short_timeout();
        remote_node first;
        node self;
        endpoint old_ep(self, first.address), late_ep(self, first.address);
        region local(self.memory, zeros(KIB));

        old_ep.connect();
        expect_the_path_under_test();
        self.paused = true;
        if (is_unheard) {
            nic::event("host_death pid=" + std::to_string(first.pid));
        }
        first.kill();

        const scoped_settings same_port = on_port(first.address.port());
        const remote_node second;
        const transfer put = {op::put_zcopy, {local.whole()}, second.remote()};
        ASSERT_EQ(first.address.name(), second.address.name());

        /* The successor has a queue pair too, perhaps with the old one's number. */
        self.paused = false;
        endpoint new_ep(self, second.address);
        new_ep.connect();

        EXPECT_LT(old_ep.run_and_flush(put), UCS_OK);
        expect_peer_loss(old_ep, first.address);
        EXPECT_EQ(UCS_ERR_REJECTED, late_ep.run_and_flush(put));
        expect_failure(late_ep, UCS_ERR_REJECTED, first.address, "restarted");

        ASSERT_OK(new_ep.start({op::get_zcopy, {local.whole()}, second.remote()}).wait());
        EXPECT_SAME(pattern(remote_node::REGION_SIZE).substr(0, KIB), local.contents());
    }
};

ON_BOTH_PATHS(net_restart);

TEST_P(net_restart, voids_old_endpoints_and_addresses)
{
    expect_successor_is_spared(false);
}

TEST_P(net_restart, of_a_host_that_nobody_heard_die_voids_them_too)
{
    need_softnic();
    expect_successor_is_spared(true);
}

namespace windows
{

using net_restarted_exporter = routed_test;
ON_EVERY_ROUTE(net_restarted_exporter);

TEST_P(net_restarted_exporter, refuses_old_tokens)
{
    const scoped_settings timeout = short_timeout();
    remote_window first(dialect());
    const ucp_objrdma_token_attr_t old = parse(first.token);
    importer user;

    user.fetch(first.token);
    first.kill();

    const scoped_settings same_port = on_port(old.port);
    const remote_window second(dialect(), 2);
    ASSERT_EQ(old.port, parse(second.token).port);

    /* All else may repeat. Only the secret, or cuObject's address, is random. */
    const std::string lucky = (GetParam() == route::cuobject)
                                  ? forge(second.token, field::address, old.address)
                                  : forge(second.token, field::secret, old.secret);
    for (const std::string &token : {first.token, lucky}) {
        bytes data = zeros(remote_window::SIZE);

        EXPECT_LT(user.write(token, data).status, UCS_OK);
        EXPECT_LT(user.read(token, data).status, UCS_OK);
        EXPECT_SAME(zeros(remote_window::SIZE), data);
    }
    EXPECT_SAME(pattern(remote_window::SIZE, 2), user.fetch(second.token));
}

} // namespace windows
