/* The endpoints of clients and initiators. */
#include "rdmo/worker/worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* Endpoints beyond one for each client and queue, for peers that have yet to be admitted. */
    SPARE_SESSIONS = 64,

    /* A stream that keeps to its credits has fewer replies than this on their way. */
    UNSENT_PER_STREAM = 4 * RDMO_WINDOW * RDMO_HEADER_SIZE
};

static bool is_admitted(const rdmo_session_t *session)
{
    return (session->owner != NULL) || !objrdma_list_is_empty(&session->inboxes);
}

void rdmo_session_log(const rdmo_session_t *session, const char *event, const char *detail)
{
    const rdmo_worker_t *worker = session->worker;
    char line[2 * OBJRDMA_MESSAGE_MAX];

    if (worker->logger != NULL) {
        snprintf(line, sizeof(line), "%s%s%s", event, (detail[0] != '\0') ? ": " : "", detail);
        worker->logger(session->peer.name, line, worker->logger_arg);
    }
}

void rdmo_session_send(rdmo_session_t *session, uint64_t stream, uint32_t sequence,
                       const rdmo_reply_t *reply)
{
    const rdmo_envelope_t envelope = {session->id, stream, sequence};
    objrdma_channel_t *channel = &session->channel;
    objrdma_letter_t *letter;

    if (channel->status != UCS_OK) {
        return;
    }
    if (channel->unsent_bytes > (session->most_inboxes + 1) * (size_t)UNSENT_PER_STREAM) {
        rdmo_session_log(session, "dropped", "it asks, and does not read the replies");
        channel->status = UCS_ERR_NO_MEMORY;
        return;
    }
    letter = rdmo_letter_take(channel, RDMO_TEXT_MAX);
    if (letter != NULL) {
        rdmo_reply_encode(&envelope, reply, letter->bytes);
        rdmo_letter_send_copy(&session->worker->mailbox, channel, letter, reply->data,
                              reply->length);
    }
}

void rdmo_session_restart_deadline(rdmo_session_t *session)
{
    rdmo_worker_t *worker = session->worker;

    session->deadline = objrdma_timer_now(&worker->timer) + worker->timeout;
    worker->next_deadline = objrdma_sooner(worker->next_deadline, session->deadline);
}

static unsigned most_sessions(const rdmo_worker_t *worker)
{
    return worker->max_clients + worker->max_queues + SPARE_SESSIONS;
}

/* Otherwise peers that only connect could lock out those that hold a secret. */
static void make_room(rdmo_worker_t *worker)
{
    rdmo_session_t *session;

    if (worker->sessions.count < most_sessions(worker)) {
        return;
    }
    ucs_list_for_each(session, &worker->all_sessions, link) {
        if (!is_admitted(session)) {
            rdmo_session_close(session);
            return;
        }
    }
}

static rdmo_session_t *create_session(rdmo_worker_t *worker, const objrdma_host_t *peer)
{
    rdmo_session_t *session = calloc(1, sizeof(*session));

    make_room(worker);
    if ((session != NULL) && (getentropy(session->nonce, sizeof(session->nonce)) == 0)) {
        session->id = rdmo_table_add(&worker->sessions, most_sessions(worker), session);
    }
    if ((session == NULL) || (session->id == 0)) {
        free(session);
        return NULL;
    }
    session->worker = worker;
    session->peer = *peer;
    ucs_list_head_init(&session->inboxes);
    ucs_list_add_tail(&worker->all_sessions, &session->link);
    rdmo_session_restart_deadline(session);
    return session;
}

void rdmo_session_accept(ucp_conn_request_h request, void *worker)
{
    rdmo_worker_t *self = worker;
    rdmo_session_t *session = NULL;
    objrdma_host_t peer;

    if (objrdma_channel_caller(request, &peer)) {
        session = create_session(self, &peer);
    }
    if (session == NULL) {
        ucp_listener_reject(self->listener, request);
        return;
    }

    const rdmo_reply_t challenge = {
        .type = RDMO_REPLY_CHALLENGE, .data = session->nonce, .length = sizeof(session->nonce)};

    objrdma_channel_accept(&session->channel, &self->mailbox.worker, request);
    rdmo_session_send(session, 0, 0, &challenge);
}

void rdmo_session_close(rdmo_session_t *session)
{
    rdmo_inbox_t *inbox, *next;

    ucs_list_for_each_safe(inbox, next, &session->inboxes, link) {
        rdmo_session_log(session, "lost an initiator", "");
        rdmo_inbox_close(inbox, RDMO_DONE);
    }
    if (session->owner != NULL) {
        rdmo_session_log(session, "lost a client", "");
        session->owner->session = NULL;
        rdmo_owner_doom(session->owner, RDMO_CLIENT_GONE);
    }
    objrdma_channel_close(&session->channel);
    rdmo_table_remove(&session->worker->sessions, session->id);
    ucs_list_del(&session->link);
    free(session);
}

unsigned rdmo_sessions_sweep(rdmo_worker_t *worker)
{
    const double now = objrdma_timer_now(&worker->timer);
    rdmo_session_t *session, *next;
    unsigned closed = 0;

    worker->next_deadline = OBJRDMA_NEVER;
    ucs_list_for_each_safe(session, next, &worker->all_sessions, link) {
        const double deadline = is_admitted(session) ? OBJRDMA_NEVER : session->deadline;

        if ((session->channel.status != UCS_OK) || (deadline <= now)) {
            rdmo_session_close(session);
            ++closed;
        } else {
            worker->next_deadline = objrdma_sooner(worker->next_deadline, deadline);
        }
    }
    return closed;
}
