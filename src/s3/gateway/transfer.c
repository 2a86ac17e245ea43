/*
 * Hands a request's payload to the data phase. To the mover, the request's open reader or writer
 * is a storage with one object. The commit is left to the request's own thread, so that a slow
 * sync holds neither a staging buffer nor one of the mover's threads.
 */
#include "s3/gateway/exchange.h"

#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef ucp_objrdma_storage_call_t call_t;
typedef ucp_objrdma_object_info_t info_t;
typedef ucp_objrdma_outcome_t outcome_t;

typedef struct {
    gateway_request_t *request;
    ucp_objrdma_storage_t storage;
    objrdma_transfer_t transfer;
    objrdma_piece_t piece;
    objrdma_job_t start, cancel;
    bool has_ended;
    int done_fd; /* rings for the transfer's end, and for a cancel's */
} bridge_t;

static outcome_t open_object(const call_t *call, info_t *info, void **object_p)
{
    gateway_reader_t *reader = ((gateway_request_t *)call->arg)->reader;

    *info = reader->description.info;
    *object_p = reader;
    return OBJRDMA_OUTCOME(DONE);
}

/* The mover checks the stored CRC32C itself. */
static outcome_t read_object(const call_t *call, void *object, uint64_t offset, void *buffer,
                             size_t length)
{
    const gateway_reader_t *reader = object;
    const gateway_place_t *place = &reader->place;
    const outcome_t outcome =
        place->storage->base.read(&place->call, reader->object, offset, buffer, length);

    gateway_place_check(place, outcome, gateway_error_of(call->arg));
    return outcome;
}

static outcome_t create_object(const call_t *call, uint64_t size, void **upload_p)
{
    (void)size;
    *upload_p = ((gateway_request_t *)call->arg)->writer;
    return OBJRDMA_OUTCOME(DONE);
}

static outcome_t write_object(const call_t *call, void *writer, uint64_t offset, const void *buffer,
                              size_t length)
{
    (void)offset;
    return gateway_writer_append(writer, buffer, length, gateway_error_of(call->arg))
               ? OBJRDMA_OUTCOME(DONE)
               : OBJRDMA_OUTCOME(STORAGE_FAILED);
}

static outcome_t end_object(const call_t *call, void *writer, info_t *info)
{
    (void)call;
    ((gateway_writer_t *)writer)->crc32c = info->crc32c;
    return OBJRDMA_OUTCOME(DONE);
}

static void leave_open(const call_t *call, void *handle)
{
    (void)call, (void)handle;
}

/* The one piece is the last, so there is never news of others. */
static void on_progress(objrdma_transfer_t *transfer)
{
    (void)transfer;
}

static void on_ended(objrdma_transfer_t *transfer)
{
    bridge_t *bridge = ucs_container_of(transfer, bridge_t, transfer);

    bridge->has_ended = true;
    eventfd_write(bridge->done_fd, 1);
}

static const objrdma_transfer_callbacks_t callbacks = {on_progress, on_progress, on_ended};

static void start(objrdma_job_t *job)
{
    bridge_t *bridge = ucs_container_of(job, bridge_t, start);

    objrdma_transfer_start(bridge->request->gateway->mover, &bridge->transfer);
    objrdma_transfer_add_piece(&bridge->transfer, 0, &bridge->piece);
}

static void cancel(objrdma_job_t *job)
{
    bridge_t *bridge = ucs_container_of(job, bridge_t, cancel);

    if (!bridge->has_ended) {
        objrdma_transfer_abort(&bridge->transfer, OBJRDMA_OUTCOME(CANCELED),
                               "the connection ended during the transfer");
    }
    eventfd_write(bridge->done_fd, 1);
}

/* Returns false if the client has left. Nothing refers to the bridge afterwards. */
static bool await_end(bridge_t *bridge)
{
    struct pollfd descriptors[] = {{bridge->done_fd, POLLIN, 0},
                                   {gateway_client_fd(bridge->request), POLLRDHUP, 0}};
    eventfd_t due = 1, rings;

    while ((poll(descriptors, 2, -1) < 0) && (errno == EINTR)) {
    }

    const bool has_left = descriptors[1].revents != 0;
    if (has_left) {
        objrdma_mover_post(bridge->request->gateway->mover, &bridge->cancel);
        ++due;
    }
    while (due > 0) {
        due -= (eventfd_read(bridge->done_fd, &rings) == 0) ? rings : 0;
    }
    return !has_left;
}

void gateway_transfer(gateway_request_t *request, gateway_range_t range, objrdma_report_t *report)
{
    bridge_t bridge = {
        .request = request,
        .storage = {.arg = request,
                    .open = open_object,
                    .read = read_object,
                    .close = leave_open,
                    .create = create_object,
                    .write = write_object,
                    .commit = end_object,
                    .abort = leave_open},
        .transfer.order = {.operation = (request->writer != NULL) ? OBJRDMA_OPERATION_PUT
                                                                  : OBJRDMA_OPERATION_GET,
                           .callbacks = &callbacks,
                           .storage = &bridge.storage,
                           .bucket = request->target.bucket,
                           .key = request->target.key,
                           .size = range.length,
                           .offset = range.offset,
                           .room = range.length},
        .piece = {.length = range.length, .is_last = true},
        .start.finish = start,
        .cancel.finish = cancel,
        .done_fd = eventfd(0, EFD_CLOEXEC),
    };

    if (bridge.done_fd < 0) {
        objrdma_fail(&report->failure, OBJRDMA_OUTCOME(BUSY), "cannot start a transfer: %m");
        return;
    }
    snprintf(bridge.piece.token, sizeof(bridge.piece.token), "%s", request->token);
    objrdma_mover_post(request->gateway->mover, &bridge.start);

    const bool has_client = await_end(&bridge);
    close(bridge.done_fd);
    *report = bridge.transfer.report;
    if (!has_client) { /* it may have begun a newer put, which this one must not replace */
        objrdma_fail(&report->failure, OBJRDMA_OUTCOME(CANCELED),
                     "the connection ended during the transfer");
    }
}
