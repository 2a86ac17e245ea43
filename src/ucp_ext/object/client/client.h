/*
 * The ucx:// client. Messages only leave notes in their requests; all else, streams and
 * revocations included, happens when progress then advances each request.
 */
#ifndef UCP_OBJRDMA_CLIENT_H
#define UCP_OBJRDMA_CLIENT_H

#include "object/client/front.h"
#include "object/host.h"
#include "object/mail.h"

typedef enum {
    OBJRDMA_CONNECTION_CLOSED,
    OBJRDMA_CONNECTION_WAIT_CHALLENGE,
    OBJRDMA_CONNECTION_WAIT_WELCOME,
    OBJRDMA_CONNECTION_READY
} objrdma_connection_state_t;

typedef struct {
    struct ucp_objrdma_client super;
    objrdma_worker_t worker;
    objrdma_receiver_t receiver;
    objrdma_host_t server;
    size_t largest_own_pin; /* a longer host buffer is copied through the pool */

    objrdma_channel_t channel;
    objrdma_connection_state_t state;
    objrdma_failure_t refusal; /* of the login */
    objrdma_session_id_t session;
    double keepalive_interval;
    double heard_at;
} objrdma_ucx_client_t;

typedef enum {
    OBJRDMA_REQUEST_WAIT_TURN,
    OBJRDMA_REQUEST_WAIT_CONNECTION,
    OBJRDMA_REQUEST_WAIT_FIRST_PIECE, /* for a window, or for the source */
    OBJRDMA_REQUEST_WAIT_SERVER,
    OBJRDMA_REQUEST_WAIT_BACKOFF,
    OBJRDMA_REQUEST_ENDED
} objrdma_request_state_t;

/* A piece. A request with no payload has one of length 0. */
typedef struct {
    ucp_objrdma_pin_h borrowed; /* NULL where the piece lies in the caller's own pin */
    uint64_t offset;            /* in the payload */
    uint64_t length;
    uint64_t delivered; /* to a get's sink */
    uint32_t crc;
    bool is_prepared;
    bool is_last;
    bool is_answered;
    bool is_checked;
    struct {
        uint64_t length;
        uint32_t crc;
        bool is_last;
    } answer;
} objrdma_slot_t;

typedef struct {
    struct ucp_objrdma_request super;
    objrdma_ucx_client_t *client;
    objrdma_request_state_t state;
    double active_at; /* of its latest message, sent or received */
    double retry_at;
    bool is_accepted;
    bool is_over_for_server;
    bool is_exposed; /* the server may be using its tokens */
    char *copied;    /* the caller's buffer, if its bytes go through the pool */

    /* A ring by sequence number: retired <= sent. */
    objrdma_slot_t slots[OBJRDMA_WIRE_PIECES];
    uint32_t retired;
    uint32_t sent;
    uint64_t sent_bytes;
    uint32_t crc; /* of what a put has prepared, or a get has checked */
    bool has_sent_last;
} objrdma_ucx_request_t;

/* connection.c */
void objrdma_connection_open(objrdma_ucx_client_t *client);
void objrdma_connection_close(objrdma_ucx_client_t *client);
void objrdma_connection_send(objrdma_ucx_client_t *client, objrdma_wire_message_t *message);
void objrdma_connection_receive(objrdma_receiver_t *receiver, const objrdma_wire_message_t *message,
                                ucp_objrdma_outcome_t decoded, const char *why);

/* Closes a connection that has failed, and passes the cause on to the requests. */
unsigned objrdma_connection_check(objrdma_ucx_client_t *client);

/* request.c. `now` was read before the latest messages were received. */
unsigned objrdma_request_advance(objrdma_ucx_request_t *request, double now);

/* Ends one that is done, or has failed. */
void objrdma_request_end(objrdma_ucx_request_t *request);

/* When it must be advanced, even if nothing happens. */
double objrdma_request_next_moment(objrdma_ucx_request_t *request);

/* reply.c */
void objrdma_request_take_reply(objrdma_ucx_request_t *request,
                                const objrdma_wire_message_t *reply);

/* Whether a piece that was sent has no answer yet. */
bool objrdma_request_awaits_answer(objrdma_ucx_request_t *request);

/* Whether it can end well without the server. */
bool objrdma_request_has_all_answers(objrdma_ucx_request_t *request);

/* payload.c. These note a failure in the request, and return false. */

/* Returns true once the next slot is ready to be sent. */
bool objrdma_payload_prepare(objrdma_ucx_request_t *request, objrdma_slot_t *slot);
bool objrdma_payload_describe(objrdma_ucx_request_t *request, const objrdma_slot_t *slot,
                              objrdma_wire_message_t *message, char *token);

/* Checks and delivers an answered slot. Returns true once it is free. */
bool objrdma_payload_retire(objrdma_ucx_request_t *request, objrdma_slot_t *slot);

/* Takes the request's memory back from the server. */
void objrdma_payload_release(objrdma_ucx_request_t *request);

static inline objrdma_slot_t *objrdma_request_slot(objrdma_ucx_request_t *request,
                                                   uint32_t sequence)
{
    return &request->slots[sequence % OBJRDMA_WIRE_PIECES];
}

#endif
