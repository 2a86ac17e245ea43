#include "mock_s3.h"

#include <sched.h>

namespace client_tests
{

token_holder::token_holder()
{
    ucp_params_t context = {};
    const ucp_worker_params_t worker = {};
    ucp_objrdma_importer_params_t importer = {};
    ucp_config_t *config;

    require_ok(ucp_config_read(nullptr, nullptr, &config), "ucp_config_read");
    ucp_config_modify(config, "TLS", "objrdma");
    require_ok(ucp_objrdma_config_prepare(config), "ucp_objrdma_config_prepare");
    context.field_mask = UCP_PARAM_FIELD_FEATURES;
    context.features = UCP_FEATURE_RMA;
    require_ok(ucp_init(&context, config, &m_context), "ucp_init");
    ucp_config_release(config);
    require_ok(ucp_worker_create(m_context, &worker, &m_worker), "ucp_worker_create");
    importer.field_mask = UCP_OBJRDMA_IMPORTER_FIELD_CONTEXT | UCP_OBJRDMA_IMPORTER_FIELD_WORKER;
    importer.context = m_context;
    importer.worker = m_worker;
    require_ok(ucp_objrdma_importer_create(&importer, &m_importer), "the importer");
}

token_holder::~token_holder()
{
    ucp_objrdma_importer_destroy(m_importer);
    ucp_worker_destroy(m_worker);
    ucp_cleanup(m_context);
}

bool token_holder::run(decltype(ucp_objrdma_task_read) *start, const std::string &token,
                       bytes &data)
{
    ucp_objrdma_task_params_t task = {};
    ucp_objrdma_completion_t completion;

    task.field_mask = UCP_OBJRDMA_TASK_FIELD_TOKEN | UCP_OBJRDMA_TASK_FIELD_BUFFER |
                      UCP_OBJRDMA_TASK_FIELD_TIMEOUT;
    task.token = token.c_str();
    task.buffer = data.data();
    task.length = data.size();
    task.timeout = DEADLINE_MS / 1000.0;
    if (start(m_importer, &task) != UCS_OK) {
        return false;
    }
    while (ucp_objrdma_task_poll(m_importer, &completion, 1) == 0) {
        sched_yield();
    }
    return completion.status == UCS_OK;
}

std::optional<bytes> token_holder::read(const std::string &token)
{
    bytes data = zeros(std::stoull(token.substr(token.find(':') + 1), nullptr, 16));

    return run(ucp_objrdma_task_read, token, data) ? std::optional(data) : std::nullopt;
}

bool token_holder::write(const std::string &token, bytes data)
{
    return run(ucp_objrdma_task_write, token, data);
}

web_reply s3_error(unsigned status, const std::string &code)
{
    return {status, {}, "<Error><Code>" + code + "</Code><Message>as told</Message></Error>"};
}

std::string crc32c_text(const bytes &data)
{
    const s3_digest_t crc =
        s3_digest_of_crc(S3_CHECKSUM_CRC32C, ucp_objrdma_crc32c(0, data.data(), data.size()));

    return s3_digest_base64(&crc).text;
}

std::string etag_of(const bytes &data)
{
    return '"' + std::to_string(s3_crc64nvme(0, data.data(), data.size())) + '"';
}

token_holder &mock_s3::holder()
{
    return m_holder ? *m_holder : m_holder.emplace();
}

void mock_s3::store(const std::string &path, const bytes &data)
{
    objects[path] = data;
    history.push_back(data);
}

std::string mock_s3::trace() const
{
    const names upload_words = {
        {"PUT", "part"}, {"GET", "parts"}, {"POST", "complete"}, {"DELETE", "abort"}};
    std::string text;

    for (const web_request &request : requests) {
        text += text.empty() ? "" : " ";
        text += request.query.count("uploads")    ? "create"
                : request.query.count("uploadId") ? upload_words.at(request.method)
                                                  : request.method;
        text += request.token().empty() ? "" : "+";
    }
    return text;
}

bool mock_s3::moves_bytes(const web_request &request) const
{
    return !request.token().empty() && (acts_as == manner::FAITHFUL || acts_as >= manner::ELBENCHO);
}

std::optional<web_reply> mock_s3::refuse_token(const web_request &request) const
{
    if (acts_as == manner::ELBENCHO_OFF) {
        return web_reply{501, {{"x-amz-rdma-reply", "501"}}};
    }
    if (acts_as == manner::CEPH_OFF) {
        return s3_error(500, "InternalError");
    }
    if (acts_as == manner::VERSITYGW && request.query.count("partNumber")) {
        return s3_error(501, "NotImplemented");
    }
    if (acts_as == manner::DRAFT_DECLINE && request.method == "PUT") {
        return web_reply{200, {{"x-amz-rdma-reply", "501"}}};
    }
    return std::nullopt;
}

web_reply mock_s3::get(const web_request &request)
{
    if (!objects.count(request.path)) {
        return s3_error(404, "NoSuchKey");
    }

    const bytes &object = objects[request.path];
    const std::string range = request.header("range");
    web_reply reply = {200, {{"ETag", etag_of(object)}}, object};

    if (request.headers.count("if-match") && request.header("if-match") != etag_of(object) &&
        acts_as != manner::ELBENCHO) {
        return s3_error(412, "PreconditionFailed");
    }
    if (request.headers.count("x-amz-checksum-mode") && acts_as == manner::FAITHFUL) {
        reply.headers["x-amz-checksum-crc32c"] = crc32c_text(object);
    }
    if (!range.empty()) {
        const size_t first = std::stoul(range.substr(6));

        if (first >= object.size()) {
            return s3_error(416, "InvalidRange");
        }
        reply.status = 206;
        reply.body =
            object.substr(first, std::stoul(range.substr(range.find('-') + 1)) - first + 1);
        reply.headers["Content-Range"] = "bytes " + std::to_string(first) + "-" +
                                         std::to_string(first + reply.body.size() - 1) + "/" +
                                         std::to_string(object.size());
    }
    if (acts_as == manner::DRAFT_DECLINE && !request.token().empty()) {
        reply.headers["x-amz-rdma-reply"] = "501";
    }
    if (!moves_bytes(request)) {
        return reply;
    }
    if (!holder().write(request.token(), reply.body)) {
        return s3_error(500, "RDMATransferFailed");
    }
    const unsigned status = acts_as == manner::VERSITYGW ? 200 : reply.status;
    if (acts_as == manner::ELBENCHO) {
        reply = {200, {}, reply.body};
    }
    reply.headers["x-amz-rdma-reply"] = std::to_string(status);
    reply.headers["x-amz-rdma-bytes-transferred"] =
        std::to_string(std::exchange(reply.body, "").size());
    return reply;
}

web_reply mock_s3::put(const web_request &request)
{
    const std::optional<bytes> data =
        moves_bytes(request) ? holder().read(request.token()) : request.body;
    const std::string checksum = request.header("x-amz-checksum-crc32c");

    if (!data) {
        return s3_error(500, "RDMATransferFailed");
    }
    if (!checksum.empty() && checksum != crc32c_text(*data) && acts_as != manner::SEAWEEDFS) {
        return s3_error(400,
                        acts_as == manner::MINIO ? "XAmzContentChecksumMismatch" : "BadDigest");
    }
    if (!request.query.count("partNumber")) {
        store(request.path, *data);
    } else if (uploads.count(request.query.at("uploadId"))) {
        uploads[request.query.at("uploadId")][std::stoul(request.query.at("partNumber"))] = *data;
    } else {
        return s3_error(404, "NoSuchUpload");
    }

    web_reply reply = {200, {{"ETag", etag_of(*data)}}};
    if (moves_bytes(request) && acts_as != manner::AISTOR) {
        reply.headers["x-amz-rdma-reply"] = "200";
        reply.headers["x-amz-rdma-bytes-transferred"] = std::to_string(data->size());
    }
    return reply;
}

web_reply mock_s3::upload(const web_request &request)
{
    const std::map<unsigned, bytes> parts = uploads.at(request.query.at("uploadId"));
    std::string listing;
    bytes whole;

    for (const auto &[number, data] : parts) {
        const std::string start = "<Part><PartNumber>" + std::to_string(number) + "</PartNumber>";

        listing += start + "<Size>" + std::to_string(data.size()) + "</Size></Part>";
        whole += data;
        if (request.method == "POST" &&
            request.body.find(start + "<ETag>" + etag_of(data)) == bytes::npos) {
            return s3_error(400, "InvalidPart");
        }
    }
    if (request.method == "GET") {
        return {200, {}, "<ListPartsResult>" + listing + "</ListPartsResult>"};
    }
    uploads.erase(request.query.at("uploadId"));
    if (request.method == "DELETE") {
        return {204};
    }
    store(request.path, whole);
    return {200, {}, "  \n" S3_XML_PROLOG "<Result><ETag>" + etag_of(whole) + "</ETag></Result>"};
}

web_reply mock_s3::act(const web_request &request)
{
    if (const auto refusal = refuse_token(request); refusal && !request.token().empty()) {
        return *refusal;
    }
    if (request.query.count("uploads")) {
        const std::string id = "an id/+" + std::to_string(++m_upload_count);

        uploads[id] = {};
        return {200, {}, "<Result><UploadId>" + id + "</UploadId></Result>"};
    }
    if (request.method == "PUT") {
        return put(request);
    }
    if (request.query.count("uploadId")) {
        return upload(request);
    }
    if (request.method == "DELETE") {
        objects.erase(request.path);
        return {204};
    }
    return request.method == "POST" ? s3_error(400, "InvalidBucketName") : get(request);
}

web_reply mock_s3::answer(const web_request &request)
{
    const std::optional<web_reply> reply = intercept ? intercept(request) : std::nullopt;

    return reply ? *reply : act(request);
}

} // namespace client_tests
