/*
 * What must hold for any bytes, read as an RDMO request, a reply and a ticket. A message is its
 * header and then its payload. The fuzzer and the tests share this.
 */
#ifndef OBJRDMA_FUZZ_RDMO_H
#define OBJRDMA_FUZZ_RDMO_H

#include "rdmo/ticket.h"
#include "rdmo/wire.h"

#include <stdlib.h>
#include <string.h>

static inline const char *fuzz_check_rdmo_payload(const rdmo_request_t *request)
{
    rdmo_cursor_t cursor = {request->data, request->length};
    uint8_t again[RDMO_OFFER_SIZE + UCP_OBJRDMA_TOKEN_MAX];
    ucp_objrdma_rdmo_piece_t piece;
    rdmo_offer_t offer;

    for (const uint8_t *start = cursor.at; rdmo_piece_take(&cursor, &piece); start = cursor.at) {
        rdmo_piece_encode(&piece, again);
        if ((memcmp(again, start, RDMO_PIECE_SIZE) != 0) ||
            ((const uint8_t *)piece.data + piece.length != cursor.at) ||
            (piece.length > request->length) || (cursor.left > request->length)) {
            return "a piece is not where its entry says";
        }
    }
    if (!rdmo_offer_decode(request->data, request->length, &offer)) {
        return "";
    }
    if ((rdmo_offer_size(&offer) != request->length) || (request->length > sizeof(again))) {
        return "an offer has the wrong size";
    }
    rdmo_offer_encode(&offer, again);
    return (memcmp(again, request->data, request->length) == 0) ? "" : "an offer has changed";
}

static inline const char *fuzz_check_rdmo_batch(const rdmo_request_t *batch)
{
    rdmo_cursor_t cursor = {batch->data, batch->length};
    uint8_t again[RDMO_ENTRY_SIZE];
    const char *broken = "";
    rdmo_request_t entry;

    do {
        const uint8_t *start = cursor.at;

        if (!rdmo_entry_take(&cursor, &entry) || (cursor.left > batch->length)) {
            return "a batch that was accepted is not whole";
        }
        rdmo_entry_encode(&entry, again);
        broken = (memcmp(again, start, sizeof(again)) == 0) ? fuzz_check_rdmo_payload(&entry)
                                                            : "an entry has changed";
    } while ((cursor.left > 0) && (broken[0] == '\0'));
    return broken;
}

static inline const char *fuzz_check_rdmo_message(const rdmo_message_t *message)
{
    uint8_t again[RDMO_HEADER_SIZE];
    rdmo_envelope_t envelope;
    rdmo_request_t request;
    rdmo_reply_t reply;

    if (rdmo_reply_decode(message, &envelope, &reply) == RDMO_DONE) {
        rdmo_reply_encode(&envelope, &reply, again);
        if ((reply.length > RDMO_TEXT_MAX) || (reply.cause >= RDMO_CAUSES) ||
            (memcmp(again, message->header, sizeof(again)) != 0)) {
            return "a reply is out of bounds, or has changed";
        }
    }
    if (rdmo_request_decode(message, &envelope, &request) != RDMO_DONE) {
        return "";
    }
    rdmo_request_encode(&envelope, &request, again);
    if ((request.length > RDMO_PAYLOAD_MAX) ||
        (memcmp(again, message->header, sizeof(again)) != 0)) {
        return "a request is out of bounds, or has changed";
    }
    return (request.op == RDMO_OP_BATCH) ? fuzz_check_rdmo_batch(&request)
                                         : fuzz_check_rdmo_payload(&request);
}

static inline const char *fuzz_check_rdmo_ticket(const char *text)
{
    char again[UCP_OBJRDMA_RDMO_TICKET_MAX];
    rdmo_ticket_t first, second;

    if (rdmo_ticket_parse(text, &first) != UCS_OK) {
        return (ucp_objrdma_last_error()[0] != '\0') ? "" : "a refusal has no cause";
    }
    rdmo_ticket_format(&first, again);
    return ((rdmo_ticket_parse(again, &second) == UCS_OK) && (first.queue == second.queue) &&
            (strcmp(first.secret, second.secret) == 0) &&
            (strcmp(first.address, second.address) == 0))
               ? ""
               : "a ticket has changed";
}

/* Returns "", or the rule that was broken. */
static inline const char *fuzz_check_rdmo(const uint8_t *data, size_t size)
{
    const size_t header = (size < RDMO_HEADER_SIZE) ? size : (size_t)RDMO_HEADER_SIZE;
    const rdmo_message_t message = {data, header, data + header, size - header};
    char *text = strndup((const char *)data, size);
    const char *broken = (text != NULL) ? fuzz_check_rdmo_ticket(text) : "out of memory";

    free(text);
    return (broken[0] != '\0') ? broken : fuzz_check_rdmo_message(&message);
}

#endif
