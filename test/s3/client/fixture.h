/* A client of a mock server, with a clock that the test moves. */
#pragma once

#include "mock_s3.h"

#include <gtest/gtest.h>

#define OUTCOME(name) UCP_OBJRDMA_OUTCOME_##name

#define EXPECT_BYTES(expected, actual) EXPECT_EQ("", difference(expected, actual))
#define EXPECT_SAYS(piece, text)       EXPECT_PRED_FORMAT2(testing::IsSubstring, piece, text)

namespace client_tests
{

constexpr size_t PART = 100 * KIB;

struct ending {
    ucp_objrdma_outcome_t outcome;
    std::string message;
    ucp_objrdma_via_t via;
    uint64_t rdma_bytes;
    uint64_t http_bytes;
    uint32_t crc32c;
    bool is_verified;
    ucp_objrdma_object_info_t info;
    std::vector<std::string> entries;
    bool more;
};

class s3_client : public testing::Test, public progress_source
{
protected:
    using verb = decltype(ucp_objrdma_object_put);

    s3_client();
    ~s3_client() override;
    unsigned progress() override;

    /* Made from `params` at its first use. */
    ucp_objrdma_client_h client();

    static ucp_objrdma_request_params_t named(const char *key = "k");
    static ucp_objrdma_request_params_t with(bytes &buffer, const char *key = "k");

    ucp_objrdma_request_h start(verb *call, const ucp_objrdma_request_params_t &request);
    static ending finish(ucp_objrdma_request_h request);
    ending run(verb *call, const ucp_objrdma_request_params_t &request);
    ending put(bytes data, const char *key = "k");

    /* Into `got`, which starts as other bytes. */
    ending get(size_t room);

    /* Answers the next `count` requests that have a token so. */
    void answer_tokens(unsigned count, const std::function<web_reply(const web_request &)> &how);

    mock_s3 server;
    ucp_objrdma_client_params_t base = {};
    ucp_objrdma_s3_params_t params = {};
    std::vector<std::string> notices;
    double skipped_seconds = 0;
    bytes got;

private:
    ucp_objrdma_client_h m_client = nullptr;
};

} // namespace client_tests
