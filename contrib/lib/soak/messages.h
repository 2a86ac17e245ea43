/*
 * Tag and active messages, puts and gets, on one UCP worker with an endpoint to each peer. A lane
 * has one operation at a time. Whoever gets its bytes checks them, and sends a receipt.
 */
#ifndef SOAK_MESSAGES_H
#define SOAK_MESSAGES_H

#include "operation.h"

#define LANES 4

/* Names an operation, and is its tag. */
typedef union {
    struct {
        uint64_t slot : 3, lane : 2, is_fragmented : 1, life : 22, serial : 36;
    };
    ucp_tag_t tag;
} note_t;

/* The header of every active message. */
typedef struct {
    note_t note;
    uint64_t length;
    who_t sender;
} header_t;

enum {
    AM_ID_PAYLOAD,
    AM_ID_PUT_DONE,
    AM_ID_RECEIPT
};

/* What a member opens to its peers. */
typedef struct {
    uint8_t to_get[2 * LARGEST_RMA];
    uint8_t put[MEMBERS][LANES][LARGEST_RMA];
} rma_region_t;

typedef struct {
    who_t who;
    ucp_ep_h ep; /* NULL unless it is open */
    ucp_rkey_h rkey;
    uint64_t rma_address;
    ucs_status_t status; /* from the error handler */
    unsigned users;      /* lanes */
} peer_t;

extern ucp_worker_h worker;
extern peer_t peers[MEMBERS];
extern rma_region_t *rma_region;

uint64_t pattern_of_note(note_t note);
uint64_t pattern_of_region(who_t owner);
void handle_messages(unsigned id, ucp_am_recv_callback_t callback);

/* Frees a request that has ended, and forgets it. Takes whatever a UCP call returned. */
ucs_status_t poll_request(ucs_status_ptr_t *request);

/* Each `tend` returns whether it did anything. */
void sender_open(void);
bool sender_tend(void);

void receiver_open(void);
bool receiver_tend(void);

/* Ends the receives for a peer whose endpoint is closed. Call it until it returns true. */
bool receiver_forget(unsigned slot);

#endif
