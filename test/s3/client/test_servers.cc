/* The client against each kind of server: nothing is ever emptied, and `via` is the truth. */
#include "fixture.h"

#include "common/nic.h"

namespace client_tests
{

class without_rdma
    : public s3_client,
      public testing::WithParamInterface<std::tuple<manner, size_t, ucp_objrdma_dialect_t>>
{
protected:
    without_rdma()
    {
        server.acts_as = std::get<0>(GetParam());
        params.dialect = std::get<2>(GetParam());
    }

    const bytes old = pattern(1000, 7), data = pattern(std::get<1>(GetParam()));
};

TEST_P(without_rdma, auto_replaces_an_object_with_nothing_between)
{
    server.store("/b/k", old);
    EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, put(data).via);
    EXPECT_BYTES(std::vector({old, data}), server.history);
    EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, get(data.size()).via);
    EXPECT_BYTES(data, got);
    EXPECT_EQ(1u, notices.size());
}

TEST_P(without_rdma, auto_never_shows_a_new_object_empty)
{
    const ending end = put(data);

    EXPECT_EQ("", end.message);
    EXPECT_EQ(data.size(), end.http_bytes);
    EXPECT_BYTES(std::vector({data}), server.history);
}

TEST_P(without_rdma, auto_gets_the_objects_bytes_and_not_the_buffers)
{
    server.store("/b/k", data);
    EXPECT_EQ(data.size(), get(data.size()).http_bytes);
    EXPECT_BYTES(data, got);
    EXPECT_EQ(1u, notices.size());
}

TEST_P(without_rdma, require_fails_and_stores_nothing)
{
    params.rdma = UCP_OBJRDMA_S3_RDMA_REQUIRE;
    server.store("/b/k", data);
    EXPECT_NE(OUTCOME(DONE), put(pattern(data.size(), 2)).outcome);
    EXPECT_NE(OUTCOME(DONE), put(data, "new").outcome);
    EXPECT_NE(OUTCOME(DONE), get(data.size()).outcome);
    WAIT_UNTIL(server.uploads.empty());
    EXPECT_BYTES(std::vector({data}), server.history);
}

INSTANTIATE_TEST_SUITE_P(ours, without_rdma,
                         testing::Combine(testing::Values(manner::SEAWEEDFS, manner::MINIO,
                                                          manner::DRAFT_DECLINE,
                                                          manner::ELBENCHO_OFF, manner::CEPH_OFF),
                                          testing::Values(5000, 2 * PART + 1),
                                          testing::Values(UCP_OBJRDMA_DIALECT_OBJRDMA)));
INSTANTIATE_TEST_SUITE_P(
    foreign, without_rdma,
    testing::Combine(testing::Values(manner::SEAWEEDFS), testing::Values(5000, 2 * PART + 1),
                     testing::Values(UCP_OBJRDMA_DIALECT_CUOBJECT, UCP_OBJRDMA_DIALECT_HIPOBJECT)));

class with_rdma : public s3_client, public testing::WithParamInterface<manner>
{
};

TEST_P(with_rdma, every_byte_goes_by_rdma)
{
    const nic::growth read("rdma_read_bytes"), written("rdma_write_bytes");
    size_t total = 0;

    server.acts_as = GetParam();
    params.rdma = UCP_OBJRDMA_S3_RDMA_REQUIRE;
    params.dialect = UCP_OBJRDMA_DIALECT_CUOBJECT;
    for (const size_t size : {size_t(1), PART, 5 * PART + 3}) {
        EXPECT_EQ(size, put(pattern(size)).rdma_bytes);

        const ending end = get(size);
        EXPECT_EQ(UCP_OBJRDMA_VIA_RDMA, end.via);
        EXPECT_EQ(ucp_objrdma_crc32c(0, got.data(), size), end.crc32c);
        EXPECT_BYTES(pattern(size), got);
        total += size;
    }
    EXPECT_LE(int64_t(total), read());
    EXPECT_EQ(int64_t(total), written());
}

INSTANTIATE_TEST_SUITE_P(each, with_rdma,
                         testing::Values(manner::FAITHFUL, manner::ELBENCHO, manner::AISTOR));

TEST_F(s3_client, a_put_object_has_a_token_only_after_proof)
{
    put("first");
    put("second");
    EXPECT_EQ("GET+ create part+ complete PUT+", server.trace());
}

TEST_F(s3_client, a_byte_of_the_old_object_is_proof)
{
    server.store("/b/k", "old");
    EXPECT_EQ(3u, put("new").rdma_bytes);
    EXPECT_EQ("GET+ PUT+", server.trace());
    EXPECT_EQ("bytes=0-0", server.requests[0].header("range"));

    const web_request &last = server.requests[1];
    EXPECT_EQ("0", last.header("content-length"));
    EXPECT_EQ(S3_UNSIGNED_PAYLOAD, last.header("x-amz-content-sha256"));
    EXPECT_EQ(crc32c_text("new"), last.header("x-amz-checksum-crc32c"));
    EXPECT_SAYS("x-amz-rdma-token", last.header("authorization"));
}

TEST_F(s3_client, an_empty_object_has_no_token)
{
    params.rdma = UCP_OBJRDMA_S3_RDMA_REQUIRE;
    EXPECT_EQ(OUTCOME(DONE), put("").outcome);
    EXPECT_EQ(UCP_OBJRDMA_VIA_UNKNOWN, get(10).via);
    EXPECT_EQ("PUT HEAD", server.trace());
}

TEST_F(s3_client, a_server_that_declines_parts_is_proved_afterwards)
{
    server.acts_as = manner::VERSITYGW;
    EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, put("first").via);
    EXPECT_EQ(UCP_OBJRDMA_VIA_RDMA, put("second", "other").via);
    EXPECT_EQ("GET+ create part+ part complete GET+ PUT+", server.trace());
}

TEST_F(s3_client, mixed_servers_never_see_a_put_object_with_a_token)
{
    params.flags = UCP_OBJRDMA_S3_FLAG_MIXED_SERVERS;
    EXPECT_EQ(UCP_OBJRDMA_VIA_RDMA, put("first").via);
    server.acts_as = manner::SEAWEEDFS;
    EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, put("second").via);
    EXPECT_EQ("create part+ complete create part+ parts part complete", server.trace());
    EXPECT_EQ(std::vector<bytes>({"first", "second"}), server.history);
}

TEST_F(s3_client, an_object_emptied_in_spite_of_proof_is_repaired_and_reported)
{
    params.rdma = UCP_OBJRDMA_S3_RDMA_REQUIRE;
    put("first");
    server.acts_as = manner::SEAWEEDFS;
    server.requests.clear();
    EXPECT_SAYS("had to be stored over HTTP", put("other").message);
    EXPECT_EQ("other", server.objects["/b/k"]);
    EXPECT_EQ("PUT+ HEAD PUT", server.trace());
    ASSERT_EQ(1u, notices.size());
    EXPECT_SAYS("without its bytes", notices[0]);

    server.acts_as = manner::FAITHFUL;
    get(5);
    server.requests.clear();
    put("third");
    EXPECT_EQ("create part+ complete", server.trace()) << "no proof counts any more";
}

TEST_F(s3_client, an_old_object_of_the_same_size_does_not_pass_for_the_new_one)
{
    put("first");
    answer_tokens(1, [](auto &) { return web_reply{200}; });
    EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, put("other").via);
    EXPECT_EQ("other", server.objects["/b/k"]);
}

TEST_F(s3_client, rdma_is_tried_again_after_a_pause)
{
    server.store("/b/k", "bytes");
    server.acts_as = manner::ELBENCHO_OFF;
    get(5);
    server.acts_as = manner::FAITHFUL;
    EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, get(5).via);
    skipped_seconds += 61;
    EXPECT_EQ(UCP_OBJRDMA_VIA_RDMA, get(5).via);
}

TEST_F(s3_client, a_refusal_counts_against_rdma_only_if_http_works)
{
    put("first");
    server.intercept = [](auto &) { return s3_error(400, "InvalidArgument"); };
    EXPECT_SAYS("InvalidArgument", put("bytes", "a//b").message);
    server.intercept = nullptr;
    EXPECT_EQ(UCP_OBJRDMA_VIA_RDMA, put("second").via);
    EXPECT_TRUE(notices.empty());

    answer_tokens(1, [](auto &) { return s3_error(400, "InvalidArgument"); });
    EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, put("third").via);
    EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, put("fourth").via);
    EXPECT_EQ(1u, notices.size());
}

TEST_F(s3_client, one_busy_part_makes_a_mixed_put)
{
    answer_tokens(1, [](auto &) { return s3_error(503, "SlowDown"); });

    const ending end = put(pattern(3 * PART));
    EXPECT_EQ(UCP_OBJRDMA_VIA_MIXED, end.via);
    EXPECT_EQ(PART, end.http_bytes);
    EXPECT_BYTES(pattern(3 * PART), server.objects["/b/k"]);
}

TEST_F(s3_client, off_sends_no_token_and_opens_no_adapter)
{
    const nic::growth calls("calls");

    params.rdma = UCP_OBJRDMA_S3_RDMA_OFF;
    put(pattern(PART + 1));
    get(PART + 1);
    EXPECT_EQ("create part part complete HEAD GET GET", server.trace());
    EXPECT_EQ(0, calls());
    EXPECT_TRUE(notices.empty());
}

TEST_F(s3_client, no_proof_counts_once_a_server_has_ignored_a_token)
{
    server.store("/b/k", "old");
    server.acts_as = manner::SEAWEEDFS;
    EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, get(3).via);
    skipped_seconds += 61;
    server.acts_as = manner::FAITHFUL;
    EXPECT_EQ(UCP_OBJRDMA_VIA_RDMA, get(3).via);
    server.acts_as = manner::SEAWEEDFS;
    EXPECT_EQ("", put("new").message);
    EXPECT_EQ(std::vector<bytes>({"old", "new"}), server.history);
}

static web_reply paired_offer()
{
    return {200,
            {{"x-amz-rdma-protocol", "hipobj-rc-v2"},
             {"x-amz-rdma-session", std::string(32, '1')},
             {"x-amz-rdma-reply", "200:" + std::string(88, '0')},
             {"x-amz-rdma-psn", "000001"},
             {"x-amz-rdma-qpn", "abcde"}}};
}

TEST_F(s3_client, a_server_whose_writes_do_not_arrive_is_not_asked_for_each_range)
{
    unsigned readies = 0;

    params.dialect = UCP_OBJRDMA_DIALECT_HIPOBJECT;
    params.parallel = 1;
    server.store("/b/k", pattern(5 * PART));
    server.intercept = [&](const web_request &request) -> std::optional<web_reply> {
        if (request.path == "/.hipobj-rc/ready") {
            ++readies;
            return s3_error(409, "RDMAPeerBusy");
        }
        return request.method == "POST" ? std::optional(paired_offer()) : std::nullopt;
    };
    EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, get(5 * PART).via);
    EXPECT_EQ(2u, readies);
}

TEST_F(s3_client, a_mixed_server_must_itself_say_that_it_takes_parts)
{
    unsigned offers = 0, readies = 0;

    params.dialect = UCP_OBJRDMA_DIALECT_HIPOBJECT;
    params.flags = UCP_OBJRDMA_S3_FLAG_MIXED_SERVERS;
    params.parallel = 1;
    server.intercept = [&](const web_request &request) -> std::optional<web_reply> {
        readies += request.path == "/.hipobj-rc/ready";
        if (request.path != "/.hipobj-rc/prepare") {
            return std::nullopt;
        }

        /* Only the first takes parts. It names no buffer, so that nothing has to move. */
        web_reply offer = paired_offer();
        offer.headers.merge(offers++ == 0
                                ? names{{"x-amz-rdma-capabilities", "mp"}}
                                : names{{"x-amz-rdma-mr-addr", "1"}, {"x-amz-rdma-mr-rkey", "1"}});
        return offer;
    };
    for (unsigned i = 0; i < 2; ++i, skipped_seconds += 61) {
        EXPECT_EQ(UCP_OBJRDMA_VIA_HTTP, put(pattern(2 * PART)).via);
    }
    EXPECT_EQ(2u, offers);
    EXPECT_EQ(0u, readies) << "the second would store a part as the whole object";
}

} // namespace client_tests
