/* A connection that carries control messages, of objects or of RDMO. */
#ifndef UCP_OBJRDMA_CHANNEL_H
#define UCP_OBJRDMA_CHANNEL_H

#include "object/host.h"
#include "object/worker.h"
#include "uct/objrdma/base/list.h"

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

/* Opens a worker for the channels of this server, or to it. */
ucs_status_t objrdma_channels_start(objrdma_worker_t *worker, unsigned role,
                                    const objrdma_host_t *server);

/* Whole messages of this id go to `callback`, whatever channel they came on. */
ucs_status_t objrdma_channels_receive(objrdma_worker_t *worker, unsigned am_id,
                                      ucp_am_recv_callback_t callback, void *arg);

/* Gives `host` the port that it got. After a failure, `*listener_p` may still need destroying. */
ucs_status_t objrdma_channels_listen(objrdma_worker_t *worker, objrdma_host_t *host,
                                     ucp_listener_conn_handler_t handler,
                                     ucp_listener_h *listener_p);

/* Learns who asks to connect. Returns false if the request must be rejected. */
bool objrdma_channel_caller(ucp_conn_request_h request, objrdma_host_t *caller);

/* Each opens the channel. A failure shows in `status`. */
void objrdma_channel_dial(objrdma_channel_t *channel, objrdma_worker_t *worker,
                          const objrdma_host_t *server);
void objrdma_channel_accept(objrdma_channel_t *channel, objrdma_worker_t *worker,
                            ucp_conn_request_h request);

/* Keeps the first error only. */
void objrdma_channel_fail(objrdma_channel_t *channel, ucs_status_t status);

/* Never waits for the peer. What is still unsent is lost. */
void objrdma_channel_close(objrdma_channel_t *channel);

/* Takes the letter, which came from malloc. A failure shows in `status`. */
void objrdma_channel_post(objrdma_channel_t *channel, unsigned am_id, unsigned am_flags,
                          objrdma_letter_t *letter);

#endif
