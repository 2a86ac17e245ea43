/* Servers that fail, lie or come back late. */
#include "fixture.h"

namespace client_tests
{

static web_reply claim_count(const std::string &count)
{
    return {200, {{"x-amz-rdma-reply", "200"}, {"x-amz-rdma-bytes-transferred", count}}};
}

TEST_F(s3_client, a_get_that_proves_nothing_is_done_again)
{
    server.acts_as = manner::VERSITYGW; /* which has no checksum to give the lie away */
    server.store("/b/k", pattern(5000));
    for (const web_reply &reply :
         {web_reply{200}, web_reply{200, {{"x-amz-rdma-reply", "200"}}}, claim_count("4999"),
          claim_count("5001"), claim_count("+5000"), web_reply{200, {}, "short"},
          web_reply{200,
                    {{"x-amz-rdma-reply", "500"}, {"x-amz-rdma-bytes-transferred", "5000"}}}}) {
        skipped_seconds += 61;
        answer_tokens(1, [&](auto &) { return reply; });
        EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, get(5000).via);
        EXPECT_BYTES(pattern(5000), got);
    }
}

TEST_F(s3_client, a_checksum_shows_a_transfer_that_never_was)
{
    server.store("/b/k", pattern(5000));
    EXPECT_TRUE(get(5000).is_verified);
    server.store("/b/k", pattern(5000, 2));
    answer_tokens(1, [](auto &) { return claim_count("5000"); });
    EXPECT_EQ(OUTCOME(VERIFY_FAILED), get(5000).outcome);
}

TEST_F(s3_client, a_range_with_a_wrong_checksum_is_fetched_again)
{
    params.rdma = UCP_OBJRDMA_S3_RDMA_REQUIRE;
    server.store("/b/k", pattern(5000));
    answer_tokens(1, [](auto &) {
        web_reply reply = claim_count("5000");

        reply.headers["x-amz-rdma-checksum"] = "CRC32C " + crc32c_text(pattern(5000));
        return reply;
    });
    EXPECT_EQ(5000u, get(5000).rdma_bytes);
    EXPECT_BYTES(pattern(5000), got);
}

TEST_F(s3_client, a_short_part_is_never_completed)
{
    params.rdma = UCP_OBJRDMA_S3_RDMA_REQUIRE;
    answer_tokens(100, [](auto &) { return claim_count("1"); });
    EXPECT_EQ(OUTCOME(VERIFY_FAILED), put(pattern(2 * PART)).outcome);
    WAIT_UNTIL(server.uploads.empty());
    EXPECT_TRUE(server.history.empty());
}

enum class memory {
    BUFFER,
    SMALL_BUFFER, /* goes through the pool, as a stream does */
    PIN
};

/* The status of the first answer, the memory, and the mode. */
class late_server
    : public s3_client,
      public testing::WithParamInterface<std::tuple<unsigned, memory, ucp_objrdma_s3_rdma_t>>
{
};

TEST_P(late_server, cannot_reach_the_window_of_a_retry)
{
    const auto [status, kind, mode] = GetParam();
    const size_t size = kind == memory::SMALL_BUFFER ? 1000 : PART;
    std::string first_token;
    unsigned retries = 0;

    params.rdma = mode;
    server.store("/b/k", pattern(size));
    server.intercept = [&,
                        status = status](const web_request &request) -> std::optional<web_reply> {
        if (request.method == "HEAD") {
            return std::nullopt;
        }
        if (first_token.empty()) {
            first_token = request.token();
            skipped_seconds += status == web_reply::SILENCE ? 2 * base.timeout : 0;
            return s3_error(status, "RDMATransferFailed");
        }
        ++retries;
        EXPECT_NE(first_token, request.token());
        EXPECT_FALSE(server.holder().write(first_token, pattern(size, 5)));
        return std::nullopt;
    };

    got = zeros(size);
    ucp_objrdma_request_params_t request = with(got);
    if (kind == memory::PIN) {
        ucp_objrdma_window_params_t window = {};

        window.field_mask = UCP_OBJRDMA_WINDOW_FIELD_ADDRESS | UCP_OBJRDMA_WINDOW_FIELD_LENGTH |
                            UCP_OBJRDMA_WINDOW_FIELD_ACCESS;
        window.address = got.data();
        window.length = size;
        window.access = UCP_OBJRDMA_ACCESS_WRITE;
        ASSERT_EQ(UCS_OK, ucp_objrdma_client_pin(client(), &window, &request.pin));
        request.field_mask ^= UCP_OBJRDMA_REQUEST_FIELD_BUFFER | UCP_OBJRDMA_REQUEST_FIELD_PIN;
    }

    const ending end = run(ucp_objrdma_object_get, request);
    const bool gives_up = status == web_reply::SILENCE && mode == UCP_OBJRDMA_S3_RDMA_REQUIRE;

    EXPECT_FALSE(server.holder().write(first_token, pattern(size, 5)));
    EXPECT_EQ(gives_up ? OUTCOME(TIMED_OUT) : OUTCOME(DONE), end.outcome) << end.message;
    EXPECT_EQ(gives_up ? 0u : 1u, retries);
    EXPECT_BYTES(gives_up ? zeros(size) : pattern(size), got);
}

INSTANTIATE_TEST_SUITE_P(
    each, late_server,
    testing::Combine(testing::Values<unsigned>(web_reply::SILENCE, web_reply::HANG_UP, 500),
                     testing::Values(memory::BUFFER, memory::SMALL_BUFFER, memory::PIN),
                     testing::Values(UCP_OBJRDMA_S3_RDMA_AUTO, UCP_OBJRDMA_S3_RDMA_REQUIRE)));

TEST_F(s3_client, a_cancel_closes_the_windows_and_aborts_the_upload)
{
    bytes data = pattern(2 * PART);

    answer_tokens(2, [](auto &) { return web_reply{web_reply::SILENCE}; });

    ucp_objrdma_request_h request = start(ucp_objrdma_object_put, with(data));
    WAIT_UNTIL(server.requests.size() == 3);
    EXPECT_TRUE(server.holder().read(server.requests[1].token()));
    ucp_objrdma_request_cancel(request);
    EXPECT_FALSE(server.holder().read(server.requests[1].token()));
    EXPECT_EQ(OUTCOME(CANCELED), finish(request).outcome);
    WAIT_UNTIL(server.uploads.empty());
}

TEST_F(s3_client, an_upload_that_is_created_after_the_cancel_is_aborted_too)
{
    bytes data = pattern(2 * PART);
    ucp_objrdma_request_h request = start(ucp_objrdma_object_put, with(data));

    server.intercept = [&](auto &) {
        ucp_objrdma_request_cancel(request);
        return std::nullopt;
    };
    WAIT_UNTIL(server.trace() == "create abort");
}

TEST_F(s3_client, an_error_after_a_200_fails_the_upload)
{
    for (const web_reply &reply : {s3_error(200, "InvalidPart"), web_reply{200, {}, "   "}}) {
        server.intercept = [&](const web_request &request) {
            return request.body.find("<Complete") == 0 ? std::optional(reply) : std::nullopt;
        };
        EXPECT_EQ(OUTCOME(BAD_MESSAGE), put(pattern(2 * PART)).outcome);
        WAIT_UNTIL(server.uploads.empty());
    }
}

class replaced_object : public s3_client, public testing::WithParamInterface<manner>
{
};

TEST_P(replaced_object, is_never_read_half_and_half)
{
    ucp_objrdma_request_params_t request;

    server.acts_as = GetParam();
    server.store("/b/k", pattern(3 * PART));
    server.intercept = [&](const web_request &) {
        if (server.requests.size() == 3) {
            server.store("/b/k", pattern(3 * PART, server.history.size() + 1));
        }
        return std::nullopt;
    };

    const ending end = get(3 * PART);
    EXPECT_EQ("", end.message);
    EXPECT_BYTES(pattern(3 * PART, 2), got);

    server.requests.clear();
    request = with(got);
    request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_VERSION;
    request.version = end.info.version;

    const ending failed = run(ucp_objrdma_object_get, request);
    EXPECT_EQ(OUTCOME(CHANGED), failed.outcome);
    EXPECT_SAYS("replaced", failed.message);
}

INSTANTIATE_TEST_SUITE_P(each, replaced_object,
                         testing::Values(manner::FAITHFUL, manner::ELBENCHO, manner::SEAWEEDFS));

TEST_F(s3_client, a_server_that_ignores_ranges_fails_the_get)
{
    params.rdma = UCP_OBJRDMA_S3_RDMA_OFF;
    server.store("/b/k", pattern(2 * PART));
    server.intercept = [&](web_request request) {
        request.headers.erase("range");
        return server.act(request);
    };
    EXPECT_EQ(OUTCOME(VERIFY_FAILED), get(2 * PART).outcome);
}

TEST_F(s3_client, passing_failures_are_retried_and_lasting_ones_named)
{
    unsigned failures = 2;

    params.rdma = UCP_OBJRDMA_S3_RDMA_OFF;
    server.intercept = [&](auto &) {
        return failures-- > 0 ? std::optional(s3_error(500, "InternalError")) : std::nullopt;
    };
    EXPECT_EQ("", put("bytes").message);
    failures = 3;
    EXPECT_SAYS("answered 500 InternalError: as told", put("other").message);

    server.intercept = [](auto &) { return s3_error(403, "RequestTimeTooSkewed"); };
    EXPECT_SAYS("RequestTimeTooSkewed", get(5).message) << "which a HEAD cannot say";
    server.intercept = [](auto &) { return web_reply{301, {{"x-amz-bucket-region", "eu-x-1"}}}; };
    EXPECT_SAYS("the bucket is in the region eu-x-1", get(5).message);
    server.intercept = [](auto &) { return s3_error(400, "A&#10;B"); };
    EXPECT_SAYS("A\\x0aB", put("bytes").message);
}

TEST_F(s3_client, a_deadline_ends_a_request)
{
    ucp_objrdma_request_params_t request = named();

    request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_DEADLINE;
    request.deadline = 100;
    server.intercept = [&](auto &) {
        skipped_seconds += 101;
        return web_reply{web_reply::SILENCE};
    };
    EXPECT_SAYS("passed its deadline", run(ucp_objrdma_object_stat, request).message);
}

TEST_F(s3_client, the_start_of_an_object_does_not_pass_for_a_later_range)
{
    server.acts_as = manner::VERSITYGW;
    server.store("/b/k", pattern(2 * PART));
    answer_tokens(2, [&](const web_request &request) {
        EXPECT_TRUE(server.holder().write(request.token(), pattern(2 * PART).substr(0, PART)));
        return claim_count(std::to_string(PART));
    });
    EXPECT_EQ("", get(2 * PART).message);
    EXPECT_BYTES(pattern(2 * PART), got);
}

TEST_F(s3_client, an_object_with_no_etag_is_not_read_half_and_half)
{
    for (const size_t new_size : {3 * PART, 4 * PART}) {
        server.acts_as = manner::ELBENCHO;
        server.requests.clear();
        server.store("/b/k", pattern(3 * PART));
        server.intercept = [&](const web_request &request) {
            const bool is_replaced = server.requests.size() >= 3;

            server.objects["/b/k"] = is_replaced ? pattern(new_size, 2) : pattern(3 * PART);

            web_reply reply = server.act(request);
            reply.headers.erase("ETag");
            reply.headers["Last-Modified"] = (is_replaced && new_size == 3 * PART)
                                                 ? "Tue, 02 Jan 2024 00:00:00 GMT"
                                                 : "Mon, 01 Jan 2024 00:00:00 GMT";
            return reply;
        };
        EXPECT_EQ("", get(new_size).message);
        EXPECT_BYTES(pattern(new_size, 2), got);
    }
}

} // namespace client_tests
