#include "fixture.h"

#include <chrono>

namespace client_tests
{

s3_client::s3_client()
{
    base.field_mask = UCP_OBJRDMA_CLIENT_FIELD_CREDENTIALS | UCP_OBJRDMA_CLIENT_FIELD_CLOCK |
                      UCP_OBJRDMA_CLIENT_FIELD_TIMEOUT;
    base.access_key = "tester";
    base.secret_key = "secret";
    base.timeout = 1000;
    base.clock_arg = &skipped_seconds;
    base.clock = [](void *skipped) {
        const std::chrono::duration<double> now =
            std::chrono::steady_clock::now().time_since_epoch();

        return now.count() + *static_cast<double *>(skipped);
    };
    params.field_mask = UCP_OBJRDMA_S3_FIELD_CLIENT | UCP_OBJRDMA_S3_FIELD_ENDPOINT |
                        UCP_OBJRDMA_S3_FIELD_RDMA | UCP_OBJRDMA_S3_FIELD_DIALECT |
                        UCP_OBJRDMA_S3_FIELD_FLAGS | UCP_OBJRDMA_S3_FIELD_PART_SIZE |
                        UCP_OBJRDMA_S3_FIELD_PARALLEL | UCP_OBJRDMA_S3_FIELD_NOTICE;
    params.client = &base;
    params.endpoint = server.url.c_str();
    params.part_size = PART;
    params.parallel = 4;
    params.notice_arg = &notices;
    params.notice = [](ucp_objrdma_s3_notice_kind_t kind, const char *message, void *list) {
        EXPECT_SAYS(kind == UCP_OBJRDMA_S3_NOTICE_FALLBACK ? "falling back" : "again", message);
        static_cast<std::vector<std::string> *>(list)->emplace_back(message);
    };
}

s3_client::~s3_client()
{
    if (m_client != nullptr) {
        settle(2); /* answers what the client sends in the background */
        ucp_objrdma_client_destroy(m_client);
    }
}

unsigned s3_client::progress()
{
    return m_client != nullptr ? ucp_objrdma_client_progress(m_client) : 0;
}

ucp_objrdma_client_h s3_client::client()
{
    if (m_client == nullptr) {
        const ucs_status_t status = ucp_objrdma_s3_client_create(&params, &m_client);

        require_ok(status, ucp_objrdma_last_error());
    }
    return m_client;
}

ucp_objrdma_request_params_t s3_client::named(const char *key)
{
    ucp_objrdma_request_params_t request = {};

    request.field_mask = UCP_OBJRDMA_REQUEST_FIELD_BUCKET | UCP_OBJRDMA_REQUEST_FIELD_KEY;
    request.bucket = "b";
    request.key = key;
    return request;
}

ucp_objrdma_request_params_t s3_client::with(bytes &buffer, const char *key)
{
    ucp_objrdma_request_params_t request = named(key);

    request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_BUFFER;
    request.buffer = buffer.data();
    request.length = buffer.size();
    return request;
}

ucp_objrdma_request_h s3_client::start(verb *call, const ucp_objrdma_request_params_t &request)
{
    ucp_objrdma_request_h handle = nullptr;
    const ucs_status_t status = call(client(), &request, &handle);

    require_ok(status, ucp_objrdma_last_error());
    return handle;
}

ending s3_client::finish(ucp_objrdma_request_h request)
{
    const ucp_objrdma_result_t *result = ucp_objrdma_request_result(request);
    const ucp_objrdma_s3_result_t *more = ucp_objrdma_s3_request_result(request);

    WAIT_UNTIL(result->status != UCS_INPROGRESS);

    ending end = {result->outcome,        result->message,  result->via,
                  more->rdma_bytes,       more->http_bytes, result->crc32c,
                  more->is_verified != 0, *result->info,    {},
                  result->more != 0};
    for (size_t i = 0; i < result->entries; ++i) {
        end.entries.emplace_back(ucp_objrdma_request_entry(request, i, nullptr));
    }
    EXPECT_EQ(result->bytes, end.rdma_bytes + end.http_bytes);
    ucp_objrdma_request_free(request);
    return end;
}

ending s3_client::run(verb *call, const ucp_objrdma_request_params_t &request)
{
    return finish(start(call, request));
}

ending s3_client::put(bytes data, const char *key)
{
    return run(ucp_objrdma_object_put, with(data, key));
}

ending s3_client::get(size_t room)
{
    got = pattern(room, 99);
    return run(ucp_objrdma_object_get, with(got));
}

void s3_client::answer_tokens(unsigned count,
                              const std::function<web_reply(const web_request &)> &how)
{
    server.intercept = [count,
                        how](const web_request &request) mutable -> std::optional<web_reply> {
        if (request.token().empty() || count == 0) {
            return std::nullopt;
        }
        --count;
        return how(request);
    };
}

} // namespace client_tests
