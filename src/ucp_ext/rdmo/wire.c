#include "rdmo/wire.h"

#include <endian.h>
#include <string.h>

static void put(uint8_t **at, size_t width, uint64_t value)
{
    const uint64_t little = htole64(value);

    memcpy(*at, &little, width);
    *at += width;
}

static uint64_t take(const uint8_t **at, size_t width)
{
    uint64_t little = 0;

    memcpy(&little, *at, width);
    *at += width;
    return le64toh(little);
}

static void put_args(uint8_t **at, const uint64_t *args)
{
    for (int i = 0; i < 3; ++i) {
        put(at, 8, args[i]);
    }
}

static void take_args(const uint8_t **at, uint64_t *args)
{
    for (int i = 0; i < 3; ++i) {
        args[i] = take(at, 8);
    }
}

static void put_request(uint8_t **at, const rdmo_request_t *request)
{
    put(at, 8, request->client);
    put(at, 4, request->op);
    put(at, 4, request->flags);
    put_args(at, request->args);
}

static void take_request(const uint8_t **at, rdmo_request_t *request)
{
    request->client = take(at, 8);
    request->op = take(at, 4);
    request->flags = take(at, 4);
    take_args(at, request->args);
}

static void put_envelope(uint8_t **at, const rdmo_envelope_t *envelope, size_t length)
{
    put(at, 8, envelope->session);
    put(at, 8, envelope->stream);
    put(at, 4, envelope->sequence);
    put(at, 2, length);
    put(at, 2, RDMO_VERSION);
}

static rdmo_cause_t take_envelope(const uint8_t *at, const rdmo_message_t *message, size_t most,
                                  rdmo_envelope_t *envelope)
{
    size_t length;

    envelope->session = take(&at, 8);
    envelope->stream = take(&at, 8);
    envelope->sequence = take(&at, 4);
    length = take(&at, 2);
    if (take(&at, 2) != RDMO_VERSION) {
        return RDMO_BAD_VERSION;
    }
    if ((message->header_length > RDMO_HEADER_SIZE) || (message->length > most) ||
        ((message->data == NULL) && (message->length > 0))) {
        return RDMO_TOO_LARGE;
    }
    return (message->length == length) ? RDMO_DONE : RDMO_MALFORMED;
}

void rdmo_request_encode(const rdmo_envelope_t *envelope, const rdmo_request_t *request,
                         uint8_t *header)
{
    put_request(&header, request);
    put_envelope(&header, envelope, request->length);
}

void rdmo_reply_encode(const rdmo_envelope_t *envelope, const rdmo_reply_t *reply, uint8_t *header)
{
    put(&header, 4, reply->type);
    put(&header, 8, reply->id);
    put(&header, 4, reply->cause);
    put_args(&header, reply->args);
    put_envelope(&header, envelope, reply->length);
}

static bool is_whole_batch(const rdmo_request_t *batch)
{
    rdmo_cursor_t cursor = {batch->data, batch->length};
    rdmo_request_t entry;

    while (rdmo_entry_take(&cursor, &entry)) {
    }
    return (batch->length > 0) && (cursor.left == 0);
}

rdmo_cause_t rdmo_request_decode(const rdmo_message_t *message, rdmo_envelope_t *envelope,
                                 rdmo_request_t *request)
{
    const uint8_t *at = message->header;
    rdmo_cause_t cause;

    *envelope = (rdmo_envelope_t){0};
    *request = (rdmo_request_t){0};
    if (message->header_length < RDMO_HEADER_SIZE) {
        return RDMO_MALFORMED;
    }
    take_request(&at, request);
    cause = take_envelope(at, message, RDMO_PAYLOAD_MAX, envelope);
    if (cause != RDMO_DONE) {
        return cause;
    }
    request->data = message->data;
    request->length = message->length;
    return ((request->op != RDMO_OP_BATCH) || is_whole_batch(request)) ? RDMO_DONE : RDMO_MALFORMED;
}

rdmo_cause_t rdmo_reply_decode(const rdmo_message_t *message, rdmo_envelope_t *envelope,
                               rdmo_reply_t *reply)
{
    const uint8_t *at = message->header;
    rdmo_cause_t cause;
    uint32_t told;

    *envelope = (rdmo_envelope_t){0};
    *reply = (rdmo_reply_t){0};
    if (message->header_length < RDMO_HEADER_SIZE) {
        return RDMO_MALFORMED;
    }
    reply->type = take(&at, 4);
    reply->id = take(&at, 8);
    told = take(&at, 4);
    take_args(&at, reply->args);
    cause = take_envelope(at, message, RDMO_TEXT_MAX, envelope);
    if (cause != RDMO_DONE) {
        return cause;
    }
    if ((reply->type > RDMO_REPLY_ANSWER) || (told >= RDMO_CAUSES)) {
        return RDMO_UNKNOWN;
    }
    reply->cause = told;
    reply->data = message->data;
    reply->length = message->length;
    return RDMO_DONE;
}

/* Moves past `head` bytes and `length` more, if the cursor has them. It has the former. */
static bool skip(rdmo_cursor_t *cursor, size_t head, uint64_t length)
{
    if (length > cursor->left - head) {
        return false;
    }
    cursor->at += head + length;
    cursor->left -= head + length;
    return true;
}

uint8_t *rdmo_entry_encode(const rdmo_request_t *request, uint8_t *at)
{
    put_request(&at, request);
    put(&at, 4, request->length);
    return at;
}

bool rdmo_entry_take(rdmo_cursor_t *cursor, rdmo_request_t *request)
{
    const uint8_t *at = cursor->at;

    if (cursor->left < RDMO_ENTRY_SIZE) {
        return false;
    }
    take_request(&at, request);
    request->length = take(&at, 4);
    request->data = at;
    return skip(cursor, RDMO_ENTRY_SIZE, request->length);
}

uint8_t *rdmo_piece_encode(const ucp_objrdma_rdmo_piece_t *piece, uint8_t *at)
{
    put(&at, 8, piece->address);
    put(&at, 8, piece->key);
    put(&at, 8, piece->length);
    return at;
}

bool rdmo_piece_take(rdmo_cursor_t *cursor, ucp_objrdma_rdmo_piece_t *piece)
{
    const uint8_t *at = cursor->at;
    uint64_t length;

    if (cursor->left < RDMO_PIECE_SIZE) {
        return false;
    }
    piece->address = take(&at, 8);
    piece->key = take(&at, 8);
    length = take(&at, 8);
    piece->length = length;
    piece->data = at;
    return skip(cursor, RDMO_PIECE_SIZE, length);
}

size_t rdmo_offer_size(const rdmo_offer_t *offer)
{
    return RDMO_OFFER_SIZE + strlen(offer->token) + 1;
}

void rdmo_offer_encode(const rdmo_offer_t *offer, uint8_t *at)
{
    put(&at, 8, offer->offset);
    put(&at, 8, offer->length);
    memcpy(at, offer->token, strlen(offer->token) + 1);
}

bool rdmo_offer_decode(const uint8_t *data, size_t length, rdmo_offer_t *offer)
{
    if (length < RDMO_OFFER_SIZE) {
        return false;
    }
    offer->offset = take(&data, 8);
    offer->length = take(&data, 8);
    offer->token = rdmo_token_decode(data, length - RDMO_OFFER_SIZE);
    return (offer->token != NULL) && (offer->length > 0);
}

const char *rdmo_token_decode(const uint8_t *data, size_t length)
{
    const bool is_text = (length > 0) && (length <= UCP_OBJRDMA_TOKEN_MAX) &&
                         (memchr(data, '\0', length) == data + length - 1);

    return is_text ? (const char *)data : NULL;
}
