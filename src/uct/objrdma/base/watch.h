/* Descriptors served by UCX's async thread, whether or not any worker makes progress. */
#ifndef OBJRDMA_WATCH_H
#define OBJRDMA_WATCH_H

#include "base/fault.h"

#include <ucs/async/async_fwd.h>

ucs_status_t objrdma_set_nonblocking(int fd, objrdma_fault_t *fault);

/* Makes `fd` non-blocking and calls `handler` while it is readable. */
ucs_status_t objrdma_watch(int fd, ucs_async_event_cb_t handler, void *arg, objrdma_fault_t *fault);

/* Waits for a running handler, so the caller must hold no lock that the handler takes. */
void objrdma_unwatch(int fd);

#endif
