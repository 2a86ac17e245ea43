/* A request's life, from its turn to its end. */
#include "object/client/client.h"

#include <stdlib.h>

#define FIRST_BACKOFF   0.01
#define LONGEST_BACKOFF 1.0
#define STREAM_RETRY    0.01

static void send_bare(ucp_objrdma_request_h request, objrdma_wire_type_t type)
{
    objrdma_wire_message_t message = {.type = type, .cookie = request->opening.cookie};

    objrdma_connection_send(request->client, &message);
}

static void end(ucp_objrdma_request_h request)
{
    ucp_objrdma_client_h client = request->client;

    if ((request->state == OBJRDMA_REQUEST_WAIT_SERVER) && !request->is_over_for_server) {
        send_bare(request, OBJRDMA_WIRE_CANCEL);
    }
    objrdma_payload_release(request);
    client->running -= request->state != OBJRDMA_REQUEST_WAIT_TURN;
    request->state = OBJRDMA_REQUEST_ENDED;
    request->result.outcome = request->failure.outcome;
    request->result.status = objrdma_outcome_status(request->failure.outcome);
    request->result.message = request->failure.message;
    ucs_list_del(&request->link);
    ucs_list_add_tail(&client->ended, &request->link);
}

static void enter(ucp_objrdma_request_h request, objrdma_request_state_t state)
{
    request->state = state;
    request->active_at = objrdma_timer_now(&request->client->timer);
}

/* The first piece travels in the opening message. */
static bool send_piece(ucp_objrdma_request_h request, uint32_t sequence, bool is_opening)
{
    objrdma_slot_t *slot = objrdma_request_slot(request, sequence);
    objrdma_wire_message_t message = {
        .type = OBJRDMA_WIRE_PIECE, .sequence = sequence, .cookie = request->opening.cookie};
    char token[UCP_OBJRDMA_TOKEN_MAX];

    if (!objrdma_payload_prepare(request, slot)) {
        return false;
    }
    if (is_opening) {
        message = request->opening;
        if ((message.type == OBJRDMA_WIRE_PUT) && slot->is_last) {
            message.size = slot->length;
        }
    }
    if (!objrdma_payload_describe(request, slot, &message, token)) {
        return false;
    }
    objrdma_connection_send(request->client, &message);
    request->sent = sequence + 1;
    request->sent_bytes = slot->offset + slot->length;
    request->has_sent_last = slot->is_last;
    enter(request, OBJRDMA_REQUEST_WAIT_SERVER);
    return true;
}

static bool send_opening(ucp_objrdma_request_h request)
{
    /* Cookie 0 is the login's. */
    if (!objrdma_unguessable(&request->opening.cookie, sizeof(request->opening.cookie))) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(LOCAL_FAILED),
                     "the kernel gives no random bytes: %m");
        return false;
    }
    request->opening.cookie |= 1;
    return send_piece(request, 0, true);
}

/* Sending comes first, so that the server has work while a sink takes its time. */
static bool exchange_pieces(ucp_objrdma_request_h request)
{
    objrdma_slot_t *oldest = objrdma_request_slot(request, request->retired);
    const bool may_send = request->is_accepted && !request->has_sent_last &&
                          (request->sent - request->retired < OBJRDMA_WIRE_PIECES);

    if (may_send && !request->is_over_for_server && send_piece(request, request->sent, false)) {
        return true;
    }
    if (oldest->is_answered && !objrdma_failed(&request->failure) &&
        objrdma_payload_retire(request, oldest)) {
        ++request->retired;
        if (request->has_sent_last && (request->retired == request->sent)) {
            end(request);
        }
        return true;
    }
    return false;
}

static bool step(ucp_objrdma_request_h request, double now)
{
    ucp_objrdma_client_h client = request->client;
    const bool is_connected = client->state == OBJRDMA_CONNECTION_READY;

    switch (request->state) {
    case OBJRDMA_REQUEST_WAIT_TURN:
        if (client->running == OBJRDMA_CLIENT_RUNNING_MAX) {
            return false;
        }
        ++client->running;
        break;
    case OBJRDMA_REQUEST_WAIT_BACKOFF:
        if (now < request->retry_at) {
            return false;
        }
        break;
    case OBJRDMA_REQUEST_WAIT_CONNECTION:
        if (client->state == OBJRDMA_CONNECTION_CLOSED) {
            objrdma_connection_open(client);
            return true;
        }
        if (!is_connected) {
            return false;
        }
        break;
    case OBJRDMA_REQUEST_WAIT_FIRST_PIECE:
        if (is_connected) {
            return send_opening(request);
        }
        break;
    case OBJRDMA_REQUEST_WAIT_SERVER:
        return exchange_pieces(request);
    case OBJRDMA_REQUEST_ENDED:
        return false;
    }
    enter(request,
          is_connected ? OBJRDMA_REQUEST_WAIT_FIRST_PIECE : OBJRDMA_REQUEST_WAIT_CONNECTION);
    return true;
}

/* Waiting for its turn, its stream or a window is not waiting for the server. */
static double answer_due(ucp_objrdma_request_h request)
{
    const bool waits =
        (request->state == OBJRDMA_REQUEST_WAIT_CONNECTION) ||
        ((request->state == OBJRDMA_REQUEST_WAIT_SERVER) && objrdma_request_awaits_answer(request));

    return waits ? request->active_at + request->client->timeout : OBJRDMA_NEVER;
}

static double keepalive_due(ucp_objrdma_request_h request)
{
    const bool server_waits = (request->state == OBJRDMA_REQUEST_WAIT_SERVER) &&
                              !request->is_over_for_server &&
                              !objrdma_request_awaits_answer(request);

    return server_waits ? request->active_at + request->client->keepalive_interval : OBJRDMA_NEVER;
}

static void watch_time(ucp_objrdma_request_h request, double now)
{
    ucp_objrdma_client_h client = request->client;

    if (now >= request->deadline) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(TIMED_OUT),
                     "the request to %s passed its deadline of %g s", client->server.name,
                     request->deadline_seconds);
    } else if (now >= answer_due(request)) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(TIMED_OUT),
                     "%s gave no answer for %g s; check that the server is running",
                     client->server.name, client->timeout);
        /* The next request should not wait on a connection that has gone silent. */
        if ((client->running == 1) && (client->heard_at <= request->active_at)) {
            objrdma_connection_close(client);
        }
    } else if (now >= keepalive_due(request)) {
        send_bare(request, OBJRDMA_WIRE_KEEPALIVE);
        request->active_at = now;
    }
}

/* A busy server has used no token, so the first piece can be offered again as it is. */
static bool back_off(ucp_objrdma_request_h request)
{
    ucp_objrdma_client_h client = request->client;
    const unsigned doublings = objrdma_least(request->result.retries, 16);
    const double longest = objrdma_sooner(FIRST_BACKOFF * (1U << doublings), LONGEST_BACKOFF);
    uint8_t jitter = 0;

    if ((request->failure.outcome != OBJRDMA_OUTCOME(BUSY)) || request->is_accepted ||
        request->is_exposed || (request->result.retries >= client->busy_retries)) {
        return false;
    }
    /* Clients that were refused together should not return together. */
    objrdma_unguessable(&jitter, sizeof(jitter));
    request->retry_at = objrdma_timer_now(&client->timer) + longest * (1 - jitter / 1024.0);
    request->failure = (objrdma_failure_t){0};
    request->is_over_for_server = false;
    request->state = OBJRDMA_REQUEST_WAIT_BACKOFF;
    ++request->result.retries;
    return true;
}

unsigned objrdma_request_advance(ucp_objrdma_request_h request, double now)
{
    unsigned steps = 0;

    request->stream_is_blocked = false;
    while (!objrdma_failed(&request->failure) && step(request, now)) {
        ++steps;
    }
    if (request->state == OBJRDMA_REQUEST_ENDED) {
        return steps;
    }
    watch_time(request, now);
    if (!objrdma_failed(&request->failure)) {
        return steps;
    }
    if (!back_off(request)) {
        end(request);
    }
    return steps + 1;
}

double objrdma_request_next_moment(ucp_objrdma_request_h request)
{
    double moment = objrdma_sooner(answer_due(request), keepalive_due(request));

    if (request->state == OBJRDMA_REQUEST_WAIT_BACKOFF) {
        moment = request->retry_at;
    } else if (request->stream_is_blocked && (request->stream_fd < 0)) {
        moment = objrdma_sooner(moment, objrdma_timer_now(&request->client->timer) + STREAM_RETRY);
    }
    return objrdma_sooner(moment, request->deadline);
}

const ucp_objrdma_result_t *ucp_objrdma_request_result(ucp_objrdma_request_h request)
{
    return &request->result;
}

ucs_status_t ucp_objrdma_request_wait(ucp_objrdma_request_h request)
{
    while (request->state != OBJRDMA_REQUEST_ENDED) {
        ucp_objrdma_client_wait(request->client, -1);
    }
    if (request->result.status != UCS_OK) {
        objrdma_set_error("%s", request->result.message);
    }
    return request->result.status;
}

const char *ucp_objrdma_request_entry(ucp_objrdma_request_h request, size_t index,
                                      const ucp_objrdma_object_info_t **info_p)
{
    if (index >= request->result.entries) {
        return NULL;
    }
    if (info_p != NULL) {
        *info_p = &request->entries[index].info;
    }
    return request->entries[index].name;
}

void ucp_objrdma_request_cancel(ucp_objrdma_request_h request)
{
    if (request->state != OBJRDMA_REQUEST_ENDED) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(CANCELED), "the request was canceled");
        end(request);
    }
}

void ucp_objrdma_request_free(ucp_objrdma_request_h request)
{
    ucp_objrdma_request_cancel(request);
    ucs_list_del(&request->link);
    free(request->page);
    free(request->entries);
    free(request);
}
