#include "object/server/errand.h"

#include <inttypes.h>

typedef struct {
    ucp_objrdma_storage_call_t call;
    objrdma_errand_t *errand;
    char message[OBJRDMA_MESSAGE_MAX];
} visit_t;

static objrdma_errand_t *start_visit(objrdma_job_t *job, visit_t *visit)
{
    objrdma_errand_t *errand = ucs_container_of(job, objrdma_errand_t, job);

    visit->errand = errand;
    visit->message[0] = '\0';
    visit->call =
        (ucp_objrdma_storage_call_t){errand->order->storage->arg, errand->order->bucket,
                                     errand->order->key, visit->message, sizeof(visit->message)};
    return errand;
}

static bool succeeded(visit_t *visit, ucp_objrdma_outcome_t outcome)
{
    if (outcome == OBJRDMA_OUTCOME(DONE)) {
        return true;
    }
    if ((outcome == OBJRDMA_OUTCOME(PENDING)) || ((unsigned)outcome > OBJRDMA_OUTCOME_LAST)) {
        outcome = OBJRDMA_OUTCOME(STORAGE_FAILED);
    }
    visit->message[sizeof(visit->message) - 1] = '\0';
    objrdma_fail(&visit->errand->failure, outcome, "%s",
                 (visit->message[0] != '\0') ? visit->message : ucp_objrdma_outcome_name(outcome));
    return false;
}

static void let_go(visit_t *visit)
{
    objrdma_errand_t *errand = visit->errand;

    if (errand->is_open) {
        errand->is_open = false;
        if (errand->order->operation == OBJRDMA_OPERATION_PUT) {
            errand->order->storage->abort(&visit->call, errand->handle);
        } else {
            errand->order->storage->close(&visit->call, errand->handle);
        }
    }
}

static void choose_range(objrdma_errand_t *errand)
{
    const objrdma_order_t *order = errand->order;
    const ucp_objrdma_object_info_t *info = &errand->info;

    if (!(info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE)) {
        objrdma_fail(&errand->failure, OBJRDMA_OUTCOME(STORAGE_FAILED),
                     "the storage did not give the object's size");
    } else if (order->has_version && (!(info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_VERSION) ||
                                      (info->version != order->version))) {
        objrdma_fail(&errand->failure, OBJRDMA_OUTCOME(CHANGED),
                     "the object is no longer at version %" PRIu64, order->version);
    } else if (order->offset > info->size) {
        objrdma_fail(&errand->failure, OBJRDMA_OUTCOME(BAD_RANGE),
                     "the range starts at %" PRIu64 ", but the object has %" PRIu64 " bytes",
                     order->offset, info->size);
    } else {
        errand->length = objrdma_least(order->size, info->size - order->offset);
        if (errand->length > order->room) {
            objrdma_fail(&errand->failure, OBJRDMA_OUTCOME(TOO_LARGE),
                         "%" PRIu64 " bytes do not fit a buffer of %" PRIu64, errand->length,
                         order->room);
        }
    }
}

void objrdma_errand_begin(objrdma_job_t *job)
{
    visit_t visit;
    objrdma_errand_t *errand = start_visit(job, &visit);
    const ucp_objrdma_storage_t *storage = errand->order->storage;
    const objrdma_order_t *order = errand->order;

    switch (order->operation) {
    case OBJRDMA_OPERATION_PUT:
        errand->is_open =
            succeeded(&visit, storage->create(&visit.call, order->size, &errand->handle));
        break;
    case OBJRDMA_OPERATION_GET:
    case OBJRDMA_OPERATION_STAT:
        errand->is_open =
            succeeded(&visit, storage->open(&visit.call, &errand->info, &errand->handle));
        if (errand->is_open) {
            choose_range(errand);
        }
        if (order->operation == OBJRDMA_OPERATION_STAT) {
            let_go(&visit);
        }
        break;
    case OBJRDMA_OPERATION_LIST:
        succeeded(&visit, storage->list(&visit.call, order->listing));
        break;
    case OBJRDMA_OPERATION_DELETE:
        succeeded(&visit, storage->remove(&visit.call));
        break;
    }
}

static bool crc_is(objrdma_errand_t *errand, uint32_t expected, const char *whose)
{
    if (errand->crc != expected) {
        objrdma_fail(&errand->failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                     "the server read bytes with the CRC32C %08" PRIx32 ", but %s is %08" PRIx32,
                     errand->crc, whose, expected);
    }
    return errand->crc == expected;
}

static void write_chunk(visit_t *visit, const objrdma_chunk_t *chunk)
{
    objrdma_errand_t *errand = visit->errand;
    const void *data = (chunk->length > 0) ? chunk->buffer->memory : NULL;

    errand->crc = ucp_objrdma_crc32c(errand->crc, data, chunk->length);
    if (chunk->ends_piece && chunk->piece->has_crc &&
        !crc_is(errand, chunk->piece->crc, "the client's")) {
        return;
    }
    if ((chunk->length > 0) &&
        !succeeded(visit, errand->order->storage->write(&visit->call, errand->handle, chunk->offset,
                                                        data, chunk->length))) {
        return;
    }
    if (chunk->is_last) {
        errand->info = (ucp_objrdma_object_info_t){
            .field_mask = UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE | UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C,
            .size = chunk->offset + chunk->length,
            .crc32c = errand->crc,
        };
        errand->is_open = false;
        errand->has_committed = succeeded(
            visit, errand->order->storage->commit(&visit->call, errand->handle, &errand->info));
    }
}

static void read_chunk(visit_t *visit, const objrdma_chunk_t *chunk)
{
    objrdma_errand_t *errand = visit->errand;
    const ucp_objrdma_object_info_t *info = &errand->info;
    const bool has_stored_crc =
        (errand->length == info->size) && (info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C);
    void *data = (chunk->length > 0) ? chunk->buffer->memory : NULL;

    if ((chunk->length > 0) &&
        !succeeded(visit, errand->order->storage->read(&visit->call, errand->handle,
                                                       errand->order->offset + chunk->offset, data,
                                                       chunk->length))) {
        return;
    }
    errand->crc = (has_stored_crc && errand->order->takes_stored_crc)
                      ? info->crc32c
                      : ucp_objrdma_crc32c(errand->crc, data, chunk->length);
    if (chunk->is_last) {
        let_go(visit);
        if (has_stored_crc) {
            crc_is(errand, info->crc32c, "the one stored with the object");
        }
    }
}

void objrdma_errand_move_chunk(objrdma_job_t *job)
{
    visit_t visit;
    objrdma_errand_t *errand = start_visit(job, &visit);

    if (errand->order->operation == OBJRDMA_OPERATION_PUT) {
        write_chunk(&visit, errand->chunk);
    } else {
        read_chunk(&visit, errand->chunk);
    }
}

void objrdma_errand_abandon(objrdma_job_t *job)
{
    visit_t visit;

    start_visit(job, &visit);
    let_go(&visit);
}
