/* A request's life, from its turn to its end, and the client's progress and sleep. */
#include "s3/client/client.h"

#include <stdlib.h>
#include <string.h>

static s3_client_t *client_of(ucp_objrdma_client_h client)
{
    return ucs_container_of(client, s3_client_t, super);
}

s3_ask_t s3_request_ask(const s3_request_t *request, const char *method)
{
    return (s3_ask_t){.method = method,
                      .bucket = request->super.opening.bucket,
                      .key = request->super.opening.key};
}

bool s3_request_call(s3_request_t *request, s3_ask_t *ask, s3_call_t **call_p)
{
    s3_call_drop(call_p);
    *call_p = s3_call_start(&request->client->http, ask, &request->super.failure);
    return true;
}

void s3_request_take_error(s3_request_t *request, const s3_error_t *error)
{
    if (objrdma_failed(&error->failure) && !s3_has_failed(request)) {
        request->super.failure = error->failure;
        memcpy(request->error_code, error->code, sizeof(request->error_code));
    }
}

bool s3_request_has_answer(s3_request_t *request, const s3_call_t *call)
{
    if (!call->has_ended) {
        return false;
    }
    request->super.result.retries += call->retries;
    s3_request_take_error(request, &call->error);
    return !s3_has_failed(request);
}

void s3_request_name_version(s3_request_t *request, const char *etag, const char *version_id)
{
    s3_tag_copy(request->etag, etag);
    s3_tag_copy(request->version_id, version_id);
    s3_info_set_version(&request->super.info, etag);
}

static void start_request(ucp_objrdma_request_h super)
{
    s3_request_t *const request = ucs_container_of(super, s3_request_t, super);

    request->client = client_of(super->client);
    request->result = (ucp_objrdma_s3_result_t){.etag = request->etag,
                                                .version_id = request->version_id,
                                                .error_code = request->error_code};
    ucs_list_head_init(&request->pieces);
}

static void end_request(ucp_objrdma_request_h super)
{
    s3_request_t *const request = ucs_container_of(super, s3_request_t, super);

    s3_pieces_free(request);
    s3_upload_end(request);
    s3_call_drop(&request->call);
    s3_checksum_discard(&request->checksum);
    super->client->running -= request->state != S3_REQUEST_WAIT_TURN;
    objrdma_request_conclude(super, false); /* each piece has taken back what it exposed */
}

static bool step(s3_request_t *request)
{
    static bool (*const steps[])(s3_request_t *) = {[OBJRDMA_WIRE_PUT] = s3_put_step,
                                                    [OBJRDMA_WIRE_GET] = s3_get_step,
                                                    [OBJRDMA_WIRE_STAT] = s3_stat_step,
                                                    [OBJRDMA_WIRE_LIST] = s3_list_step,
                                                    [OBJRDMA_WIRE_DELETE] = s3_delete_step};
    ucp_objrdma_client_h client = request->super.client;

    if (request->state != S3_REQUEST_WAIT_TURN) {
        return steps[request->super.opening.type](request);
    }
    if (client->running == OBJRDMA_CLIENT_RUNNING_MAX) {
        return false;
    }
    ++client->running;
    request->state = S3_REQUEST_START;
    return true;
}

/* One step for each progress, so that a stream that takes its time does not hold up the sockets. */
static unsigned advance(s3_request_t *request, double now)
{
    request->super.stream_is_blocked = false;

    const bool has_stepped = step(request);

    if (request->state != S3_REQUEST_DONE) {
        objrdma_request_is_overdue(&request->super, s3_server(request), now);
    }
    if ((request->state == S3_REQUEST_DONE) || s3_has_failed(request)) {
        end_request(&request->super);
        return 1;
    }
    return has_stepped;
}

static unsigned progress(ucp_objrdma_client_h client)
{
    const double now = objrdma_timer_now(&client->timer);
    unsigned events = s3_http_progress(&client_of(client)->http);
    s3_request_t *request, *next;

    ucs_list_for_each_safe(request, next, &client->requests, super.link) {
        events += advance(request, now);
    }
    return events;
}

static void sleep_on(ucp_objrdma_client_h client, struct pollfd *streams, size_t count,
                     double seconds)
{
    struct curl_waitfd descriptors[count + client_of(client)->pieces + 1];
    s3_request_t *request;
    s3_piece_t *piece;

    for (size_t i = 0; i < count; ++i) {
        descriptors[i] = (struct curl_waitfd){
            .fd = streams[i].fd,
            .events = (streams[i].events & POLLIN) ? CURL_WAIT_POLLIN : CURL_WAIT_POLLOUT};
    }
    ucs_list_for_each(request, &client->requests, super.link) {
        ucs_list_for_each(piece, &request->pieces, link) {
            if (piece->state == S3_PIECE_WAIT_BACKOFF) {
                seconds =
                    objrdma_sooner(seconds, objrdma_timer_until(&client->timer, piece->retry_at));
            } else if (piece->state == S3_PIECE_WAIT_EXCHANGE) {
                seconds = objrdma_sooner(seconds,
                                         hipobj_exchange_wake_at(piece->exchange) - objrdma_now());
                descriptors[count++] = (struct curl_waitfd){
                    .fd = hipobj_exchange_fd(piece->exchange), .events = CURL_WAIT_POLLIN};
            }
        }
    }
    s3_http_sleep(&client_of(client)->http, descriptors, count, seconds);
}

static void close_client(ucp_objrdma_client_h super)
{
    s3_client_t *const client = client_of(super);

    objrdma_pins_cleanup(&super->pins);
    objrdma_pairing_close(client->pairing);
    s3_http_cleanup(&client->http);
    free(client->cursor.question);
    free(client->cursor.token);
}

const objrdma_plane_t s3_plane = {.request_size = sizeof(s3_request_t),
                                  .pins_lazily = true,
                                  .start = start_request,
                                  .end = end_request,
                                  .progress = progress,
                                  .sleep = sleep_on,
                                  .close = close_client};
