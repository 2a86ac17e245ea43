#include "rdmo/caller.h"

#include "object/outcome.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void rdmo_fail(rdmo_failure_t *failure, ucs_status_t status, const char *format, ...)
{
    va_list arguments;

    if (failure->status != UCS_OK) {
        return;
    }
    va_start(arguments, format);
    objrdma_format_escaped(failure->message, format, arguments);
    va_end(arguments);
    failure->status = status;
}

ucs_status_t rdmo_failure_report(const rdmo_failure_t *failure)
{
    return objrdma_error(failure->status, "%s", failure->message);
}

static void take_challenge(rdmo_line_t *line, uint64_t session, const rdmo_reply_t *challenge)
{
    if ((challenge->length != sizeof(line->nonce)) || (session == 0)) {
        rdmo_fail(&line->failure, UCS_ERR_INVALID_PARAM, "%s sent a malformed challenge",
                  line->worker.name);
        return;
    }
    memcpy(line->nonce, challenge->data, sizeof(line->nonce));
    line->session = session;
    line->is_waiting = false;
}

static void take_answer(rdmo_line_t *line, const rdmo_reply_t *answer)
{
    if (line->is_waiting && (answer->id == line->last_command)) {
        snprintf(line->detail, sizeof(line->detail), "%.*s", (int)answer->length,
                 (answer->length > 0) ? (const char *)answer->data : "");
        line->answer = *answer;
        line->is_waiting = false;
    }
}

static void receive_on(rdmo_line_t *line, const rdmo_message_t *message)
{
    rdmo_envelope_t envelope;
    rdmo_reply_t reply;
    const rdmo_cause_t decoded = rdmo_reply_decode(message, &envelope, &reply);

    if ((line->session != 0) && (envelope.session != line->session)) {
        return;
    }
    if (decoded != RDMO_DONE) {
        rdmo_fail(&line->failure, rdmo_cause_status(decoded), "%s answered, but %s",
                  line->worker.name, rdmo_cause_text(decoded));
    } else if (line->session == 0) {
        take_challenge(line, (reply.type == RDMO_REPLY_CHALLENGE) ? envelope.session : 0, &reply);
    } else if (reply.type == RDMO_REPLY_ANSWER) {
        take_answer(line, &reply);
    } else if (line->caller->hear != NULL) {
        line->caller->hear(line, &envelope, &reply);
    }
}

static void receive(rdmo_mailbox_t *mailbox, ucp_ep_h sender, const rdmo_message_t *message)
{
    rdmo_caller_t *caller = ucs_container_of(mailbox, rdmo_caller_t, mailbox);
    rdmo_line_t *line;

    ucs_list_for_each(line, &caller->lines, link) {
        /* Another kind of server names no sender. Only the line that is new can have met one. */
        if ((sender != NULL) ? (line->channel.ep == sender) : (line->session == 0)) {
            receive_on(line, message);
            return;
        }
    }
}

ucs_status_t rdmo_caller_init(rdmo_caller_t *caller, unsigned am_id, double timeout,
                              objrdma_timer_t timer)
{
    *caller = (rdmo_caller_t){
        .mailbox = {.am_id = am_id, .receive = receive}, .timer = timer, .timeout = timeout};
    ucs_list_head_init(&caller->lines);
    return objrdma_check_seconds("the timeout", timeout);
}

void rdmo_caller_cleanup(rdmo_caller_t *caller)
{
    rdmo_mailbox_close(&caller->mailbox);
}

unsigned rdmo_caller_progress(rdmo_caller_t *caller)
{
    objrdma_worker_t *worker = &caller->mailbox.worker;
    unsigned events = (worker->ucp != NULL) ? objrdma_worker_drain(worker) : 0;
    rdmo_line_t *line;

    /* A send can fail outside progress, and no one must sleep through that. */
    ucs_list_for_each(line, &caller->lines, link) {
        events += (line->failure.status == UCS_OK) && rdmo_line_has_failed(line);
    }
    return events;
}

unsigned rdmo_caller_wait(rdmo_caller_t *caller, double seconds)
{
    const double sleep_at = objrdma_now() + RDMO_POLL_SECONDS;
    objrdma_worker_t *worker = &caller->mailbox.worker;
    struct pollfd descriptor = {.fd = -1};
    unsigned events;

    do {
        events = rdmo_caller_progress(caller);
    } while ((events == 0) && (seconds > 0) && (objrdma_now() < sleep_at));
    if ((events == 0) && ((worker->ucp == NULL) || objrdma_worker_arm(worker, &descriptor))) {
        objrdma_sleep(&descriptor, 1, seconds);
        events = rdmo_caller_progress(caller);
    }
    return events;
}

bool rdmo_line_has_failed(rdmo_line_t *line)
{
    const ucs_status_t status = line->channel.status;

    if ((status != UCS_OK) && (line->session == 0)) {
        rdmo_fail(&line->failure, UCS_ERR_UNREACHABLE,
                  "cannot connect to %s: %s; check the address, and that an RDMO worker listens "
                  "there",
                  line->worker.name, ucs_status_string(status));
    } else if (status != UCS_OK) {
        rdmo_fail(&line->failure, UCS_ERR_CONNECTION_RESET,
                  "lost the connection to %s: %s; check that the worker is running",
                  line->worker.name, ucs_status_string(status));
    }
    return line->failure.status != UCS_OK;
}

static ucs_status_t await(rdmo_line_t *line)
{
    rdmo_caller_t *caller = line->caller;
    const double deadline = objrdma_timer_now(&caller->timer) + caller->timeout;

    line->is_waiting = true;
    while (line->is_waiting && !rdmo_line_has_failed(line)) {
        rdmo_caller_wait(caller, objrdma_timer_until(&caller->timer, deadline));
        if (line->is_waiting && (objrdma_timer_now(&caller->timer) >= deadline)) {
            rdmo_fail(&line->failure, UCS_ERR_TIMED_OUT,
                      "%s did not answer within %g s; check that the worker runs, with the same "
                      "active-message id",
                      line->worker.name, caller->timeout);
        }
    }
    return line->is_waiting ? rdmo_failure_report(&line->failure) : UCS_OK;
}

static ucs_status_t open_line(rdmo_caller_t *caller, const objrdma_host_t *worker,
                              rdmo_line_t **line_p)
{
    rdmo_line_t *line = malloc(sizeof(*line));
    ucs_status_t status;

    if (line == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a connection");
    }
    *line = (rdmo_line_t){.caller = caller, .num_users = 1, .worker = *worker};
    ucs_list_add_tail(&caller->lines, &line->link);
    objrdma_channel_dial(&line->channel, &caller->mailbox.worker, worker);
    status = await(line);
    if (status != UCS_OK) {
        rdmo_line_put(line);
        return status;
    }
    *line_p = line;
    return UCS_OK;
}

ucs_status_t rdmo_line_get(rdmo_caller_t *caller, const char *address, rdmo_line_t **line_p)
{
    objrdma_host_t worker;
    rdmo_line_t *line;

    OBJRDMA_TRY(objrdma_host_resolve(address, false, &worker));
    if (caller->mailbox.worker.ucp == NULL) {
        OBJRDMA_TRY(rdmo_mailbox_open(&caller->mailbox, OBJRDMA_WORKER_CLIENT, &worker));
        caller->family = worker.address.ss_family;
    }
    if (caller->family != worker.address.ss_family) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "UCX cannot mix IPv4 and IPv6 peers; use another initiator for %s",
                             worker.name);
    }
    rdmo_caller_progress(caller);
    ucs_list_for_each(line, &caller->lines, link) {
        if ((strcmp(line->worker.name, worker.name) == 0) && !rdmo_line_has_failed(line)) {
            ++line->num_users;
            *line_p = line;
            return UCS_OK;
        }
    }
    return open_line(caller, &worker, line_p);
}

void rdmo_line_put(rdmo_line_t *line)
{
    if (--line->num_users == 0) {
        objrdma_channel_close(&line->channel);
        ucs_list_del(&line->link);
        rdmo_caller_progress(line->caller); /* the worker hears of the close only through this */
        free(line);
    }
}

void rdmo_line_send(rdmo_line_t *line, uint64_t pass, const rdmo_request_t *command)
{
    const rdmo_envelope_t envelope = {line->session, pass, ++line->last_command};
    objrdma_letter_t *letter = rdmo_letter_take(&line->channel, RDMO_PAYLOAD_MAX);

    if (letter != NULL) {
        rdmo_request_encode(&envelope, command, letter->bytes);
        rdmo_letter_send_copy(&line->caller->mailbox, &line->channel, letter, command->data,
                              command->length);
    }
}

ucs_status_t rdmo_line_call(rdmo_line_t *line, uint64_t pass, const rdmo_request_t *command,
                            const char *action)
{
    rdmo_failure_t refusal = {0};

    if (rdmo_line_has_failed(line)) {
        return rdmo_failure_report(&line->failure);
    }
    rdmo_line_send(line, pass, command);
    OBJRDMA_TRY(await(line));
    if (line->answer.cause == RDMO_DONE) {
        return UCS_OK;
    }
    rdmo_fail(&refusal, rdmo_cause_status(line->answer.cause), "cannot %s at %s: %s%s%s", action,
              line->worker.name, rdmo_cause_text(line->answer.cause),
              (line->detail[0] != '\0') ? ": " : "", line->detail);
    return rdmo_failure_report(&refusal);
}

ucs_status_t rdmo_line_log_in(rdmo_line_t *line, const char *role, const char *secret,
                              rdmo_request_t command, const char *action)
{
    uint8_t proof[OBJRDMA_PROOF_SIZE];
    objrdma_credentials_t credentials;
    bool is_proven;

    OBJRDMA_TRY(objrdma_credentials_init(&credentials, role, secret));
    is_proven = objrdma_login_prove(&credentials, line->nonce, proof);
    objrdma_credentials_cleanup(&credentials);
    if (!is_proven) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "OpenSSL cannot compute HMAC-SHA256; check its configuration");
    }
    command.data = proof;
    command.length = sizeof(proof);
    return rdmo_line_call(line, 0, &command, action);
}
