/* What the files of initiator/ share. */
#ifndef UCP_OBJRDMA_RDMO_INITIATOR_H
#define UCP_OBJRDMA_RDMO_INITIATOR_H

#include "rdmo/caller.h"
#include "rdmo/initiator/shelf.h"

typedef struct ucp_objrdma_rdmo_initiator rdmo_initiator_t;
typedef struct ucp_objrdma_rdmo_stream rdmo_stream_t;

struct ucp_objrdma_rdmo_initiator {
    rdmo_caller_t caller;
    ucs_list_link_t streams;
    double progressed_at;
    bool is_in_callback;
    char message[OBJRDMA_MESSAGE_MAX]; /* of the latest result */
};

typedef struct {
    ucp_objrdma_rdmo_flush_callback_t callback;
    void *arg;
    uint64_t requests;
    bool is_answered;
    rdmo_cause_t cause;
    uint64_t failed;
    uint64_t first_failed;
} rdmo_flush_t;

struct ucp_objrdma_rdmo_stream {
    ucs_list_link_t link;
    rdmo_initiator_t *initiator;
    rdmo_line_t *line;
    uint64_t id;
    uint64_t client;
    uint64_t max_payload;
    rdmo_failure_t failure;
    bool is_closing;
    bool has_news; /* a message has left or come since the last progress */
    double silent_since;

    /* The message that is gathering, as a batch. It has a credit already. */
    objrdma_letter_t *letter;
    size_t length;
    unsigned num_entries;

    uint32_t sent;
    uint32_t finished;
    rdmo_shelf_t shelf;
    uint64_t shelf_heads[RDMO_WINDOW]; /* as each unfinished message left it */

    uint64_t requests; /* since the last flush */
    uint64_t flushes_started;
    uint64_t flushes_ended;
    rdmo_flush_t flushes[RDMO_WINDOW];
};

/* initiator.c */

/* For a call that cannot do without progress. */
ucs_status_t rdmo_initiator_check_outside_callback(const rdmo_initiator_t *initiator);

/* stream.c */
bool rdmo_stream_has_failed(rdmo_stream_t *stream);
void rdmo_stream_hear(rdmo_stream_t *stream, uint32_t finished, const rdmo_reply_t *reply);

/* Sends the message that is gathering, if there is one. */
void rdmo_stream_send(rdmo_stream_t *stream);

/* Watches the time, and runs the callbacks that are due. Returns how many. */
unsigned rdmo_stream_progress(rdmo_stream_t *stream, double now);

#endif
