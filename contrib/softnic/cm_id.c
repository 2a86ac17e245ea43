/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of a CM id, and the device contexts that all ids share. */
#include "cm.h"
#include "region.h"

#include <stdlib.h>

enum {
    DEFAULT_ACK_TIMEOUT = 19,
    MAX_ACK_TIMEOUT = 31
};

/* Sets errno on failure. */
static struct ibv_context *shared_context(int device)
{
    sn_device_state_t *state = &sn_self.devices[device];

    /* At each use, so that a test can make a device unusable after earlier tests have opened it. */
    int error = sn_fault_named_call("ibv_open_device", device);
    if (error || state->failed) {
        return sn_fail_null(error ? error : ENODEV);
    }
    if (!state->cm_context) {
        state->cm_context = sn_context_open(device, true);
    }
    sn_context_t *context = state->cm_context;
    if (context && !context->cm_pd) {
        context->cm_pd = sn_pd_new(context, true);
    }
    return context && context->cm_pd ? &context->verbs.context : NULL;
}

struct ibv_context **rdma_get_devices(int *num_devices)
{
    SN_LOCK_SCOPE();
    int count = 0;

    sn_attach();
    int error = sn_fault_call("rdma_get_devices", -1, 0);
    struct ibv_context **list =
        error ? sn_fail_null(error) : calloc(SN_DEVICES + 1, sizeof(void *));
    for (int device = 0; list && device < SN_DEVICES; device++) {
        list[count] = shared_context(device);
        count += list[count] != NULL;
    }
    if (num_devices) {
        *num_devices = count;
    }
    return list;
}

void rdma_free_devices(struct ibv_context **list)
{
    free(list);
}

int sn_cm_id_attach(sn_cm_id_t *id, int device)
{
    struct ibv_context *context = shared_context(device);

    if (!context) {
        return errno;
    }
    id->id.verbs = context;
    id->id.pd = sn_context(context)->cm_pd;
    id->id.port_num = SN_PORT;
    id->shared->device = device;
    id->offer.device = device;
    id->offer.mtu = sn_self.process->ports[device].mtu;
    return 0;
}

int sn_cm_call(const sn_cm_id_t *id, const char *name)
{
    if (id->epoch != sn_epoch || !id->shared) {
        return EBADF;
    }
    int error = sn_fault_call(name, id->shared->device, 0);
    return id->removed ? ENODEV : error;
}

static int wait_for_event(struct rdma_cm_id *id)
{
    if (id->event) {
        rdma_ack_cm_event(id->event);
        id->event = NULL;
    }
    if (rdma_get_cm_event(id->channel, &id->event) != 0) {
        return errno;
    }
    return id->event->event == RDMA_CM_EVENT_REJECTED ? ECONNREFUSED : abs(id->event->status);
}

int sn_cm_step(struct rdma_cm_id *id, int (*step)(sn_cm_id_t *id, const void *argument),
               const void *argument)
{
    int error;

    {
        SN_LOCK_SCOPE();
        bool synchronous = sn_cm_id(id)->synchronous;
        error = step(sn_cm_id(id), argument);
        if (error || !synchronous) {
            return sn_posix_result(error); /* another thread may destroy the id from here on */
        }
    }
    return sn_posix_result(wait_for_event(id));
}

static sn_cm_id_t *new_id(sn_shared_id_t *shared, struct rdma_event_channel *channel, void *context)
{
    sn_cm_id_t *id = calloc(1, sizeof(*id));

    if (!id) {
        return NULL;
    }
    id->id = (struct rdma_cm_id){
        .channel = channel, .context = context, .ps = RDMA_PS_TCP, .qp_type = IBV_QPT_RC};
    id->epoch = sn_epoch;
    id->shared = shared;
    id->offer.psn = sn_fabric_serial() * 2654435761U >> 8;
    id->offer.ack_timeout = DEFAULT_ACK_TIMEOUT;
    shared->entry.local = id;
    sn_gauge_add(&sn_counters.cm_ids, 1);
    return id;
}

static sn_cm_id_t *create_id(struct rdma_event_channel *channel, void *context)
{
    SN_FABRIC_SCOPE();
    sn_shared_id_t *shared = sn_entry_new(SN_TABLE_CM_IDS, sn_self.index, NULL);

    if (!shared) {
        return NULL;
    }
    shared->link = sn_self.process->link;
    shared->channel = sn_cm_channel_index(channel);
    shared->device = SN_NO_DEVICE;
    sn_cm_id_t *id = new_id(shared, channel, context);
    if (!id) {
        sn_entry_free(SN_TABLE_CM_IDS, &shared->entry);
    }
    return id;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
                   enum rdma_port_space ps)
{
    SN_LOCK_SCOPE();

    sn_attach();
    if (ps != RDMA_PS_TCP || (channel && sn_cm_channel_is_inherited(channel))) {
        return sn_posix_result(ps != RDMA_PS_TCP ? EOPNOTSUPP : EACCES);
    }
    if (sn_posix_result(sn_fault_call("rdma_create_id", -1, 0)) != 0) {
        return -1;
    }
    struct rdma_event_channel *own = channel ? NULL : sn_cm_channel_new();
    if (!channel && !own) {
        return -1;
    }
    sn_cm_id_t *created = create_id(channel ? channel : own, context);
    if (!created) {
        if (own) {
            rdma_destroy_event_channel(own);
        }
        return sn_posix_result(ENOMEM);
    }
    created->synchronous = own != NULL;
    *id = &created->id;
    return 0;
}

sn_cm_id_t *sn_cm_id_adopt(sn_shared_id_t *shared, const sn_cm_id_t *listener)
{
    union ibv_gid address = sn_address_of(&shared->source);
    int device = listener->id.verbs ? listener->shared->device : sn_address_owner(&address);
    sn_cm_id_t *id = new_id(shared, listener->id.channel, listener->id.context);

    shared->listener = 0;
    if (!id || device < 0 || sn_cm_id_attach(id, device) != 0) {
        sn_cm_id_close(shared);
        free(id);
        return NULL;
    }
    /* Only InfiniBand has a subnet manager that knows both ports. */
    if (!sn_is_infiniband() || shared->remote.mtu < id->offer.mtu) {
        id->offer.mtu = shared->remote.mtu;
    }
    /* A request adds the adapter's own delay to the time-out that the passive side gets. */
    id->offer.ack_timeout = sn_max(shared->remote.ack_timeout, SN_ACK_DELAY);
    id->offer.tos = shared->remote.tos;
    id->offer.retry_count = shared->remote.retry_count;
    id->offer.responder_resources = shared->remote.initiator_depth;
    id->offer.initiator_depth = shared->remote.responder_resources;
    sn_cm_route_update(id, true);
    return id;
}

static void unchain(sn_shared_id_t *shared)
{
    sn_cm_chain_remove(SN_CHAIN_PORT, shared);
    sn_cm_chain_remove(SN_CHAIN_REMOTE_QPN, shared);
}

void sn_cm_id_close(sn_shared_id_t *shared)
{
    sn_cm_id_t *id = shared->entry.local;

    if (id && id->iwarp_qp) {
        sn_qp_fail(id->iwarp_qp);
    }
    sn_cm_outbox_hurry(shared);
    if (shared->peer.index != 0) {
        sn_cm_send(shared, SN_MESSAGE_GONE, 0, NULL);
    }
    unchain(shared);
    sn_cm_events_drop(shared);
    sn_entry_free(SN_TABLE_CM_IDS, &shared->entry);
    if (id) {
        id->shared = NULL;
        sn_list_remove(&sn_self.cm_timers, &id->timer_link);
        sn_gauge_add(&sn_counters.cm_ids, -1);
    }
}

void sn_cm_id_orphaned(sn_shared_id_t *shared)
{
    sn_shared_id_t *peer = sn_entry_find(SN_TABLE_CM_IDS, shared->peer);

    unchain(shared);
    if (!peer || peer->entry.owner == shared->entry.owner) {
        return;
    }
    if (sn_link_carries(&sn_fabric->processes[shared->entry.owner], shared->device,
                        &sn_fabric->processes[peer->entry.owner], peer->device)) {
        sn_cm_receive(peer,
                      &(sn_message_t){.kind = SN_MESSAGE_GONE, .sender_state = shared->state});
    } else {
        peer->peer_vanished = true;
    }
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    SN_LOCK_SCOPE();
    sn_cm_id_t *ours = sn_cm_id(id);

    if (ours->epoch != sn_epoch) {
        return 0;
    }
    if (ours->shared) {
        SN_FABRIC_SCOPE();
        sn_cm_id_close(ours->shared);
    }
    if (id->event) {
        rdma_ack_cm_event(id->event);
    }
    while (ours->unacked > 0) {
        sn_wait_for_ack();
    }
    if (ours->synchronous) {
        rdma_destroy_event_channel(id->channel);
    }
    free(ours);
    return 0;
}

void sn_cm_device_removed(int device)
{
    SN_FABRIC_SCOPE();

    for (sn_shared_id_t *shared = sn_entry_next_owned(SN_TABLE_CM_IDS, sn_self.index, 0); shared;
         shared = sn_entry_next_owned(SN_TABLE_CM_IDS, sn_self.index, shared->entry.index)) {
        sn_cm_id_t *id = shared->entry.local;

        if (id && shared->device == device && !id->removed) {
            sn_cm_event_post(shared, RDMA_CM_EVENT_DEVICE_REMOVAL, 0, NULL);
            sn_cm_chain_remove(SN_CHAIN_PORT, shared);
            shared->muted = true;
            id->removed = true;
        }
    }
}

static int set_option(sn_cm_id_t *id, int name, const void *value, size_t size)
{
    SN_FABRIC_SCOPE();
    sn_shared_id_t *shared = id->shared;
    bool is_byte = name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT;

    if (name < RDMA_OPTION_ID_TOS || name > RDMA_OPTION_ID_ACK_TIMEOUT) {
        return ENOSYS;
    }
    if (size != (is_byte ? sizeof(uint8_t) : sizeof(int))) {
        return EINVAL;
    }
    int number = is_byte ? *(const uint8_t *)value : *(const int *)value;
    if (name == RDMA_OPTION_ID_TOS) {
        id->offer.tos = number;
    } else if (name == RDMA_OPTION_ID_ACK_TIMEOUT) {
        id->offer.ack_timeout = sn_min(number, MAX_ACK_TIMEOUT);
    } else if (name == RDMA_OPTION_ID_AFONLY && shared->state <= SN_CM_BOUND) {
        shared->one_family = number != 0;
    } else if (name == RDMA_OPTION_ID_REUSEADDR &&
               (shared->state == SN_CM_IDLE || (number && shared->state != SN_CM_LISTENING))) {
        shared->reuse_address = number != 0;
    } else {
        return EINVAL;
    }
    return 0;
}

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
    SN_LOCK_SCOPE();
    int error = level == RDMA_OPTION_ID ? sn_cm_call(sn_cm_id(id), "rdma_set_option") : ENOSYS;

    return sn_posix_result(error ? error : set_option(sn_cm_id(id), optname, optval, optlen));
}
