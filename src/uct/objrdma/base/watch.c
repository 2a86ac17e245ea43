#include "base/watch.h"

#include <errno.h>
#include <fcntl.h>

ucs_status_t objrdma_set_nonblocking(int fd, objrdma_fault_t *fault)
{
    const int flags = fcntl(fd, F_GETFL);

    if (flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) != 0) {
        return objrdma_fault_call(fault, "fcntl", errno);
    }
    return UCS_OK;
}

ucs_status_t objrdma_watch(int fd, ucs_async_event_cb_t handler, void *arg, objrdma_fault_t *fault)
{
    ucs_status_t status = objrdma_set_nonblocking(fd, fault);
    if (status != UCS_OK) {
        return status;
    }

    /* With no async context, the handler neither takes nor waits for a worker's lock. */
    status = ucs_async_set_event_handler(UCS_ASYNC_MODE_THREAD_SPINLOCK, fd, UCS_EVENT_SET_EVREAD,
                                         handler, arg, NULL);
    if (status != UCS_OK) {
        return objrdma_fault(fault, status,
                             "UCX's async thread cannot watch a descriptor: %s; check 'ulimit -n' "
                             "and 'ulimit -u'",
                             ucs_status_string(status));
    }
    return UCS_OK;
}

void objrdma_unwatch(int fd)
{
    ucs_async_remove_handler(fd, 1);
}
