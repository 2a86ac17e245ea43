/* RDMO's messages. docs/rdmo.md has the layouts. What is decoded points into its source. */
#ifndef UCP_OBJRDMA_RDMO_WIRE_H
#define UCP_OBJRDMA_RDMO_WIRE_H

#include "api/rdmo.h"
#include "rdmo/cause.h"

#include <stdbool.h>

enum {
    RDMO_VERSION = 1,
    RDMO_HEADER_SIZE = 64,
    RDMO_PAYLOAD_MAX = 8064, /* with all headers, within a segment and two packets of 4 KiB */
    RDMO_ENTRY_SIZE = 44,    /* before a request's data in a batch */
    RDMO_PIECE_SIZE = 24,    /* before a piece's data in a scatter */
    RDMO_OFFER_SIZE = 16,    /* before an offer's token */
    RDMO_TEXT_MAX = 256,     /* a reply's payload */
    RDMO_WINDOW = 32         /* a stream's messages that the worker may have yet to finish */
};

enum {
    RDMO_OP_FLUSH = 0,
    RDMO_OP_APPEND = 1,
    RDMO_OP_SCATTER = 2,
    RDMO_OP_BATCH = 0x100,

    /* Commands, which pass through no queue. */
    RDMO_OP_LOGIN = 0x200,
    RDMO_OP_LOGOUT = 0x201,
    RDMO_OP_KEY_CREATE = 0x202,
    RDMO_OP_KEY_DESTROY = 0x203,
    RDMO_OP_QUEUE_CREATE = 0x204,
    RDMO_OP_QUEUE_DESTROY = 0x205,
    RDMO_OP_ATTACH = 0x206,
    RDMO_OP_DETACH = 0x207,
    RDMO_OP_COMMANDS_END = 0x300 /* later releases may add any below this */
};

enum {
    RDMO_FLAG_FENCE = 1 << 0,
    RDMO_FLAG_CHAINED = 1 << 1,
    RDMO_FLAG_RENDEZVOUS = 1 << 2, /* the data is an offer of the payload */
    RDMO_FLAGS = (1 << 3) - 1
};

enum {
    RDMO_REPLY_FLUSHED = 0,
    RDMO_REPLY_CREDIT = 1,
    RDMO_REPLY_CLOSED = 2,
    RDMO_REPLY_CHALLENGE = 3,
    RDMO_REPLY_ANSWER = 4
};

/* The end of every header. */
typedef struct {
    uint64_t session;
    uint64_t stream;   /* in a client's command, the pass that its login gave */
    uint32_t sequence; /* in a reply about a stream, how many of its messages are finished */
} rdmo_envelope_t;

typedef struct {
    uint64_t client;
    uint32_t op;
    uint32_t flags;
    uint64_t args[3];
    const uint8_t *data;
    size_t length;
} rdmo_request_t;

typedef struct {
    uint32_t type;
    uint64_t id; /* a flush's, or a command's sequence number */
    rdmo_cause_t cause;
    uint64_t args[3];
    const uint8_t *data;
    size_t length;
} rdmo_reply_t;

/* Where a rendezvous payload waits. */
typedef struct {
    uint64_t offset;
    uint64_t length;
    const char *token;
} rdmo_offer_t;

/* Bytes that have yet to be decoded. */
typedef struct {
    const uint8_t *at;
    size_t left;
} rdmo_cursor_t;

/* An active message as it arrived. */
typedef struct {
    const uint8_t *header;
    size_t header_length;
    const uint8_t *data; /* NULL, with a length, if UCP holds it back for its own rendezvous */
    size_t length;
} rdmo_message_t;

/* These write the header alone. */
void rdmo_request_encode(const rdmo_envelope_t *envelope, const rdmo_request_t *request,
                         uint8_t *header);
void rdmo_reply_encode(const rdmo_envelope_t *envelope, const rdmo_reply_t *reply, uint8_t *header);

/* Even after a failure the header's fields are set, if it has them all. Otherwise they are 0. */
rdmo_cause_t rdmo_request_decode(const rdmo_message_t *message, rdmo_envelope_t *envelope,
                                 rdmo_request_t *request);
rdmo_cause_t rdmo_reply_decode(const rdmo_message_t *message, rdmo_envelope_t *envelope,
                               rdmo_reply_t *reply);

/* These write what precedes the data, and return where that goes. */
uint8_t *rdmo_entry_encode(const rdmo_request_t *request, uint8_t *at);
uint8_t *rdmo_piece_encode(const ucp_objrdma_rdmo_piece_t *piece, uint8_t *at);

/* These return false, and leave the cursor, unless a whole one is next. */
bool rdmo_entry_take(rdmo_cursor_t *cursor, rdmo_request_t *request);
bool rdmo_piece_take(rdmo_cursor_t *cursor, ucp_objrdma_rdmo_piece_t *piece);

size_t rdmo_offer_size(const rdmo_offer_t *offer);
void rdmo_offer_encode(const rdmo_offer_t *offer, uint8_t *at);
bool rdmo_offer_decode(const uint8_t *data, size_t length, rdmo_offer_t *offer);

/* Returns NULL unless the bytes are a token's text and its only NUL. */
const char *rdmo_token_decode(const uint8_t *data, size_t length);

#endif
