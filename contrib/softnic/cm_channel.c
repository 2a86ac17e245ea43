/* SPDX-License-Identifier: BSD-3-Clause */

/* CM event channels and their events. */
#include "cm.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    struct rdma_event_channel channel;
    unsigned epoch;
    sn_fifo_t fifo;
    sn_shared_channel_t *shared;
} channel_t;

typedef struct {
    struct rdma_cm_event event;
    sn_cm_id_t *counted_on; /* whose destruction waits for the ack */
    uint8_t private_data[SN_MAX_PRIVATE_DATA];
} event_t;

static channel_t *channel_of(const struct rdma_event_channel *channel)
{
    return SN_CONTAINER(channel, channel_t, channel);
}

uint32_t sn_cm_channel_index(const struct rdma_event_channel *channel)
{
    return channel_of(channel)->shared->entry.index;
}

bool sn_cm_channel_is_inherited(const struct rdma_event_channel *channel)
{
    return channel_of(channel)->epoch != sn_epoch;
}

struct rdma_event_channel *sn_cm_channel_new(void)
{
    channel_t *channel = malloc(sizeof(*channel));
    int error = channel ? sn_fifo_create(&channel->fifo) : ENOMEM;

    if (!error) {
        channel->shared = sn_entry_new(SN_TABLE_CM_CHANNELS, sn_self.index, channel);
        if (!channel->shared) {
            sn_fifo_destroy(&channel->fifo);
            error = ENOMEM;
        }
    }
    if (error) {
        free(channel);
        return sn_fail_null(error);
    }
    channel->channel.fd = channel->fifo.fd;
    channel->epoch = sn_epoch;
    channel->shared->fifo = channel->fifo.name;
    sn_gauge_add(&sn_counters.cm_channels, 1);
    return &channel->channel;
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
    SN_LOCK_SCOPE();

    sn_attach();
    int error = sn_fault_call("rdma_create_event_channel", -1, 0);
    return error ? sn_fail_null(error) : sn_cm_channel_new();
}

static void close_ids_on(const sn_shared_channel_t *channel)
{
    SN_FABRIC_SCOPE();

    for (sn_shared_id_t *id = sn_entry_next_owned(SN_TABLE_CM_IDS, sn_self.index, 0); id;
         id = sn_entry_next_owned(SN_TABLE_CM_IDS, sn_self.index, id->entry.index)) {
        if (id->channel != channel->entry.index) {
            continue;
        }
        if (sn_settings.strict) {
            sn_violation("a CM channel is destroyed before one of its ids");
        }
        sn_cm_id_close(id);
    }
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    SN_LOCK_SCOPE();
    channel_t *ours = channel_of(channel);

    if (sn_cm_channel_is_inherited(channel)) {
        return;
    }
    close_ids_on(ours->shared);
    sn_entry_free(SN_TABLE_CM_CHANNELS, &ours->shared->entry);
    sn_fifo_destroy(&ours->fifo);
    sn_gauge_add(&sn_counters.cm_channels, -1);
    free(ours);
}

static sn_shared_event_t *event_at(uint32_t index)
{
    return sn_entry_at(SN_TABLE_CM_EVENTS, index);
}

void sn_cm_signal_channel(void)
{
    const sn_shared_channel_t *channel =
        sn_entry_at(SN_TABLE_CM_CHANNELS, sn_fabric->unsignalled_channel);

    if (channel && channel->first != 0) {
        sn_fifo_post(channel->fifo, (sn_notice_t){0});
    }
    sn_fabric->unsignalled_channel = 0;
}

/*
 * A killed process mostly dies in a system call, so the signal comes last, here and in the callers.
 * "last" is only a hint, in case it dies earlier.
 */
static void enqueue(sn_shared_channel_t *channel, sn_shared_event_t *event)
{
    uint32_t *link = channel->last ? &event_at(channel->last)->next : &channel->first;

    while (*link != 0) {
        link = &event_at(*link)->next;
    }
    event->next = 0;
    sn_cm_signal_channel();
    sn_fabric->unsignalled_channel = channel->first == 0 ? channel->entry.index : 0;
    atomic_signal_fence(memory_order_seq_cst);
    *link = event->entry.index;
    atomic_signal_fence(memory_order_seq_cst);
    channel->last = event->entry.index;
    sn_cm_signal_channel();
}

void sn_cm_event_post(sn_shared_id_t *id, enum rdma_cm_event_type type, int status,
                      const sn_cm_offer_t *offer)
{
    if (id->muted && type != RDMA_CM_EVENT_CONNECT_REQUEST) {
        return;
    }
    sn_shared_event_t *event = sn_entry_new(SN_TABLE_CM_EVENTS, id->entry.owner, NULL);
    if (!event) {
        sn_log("a CM event is lost: the fabric holds %d unread ones", SN_MAX_CM_EVENTS);
        return;
    }
    event->id = id->entry.index;
    event->type = type;
    event->status = status;
    if (offer) {
        event->offer = *offer;
    }
    enqueue(&sn_fabric->cm_channels[id->channel], event);
}

/* Unlinks the first event of an id or of a request to it; of any id with NULL. Owner only. */
static sn_shared_event_t *dequeue(sn_shared_channel_t *channel, const sn_shared_id_t *id)
{
    uint32_t previous = 0;
    sn_shared_event_t *event = event_at(channel->first);
    sn_notice_t notice;
    void *unused;

    while (event && id && event->id != id->entry.index &&
           sn_fabric->cm_ids[event->id].listener != id->entry.index) {
        previous = event->entry.index;
        event = event_at(event->next);
    }
    if (event) {
        if (event->next == 0 || channel->last == event->entry.index) {
            channel->last = previous;
        }
        *(previous ? &event_at(previous)->next : &channel->first) = event->next;
    }
    while (channel->first == 0 &&
           sn_fifo_take(&((channel_t *)channel->entry.local)->fifo, &notice, &unused)) {
    }
    return event;
}

void sn_cm_events_drop(sn_shared_id_t *id)
{
    for (sn_shared_event_t *event; (event = dequeue(&sn_fabric->cm_channels[id->channel], id));) {
        sn_shared_id_t *subject = &sn_fabric->cm_ids[event->id];

        sn_entry_free(SN_TABLE_CM_EVENTS, &event->entry);
        if (subject != id) {
            sn_cm_id_close(subject);
        }
    }
}

static void move_events(sn_shared_id_t *id, sn_shared_channel_t *to)
{
    SN_FABRIC_SCOPE();
    sn_shared_channel_t *from = &sn_fabric->cm_channels[id->channel];

    for (sn_shared_event_t *event; from != to && (event = dequeue(from, id));) {
        sn_fabric->cm_ids[event->id].channel = to->entry.index;
        enqueue(to, event);
    }
    id->channel = to->entry.index;
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
    SN_LOCK_SCOPE();
    sn_cm_id_t *ours = sn_cm_id(id);
    int error = sn_cm_call(ours, "rdma_migrate_id");

    if (error || (channel ? sn_cm_channel_is_inherited(channel) : ours->synchronous)) {
        return sn_posix_result(error ? error : EINVAL);
    }
    struct rdma_event_channel *to = channel ? channel : sn_cm_channel_new();
    if (!to) {
        return -1;
    }
    move_events(ours->shared, channel_of(to)->shared);
    if (id->event) {
        rdma_ack_cm_event(id->event);
        id->event = NULL;
    }
    if (ours->synchronous) {
        rdma_destroy_event_channel(id->channel);
    }
    ours->synchronous = channel == NULL;
    id->channel = to;
    while (ours->unacked > 0) {
        sn_wait_for_ack();
    }
    return 0;
}

/* The parameters are seen from the receiver, so the two depths change places. */
static void describe(const sn_shared_event_t *from, event_t *to)
{
    const sn_cm_offer_t *offer = &from->offer;

    memcpy(to->private_data, offer->private_data, offer->private_length);
    to->event = (struct rdma_cm_event){
        .event = from->type,
        .status = from->status,
        .param.conn = {.private_data = offer->private_length ? to->private_data : NULL,
                       .private_data_len = offer->private_length,
                       .responder_resources = offer->initiator_depth,
                       .initiator_depth = offer->responder_resources,
                       .flow_control = offer->flow_control,
                       .retry_count = offer->retry_count,
                       .rnr_retry_count = offer->rnr_retry_count,
                       .srq = offer->srq,
                       .qp_num = sn_is_iwarp() ? 0 : offer->qpn},
    };
}

/* Does librdmacm's part of an event. Returns false if the program is not to see it. */
static bool prepare(sn_shared_id_t *shared, event_t *event)
{
    sn_cm_id_t *id = shared->entry.local;
    struct rdma_cm_event *public = &event->event;

    event->counted_on = id;
    if (public->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
        sn_shared_id_t *listener = &sn_fabric->cm_ids[shared->listener];
        listener->backlog++;
        event->counted_on = listener->entry.local;
        public->listen_id = &event->counted_on->id;
        id = sn_cm_id_adopt(shared, event->counted_on);
    }
    if (!id || (id->failed_to_connect && public->event != RDMA_CM_EVENT_DEVICE_REMOVAL)) {
        return false;
    }
    if (public->event == RDMA_CM_EVENT_CONNECT_RESPONSE && id->id.qp) {
        public->status = -sn_cm_finish_connect(id);
        id->failed_to_connect = public->status != 0;
        public->event = public->status ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
    } else if (public->event == RDMA_CM_EVENT_REJECTED) {
        sn_cm_qp_fail(id);
    } else if (public->event == RDMA_CM_EVENT_DISCONNECTED && shared->state == SN_CM_TIMEWAIT) {
        sn_cm_timer_start(id);
    }
    public->id = &id->id;
    event->counted_on->unacked++;
    return true;
}

static bool take_event(const channel_t *channel, event_t *event)
{
    SN_LOCK_SCOPE();
    SN_FABRIC_SCOPE();

    for (sn_shared_event_t *queued; (queued = dequeue(channel->shared, NULL));) {
        sn_shared_id_t *id = &sn_fabric->cm_ids[queued->id];

        describe(queued, event);
        sn_entry_free(SN_TABLE_CM_EVENTS, &queued->entry);
        if (prepare(id, event)) {
            return true;
        }
    }
    return false;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    int error = !event ? EINVAL : sn_cm_channel_is_inherited(channel) ? EACCES : 0;

    while (!error) {
        /* Not kept across the wait, in which the thread may be cancelled. */
        event_t *taken = malloc(sizeof(*taken));
        if (taken && take_event(channel_of(channel), taken)) {
            *event = &taken->event;
            return 0;
        }
        error = taken ? 0 : ENOMEM;
        free(taken);
        error = error ? error : sn_fifo_wait(channel->fd);
    }
    return sn_posix_result(error);
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    SN_LOCK_SCOPE();

    if (!event) {
        return sn_posix_result(EINVAL);
    }
    event_t *ours = SN_CONTAINER(event, event_t, event);
    ours->counted_on->unacked--;
    sn_announce_ack();
    free(ours);
    return 0;
}
