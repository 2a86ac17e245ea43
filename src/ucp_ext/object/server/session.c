#include "object/server/server.h"

#include <stdlib.h>
#include <unistd.h>

static objrdma_session_t *create_session(ucp_objrdma_server_h server)
{
    objrdma_session_t *session;
    uint32_t slot = 0;

    while ((slot < server->max_clients) && (server->slots[slot] != NULL)) {
        ++slot;
    }
    session = (slot < server->max_clients) ? calloc(1, sizeof(*session)) : NULL;
    if (session == NULL) {
        return NULL;
    }
    if ((getentropy(&session->id.secret, sizeof(session->id.secret)) != 0) ||
        (getentropy(session->nonce, sizeof(session->nonce)) != 0)) {
        free(session);
        return NULL;
    }
    session->server = server;
    session->id.slot = slot;
    session->state = (server->flags & UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS)
                         ? OBJRDMA_SESSION_READY
                         : OBJRDMA_SESSION_WAIT_LOGIN;
    session->login_deadline = objrdma_timer_now(&server->mover.timer) + server->mover.timeout;
    ucs_list_head_init(&session->exchanges);
    ucs_list_add_tail(&server->sessions, &session->link);
    server->slots[slot] = session;
    return session;
}

static void challenge(objrdma_session_t *session)
{
    const objrdma_wire_message_t message = {
        .type = OBJRDMA_WIRE_CHALLENGE,
        .flags = (session->state == OBJRDMA_SESSION_READY) ? OBJRDMA_WIRE_FLAG_ANONYMOUS : 0,
        .session = session->id,
        .count = (uint32_t)objrdma_sooner(session->server->mover.timeout * 1e3, UINT32_MAX),
        .data = session->nonce,
        .data_length = sizeof(session->nonce),
    };

    objrdma_mail_send(&session->channel, &message);
}

void objrdma_session_accept(ucp_conn_request_h request, void *arg)
{
    ucp_objrdma_server_h server = arg;
    objrdma_host_t client;
    objrdma_session_t *session =
        objrdma_channel_caller(request, &client) ? create_session(server) : NULL;

    if (session == NULL) {
        ucp_listener_reject(server->listener, request);
        return;
    }
    session->client = client;
    objrdma_channel_accept(&session->channel, &server->worker, request);
    challenge(session);
}

void objrdma_session_close(objrdma_session_t *session, const char *why)
{
    objrdma_exchanges_orphan(session, why);
    objrdma_channel_close(&session->channel);
    session->server->slots[session->id.slot] = NULL;
    ucs_list_del(&session->link);
    free(session);
}

unsigned objrdma_sessions_sweep(ucp_objrdma_server_h server)
{
    const double now = objrdma_timer_now(&server->mover.timer);
    objrdma_session_t *session, *next;
    unsigned closed = 0;

    server->next_login_deadline = OBJRDMA_NEVER;
    ucs_list_for_each_safe(session, next, &server->sessions, link) {
        const double deadline =
            (session->state == OBJRDMA_SESSION_READY) ? OBJRDMA_NEVER : session->login_deadline;

        if ((session->channel.status != UCS_OK) || (deadline <= now)) {
            objrdma_session_close(session, "the client has gone");
            ++closed;
        } else {
            server->next_login_deadline = objrdma_sooner(server->next_login_deadline, deadline);
        }
    }
    return closed;
}

void objrdma_session_reply(objrdma_session_t *session, objrdma_wire_message_t *reply)
{
    reply->type = OBJRDMA_WIRE_REPLY;
    reply->session = session->id;
    objrdma_mail_send(&session->channel, reply);
}

void objrdma_session_refuse(objrdma_session_t *session, uint64_t cookie,
                            ucp_objrdma_outcome_t outcome, const char *why)
{
    objrdma_wire_message_t reply = {.flags = OBJRDMA_WIRE_FLAG_LAST | OBJRDMA_WIRE_FLAG_UNTOUCHED,
                                    .cookie = cookie,
                                    .outcome = outcome,
                                    .text = why};

    objrdma_session_reply(session, &reply);
}

static void refuse_login(objrdma_session_t *session, uint64_t cookie, ucp_objrdma_outcome_t outcome,
                         const char *why)
{
    const ucp_objrdma_served_t served = {.operation = "login",
                                         .client = session->client.name,
                                         .bucket = "",
                                         .key = "",
                                         .message = why,
                                         .outcome = outcome};

    session->state = OBJRDMA_SESSION_REFUSED;
    if (session->server->served != NULL) {
        session->server->served(&served, session->server->served_arg);
    }
    objrdma_session_refuse(session, cookie, outcome, why);
}

static void log_in(objrdma_session_t *session, const objrdma_wire_message_t *message)
{
    objrdma_wire_message_t welcome = {.flags = OBJRDMA_WIRE_FLAG_LAST};

    if (message->type != OBJRDMA_WIRE_LOGIN) {
        refuse_login(session, message->cookie, OBJRDMA_OUTCOME(DENIED),
                     "the server needs a login first");
    } else if (!objrdma_login_check(&session->server->credentials, session->nonce, message->key,
                                    message->data, message->data_length)) {
        refuse_login(session, 0, OBJRDMA_OUTCOME(DENIED),
                     "the access key or the secret key is wrong");
    } else {
        session->state = OBJRDMA_SESSION_READY;
        objrdma_session_reply(session, &welcome);
    }
}

void objrdma_session_receive(objrdma_receiver_t *receiver, const objrdma_wire_message_t *message,
                             ucp_objrdma_outcome_t decoded, const char *why)
{
    ucp_objrdma_server_h server = ucs_container_of(receiver, struct ucp_objrdma_server, receiver);
    const uint32_t slot = message->session.slot;
    objrdma_session_t *session = (slot < server->max_clients) ? server->slots[slot] : NULL;

    if ((session == NULL) || (session->id.secret != message->session.secret) ||
        (session->state == OBJRDMA_SESSION_REFUSED)) {
        return;
    }
    if (session->state == OBJRDMA_SESSION_WAIT_LOGIN) {
        if (decoded == OBJRDMA_OUTCOME(DONE)) {
            log_in(session, message);
        } else {
            refuse_login(session, message->cookie, decoded, why);
        }
    } else if (decoded == OBJRDMA_OUTCOME(DONE)) {
        objrdma_exchange_receive(session, message);
    } else {
        objrdma_exchange_reject(session, message->cookie, decoded, why);
    }
}
