/* A stream's life, its messages, and what the worker says about them. */
#include "rdmo/initiator/initiator.h"
#include "rdmo/ticket.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

ucs_status_t ucp_objrdma_rdmo_stream_open(ucp_objrdma_rdmo_initiator_h initiator,
                                          const char *ticket, ucp_objrdma_rdmo_stream_h *stream_p)
{
    rdmo_ticket_t parsed;
    rdmo_stream_t *stream;
    rdmo_line_t *line;
    ucs_status_t status;

    OBJRDMA_TRY(rdmo_initiator_check_outside_callback(initiator));
    OBJRDMA_TRY(rdmo_ticket_parse(ticket, &parsed));
    OBJRDMA_TRY(rdmo_line_get(&initiator->caller, parsed.address, &line));

    const rdmo_request_t attach = {.op = RDMO_OP_ATTACH, .args = {parsed.queue}};

    stream = calloc(1, sizeof(*stream));
    status = (stream != NULL) ? rdmo_line_log_in(line, RDMO_INITIATOR_ROLE, parsed.secret, attach,
                                                 "use the ticket")
                              : objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a stream");
    if (status != UCS_OK) {
        free(stream);
        rdmo_line_put(line);
        return status;
    }
    stream->initiator = initiator;
    stream->line = line;
    stream->client = line->answer.args[0];
    stream->id = line->answer.args[1];
    stream->max_payload = (line->answer.args[2] < INT32_MAX) ? line->answer.args[2] : INT32_MAX;
    ucs_list_add_tail(&initiator->streams, &stream->link);
    *stream_p = stream;
    return UCS_OK;
}

bool rdmo_stream_has_failed(rdmo_stream_t *stream)
{
    if ((stream->failure.status == UCS_OK) && rdmo_line_has_failed(stream->line)) {
        stream->failure = stream->line->failure;
    }
    return stream->failure.status != UCS_OK;
}

void rdmo_stream_send(rdmo_stream_t *stream)
{
    objrdma_letter_t *letter = stream->letter;
    rdmo_line_t *line = stream->line;

    if (stream->num_entries == 0) {
        return;
    }

    const rdmo_envelope_t envelope = {line->session, stream->id, stream->sent};
    rdmo_cursor_t entries = {rdmo_letter_body(letter), stream->length};
    rdmo_request_t request = {
        .client = stream->client, .op = RDMO_OP_BATCH, .data = entries.at, .length = entries.left};

    /* A request that is alone needs no batch around it. */
    if (stream->num_entries == 1) {
        rdmo_entry_take(&entries, &request);
    }
    stream->shelf_heads[stream->sent++ % RDMO_WINDOW] = stream->shelf.head;
    stream->letter = NULL;
    stream->length = stream->num_entries = 0;
    stream->has_news = true;
    rdmo_request_encode(&envelope, &request, letter->bytes);
    rdmo_letter_send(&line->caller->mailbox, &line->channel, letter, request.data, request.length);
}

static void take_credits(rdmo_stream_t *stream, uint32_t finished)
{
    const uint32_t count = finished - stream->finished;

    /* An older reply, which a newer one has passed, gives a count beyond all that was sent. */
    if ((count > 0) && (count <= stream->sent - stream->finished)) {
        stream->finished = finished;
        rdmo_shelf_release(&stream->shelf, stream->shelf_heads[(finished - 1) % RDMO_WINDOW]);
    }
}

void rdmo_stream_hear(rdmo_stream_t *stream, uint32_t finished, const rdmo_reply_t *reply)
{
    rdmo_flush_t *flush = &stream->flushes[reply->id % RDMO_WINDOW];

    stream->has_news = true;
    if (reply->type == RDMO_REPLY_CLOSED) {
        const rdmo_cause_t cause = (reply->cause != RDMO_DONE) ? reply->cause : RDMO_QUEUE_GONE;

        rdmo_fail(&stream->failure, rdmo_cause_status(cause), "%s has closed the stream: %s",
                  stream->line->worker.name, rdmo_cause_text(cause));
        return;
    }
    take_credits(stream, finished);
    if ((reply->type == RDMO_REPLY_FLUSHED) && (reply->id >= stream->flushes_ended) &&
        (reply->id < stream->flushes_started)) {
        flush->is_answered = true;
        flush->cause = reply->cause;
        flush->failed = reply->args[1];
        flush->first_failed = reply->args[2];
    }
}

static ucp_objrdma_rdmo_result_t result_of(rdmo_stream_t *stream, const rdmo_flush_t *flush)
{
    char *message = stream->initiator->message;
    ucp_objrdma_rdmo_result_t result = {.requests = flush->requests, .message = message};

    message[0] = '\0';
    if (!flush->is_answered) {
        result.status = stream->failure.status;
        result.is_lost = true;
        result.failed = flush->requests;
        snprintf(message, OBJRDMA_MESSAGE_MAX, "%s", stream->failure.message);
    } else if (flush->cause != RDMO_DONE) {
        result.status = rdmo_cause_status(flush->cause);
        result.failed = flush->failed;
        result.first_failed = flush->first_failed;
        snprintf(message, OBJRDMA_MESSAGE_MAX,
                 "%" PRIu64 " of %" PRIu64 " requests failed, first number %" PRIu64 ": %s",
                 result.failed, result.requests, result.first_failed,
                 rdmo_cause_text(flush->cause));
    }
    return result;
}

static unsigned end_flushes(rdmo_stream_t *stream)
{
    unsigned count = 0;

    for (; stream->flushes_ended != stream->flushes_started; ++count) {
        const rdmo_flush_t flush = stream->flushes[stream->flushes_ended % RDMO_WINDOW];

        if (!flush.is_answered && !rdmo_stream_has_failed(stream)) {
            break;
        }

        const ucp_objrdma_rdmo_result_t result = result_of(stream, &flush);

        ++stream->flushes_ended;
        stream->initiator->is_in_callback = true;
        flush.callback(&result, flush.arg);
        stream->initiator->is_in_callback = false;
    }
    return count;
}

static bool is_owed_a_reply(const rdmo_stream_t *stream)
{
    return (stream->flushes_ended != stream->flushes_started) ||
           (stream->sent - stream->finished >= RDMO_WINDOW / 2) ||
           !rdmo_shelf_is_empty(&stream->shelf);
}

unsigned rdmo_stream_progress(rdmo_stream_t *stream, double now)
{
    const double timeout = stream->initiator->caller.timeout;
    unsigned events = 0;

    if (stream->has_news) {
        stream->has_news = false;
        stream->silent_since = now;
    } else if ((now - stream->silent_since >= timeout) && is_owed_a_reply(stream) &&
               !rdmo_stream_has_failed(stream)) {
        rdmo_fail(&stream->failure, UCS_ERR_TIMED_OUT,
                  "%s has been silent for %g s; check that the worker is running",
                  stream->line->worker.name, timeout);
        ++events;
    }
    return events + end_flushes(stream);
}

ucs_status_t ucp_objrdma_rdmo_stream_close(ucp_objrdma_rdmo_stream_h stream, uint64_t flags)
{
    const bool is_forced = flags & UCP_OBJRDMA_RDMO_CLOSE_FLAG_FORCE;
    rdmo_failure_t outcome = {0};
    ucp_objrdma_rdmo_result_t result;

    if (stream == NULL) {
        return UCS_OK;
    }
    OBJRDMA_TRY(objrdma_check_fields("close's flags", flags, UCP_OBJRDMA_RDMO_CLOSE_FLAG_FORCE, 0));
    OBJRDMA_TRY(rdmo_initiator_check_outside_callback(stream->initiator));
    stream->is_closing = true;
    if (!is_forced && (ucp_objrdma_rdmo_flush(stream, &result) != UCS_OK)) {
        rdmo_fail(&outcome, result.status, "%s", result.message);
    }

    /* An answer that nobody waits for could find this process gone, which the worker would log. */
    const bool wants_no_answer = is_forced || rdmo_stream_has_failed(stream);
    const rdmo_request_t detach = {.op = RDMO_OP_DETACH, .args = {stream->id, wants_no_answer}};

    if (wants_no_answer) {
        rdmo_line_send(stream->line, 0, &detach);
    } else {
        rdmo_line_call(stream->line, 0, &detach, "close the stream");
    }
    rdmo_fail(&stream->failure, UCS_ERR_CANCELED, "the stream was closed");
    end_flushes(stream);

    ucs_list_del(&stream->link);
    free(stream->letter);
    rdmo_shelf_cleanup(&stream->shelf);
    rdmo_line_put(stream->line);
    free(stream);
    return (outcome.status == UCS_OK) ? UCS_OK : rdmo_failure_report(&outcome);
}
