/* Whether a request's token is served, declined or refused, and the headers that say so. */
#include "s3/gateway/exchange.h"

#include "s3/common/hipobj_wire.h"
#include "token/token.h"

#include <inttypes.h>
#include <string.h>

/* A put fails. A get goes on over HTTP. */
static bool decline(gateway_request_t *request, bool is_put, const char *why)
{
    ++request->gateway->metrics.declined_tokens;
    gateway_reply_header(request, S3_REPLY_HEADER, "501");
    gateway_set_error(is_put ? &request->error : &request->decline, GATEWAY_NOT_IMPLEMENTED, "%s",
                      why);
    return !is_put;
}

/* hipObject's clients take no body in place of a transfer, so a get fails too. */
static bool decline_hipobject(gateway_request_t *request, const char *why)
{
    gateway_reply_header(request, HIPOBJ_STATUS_HEADER, "unsupported");
    return decline(request, true, why);
}

bool gateway_has_token(const gateway_request_t *request)
{
    return (gateway_header(request, S3_TOKEN_HEADER) != NULL) ||
           (gateway_header(request, "x-amz-rc-rdma-token") != NULL) ||
           (gateway_header(request, "x-rdma-info") != NULL) ||
           (gateway_header(request, "x-cuobj-rdma-descr") != NULL);
}

/* To ignore one of these would make an empty object of a put. */
static bool screen_other_headers(gateway_request_t *request, bool is_put)
{
    if (gateway_header(request, "x-amz-rc-rdma-token") != NULL) {
        gateway_reply_header(request, "x-amz-rc-rdma-reply", "501:%016x", 0);
        return decline_hipobject(request, "the gateway does not speak hipobj-rc-v3");
    }
    if (gateway_has_token(request) &&
        ((request->body.size == 0) || (request->body.size == UCP_OBJRDMA_SIZE_UNKNOWN))) {
        return decline(request, is_put, "the gateway takes tokens only in x-amz-rdma-token");
    }
    return true;
}

bool gateway_token_screen(gateway_request_t *request, bool is_put, uint64_t *length_p)
{
    const char *text = gateway_header(request, S3_TOKEN_HEADER);
    ucp_objrdma_token_attr_t token = {.field_mask = OBJRDMA_TOKEN_ALL_FIELDS};

    if (text == NULL) {
        return screen_other_headers(request, is_put);
    }

    const ucs_status_t status = ucp_objrdma_token_parse(text, &token);
    if (status == UCS_ERR_UNSUPPORTED) {
        return decline(request, is_put, ucp_objrdma_last_error());
    }
    if ((status != UCS_OK) || (strlen(text) >= UCP_OBJRDMA_TOKEN_MAX)) {
        return gateway_fail(&request->error, GATEWAY_INVALID_TOKEN, "%s",
                            (status != UCS_OK) ? ucp_objrdma_last_error()
                                               : "the token is too long");
    }
    if ((token.dialect != UCP_OBJRDMA_DIALECT_OBJRDMA) &&
        (token.dialect != UCP_OBJRDMA_DIALECT_CUOBJECT)) {
        return decline_hipobject(request, "of hipObject's protocols, the gateway speaks only v2");
    }
    if (!(token.access & (is_put ? UCP_OBJRDMA_ACCESS_READ : UCP_OBJRDMA_ACCESS_WRITE))) {
        return gateway_fail(&request->error, GATEWAY_INVALID_TOKEN, "the token is not for %s",
                            is_put ? "reading" : "writing");
    }
    if (request->gateway->mover == NULL) {
        return decline(request, is_put, "the gateway has no RDMA device");
    }
    request->token = text;
    *length_p = token.length;
    return true;
}

/* Then the failure came before anything was sent to the token's address. */
static bool was_unreachable(const objrdma_report_t *report)
{
    return !report->has_used_token && ((report->failure.outcome == OBJRDMA_OUTCOME(DENIED)) ||
                                       (report->failure.outcome == OBJRDMA_OUTCOME(WIRE_FAILED)));
}

bool gateway_token_move(gateway_request_t *request, gateway_range_t range)
{
    const bool is_put = request->writer != NULL;
    objrdma_report_t report = {0};

    gateway_transfer(request, range, &report);
    if (report.via != UCP_OBJRDMA_VIA_UNKNOWN) {
        gateway_count_bytes(request,
                            (report.via == UCP_OBJRDMA_VIA_DC) ? GATEWAY_PATH_DC : GATEWAY_PATH_RC,
                            is_put, report.bytes);
    }
    if (was_unreachable(&report)) {
        decline(request, is_put, report.failure.message);
        return false;
    }
    if (objrdma_failed(&report.failure)) {
        return gateway_fail(&request->error, gateway_kind_of(report.failure.outcome), "%s",
                            report.failure.message);
    }
    request->moved_crc32c = report.crc;
    return true;
}

void gateway_token_confirm(gateway_request_t *request, uint64_t bytes)
{
    const s3_digest_t crc32c = s3_digest_of_crc(S3_CHECKSUM_CRC32C, request->moved_crc32c);

    gateway_reply_header(request, S3_REPLY_HEADER, "%u", request->reply.status);
    gateway_reply_header(request, S3_BYTES_HEADER, "%" PRIu64, bytes);
    gateway_reply_header(request, S3_CHECKSUM_HEADER, "%s", s3_digest_named(&crc32c).text);
}
