/* What an iface advertises, its address, and its settings. */

#include "common/test.h"

using iface = checked_test;
using iface_settings = checked_test;

TEST_F(iface, advertises_what_ucp_needs)
{
    const uint64_t flags =
        UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY | UCT_IFACE_FLAG_PUT_SHORT |
        UCT_IFACE_FLAG_PUT_BCOPY | UCT_IFACE_FLAG_PUT_ZCOPY | UCT_IFACE_FLAG_GET_SHORT |
        UCT_IFACE_FLAG_GET_BCOPY | UCT_IFACE_FLAG_GET_ZCOPY | UCT_IFACE_FLAG_PENDING |
        UCT_IFACE_FLAG_CONNECT_TO_IFACE | UCT_IFACE_FLAG_CB_SYNC |
        UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE | UCT_IFACE_FLAG_EP_CHECK;
    const uint64_t events =
        UCT_IFACE_FLAG_EVENT_SEND_COMP | UCT_IFACE_FLAG_EVENT_RECV | UCT_IFACE_FLAG_EVENT_FD;
    node self;

    EXPECT_EQ(flags, self.attr.cap.flags & flags);
    EXPECT_EQ(events, self.attr.cap.event_flags & events);
    EXPECT_GE(self.attr.cap.am.max_bcopy, 8 * KIB);
    EXPECT_GT(self.attr.bandwidth.shared + self.attr.bandwidth.dedicated, 0);
    EXPECT_GT(self.attr.latency.c, 0);
}

TEST_F(iface, advertises_the_atomics_of_its_device_and_no_others)
{
    uint64_t present = probe_test_device().atomics ? UINT64_MAX : 0;
    uint64_t add = UCS_BIT(UCT_ATOMIC_OP_ADD), cswap = UCS_BIT(UCT_ATOMIC_OP_CSWAP);
    node self;

    EXPECT_EQ(present & add, self.attr.cap.atomic64.op_flags);
    EXPECT_EQ(present & (add | cswap), self.attr.cap.atomic64.fop_flags);
    EXPECT_EQ(present & UCT_IFACE_FLAG_ATOMIC_DEVICE,
              self.attr.cap.flags & UCT_IFACE_FLAG_ATOMIC_DEVICE);
    EXPECT_EQ(0U, self.attr.cap.atomic32.op_flags | self.attr.cap.atomic32.fop_flags);
}

TEST_F(iface, address_has_a_version_a_port_and_an_instance_id)
{
    node first, second;

    EXPECT_EQ(0U, first.attr.device_addr_len);
    EXPECT_EQ(1, first.address.wire[0]);
    EXPECT_EQ(first.address.ip(), second.address.ip());
    EXPECT_NE(first.address.port(), second.address.port());
    EXPECT_NE(first.address.instance(), second.address.instance());
}

TEST_F(iface, reaches_its_peers_but_not_another_version)
{
    node self, peer;
    iface_address newer = peer.address;
    newer.wire[0] = 2;

    EXPECT_TRUE(self.reaches(self.address));
    EXPECT_TRUE(self.reaches(peer.address));
    EXPECT_FALSE(self.reaches(newer));
}

TEST_F(iface, does_not_reach_another_link_type)
{
    need_softnic();
    need(!probe_test_device().iwarp, "an iWARP device has one link type");
    iface_address ethernet = node().address;

    nic::set("LINK", "infiniband");
    node_pair infiniband;
    EXPECT_FALSE(infiniband.sender.reaches(ethernet));
    EXPECT_TRUE(infiniband.sender.reaches(infiniband.receiver.address));
    EXPECT_WORKS(infiniband);
}

TEST_F(iface, has_no_work_when_idle)
{
    node_pair pair;

    EXPECT_EQ(0U, pair.sender.progress());
    EXPECT_WORKS(pair);
    settle();
    EXPECT_EQ(0U, pair.sender.progress());
    EXPECT_EQ(0U, pair.receiver.progress());
}

TEST_F(iface, two_fit_the_usual_locked_memory_limit)
{
    need_softnic();
    nic::set("MEMLOCK", "8M");
    node_pair pair;

    pair.ep.send_all(numbered_messages(2000));
    EXPECT_SAME(numbered_messages(2000), pair.receiver.receive(2000));
}

TEST_F(iface, too_little_locked_memory_names_ulimit)
{
    need_softnic();
    node_options options;
    options.may_fail = true;

    nic::set("MEMLOCK", "4K");
    node self(options);

    /* Without a shared receive queue, the first buffers may be those of a connection. */
    if (self.status == UCS_OK) {
        endpoint ep(self, self.address);
        self.status = ep.send("needs buffers");
    }
    EXPECT_EQ(UCS_ERR_NO_MEMORY, self.status);
    EXPECT_GE(logged::errors({"ulimit -l"}), 1U);
}

TEST_F(iface, any_call_may_fail_while_opening_and_nothing_leaks)
{
    need_softnic();
    std::string objects = nic::objects();
    unsigned failures = 0;

    bool fired = true;

    for (int nth = 1; fired; ++nth) {
        nic::fault fault("call errno=EIO nth=" + std::to_string(nth));
        ucs_status_t status = open_status({});

        fired = fault.fired();
        fault.disarm();
        size_t lines = logged::notes({});
        EXPECT_TRUE((status == UCS_OK) || (lines > 0)) << "call " << nth << " failed silently";
        ASSERT_EQ(objects, nic::objects()) << "after call " << nth << " failed";
        failures += (status != UCS_OK);
    }
    EXPECT_GT(failures, 5U);
}

TEST_F(iface, works_on_a_device_with_fewer_features)
{
    need_softnic();

    for (const char *feature : {"WR_API", "SRQ", "ATOMICS"}) {
        SCOPED_TRACE(feature);
        nic::set(feature, "n");
        node_pair pair({{"PATH", "auto"}});

        EXPECT_WORKS(pair);
    }
    EXPECT_EQ(0U, node({{"PATH", "auto"}}).attr.cap.atomic64.fop_flags);
}

TEST_F(iface_settings, have_their_documented_defaults)
{
    const settings defaults = {
        {"SEG_SIZE", "8256"},    {"TX_QUEUE_LEN", "auto"}, {"BATCH", "n"},
        {"TX_MAX_BUFS", "1024"}, {"TX_CQ_LEN", "4096"},    {"RX_QUEUE_LEN", "4096"},
        {"RX_WINDOW", "256"},    {"RX_RING_LEN", "64"},    {"SRQ", "try"}};
    domain memory;
    uct_iface_config_t *config;

    ASSERT_OK(uct_md_iface_config_read(memory.md, TRANSPORT, nullptr, nullptr, &config));
    for (const auto &[name, value] : defaults) {
        char text[64] = "";
        EXPECT_OK(uct_config_get(config, name.c_str(), text, sizeof(text))) << name;
        if (getenv(("UCX_OBJRDMA_" + name).c_str()) == nullptr) {
            EXPECT_EQ(value, text) << name;
        }
    }
    uct_config_release(config);
}

TEST_F(iface_settings, bad_value_is_an_error_that_names_the_setting)
{
    const std::pair<const char *, const char *> bad[] = {
        {"TIMEOUT", "soon"},   {"TIMEOUT", "0"},      {"PORT_RANGE", "70000"},
        {"PORT_RANGE", "9-5"}, {"TOS", "256"},        {"SEG_SIZE", "8"},
        {"SEG_SIZE", "inf"},   {"TX_QUEUE_LEN", "0"}, {"TX_MAX_BUFS", "0"},
        {"TX_CQ_LEN", "0"},    {"RX_QUEUE_LEN", "0"}, {"RX_WINDOW", "0"},
        {"RX_RING_LEN", "0"},  {"SRQ", "perhaps"},    {"PATH", "ud"},
        {"NUM_DCI", "0"},      {"DC_THRESH", "many"}, {"RESERVED_QPN", "perhaps"}};

    for (auto [name, value] : bad) {
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, open_status({{name, value}})) << name << "=" << value;
        EXPECT_GE(logged::errors({name}), 1U) << name << "=" << value;
        logged::errors({"Failed to read iface config"}); /* UCX's own */
    }
}

TEST_F(iface_settings, port_range_holds_the_listener_until_it_is_used_up)
{
    /* Below the range of ephemeral ports, and apart from that of another run on this host. */
    unsigned first = 20000 + getpid() % 5000 * 2;
    node_options options{{"PORT_RANGE", std::to_string(first) + "-" + std::to_string(first + 1)}};
    node_pair pair(options);

    EXPECT_EQ(first, std::min(pair.sender.address.port(), pair.receiver.address.port()));
    EXPECT_EQ(first + 1, std::max(pair.sender.address.port(), pair.receiver.address.port()));
    EXPECT_NE(UCS_OK, open_status(options));
    EXPECT_EQ(1U, logged::errors({"PORT_RANGE"}));
    EXPECT_WORKS(pair);
}

TEST_F(iface_settings, segment_size_bounds_a_message)
{
    for (size_t size : {KIB, 32 * KIB}) {
        node_pair pair({{"SEG_SIZE", std::to_string(size)}});
        bytes longest = pattern(pair.sender.attr.cap.am.max_bcopy);

        EXPECT_LE(longest.size(), size);
        EXPECT_GE(longest.size(), size - 64);
        EXPECT_OK(pair.ep.send(longest));
        EXPECT_SAME(longest, pair.receiver.receive_one());
    }
}

TEST_F(iface_settings, shared_receive_queue_can_be_demanded_or_refused)
{
    need_softnic();
    nic::growth queues("srqs");
    node without({{"SRQ", "no"}, {"PATH", "rc"}});

    EXPECT_EQ(0, queues());
    nic::set("SRQ", "n");
    EXPECT_EQ(UCS_ERR_UNSUPPORTED, open_status({{"SRQ", "yes"}, {"PATH", "rc"}}));
    EXPECT_EQ(1U, logged::errors({"SRQ"}));
}

TEST_F(iface_settings, peers_need_not_agree_on_their_queues)
{
    node_options small{{"TX_QUEUE_LEN", "16"}, {"RX_WINDOW", "16"}, {"RX_RING_LEN", "16"},
                       {"SRQ", "no"},          {"PATH", "rc"},      {"TOS", "96"}};
    node_pair pair(small, {{"PATH", "auto"}});
    endpoint back(pair.receiver, pair.sender.address);

    pair.ep.send_all(numbered_messages(300));
    back.send_all(numbered_messages(300));
    EXPECT_SAME(numbered_messages(300), pair.receiver.receive(300));
    EXPECT_SAME(numbered_messages(300), pair.sender.receive(300));
}
