/* The gateway's side, over HTTP: with our client, and with one that misbehaves. */
#include "served.h"

namespace hipobj_tests
{

#define EXPECT_REPLY(expected_status, expected_code, answer)                                       \
    do {                                                                                           \
        const reply got = (answer);                                                                \
        EXPECT_EQ(unsigned(expected_status), got.status) << got.message;                           \
        EXPECT_EQ(expected_code, got.code) << got.message;                                         \
    } while (0)

/* A client that takes each step by hand. */
class by_hand
{
public:
    static constexpr uint32_t COOKIE = 0x1a2b3c4d;

    by_hand(objrdma_pairing_t *pairing, bool is_put, size_t size)
        : pair(pairing, is_put ? pattern(size, 2) : zeros(size),
               is_put ? UCP_OBJRDMA_ACCESS_READ : UCP_OBJRDMA_ACCESS_WRITE)
    {
        const hipobj_prepare_t message{is_put, "/bucket/key", size, 0, COOKIE, pair.own, {}};

        hipobj_write_prepare(&message, &prepare);
    }

    void take_offer(const reply &answer)
    {
        require(hipobj_parse_offer(answer.headers.headers(), &offer) == UCS_OK,
                "PREPARE: " + answer.message);

        const hipobj_ready_t message{offer.session, COOKIE, pair.own.qp_number, pair.buffer()};
        hipobj_write_ready(&message, &ready);
        hipobj_write_cancel(&offer.session, &cancel);
    }

    void write(uint32_t cookie = COOKIE, size_t missing = 0)
    {
        pair.write(offer.buffer, pair.data.size() - missing, cookie);
    }

    raw_pair pair;
    hipobj_offer_t offer{};
    fields prepare, ready, cancel;
};

class hipobj_gateway : public served_test
{
protected:
    static constexpr size_t SIZE = 5000;
    static constexpr bool PUT = true, GET = false;

    void serve(const hipobj_server_params_t &limits = {0, 0, 3600, 3600},
               const char *networks = nullptr)
    {
        start(limits, networks);
        store("key", old);
    }

    /* Its session is prepared, and its own side paired unless the test says otherwise. */
    std::unique_ptr<by_hand> prepared(bool is_put, bool pairs = true, size_t size = SIZE)
    {
        auto client = std::make_unique<by_hand>(pairing, is_put, size);

        client->take_offer(post(HIPOBJ_PREPARE_PATH, client->prepare));
        if (pairs) {
            client->pair.connect(client->offer.end);
        }
        return client;
    }

    reply prepare_with(bool is_put, const std::string &name, const std::string &value)
    {
        return post(HIPOBJ_PREPARE_PATH, by_hand(pairing, is_put, SIZE).prepare.with(name, value));
    }

    /* Of two equal READYs one is refused, which proves that the other one is being served. */
    std::unique_ptr<call> begin_ready(const by_hand &client)
    {
        auto first = send(HIPOBJ_READY_PATH, client.ready);
        auto second = send(HIPOBJ_READY_PATH, client.ready);

        WAIT_UNTIL(first->has_ended() || second->has_ended());
        if (first->has_ended()) {
            std::swap(first, second);
        }
        EXPECT_REPLY(409, "SessionInUse", second->wait());
        return first;
    }

    void expect_no_trace()
    {
        WAIT_UNTIL(metric("sessions") == 0);
        EXPECT_EQ(0u, metric("staging_bytes"));
        EXPECT_EQ("", difference(old, stored("key")));
    }

    const bytes old = pattern(SIZE);
};

TEST_F(hipobj_gateway, moves_objects_and_ranges_by_rdma)
{
    serve({0, MIB, 3600, 3600}); /* so a get goes in chunks of 128 KiB */
    for (const size_t size : {size_t(1), 128 * KIB, 128 * KIB + 1, 700 * KIB + 3}) {
        const nic::growth written("rdma_write_bytes");
        bytes data = pattern(size, size), whole = zeros(size), rest = zeros(size - size / 3);
        exchange put(pairing, put_order("/bucket/a%20%3Cb%3E", data));
        exchange get(pairing, get_order("/bucket/a%20%3Cb%3E", whole));
        exchange range(pairing, get_order("/bucket/a%20%3Cb%3E", rest, size / 3));

        for (exchange *client : {&put, &get, &range}) {
            run(*client);
            EXPECT_OUTCOME(DONE, *client);
            EXPECT_STREQ(put.result.etag, client->result.etag);
        }
        EXPECT_STRNE("", put.result.etag);
        EXPECT_EQ("", difference(data, stored("a%20%3Cb%3E")));
        EXPECT_EQ("", difference(data, whole));
        EXPECT_EQ("", difference(data.substr(size / 3), rest));
        EXPECT_EQ(nic::is_soft() ? int64_t(2 * size + rest.size()) : 0, written());
    }
    expect_no_trace();
}

TEST_F(hipobj_gateway, gets_more_than_it_can_stage_but_puts_no_more)
{
    bytes large = pattern(64 * KIB + 1), room = zeros(large.size());

    serve({0, 64 * KIB, 3600, 3600});
    exchange put(pairing, put_order("/bucket/key", large));
    run(put);
    EXPECT_OUTCOME(TOO_LARGE, put);
    const by_hand client(pairing, PUT, large.size());
    EXPECT_EQ("65536", post(HIPOBJ_PREPARE_PATH, client.prepare).headers[HIPOBJ_MAX_SIZE_HEADER]);

    store("large", large);
    exchange get(pairing, get_order("/bucket/large", room));
    run(get);
    EXPECT_OUTCOME(DONE, get);
    EXPECT_EQ("", difference(large, room));
    expect_no_trace();
}

TEST_F(hipobj_gateway, refuses_a_bad_prepare)
{
    serve();
    EXPECT_REPLY(400, "InvalidArgument", prepare_with(PUT, "x-amz-rdma-psn", "000000"));
    EXPECT_REPLY(400, "InvalidArgument", prepare_with(PUT, "x-amz-rdma-target", "/bucket/"));
    EXPECT_REPLY(404, "NoSuchBucket", prepare_with(PUT, "x-amz-rdma-target", "/none/key"));
    EXPECT_REPLY(404, "NoSuchKey", prepare_with(GET, "x-amz-rdma-target", "/bucket/none"));
    EXPECT_REPLY(501, "NotImplemented",
                 prepare_with(GET, "x-amz-rdma-target", "/bucket/key?versionId=1"));
    EXPECT_REPLY(413, "EntityTooLarge", prepare_with(GET, "x-amz-rdma-size", "2147483648"));
    EXPECT_REPLY(416, "InvalidRange", prepare_with(GET, "x-amz-rdma-offset", "1"));
    EXPECT_REPLY(416, "InvalidRange",
                 prepare_with(GET, "x-amz-rdma-offset", "18446744073709551615"));

    const reply other = prepare_with(PUT, "x-amz-rdma-protocol", "hipobj-rc-v9");
    EXPECT_EQ(501u, other.status);
    EXPECT_EQ("unsupported", other.headers["x-amz-rdma-protocol-status"]);
    expect_no_trace();
}

TEST_F(hipobj_gateway, pairs_with_no_one_outside_its_networks)
{
    serve({0, 0, 3600, 3600}, "203.0.113.0/24");
    for (const reply &answer : {prepare_with(PUT, "x-amz-rdma-offset", "0"),
                                prepare_with(PUT, "x-amz-rdma-token", std::string(88, '0'))}) {
        EXPECT_EQ(501u, answer.status);
        EXPECT_HAS("networks", answer.message);
    }
    expect_no_trace();
}

TEST_F(hipobj_gateway, pairs_on_ready_after_an_empty_token)
{
    serve();
    by_hand client(pairing, GET, SIZE);

    client.take_offer(prepare_with(GET, "x-amz-rdma-token", std::string(88, '0')));
    EXPECT_FALSE(client.offer.is_paired);
    client.pair.connect(client.offer.end);
    EXPECT_REPLY(200, "", post(HIPOBJ_READY_PATH, client.ready));
    EXPECT_EQ(old, client.pair.data);
}

TEST_F(hipobj_gateway, leaves_the_session_alone_for_a_wrong_ready)
{
    serve();
    const auto client = prepared(GET);
    const fields &ready = client->ready;

    EXPECT_REPLY(403, "AccessDenied",
                 post(HIPOBJ_READY_PATH, ready.with("x-amz-rdma-cookie", "1a2b3c4e")));
    EXPECT_REPLY(400, "InvalidArgument", post(HIPOBJ_READY_PATH, ready.with("x-amz-rdma-qpn", "")));
    EXPECT_REPLY(400, "InvalidArgument",
                 post(HIPOBJ_READY_PATH,
                      ready.with("x-amz-rdma-mr-addr", "").with("x-amz-rdma-mr-rkey", "")));
    EXPECT_REPLY(404, "NoSuchSession",
                 post(HIPOBJ_READY_PATH, ready.with("x-amz-rdma-session", std::string(32, '1'))));
    EXPECT_EQ(403u, send(HIPOBJ_READY_PATH, ready, "stranger")->wait().status);
    EXPECT_EQ(403u, send(HIPOBJ_CANCEL_PATH, client->cancel, "stranger")->wait().status);
    EXPECT_EQ(zeros(SIZE), client->pair.data);

    EXPECT_REPLY(200, "", post(HIPOBJ_READY_PATH, ready));
    EXPECT_EQ(old, client->pair.data);
}

TEST_F(hipobj_gateway, takes_no_replayed_ready_or_cookie)
{
    serve();
    const auto first = prepared(PUT);

    first->write();
    EXPECT_REPLY(200, "", post(HIPOBJ_READY_PATH, first->ready));
    store("key", old);
    EXPECT_REPLY(404, "NoSuchSession", post(HIPOBJ_READY_PATH, first->ready));

    by_hand second(pairing, PUT, SIZE);
    second.take_offer(
        post(HIPOBJ_PREPARE_PATH, second.prepare.with("x-amz-rdma-cookie", "00000007")));
    second.pair.connect(second.offer.end);
    second.write(by_hand::COOKIE);
    EXPECT_REPLY(403, "AccessDenied", post(HIPOBJ_READY_PATH, second.ready));
    EXPECT_REPLY(500, HIPOBJ_VERIFY_FAILED_CODE,
                 post(HIPOBJ_READY_PATH, second.ready.with("x-amz-rdma-cookie", "00000007")));
    expect_no_trace();
}

TEST_F(hipobj_gateway, stores_no_short_write)
{
    serve();
    const auto client = prepared(PUT);

    client->write(by_hand::COOKIE, 1);
    EXPECT_REPLY(500, HIPOBJ_VERIFY_FAILED_CODE, post(HIPOBJ_READY_PATH, client->ready));
    expect_no_trace();
}

TEST_F(hipobj_gateway, stores_no_bytes_that_changed_after_their_checksum)
{
    bytes data = pattern(SIZE, 2);

    serve();
    exchange put(pairing, put_order("/bucket/key", data));
    data[77] ^= 1;
    run(put);
    EXPECT_OUTCOME(VERIFY_FAILED, put);
    expect_no_trace();
}

TEST_F(hipobj_gateway, answers_busy_and_lets_the_client_try_again)
{
    give_up_early();
    serve();
    const auto client = prepared(GET, false);

    EXPECT_REPLY(409, "RDMAPeerBusy", post(HIPOBJ_READY_PATH, client->ready));
    client->pair.connect(client->offer.end);
    EXPECT_REPLY(200, "", post(HIPOBJ_READY_PATH, client->ready));
    EXPECT_EQ(by_hand::COOKIE, client->pair.await().immediate);
    EXPECT_EQ(old, client->pair.data);
}

TEST_F(hipobj_gateway, answers_a_failure_on_the_wire)
{
    serve();
    const auto client = prepared(GET);

    ASSERT_EQ(UCS_OK, objrdma_pair_unpin(&client->pair));
    EXPECT_REPLY(500, "RDMATransferFailed", post(HIPOBJ_READY_PATH, client->ready));
    expect_no_trace();
}

TEST_F(hipobj_gateway, times_out_on_a_write_that_never_comes)
{
    serve({0, 0, 3600, 0.05});
    EXPECT_REPLY(408, "RequestTimeout", post(HIPOBJ_READY_PATH, prepared(PUT)->ready));
    expect_no_trace();
}

TEST_F(hipobj_gateway, forgets_a_client_that_vanishes_after_prepare_or_after_its_write)
{
    serve({0, 0, 0.2, 3600});
    give_up_early(); /* for a write that comes after the expiry */
    const auto reader = prepared(GET), writer = prepared(PUT);

    writer->write();
    expect_no_trace();
    EXPECT_EQ(2u, metric("expired_sessions_total"));
    EXPECT_REPLY(404, "NoSuchSession", post(HIPOBJ_READY_PATH, writer->ready));
}

TEST_F(hipobj_gateway, forgets_a_client_that_vanishes_during_a_put)
{
    serve();
    const auto client = prepared(PUT);

    begin_ready(*client).reset();
    expect_no_trace();
}

TEST_F(hipobj_gateway, forgets_a_client_that_vanishes_during_a_get)
{
    NEED_SOFTNIC();
    serve();
    const auto client = prepared(GET);
    const nic::fault stall("write hold after=1000");
    auto ready = begin_ready(*client);

    WAIT_UNTIL(stall.fired());
    ready.reset();
    expect_no_trace();
}

TEST_F(hipobj_gateway, cancels_at_each_step)
{
    serve();
    const auto waiting = prepared(PUT), moving = prepared(PUT);
    const auto ready = begin_ready(*moving);

    waiting->write();
    EXPECT_REPLY(204, "", post(HIPOBJ_CANCEL_PATH, waiting->cancel));
    EXPECT_REPLY(204, "", post(HIPOBJ_CANCEL_PATH, waiting->cancel));
    EXPECT_REPLY(404, "NoSuchSession", post(HIPOBJ_READY_PATH, waiting->ready));
    EXPECT_REPLY(204, "", post(HIPOBJ_CANCEL_PATH, moving->cancel));
    EXPECT_REPLY(409, "SessionCanceled", ready->wait());
    expect_no_trace();
}

TEST_F(hipobj_gateway, refuses_more_sessions_or_staging_until_one_ends)
{
    serve({2, 64 * KIB, 3600, 3600});
    const auto large = prepared(PUT, true, 60 * KIB);
    const reply no_staging = prepare_with(PUT, "x-amz-rdma-offset", "0");
    EXPECT_EQ(503u, no_staging.status);
    EXPECT_HAS("staging", no_staging.message);

    const auto small = prepared(PUT, true, 1);
    const reply no_session = prepare_with(PUT, "x-amz-rdma-size", "1");
    EXPECT_EQ(503u, no_session.status);
    EXPECT_HAS("all 2 sessions", no_session.message);

    post(HIPOBJ_CANCEL_PATH, large->cancel);
    EXPECT_REPLY(200, "", prepare_with(PUT, "x-amz-rdma-offset", "0"));
}

TEST_F(hipobj_gateway, frees_the_session_when_the_device_refuses_a_step)
{
    NEED_SOFTNIC();
    serve();
    const by_hand client(pairing, PUT, SIZE);

    for (const std::string step : {"ibv_alloc_pd", "ibv_create_qp", "ibv_reg_mr", "ibv_post_recv",
                                   "ibv_modify_qp nth=2", "ibv_modify_qp nth=3"}) {
        const nic::fault fault(step + " errno=ENOMEM");

        EXPECT_REPLY(503, "SlowDown", post(HIPOBJ_PREPARE_PATH, client.prepare));
    }
    expect_no_trace();
}

TEST_F(hipobj_gateway, stops_with_sessions_open)
{
    serve();
    const auto waiting = prepared(GET), moving = prepared(PUT);
    const auto ready = begin_ready(*moving);

    stop();
    EXPECT_NE(200u, ready->wait().status);
}

} // namespace hipobj_tests
