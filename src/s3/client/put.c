/*
 * A put. A server that knows no RDMA takes a token and no body for an empty object. So a PutObject
 * carries a token only once a transfer has proved the server. A one-byte get can give that proof;
 * without it the put is a multipart upload, which replaces nothing until each part is proved.
 */
#include "s3/client/client.h"

#include <inttypes.h>
#include <stdio.h>

/* Where the size is unknown, parts double this often, so that 10,000 of them hold terabytes. */
#define PARTS_PER_DOUBLING 1000

static bool is_size_known(const s3_request_t *request)
{
    return request->super.length != UCP_OBJRDMA_SIZE_UNKNOWN;
}

static bool plan(s3_request_t *request)
{
    ucp_objrdma_request_h super = &request->super;
    const uint64_t largest = s3_route_largest(request->client, true);
    const uint64_t least =
        is_size_known(request) ? (super->length + S3_PARTS_MAX - 1) / S3_PARTS_MAX : 0;

    if (least > largest) {
        s3_fail(request, TOO_LARGE, "%" PRIu64 " bytes do not fit %d parts of %" PRIu64,
                super->length, S3_PARTS_MAX, largest);
        return false;
    }
    request->piece_size = s3_piece_usual_size(request, true);
    request->piece_size = (least > request->piece_size) ? least : request->piece_size;
    request->sees_bytes = (super->pin == NULL) || (objrdma_pin_host_memory(super->pin) != NULL) ||
                          super->has_expected_crc || !s3_route_tries_rdma(request->client, false);
    request->state = S3_REQUEST_WAIT_FIRST_PIECE;
    return true;
}

static s3_piece_t *cut_piece(s3_request_t *request)
{
    const uint64_t left = request->super.length - request->cut_bytes;
    const unsigned doublings =
        is_size_known(request) ? 0 : request->cut_pieces / PARTS_PER_DOUBLING;
    const uint64_t size = (doublings == 0) ? request->piece_size
                                           : objrdma_least(request->piece_size << doublings,
                                                           s3_route_largest(request->client, true));
    s3_piece_t *const piece = s3_piece_cut(request, objrdma_least(left, size));

    if ((piece != NULL) && (request->super.stream != NULL)) {
        piece->length = 0;
    }
    return piece;
}

static bool read_source(s3_piece_t *piece, bool *is_last_p)
{
    ucp_objrdma_request_h super = &piece->request->super;
    uint64_t surplus = 0;

    if (!s3_memory_stage(piece) || !objrdma_stream_fill(super, s3_memory_host(piece), piece->room,
                                                        piece->offset, &piece->length, is_last_p)) {
        return false;
    }
    /* A source of a known length must end there. */
    return *is_last_p || (piece->offset + piece->length != super->length) ||
           objrdma_stream_fill(super, (char[1]){0}, 1, super->length, &surplus, is_last_p);
}

static void sum_up(s3_piece_t *piece, bool is_last)
{
    s3_request_t *const request = piece->request;
    const uint32_t expected = request->super.expected_crc;

    piece->crc = ucp_objrdma_crc32c(0, s3_memory_host(piece), piece->length);
    piece->has_crc = true;
    request->filled_crc =
        s3_crc_combine(S3_CRC32C_POLYNOMIAL, request->filled_crc, piece->crc, piece->length);
    if (is_last && request->super.has_expected_crc && (request->filled_crc != expected)) {
        s3_fail(request, VERIFY_FAILED,
                "the client's bytes have the CRC32C %08" PRIx32 ", but the one given is %08" PRIx32,
                request->filled_crc, expected);
    }
}

static s3_piece_t *newest(s3_request_t *request)
{
    return objrdma_list_is_empty(&request->pieces)
               ? NULL
               : ucs_container_of(request->pieces.prev, s3_piece_t, link);
}

static bool fill_next_piece(s3_request_t *request)
{
    s3_piece_t *piece = newest(request);
    bool is_last = false;

    if ((piece == NULL) || (piece->state != S3_PIECE_WAIT_FILLING)) {
        piece = request->has_cut_last ? NULL : cut_piece(request);
    }
    if (piece == NULL) {
        return false;
    }
    if (request->super.stream != NULL) {
        if (!read_source(piece, &is_last)) {
            return false;
        }
    } else {
        is_last = piece->offset + piece->length == request->super.length;
        if (request->sees_bytes && (s3_memory_host(piece) == NULL) && !s3_memory_stage(piece)) {
            return false;
        }
    }
    if (request->sees_bytes) {
        sum_up(piece, is_last);
    }
    piece->state = S3_PIECE_START;
    request->cut_bytes += piece->length;
    request->has_cut_last = is_last;
    if ((piece->length == 0) && (piece->number > 1)) {
        s3_piece_free(piece);
    } else if (piece->number > S3_PARTS_MAX) {
        s3_fail(request, TOO_LARGE, "the source is longer than %d parts; choose a larger part size",
                S3_PARTS_MAX);
    }
    return true;
}

static bool choose_way(s3_request_t *request, bool may_probe)
{
    const s3_client_t *const client = request->client;

    if (!request->has_cut_last) {
        return s3_upload_create(request);
    }
    /* hipObject's PREPARE stores nothing, and so is its own probe. */
    if ((request->cut_bytes > 0) && s3_route_tries_rdma(client, false) &&
        (client->dialect != UCP_OBJRDMA_DIALECT_HIPOBJECT) &&
        (client->is_mixed || !client->is_proved)) {
        if (may_probe && !client->is_mixed) {
            request->probe = s3_piece_create_probe(request);
            request->state = S3_REQUEST_WAIT_PROBE;
            return true;
        }
        if (s3_route_tries_rdma(client, true)) {
            return s3_upload_create(request);
        }
        newest(request)->goes_plain = true;
    }
    request->state = S3_REQUEST_WAIT_PIECES;
    return true;
}

static bool run_probe(s3_request_t *request)
{
    if (request->probe->state != S3_PIECE_DONE) {
        return s3_piece_step(request->probe);
    }
    s3_piece_free(request->probe);
    return choose_way(request, false);
}

static bool finish(s3_request_t *request)
{
    ucp_objrdma_request_h super = &request->super;
    s3_client_t *const client = request->client;

    super->info.size = super->result.bytes;
    super->info.crc32c = super->result.crc32c;
    super->info.field_mask |= UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE |
                              (request->lacks_crc ? 0 : UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C);
    if (!client->is_proved && (super->result.bytes > 0)) {
        snprintf(client->witness_bucket, sizeof(client->witness_bucket), "%s",
                 super->opening.bucket);
        snprintf(client->witness_key, sizeof(client->witness_key), "%s", super->opening.key);
    }
    super->failure = request->blemish;
    request->state = S3_REQUEST_DONE;
    return true;
}

/* Sending comes first, so that the server has work while a source takes its time. */
static bool move_pieces(s3_request_t *request)
{
    bool has_stepped = s3_pieces_step(request);

    for (s3_piece_t *piece; (piece = s3_pieces_first_done(request)) != NULL; has_stepped = true) {
        s3_upload_add_part(request, piece);
        s3_piece_retire(piece);
    }
    if (has_stepped || s3_has_failed(request) || fill_next_piece(request)) {
        return true;
    }
    if (!request->has_cut_last || !objrdma_list_is_empty(&request->pieces)) {
        return false;
    }
    return (request->upload.id != NULL) ? s3_upload_complete(request) : finish(request);
}

bool s3_put_step(s3_request_t *request)
{
    switch (request->state) {
    case S3_REQUEST_START:
        return plan(request);
    case S3_REQUEST_WAIT_FIRST_PIECE:
        return fill_next_piece(request) && !s3_has_failed(request) && choose_way(request, true);
    case S3_REQUEST_WAIT_PROBE:
        return run_probe(request);
    case S3_REQUEST_WAIT_UPLOAD_ID:
        return s3_upload_take_id(request);
    case S3_REQUEST_WAIT_PIECES:
        return move_pieces(request);
    default:
        return s3_upload_take_result(request) && finish(request);
    }
}
