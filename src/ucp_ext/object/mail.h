/* Sending and receiving the messages of ucx://. */
#ifndef UCP_OBJRDMA_MAIL_H
#define UCP_OBJRDMA_MAIL_H

#include "object/channel.h"
#include "object/message.h"

/* Runs inside the worker's progress. A message that did not decode has its cause in `why`. */
typedef struct objrdma_receiver {
    void (*receive)(struct objrdma_receiver *receiver, const objrdma_wire_message_t *message,
                    ucp_objrdma_outcome_t decoded, const char *why);
} objrdma_receiver_t;

/* Opens a worker whose messages all go to one receiver. */
ucs_status_t objrdma_mail_start(objrdma_worker_t *worker, unsigned role,
                                const objrdma_host_t *server, objrdma_receiver_t *receiver);

/* Copies the message. A failure shows in the channel's `status`. */
void objrdma_mail_send(objrdma_channel_t *channel, const objrdma_wire_message_t *message);

#endif
