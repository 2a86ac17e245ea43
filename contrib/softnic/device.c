/* SPDX-License-Identifier: BSD-3-Clause */

#include "device.h"

#include "address.h"
#include "cq.h"
#include "faults.h"
#include "recv_queue.h"
#include "region.h"
#include "reserved_qpn.h"
#include "send_queue.h"

#include <stdlib.h>
#include <strings.h>

#define DEVICE(number)                                                                             \
    {                                                                                              \
        .name = "softnic" #number, .dev_name = "softnic" #number,                                  \
        .dev_path = "/sys/class/infiniband_verbs/softnic" #number,                                 \
        .ibdev_path = "/sys/class/infiniband/softnic" #number                                      \
    }

static struct ibv_device devices[SN_DEVICES] = {DEVICE(0), DEVICE(1)};

int sn_device_find(const char *name)
{
    for (int i = 0; i < SN_DEVICES; i++) {
        if (strcasecmp(devices[i].name, name) == 0) {
            return i;
        }
    }
    return -1;
}

static struct ibv_device *describe(int device)
{
    if (devices[device].node_type == 0) {
        devices[device].node_type = sn_is_iwarp() ? IBV_NODE_RNIC : IBV_NODE_CA;
        devices[device].transport_type = sn_is_iwarp() ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
    }
    return &devices[device];
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    SN_LOCK_SCOPE();
    int count = 0;

    sn_attach();
    int error = sn_fault_call("ibv_get_device_list", -1, 0);
    struct ibv_device **list = error ? sn_fail_null(error) : calloc(SN_DEVICES + 1, sizeof(void *));
    for (int i = 0; list && i < SN_DEVICES; i++) {
        if (!sn_self.devices[i].removed) {
            list[count++] = describe(i);
        }
    }
    if (num_devices) {
        *num_devices = count;
    }
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

/* The kernel does not know the device, so there is no index with which to ask it by netlink. */
int ibv_get_device_index(struct ibv_device *device)
{
    (void)device;
    return -1;
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
    return sn_device_guid((int)(device - devices));
}

/* Copies follow addresses, not pages, so a fork needs no care. */
int ibv_fork_init(void)
{
    return 0;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return IBV_FORK_UNNEEDED;
}

sn_context_t *sn_context_open(int device, bool internal)
{
    if (sn_self.devices[device].failed) {
        return sn_fail_null(sn_self.devices[device].removed ? ENODEV : EIO);
    }
    sn_context_t *context = calloc(1, sizeof(*context));
    int error = context ? sn_fifo_create(&context->async) : ENOMEM;
    if (error) {
        free(context);
        return sn_fail_null(error);
    }
    context->epoch = sn_epoch;
    context->device = device;
    context->internal = internal;
    context->verbs.sz = sizeof(context->verbs);
    context->verbs.create_qp_ex = sn_create_qp_ex;
    context->verbs.get_srq_num = sn_is_mlx5() ? sn_get_srq_num : NULL;
    context->verbs.context = (struct ibv_context){
        .device = describe(device),
        .ops = {.poll_cq = sn_poll_cq,
                .req_notify_cq = sn_req_notify_cq,
                .post_send = sn_post_send,
                .post_recv = sn_post_recv,
                .post_srq_recv = sn_post_srq_recv},
        .cmd_fd = -1,
        .async_fd = context->async.fd,
        .num_comp_vectors = 1,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .abi_compat = __VERBS_ABI_IS_EXTENDED,
    };
    sn_query_ops_fill(&context->verbs);
    sn_list_append(&sn_self.contexts, &context->link);
    sn_gauge_add(&sn_counters.contexts, !internal);
    return context;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    SN_LOCK_SCOPE();
    int index = (int)(device - devices);

    sn_attach();
    int error = sn_fault_call("ibv_open_device", index, 0);
    sn_context_t *context = error ? sn_fail_null(error) : sn_context_open(index, false);
    return context ? &context->verbs.context : NULL;
}

int ibv_close_device(struct ibv_context *context)
{
    SN_LOCK_SCOPE();
    sn_context_t *closing = sn_context(context);

    if (sn_is_inherited(context)) {
        return 0;
    }
    if (closing->internal) {
        sn_violation("ibv_close_device on the context that all CM ids share");
        return sn_posix_result(EINVAL);
    }
    /* As in the kernel, nothing that is left open can move data any more. */
    SN_LIST_FOR_EACH(link, &closing->qps) {
        sn_qp_fail(SN_CONTAINER(link, sn_qp_t, context_link));
    }
    sn_regions_revoke(closing);
    sn_reserved_qpns_release(closing);
    sn_fifo_destroy(&closing->async);
    closing->async.fd = -1;
    closing->failed = true;
    sn_gauge_add(&sn_counters.contexts, -1);
    if (closing->children == 0) {
        sn_list_remove(&sn_self.contexts, &closing->link);
        free(closing);
    }
    return 0;
}

int sn_context_call(const struct ibv_context *context, const char *name, uint64_t bytes)
{
    if (sn_is_inherited(context)) {
        return EIO;
    }
    int error = sn_fault_call(name, sn_context(context)->device, bytes);
    return sn_context(context)->failed ? EIO : error;
}

int sn_context_data_call(const struct ibv_context *context, const char *name)
{
    return sn_is_inherited(context) ? EIO : sn_fault_call(name, sn_context(context)->device, 0);
}

/* NULL for an event of the port or the device. */
static uint32_t *unacked_events_of(const struct ibv_async_event *event)
{
    switch (event->event_type) {
    case IBV_EVENT_CQ_ERR:
        return &sn_cq(event->element.cq)->unacked_async;
    case IBV_EVENT_SRQ_LIMIT_REACHED:
        return &sn_srq(event->element.srq)->unacked_async;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_COMM_EST:
    case IBV_EVENT_QP_LAST_WQE_REACHED:
        return &sn_qp(event->element.qp)->unacked_async;
    default:
        return NULL;
    }
}

static bool take_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    SN_LOCK_SCOPE();
    sn_notice_t notice;
    void *object; /* each kind starts with its public part */

    if (!sn_fifo_take(&sn_context(context)->async, &notice, &object)) {
        return false;
    }
    *event = (struct ibv_async_event){.element.qp = object, .event_type = notice.type};
    if (object) {
        ++*unacked_events_of(event);
    } else if (notice.type != IBV_EVENT_DEVICE_FATAL) {
        event->element.port_num = SN_PORT;
    }
    return true;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    int error = sn_is_inherited(context) ? EIO : 0;

    while (!error && !take_async_event(context, event)) {
        error = sn_fifo_wait(context->async_fd);
    }
    return sn_posix_result(error);
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    SN_LOCK_SCOPE();
    uint32_t *unacked = unacked_events_of(event);

    if (unacked && *unacked == 0) {
        sn_violation("an async event is acknowledged twice");
    } else if (unacked) {
        --*unacked;
        sn_announce_ack();
    }
}

void sn_async_forget(const struct ibv_context *context, sn_table_t table, const sn_entry_t *entry,
                     const uint32_t *unacked)
{
    sn_fifo_forget(&sn_context(context)->async, table, entry);
    while (*unacked > 0) {
        sn_wait_for_ack();
    }
}
