/* Sending and receiving RDMO's active messages, for all three parties. */
#ifndef UCP_OBJRDMA_RDMO_MAIL_H
#define UCP_OBJRDMA_RDMO_MAIL_H

#include "base/error.h"
#include "object/channel.h"
#include "rdmo/wire.h"
#include "uct/objrdma/base/fault.h"
#include "uct/objrdma/base/list.h"

#define RDMO_DEFAULT_TIMEOUT 60.0

/* A party polls for this long before it sleeps, since a wake-up costs more than a round trip. */
#define RDMO_POLL_SECONDS 50e-6

typedef struct rdmo_mailbox {
    objrdma_worker_t worker;
    unsigned am_id;

    /* Runs inside the worker's progress. A peer can forge `sender`. */
    void (*receive)(struct rdmo_mailbox *mailbox, ucp_ep_h sender, const rdmo_message_t *message);
} rdmo_mailbox_t;

/* Opens a UCP worker for peers of this host's address family, unless the mailbox has one. */
ucs_status_t rdmo_mailbox_open(rdmo_mailbox_t *mailbox, unsigned role, const objrdma_host_t *host);

/* Leaves a caller's UCP worker open. Also takes a mailbox that never opened. */
void rdmo_mailbox_close(rdmo_mailbox_t *mailbox);

/*
 * A spare letter, or else a new one. `room` follows the header, and is the same for all letters of
 * a channel. Returns NULL, and fails the channel, if memory is short.
 */
objrdma_letter_t *rdmo_letter_take(objrdma_channel_t *channel, size_t room);

static inline uint8_t *rdmo_letter_body(objrdma_letter_t *letter)
{
    return letter->bytes + RDMO_HEADER_SIZE;
}

/* Takes a letter whose header is written, and whose body holds `payload`. */
void rdmo_letter_send(const rdmo_mailbox_t *mailbox, objrdma_channel_t *channel,
                      objrdma_letter_t *letter, const uint8_t *payload, size_t length);

/* The same, but it copies `payload` into the body. */
void rdmo_letter_send_copy(const rdmo_mailbox_t *mailbox, objrdma_channel_t *channel,
                           objrdma_letter_t *letter, const uint8_t *payload, size_t length);

#endif
