/* A request's life, from its turn to its end. */
#include "object/client/client.h"

#include <unistd.h>

static void send_bare(objrdma_ucx_request_t *request, objrdma_wire_type_t type)
{
    objrdma_wire_message_t message = {.type = type, .cookie = request->super.opening.cookie};

    objrdma_connection_send(request->client, &message);
}

void objrdma_request_end(objrdma_ucx_request_t *request)
{
    objrdma_ucx_client_t *client = request->client;

    if ((request->state == OBJRDMA_REQUEST_WAIT_SERVER) && !request->is_over_for_server) {
        send_bare(request, OBJRDMA_WIRE_CANCEL);
    }
    objrdma_payload_release(request);
    client->super.running -= request->state != OBJRDMA_REQUEST_WAIT_TURN;
    request->state = OBJRDMA_REQUEST_ENDED;
    objrdma_request_conclude(&request->super, request->is_exposed);
}

static void enter(objrdma_ucx_request_t *request, objrdma_request_state_t state)
{
    request->state = state;
    request->active_at = objrdma_timer_now(&request->client->super.timer);
}

/* The first piece travels in the opening message. */
static bool send_piece(objrdma_ucx_request_t *request, uint32_t sequence, bool is_opening)
{
    objrdma_slot_t *slot = objrdma_request_slot(request, sequence);
    objrdma_wire_message_t message = {
        .type = OBJRDMA_WIRE_PIECE, .sequence = sequence, .cookie = request->super.opening.cookie};
    char token[UCP_OBJRDMA_TOKEN_MAX];

    if (!objrdma_payload_prepare(request, slot)) {
        return false;
    }
    if (is_opening) {
        message = request->super.opening;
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

static bool send_opening(objrdma_ucx_request_t *request)
{
    /* Cookie 0 is the login's. */
    if (getentropy(&request->super.opening.cookie, sizeof(request->super.opening.cookie)) != 0) {
        objrdma_fail(&request->super.failure, OBJRDMA_OUTCOME(LOCAL_FAILED),
                     "the kernel gives no random bytes: %m");
        return false;
    }
    request->super.opening.cookie |= 1;
    return send_piece(request, 0, true);
}

/* Sending comes first, so that the server has work while a sink takes its time. */
static bool exchange_pieces(objrdma_ucx_request_t *request)
{
    objrdma_slot_t *oldest = objrdma_request_slot(request, request->retired);
    const bool may_send = request->is_accepted && !request->has_sent_last &&
                          (request->sent - request->retired < OBJRDMA_WIRE_PIECES);

    if (may_send && !request->is_over_for_server && send_piece(request, request->sent, false)) {
        return true;
    }
    if (oldest->is_answered && !objrdma_failed(&request->super.failure) &&
        objrdma_payload_retire(request, oldest)) {
        ++request->retired;
        if (request->has_sent_last && (request->retired == request->sent)) {
            objrdma_request_end(request);
        }
        return true;
    }
    return false;
}

static bool step(objrdma_ucx_request_t *request, double now)
{
    objrdma_ucx_client_t *client = request->client;
    const bool is_connected = client->state == OBJRDMA_CONNECTION_READY;

    switch (request->state) {
    case OBJRDMA_REQUEST_WAIT_TURN:
        if (client->super.running == OBJRDMA_CLIENT_RUNNING_MAX) {
            return false;
        }
        ++client->super.running;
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
static double answer_due(objrdma_ucx_request_t *request)
{
    const bool waits =
        (request->state == OBJRDMA_REQUEST_WAIT_CONNECTION) ||
        ((request->state == OBJRDMA_REQUEST_WAIT_SERVER) && objrdma_request_awaits_answer(request));

    return waits ? request->active_at + request->client->super.timeout : OBJRDMA_NEVER;
}

static double keepalive_due(objrdma_ucx_request_t *request)
{
    const bool server_waits = (request->state == OBJRDMA_REQUEST_WAIT_SERVER) &&
                              !request->is_over_for_server &&
                              !objrdma_request_awaits_answer(request);

    return server_waits ? request->active_at + request->client->keepalive_interval : OBJRDMA_NEVER;
}

static void watch_time(objrdma_ucx_request_t *request, double now)
{
    objrdma_ucx_client_t *client = request->client;

    if (objrdma_request_is_overdue(&request->super, client->server.name, now)) {
        return;
    }
    if (now >= answer_due(request)) {
        objrdma_fail(&request->super.failure, OBJRDMA_OUTCOME(TIMED_OUT),
                     "%s gave no answer for %g s; check that the server is running",
                     client->server.name, client->super.timeout);
        /* The next request should not wait on a connection that has gone silent. */
        if ((client->super.running == 1) && (client->heard_at <= request->active_at)) {
            objrdma_connection_close(client);
        }
    } else if (now >= keepalive_due(request)) {
        send_bare(request, OBJRDMA_WIRE_KEEPALIVE);
        request->active_at = now;
    }
}

/* A busy server has used no token, so the first piece can be offered again as it is. */
static bool back_off(objrdma_ucx_request_t *request)
{
    objrdma_ucx_client_t *client = request->client;

    if ((request->super.failure.outcome != OBJRDMA_OUTCOME(BUSY)) || request->is_accepted ||
        request->is_exposed || (request->super.result.retries >= client->super.busy_retries)) {
        return false;
    }
    request->retry_at =
        objrdma_timer_now(&client->super.timer) + objrdma_backoff(request->super.result.retries);
    request->super.failure = (objrdma_failure_t){0};
    request->is_over_for_server = false;
    request->state = OBJRDMA_REQUEST_WAIT_BACKOFF;
    ++request->super.result.retries;
    return true;
}

unsigned objrdma_request_advance(objrdma_ucx_request_t *request, double now)
{
    unsigned steps = 0;

    request->super.stream_is_blocked = false;
    while (!objrdma_failed(&request->super.failure) && step(request, now)) {
        ++steps;
    }
    if (request->state == OBJRDMA_REQUEST_ENDED) {
        return steps;
    }
    watch_time(request, now);
    if (!objrdma_failed(&request->super.failure)) {
        return steps;
    }
    if (!back_off(request)) {
        objrdma_request_end(request);
    }
    return steps + 1;
}

double objrdma_request_next_moment(objrdma_ucx_request_t *request)
{
    double moment = objrdma_sooner(answer_due(request), keepalive_due(request));

    if (request->state == OBJRDMA_REQUEST_WAIT_BACKOFF) {
        moment = request->retry_at;
    }
    return moment;
}
