/* A UCP context of the library's own, with one worker that can sleep. */
#ifndef UCP_OBJRDMA_WORKER_H
#define UCP_OBJRDMA_WORKER_H

#include "api/base.h"

#include <poll.h>
#include <stdbool.h>

typedef enum {
    OBJRDMA_WORKER_MESSAGES_IPV4,
    OBJRDMA_WORKER_MESSAGES_IPV6,
    OBJRDMA_WORKER_PAYLOAD
} objrdma_worker_role_t;

typedef struct {
    ucp_context_h context;
    ucp_worker_h ucp;
    int fd;
    unsigned closing; /* endpoints */
} objrdma_worker_t;

ucs_status_t objrdma_worker_open(objrdma_worker_t *worker, objrdma_worker_role_t role);

/* Peers learn that an endpoint was closed only through progress. */
void objrdma_worker_finish_closing(objrdma_worker_t *worker);

/* Also takes a zeroed worker that was never opened. */
void objrdma_worker_close(objrdma_worker_t *worker);

/* Progresses until nothing is left, within a bound that a flood cannot stretch. */
unsigned objrdma_worker_drain(objrdma_worker_t *worker);

/* Returns false if there is work, and the caller must not sleep. */
bool objrdma_worker_arm(objrdma_worker_t *worker, struct pollfd *descriptor);

#endif
