/* SPDX-License-Identifier: BSD-3-Clause */

/* rdmacm, on any device. */
#include "fixture.h"

using cm = pair_test;

/* InfiniBand's messages have fixed sizes. */
static std::string as_seen(std::string private_data, size_t padded_size)
{
    private_data.resize(is_iwarp() ? private_data.size() : padded_size);
    return private_data;
}

static int bind_error(rdma_cm_id *id, sockaddr_storage address)
{
    return rdma_bind_addr(id, reinterpret_cast<sockaddr *>(&address)) == 0 ? 0 : errno;
}

TEST_F(cm, handshake_carries_private_data_and_addresses)
{
    a.dial(b.listen(), "hello");
    cm_event request = b.take_request();
    EXPECT_EQ(as_seen("hello", 56), request.private_data);
    EXPECT_EQ(&b, request.id->context);
    EXPECT_EQ(b.context, request.id->verbs);
    EXPECT_EQ(rdma_get_src_port(b.listener), rdma_get_src_port(b.id));
    EXPECT_EQ(rdma_get_src_port(a.id), rdma_get_dst_port(b.id));
    EXPECT_EQ(is_iwarp() ? 0 : a.qp->qp_num, request.param.qp_num);

    b.accept("welcome");
    EXPECT_EQ(as_seen("welcome", 196), a.finish_dial().private_data);
    b.expect_event(RDMA_CM_EVENT_ESTABLISHED);
    EXPECT_FALSE(is_readable(a.channel->fd));
}

TEST_F(cm, request_holds_56_bytes)
{
    SKIP_UNLESS(!is_iwarp());
    const std::string too_long = pattern(57);

    a.resolve(b.listen());
    a.create_qp();
    rdma_conn_param param = a.parameters(too_long);
    EXPECT_EQ(-1, rdma_connect(a.id, &param));
    EXPECT_EQ(EINVAL, errno);
}

TEST_F(cm, reject_carries_private_data)
{
    a.dial(b.listen());
    b.take_request();
    ASSERT_EQ(0, rdma_reject(b.id, "no", 2));
    b.destroy_id();

    cm_event refusal = a.expect_event(RDMA_CM_EVENT_REJECTED);
    EXPECT_EQ(is_iwarp() ? -ECONNRESET : 28, refusal.status);
    EXPECT_EQ(as_seen("no", 148), refusal.private_data);
}

TEST_F(cm, port_with_no_listener_rejects)
{
    rdma_cm_id *bound = b.new_id();

    ASSERT_EQ(0, bind_error(bound, port().address));
    a.resolve(bound->route.addr.src_storage);
    a.create_qp();
    rdma_conn_param param = a.parameters("");
    int error = rdma_connect(a.id, &param) == 0 ? 0 : errno;
    ASSERT_EQ(is_iwarp() ? ECONNREFUSED : 0, error);
    EXPECT_TRUE(is_iwarp() ? !is_readable(a.channel->fd)
                           : a.expect_event(RDMA_CM_EVENT_REJECTED).status == 8);
}

TEST_F(cm, destroyed_request_rejects)
{
    a.dial(b.listen());
    b.take_request();
    b.destroy_id();
    EXPECT_EQ(is_iwarp() ? -ECONNRESET : 28, a.expect_event(RDMA_CM_EVENT_REJECTED).status);
}

TEST_F(cm, abandoned_request_is_not_reported_and_cannot_be_accepted)
{
    SKIP_UNLESS(!is_iwarp());
    ibv_qp_attr attr = {};
    int mask = 0;

    a.dial(b.listen());
    b.take_request();
    a.destroy_id();
    attr.qp_state = IBV_QPS_RTR;
    EXPECT_TRUE(eventually([&] { return rdma_init_qp_attr(b.id, &attr, &mask) != 0; }));
    b.create_qp();
    rdma_conn_param param = b.parameters("");
    EXPECT_EQ(-1, rdma_accept(b.id, &param));
    EXPECT_FALSE(is_readable(b.channel->fd));
}

TEST_F(cm, bind_checks_the_address_and_the_port)
{
    EXPECT_EQ(EADDRINUSE, bind_error(a.new_id(), b.listen()));
    EXPECT_EQ(EADDRNOTAVAIL, bind_error(a.new_id(), parse_address("203.0.113.77")));

    rdma_cm_id *any = a.new_id();
    ASSERT_EQ(0, bind_error(any, parse_address("0.0.0.0")));
    EXPECT_EQ(nullptr, any->verbs);
    EXPECT_NE(0, rdma_get_src_port(any));
}

TEST_F(cm, reused_address_can_be_bound_twice_but_not_listened_on)
{
    rdma_cm_id *ids[] = {a.new_id(), a.new_id()};
    sockaddr_storage address = port().address;
    int on = 1;

    for (rdma_cm_id *id : ids) {
        ASSERT_EQ(0,
                  rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on, sizeof(on)));
        ASSERT_EQ(0, bind_error(id, address));
        address = id->route.addr.src_storage;
    }
    EXPECT_EQ(-1, rdma_listen(ids[0], 1));
    EXPECT_EQ(EADDRINUSE, errno);
}

TEST_F(cm, attributes_follow_the_handshake)
{
    SKIP_UNLESS(!is_iwarp());
    uint8_t tos = 96;
    uint8_t timeout = 13;
    ibv_qp_attr attr = {};
    int mask = 0;
    auto query = [&](side &owner, ibv_qp_state state) {
        attr.qp_state = state;
        return rdma_init_qp_attr(owner.id, &attr, &mask);
    };

    a.id = a.new_id();
    ASSERT_EQ(0, rdma_set_option(a.id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1));
    ASSERT_EQ(0, rdma_set_option(a.id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
    sockaddr_storage destination = b.listen();
    a.resolve(destination);
    ASSERT_EQ(0, query(a, IBV_QPS_RTR));
    EXPECT_FALSE(mask & IBV_QP_AV);
    EXPECT_EQ(0U, attr.qp_access_flags);
    a.rnr_retries = 3;
    a.dial(destination);
    EXPECT_EQ(-1, query(a, IBV_QPS_RTR));

    b.take_request();
    ASSERT_EQ(0, query(b, IBV_QPS_RTR));
    EXPECT_EQ(std::make_tuple(a.qp->qp_num, 0, tos, own_path().grh.sgid_index),
              std::make_tuple(attr.dest_qp_num, attr.min_rnr_timer, attr.ah_attr.grh.traffic_class,
                              attr.ah_attr.grh.sgid_index));
    ASSERT_EQ(0, query(b, IBV_QPS_RTS));
    EXPECT_EQ(std::make_tuple(port().attr.local_ca_ack_delay, 6, 3),
              std::make_tuple(attr.timeout, attr.retry_cnt, attr.rnr_retry));

    b.reads = 2;
    b.accept();
    a.finish_dial();
    ASSERT_EQ(0, query(a, IBV_QPS_RTS));
    EXPECT_EQ(std::make_tuple(timeout, 2), std::make_tuple(attr.timeout, attr.max_rd_atomic));
    ASSERT_EQ(0, rdma_disconnect(a.id));
    EXPECT_EQ(-1, query(a, IBV_QPS_RTR));
}

TEST_F(cm, disconnect_reaches_both_ends)
{
    connect(a, b);
    ASSERT_EQ(0, b.post_receive(0, {b.sge(0, 8)}));
    ASSERT_EQ(0, rdma_disconnect(a.id));
    b.expect_event(RDMA_CM_EVENT_DISCONNECTED);
    if (is_iwarp()) {
        EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, b.completion().status);
    } else {
        /* It waits for the answer, and leaves alone the queue pairs that rdmacm does not own. */
        EXPECT_FALSE(is_readable(a.channel->fd));
        EXPECT_EQ(IBV_WC_SUCCESS, a.run(write_to(b), {a.sge(0, 8)}));
    }
    EXPECT_EQ(0, rdma_disconnect(b.id));
    a.expect_event(RDMA_CM_EVENT_DISCONNECTED);
}

TEST_F(cm, destroyed_id_disconnects)
{
    connect(a, b);
    b.destroy_id();
    EXPECT_EQ(a.id, a.expect_event(RDMA_CM_EVENT_DISCONNECTED).id);
}

TEST_F(cm, killed_peer_disconnects)
{
    remote_target target;

    target.connect_from(a);
    ASSERT_EQ(0, a.post_receive(0, {a.sge(0, 8)}));
    target.process.kill();
    a.expect_event(RDMA_CM_EVENT_DISCONNECTED);
    EXPECT_TRUE(is_iwarp() ? a.completion().status == IBV_WC_WR_FLUSH_ERR : a.has_no_completion());
}

TEST_F(cm, number_in_use_is_stale_and_ends_the_older_connection)
{
    SKIP_UNLESS(!is_iwarp());
    side second;

    connect(a, b);
    second.announced_qpn = a.qp->qp_num;
    second.dial(b.listener->route.addr.src_storage);
    EXPECT_EQ(10, second.expect_event(RDMA_CM_EVENT_REJECTED).status);
    a.expect_event(RDMA_CM_EVENT_DISCONNECTED);
}

TEST_F(cm, iwarp_needs_a_real_queue_pair)
{
    SKIP_UNLESS(is_iwarp());
    a.resolve(b.listen());
    a.announced_qpn = 0xabcde;
    rdma_conn_param param = a.parameters("");
    EXPECT_EQ(-1, rdma_connect(a.id, &param));
    EXPECT_EQ(EINVAL, errno);
}

TEST_F(cm, own_queue_pairs_are_moved_by_the_library)
{
    auto create = [](side &owner) {
        ibv_qp_init_attr_ex attr = owner.qp_attributes();
        REQUIRE(rdma_create_qp_ex(owner.id, &attr) == 0);
        owner.qp = owner.id->qp;
    };

    a.resolve(b.listen());
    create(a);
    ASSERT_EQ(0, rdma_connect(a.id, nullptr));
    b.take_request();
    create(b);
    ASSERT_EQ(0, b.post_receive(0, {b.sge(0, 8)}));
    ASSERT_EQ(0, rdma_accept(b.id, nullptr));
    a.expect_event(RDMA_CM_EVENT_ESTABLISHED);
    b.expect_event(RDMA_CM_EVENT_ESTABLISHED);
    b.put(0, "read");
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(read_from(b), {a.sge(0, 4)}));
    EXPECT_EQ("read", a.get(0, 4));
    ASSERT_EQ(0, rdma_disconnect(b.id));
    EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, b.completion().status);
}

TEST_F(cm, migration_takes_unread_events_along)
{
    rdma_cm_event *event = nullptr;

    connect(a, b);
    b.destroy_id();
    ASSERT_TRUE(eventually([&] { return is_readable(a.channel->fd); }));
    ASSERT_EQ(0, rdma_migrate_id(a.id, b.channel));
    set_nonblocking(a.channel->fd);
    EXPECT_EQ(-1, rdma_get_cm_event(a.channel, &event));
    EXPECT_EQ(EAGAIN, errno);
    EXPECT_EQ(a.id, b.expect_event(RDMA_CM_EVENT_DISCONNECTED).id);
    a.destroy_id();
}

TEST_F(cm, destroyed_id_takes_its_events_with_it)
{
    sockaddr_storage address = port().address;

    a.id = a.new_id();
    ASSERT_EQ(0, rdma_resolve_addr(a.id, nullptr, reinterpret_cast<sockaddr *>(&address), 5000));
    ASSERT_TRUE(eventually([&] { return is_readable(a.channel->fd); }));
    a.destroy_id();
    EXPECT_FALSE(is_readable(a.channel->fd));
}
