/* Our client, against a server that the test plays, and that may lie. */
#include "parties.h"

#include <optional>

namespace hipobj_tests
{

class hipobj_client : public pairing_test
{
protected:
    static constexpr size_t SIZE = 5000;

    void TearDown() override
    {
        client.reset();
        server.reset();
        pairing_test::TearDown();
    }

    /* Starts an exchange, and returns PREPARE's reply as a server with no additions gives it. */
    fields begin(bool is_put, const char *target = "/b/k")
    {
        hipobj_offer_t offer{};
        fields headers;

        client.reset();
        data = is_put ? pattern(SIZE) : zeros(SIZE);
        client.emplace(pairing, is_put ? put_order(target, data) : get_order(target, data));
        const fields request = client->request(HIPOBJ_PREPARE_PATH);
        require(hipobj_parse_prepare(request.headers(), &prepare) == UCS_OK, "parsing PREPARE");

        server.emplace(pairing, is_put ? zeros(SIZE) : pattern(SIZE),
                       is_put ? UCP_OBJRDMA_ACCESS_WRITE : UCP_OBJRDMA_ACCESS_READ);
        offer.session.bytes[0] = 0xab;
        offer.end = server->own;
        offer.end.mtu = 0;
        offer.buffer = server->buffer();
        hipobj_write_offer(&offer, &headers);
        return headers;
    }

    /* Goes on until the server has had READY and has paired. */
    void pair(bool is_put)
    {
        const fields offer = begin(is_put);

        client->take({200, offer, "", ""});
        const fields request = client->request(HIPOBJ_READY_PATH);
        require(hipobj_parse_ready(request.headers(), &ready) == UCS_OK, "parsing READY");
        server->connect(prepare.end);
    }

    void send_object()
    {
        pair(false);
        server->write(ready.buffer, SIZE, prepare.cookie);
    }

    fields receipt() const
    {
        const hipobj_receipt_t done{prepare.cookie, SIZE, "\"tag\"", "v7", {}, false};
        fields headers;

        hipobj_write_receipt(&done, &headers);
        return headers;
    }

    void finish(const fields &headers)
    {
        client->take({200, headers, "", ""});
        client->run_until([&] { return client->step != HIPOBJ_TRANSFERRING; });
    }

    /* The client's queue pair and region are gone before its CANCEL is. */
    void expect_cancel()
    {
        EXPECT_EQ(nullptr, client->pair.qp);
        EXPECT_FALSE(hipobj_exchange_has_ended(&*client));
        EXPECT_EQ("ab" + std::string(30, '0'),
                  client->request(HIPOBJ_CANCEL_PATH)["x-amz-rdma-session"]);
        client->take({404, fields(), "", ""});
        EXPECT_TRUE(hipobj_exchange_has_ended(&*client));
    }

    bytes data;
    std::optional<exchange> client;
    std::optional<raw_pair> server;
    hipobj_prepare_t prepare{};
    hipobj_ready_t ready{};
};

TEST_F(hipobj_client, puts_with_one_write_that_carries_the_cookie)
{
    const nic::growth writes("rdma_writes");

    pair(true);
    client->run_until([&] { return client->has_completion; });
    const objrdma_pair_event_t event = server->await();
    EXPECT_EQ(prepare.cookie, event.immediate);
    EXPECT_EQ(SIZE, event.length);
    EXPECT_EQ(data, server->data);
    EXPECT_EQ(nic::is_soft() ? 1 : 0, writes());

    EXPECT_FALSE(hipobj_exchange_has_ended(&*client));
    finish(receipt());
    EXPECT_OUTCOME(DONE, *client);
    EXPECT_STREQ("\"tag\"", client->result.etag);
    EXPECT_STREQ("v7", client->result.version_id);
}

TEST_F(hipobj_client, gets_from_a_server_that_gives_no_checksum)
{
    send_object();
    finish(receipt());
    EXPECT_OUTCOME(DONE, *client);
    EXPECT_EQ(pattern(SIZE), data);
}

TEST_F(hipobj_client, refuses_a_write_with_another_cookie)
{
    pair(false);
    server->write(ready.buffer, SIZE, prepare.cookie ^ 1);
    client->run_until([&] { return client->step != HIPOBJ_TRANSFERRING; });
    EXPECT_OUTCOME(VERIFY_FAILED, *client);
    expect_cancel();
}

TEST_F(hipobj_client, refuses_a_receipt_that_proves_nothing)
{
    const std::pair<const char *, const char *> lies[] = {{"x-amz-rdma-cookie", "00000001"},
                                                          {"x-amz-rdma-cookie", ""},
                                                          {"x-amz-rdma-bytes-transferred", "4999"},
                                                          {"x-amz-rdma-bytes-transferred", ""},
                                                          {"x-amz-rdma-protocol", ""},
                                                          {"x-amz-rdma-checksum", "CRC64NVME x"}};

    for (const auto &[name, value] : lies) {
        send_object();
        finish(receipt().with(name, value));
        EXPECT_OUTCOME(VERIFY_FAILED, *client) << name;
        expect_cancel();
    }
}

TEST_F(hipobj_client, finds_a_short_get_by_its_checksum)
{
    fields headers;
    s3_digest_t digest;

    pair(false);
    server->write(ready.buffer, SIZE - 1, prepare.cookie);
    ASSERT_TRUE(s3_digest_compute(S3_CHECKSUM_CRC64NVME, server->data.data(), SIZE, &digest));
    headers = receipt();
    hipobj_write_checksum(&headers, "x-amz-rdma-checksum", &digest);
    finish(headers);
    EXPECT_OUTCOME(VERIFY_FAILED, *client);
}

TEST_F(hipobj_client, does_not_pass_off_old_bytes_when_nothing_was_written)
{
    for (const bool is_put : {false, true}) {
        pair(is_put);
        client->take({200, receipt(), "", ""});
        client->wake_at = 0; /* the wait for its completion is over */
        client->turn(0);
        EXPECT_OUTCOME(VERIFY_FAILED, *client);
        expect_cancel();
    }
}

TEST_F(hipobj_client, keeps_a_late_write_out_after_an_abort)
{
    give_up_early();
    pair(false);
    hipobj_exchange_abort(&*client, OBJRDMA_OUTCOME(TIMED_OUT), "too slow");
    EXPECT_NE(OBJRDMA_PAIR_WRITTEN, server->write(ready.buffer, SIZE, prepare.cookie).kind);
    EXPECT_EQ(zeros(SIZE), data);
    client->take({200, receipt(), "", ""}); /* READY's, and too late */
    EXPECT_OUTCOME(TIMED_OUT, *client);
    expect_cancel();
}

TEST_F(hipobj_client, cancels_when_its_write_fails)
{
    pair(true);
    ASSERT_EQ(UCS_OK, objrdma_pair_unpin(&*server));
    client->run_until([&] { return client->step != HIPOBJ_TRANSFERRING; });
    EXPECT_OUTCOME(WIRE_FAILED, *client);
    expect_cancel();
}

TEST_F(hipobj_client, sends_no_part_or_escaped_key_to_a_server_that_takes_names_literally)
{
    const nic::growth writes("rdma_writes");

    for (const char *target : {"/b/k?partNumber=1&uploadId=x", "/b/a%20b"}) {
        const fields offer = begin(true, target);
        client->take({200, offer, "", ""});
        EXPECT_OUTCOME(UNSUPPORTED, *client);
        expect_cancel();

        const fields better = begin(true, target).with("x-amz-rdma-capabilities", "other, MP");
        client->take({200, better, "", ""});
        EXPECT_EQ(HIPOBJ_TRANSFERRING, client->step);
    }
    EXPECT_EQ(0, writes());
}

TEST_F(hipobj_client, cancels_a_session_whose_offer_is_of_no_use)
{
    for (const char *name : {"x-amz-rdma-qpn", "x-amz-rdma-reply", "x-amz-rdma-mr-rkey"}) {
        const fields offer = begin(true).with(name, "");

        client->take({200, offer, "", ""});
        EXPECT_OUTCOME(UNSUPPORTED, *client);
        EXPECT_HAS(name, client->result.failure.message);
        expect_cancel();
    }
}

TEST_F(hipobj_client, names_the_outcome_of_each_refusal_of_prepare)
{
    const fields speaks("x-amz-rdma-protocol: hipobj-rc-v2");
    const std::pair<reply, ucp_objrdma_outcome_t> refusals[] = {
        {{0, fields(), "", "refused"}, OBJRDMA_OUTCOME(UNREACHABLE)},
        {{200, fields(), "", ""}, OBJRDMA_OUTCOME(UNSUPPORTED)},
        {{400, fields(), "InvalidBucketName", ""}, OBJRDMA_OUTCOME(UNSUPPORTED)},
        {{404, fields(), "NoSuchBucket", ""}, OBJRDMA_OUTCOME(UNSUPPORTED)},
        {{501, speaks, "", ""}, OBJRDMA_OUTCOME(UNSUPPORTED)},
        {{403, speaks, "", ""}, OBJRDMA_OUTCOME(DENIED)},
        {{404, speaks, "", ""}, OBJRDMA_OUTCOME(NOT_FOUND)},
        {{413, fields(), "", ""}, OBJRDMA_OUTCOME(TOO_LARGE)},
        {{416, fields(), "", ""}, OBJRDMA_OUTCOME(BAD_RANGE)},
        {{429, fields(), "", ""}, OBJRDMA_OUTCOME(BUSY)},
        {{503, fields(), "", ""}, OBJRDMA_OUTCOME(BUSY)}};

    for (const auto &[answer, outcome] : refusals) {
        begin(false);
        client->take(answer);
        EXPECT_EQ(outcome, client->result.failure.outcome) << answer.status;
        EXPECT_TRUE(hipobj_exchange_has_ended(&*client));
    }
}

TEST_F(hipobj_client, names_the_outcome_of_each_refusal_of_ready)
{
    const std::pair<reply, ucp_objrdma_outcome_t> refusals[] = {
        {{0, fields(), "", "reset"}, OBJRDMA_OUTCOME(WIRE_FAILED)},
        {{403, fields(), "", ""}, OBJRDMA_OUTCOME(DENIED)},
        {{408, fields(), "", ""}, OBJRDMA_OUTCOME(TIMED_OUT)},
        {{409, fields(), "", ""}, OBJRDMA_OUTCOME(WIRE_FAILED)},
        {{503, fields(), "", ""}, OBJRDMA_OUTCOME(BUSY)},
        {{500, fields(), HIPOBJ_VERIFY_FAILED_CODE, ""}, OBJRDMA_OUTCOME(VERIFY_FAILED)},
        {{500, fields(), "", ""}, OBJRDMA_OUTCOME(WIRE_FAILED)},
        {{502, fields(), "", ""}, OBJRDMA_OUTCOME(WIRE_FAILED)}};

    for (const auto &[answer, outcome] : refusals) {
        pair(false);
        client->take(answer);
        EXPECT_EQ(outcome, client->result.failure.outcome) << answer.status;
        expect_cancel();
    }
}

TEST_F(hipobj_client, refuses_more_than_one_exchange_can_move)
{
    for (const bool is_put : {false, true}) {
        hipobj_order_t order = put_order("/b/k", data);

        order.is_put = is_put;
        order.memory.length = hipobj_largest(pairing, is_put) + 1;
        const exchange large(pairing, order);
        EXPECT_OUTCOME(TOO_LARGE, large);
        EXPECT_NE(nullptr, strstr(large.result.failure.message,
                                  std::to_string(order.memory.length - 1).c_str()));
        EXPECT_TRUE(hipobj_exchange_has_ended(&large));
    }
}

} // namespace hipobj_tests
