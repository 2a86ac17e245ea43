#include "md/device.h"

#include "base/watch.h"
#include "md/qpn.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Users that are still being built or already being torn down are not on the list. */
static void tell_users(objrdma_device_t *device, const struct ibv_async_event *event,
                       const void *only)
{
    objrdma_device_user_t *user;

    pthread_mutex_lock(&device->users_lock);
    ucs_list_for_each(user, &device->users, node) {
        if (only != NULL && only != user) {
            continue;
        }
        if (event->event_type == IBV_EVENT_SRQ_LIMIT_REACHED) {
            user->srq_runs_low(user);
        } else {
            user->device_failed(user, ibv_event_type_str(event->event_type));
        }
    }
    pthread_mutex_unlock(&device->users_lock);
}

static void handle_event(objrdma_device_t *device, const struct ibv_async_event *event)
{
    switch (event->event_type) {
    case IBV_EVENT_DEVICE_FATAL:
        tell_users(device, event, NULL);
        break;
    case IBV_EVENT_CQ_ERR:
        tell_users(device, event, event->element.cq->cq_context);
        break;
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_SRQ_LIMIT_REACHED:
        tell_users(device, event, event->element.srq->srq_context);
        break;
    default:
        /* A failed queue pair or port shows in completions and in CM events as well. */
        ucs_debug("objrdma: %s: %s", objrdma_device_name(device),
                  ibv_event_type_str(event->event_type));
        break;
    }
}

static void on_async_event(int fd, ucs_event_set_types_t events, void *arg)
{
    objrdma_device_t *device = arg;
    struct ibv_async_event event;

    (void)events;
    while (ibv_get_async_event(device->context, &event) == 0) {
        handle_event(device, &event);
        ibv_ack_async_event(&event);
    }
    if (errno == EIO) {
        /* The device has gone, and its descriptor would stay readable for ever. */
        ucs_async_modify_handler(fd, 0);
    }
}

ucs_status_t objrdma_device_open(objrdma_device_t *device, struct ibv_device *hardware,
                                 const objrdma_source_filter_t *filter, objrdma_fault_t *fault)
{
    ucs_status_t status;

    /* Old kernels need this for a fork to leave registered pages with the parent. */
    (void)ibv_fork_init();

    /* A context of our own: librdmacm shares its one, and its events, with the whole process. */
    *device = (objrdma_device_t){.users_lock = PTHREAD_MUTEX_INITIALIZER};
    ucs_list_head_init(&device->users);
    device->context = ibv_open_device(hardware);
    if (device->context == NULL) {
        return objrdma_fault_call(fault, "ibv_open_device", errno);
    }

    const int error = ibv_query_device(device->context, &device->attr);
    if (error != 0) {
        status = objrdma_fault_call(fault, "ibv_query_device", error);
        goto err_close;
    }

    status = objrdma_ports_find(device->context, device->attr.phys_port_cnt, filter, &device->ports,
                                &device->num_ports, fault);
    if (status != UCS_OK) {
        goto err_close;
    }

    device->qpns = objrdma_qpn_source_create(device->context);
    if (device->qpns == NULL) {
        status = objrdma_fault_no_memory(fault);
        goto err_free_ports;
    }

    status = objrdma_watch(device->context->async_fd, on_async_event, device, fault);
    if (status != UCS_OK) {
        goto err_destroy_qpns;
    }
    return UCS_OK;

err_destroy_qpns:
    objrdma_qpn_source_destroy(device->qpns);
err_free_ports:
    free(device->ports);
err_close:
    ibv_close_device(device->context);
    return status;
}

void objrdma_device_close(objrdma_device_t *device)
{
    objrdma_unwatch(device->context->async_fd);
    objrdma_qpn_source_destroy(device->qpns);
    free(device->ports);
    ibv_close_device(device->context);
}

void objrdma_device_add_user(objrdma_device_t *device, objrdma_device_user_t *user)
{
    pthread_mutex_lock(&device->users_lock);
    ucs_list_add_tail(&device->users, &user->node);
    pthread_mutex_unlock(&device->users_lock);
}

void objrdma_device_remove_user(objrdma_device_t *device, objrdma_device_user_t *user)
{
    pthread_mutex_lock(&device->users_lock);
    ucs_list_del(&user->node);
    pthread_mutex_unlock(&device->users_lock);
}

const objrdma_port_t *objrdma_device_port(const objrdma_device_t *device, const char *name)
{
    for (unsigned i = 0; i < device->num_ports; ++i) {
        if (strcmp(device->ports[i].name, name) == 0) {
            return &device->ports[i];
        }
    }
    return NULL;
}

/* Once the kernel has removed a device, and all of its objects, every call on it gives EIO. */
int objrdma_device_unpin(struct ibv_mr *mr)
{
    struct ibv_context *context = mr->context;
    struct ibv_port_attr attr;
    const int error = ibv_dereg_mr(mr);

    return error == EIO && ibv_query_port(context, 1, &attr) == EIO ? 0 : error;
}
