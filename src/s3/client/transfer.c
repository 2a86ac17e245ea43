/* A piece as a GetObject, a PutObject or an UploadPart, and its bytes in an HTTP body. */
#include "s3/client/client.h"

#include <inttypes.h>
#include <string.h>

static uint64_t object_offset(const s3_piece_t *piece)
{
    return piece->request->super.opening.offset + piece->offset;
}

static bool is_whole_object(const s3_piece_t *piece)
{
    return !piece->request->lacks_size && (piece->length == piece->request->super.info.size);
}

static void ask_to_put(const s3_piece_t *piece, s3_ask_t *ask)
{
    const s3_upload_t *const upload = &piece->request->upload;
    const s3_digest_t crc = s3_digest_of_crc(S3_CHECKSUM_CRC32C, piece->crc);

    if (s3_piece_is_part(piece)) {
        s3_fields_printf(&ask->query, "partNumber", "%u", piece->number);
        s3_fields_add(&ask->query, "uploadId", upload->id);
    }
    if (s3_piece_is_part(piece) ? upload->has_checksums : piece->has_crc) {
        s3_fields_add(&ask->headers, s3_algorithms[crc.algorithm].header,
                      s3_digest_base64(&crc).text);
    }
}

s3_ask_t s3_transfer_ask(const s3_piece_t *piece)
{
    const s3_request_t *const request = piece->request;
    s3_ask_t ask = s3_request_ask(request, piece->is_put ? "PUT" : "GET");

    if (piece->is_put) {
        ask_to_put(piece, &ask);
        return ask;
    }
    ask.payload = s3_memory_host(piece);
    ask.length = piece->length;
    if (piece == request->probe) {
        if (request->client->witness_key[0] != '\0') {
            ask.bucket = request->client->witness_bucket;
            ask.key = request->client->witness_key;
        }
        s3_fields_add(&ask.headers, "Range", "bytes=0-0");
        return ask;
    }
    if (!is_whole_object(piece)) {
        s3_fields_printf(&ask.headers, "Range", "bytes=%" PRIu64 "-%" PRIu64, object_offset(piece),
                         object_offset(piece) + piece->length - 1);
    }
    if (request->etag[0] != '\0') {
        s3_fields_printf(&ask.headers, "If-Match", "\"%s\"", request->etag);
    }
    return ask;
}

bool s3_transfer_send_plain(s3_piece_t *piece)
{
    if ((s3_memory_host(piece) == NULL) && !s3_memory_stage(piece)) {
        return false;
    }
    if (piece->is_put && !piece->has_crc) {
        piece->crc = ucp_objrdma_crc32c(0, s3_memory_host(piece), piece->length);
        piece->has_crc = true;
    }

    s3_ask_t ask = s3_transfer_ask(piece);

    ask.payload = s3_memory_host(piece);
    ask.length = piece->length;
    piece->state = S3_PIECE_WAIT_PLAIN_REPLY;
    return s3_request_call(piece->request, &ask, &piece->call);
}

bool s3_transfer_is_same_version(s3_piece_t *piece, const char *etag)
{
    s3_request_t *const request = piece->request;

    s3_tag_copy(piece->etag, etag);
    if ((request->etag[0] != '\0') && (piece->etag[0] != '\0') &&
        (strcmp(piece->etag, request->etag) != 0)) {
        s3_fail(request, CHANGED, "the object was replaced while it was being read");
        return false;
    }
    request->has_unpinned_piece |= (request->etag[0] == '\0') || (piece->etag[0] == '\0');
    return true;
}

bool s3_transfer_matches(s3_piece_t *piece, const s3_digest_t *checksum)
{
    const char *const host = s3_memory_host(piece);
    s3_digest_t own;

    if ((host != NULL) && !piece->has_crc) {
        piece->crc = ucp_objrdma_crc32c(0, host, piece->length);
        piece->has_crc = true;
    }
    if (checksum->algorithm == S3_CHECKSUM_CRC32C) {
        piece->is_verified = piece->has_crc;
        if (!piece->has_crc) {
            piece->crc = s3_digest_crc(checksum);
            piece->has_crc = true;
        }
        return piece->crc == s3_digest_crc(checksum);
    }
    piece->is_verified = (checksum->algorithm != S3_CHECKSUM_NONE) && (host != NULL) &&
                         s3_digest_compute(checksum->algorithm, host, piece->length, &own);
    return !piece->is_verified || s3_digest_equal(&own, checksum);
}

bool s3_transfer_finish(s3_piece_t *piece, const char *etag, const char *version_id)
{
    if (s3_piece_is_part(piece)) {
        s3_tag_copy(piece->etag, etag);
    } else if (piece->is_put) {
        s3_request_name_version(piece->request, etag, version_id);
    }
    piece->state = S3_PIECE_DONE;
    return s3_memory_unstage(piece);
}

bool s3_transfer_take_body(s3_piece_t *piece)
{
    s3_request_t *const request = piece->request;
    const s3_reply_t *const reply = &piece->call->reply;

    if (!s3_transfer_is_same_version(piece, s3_piece_header(piece, "ETag"))) {
        return false;
    }
    if ((reply->received != piece->length) ||
        !s3_reply_fits_range(reply, object_offset(piece), piece->length,
                             request->super.info.size) ||
        (!is_whole_object(piece) && (reply->status != 206))) {
        s3_fail(request, VERIFY_FAILED,
                "%s did not answer with the %" PRIu64 " bytes at %" PRIu64 " that were asked for",
                s3_server(request), piece->length, object_offset(piece));
        return false;
    }
    piece->goes_plain = true;
    s3_transfer_matches(piece, &(s3_digest_t){0});
    return s3_transfer_finish(piece, NULL, NULL);
}

bool s3_transfer_take_plain_reply(s3_piece_t *piece)
{
    if (!s3_request_has_answer(piece->request, piece->call)) {
        return false;
    }
    if (objrdma_failed(&piece->refusal)) {
        s3_route_pause(piece->request->client, S3_PAUSE_ALL, piece->refusal.message);
    }
    return piece->is_put ? s3_transfer_finish(piece, s3_piece_header(piece, "ETag"),
                                              s3_piece_header(piece, "x-amz-version-id"))
                         : s3_transfer_take_body(piece);
}
