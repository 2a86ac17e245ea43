/* A file descriptor as a request's stream. It never blocks, so a slow pipe times nothing out. */
#ifndef OBJRDMA_COMMAND_CHANNEL_H
#define OBJRDMA_COMMAND_CHANNEL_H

#include "api/ucp_objrdma.h"

#include <stdbool.h>

typedef struct {
    int fd;         /* -1 once closed */
    bool may_block; /* then poll says when a small piece will not */
    int error;      /* the errno that failed the request */
} channel_t;

/* Takes the descriptor, and leaves its flags alone: other processes may share them. */
channel_t channel_open(int fd, bool is_sink);

void channel_close(channel_t *channel);

/* These make the channel a put's source, with its size if that is known, or a get's sink. */
void channel_feed(channel_t *channel, ucp_objrdma_request_params_t *params);
void channel_drain(channel_t *channel, ucp_objrdma_request_params_t *params);

#endif
