/* A connection that carries control messages. */
#ifndef UCP_OBJRDMA_CHANNEL_H
#define UCP_OBJRDMA_CHANNEL_H

#include "object/host.h"
#include "object/message.h"
#include "object/worker.h"

#include <ucs/datastruct/list.h>

typedef struct {
    ucp_ep_h ep;         /* NULL while closed */
    ucs_status_t status; /* the first error. The owner looks at it after progress, and closes */
    ucs_list_link_t unsent;
    size_t unsent_bytes;
} objrdma_channel_t;

/* Runs inside the worker's progress. A message that did not decode has its cause in `why`. */
typedef struct objrdma_receiver {
    void (*receive)(struct objrdma_receiver *receiver, const objrdma_wire_message_t *message,
                    ucp_objrdma_outcome_t decoded, const char *why);
} objrdma_receiver_t;

/* Opens a worker for messages. They all go to one receiver, whatever channel they came on. */
ucs_status_t objrdma_channels_start(objrdma_worker_t *worker, unsigned role,
                                    const objrdma_host_t *server, objrdma_receiver_t *receiver);

/* `params` names the peer, by a socket address or a connection request. */
ucs_status_t objrdma_channel_open(objrdma_channel_t *channel, objrdma_worker_t *worker,
                                  ucp_ep_params_t params);

/* Never waits for the peer. What is still unsent is lost. */
void objrdma_channel_close(objrdma_channel_t *channel);

/* Copies the message. A failure shows in `status`. */
void objrdma_channel_send(objrdma_channel_t *channel, const objrdma_wire_message_t *message);

#endif
