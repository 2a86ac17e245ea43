#include "copy/transfer.h"

#include "base/beneath.h"
#include "base/text.h"
#include "copy/output.h"
#include "object/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

transfer_t *transfer_create(const char *source, const char *target)
{
    transfer_t *transfer = allocated(malloc(sizeof(*transfer)));

    *transfer = (transfer_t){.source = text_format("%s", source),
                             .target = text_format("%s", target),
                             .sink.fd = -1,
                             .feed.fd = -1,
                             .draft.parent = -1,
                             .size = UCP_OBJRDMA_SIZE_UNKNOWN,
                             .start = objrdma_now()};
    return transfer;
}

void transfer_fail(transfer_t *transfer, exit_code_t code, const char *cause)
{
    if (transfer->code == EXIT_DONE) {
        report("cannot copy %s to %s: %s", transfer->source, transfer->target, cause);
        transfer->code = code;
    }
}

static void fail_locally(transfer_t *transfer, const char *action, int error)
{
    char *cause = text_format("cannot %s: %s", action, beneath_error_text(error));

    transfer_fail(transfer, (error == ENOENT) ? EXIT_NOT_FOUND : EXIT_FAILED, cause);
    free(cause);
}

void transfer_put(transfer_t *transfer, ucp_objrdma_client_h client, const location_t *target,
                  int fd)
{
    if (fd < 0) {
        fail_locally(transfer, "open the file", errno);
        return;
    }

    ucp_objrdma_request_params_t params = location_params(target);
    transfer->feed = channel_open(fd, false);
    channel_feed(&transfer->feed, &params);
    if (params.field_mask & UCP_OBJRDMA_REQUEST_FIELD_SIZE) {
        transfer->size = params.size;
    }
    if (ucp_objrdma_object_put(client, &params, &transfer->put) != UCS_OK) {
        transfer_fail(transfer, EXIT_FAILED, ucp_objrdma_last_error());
    }
}

void transfer_get(transfer_t *transfer, ucp_objrdma_client_h client, const location_t *source,
                  int fd)
{
    if (fd < 0) {
        fail_locally(transfer, "make the file", errno);
        return;
    }

    ucp_objrdma_request_params_t params = location_params(source);
    transfer->sink = channel_open(fd, true);
    channel_drain(&transfer->sink, &params);
    if (ucp_objrdma_object_get(client, &params, &transfer->get) != UCS_OK) {
        transfer_fail(transfer, EXIT_FAILED, ucp_objrdma_last_error());
    }
}

void transfer_relay(transfer_t *transfer, ucp_objrdma_client_h from, const location_t *source,
                    ucp_objrdma_client_h to, const location_t *target)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0) {
        fail_locally(transfer, "make a pipe", errno);
        return;
    }
    transfer_get(transfer, from, source, ends[1]);
    transfer_put(transfer, to, target, ends[0]);
}

static bool has_failed(ucp_objrdma_request_h request)
{
    return (request != NULL) && !request_is_running(request) &&
           (ucp_objrdma_request_result(request)->outcome != UCP_OBJRDMA_OUTCOME_DONE);
}

bool transfer_has_ended(transfer_t *transfer)
{
    if ((transfer->code != EXIT_DONE) || has_failed(transfer->get) || has_failed(transfer->put)) {
        return true;
    }
    if (request_is_running(transfer->get)) {
        return false;
    }
    /* Only a get that has succeeded closes the pipe, so a put never stores half an object. */
    if (transfer->put != NULL) {
        channel_close(&transfer->sink);
    }
    return !request_is_running(transfer->put);
}

bool transfer_awaits_source(const transfer_t *transfer)
{
    int waiting = 0;

    return request_is_running(transfer->get) &&
           ((transfer->put == NULL) || (ioctl(transfer->feed.fd, FIONREAD, &waiting) != 0) ||
            (waiting == 0));
}

uint64_t transfer_bytes(const transfer_t *transfer)
{
    return (transfer->code == EXIT_DONE) ? transfer_result(transfer)->bytes : 0;
}

uint64_t transfer_size(const transfer_t *transfer)
{
    if (transfer->get != NULL) {
        const ucp_objrdma_object_info_t *info = ucp_objrdma_request_result(transfer->get)->info;

        if (info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE) {
            return info->size;
        }
    }
    return transfer->size;
}

static void check_request(transfer_t *transfer, ucp_objrdma_request_h request)
{
    if (has_failed(request)) {
        const ucp_objrdma_result_t *result = ucp_objrdma_request_result(request);

        transfer_fail(transfer, exit_code_of(result->outcome), result->message);
    }
}

static void settle(transfer_t *transfer)
{
    /* A reader such as head may leave early. As for cat, that needs no message. */
    if ((transfer->sink.error == EPIPE) && (transfer->code == EXIT_DONE)) {
        transfer->code = EXIT_FAILED;
    }
    if (transfer->sink.error != 0) {
        fail_locally(transfer, "write the file", transfer->sink.error);
    }
    if (transfer->feed.error != 0) {
        fail_locally(transfer, "read the file", transfer->feed.error);
    }
    check_request(transfer, transfer->get);
    check_request(transfer, transfer->put);
    if (request_is_running(transfer->get) || request_is_running(transfer->put)) {
        transfer_fail(transfer, EXIT_FAILED, "interrupted");
    }
    if ((transfer->code == EXIT_DONE) && (transfer->draft.parent >= 0) &&
        (draft_commit(&transfer->draft, transfer->sink.fd) != 0)) {
        fail_locally(transfer, "write the file", errno);
    }
}

exit_code_t transfer_finish(transfer_t *transfer, const transfer_output_t *output)
{
    if (output->is_verbose) {
        output_token(transfer->get);
        output_token(transfer->put);
    }
    settle(transfer);

    const exit_code_t code = transfer->code;
    if (code == EXIT_DONE) {
        output_success(transfer, output);
    }
    if (transfer->put != NULL) {
        ucp_objrdma_request_free(transfer->put);
    }
    if (transfer->get != NULL) {
        ucp_objrdma_request_free(transfer->get);
    }
    channel_close(&transfer->feed);
    channel_close(&transfer->sink);
    draft_end(&transfer->draft);
    free(transfer->source);
    free(transfer->target);
    free(transfer);
    return code;
}
