/* PutObject and UploadPart, from a body or a token. */
#include "s3/gateway/exchange.h"

static bool check_length(gateway_request_t *request)
{
    if (request->token != NULL) {
        return !request->body.is_there ||
               gateway_fail(&request->error, GATEWAY_INVALID_REQUEST,
                            "a put with a token needs Content-Length: 0");
    }
    return request->body.is_there || (gateway_header(request, "content-length") != NULL) ||
           gateway_fail(&request->error, GATEWAY_KIND(411, "MissingContentLength"),
                        "a put needs a Content-Length, even of 0");
}

void gateway_begin_put(gateway_request_t *request)
{
    gateway_write_t order = {.size = request->body.size,
                             .metadata = &request->headers,
                             .conditions = gateway_conditions_read(&request->headers, ""),
                             .proof.headers = &request->headers};

    if (gateway_token_screen(request, true, &order.size) && check_length(request)) {
        /* MD5 is many times slower than an adapter, and RDMA clients do not look for it. */
        order.proof.wants_md5 = request->token == NULL;
        request->writer =
            gateway_writer_start(request->gateway, &request->target, &order, &request->error);
    }
}

void gateway_put(gateway_request_t *request)
{
    gateway_writer_t *writer = request->writer;
    const gateway_range_t all = {0, writer->order.size};

    if (((request->token != NULL) && !gateway_token_move(request, all)) ||
        !gateway_writer_commit(writer, &request->error)) {
        return;
    }
    gateway_reply_header(request, "ETag", "%s", writer->description.etag);

    /* A client may repeat it in its list of parts, so it gets none that it did not ask for. */
    if (writer->order.proof.algorithm != S3_CHECKSUM_NONE) {
        gateway_reply_checksum(request, &writer->description.checksum);
    }
    if (request->token != NULL) {
        gateway_token_confirm(request, all.length);
    }
}
