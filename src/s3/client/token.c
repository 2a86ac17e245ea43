/*
 * A piece with a token in x-amz-rdma-token: ours, or cuObject's. Only an answer that counts all of
 * the bytes leaves the window open. After any other it is revoked before anything else is done.
 */
#include "s3/client/client.h"

#include <stdio.h>
#include <string.h>

static bool fall_back(s3_piece_t *piece, s3_pause_t pause, const char *deed)
{
    char cause[OBJRDMA_MESSAGE_MAX];

    snprintf(cause, sizeof(cause), "%s %s (dialect %s)", s3_server(piece->request), deed,
             ucp_objrdma_dialect_name(piece->request->client->dialect));
    return s3_route_fall_back(piece, pause, cause);
}

static bool take_decline(s3_piece_t *piece)
{
    const objrdma_failure_t *const said = &piece->call->error.failure;
    const s3_pause_t pause = s3_piece_is_part(piece) ? S3_PAUSE_PARTS : S3_PAUSE_ALL;
    char cause[2 * OBJRDMA_MESSAGE_MAX];

    if (!objrdma_failed(said)) {
        return fall_back(piece, pause, "declined the token");
    }
    snprintf(cause, sizeof(cause), "the token was declined: %s", said->message);
    return s3_route_fall_back(piece, pause, cause);
}

/* A later proof could be of another server behind the same endpoint. */
static bool take_ignorance(s3_piece_t *piece)
{
    piece->request->client->is_mixed = true;
    return fall_back(piece, S3_PAUSE_ALL, "ignored the token, as a server with no RDMA does");
}

static bool take_wrong_transfer(s3_piece_t *piece)
{
    s3_error_t error = {.is_transient = true};

    objrdma_fail(&error.failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                 "%s moved other bytes by RDMA than those of the token", s3_server(piece->request));
    return s3_route_recover(piece, &error);
}

bool s3_token_send(s3_piece_t *piece)
{
    s3_request_t *const request = piece->request;
    const s3_client_t *const client = request->client;
    char token[UCP_OBJRDMA_TOKEN_MAX];

    /* The proof can be lost between a put's plan and its retry. */
    if (piece->is_put && !s3_piece_is_part(piece) && (!client->is_proved || client->is_mixed)) {
        return fall_back(piece, S3_PAUSE_NOTHING, "has ignored another token");
    }
    if (!s3_memory_expose(piece, token)) {
        s3_memory_withdraw(piece, false);
        return !s3_has_failed(request) &&
               s3_route_fall_back(piece, S3_PAUSE_ALL, ucp_objrdma_last_error());
    }
    if ((request->super.token[0] == '\0') && (piece != request->probe)) {
        memcpy(request->super.token, token, strlen(token) + 1);
    }

    s3_ask_t ask = s3_transfer_ask(piece);

    ask.has_token = true;
    s3_fields_add(&ask.headers, S3_TOKEN_HEADER, token);
    piece->state = S3_PIECE_WAIT_TOKEN_REPLY;
    return s3_request_call(request, &ask, &piece->call);
}

/* Whatever else it meets, such as no object or no right to read, the put finds out for itself. */
static bool take_probe(s3_piece_t *piece, s3_verdict_t verdict)
{
    const s3_call_t *const call = piece->call;

    piece->state = S3_PIECE_DONE;
    if (verdict == S3_VERDICT_DECLINED) {
        return take_decline(piece);
    }
    if (call->reply.received > 0) {
        return take_ignorance(piece);
    }
    if (call->reply.status == 404) {
        piece->request->client->witness_key[0] = '\0';
    }
    /* The next token would wait as long. */
    if ((call->reply.status == 0) && (call->error.failure.outcome == OBJRDMA_OUTCOME(TIMED_OUT))) {
        return s3_route_recover(piece, &call->error);
    }
    return true;
}

static bool take_get(s3_piece_t *piece, s3_verdict_t verdict)
{
    s3_request_t *const request = piece->request;
    const s3_call_t *const call = piece->call;
    const s3_digest_t checksum = s3_reply_rdma_checksum(&call->reply);

    if (s3_reply_is_good(&call->reply) &&
        !s3_transfer_is_same_version(piece, s3_piece_header(piece, "ETag"))) {
        return false;
    }
    if (verdict == S3_VERDICT_MOVED) {
        return (s3_reply_fits_range(&call->reply, request->super.opening.offset + piece->offset,
                                    piece->length, request->super.info.size) &&
                s3_transfer_matches(piece, &checksum))
                   ? s3_transfer_finish(piece, NULL, NULL)
                   : take_wrong_transfer(piece);
    }
    if (verdict == S3_VERDICT_WRONG) {
        return take_wrong_transfer(piece);
    }
    (verdict == S3_VERDICT_DECLINED) ? take_decline(piece) : take_ignorance(piece);

    /* The memory holds nothing of the object, unless it came in the body. */
    const bool has_body = (call->ask.payload != NULL) && (call->reply.received == piece->length);

    return !has_body || s3_has_failed(request) || s3_transfer_take_body(piece);
}

/* The object has been replaced by a wrong one. Nothing but storing the right one at once helps. */
static bool repair(s3_piece_t *piece)
{
    s3_request_t *const request = piece->request;
    s3_client_t *const client = request->client;
    objrdma_failure_t news = {0};

    objrdma_fail(&news, OBJRDMA_OUTCOME(UNSUPPORTED),
                 "%s took tokens before, but may have stored '%.200s' without its bytes, so it is "
                 "stored again over HTTP; if its servers differ, say that they are mixed",
                 s3_server(request), request->super.opening.key);
    client->notice(UCP_OBJRDMA_S3_NOTICE_REPAIR, news.message, client->notice_arg);
    if (client->rdma == UCP_OBJRDMA_S3_RDMA_REQUIRE) {
        objrdma_fail(&request->blemish, OBJRDMA_OUTCOME(UNSUPPORTED),
                     "RDMA is required, but the object had to be stored over HTTP");
    }
    client->is_mixed = true;
    piece->goes_plain = true;
    return s3_transfer_send_plain(piece);
}

static bool ask_for_size(s3_piece_t *piece)
{
    s3_request_t *const request = piece->request;
    s3_ask_t ask = s3_request_ask(request, s3_piece_is_part(piece) ? "GET" : "HEAD");

    if (s3_piece_is_part(piece)) {
        s3_fields_add(&ask.query, "uploadId", request->upload.id);
        s3_fields_add(&ask.query, "max-parts", "1");
        s3_fields_printf(&ask.query, "part-number-marker", "%u", piece->number - 1);
    }
    s3_tag_copy(piece->etag, s3_piece_header(piece, "ETag"));
    piece->state = S3_PIECE_WAIT_SIZE;
    return s3_request_call(request, &ask, &piece->call);
}

bool s3_token_take_size(s3_piece_t *piece)
{
    const s3_reply_t *const reply = &piece->call->reply;
    const bool has_answer = !objrdma_failed(&piece->call->error.failure);
    ucp_objrdma_object_info_t info;
    char etag[S3_TAG_MAX + 1];

    if (s3_piece_is_part(piece)) {
        if (!has_answer || !s3_reply_has_part(reply, piece->number, piece->length)) {
            return take_ignorance(piece);
        }
        piece->state = S3_PIECE_DONE;
        return true;
    }

    /* The old object may have had this size too. */
    s3_tag_copy(etag, s3_piece_header(piece, "ETag"));
    return (has_answer && s3_reply_info(reply, &info) && (info.size == piece->length) &&
            (etag[0] != '\0') && (strcmp(etag, piece->etag) == 0))
               ? s3_transfer_finish(piece, etag, s3_piece_header(piece, "x-amz-version-id"))
               : repair(piece);
}

static bool take_put(s3_piece_t *piece, s3_verdict_t verdict)
{
    const s3_digest_t checksum = s3_reply_rdma_checksum(&piece->call->reply);

    if (verdict == S3_VERDICT_DECLINED) {
        return take_decline(piece);
    }
    if (verdict == S3_VERDICT_UNPROVED) {
        return ask_for_size(piece);
    }
    if ((verdict == S3_VERDICT_MOVED) && s3_transfer_matches(piece, &checksum)) {
        return s3_transfer_finish(piece, s3_piece_header(piece, "ETag"),
                                  s3_piece_header(piece, "x-amz-version-id"));
    }
    return s3_piece_is_part(piece) ? take_wrong_transfer(piece) : repair(piece);
}

static bool take_failure(s3_piece_t *piece, bool was_revoked)
{
    const s3_call_t *const call = piece->call;

    /* Pieces share a caller's pin, and one that failed has taken the window from under the others.
     */
    if (was_revoked && (call->error.failure.outcome != OBJRDMA_OUTCOME(TIMED_OUT))) {
        piece->state = S3_PIECE_START;
        return true;
    }
    /* It has held our checksum against the empty body. */
    if (strcmp(call->error.code, "XAmzContentChecksumMismatch") == 0) {
        return take_ignorance(piece);
    }
    return s3_route_recover(piece, &call->error);
}

bool s3_token_take_reply(s3_piece_t *piece)
{
    const s3_call_t *const call = piece->call;
    const bool was_revoked = s3_memory_was_revoked(piece);
    s3_verdict_t verdict = s3_reply_verdict(&call->reply, piece->length);

    if (objrdma_failed(&call->error.failure) && (verdict != S3_VERDICT_DECLINED)) {
        verdict = S3_VERDICT_FAILED;
    }
    s3_memory_withdraw(piece, verdict != S3_VERDICT_MOVED);
    piece->request->client->is_proved |= verdict == S3_VERDICT_MOVED;
    if (piece == piece->request->probe) {
        return take_probe(piece, verdict);
    }
    if (verdict == S3_VERDICT_FAILED) {
        return take_failure(piece, was_revoked);
    }
    return piece->is_put ? take_put(piece, verdict) : take_get(piece, verdict);
}
