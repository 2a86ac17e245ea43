/* One descriptor for a sleeping worker: completions, and all that the async thread finds. */
#include "iface/iface.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

static bool change_set(int epoll_fd, int change, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events};

    return epoll_ctl(epoll_fd, change, fd, &event) == 0;
}

ucs_status_t objrdma_iface_open_events(objrdma_iface_t *iface, objrdma_fault_t *fault)
{
    iface->bell.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (iface->bell.fd < 0) {
        return objrdma_fault_call(fault, "eventfd", errno);
    }

    iface->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (iface->epoll_fd < 0 || !change_set(iface->epoll_fd, EPOLL_CTL_ADD, iface->bell.fd, 0) ||
        !change_set(iface->epoll_fd, EPOLL_CTL_ADD, iface->queues.channel->fd, EPOLLIN)) {
        const int error = errno;

        objrdma_iface_close_events(iface);
        return objrdma_fault_call(fault, "making an epoll set", error);
    }
    return UCS_OK;
}

void objrdma_iface_close_events(objrdma_iface_t *iface)
{
    if (iface->epoll_fd >= 0) {
        close(iface->epoll_fd);
    }
    close(iface->bell.fd);
}

ucs_status_t objrdma_iface_event_fd_get(uct_iface_h tl_iface, int *fd_p)
{
    *fd_p = objrdma_iface_of(tl_iface)->epoll_fd;
    return UCS_OK;
}

static void drain_descriptors(objrdma_iface_t *iface)
{
    struct ibv_comp_channel *channel = iface->queues.channel;
    struct ibv_cq *cq;
    void *context;
    eventfd_t rings;

    while (ibv_get_cq_event(channel, &cq, &context) == 0) {
        ibv_ack_cq_events(cq, 1);
    }
    if (errno == EIO) {
        /* The device has gone, and its descriptor would wake us for ever. */
        epoll_ctl(iface->epoll_fd, EPOLL_CTL_DEL, channel->fd, NULL);
    }
    eventfd_read(iface->bell.fd, &rings);
}

/* Every completion wakes the worker, whatever `events` asks: sends depend on received credits. */
ucs_status_t objrdma_iface_event_arm(uct_iface_h tl_iface, unsigned events)
{
    objrdma_iface_t *iface = objrdma_iface_of(tl_iface);

    (void)events;
    iface->is_armed = false;
    drain_descriptors(iface);
    if (!iface->hears_bell) {
        /* Only now, so that the descriptor shows no event that nobody asked for. */
        iface->hears_bell = change_set(iface->epoll_fd, EPOLL_CTL_MOD, iface->bell.fd, EPOLLIN);
    }

    /* UCP aborts on any error from here, so a broken device fails its endpoints instead. */
    if (ibv_req_notify_cq(iface->queues.cq, 0) != 0) {
        objrdma_cm_fail_device(&iface->cm, "its completion queue cannot be armed");
    }

    /* What was queued before the request raises no event. */
    objrdma_iface_collect(iface);
    if (objrdma_iface_has_work(iface)) {
        return UCS_ERR_BUSY;
    }
    iface->is_armed = true;
    return UCS_OK;
}
