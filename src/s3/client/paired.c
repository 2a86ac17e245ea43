/* A piece as one exchange of hipobj-rc-v2, whose requests are sent from here. */
#include "s3/client/client.h"

#include "s3/common/uri.h"

#include <stdlib.h>

ucs_status_t s3_paired_open(s3_client_t *client)
{
    return (client->pairing != NULL)
               ? UCS_OK
               : objrdma_pairing_open(&client->super.pins.params, &client->pairing);
}

static bool send_next_request(s3_piece_t *piece)
{
    s3_ask_t ask = {.method = "POST", .bucket = "", .has_token = true};
    const char *const path = hipobj_exchange_next_request(piece->exchange, &ask.headers);

    if (path == NULL) {
        return false;
    }
    ask.key = path + 1;
    return s3_request_call(piece->request, &ask, &piece->call);
}

void s3_paired_stop(s3_piece_t *piece)
{
    if (piece->exchange == NULL) {
        return;
    }
    hipobj_exchange_abort(piece->exchange, OBJRDMA_OUTCOME(CANCELED), "the request has ended");
    if (send_next_request(piece)) {
        s3_call_abandon(&piece->call, NULL); /* no one waits for a CANCEL */
    }
    s3_call_drop(&piece->call);
    hipobj_exchange_cleanup(piece->exchange);
    free(piece->exchange);
    piece->exchange = NULL;
}

static void add_target(s3_text_t *target, const s3_piece_t *piece)
{
    const s3_request_t *const request = piece->request;

    s3_uri_encode_object(target, request->super.opening.bucket, request->super.opening.key);
    if (s3_piece_is_part(piece)) {
        s3_text_printf(target, "?partNumber=%u&uploadId=", piece->number);
        s3_uri_encode(target, request->upload.id);
    }
}

bool s3_paired_start(s3_piece_t *piece)
{
    s3_request_t *const request = piece->request;
    s3_client_t *const client = request->client;
    s3_text_t target = {0};

    if (s3_paired_open(client) != UCS_OK) {
        return s3_route_fall_back(piece, S3_PAUSE_ALL, ucp_objrdma_last_error());
    }
    add_target(&target, piece);
    piece->exchange = target.failed ? NULL : malloc(sizeof(*piece->exchange));
    if (piece->exchange == NULL) {
        s3_fail(request, LOCAL_FAILED, "no memory for an exchange");
    } else {
        hipobj_exchange_start(
            piece->exchange, client->pairing,
            &(hipobj_order_t){.is_put = piece->is_put,
                              .target = target.data,
                              .offset = request->super.opening.offset + piece->offset,
                              .memory = s3_memory_describe(piece),
                              .server_takes_parts =
                                  client->takes_paired_parts && !client->is_mixed});
        piece->state = S3_PIECE_WAIT_EXCHANGE;
    }
    s3_text_free(&target);
    return true;
}

static bool take_failure(s3_piece_t *piece, const objrdma_failure_t *failure)
{
    const ucp_objrdma_outcome_t outcome = failure->outcome;
    const s3_error_t error = {.failure = *failure,
                              .is_transient = (outcome == OBJRDMA_OUTCOME(WIRE_FAILED)) ||
                                              (outcome == OBJRDMA_OUTCOME(VERIFY_FAILED)) ||
                                              (outcome == OBJRDMA_OUTCOME(STORAGE_FAILED))};

    s3_paired_stop(piece);
    if ((outcome == OBJRDMA_OUTCOME(LOCAL_FAILED)) && (piece->staged == NULL)) {
        piece->state = S3_PIECE_START; /* the caller's memory may be what cannot be registered */
        return s3_memory_stage(piece);
    }
    if ((outcome == OBJRDMA_OUTCOME(UNSUPPORTED)) && s3_piece_is_part(piece)) {
        return s3_route_fall_back(piece, S3_PAUSE_PARTS, error.failure.message);
    }
    return s3_route_recover(piece, &error);
}

static bool take_success(s3_piece_t *piece, const hipobj_result_t *result)
{
    if (piece->is_put || s3_transfer_is_same_version(piece, result->etag)) {
        /* The exchange has compared its own checksum. */
        s3_transfer_matches(piece, &(s3_digest_t){0});
        piece->is_verified =
            (result->checksum.algorithm != S3_CHECKSUM_NONE) && (s3_memory_host(piece) != NULL);
        s3_transfer_finish(piece, result->etag, result->version_id);
    }
    s3_paired_stop(piece);
    return true;
}

static void pass_reply_on(s3_piece_t *piece)
{
    const s3_call_t *const call = piece->call;
    const objrdma_failure_t *const failure = &call->error.failure;

    if (objrdma_failed(failure) && (call->reply.status < 300)) {
        hipobj_exchange_abort(piece->exchange, failure->outcome, failure->message);
    } else {
        hipobj_exchange_take_reply(piece->exchange,
                                   &(hipobj_reply_t){.status = call->reply.status,
                                                     .headers = &call->reply.headers,
                                                     .code = call->error.code,
                                                     .message = call->error.said});
    }
    s3_call_drop(&piece->call);
}

bool s3_paired_step(s3_piece_t *piece)
{
    const hipobj_result_t *const result = &piece->exchange->result;

    if ((piece->call != NULL) && piece->call->has_ended) {
        pass_reply_on(piece);
    }
    hipobj_exchange_progress(piece->exchange);
    piece->request->client->takes_paired_parts |= result->server_takes_parts;
    if (objrdma_failed(&result->failure)) {
        return take_failure(piece, &result->failure);
    }
    return hipobj_exchange_has_ended(piece->exchange) ? take_success(piece, result)
                                                      : send_next_request(piece);
}
