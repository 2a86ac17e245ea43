/* A UCP context of the library's own, with one worker that can sleep. */
#ifndef UCP_OBJRDMA_WORKER_H
#define UCP_OBJRDMA_WORKER_H

#include "api/base.h"

#include <poll.h>
#include <stdbool.h>

/* With none of these, a worker carries a server's messages over IPv4. */
enum {
    OBJRDMA_WORKER_PAYLOAD = 1 << 0,
    OBJRDMA_WORKER_CLIENT = 1 << 1,
    OBJRDMA_WORKER_IPV6 = 1 << 2
};

typedef struct {
    ucp_context_h context;
    ucp_worker_h ucp;
    int fd;
} objrdma_worker_t;

ucs_status_t objrdma_worker_open(objrdma_worker_t *worker, unsigned role);

/* Peers learn that an endpoint was closed only through progress. */
void objrdma_worker_finish_closing(objrdma_worker_t *worker);

/* Also takes a zeroed worker that was never opened. */
void objrdma_worker_close(objrdma_worker_t *worker);

/* Progresses until nothing is left, within a bound that a flood cannot stretch. */
unsigned objrdma_worker_drain(objrdma_worker_t *worker);

/* Returns false if there is work, and the caller must not sleep. */
bool objrdma_worker_arm(objrdma_worker_t *worker, struct pollfd *descriptor);

#endif
