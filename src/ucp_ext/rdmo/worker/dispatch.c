/* Who may send which message, and where it goes. */
#include "rdmo/worker/worker.h"

#include <string.h>

static rdmo_cause_t log_in(rdmo_session_t *session, const rdmo_request_t *request,
                           rdmo_reply_t *answer)
{
    rdmo_worker_t *worker = session->worker;
    const bool had_its_try = session->has_tried_login;

    session->has_tried_login = true;
    if (had_its_try) {
        return RDMO_DENIED;
    }
    if ((worker->credentials.secret_key == NULL) ||
        !objrdma_login_check(&worker->credentials, session->nonce, RDMO_CLIENT_ROLE, request->data,
                             request->length)) {
        rdmo_session_log(session, "refused a client", "the secret is wrong");
        return RDMO_DENIED;
    }
    session->owner = rdmo_owner_create(worker, session);
    if (session->owner == NULL) {
        rdmo_session_log(session, "refused a client", rdmo_cause_text(RDMO_NO_ROOM));
        return RDMO_NO_ROOM;
    }
    rdmo_session_log(session, "admitted a client", "");
    answer->args[0] = session->owner->id;
    answer->args[1] = session->owner->pass;
    return RDMO_DONE;
}

static bool holds_ticket(const rdmo_session_t *session, rdmo_queue_t *queue,
                         const rdmo_request_t *request)
{
    const objrdma_credentials_t credentials = {RDMO_INITIATOR_ROLE, queue->secret};

    return objrdma_login_check(&credentials, session->nonce, RDMO_INITIATOR_ROLE, request->data,
                               request->length);
}

static rdmo_cause_t attach(rdmo_session_t *session, const rdmo_request_t *request,
                           rdmo_reply_t *answer)
{
    rdmo_queue_t *queue = rdmo_table_find(&session->worker->queues, request->args[0]);

    if ((queue == NULL) || !holds_ticket(session, queue, request)) {
        return RDMO_DENIED;
    }
    if (queue->inbox != NULL) {
        return RDMO_IN_USE;
    }
    if (rdmo_inbox_open(session, queue) == NULL) {
        return RDMO_NO_ROOM;
    }
    answer->args[0] = queue->owner->id;
    answer->args[1] = queue->inbox->id;
    answer->args[2] = session->worker->max_payload;
    return RDMO_DONE;
}

static rdmo_inbox_t *find_inbox(const rdmo_session_t *session, uint64_t id)
{
    rdmo_inbox_t *inbox = rdmo_table_find(&session->worker->inboxes, id);

    return ((inbox != NULL) && (inbox->session == session)) ? inbox : NULL;
}

static void detach(const rdmo_session_t *session, uint64_t id)
{
    rdmo_inbox_t *inbox = find_inbox(session, id);

    if (inbox != NULL) {
        rdmo_inbox_close(inbox, RDMO_DONE);
    }
}

/* The owner answers it, once its round is over. */
static rdmo_cause_t hand_to_owner(rdmo_owner_t *owner, const rdmo_envelope_t *envelope,
                                  const rdmo_request_t *command)
{
    if (owner == NULL) {
        return RDMO_CLIENT_GONE;
    }
    if ((envelope->stream != owner->pass) || (command->client != owner->id)) {
        return RDMO_DENIED;
    }
    if (owner->has_command) {
        return RDMO_OVERRUN;
    }
    if (command->length > sizeof(owner->command_data)) {
        return RDMO_TOO_LARGE;
    }
    if (command->length > 0) {
        memcpy(owner->command_data, command->data, command->length);
    }
    owner->command = *command;
    owner->command.data = owner->command_data;
    owner->command_sequence = envelope->sequence;
    owner->has_command = true;
    rdmo_owner_wake(owner);
    return RDMO_DONE;
}

static void receive_command(rdmo_session_t *session, const rdmo_envelope_t *envelope,
                            const rdmo_request_t *command, rdmo_cause_t decoded)
{
    rdmo_reply_t answer = {.type = RDMO_REPLY_ANSWER, .id = envelope->sequence};

    if (decoded != RDMO_DONE) {
        answer.cause = decoded;
    } else if ((command->flags != 0) || (command->op > RDMO_OP_DETACH)) {
        answer.cause = RDMO_UNKNOWN;
    } else if (command->op == RDMO_OP_LOGIN) {
        answer.cause = log_in(session, command, &answer);
    } else if (command->op == RDMO_OP_ATTACH) {
        answer.cause = attach(session, command, &answer);
    } else if (command->op == RDMO_OP_DETACH) {
        detach(session, command->args[0]);
        if (command->args[1] != 0) {
            return;
        }
    } else {
        answer.cause = hand_to_owner(session->owner, envelope, command);
        if (answer.cause == RDMO_DONE) {
            return;
        }
    }
    session->worker->num_refused += answer.cause != RDMO_DONE;
    rdmo_session_send(session, 0, 0, &answer);
}

void rdmo_dispatch(rdmo_mailbox_t *mailbox, ucp_ep_h sender, const rdmo_message_t *message)
{
    static const rdmo_reply_t no_stream = {.type = RDMO_REPLY_CLOSED, .cause = RDMO_QUEUE_GONE};
    rdmo_worker_t *worker = ucs_container_of(mailbox, rdmo_worker_t, mailbox);
    rdmo_envelope_t envelope;
    rdmo_request_t request;
    const rdmo_cause_t decoded = rdmo_request_decode(message, &envelope, &request);
    rdmo_session_t *session = rdmo_table_find(&worker->sessions, envelope.session);
    rdmo_inbox_t *inbox;

    /* Only its id proves who sent a message. Without that, no one is answered or blamed. */
    if ((session == NULL) || (session->channel.ep != sender)) {
        ++worker->num_refused;
        return;
    }
    if ((decoded == RDMO_BAD_VERSION) ||
        ((request.op >= RDMO_OP_LOGIN) && (request.op < RDMO_OP_COMMANDS_END))) {
        receive_command(session, &envelope, &request, decoded);
        return;
    }
    inbox = find_inbox(session, envelope.stream);
    worker->num_refused += (inbox == NULL) || (decoded != RDMO_DONE);
    if (inbox != NULL) {
        rdmo_inbox_store(inbox, envelope.sequence, &request, decoded);
    } else {
        rdmo_session_send(session, envelope.stream, 0, &no_stream);
    }
}
