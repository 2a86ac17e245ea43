/* An open RDMA device, shared by all ifaces of one memory domain and safe across threads. */
#ifndef OBJRDMA_DEVICE_H
#define OBJRDMA_DEVICE_H

#include "base/list.h"
#include "md/port.h"

#include <pthread.h>

/* Whoever owns queues on the device. Both calls come on the async thread. */
typedef struct objrdma_device_user objrdma_device_user_t;
struct objrdma_device_user {
    ucs_list_link_t node;
    void (*device_failed)(objrdma_device_user_t *user, const char *event);
    void (*srq_runs_low)(objrdma_device_user_t *user);
};

typedef struct {
    struct ibv_context *context;
    struct ibv_device_attr attr;
    objrdma_port_t *ports;
    unsigned num_ports;
    struct objrdma_qpn_source *qpns;
    pthread_mutex_t users_lock;
    ucs_list_link_t users;
} objrdma_device_t;

ucs_status_t objrdma_device_open(objrdma_device_t *device, struct ibv_device *hardware,
                                 const objrdma_source_filter_t *filter, objrdma_fault_t *fault);
void objrdma_device_close(objrdma_device_t *device);

/* A user puts itself in the context field of its completion queue and shared receive queue. */
void objrdma_device_add_user(objrdma_device_t *device, objrdma_device_user_t *user);
void objrdma_device_remove_user(objrdma_device_t *device, objrdma_device_user_t *user);

const objrdma_port_t *objrdma_device_port(const objrdma_device_t *device, const char *name);

/* ibv_dereg_mr, but a region that has gone with its device is no error. */
int objrdma_device_unpin(struct ibv_mr *mr);

static inline const char *objrdma_device_name(const objrdma_device_t *device)
{
    return ibv_get_device_name(device->context->device);
}

static inline bool objrdma_device_is_iwarp(const objrdma_device_t *device)
{
    return device->context->device->transport_type == IBV_TRANSPORT_IWARP;
}

static inline bool objrdma_device_has_atomics(const objrdma_device_t *device)
{
    return device->attr.atomic_cap != IBV_ATOMIC_NONE;
}

/* The rights that the destination of a read needs: iWARP fills it with a remote write. */
static inline unsigned objrdma_device_sink_access(const objrdma_device_t *device)
{
    return IBV_ACCESS_LOCAL_WRITE | (objrdma_device_is_iwarp(device) ? IBV_ACCESS_REMOTE_WRITE : 0);
}

#endif
