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
    ucs_list_link_t spare; /* letters that have been sent, and are kept */
} objrdma_channel_t;

/* An active message, in memory that lasts for as long as UCP needs it. */
typedef struct {
    ucs_list_link_t link;
    objrdma_channel_t *channel; /* NULL once that has closed */
    bool is_kept;               /* as a spare of its channel, once it has been sent */
    size_t header_length;       /* at the start of `bytes` */
    ucp_dt_iov_t payload;       /* within `bytes` */
    uint8_t bytes[];
} objrdma_letter_t;

/* Runs inside the worker's progress. A message that did not decode has its cause in `why`. */
typedef struct objrdma_receiver {
    void (*receive)(struct objrdma_receiver *receiver, const objrdma_wire_message_t *message,
                    ucp_objrdma_outcome_t decoded, const char *why);
} objrdma_receiver_t;

/* Opens a worker for messages. They all go to one receiver, whatever channel they came on. */
ucs_status_t objrdma_channels_start(objrdma_worker_t *worker, unsigned role,
                                    const objrdma_host_t *server, objrdma_receiver_t *receiver);

/* Gives `host` the port that it got. After a failure, `*listener_p` may still need destroying. */
ucs_status_t objrdma_channels_listen(objrdma_worker_t *worker, objrdma_host_t *host,
                                     ucp_listener_conn_handler_t handler,
                                     ucp_listener_h *listener_p);

/* Learns who asks to connect. Returns false if the request must be rejected. */
bool objrdma_channel_caller(ucp_conn_request_h request, objrdma_host_t *caller);

/* `params` names the peer, by a socket address or a connection request. */
ucs_status_t objrdma_channel_open(objrdma_channel_t *channel, objrdma_worker_t *worker,
                                  ucp_ep_params_t params);

/* Never waits for the peer. What is still unsent is lost. */
void objrdma_channel_close(objrdma_channel_t *channel);

/* Takes the letter, which came from malloc. A failure shows in `status`. */
void objrdma_channel_post(objrdma_channel_t *channel, unsigned am_id, unsigned am_flags,
                          objrdma_letter_t *letter);

/* Copies the message. A failure shows in `status`. */
void objrdma_channel_send(objrdma_channel_t *channel, const objrdma_wire_message_t *message);

#endif
