/* A piece's life, and how many there may be. */
#include "s3/client/client.h"

#include <stdlib.h>

#define DEFAULT_PART_SIZE (8 * OBJRDMA_MIB)
#define LEAST_RANGE       OBJRDMA_MIB

/* Only windows are locked, so HTTP keeps its speed under a low limit. */
static size_t budget(const s3_client_t *client)
{
    return objrdma_least(client->staging_size,
                         s3_route_tries_rdma(client, false) ? client->lockable_size : SIZE_MAX);
}

uint64_t s3_piece_usual_size(s3_request_t *request, bool is_put)
{
    s3_client_t *const client = request->client;
    uint64_t size = client->part_size;

    if (size == 0) {
        const uint64_t least = is_put ? S3_LEAST_PART : LEAST_RANGE;

        size = objrdma_least(DEFAULT_PART_SIZE, budget(client) / 2);
        size = (size < least) ? least : size;
    }
    return objrdma_least(size, s3_route_largest(client, is_put));
}

static s3_piece_t *create(s3_request_t *request, uint64_t length)
{
    s3_piece_t *const piece = calloc(1, sizeof(*piece));

    if (piece == NULL) {
        s3_fail(request, LOCAL_FAILED, "no memory for a piece of the object");
        return NULL;
    }
    piece->request = request;
    piece->length = piece->room = length;
    ucs_list_head_init(&piece->link);
    ++request->client->pieces;
    request->client->piece_bytes += length;
    return piece;
}

s3_piece_t *s3_piece_cut(s3_request_t *request, uint64_t length)
{
    s3_client_t *const client = request->client;

    client->super.pins.budget.total = budget(client);
    /* Each request gets one, since those that hold the others may be waiting for it. */
    if (!objrdma_list_is_empty(&request->pieces) &&
        ((client->pieces >= client->parallel) ||
         (client->piece_bytes + length > client->super.pins.budget.total))) {
        return NULL;
    }

    s3_piece_t *const piece = create(request, length);

    if (piece != NULL) {
        piece->is_put = request->super.opening.type == OBJRDMA_WIRE_PUT;
        piece->offset = request->cut_bytes;
        piece->number = ++request->cut_pieces;
        ucs_list_add_tail(&request->pieces, &piece->link);
    }
    return piece;
}

s3_piece_t *s3_piece_create_probe(s3_request_t *request)
{
    s3_piece_t *const piece = create(request, 1);

    if (piece != NULL) {
        piece->state = S3_PIECE_START;
    }
    return piece;
}

static bool start(s3_piece_t *piece)
{
    s3_request_t *const request = piece->request;
    const s3_client_t *const client = request->client;
    const bool is_probe = piece == request->probe;

    if ((is_probe || (request->super.pin == NULL)) && !s3_memory_stage(piece)) {
        return false;
    }
    piece->has_crc &= piece->is_put;
    piece->goes_plain |=
        (piece->length == 0) || !s3_route_tries_rdma(client, s3_piece_is_part(piece));
    if (piece->goes_plain && !is_probe) {
        return s3_transfer_send_plain(piece);
    }
    return (client->dialect == UCP_OBJRDMA_DIALECT_HIPOBJECT) ? s3_paired_start(piece)
                                                              : s3_token_send(piece);
}

static bool has_reply(s3_piece_t *piece)
{
    return piece->call->has_ended && s3_get_learn_size(piece->request, &piece->call->reply);
}

bool s3_piece_step(s3_piece_t *piece)
{
    switch (piece->state) {
    case S3_PIECE_WAIT_BACKOFF:
        return (objrdma_timer_now(&piece->request->client->super.timer) >= piece->retry_at) &&
               start(piece);
    case S3_PIECE_START:
        return start(piece);
    case S3_PIECE_WAIT_PLAIN_REPLY:
        return has_reply(piece) && s3_transfer_take_plain_reply(piece);
    case S3_PIECE_WAIT_TOKEN_REPLY:
        return has_reply(piece) && s3_token_take_reply(piece);
    case S3_PIECE_WAIT_SIZE:
        return piece->call->has_ended && s3_token_take_size(piece);
    case S3_PIECE_WAIT_EXCHANGE:
        return s3_paired_step(piece);
    default:
        return false;
    }
}

bool s3_pieces_step(s3_request_t *request)
{
    bool has_stepped = false;
    s3_piece_t *piece;

    ucs_list_for_each(piece, &request->pieces, link) {
        has_stepped |= !s3_has_failed(request) && s3_piece_step(piece);
    }
    return has_stepped;
}

s3_piece_t *s3_pieces_first_done(s3_request_t *request)
{
    s3_piece_t *const first = ucs_container_of(request->pieces.next, s3_piece_t, link);

    return (!objrdma_list_is_empty(&request->pieces) && (first->state == S3_PIECE_DONE)) ? first
                                                                                         : NULL;
}

void s3_piece_retire(s3_piece_t *piece)
{
    s3_request_t *const request = piece->request;
    ucp_objrdma_result_t *const result = &request->super.result;
    ucp_objrdma_s3_result_t *const paths = &request->result;

    *(piece->goes_plain ? &paths->http_bytes : &paths->rdma_bytes) += piece->length;
    result->bytes += piece->length;
    if (result->bytes > 0) {
        result->via = (paths->http_bytes == 0)   ? UCP_OBJRDMA_VIA_RDMA
                      : (paths->rdma_bytes == 0) ? UCP_OBJRDMA_VIA_HTTP
                                                 : UCP_OBJRDMA_VIA_MIXED;
    }
    request->lacks_crc |= !piece->has_crc && (piece->length > 0);
    result->crc32c = request->lacks_crc ? 0
                                        : s3_crc_combine(S3_CRC32C_POLYNOMIAL, result->crc32c,
                                                         piece->crc, piece->length);
    s3_piece_free(piece);
}

void s3_piece_free(s3_piece_t *piece)
{
    s3_request_t *const request = piece->request;

    s3_paired_stop(piece);
    s3_call_drop(&piece->call);
    s3_memory_release(piece);
    --request->client->pieces;
    request->client->piece_bytes -= piece->room;
    if (piece == request->probe) {
        request->probe = NULL;
    }
    ucs_list_del(&piece->link);
    free(piece);
}

void s3_pieces_free(s3_request_t *request)
{
    if (request->probe != NULL) {
        s3_piece_free(request->probe);
    }
    while (!objrdma_list_is_empty(&request->pieces)) {
        s3_piece_free(objrdma_list_pop(&request->pieces, s3_piece_t, link));
    }
}
