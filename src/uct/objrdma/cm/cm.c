/* The worker's side of the connection manager. */
#include "base/clock.h"
#include "base/random.h"
#include "cm/private.h"

#include <errno.h>
#include <ucs/sys/string.h>

objrdma_hello_t objrdma_cm_hello(const objrdma_cm_t *cm, uint64_t peer_instance)
{
    return (objrdma_hello_t){
        .target_instance = peer_instance,
        .source_instance = cm->address.instance,
        .segment_units = cm->queues->rx_layout.segment / OBJRDMA_SEGMENT_UNIT,
        .mtu = cm->queues->port->attr.active_mtu,
    };
}

bool objrdma_cm_prefers_dc(const objrdma_cm_t *cm)
{
    const objrdma_settings_t *settings = &cm->queues->settings;

    return cm->dc != NULL &&
           (settings->path == OBJRDMA_PATH_DC || cm->rc->num_links >= settings->dc_thresh);
}

ucs_status_t objrdma_cm_create_id(objrdma_cm_t *cm, void *context, struct rdma_cm_id **id_p,
                                  objrdma_fault_t *fault)
{
    uint8_t tos = cm->queues->settings.tos;
    struct rdma_cm_id *id;

    if (rdma_create_id(cm->channel, &id, context, RDMA_PS_TCP) != 0) {
        return objrdma_fault_call(fault, "rdma_create_id", errno);
    }
    if (cm->queues->settings.tos != UCS_ULUNITS_AUTO &&
        rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)) != 0) {
        const int error = errno;

        rdma_destroy_id(id);
        return objrdma_fault_call(fault, "setting UCX_OBJRDMA_TOS", error);
    }
    *id_p = id;
    return UCS_OK;
}

ucs_status_t objrdma_cm_open(objrdma_cm_t *cm, objrdma_fault_t *fault)
{
    pthread_mutex_init(&cm->lock, NULL);
    ucs_list_head_init(&cm->connecting);
    ucs_list_head_init(&cm->notices);
    ucs_list_head_init(&cm->discarded);
    cm->timer_at = cm->alarm_at = OBJRDMA_NEVER;
    cm->address = (objrdma_address_t){
        .kind = cm->queues->is_passive ? OBJRDMA_ADDRESS_EXPORTER : OBJRDMA_ADDRESS_IFACE,
        .fabric = cm->queues->port->fabric,
        .instance = objrdma_random(),
    };

    cm->channel = rdma_create_event_channel();
    if (cm->channel == NULL) {
        return objrdma_fault_call(fault, "rdma_create_event_channel", errno);
    }

    ucs_status_t status = objrdma_listener_open(cm, fault);
    if (status != UCS_OK) {
        goto err_destroy_channel;
    }

    status = objrdma_cm_watch(cm, fault);
    if (status != UCS_OK) {
        goto err_close_listener;
    }
    return UCS_OK;

err_close_listener:
    objrdma_listener_close(cm);
err_destroy_channel:
    rdma_destroy_event_channel(cm->channel);
    return status;
}

static void end_handshakes(objrdma_cm_t *cm, const objrdma_fault_t *fault)
{
    objrdma_listener_close(cm);
    while (!objrdma_list_is_empty(&cm->connecting)) {
        objrdma_peer_down(cm, objrdma_list_pop(&cm->connecting, objrdma_peer_t, connecting_node),
                          fault);
    }
}

void objrdma_cm_stop(objrdma_cm_t *cm)
{
    objrdma_fault_t fault;
    objrdma_peer_t *peer;
    objrdma_peer_t *next;

    objrdma_fault_describe(&fault, UCS_ERR_CANCELED, "this interface is closing");
    pthread_mutex_lock(&cm->lock);

    /* The caller may think itself connected already, and is owed a goodbye. */
    ucs_list_for_each_safe(peer, next, &cm->connecting, connecting_node) {
        if (peer->link != NULL && peer->link->state == OBJRDMA_LINK_WAIT_CONFIRM) {
            objrdma_peer_up(cm, peer);
        }
    }
    end_handshakes(cm, &fault);
    pthread_mutex_unlock(&cm->lock);
}

bool objrdma_cm_is_quiet(objrdma_cm_t *cm)
{
    const objrdma_link_t *link;
    bool is_quiet = true;

    pthread_mutex_lock(&cm->lock);
    ucs_list_for_each(link, &cm->discarded, discarded_node) {
        if (link->state == OBJRDMA_LINK_WAIT_DISCONNECT) {
            is_quiet = false;
            break;
        }
    }
    pthread_mutex_unlock(&cm->lock);
    return is_quiet;
}

void objrdma_cm_close(objrdma_cm_t *cm)
{
    objrdma_cm_unwatch(cm);
    while (!objrdma_list_is_empty(&cm->discarded)) {
        objrdma_link_destroy(cm, objrdma_list_pop(&cm->discarded, objrdma_link_t, discarded_node));
    }
    objrdma_map_cleanup(&cm->by_instance);
    rdma_destroy_event_channel(cm->channel);
    pthread_mutex_destroy(&cm->lock);
}

static void reach_bare_target(objrdma_cm_t *cm, objrdma_peer_t *peer,
                              const objrdma_target_t *target)
{
    objrdma_link_t *link = objrdma_link_create(cm, cm->dc, peer);
    objrdma_fault_t fault;

    objrdma_peer_set_link(cm, peer, link);
    if ((link == NULL ? objrdma_fault_no_memory(&fault)
                      : objrdma_dc_reach_target(link, target, &fault)) == UCS_OK) {
        objrdma_peer_up(cm, peer);
    } else {
        objrdma_peer_down(cm, peer, &fault);
    }
}

static objrdma_peer_t *find_or_dial(objrdma_cm_t *cm, const objrdma_address_t *address,
                                    const objrdma_target_t *target)
{
    objrdma_peer_t *peer =
        target != NULL ? NULL : objrdma_map_get(&cm->by_instance, address->instance);

    if (peer != NULL) {
        peer->ip = address->listener;
        peer->is_wanted = true;
        return peer;
    }

    peer = objrdma_peer_create(cm, address->instance, &address->listener);
    if (peer == NULL) {
        return NULL;
    }
    if (target == NULL && !objrdma_map_put(&cm->by_instance, peer->instance, peer)) {
        objrdma_peer_destroy(cm, peer);
        return NULL;
    }

    peer->is_wanted = true;
    peer->is_import = target != NULL;
    if (cm->fatal.status != UCS_OK) {
        objrdma_peer_down(cm, peer, &cm->fatal);
    } else if (target != NULL && target->is_bare) {
        reach_bare_target(cm, peer, target);
    } else {
        objrdma_dial(cm, peer);
    }
    return peer;
}

objrdma_peer_t *objrdma_cm_connect(objrdma_cm_t *cm, const objrdma_address_t *address,
                                   const objrdma_target_t *target)
{
    pthread_mutex_lock(&cm->lock);
    objrdma_peer_t *peer = find_or_dial(cm, address, target);
    pthread_mutex_unlock(&cm->lock);
    return peer;
}

bool objrdma_cm_next_notice(objrdma_cm_t *cm, objrdma_notice_t *notice)
{
    pthread_mutex_lock(&cm->lock);
    const bool has_notice = !objrdma_list_is_empty(&cm->notices);
    if (has_notice) {
        notice->peer = objrdma_list_pop(&cm->notices, objrdma_peer_t, notice_node);
        notice->came_up = notice->peer->came_up;
        notice->is_down = notice->peer->state == OBJRDMA_PEER_DOWN;
    }
    pthread_mutex_unlock(&cm->lock);
    return has_notice;
}

void objrdma_cm_confirm(objrdma_cm_t *cm, uint32_t id)
{
    objrdma_peer_t *peer;

    pthread_mutex_lock(&cm->lock);
    ucs_list_for_each(peer, &cm->connecting, connecting_node) {
        const objrdma_link_t *link = peer->link;

        if (link != NULL && link->state == OBJRDMA_LINK_WAIT_CONFIRM &&
            (peer->id == id || link->queue_id == id)) {
            objrdma_peer_up(cm, peer);
            break;
        }
    }
    pthread_mutex_unlock(&cm->lock);
}

void objrdma_cm_retire(objrdma_cm_t *cm, objrdma_peer_t *peer)
{
    pthread_mutex_lock(&cm->lock);
    objrdma_map_remove(&cm->by_instance, peer->instance, peer);
    pthread_mutex_unlock(&cm->lock);
}

void objrdma_cm_disconnect(objrdma_cm_t *cm, objrdma_peer_t *peer, const objrdma_fault_t *fault)
{
    pthread_mutex_lock(&cm->lock);
    if (peer->came_up) {
        objrdma_link_disconnect(peer->link);
    }
    objrdma_peer_down(cm, peer, fault);
    pthread_mutex_unlock(&cm->lock);
}

void objrdma_cm_drop_link(objrdma_cm_t *cm, objrdma_peer_t *peer)
{
    pthread_mutex_lock(&cm->lock);
    objrdma_peer_set_link(cm, peer, NULL);
    pthread_mutex_unlock(&cm->lock);
}

void objrdma_cm_release(objrdma_cm_t *cm, objrdma_peer_t *peer)
{
    pthread_mutex_lock(&cm->lock);
    objrdma_peer_destroy(cm, peer);
    pthread_mutex_unlock(&cm->lock);
}

void objrdma_cm_fail_all(objrdma_cm_t *cm, const char *event)
{
    if (cm->fatal.status == UCS_OK) {
        objrdma_fault_describe(&cm->fatal, UCS_ERR_IO_ERROR,
                               "the local device failed (%s); check the kernel log", event);
        objrdma_cm_log_device_failure(cm, event);
        end_handshakes(cm, &cm->fatal);
        objrdma_bell_ring(cm->bell);
    }
}

void objrdma_cm_fail_device(objrdma_cm_t *cm, const char *event)
{
    pthread_mutex_lock(&cm->lock);
    objrdma_cm_fail_all(cm, event);
    pthread_mutex_unlock(&cm->lock);
}

bool objrdma_cm_device_fault(objrdma_cm_t *cm, objrdma_fault_t *fault)
{
    pthread_mutex_lock(&cm->lock);
    *fault = cm->fatal;
    pthread_mutex_unlock(&cm->lock);
    return fault->status != UCS_OK;
}

void objrdma_cm_set_alarm(objrdma_cm_t *cm, double time)
{
    pthread_mutex_lock(&cm->lock);
    cm->alarm_at = time;
    objrdma_cm_wake_at(cm, time);
    pthread_mutex_unlock(&cm->lock);
}
