/* The async thread's side of the connection manager: rdmacm events and deadlines. */
#include "base/clock.h"
#include "base/watch.h"
#include "cm/private.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    /* The thread has other descriptors to serve; it returns here while this one stays readable. */
    EVENTS_PER_TURN = 64
};

void objrdma_cm_wake_at(objrdma_cm_t *cm, double time)
{
    if (time < cm->timer_at) {
        const struct itimerspec expiry = {.it_value = objrdma_timespec(time)};

        cm->timer_at = time;
        timerfd_settime(cm->timer_fd, TFD_TIMER_ABSTIME, &expiry, NULL);
    }
}

static bool is_all_zeros(const uint8_t *bytes, size_t size)
{
    while (bytes != NULL && size > 0) {
        if (bytes[--size] != 0) {
            return false;
        }
    }
    return true;
}

static bool take_event(objrdma_cm_t *cm, objrdma_cm_event_t *event)
{
    struct rdma_cm_event *raw;

    if (rdma_get_cm_event(cm->channel, &raw) != 0) {
        return false;
    }

    const struct rdma_conn_param *params = &raw->param.conn;
    *event = (objrdma_cm_event_t){
        .type = raw->event,
        .status = raw->status,
        .id = raw->id,
        .reads_out = params->initiator_depth,
        .reads_in = params->responder_resources,
        .is_bare = is_all_zeros(params->private_data, params->private_data_len),
    };
    event->parsed =
        objrdma_hello_unpack(params->private_data, params->private_data_len, &event->hello);
    rdma_ack_cm_event(raw);
    return true;
}

static void handle_disconnect(objrdma_cm_t *cm, objrdma_link_t *link)
{
    objrdma_fault_t fault;

    /* The confirmation may have been lost while data got through. */
    if (link->state == OBJRDMA_LINK_WAIT_CONFIRM) {
        objrdma_peer_up(cm, link->peer);
    }
    objrdma_link_disconnect(link);
    link->state = OBJRDMA_LINK_ENDED;
    objrdma_fault_describe(&fault, UCS_ERR_CONNECTION_RESET,
                           "the peer disconnected without a goodbye; check whether its process "
                           "died, and its log");
    objrdma_peer_down(cm, link->peer, &fault);
}

static void handle_accepted(objrdma_cm_t *cm, objrdma_link_t *link, const objrdma_cm_event_t *event)
{
    objrdma_fault_t fault;

    if (event->type == RDMA_CM_EVENT_ESTABLISHED) {
        objrdma_peer_up(cm, link->peer);
        return;
    }
    if (event->type == RDMA_CM_EVENT_REJECTED) {
        link->state = OBJRDMA_LINK_ENDED;
    }
    objrdma_fault_describe(&fault, UCS_ERR_UNREACHABLE,
                           "it broke off its own request (%s); check its log",
                           rdma_event_str(event->type));

    /* The caller may merely have given up, which is no reason to fail endpoints here. */
    if (link->peer->is_wanted) {
        objrdma_dial_again(cm, link->peer, &fault);
    } else {
        objrdma_peer_down(cm, link->peer, &fault);
    }
}

static void handle_discarded(objrdma_cm_t *cm, objrdma_link_t *link,
                             const objrdma_cm_event_t *event)
{
    if (event->type == RDMA_CM_EVENT_ESTABLISHED && link->state == OBJRDMA_LINK_WAIT_DISCONNECT) {
        return; /* the whole connection was over before this came */
    }
    if (event->type == RDMA_CM_EVENT_REJECTED || event->type == RDMA_CM_EVENT_DISCONNECTED) {
        link->state = OBJRDMA_LINK_ENDED;
    }
    objrdma_link_destroy(cm, link);
}

static void handle_event(objrdma_cm_t *cm, const objrdma_cm_event_t *event)
{
    objrdma_link_t *link = event->id->context;

    switch (event->type) {
    case RDMA_CM_EVENT_CONNECT_REQUEST:
        objrdma_listener_handle_request(cm, event);
        return;
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
        objrdma_cm_fail_all(cm, "it was removed");
        return;
    case RDMA_CM_EVENT_ADDR_CHANGE:
    case RDMA_CM_EVENT_TIMEWAIT_EXIT:
        return;
    default:
        break;
    }

    if (link == NULL) {
        return; /* the listener's */
    }
    if (link->peer == NULL) {
        handle_discarded(cm, link, event);
    } else if (link->state < OBJRDMA_LINK_WAIT_CONFIRM) {
        objrdma_dial_handle(cm, link, event);
    } else if (link->state == OBJRDMA_LINK_WAIT_CONFIRM &&
               event->type != RDMA_CM_EVENT_DISCONNECTED) {
        handle_accepted(cm, link, event);
    } else if (event->type != RDMA_CM_EVENT_ESTABLISHED) {
        handle_disconnect(cm, link);
    }
}

static void on_channel(int fd, ucs_event_set_types_t events, void *arg)
{
    objrdma_cm_t *cm = arg;
    objrdma_cm_event_t event;
    bool has_event = true;

    (void)fd, (void)events;
    for (unsigned i = 0; i < EVENTS_PER_TURN && has_event; ++i) {
        pthread_mutex_lock(&cm->lock);
        has_event = take_event(cm, &event);
        if (has_event) {
            handle_event(cm, &event);
        }
        pthread_mutex_unlock(&cm->lock);
    }
}

static void check_peer(objrdma_cm_t *cm, objrdma_peer_t *peer, double now)
{
    const int error = peer->link != NULL ? objrdma_link_connect_error(peer->link) : 0;
    objrdma_fault_t fault;

    if (now >= peer->deadline) {
        objrdma_fault_describe(&fault, UCS_ERR_ENDPOINT_TIMEOUT,
                               "no answer within %g s; check that its host and process are "
                               "running, the network between, and UCX_OBJRDMA_TIMEOUT",
                               cm->queues->settings.timeout);
        objrdma_peer_down(cm, peer, &fault);
        return;
    }

    objrdma_cm_wake_at(cm, peer->deadline);
    if (error != 0) {
        objrdma_dial_unsent(cm, peer->link, error);
    } else if (now >= peer->redial_at) {
        objrdma_dial(cm, peer);
    } else if (peer->link != NULL && peer->link->dialler != NULL) {
        objrdma_cm_wake_at(cm, now + OBJRDMA_DIALLER_POLL_INTERVAL);
    } else {
        objrdma_cm_wake_at(cm, peer->redial_at);
    }
}

static void check_discarded(objrdma_cm_t *cm, objrdma_link_t *link, double now)
{
    if (objrdma_link_connect_error(link) != 0 || now >= link->discard_deadline) {
        objrdma_link_destroy(cm, link);
    } else {
        objrdma_cm_wake_at(cm, link->dialler != NULL ? now + 10 * OBJRDMA_DIALLER_POLL_INTERVAL
                                                     : link->discard_deadline);
    }
}

static void on_timer(int fd, ucs_event_set_types_t events, void *arg)
{
    objrdma_cm_t *cm = arg;
    objrdma_peer_t *peer;
    objrdma_peer_t *next_peer;
    objrdma_link_t *link;
    objrdma_link_t *next_link;
    uint64_t expirations;

    (void)events;
    if (read(fd, &expirations, sizeof(expirations)) < 0) {
        return; /* it was set anew */
    }

    /* If this process was stopped, answers may be waiting behind deadlines that have passed. */
    on_channel(cm->channel->fd, 0, cm);

    pthread_mutex_lock(&cm->lock);
    const double now = objrdma_now();
    cm->timer_at = OBJRDMA_NEVER;

    ucs_list_for_each_safe(peer, next_peer, &cm->connecting, connecting_node) {
        check_peer(cm, peer, now);
    }
    ucs_list_for_each_safe(link, next_link, &cm->discarded, discarded_node) {
        check_discarded(cm, link, now);
    }
    if (now >= cm->alarm_at) {
        cm->alarm_at = OBJRDMA_NEVER;
        objrdma_bell_ring(cm->bell);
    }
    objrdma_cm_wake_at(cm, cm->alarm_at);
    pthread_mutex_unlock(&cm->lock);
}

ucs_status_t objrdma_cm_watch(objrdma_cm_t *cm, objrdma_fault_t *fault)
{
    cm->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (cm->timer_fd < 0) {
        return objrdma_fault_call(fault, "timerfd_create", errno);
    }

    ucs_status_t status = objrdma_watch(cm->timer_fd, on_timer, cm, fault);
    if (status != UCS_OK) {
        goto err_close_timer;
    }

    status = objrdma_watch(cm->channel->fd, on_channel, cm, fault);
    if (status != UCS_OK) {
        goto err_unwatch_timer;
    }
    return UCS_OK;

err_unwatch_timer:
    objrdma_unwatch(cm->timer_fd);
err_close_timer:
    close(cm->timer_fd);
    return status;
}

void objrdma_cm_unwatch(objrdma_cm_t *cm)
{
    objrdma_unwatch(cm->channel->fd);
    objrdma_unwatch(cm->timer_fd);
    close(cm->timer_fd);
}
