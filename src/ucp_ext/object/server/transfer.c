/*
 * Chunks pass the storage one at a time and in order, while their neighbours are on the wire:
 *   put: cut, read from the token, written to the storage, retired
 *   get: cut, read from the storage, written to the token, retired
 * A chunk never waits for the client, so a slow client holds no staging buffer.
 */
#include "object/server/errand.h"
#include "token/token.h"

#include <inttypes.h>

static bool is_put(const objrdma_transfer_t *transfer)
{
    return transfer->order.operation == OBJRDMA_OPERATION_PUT;
}

static bool has_payload(const objrdma_transfer_t *transfer)
{
    return is_put(transfer) || (transfer->order.operation == OBJRDMA_OPERATION_GET);
}

static bool has_failed(const objrdma_transfer_t *transfer)
{
    return objrdma_failed(&transfer->report.failure);
}

static objrdma_chunk_t *chunk_at(objrdma_transfer_t *transfer, uint64_t number)
{
    return &transfer->chunks[number % OBJRDMA_TRANSFER_CHUNKS];
}

void objrdma_transfer_keep_alive(objrdma_transfer_t *transfer)
{
    transfer->active_at = objrdma_timer_now(&transfer->mover->timer);
    objrdma_delist(&transfer->link);
    objrdma_enlist(&transfer->mover->transfers, &transfer->link);
}

static void wake(objrdma_transfer_t *transfer)
{
    objrdma_transfer_keep_alive(transfer);
    objrdma_enlist(&transfer->mover->runnable, &transfer->runnable_link);
}

void objrdma_transfer_abort(objrdma_transfer_t *transfer, ucp_objrdma_outcome_t outcome,
                            const char *why)
{
    objrdma_fail(&transfer->report.failure, outcome, "%s", why);
    wake(transfer);
}

void objrdma_transfer_expire(objrdma_transfer_t *transfer)
{
    const char *culprit = "the client";

    if (transfer->is_with_storage) {
        culprit = "its storage";
    } else if (transfer->retired_chunks != transfer->cut_chunks) {
        culprit = "the RDMA connection";
    } else if (objrdma_listed(&transfer->starved_link)) {
        culprit = "a staging buffer";
    }
    objrdma_fail(&transfer->report.failure, OBJRDMA_OUTCOME(TIMED_OUT),
                 "the server waited %g s for %s", transfer->mover->timeout, culprit);
    wake(transfer);
    objrdma_delist(&transfer->link);
}

static void on_task_done(const ucp_objrdma_completion_t *completion, void *arg)
{
    objrdma_chunk_t *chunk = arg;
    objrdma_report_t *report = &chunk->transfer->report;

    chunk->is_on_wire = false;
    if (completion->status == UCS_OK) {
        report->via = completion->via;
    } else {
        objrdma_fail(&report->failure, OBJRDMA_OUTCOME(WIRE_FAILED),
                     "the server could not move the bytes: %s", completion->message);
    }
    wake(chunk->transfer);
}

static void start_task(objrdma_transfer_t *transfer, objrdma_chunk_t *chunk)
{
    ucp_objrdma_task_params_t params = {
        .field_mask = UCP_OBJRDMA_TASK_FIELD_TOKEN | UCP_OBJRDMA_TASK_FIELD_OFFSET |
                      UCP_OBJRDMA_TASK_FIELD_BUFFER | UCP_OBJRDMA_TASK_FIELD_ID |
                      UCP_OBJRDMA_TASK_FIELD_CALLBACK | UCP_OBJRDMA_TASK_FIELD_MEMH,
        .token = chunk->piece->token,
        .offset = chunk->piece_offset,
        .length = chunk->length,
        .id = (uintptr_t)transfer,
        .callback = on_task_done,
        .callback_arg = chunk,
    };
    ucs_status_t status;

    if ((chunk->length == 0) || has_failed(transfer)) {
        return;
    }
    params.buffer = chunk->buffer->memory;
    params.memh = chunk->buffer->memh;
    status = is_put(transfer) ? ucp_objrdma_task_read(transfer->mover->importer, &params)
                              : ucp_objrdma_task_write(transfer->mover->importer, &params);
    if (status != UCS_OK) {
        objrdma_fail(&transfer->report.failure, OBJRDMA_OUTCOME(WIRE_FAILED),
                     "the server cannot use the token: %s", ucp_objrdma_last_error());
        return;
    }
    chunk->is_on_wire = true;
    transfer->report.has_used_token = true;
}

static void accept_if_more_follows(objrdma_transfer_t *transfer)
{
    const objrdma_piece_t *first = &transfer->pieces[0];
    const bool is_alone = is_put(transfer) ? first->is_last : (transfer->length <= first->length);

    if (has_payload(transfer) && !has_failed(transfer) && !(transfer->has_piece[0] && is_alone)) {
        transfer->order.callbacks->accepted(transfer);
    }
}

static void send_errand(objrdma_transfer_t *transfer, void (*run)(objrdma_job_t *),
                        objrdma_chunk_t *chunk)
{
    transfer->errand.job.run = run;
    transfer->errand.chunk = chunk;
    transfer->is_with_storage = true;
    objrdma_threads_submit(transfer->mover->threads, &transfer->errand.job);
}

static void store_next_chunk(objrdma_transfer_t *transfer)
{
    objrdma_chunk_t *next = chunk_at(transfer, transfer->stored_chunks);

    if (!transfer->is_with_storage && !has_failed(transfer) &&
        (transfer->stored_chunks < transfer->cut_chunks) && !next->is_on_wire) {
        send_errand(transfer, objrdma_errand_move_chunk, next);
    }
}

static void on_errand_done(objrdma_job_t *job)
{
    objrdma_transfer_t *transfer = ucs_container_of(job, objrdma_transfer_t, errand.job);
    objrdma_errand_t *errand = &transfer->errand;
    objrdma_failure_t *failure = &transfer->report.failure;

    transfer->is_with_storage = false;
    transfer->report.info = errand->info;
    if (errand->has_committed) {
        *failure = (objrdma_failure_t){0};
    } else if (objrdma_failed(&errand->failure)) {
        objrdma_fail(failure, errand->failure.outcome, "%s", errand->failure.message);
    }

    if (!transfer->has_begun) {
        transfer->has_begun = true;
        transfer->length = errand->length;
        transfer->is_all_moved = !has_payload(transfer);
        accept_if_more_follows(transfer);
    } else if (errand->chunk != NULL) {
        objrdma_chunk_t *chunk = errand->chunk;

        chunk->crc = errand->crc;
        ++transfer->stored_chunks;
        if (!is_put(transfer)) {
            /* The storage goes on first: a software device moves the bytes inside the post. */
            store_next_chunk(transfer);
            start_task(transfer, chunk);
        }
    }
    wake(transfer);
}

void objrdma_transfer_start(objrdma_mover_t *mover, objrdma_transfer_t *transfer)
{
    transfer->mover = mover;
    transfer->errand.job.finish = on_errand_done;
    transfer->errand.order = &transfer->order;
    ucs_list_head_init(&transfer->link);
    ucs_list_head_init(&transfer->runnable_link);
    ucs_list_head_init(&transfer->starved_link);
    wake(transfer);
}

/* A token that cannot be read fails later, with the reason. */
static bool may_dial(const objrdma_mover_t *mover, const char *text)
{
    ucp_objrdma_token_attr_t token = {.field_mask = OBJRDMA_TOKEN_ALL_FIELDS};

    if ((mover->networks.count == 0) || (ucp_objrdma_token_parse(text, &token) != UCS_OK)) {
        return true;
    }

    const bool goes_by_lid = (token.dialect == UCP_OBJRDMA_DIALECT_CUOBJECT) && !token.has_gid;
    return objrdma_networks_allow(&mover->networks, goes_by_lid ? NULL : token.host);
}

void objrdma_transfer_add_piece(objrdma_transfer_t *transfer, uint32_t sequence,
                                const objrdma_piece_t *piece)
{
    const unsigned slot = sequence % OBJRDMA_TRANSFER_PIECES;

    if (!has_payload(transfer) || (sequence - transfer->report.pieces >= OBJRDMA_TRANSFER_PIECES) ||
        transfer->has_piece[slot]) {
        objrdma_transfer_abort(transfer, OBJRDMA_OUTCOME(BAD_MESSAGE), "a piece came out of turn");
        return;
    }
    if ((piece->length > 0) && !may_dial(transfer->mover, piece->token)) {
        objrdma_transfer_abort(transfer, OBJRDMA_OUTCOME(DENIED),
                               "the token's address is outside the networks that the server dials");
        return;
    }
    transfer->pieces[slot] = *piece;
    transfer->has_piece[slot] = true;
    wake(transfer);
}

/* Describes the next chunk, all but its buffer. Returns false if the piece is bad. */
static bool measure_chunk(objrdma_transfer_t *transfer, const objrdma_piece_t *piece,
                          objrdma_chunk_t *chunk)
{
    const uint64_t total = is_put(transfer) ? transfer->order.size : transfer->length;
    const uint64_t left = total - transfer->next_offset;
    uint64_t in_piece = piece->length - transfer->next_piece_offset;
    const bool is_last_piece = is_put(transfer) ? piece->is_last : (in_piece >= left);

    if (is_put(transfer) && ((in_piece > left) || (is_last_piece && (in_piece < left) &&
                                                   (total != UCP_OBJRDMA_SIZE_UNKNOWN)))) {
        objrdma_fail(&transfer->report.failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                     "the pieces do not add up to the %" PRIu64 " bytes that were announced",
                     total);
        return false;
    }
    if ((in_piece == 0) && !is_last_piece) {
        objrdma_fail(&transfer->report.failure, OBJRDMA_OUTCOME(BAD_MESSAGE),
                     "a piece is empty, but not the last");
        return false;
    }
    in_piece = objrdma_least(in_piece, left);
    *chunk = (objrdma_chunk_t){
        .transfer = transfer,
        .piece = piece,
        .piece_offset = transfer->next_piece_offset,
        .offset = transfer->next_offset,
        .length = objrdma_least(in_piece, transfer->mover->staging.buffer_size),
    };
    chunk->ends_piece = chunk->length == in_piece;
    chunk->is_last = chunk->ends_piece && is_last_piece;
    return true;
}

/* Buffers go in turn. A transfer that holds one already does not queue for more. */
static bool take_buffer(objrdma_transfer_t *transfer, objrdma_chunk_t *chunk)
{
    objrdma_mover_t *mover = transfer->mover;

    if (objrdma_list_is_empty(&mover->starved) ||
        (mover->starved.next == &transfer->starved_link)) {
        chunk->buffer = objrdma_staging_take(&mover->staging);
    }
    if (chunk->buffer != NULL) {
        objrdma_delist(&transfer->starved_link);
    } else if (transfer->retired_chunks == transfer->cut_chunks) {
        objrdma_enlist(&mover->starved, &transfer->starved_link);
    }
    return chunk->buffer != NULL;
}

static bool cut_chunk(objrdma_transfer_t *transfer)
{
    const unsigned slot = transfer->next_piece % OBJRDMA_TRANSFER_PIECES;
    objrdma_chunk_t *chunk = chunk_at(transfer, transfer->cut_chunks);

    if (transfer->is_all_cut || has_failed(transfer) || !transfer->has_piece[slot] ||
        (transfer->next_piece - transfer->report.pieces == OBJRDMA_TRANSFER_PIECES) ||
        (transfer->cut_chunks - transfer->retired_chunks == OBJRDMA_TRANSFER_CHUNKS) ||
        !measure_chunk(transfer, &transfer->pieces[slot], chunk) ||
        ((chunk->length > 0) && !take_buffer(transfer, chunk))) {
        return false;
    }
    ++transfer->cut_chunks;
    transfer->next_offset += chunk->length;
    transfer->next_piece_offset = chunk->ends_piece ? 0 : chunk->piece_offset + chunk->length;
    transfer->next_piece += chunk->ends_piece;
    transfer->is_all_cut = chunk->is_last;
    if (is_put(transfer)) {
        start_task(transfer, chunk);
    }
    return true;
}

static void free_oldest_chunk(objrdma_transfer_t *transfer)
{
    objrdma_chunk_t *chunk = chunk_at(transfer, transfer->retired_chunks++);

    if (chunk->buffer != NULL) {
        objrdma_staging_give(&transfer->mover->staging, chunk->buffer);
    }
}

static void retire_chunks(objrdma_transfer_t *transfer)
{
    objrdma_report_t *report = &transfer->report;

    while (transfer->retired_chunks < transfer->stored_chunks) {
        const objrdma_chunk_t *chunk = chunk_at(transfer, transfer->retired_chunks);

        if (chunk->is_on_wire) {
            return;
        }
        free_oldest_chunk(transfer);
        report->bytes += chunk->length;
        report->crc = chunk->crc;
        transfer->is_all_moved = chunk->is_last;
        if (chunk->ends_piece) {
            transfer->has_piece[report->pieces++ % OBJRDMA_TRANSFER_PIECES] = false;
            report->piece_length = chunk->piece_offset + chunk->length;
            if (!chunk->is_last) {
                transfer->order.callbacks->piece_moved(transfer);
            }
        }
    }
}

static void move_payload(objrdma_transfer_t *transfer)
{
    retire_chunks(transfer);
    while (cut_chunk(transfer)) {
    }
    store_next_chunk(transfer);
}

/* Returns true once nothing of a failed transfer is left. */
static bool wind_down(objrdma_transfer_t *transfer)
{
    bool is_on_wire = false;

    objrdma_delist(&transfer->starved_link);
    for (uint64_t i = transfer->retired_chunks; i < transfer->cut_chunks; ++i) {
        is_on_wire |= chunk_at(transfer, i)->is_on_wire;
    }
    if (is_on_wire && !transfer->has_cancelled_tasks) {
        transfer->has_cancelled_tasks = true;
        ucp_objrdma_task_cancel(transfer->mover->importer, (uintptr_t)transfer);
    }
    if (!transfer->is_with_storage && transfer->errand.is_open) {
        send_errand(transfer, objrdma_errand_abandon, NULL);
    }
    if (is_on_wire || transfer->is_with_storage) {
        return false;
    }
    while (transfer->retired_chunks < transfer->cut_chunks) {
        free_oldest_chunk(transfer);
    }
    return true;
}

void objrdma_transfer_advance(objrdma_transfer_t *transfer)
{
    objrdma_delist(&transfer->runnable_link);
    if (!has_failed(transfer)) {
        if (transfer->has_begun) {
            move_payload(transfer);
        } else if (!transfer->is_with_storage) {
            send_errand(transfer, objrdma_errand_begin, NULL);
        }
    }
    if (has_failed(transfer) ? wind_down(transfer) : transfer->is_all_moved) {
        objrdma_delist(&transfer->link);
        objrdma_delist(&transfer->runnable_link);
        transfer->order.callbacks->ended(transfer);
    }
}
