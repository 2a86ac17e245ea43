/* A client, as the worker sees it: its life, and its turns. */
#include "rdmo/worker/worker.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void rdmo_owner_wake(rdmo_owner_t *owner)
{
    objrdma_enlist(&owner->worker->ready_owners, &owner->ready_link);
}

static void on_io_done(rdmo_io_t *io)
{
    rdmo_owner_wake(ucs_container_of(io, rdmo_owner_t, io));
}

rdmo_owner_t *rdmo_owner_create(rdmo_worker_t *worker, rdmo_session_t *session)
{
    rdmo_owner_t *owner = calloc(1, sizeof(*owner));

    if (owner == NULL) {
        return NULL;
    }
    owner->worker = worker;
    owner->session = session;
    owner->memory = (session != NULL) ? &rdmo_remote_memory : &rdmo_local_memory;
    owner->io.done = on_io_done;
    ucs_list_head_init(&owner->ready_link);
    ucs_list_head_init(&owner->queues);
    ucs_list_head_init(&owner->ready_inboxes);
    ucs_list_head_init(&owner->round.inboxes);
    if ((session == NULL) || ((getentropy(&owner->pass, sizeof(owner->pass)) == 0) &&
                              rdmo_remote_memory_reserve(owner))) {
        owner->id = rdmo_table_add(&worker->owners, worker->max_clients, owner);
    }
    if (owner->id == 0) {
        rdmo_owner_destroy(owner, RDMO_NO_ROOM);
        return NULL;
    }
    return owner;
}

void rdmo_owner_destroy(rdmo_owner_t *owner, rdmo_cause_t cause)
{
    rdmo_queue_t *queue, *next;

    ucs_list_for_each_safe(queue, next, &owner->queues, link) {
        rdmo_queue_destroy(queue, cause);
    }
    for (unsigned i = 0; i < owner->regions.size; ++i) {
        rdmo_region_destroy(owner, owner->regions.slots[i].value);
    }
    if (owner->session != NULL) {
        owner->session->owner = NULL;
        rdmo_session_restart_deadline(owner->session);
    }
    rdmo_table_cleanup(&owner->regions);
    rdmo_buffer_free(&owner->staging);
    rdmo_table_remove(&owner->worker->owners, owner->id);
    objrdma_delist(&owner->ready_link);
    free(owner);
}

void rdmo_owner_doom(rdmo_owner_t *owner, rdmo_cause_t cause)
{
    if (owner->fate == RDMO_DONE) {
        owner->fate = cause;
    }
    if (owner->io.pending > 0) {
        rdmo_remote_abort(owner->in_use);
    }
    rdmo_owner_wake(owner);
}

/* `detail` adds to the cause. */
static void answer_command(rdmo_owner_t *owner, rdmo_reply_t answer, const char *detail)
{
    answer.type = RDMO_REPLY_ANSWER;
    answer.id = owner->command_sequence;
    answer.data = (const uint8_t *)detail;
    answer.length = strnlen(detail, RDMO_TEXT_MAX);
    owner->has_command = false;
    if (owner->session != NULL) {
        rdmo_session_send(owner->session, 0, 0, &answer);
    }
}

static void run_command(rdmo_owner_t *owner)
{
    rdmo_reply_t answer = {0};

    if (owner->command.op == RDMO_OP_LOGOUT) {
        rdmo_session_log(owner->session, "a client has left", "");
        owner->fate = RDMO_CLIENT_GONE;
        answer_command(owner, answer, "");
        return;
    }
    rdmo_setup_execute(owner, &owner->command, &answer);
    if ((owner->command.op == RDMO_OP_KEY_CREATE) && (answer.cause == RDMO_DONE)) {
        owner->probed = rdmo_table_find(&owner->regions, answer.args[0]);
        owner->phase = RDMO_PHASE_WAIT_PROBE;
        rdmo_remote_memory_probe(owner, owner->probed);
    } else {
        answer_command(owner, answer,
                       (answer.cause == RDMO_CLIENT_UNREACHABLE) ? ucp_objrdma_last_error() : "");
    }
}

static void give_up_on_memory(rdmo_owner_t *owner)
{
    const char *fault = rdmo_remote_fault(owner->in_use);

    owner->fate = RDMO_CLIENT_UNREACHABLE;
    if (owner->session != NULL) {
        rdmo_session_log(owner->session, "cannot reach a client's memory", fault);
    }
    if (owner->has_command) {
        answer_command(owner, (rdmo_reply_t){.cause = owner->fate}, fault);
    }
}

static void finish_phases(rdmo_owner_t *owner)
{
    while ((owner->phase != RDMO_PHASE_IDLE) && (owner->io.pending == 0)) {
        if ((owner->io.status != UCS_OK) && (owner->fate == RDMO_DONE)) {
            give_up_on_memory(owner);
        }
        if (owner->phase != RDMO_PHASE_WAIT_PROBE) {
            rdmo_round_step(owner);
            continue;
        }
        owner->phase = RDMO_PHASE_IDLE;
        if (owner->fate == RDMO_DONE) {
            answer_command(owner, (rdmo_reply_t){.args = {owner->probed->id}}, "");
        }
    }
}

static bool is_free(const rdmo_owner_t *owner)
{
    return (owner->phase == RDMO_PHASE_IDLE) && (owner->fate == RDMO_DONE);
}

void rdmo_owner_take_turn(rdmo_owner_t *owner)
{
    finish_phases(owner);
    if (is_free(owner) && owner->has_command) {
        run_command(owner);
    }
    if (is_free(owner)) {
        rdmo_round_start(owner);
    }
    finish_phases(owner);

    if (owner->phase != RDMO_PHASE_IDLE) {
        return;
    }
    if (owner->fate != RDMO_DONE) {
        rdmo_owner_destroy(owner, owner->fate);
    } else if (!objrdma_list_is_empty(&owner->ready_inboxes)) {
        rdmo_owner_wake(owner);
    }
}
