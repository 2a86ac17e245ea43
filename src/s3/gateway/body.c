/* A request's body: decoded, checked against its signature, and given to a writer or kept. */
#include "s3/gateway/exchange.h"

#include "s3/common/words.h"

static bool refuse_as_too_long(gateway_error_t *error)
{
    return gateway_fail(error, GATEWAY_KIND(400, "MaxMessageLengthExceeded"),
                        "this call takes a body of at most %zu bytes", GATEWAY_DOCUMENT_MAX);
}

static bool take(void *arg, const void *data, size_t length, gateway_error_t *error)
{
    gateway_request_t *request = arg;
    s3_text_t *document = &request->body.document;

    if (request->writer != NULL) {
        gateway_count_bytes(request, GATEWAY_PATH_HTTP, true, length);
        return gateway_writer_write(request->writer, data, length, error);
    }
    if (length > GATEWAY_DOCUMENT_MAX - document->length) {
        return refuse_as_too_long(error);
    }
    s3_text_append(document, data, length);
    return !document->failed || gateway_fail_for_memory(error);
}

static bool start_chunks(gateway_request_t *request, const char *form)
{
    const bool is_signed = s3_is_among(
        form, "STREAMING-AWS4-HMAC-SHA256-PAYLOAD STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER");
    const char *size = gateway_header(request, "x-amz-decoded-content-length");
    gateway_body_t *body = &request->body;

    if (!is_signed && (strcmp(form, "STREAMING-UNSIGNED-PAYLOAD-TRAILER") != 0)) {
        return gateway_fail(&request->error, GATEWAY_NOT_IMPLEMENTED,
                            "the gateway cannot read a body of the form '%.100s'", form);
    }
    body->is_chunked = true;
    body->size = UCP_OBJRDMA_SIZE_UNKNOWN;
    body->chunks = (gateway_chunks_t){
        .take = take,
        .arg = request,
        .signer = (is_signed && request->is_signed) ? &request->signer : NULL,
        .chain = request->signature,
    };
    return (size == NULL) || s3_decimal_parse(size, &body->size) ||
           gateway_fail(&request->error, GATEWAY_INVALID_ARGUMENT,
                        "x-amz-decoded-content-length is not a number");
}

static bool looks_chunked(const gateway_request_t *request)
{
    const char *encoding = gateway_header(request, "content-encoding");
    uint64_t decoded;

    return ((encoding != NULL) && (strcasestr(encoding, "aws-chunked") != NULL)) ||
           (s3_decimal_parse(gateway_header(request, "x-amz-decoded-content-length"), &decoded) &&
            (decoded != request->body.size));
}

static bool start_hash(gateway_request_t *request, const char *hash)
{
    gateway_body_t *body = &request->body;

    /* The chunks' frames would be stored as data. */
    if (body->is_there && looks_chunked(request)) {
        return gateway_fail(
            &request->error, GATEWAY_INVALID_REQUEST,
            "aws-chunked needs an x-amz-content-sha256 that starts with STREAMING-");
    }
    if ((hash == NULL) || (strcmp(hash, S3_UNSIGNED_PAYLOAD) == 0)) {
        return true;
    }
    if (!s3_digest_parse_hex(S3_CHECKSUM_SHA256, hash, &body->signed_sha256)) {
        return gateway_fail(&request->error, GATEWAY_INVALID_ARGUMENT,
                            "x-amz-content-sha256 is neither a hash nor " S3_UNSIGNED_PAYLOAD);
    }
    return s3_checksum_start(&body->sha256, S3_CHECKSUM_SHA256) ||
           gateway_fail_for_memory(&request->error);
}

bool gateway_body_start(gateway_request_t *request)
{
    const char *hash = gateway_header(request, "x-amz-content-sha256");
    const bool is_chunked = (hash != NULL) && s3_has_prefix(hash, "STREAMING-");
    const uint64_t *size = &request->body.size;

    if (request->body.is_there && (request->route->flags & GATEWAY_ROUTE_PUBLIC)) {
        return gateway_fail(&request->error, GATEWAY_INVALID_REQUEST, "this call takes no body");
    }
    return (is_chunked ? start_chunks(request, hash) : start_hash(request, hash)) &&
           ((request->route->begin != NULL) || (*size == UCP_OBJRDMA_SIZE_UNKNOWN) ||
            (*size <= GATEWAY_DOCUMENT_MAX) || refuse_as_too_long(&request->error));
}

bool gateway_body_feed(gateway_request_t *request, const char *data, size_t length)
{
    gateway_body_t *body = &request->body;

    s3_checksum_update(&body->sha256, data, length);
    return body->is_chunked ? gateway_chunks_feed(&body->chunks, data, length, &request->error)
                            : take(request, data, length, &request->error);
}

/* Only the trailer that x-amz-trailer has announced becomes a header. */
static bool adopt_trailer(gateway_request_t *request)
{
    const char *name = gateway_header(request, "x-amz-trailer");

    if (name == NULL) {
        return true;
    }

    const char *value = s3_fields_header(&request->body.chunks.trailers, name);
    if ((value == NULL) || !s3_has_prefix(name, "x-amz-checksum-")) {
        return gateway_fail(&request->error, GATEWAY_KIND(400, "MalformedTrailerError"),
                            "the body does not end with the checksum '%.100s'", name);
    }
    s3_fields_add(&request->headers, name, value);
    return !request->headers.failed || gateway_fail_for_memory(&request->error);
}

static bool check_hash(gateway_body_t *body, gateway_error_t *error)
{
    s3_digest_t sha256;

    if (body->sha256.algorithm == S3_CHECKSUM_NONE) {
        return true;
    }
    if (!s3_checksum_finish(&body->sha256, &sha256)) {
        return gateway_fail_for_memory(error);
    }
    return s3_digest_equal(&sha256, &body->signed_sha256) ||
           gateway_fail(error, GATEWAY_KIND(400, "XAmzContentSHA256Mismatch"),
                        "x-amz-content-sha256 is not the body's hash, which is %s",
                        s3_digest_hex(&sha256).text);
}

bool gateway_body_finish(gateway_request_t *request)
{
    gateway_body_t *body = &request->body;

    return (body->is_chunked ? gateway_chunks_finish(&body->chunks, &request->error)
                             : check_hash(body, &request->error)) &&
           adopt_trailer(request);
}

void gateway_body_free(gateway_body_t *body)
{
    gateway_chunks_free(&body->chunks);
    s3_checksum_discard(&body->sha256);
    s3_text_free(&body->document);
}

static bool check_document(const s3_text_t *document, const s3_fields_t *claims,
                           gateway_error_t *error)
{
    const char *text = s3_text_string(document);
    gateway_proof_t proof = {.headers = claims};
    gateway_description_t unused = {0};
    bool is_good = gateway_proof_start(&proof, error);

    gateway_proof_update(&proof, text, document->length);
    is_good = is_good && gateway_proof_finish(&proof, ucp_objrdma_crc32c(0, text, document->length),
                                              &unused, error);
    gateway_proof_free(&proof);
    return is_good;
}

s3_xml_t *gateway_body_xml(gateway_request_t *request, const char *root, const s3_fields_t *claims)
{
    const s3_text_t *document = &request->body.document;
    const char *why = "it has another root";

    if (!check_document(document, claims, &request->error)) {
        return NULL;
    }

    s3_xml_t *xml = s3_xml_parse(s3_text_string(document), document->length, &why);
    if ((xml != NULL) && (strcmp(xml->name, root) == 0)) {
        return xml;
    }
    s3_xml_free(xml);
    gateway_set_error(&request->error, GATEWAY_MALFORMED_XML, "the body is no <%s>: %s", root, why);
    return NULL;
}
