/* SPDX-License-Identifier: BSD-3-Clause */

/* When CM messages leave, and when their answers are overdue. */
#include "cm.h"

#include <stdlib.h>

#define RESEND_PERIOD (50 * SN_MSEC)
#define TIMEWAIT      SN_SEC

typedef struct {
    sn_link_t link;
    sn_message_t message;
    uint64_t due;
    uint64_t expires;
    sn_effect_t fault;
} letter_t;

static const char *const fault_points[] = {
    [SN_MESSAGE_ADDR] = "cm_addr",
    [SN_MESSAGE_ROUTE] = "cm_route",
    [SN_MESSAGE_REQUEST] = "cm_request",
    [SN_MESSAGE_REPLY] = "cm_reply",
    [SN_MESSAGE_READY] = "cm_ready",
    [SN_MESSAGE_REJECT] = "cm_reject",
    [SN_MESSAGE_DISCONNECT] = "cm_disconnect",
    [SN_MESSAGE_DISCONNECTED] = "cm_disconnect",
    [SN_MESSAGE_GONE] = "cm_disconnect",
};

static letter_t *letter_of(sn_link_t *link)
{
    return SN_CONTAINER(link, letter_t, link);
}

static bool same_ref(sn_ref_t a, sn_ref_t b)
{
    return a.index == b.index && a.generation == b.generation;
}

static uint64_t answer_deadline(void)
{
    return sn_settings.cm_timeout_ms == SN_UNSET ? SN_NEVER
                                                 : sn_now() + sn_settings.cm_timeout_ms * SN_MSEC;
}

/* One id's messages keep their order. */
static bool is_next_of_its_sender(const letter_t *letter)
{
    for (sn_link_t *link = letter->link.prev; link; link = link->prev) {
        if (same_ref(letter_of(link)->message.from, letter->message.from)) {
            return false;
        }
    }
    return true;
}

/* Returns when to try again, or 0 if the letter is done with. */
static uint64_t dispatch(letter_t *letter)
{
    sn_message_t *message = &letter->message;
    uint64_t due = sn_effect_apply(&letter->fault);

    if (due != 0 || letter->fault.outcome == SN_OUTCOME_DROP) {
        return due;
    }
    if (letter->fault.outcome == SN_OUTCOME_ERRNO) {
        message->status = -(int)letter->fault.value;
    } else if (letter->fault.outcome == SN_OUTCOME_REJECT) {
        sn_shared_id_t *sender = sn_entry_find(SN_TABLE_CM_IDS, message->from);
        *message = (sn_message_t){.kind = SN_MESSAGE_REJECT,
                                  .status = (int)letter->fault.value,
                                  .from = message->from,
                                  .to = message->to,
                                  .device = message->device};
        letter->fault.outcome = SN_OUTCOME_NONE;
        if (sender) {
            sn_cm_receive(sender, message); /* and the peer, if there is one yet, hears the same */
        }
    }
    if (sn_cm_deliver(message) || sn_now() >= letter->expires) {
        return 0;
    }
    letter->due = sn_now() + RESEND_PERIOD;
    return letter->due;
}

/* A fault's event can send messages while the outbox is being walked. They wait for the next walk.
 */
static uint64_t dispatch_all(void)
{
    uint64_t next = SN_NEVER;
    uint64_t now = sn_now();

    if (sn_self.serving_outbox) {
        return now;
    }
    sn_self.serving_outbox = true;
    SN_LIST_FOR_EACH(link, &sn_self.cm_outbox) {
        letter_t *letter = letter_of(link);
        uint64_t due = letter->due;

        if (due <= now) {
            due = is_next_of_its_sender(letter) ? dispatch(letter) : SN_NEVER;
        }
        if (due == 0) {
            sn_list_remove(&sn_self.cm_outbox, link);
            free(letter);
        } else {
            next = sn_min(next, due);
        }
    }
    sn_self.serving_outbox = false;
    return next;
}

/* Whether the message tells the peer something that it does not know yet. */
static bool is_news(const sn_shared_id_t *from, sn_message_kind_t kind)
{
    return kind != SN_MESSAGE_GONE ||
           (from->state != SN_CM_TIMEWAIT && from->state != SN_CM_CLOSED);
}

void sn_cm_send(sn_shared_id_t *from, sn_message_kind_t kind, int status,
                const sn_cm_offer_t *offer)
{
    letter_t letter = {.message = {.kind = kind,
                                   .status = status,
                                   .from = sn_entry_ref(&from->entry),
                                   .to = from->peer,
                                   .device = from->device,
                                   .sender_state = from->state},
                       .expires = answer_deadline()};

    if (!is_news(from, kind)) {
        return;
    }
    if (offer) {
        letter.message.offer = *offer;
    }
    sn_counters.cm_messages += kind > SN_MESSAGE_ROUTE;
    letter.fault = sn_fault_match(NULL, fault_points[kind], from->device, 0);
    if (sn_is_late() && kind != SN_MESSAGE_GONE) {
        /* Longest for the last step of the handshake, so that data often passes it. */
        letter.due =
            sn_now() + (kind == SN_MESSAGE_READY ? 32 : 4) * sn_late_delay(&sn_self.cm_random);
    }
    letter_t *queued = malloc(sizeof(*queued));
    if (!queued) {
        dispatch(&letter);
        return;
    }
    *queued = letter;
    sn_list_append(&sn_self.cm_outbox, &queued->link);
    sn_service_at(dispatch_all());
}

void sn_cm_outbox_hurry(const sn_shared_id_t *from)
{
    if (!sn_self.cm_outbox.first) {
        return;
    }
    SN_FABRIC_SCOPE();
    SN_LIST_FOR_EACH(link, &sn_self.cm_outbox) {
        if (!from || same_ref(letter_of(link)->message.from, sn_entry_ref(&from->entry))) {
            letter_of(link)->due = 0;
        }
    }
    sn_service_at(dispatch_all());
}

void sn_cm_timer_start(sn_cm_id_t *id)
{
    id->timer_state = id->shared->state;
    id->timer_due = id->timer_state == SN_CM_TIMEWAIT ? sn_now() + TIMEWAIT : answer_deadline();
    sn_list_append(&sn_self.cm_timers, &id->timer_link);
    sn_service_at(id->timer_due);
}

static void expire(sn_cm_id_t *id)
{
    SN_FABRIC_SCOPE();

    sn_list_remove(&sn_self.cm_timers, &id->timer_link);
    if (id->shared->state == id->timer_state) {
        sn_cm_timed_out(id->shared);
    }
}

/* Takes the fabric's lock only for work, since a process may be stopped at any time. */
uint64_t sn_cm_serve(void)
{
    uint64_t now = sn_now();
    uint64_t next = SN_NEVER;

    SN_LIST_FOR_EACH(link, &sn_self.cm_timers) {
        sn_cm_id_t *id = SN_CONTAINER(link, sn_cm_id_t, timer_link);

        if (id->shared->state != id->timer_state) {
            sn_list_remove(&sn_self.cm_timers, link);
        } else if (id->timer_due <= now) {
            expire(id);
        } else {
            next = sn_min(next, id->timer_due);
        }
    }
    if (sn_self.cm_outbox.first) {
        SN_FABRIC_SCOPE();
        next = sn_min(next, dispatch_all());
    }
    return next;
}
