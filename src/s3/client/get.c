/*
 * A get: a HEAD names the version and the size, and then the ranges of that version come. A range
 * that fits one piece needs no HEAD, since its own answer names both.
 */
#include "s3/client/client.h"

#include <inttypes.h>
#include <string.h>

#define RESTARTS_MAX 3

static void plan(s3_request_t *request)
{
    ucp_objrdma_request_h super = &request->super;
    const objrdma_wire_message_t *const asked = &super->opening;
    const uint64_t size = super->info.size;

    request->state = S3_REQUEST_WAIT_PIECES;
    if (asked->offset > size) {
        s3_fail(request, BAD_RANGE, "the offset %" PRIu64 " is past the object's %" PRIu64 " bytes",
                asked->offset, size);
        return;
    }
    super->length = objrdma_least(asked->size, size - asked->offset);
    if (super->length > asked->room) {
        s3_fail(request, TOO_LARGE, "%" PRIu64 " bytes do not fit a buffer of %" PRIu64,
                super->length, asked->room);
        return;
    }
    request->has_cut_last = super->length == 0;

    s3_algorithm_t *const kind = &request->stored_checksum.algorithm;

    if ((super->length < size) ||
        ((*kind != S3_CHECKSUM_CRC32C) &&
         !(request->sees_bytes && s3_checksum_start(&request->checksum, *kind)))) {
        *kind = S3_CHECKSUM_NONE;
    }
}

static bool start(s3_request_t *request)
{
    ucp_objrdma_request_h super = &request->super;
    const objrdma_wire_message_t *const asked = &super->opening;

    request->sees_bytes = (super->pin == NULL) || (objrdma_pin_host_memory(super->pin) != NULL);
    request->piece_size = s3_piece_usual_size(request, false);
    request->lacks_size = !request->needs_head && !request->client->hides_sizes &&
                          (request->client->dialect != UCP_OBJRDMA_DIALECT_HIPOBJECT) &&
                          (asked->size > 0) && (asked->offset <= INT64_MAX / 2) &&
                          (asked->size <= objrdma_least(asked->room, request->piece_size));
    if (!request->lacks_size) {
        return s3_stat_step(request);
    }
    super->length = asked->size;
    request->has_cut_last = false;
    request->state = S3_REQUEST_WAIT_PIECES;
    return true;
}

bool s3_get_learn_size(s3_request_t *request, const s3_reply_t *reply)
{
    ucp_objrdma_request_h super = &request->super;
    const bool has_range = s3_fields_header(&reply->headers, "Content-Range") != NULL;

    if (!request->lacks_size || (!s3_reply_is_good(reply) && (reply->status != 416))) {
        return true;
    }
    request->lacks_size = false;
    if (!s3_reply_is_good(reply) || !has_range || !s3_reply_info(reply, &super->info) ||
        !s3_reply_fits_range(reply, super->opening.offset, super->length, super->info.size)) {
        request->client->hides_sizes |=
            !has_range && s3_reply_is_good(reply) &&
            (s3_reply_verdict(reply, super->length) == S3_VERDICT_MOVED);
        request->state = S3_REQUEST_START;
        return false;
    }
    super->info.field_mask &= ~UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C; /* it may be the range's */
    s3_request_name_version(request, s3_fields_header(&reply->headers, "ETag"),
                            s3_fields_header(&reply->headers, "x-amz-version-id"));
    return s3_request_has_wanted_version(request);
}

static bool cut_pieces(s3_request_t *request)
{
    bool has_cut = false;

    while (!request->has_cut_last) {
        const uint64_t left = request->super.length - request->cut_bytes;
        s3_piece_t *const piece = s3_piece_cut(request, objrdma_least(left, request->piece_size));

        if (piece == NULL) {
            break;
        }
        piece->state = S3_PIECE_START;
        request->cut_bytes += piece->length;
        request->has_cut_last = piece->length == left;
        has_cut = true;
    }
    return has_cut;
}

static bool deliver(s3_request_t *request)
{
    s3_piece_t *const piece = s3_pieces_first_done(request);

    if ((piece == NULL) || ((request->super.stream != NULL) &&
                            !objrdma_stream_drain(&request->super, s3_memory_host(piece),
                                                  piece->length, &piece->delivered))) {
        return false;
    }
    s3_checksum_update(&request->checksum, s3_memory_host(piece), piece->length);
    request->has_unverified_piece |= !piece->is_verified;
    s3_piece_retire(piece);
    return true;
}

static bool verify(s3_request_t *request)
{
    const s3_digest_t *const stored = &request->stored_checksum;
    s3_digest_t own = s3_digest_of_crc(S3_CHECKSUM_CRC32C, request->super.result.crc32c);
    const bool can_compare = (stored->algorithm == S3_CHECKSUM_CRC32C)
                                 ? !request->lacks_crc
                                 : ((stored->algorithm != S3_CHECKSUM_NONE) &&
                                    s3_checksum_finish(&request->checksum, &own));

    if (can_compare && !s3_digest_equal(stored, &own)) {
        s3_fail(request, VERIFY_FAILED,
                "the bytes that came have the %s %s, but the object's is %s",
                s3_algorithms[own.algorithm].name, s3_digest_hex(&own).text,
                s3_digest_hex(stored).text);
        return false;
    }
    request->result.is_verified =
        (can_compare && request->sees_bytes) || !request->has_unverified_piece;
    request->state = S3_REQUEST_DONE;
    return true;
}

static bool move_pieces(s3_request_t *request)
{
    bool has_stepped = cut_pieces(request);

    has_stepped |= s3_pieces_step(request);
    if (has_stepped || s3_has_failed(request) || (request->state == S3_REQUEST_START) ||
        deliver(request)) {
        return true;
    }
    if (!request->has_cut_last || !objrdma_list_is_empty(&request->pieces)) {
        return false;
    }
    if (!request->has_unpinned_piece) {
        return verify(request);
    }

    s3_ask_t ask = s3_request_ask(request, "HEAD");

    request->state = S3_REQUEST_WAIT_CLOSING;
    return s3_request_call(request, &ask, &request->call);
}

/* With no ETag, the size and the time are all that tells two versions apart. */
static bool is_unchanged(const s3_request_t *request, const s3_reply_t *head)
{
    const ucp_objrdma_object_info_t *const before = &request->super.info;
    ucp_objrdma_object_info_t now;
    char etag[S3_TAG_MAX + 1];

    if (request->etag[0] != '\0') {
        s3_tag_copy(etag, s3_fields_header(&head->headers, "ETag"));
        return strcmp(etag, request->etag) == 0;
    }
    return s3_reply_info(head, &now) && (now.size == before->size) &&
           (!(before->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_MODIFIED) ||
            (now.modified == before->modified));
}

static bool take_closing_head(s3_request_t *request)
{
    if (!s3_request_has_answer(request, request->call)) {
        return false;
    }
    if (!is_unchanged(request, &request->call->reply)) {
        s3_fail(request, CHANGED, "the object was replaced while it was being read");
        return false;
    }
    return verify(request);
}

/* The caller wants any one version, so a newer one will do while a sink has seen no other. */
static bool may_restart(s3_request_t *request)
{
    ucp_objrdma_request_h super = &request->super;
    const s3_piece_t *const first = s3_pieces_first_done(request);

    return (super->failure.outcome == OBJRDMA_OUTCOME(CHANGED)) &&
           !(super->opening.info.field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_VERSION) &&
           ((super->stream == NULL) ||
            ((super->result.bytes == 0) && ((first == NULL) || (first->delivered == 0)))) &&
           (request->restarts++ < RESTARTS_MAX);
}

static void restart(s3_request_t *request)
{
    ucp_objrdma_result_t *const result = &request->super.result;

    s3_pieces_free(request);
    s3_checksum_discard(&request->checksum);
    request->super.failure = (objrdma_failure_t){0};
    request->error_code[0] = '\0';
    request->cut_bytes = result->bytes = request->result.rdma_bytes = request->result.http_bytes =
        0;
    request->cut_pieces = result->crc32c = 0;
    result->via = UCP_OBJRDMA_VIA_UNKNOWN;
    request->lacks_crc = request->has_unverified_piece = request->has_unpinned_piece = false;
    request->needs_head = true;
    request->state = S3_REQUEST_START;
}

bool s3_get_step(s3_request_t *request)
{
    bool has_stepped;

    if (request->state == S3_REQUEST_START) {
        return start(request);
    }
    if (request->state == S3_REQUEST_WAIT_PIECES) {
        has_stepped = move_pieces(request);
    } else if (request->state == S3_REQUEST_WAIT_CLOSING) {
        has_stepped = take_closing_head(request);
    } else {
        has_stepped = s3_stat_step(request);
        if (request->state == S3_REQUEST_DONE) {
            plan(request);
        }
    }
    if ((request->state == S3_REQUEST_START) || may_restart(request)) {
        restart(request);
        return true;
    }
    return has_stepped;
}
