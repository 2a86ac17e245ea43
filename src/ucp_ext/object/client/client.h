/*
 * The ucx:// client. Messages only leave notes in their requests; all else, streams and
 * revocations included, happens when progress then advances each request.
 */
#ifndef UCP_OBJRDMA_CLIENT_H
#define UCP_OBJRDMA_CLIENT_H

#include "object/channel.h"
#include "object/client/pins.h"
#include "object/host.h"
#include "object/login.h"
#include "object/outcome.h"
#include "object/timer.h"

/* The others wait their turn, so that one client does not fill a server by itself. */
#define OBJRDMA_CLIENT_RUNNING_MAX 64

typedef enum {
    OBJRDMA_CONNECTION_CLOSED,
    OBJRDMA_CONNECTION_WAIT_CHALLENGE,
    OBJRDMA_CONNECTION_WAIT_WELCOME,
    OBJRDMA_CONNECTION_READY
} objrdma_connection_state_t;

struct ucp_objrdma_client {
    objrdma_worker_t worker;
    objrdma_receiver_t receiver;
    objrdma_host_t server;
    objrdma_credentials_t credentials;
    objrdma_timer_t timer;
    double timeout;
    unsigned busy_retries;
    objrdma_pins_t pins;
    size_t largest_own_pin; /* a longer host buffer is copied through the pool */

    objrdma_channel_t channel;
    objrdma_connection_state_t state;
    objrdma_failure_t refusal; /* of the login */
    objrdma_session_id_t session;
    double keepalive_interval;
    double heard_at;

    ucs_list_link_t requests; /* that have not ended, oldest first */
    ucs_list_link_t ended;
    unsigned running;
};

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

struct ucp_objrdma_request {
    ucp_objrdma_result_t result;
    ucp_objrdma_object_info_t info;
    objrdma_failure_t failure;
    char token[UCP_OBJRDMA_TOKEN_MAX];

    ucs_list_link_t link;
    ucp_objrdma_client_h client;
    objrdma_request_state_t state;
    objrdma_wire_message_t opening; /* all of the first message but its piece */
    double deadline;
    double deadline_seconds;
    double active_at; /* of its latest message, sent or received */
    double retry_at;
    bool is_accepted;
    bool is_over_for_server;
    bool is_exposed; /* the server may be using its tokens */

    /* The payload: in a pin, at a stream, or copied to or from `copied`. */
    ucp_objrdma_pin_h pin;
    bool owns_pin;
    uint64_t pin_offset;
    char *copied;
    ucp_objrdma_stream_t stream;
    void *stream_arg;
    int stream_fd;
    bool stream_is_blocked;
    bool has_expected_crc;
    uint32_t expected_crc;

    /* A ring by sequence number: retired <= sent. */
    objrdma_slot_t slots[OBJRDMA_WIRE_PIECES];
    uint32_t retired;
    uint32_t sent;
    uint64_t length; /* of the payload; of a get, the most that it can be until it is accepted */
    uint64_t sent_bytes;
    uint32_t crc; /* of what a put has prepared, or a get has checked */
    bool has_sent_last;

    void *page;
    objrdma_wire_entry_t *entries;
    char names[]; /* the strings of `opening` */
};

/* connection.c */
void objrdma_connection_open(ucp_objrdma_client_h client);
void objrdma_connection_close(ucp_objrdma_client_h client);
void objrdma_connection_send(ucp_objrdma_client_h client, objrdma_wire_message_t *message);
void objrdma_connection_receive(objrdma_receiver_t *receiver, const objrdma_wire_message_t *message,
                                ucp_objrdma_outcome_t decoded, const char *why);

/* Closes a connection that has failed, and passes the cause on to the requests. */
unsigned objrdma_connection_check(ucp_objrdma_client_h client);

/* request.c. `now` was read before the latest messages were received. */
unsigned objrdma_request_advance(ucp_objrdma_request_h request, double now);

/* When it must be advanced, even if nothing happens. */
double objrdma_request_next_moment(ucp_objrdma_request_h request);

/* reply.c */
void objrdma_request_take_reply(ucp_objrdma_request_h request, const objrdma_wire_message_t *reply);

/* Whether a piece that was sent has no answer yet. */
bool objrdma_request_awaits_answer(ucp_objrdma_request_h request);

/* Whether it can end well without the server. */
bool objrdma_request_has_all_answers(ucp_objrdma_request_h request);

/* payload.c. These note a failure in the request, and return false. */

/* Returns true once the next slot is ready to be sent. */
bool objrdma_payload_prepare(ucp_objrdma_request_h request, objrdma_slot_t *slot);
bool objrdma_payload_describe(ucp_objrdma_request_h request, const objrdma_slot_t *slot,
                              objrdma_wire_message_t *message, char *token);

/* Checks and delivers an answered slot. Returns true once it is free. */
bool objrdma_payload_retire(ucp_objrdma_request_h request, objrdma_slot_t *slot);

/* Takes the request's memory back from the server. */
void objrdma_payload_release(ucp_objrdma_request_h request);

static inline objrdma_slot_t *objrdma_request_slot(ucp_objrdma_request_h request, uint32_t sequence)
{
    return &request->slots[sequence % OBJRDMA_WIRE_PIECES];
}

#endif
