/*
 * A round: requests of all of a client's streams, done together. Its pointers are written back only
 * after all of its data, so none ever covers another initiator's unfinished record.
 */
#include "rdmo/worker/worker.h"

rdmo_pointer_t *rdmo_round_pointer(rdmo_round_t *round, const rdmo_region_t *region,
                                   uint64_t address)
{
    /* By address, since two keys can cover one pointer. */
    for (unsigned i = 0; i < round->num_pointers; ++i) {
        if (round->pointers[i].address == address) {
            return &round->pointers[i];
        }
    }
    round->pointers[round->num_pointers] = (rdmo_pointer_t){.region = region, .address = address};
    return &round->pointers[round->num_pointers++];
}

static bool has_room(const rdmo_round_t *round)
{
    return (round->num_jobs < RDMO_ROUND_JOBS) && (round->num_pointers < RDMO_ROUND_POINTERS) &&
           (round->num_pieces < RDMO_ROUND_PIECES) && (round->num_bytes < RDMO_ROUND_BYTES);
}

/* Returns false if the inbox has nothing more for this round. */
static bool add_job(rdmo_owner_t *owner, rdmo_inbox_t *inbox)
{
    rdmo_round_t *round = &owner->round;
    rdmo_job_t *job = &round->jobs[round->num_jobs];

    if (!rdmo_inbox_take(inbox, job)) {
        return false;
    }
    if ((job->cause == RDMO_DONE) && (job->operation->prepare != NULL)) {
        job->cause = job->operation->prepare(owner, job);
    }
    ++round->num_jobs;
    round->num_bytes += (job->memh == NULL) ? job->request.length : 0;
    objrdma_enlist(&round->inboxes, &inbox->round_link);
    return true;
}

/* The inboxes take turns, a message each. */
static void collect(rdmo_owner_t *owner)
{
    while (has_room(&owner->round) && !objrdma_list_is_empty(&owner->ready_inboxes)) {
        rdmo_inbox_t *inbox = objrdma_list_pop(&owner->ready_inboxes, rdmo_inbox_t, ready_link);
        bool has_more;

        do {
            has_more = add_job(owner, inbox);
        } while (has_more && (inbox->offset > 0) && has_room(&owner->round));
        if (has_more) {
            objrdma_enlist(&owner->ready_inboxes, &inbox->ready_link);
        }
    }
}

void rdmo_round_start(rdmo_owner_t *owner)
{
    collect(owner);
    if (owner->round.num_jobs > 0) {
        owner->phase = RDMO_PHASE_WAIT_POINTERS;
        owner->memory->load_pointers(owner);
    }
}

static void place(rdmo_owner_t *owner, rdmo_job_t *job)
{
    if ((job->cause == RDMO_DONE) && (job->operation->place != NULL)) {
        job->cause = ((job->request.flags & RDMO_FLAG_CHAINED) && job->inbox->is_chain_broken)
                         ? RDMO_SKIPPED
                         : job->operation->place(owner, job);
    }
    job->inbox->is_chain_broken |= job->cause != RDMO_DONE;
}

static void place_all(rdmo_owner_t *owner)
{
    if (owner->memory->cache_pointers != NULL) {
        owner->memory->cache_pointers(owner);
    }
    for (unsigned i = 0; i < owner->round.num_jobs; ++i) {
        place(owner, &owner->round.jobs[i]);
    }
    if (owner->memory->end_writes != NULL) {
        owner->memory->end_writes(owner);
    }
}

static void finish(rdmo_worker_t *worker, rdmo_job_t *job)
{
    if ((job->cause == RDMO_DONE) && (job->operation->finish != NULL)) {
        job->cause = job->operation->finish(job);
    }
    if ((job->cause != RDMO_DONE) || (job->request.op != RDMO_OP_FLUSH)) {
        rdmo_inbox_count(job->inbox, job->cause);
        ++*((job->cause == RDMO_DONE) ? &worker->num_done : &worker->num_failed);
    }
}

static void finish_all(rdmo_owner_t *owner)
{
    rdmo_round_t *round = &owner->round;
    rdmo_inbox_t *inbox;

    ucs_list_for_each(inbox, &round->inboxes, round_link) {
        rdmo_inbox_free_slots(inbox);
    }
    for (unsigned i = 0; i < round->num_jobs; ++i) {
        finish(owner->worker, &round->jobs[i]);
    }
}

static void end(rdmo_owner_t *owner)
{
    rdmo_round_t *round = &owner->round;

    while (!objrdma_list_is_empty(&round->inboxes)) {
        rdmo_inbox_leave_round(objrdma_list_pop(&round->inboxes, rdmo_inbox_t, round_link));
    }
    round->num_jobs = round->num_pointers = 0;
    round->num_pieces = round->num_bytes = 0;
    owner->phase = RDMO_PHASE_IDLE;
}

void rdmo_round_step(rdmo_owner_t *owner)
{
    if (owner->fate != RDMO_DONE) {
        /* No flush is answered: the streams are about to hear why they are closed. */
        owner->worker->num_failed += owner->round.num_jobs;
        end(owner);
    } else if (owner->phase == RDMO_PHASE_WAIT_POINTERS) {
        owner->phase = RDMO_PHASE_WAIT_DATA;
        place_all(owner);
    } else if (owner->phase == RDMO_PHASE_WAIT_DATA) {
        owner->phase = RDMO_PHASE_WAIT_WRITE_BACK;
        owner->memory->write_back_pointers(owner);
    } else {
        finish_all(owner);
        end(owner);
    }
}
