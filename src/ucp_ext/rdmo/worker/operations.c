/* What each request does. A new one needs a number in wire.h, and a row in the table at the end. */
#include "rdmo/worker/worker.h"

static bool covers(const rdmo_region_t *region, uint64_t address, uint64_t length)
{
    const uint64_t offset = address - region->address;

    return (address >= region->address) && (offset <= region->length) &&
           (length <= region->length - offset);
}

static rdmo_cause_t prepare_flush(rdmo_owner_t *owner, rdmo_job_t *job)
{
    (void)owner;
    return (job->request.length == 0) ? RDMO_DONE : RDMO_MALFORMED;
}

static rdmo_cause_t finish_flush(rdmo_job_t *job)
{
    rdmo_inbox_answer_flush(job->inbox, job->request.args[0]);
    return RDMO_DONE;
}

static rdmo_cause_t prepare_append(rdmo_owner_t *owner, rdmo_job_t *job)
{
    const uint64_t address = job->request.args[0];
    const rdmo_region_t *pointer_region = rdmo_table_find(&owner->regions, job->request.args[1]);

    job->region = rdmo_table_find(&owner->regions, job->request.args[2]);
    if ((pointer_region == NULL) || (job->region == NULL)) {
        return RDMO_BAD_KEY;
    }
    if (!covers(pointer_region, address, sizeof(uint64_t))) {
        return RDMO_BAD_RANGE;
    }
    if (address % sizeof(uint64_t) != 0) {
        return RDMO_BAD_POINTER;
    }
    job->pointer = rdmo_round_pointer(&owner->round, pointer_region, address);
    return RDMO_DONE;
}

static rdmo_cause_t place_append(rdmo_owner_t *owner, rdmo_job_t *job)
{
    rdmo_pointer_t *pointer = job->pointer;
    const uint64_t at = pointer->value;
    const size_t length = job->request.length;

    if (!covers(job->region, at, 0)) {
        return RDMO_BAD_POINTER;
    }
    /* A log that runs towards its own pointer ends there. */
    if (!covers(job->region, at, length) ||
        ((at < pointer->address + sizeof(uint64_t)) && (at + length > pointer->address))) {
        return RDMO_LOG_FULL;
    }
    owner->memory->write(owner, job->region, at, job->request.data, length, job->memh);
    pointer->value += length;
    return RDMO_DONE;
}

static rdmo_cause_t finish_append(rdmo_job_t *job)
{
    return job->pointer->has_moved ? RDMO_POINTER_MOVED : RDMO_DONE;
}

static rdmo_cause_t prepare_scatter(rdmo_owner_t *owner, rdmo_job_t *job)
{
    rdmo_cursor_t cursor = {job->request.data, job->request.length};
    const uint64_t count = job->request.args[0];
    ucp_objrdma_rdmo_piece_t piece;

    if (count > UCP_OBJRDMA_RDMO_PIECES_MAX) {
        return RDMO_TOO_LARGE;
    }
    owner->round.num_pieces += count;
    for (uint64_t i = 0; i < count; ++i) {
        const rdmo_region_t *region;

        if (!rdmo_piece_take(&cursor, &piece)) {
            return RDMO_MALFORMED;
        }
        region = rdmo_table_find(&owner->regions, piece.key);
        if (region == NULL) {
            return RDMO_BAD_KEY;
        }
        if (!covers(region, piece.address, piece.length)) {
            return RDMO_BAD_RANGE;
        }
    }
    return (cursor.left == 0) ? RDMO_DONE : RDMO_MALFORMED;
}

static rdmo_cause_t place_scatter(rdmo_owner_t *owner, rdmo_job_t *job)
{
    rdmo_cursor_t cursor = {job->request.data, job->request.length};
    ucp_objrdma_rdmo_piece_t piece;

    while (rdmo_piece_take(&cursor, &piece)) {
        const rdmo_region_t *region = rdmo_table_find(&owner->regions, piece.key);

        /* On iWARP a peer can rewrite a registered payload after it has been checked. */
        if ((region == NULL) || !covers(region, piece.address, piece.length)) {
            return RDMO_MALFORMED;
        }
        owner->memory->write(owner, region, piece.address, piece.data, piece.length, job->memh);
    }
    return RDMO_DONE;
}

static const rdmo_operation_t operations[] = {
    [RDMO_OP_FLUSH] = {prepare_flush, NULL, finish_flush},
    [RDMO_OP_APPEND] = {prepare_append, place_append, finish_append},
    [RDMO_OP_SCATTER] = {prepare_scatter, place_scatter, NULL},
};

const rdmo_operation_t *rdmo_operation_find(uint32_t op)
{
    return (op < sizeof(operations) / sizeof(operations[0])) ? &operations[op] : NULL;
}
