/* A stream's messages, from their arrival to their credits. It has room for a window of them. */
#include "rdmo/worker/worker.h"

#include <stdlib.h>
#include <string.h>

static rdmo_slot_t *slot_of(rdmo_inbox_t *inbox, uint32_t sequence)
{
    return &inbox->slots[sequence % RDMO_WINDOW];
}

static void wake(rdmo_inbox_t *inbox)
{
    if ((inbox->queue != NULL) && slot_of(inbox, inbox->next)->is_full) {
        objrdma_enlist(&inbox->queue->owner->ready_inboxes, &inbox->ready_link);
        rdmo_owner_wake(inbox->queue->owner);
    }
}

static void on_fetched(rdmo_io_t *io)
{
    wake(ucs_container_of(io, rdmo_inbox_t, fetch));
}

rdmo_inbox_t *rdmo_inbox_open(rdmo_session_t *session, rdmo_queue_t *queue)
{
    rdmo_worker_t *worker = session->worker;
    rdmo_inbox_t *inbox = calloc(1, sizeof(*inbox));
    unsigned count;

    if (inbox != NULL) {
        /* A queue's last inbox may still be waiting to be freed. */
        inbox->id = rdmo_table_add(&worker->inboxes, 2 * worker->max_queues, inbox);
    }
    if ((inbox == NULL) || (inbox->id == 0)) {
        free(inbox);
        return NULL;
    }
    inbox->session = session;
    inbox->queue = queue;
    inbox->fetch.done = on_fetched;
    ucs_list_head_init(&inbox->ready_link);
    ucs_list_head_init(&inbox->round_link);
    ucs_list_add_tail(&session->inboxes, &inbox->link);
    queue->inbox = inbox;

    count = ucs_list_length(&session->inboxes);
    session->most_inboxes = (count > session->most_inboxes) ? count : session->most_inboxes;
    return inbox;
}

/* Every reply returns the credits that are owed. */
static void tell(rdmo_inbox_t *inbox, const rdmo_reply_t *reply)
{
    inbox->told = inbox->finished;
    if (inbox->session != NULL) {
        rdmo_session_send(inbox->session, inbox->id, inbox->finished, reply);
    }
}

void rdmo_inbox_close(rdmo_inbox_t *inbox, rdmo_cause_t cause)
{
    if (cause != RDMO_DONE) {
        tell(inbox, &(rdmo_reply_t){.type = RDMO_REPLY_CLOSED, .cause = cause});
    }
    objrdma_delist(&inbox->ready_link);
    ucs_list_del(&inbox->link);
    ucs_list_add_tail(&inbox->session->worker->closed_inboxes, &inbox->link);
    rdmo_session_restart_deadline(inbox->session);
    inbox->queue->inbox = NULL;
    inbox->queue = NULL;
    inbox->session = NULL;
    if (inbox->fetch.pending > 0) {
        rdmo_remote_abort(inbox->remote);
    }
}

unsigned rdmo_inboxes_free_closed(rdmo_worker_t *worker)
{
    rdmo_inbox_t *inbox, *next;
    unsigned count = 0;

    ucs_list_for_each_safe(inbox, next, &worker->closed_inboxes, link) {
        if ((inbox->fetch.pending == 0) && !objrdma_listed(&inbox->round_link)) {
            ucp_objrdma_remote_release(inbox->remote);
            rdmo_buffer_free(&inbox->payload);
            rdmo_table_remove(&worker->inboxes, inbox->id);
            ucs_list_del(&inbox->link);
            free(inbox);
            ++count;
        }
    }
    return count;
}

/* UCP can reorder messages while it moves an endpoint from TCP to RDMA, so each has its place. */
void rdmo_inbox_store(rdmo_inbox_t *inbox, uint32_t sequence, const rdmo_request_t *request,
                      rdmo_cause_t cause)
{
    static const rdmo_request_t stand_in = {.op = UINT32_MAX};
    rdmo_slot_t *slot = slot_of(inbox, sequence);
    uint8_t *at = slot->entries;

    if ((sequence - inbox->finished >= RDMO_WINDOW) || slot->is_full) {
        rdmo_session_log(inbox->session, "closed a stream", rdmo_cause_text(RDMO_OVERRUN));
        ++inbox->session->worker->num_refused;
        rdmo_inbox_close(inbox, RDMO_OVERRUN);
        return;
    }
    request = (cause == RDMO_DONE) ? request : &stand_in;
    if (request->op != RDMO_OP_BATCH) {
        at = rdmo_entry_encode(request, at);
    }
    if (request->length > 0) {
        memcpy(at, request->data, request->length);
    }
    slot->length = (at - slot->entries) + request->length;
    slot->cause = cause;
    slot->is_full = true;
    wake(inbox);
}

static rdmo_cause_t check_header(const rdmo_inbox_t *inbox, const rdmo_job_t *job)
{
    if ((job->operation == NULL) || (job->request.flags & ~(uint32_t)RDMO_FLAGS)) {
        return RDMO_UNKNOWN;
    }
    return (job->request.client == inbox->queue->owner->id) ? RDMO_DONE : RDMO_DENIED;
}

/*
 * An append can fail as late as its pointer's write-back. Only appends to the same log fail with it
 * then, so any other chained request has to wait for the outcome.
 */
static bool follows_unsettled_append(const rdmo_inbox_t *inbox, const rdmo_request_t *request)
{
    const bool is_same_log =
        (request->op == RDMO_OP_APPEND) && (request->args[0] == inbox->last_log);

    return inbox->num_logs > (is_same_log ? 1 : 0);
}

static bool needs_next_round(const rdmo_inbox_t *inbox, const rdmo_request_t *request)
{
    /* A flush is a fence by its nature: it is answered at the end of the round. */
    if (!objrdma_listed(&inbox->round_link) || (request->op == RDMO_OP_FLUSH)) {
        return false;
    }
    return (request->flags & RDMO_FLAG_FENCE) ||
           ((request->flags & RDMO_FLAG_CHAINED) && follows_unsettled_append(inbox, request));
}

static void note_request(rdmo_inbox_t *inbox, const rdmo_request_t *request)
{
    inbox->is_behind_flush = request->op == RDMO_OP_FLUSH;
    if (request->op == RDMO_OP_APPEND) {
        inbox->num_logs = follows_unsettled_append(inbox, request) ? 2 : 1;
        inbox->last_log = request->args[0];
    }
}

bool rdmo_inbox_take(rdmo_inbox_t *inbox, rdmo_job_t *job)
{
    const rdmo_slot_t *slot = slot_of(inbox, inbox->next);
    rdmo_cursor_t cursor = {slot->entries + inbox->offset, slot->length - inbox->offset};

    /* With a whole window in the round, this slot holds the first message of it. */
    if (!slot->is_full || (inbox->next - inbox->finished == RDMO_WINDOW) ||
        inbox->is_behind_flush) {
        return false;
    }
    *job = (rdmo_job_t){.inbox = inbox};
    rdmo_entry_take(&cursor, &job->request);
    job->operation = rdmo_operation_find(job->request.op);
    job->cause = (slot->cause != RDMO_DONE) ? slot->cause : check_header(inbox, job);
    if (needs_next_round(inbox, &job->request)) {
        return false;
    }
    if ((job->request.flags & RDMO_FLAG_RENDEZVOUS) && (job->cause == RDMO_DONE) &&
        !rdmo_fetch(inbox, job)) {
        return false;
    }
    note_request(inbox, &job->request);
    inbox->offset = (cursor.left > 0) ? slot->length - cursor.left : 0;
    inbox->next += cursor.left == 0;
    return true;
}

void rdmo_inbox_free_slots(rdmo_inbox_t *inbox)
{
    for (; inbox->finished != inbox->next; ++inbox->finished) {
        slot_of(inbox, inbox->finished)->is_full = false;
    }
}

void rdmo_inbox_count(rdmo_inbox_t *inbox, rdmo_cause_t cause)
{
    if ((cause != RDMO_DONE) && (inbox->failed++ == 0)) {
        inbox->first_cause = cause;
        inbox->first_failed = inbox->requests;
        inbox->is_chain_broken = true;
    }
    ++inbox->requests;
}

void rdmo_inbox_answer_flush(rdmo_inbox_t *inbox, uint64_t id)
{
    tell(inbox, &(rdmo_reply_t){.type = RDMO_REPLY_FLUSHED,
                                .id = id,
                                .cause = inbox->first_cause,
                                .args = {inbox->requests, inbox->failed, inbox->first_failed}});
    inbox->is_chain_broken = false;
    inbox->first_cause = RDMO_DONE;
    inbox->requests = inbox->failed = inbox->first_failed = 0;
}

void rdmo_inbox_leave_round(rdmo_inbox_t *inbox)
{
    /* The initiator cannot reuse the place of a rendezvous payload until it has heard. */
    const bool had_rendezvous = inbox->fetch_state == RDMO_FETCH_IN_ROUND;

    if (inbox->finished - inbox->told >= (had_rendezvous ? 1 : RDMO_WINDOW / 2)) {
        tell(inbox, &(rdmo_reply_t){.type = RDMO_REPLY_CREDIT});
    }
    if (had_rendezvous) {
        inbox->fetch_state = RDMO_FETCH_IDLE;
    }
    inbox->is_behind_flush = false;
    inbox->num_logs = 0;
    wake(inbox);
}
