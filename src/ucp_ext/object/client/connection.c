#include "object/client/client.h"

/* So that one lost or late keepalive does not end a transfer. */
#define KEEPALIVES_PER_TIMEOUT 4
#define SHORTEST_KEEPALIVE     0.001

void objrdma_connection_open(objrdma_ucx_client_t *client)
{
    client->state = OBJRDMA_CONNECTION_WAIT_CHALLENGE;
    client->refusal = (objrdma_failure_t){0};
    objrdma_channel_dial(&client->channel, &client->worker, &client->server);
}

void objrdma_connection_close(objrdma_ucx_client_t *client)
{
    objrdma_channel_close(&client->channel);
    client->state = OBJRDMA_CONNECTION_CLOSED;
}

void objrdma_connection_send(objrdma_ucx_client_t *client, objrdma_wire_message_t *message)
{
    message->session = client->session;
    objrdma_mail_send(&client->channel, message);
}

static void answer_challenge(objrdma_ucx_client_t *client, const objrdma_wire_message_t *challenge)
{
    uint8_t proof[OBJRDMA_PROOF_SIZE];
    objrdma_wire_message_t login = {.type = OBJRDMA_WIRE_LOGIN,
                                    .key = client->super.credentials.access_key,
                                    .data = proof,
                                    .data_length = sizeof(proof)};

    client->session = challenge->session;
    client->keepalive_interval =
        SHORTEST_KEEPALIVE + challenge->count * 1e-3 / KEEPALIVES_PER_TIMEOUT;
    if (challenge->flags & OBJRDMA_WIRE_FLAG_ANONYMOUS) {
        client->state = OBJRDMA_CONNECTION_READY;
    } else if (challenge->data_length != OBJRDMA_NONCE_SIZE) {
        objrdma_fail(&client->refusal, OBJRDMA_OUTCOME(BAD_MESSAGE),
                     "%s sent a challenge of the wrong length", client->server.name);
    } else if (login.key == NULL) {
        objrdma_fail(&client->refusal, OBJRDMA_OUTCOME(DENIED),
                     "%s needs an access key and a secret key, and none was given",
                     client->server.name);
    } else if (!objrdma_login_prove(&client->super.credentials, challenge->data, proof)) {
        objrdma_fail(&client->refusal, OBJRDMA_OUTCOME(LOCAL_FAILED),
                     "OpenSSL cannot compute HMAC-SHA256; check its configuration");
    } else {
        client->state = OBJRDMA_CONNECTION_WAIT_WELCOME;
        objrdma_connection_send(client, &login);
    }
}

static void receive_in_session(objrdma_ucx_client_t *client, const objrdma_wire_message_t *message,
                               ucp_objrdma_outcome_t decoded, const char *why)
{
    objrdma_ucx_request_t *request;

    client->heard_at = objrdma_timer_now(&client->super.timer);
    ucs_list_for_each(request, &client->super.requests, super.link) {
        if ((request->state != OBJRDMA_REQUEST_WAIT_SERVER) ||
            (request->super.opening.cookie != message->cookie)) {
            continue;
        }
        if (decoded != OBJRDMA_OUTCOME(DONE)) {
            objrdma_fail(&request->super.failure, decoded, "%s answered, but %s",
                         client->server.name, why);
        } else if (message->type == OBJRDMA_WIRE_REPLY) {
            objrdma_request_take_reply(request, message);
        }
        return;
    }
}

void objrdma_connection_receive(objrdma_receiver_t *receiver, const objrdma_wire_message_t *message,
                                ucp_objrdma_outcome_t decoded, const char *why)
{
    objrdma_ucx_client_t *client = ucs_container_of(receiver, objrdma_ucx_client_t, receiver);
    const bool is_for_login =
        (client->state == OBJRDMA_CONNECTION_WAIT_WELCOME) && (message->cookie == 0);
    const bool is_first = client->state == OBJRDMA_CONNECTION_WAIT_CHALLENGE;

    if (!is_first && (message->session.secret != client->session.secret)) {
        return; /* left over from an earlier connection */
    }
    if (client->state == OBJRDMA_CONNECTION_READY) {
        receive_in_session(client, message, decoded, why);
    } else if ((is_first || is_for_login) && (decoded != OBJRDMA_OUTCOME(DONE))) {
        objrdma_fail(&client->refusal, decoded, "%s answered, but %s", client->server.name, why);
    } else if (is_first && (message->type == OBJRDMA_WIRE_CHALLENGE)) {
        answer_challenge(client, message);
    } else if (is_for_login && (message->outcome != OBJRDMA_OUTCOME(DONE))) {
        objrdma_fail(&client->refusal, message->outcome, "%s refused the login: %s",
                     client->server.name, message->text);
    } else if (is_for_login) {
        client->state = OBJRDMA_CONNECTION_READY;
    }
}

static void explain_loss(objrdma_ucx_client_t *client)
{
    const char *status = ucs_status_string(client->channel.status);
    const char *name = client->server.name;

    if (client->state == OBJRDMA_CONNECTION_READY) {
        objrdma_fail(&client->refusal, OBJRDMA_OUTCOME(WIRE_FAILED),
                     "lost the connection to %s: %s; check that the server is running", name,
                     status);
    } else if (client->channel.status == UCS_ERR_REJECTED) {
        objrdma_fail(&client->refusal, OBJRDMA_OUTCOME(BUSY), "%s is at its limit of clients",
                     name);
    } else {
        objrdma_fail(&client->refusal, OBJRDMA_OUTCOME(UNREACHABLE),
                     "cannot connect to %s: %s; check the address, and that a server listens there",
                     name, status);
    }
}

unsigned objrdma_connection_check(objrdma_ucx_client_t *client)
{
    /* A request that has sent nothing on a connection that did work can use the next one. */
    const objrdma_request_state_t affected = (client->state == OBJRDMA_CONNECTION_READY)
                                                 ? OBJRDMA_REQUEST_WAIT_SERVER
                                                 : OBJRDMA_REQUEST_WAIT_CONNECTION;
    objrdma_ucx_request_t *request;

    if ((client->state == OBJRDMA_CONNECTION_CLOSED) ||
        ((client->channel.status == UCS_OK) && !objrdma_failed(&client->refusal))) {
        return 0;
    }
    explain_loss(client);
    ucs_list_for_each(request, &client->super.requests, super.link) {
        if ((request->state == affected) && !objrdma_request_has_all_answers(request)) {
            objrdma_fail(&request->super.failure, client->refusal.outcome, "%s",
                         client->refusal.message);
            request->is_over_for_server = true;
        }
    }
    objrdma_connection_close(client);
    return 1;
}
