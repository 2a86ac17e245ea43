/* The control messages of ucx://. docs/objects.md has the layout. */
#ifndef UCP_OBJRDMA_MESSAGE_H
#define UCP_OBJRDMA_MESSAGE_H

#include "api/object.h"

#include <stdbool.h>

#define OBJRDMA_WIRE_AM_ID       0
#define OBJRDMA_WIRE_VERSION     1
#define OBJRDMA_WIRE_PREFIX_SIZE 32 /* the same in every version, so that any can be refused */
#define OBJRDMA_WIRE_HEADER_SIZE 112
#define OBJRDMA_WIRE_DATA_MAX    61440
#define OBJRDMA_WIRE_ENTRIES_MAX 1000
#define OBJRDMA_WIRE_PIECES      4 /* of one request that may be unanswered */

typedef enum {
    OBJRDMA_WIRE_CHALLENGE = 1,
    OBJRDMA_WIRE_REPLY,
    OBJRDMA_WIRE_LOGIN,
    OBJRDMA_WIRE_PUT,
    OBJRDMA_WIRE_GET,
    OBJRDMA_WIRE_STAT,
    OBJRDMA_WIRE_LIST,
    OBJRDMA_WIRE_DELETE,
    OBJRDMA_WIRE_PIECE,
    OBJRDMA_WIRE_KEEPALIVE,
    OBJRDMA_WIRE_CANCEL
} objrdma_wire_type_t;

enum {
    OBJRDMA_WIRE_FLAG_LAST = 1 << 0,       /* piece, reply: no other follows */
    OBJRDMA_WIRE_FLAG_CRC = 1 << 1,        /* piece of a put: `crc` is to be checked */
    OBJRDMA_WIRE_FLAG_ACCEPTED = 1 << 2,   /* reply: answers no piece, but asks for more */
    OBJRDMA_WIRE_FLAG_UNTOUCHED = 1 << 3,  /* reply: no token was used, and none will be */
    OBJRDMA_WIRE_FLAG_MORE = 1 << 4,       /* reply to a list: another page follows */
    OBJRDMA_WIRE_FLAG_ANONYMOUS = 1 << 5,  /* challenge: no login is needed */
    OBJRDMA_WIRE_FLAG_STORED_CRC = 1 << 6, /* get: a whole object's stored CRC will do */
    OBJRDMA_WIRE_FLAGS = (1 << 7) - 1
};

/* Names a connection on the server. UCP's own name for the sender could be guessed. */
typedef struct {
    uint32_t slot;
    uint64_t secret;
} objrdma_session_id_t;

/* A NULL string is sent as "". A decoded message points into the bytes that it came from. */
typedef struct {
    objrdma_wire_type_t type;
    unsigned flags;
    objrdma_session_id_t session;
    uint32_t sequence; /* of the piece */
    uint64_t cookie;
    ucp_objrdma_outcome_t outcome;
    ucp_objrdma_via_t via;
    char delimiter;
    uint32_t crc;    /* of the payload, from its start to the piece's end */
    uint32_t count;  /* challenge: the server's timeout in ms; list: the most entries */
    uint64_t length; /* of the piece */
    uint64_t offset; /* get: where the range starts */
    uint64_t size;   /* put: of the object; get: of the range, at most */
    uint64_t room;   /* get: the most that the client can take */
    ucp_objrdma_object_info_t info;
    const char *bucket;
    const char *key;  /* login: the access key */
    const char *text; /* a token, a failure's cause, or where a list starts */
    const void *data; /* a nonce, a proof, or a list's entries */
    size_t data_length;
} objrdma_wire_message_t;

#ifdef __cplusplus
extern "C" {
#endif

size_t objrdma_wire_size(const objrdma_wire_message_t *message);
void objrdma_wire_encode(const objrdma_wire_message_t *message, void *bytes);

/*
 * Returns DONE, or else UNSUPPORTED or BAD_MESSAGE with the cause in `*why_p`. Even then the
 * session and the cookie are set, if the bytes have them; otherwise they are 0.
 */
ucp_objrdma_outcome_t objrdma_wire_decode(const void *bytes, size_t length,
                                          objrdma_wire_message_t *message, const char **why_p);

typedef struct {
    const char *name;
    ucp_objrdma_object_info_t info;
} objrdma_wire_entry_t;

/* Both return the entry's size: 0 if it does not fit, or is malformed. */
size_t objrdma_wire_encode_entry(const objrdma_wire_entry_t *entry, void *bytes, size_t room);
size_t objrdma_wire_decode_entry(const void *bytes, size_t length, objrdma_wire_entry_t *entry);

#ifdef __cplusplus
}
#endif

#endif
