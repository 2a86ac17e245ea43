/* Append, scatter and flush, as an initiator asks for them. */
#include "rdmo/initiator/initiator.h"

#include <inttypes.h>
#include <string.h>

enum {
    LONGEST_OFFER = RDMO_OFFER_SIZE + UCP_OBJRDMA_TOKEN_MAX
};

_Static_assert(RDMO_ENTRY_SIZE + UCP_OBJRDMA_RDMO_EAGER_MAX <= RDMO_PAYLOAD_MAX,
               "the largest eager request fits a batch");

/* Returns UCS_INPROGRESS if it needs a new message, and there is no credit for that. */
static ucs_status_t make_room(rdmo_stream_t *stream, size_t length)
{
    if (stream->length + RDMO_ENTRY_SIZE + length > RDMO_PAYLOAD_MAX) {
        rdmo_stream_send(stream);
    }
    return (stream->sent - stream->finished < RDMO_WINDOW) ? UCS_OK : UCS_INPROGRESS;
}

/* Adds the request to the gathering message, and gives the place for its payload. */
static ucs_status_t try_to_add(rdmo_stream_t *stream, rdmo_request_t request, uint8_t **payload_p)
{
    const bool is_eager = request.length <= UCP_OBJRDMA_RDMO_EAGER_MAX;
    rdmo_offer_t offer = {.length = request.length};
    objrdma_letter_t *letter;
    uint8_t *data;

    if (rdmo_stream_has_failed(stream)) {
        return rdmo_failure_report(&stream->failure);
    }
    /* It would get behind the last flush, and no one would learn what became of it. */
    if (stream->is_closing && stream->initiator->is_in_callback) {
        return objrdma_error(UCS_ERR_CANCELED, "the stream is being closed");
    }
    if ((request.op == RDMO_OP_FLUSH) &&
        (stream->flushes_started - stream->flushes_ended == RDMO_WINDOW)) {
        return UCS_INPROGRESS;
    }
    OBJRDMA_TRY(make_room(stream, is_eager ? request.length : LONGEST_OFFER));
    letter = (stream->letter != NULL) ? stream->letter
                                      : rdmo_letter_take(&stream->line->channel, RDMO_PAYLOAD_MAX);
    if (letter == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a message");
    }
    stream->letter = letter;
    if (!is_eager) {
        OBJRDMA_TRY(rdmo_shelf_take(&stream->shelf, stream->line->worker.ip, &offer, payload_p));
        request.flags |= RDMO_FLAG_RENDEZVOUS;
        request.length = rdmo_offer_size(&offer);
    }
    data = rdmo_entry_encode(&request, rdmo_letter_body(letter) + stream->length);
    stream->length += RDMO_ENTRY_SIZE + request.length;
    ++stream->num_entries;
    if (is_eager) {
        *payload_p = data;
    } else {
        rdmo_offer_encode(&offer, data);
    }
    return UCS_OK;
}

static ucs_status_t add(rdmo_stream_t *stream, rdmo_request_t *request, uint64_t flags,
                        uint8_t **payload_p)
{
    OBJRDMA_TRY(
        objrdma_check_fields("the request's flags", flags, UCP_OBJRDMA_RDMO_FLAG_NO_WAIT, 0));
    if (request->length > stream->max_payload) {
        return objrdma_error(UCS_ERR_BUFFER_TOO_SMALL,
                             "the payload is above the %" PRIu64 " bytes that the worker takes; "
                             "check its max_payload",
                             stream->max_payload);
    }
    request->client = stream->client;
    request->flags |= ((flags & UCP_OBJRDMA_RDMO_FLAG_FENCE) ? RDMO_FLAG_FENCE : 0) |
                      ((flags & UCP_OBJRDMA_RDMO_FLAG_CHAINED) ? RDMO_FLAG_CHAINED : 0);
    for (;;) {
        ucs_status_t status;

        /* A callback may start another flush while this one waits. */
        if (request->op == RDMO_OP_FLUSH) {
            request->args[0] = stream->flushes_started;
        }
        status = try_to_add(stream, *request, payload_p);
        if (status != UCS_INPROGRESS) {
            return status;
        }
        if ((flags & UCP_OBJRDMA_RDMO_FLAG_NO_WAIT) || stream->initiator->is_in_callback) {
            return objrdma_error(UCS_ERR_NO_RESOURCE, "the worker has yet to catch up; progress "
                                                      "the initiator, and try again");
        }
        ucp_objrdma_rdmo_initiator_wait(stream->initiator, OBJRDMA_NEVER);
    }
}

/* An offer ends its message, so that the credit for that message frees its payload. */
static void complete(rdmo_stream_t *stream, const rdmo_request_t *request)
{
    ++stream->requests;
    if (request->length > UCP_OBJRDMA_RDMO_EAGER_MAX) {
        rdmo_stream_send(stream);
    }
}

ucs_status_t ucp_objrdma_rdmo_append(ucp_objrdma_rdmo_stream_h stream,
                                     const ucp_objrdma_rdmo_log_t *log, const void *record,
                                     size_t length, uint64_t flags)
{
    uint8_t *payload;

    if ((log == NULL) || ((record == NULL) && (length > 0))) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the log or the record is NULL");
    }

    rdmo_request_t request = {.op = RDMO_OP_APPEND,
                              .args = {log->pointer, log->pointer_key, log->data_key},
                              .length = length};

    OBJRDMA_TRY(add(stream, &request, flags, &payload));
    if (length > 0) {
        memcpy(payload, record, length);
    }
    complete(stream, &request);
    return UCS_OK;
}

static ucs_status_t measure(const ucp_objrdma_rdmo_piece_t *pieces, size_t count, size_t *length_p)
{
    if (count > UCP_OBJRDMA_RDMO_PIECES_MAX) {
        return objrdma_error(UCS_ERR_BUFFER_TOO_SMALL, "a scatter takes at most %d pieces, not %zu",
                             UCP_OBJRDMA_RDMO_PIECES_MAX, count);
    }
    *length_p = count * RDMO_PIECE_SIZE;
    for (size_t i = 0; i < count; ++i) {
        if ((pieces == NULL) || ((pieces[i].data == NULL) && (pieces[i].length > 0))) {
            return objrdma_error(UCS_ERR_INVALID_PARAM, "piece %zu of the scatter is NULL", i);
        }
        if (__builtin_add_overflow(*length_p, pieces[i].length, length_p)) {
            *length_p = SIZE_MAX;
        }
    }
    return UCS_OK;
}

ucs_status_t ucp_objrdma_rdmo_scatter(ucp_objrdma_rdmo_stream_h stream,
                                      const ucp_objrdma_rdmo_piece_t *pieces, size_t count,
                                      uint64_t flags)
{
    rdmo_request_t request = {.op = RDMO_OP_SCATTER, .args = {count}};
    uint8_t *at;

    OBJRDMA_TRY(measure(pieces, count, &request.length));
    OBJRDMA_TRY(add(stream, &request, flags, &at));
    for (size_t i = 0; i < count; ++i) {
        at = rdmo_piece_encode(&pieces[i], at);
        if (pieces[i].length > 0) {
            at = mempcpy(at, pieces[i].data, pieces[i].length);
        }
    }
    complete(stream, &request);
    return UCS_OK;
}

ucs_status_t ucp_objrdma_rdmo_flush_nb(ucp_objrdma_rdmo_stream_h stream,
                                       ucp_objrdma_rdmo_flush_callback_t callback, void *arg,
                                       uint64_t flags)
{
    rdmo_request_t request = {.op = RDMO_OP_FLUSH, .flags = RDMO_FLAG_FENCE};
    uint8_t *no_payload;

    if (callback == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the flush's callback is NULL");
    }
    OBJRDMA_TRY(add(stream, &request, flags, &no_payload));
    stream->flushes[stream->flushes_started++ % RDMO_WINDOW] =
        (rdmo_flush_t){.callback = callback, .arg = arg, .requests = stream->requests};
    stream->requests = 0;
    rdmo_stream_send(stream);
    return UCS_OK;
}

typedef struct {
    ucp_objrdma_rdmo_result_t result;
    char message[OBJRDMA_MESSAGE_MAX];
} waiter_t;

static void keep_result(const ucp_objrdma_rdmo_result_t *result, void *arg)
{
    waiter_t *waiter = arg;

    waiter->result = *result;
    memcpy(waiter->message, result->message, strlen(result->message) + 1);
}

ucs_status_t ucp_objrdma_rdmo_flush(ucp_objrdma_rdmo_stream_h stream,
                                    ucp_objrdma_rdmo_result_t *result)
{
    rdmo_initiator_t *initiator = stream->initiator;
    ucs_status_t status = rdmo_initiator_check_outside_callback(initiator);
    waiter_t waiter;

    waiter.result.status = UCS_INPROGRESS;
    if (status == UCS_OK) {
        status = ucp_objrdma_rdmo_flush_nb(stream, keep_result, &waiter, 0);
    }
    if (status != UCS_OK) {
        keep_result(&(ucp_objrdma_rdmo_result_t){.status = status,
                                                 .is_lost = rdmo_stream_has_failed(stream),
                                                 .requests = stream->requests,
                                                 .failed = stream->requests,
                                                 .message = ucp_objrdma_last_error()},
                    &waiter);
    }
    while (waiter.result.status == UCS_INPROGRESS) {
        ucp_objrdma_rdmo_initiator_wait(initiator, OBJRDMA_NEVER);
    }
    if (result != NULL) {
        *result = waiter.result;
        result->message = memcpy(initiator->message, waiter.message, strlen(waiter.message) + 1);
    }
    return (waiter.result.status == UCS_OK)
               ? UCS_OK
               : objrdma_error(waiter.result.status, "%s", waiter.message);
}
