#include "s3/gateway/hipobj_transfer.h"

#include "object/budget.h"
#include "object/timer.h"
#include "s3/common/crc.h"

#include <inttypes.h>

#define BUSY          GATEWAY_KIND(409, "RDMAPeerBusy")
#define TIMED_OUT     GATEWAY_KIND(408, "RequestTimeout")
#define VERIFY_FAILED GATEWAY_KIND(500, HIPOBJ_VERIFY_FAILED_CODE)

static bool has_succeeded(hipobj_transfer_t *transfer, ucs_status_t status)
{
    return (status == UCS_OK) ||
           gateway_fail(transfer->error, GATEWAY_TRANSFER_FAILED, "%s", ucp_objrdma_last_error());
}

bool hipobj_transfer_pair(hipobj_transfer_t *transfer, uint32_t qp_number)
{
    hipobj_session_t *session = transfer->session;
    const bool is_paired = session->is_paired && (session->prepare.end.qp_number == qp_number);

    session->is_paired = false;
    session->prepare.end.qp_number = qp_number;
    return is_paired ||
           has_succeeded(transfer, objrdma_pair_connect(&session->pair, &session->prepare.end));
}

/* Sleeps until the pair may have an event. False if the client no longer wants one. */
static bool sleep_on(hipobj_transfer_t *transfer, double seconds)
{
    struct pollfd descriptors[] = {
        {.fd = transfer->session->cancel_fd, .events = POLLIN},
        {.fd = transfer->client_fd, .events = POLLRDHUP},
        {.fd = objrdma_pair_fd(&transfer->session->pair), .events = POLLIN}};

    poll(descriptors, sizeof(descriptors) / sizeof(descriptors[0]), objrdma_milliseconds(seconds));
    if (descriptors[0].revents != 0) {
        return gateway_fail(transfer->error, HIPOBJ_CANCELED, "the session was cancelled");
    }
    return (descriptors[1].revents == 0) ||
           gateway_fail(transfer->error, GATEWAY_CLIENT_GONE, "the client left during READY");
}

bool hipobj_transfer_is_wanted(hipobj_transfer_t *transfer)
{
    return sleep_on(transfer, 0);
}

static bool await(hipobj_transfer_t *transfer, objrdma_pair_event_t *event)
{
    const double deadline = objrdma_now() + transfer->write_seconds;

    while (!objrdma_pair_poll(&transfer->session->pair, event)) {
        const double left = deadline - objrdma_now();

        if (left <= 0) {
            return gateway_fail(transfer->error, TIMED_OUT,
                                "no RDMA write completed in %g s; check the route between the "
                                "ports, and that they have one MTU",
                                transfer->write_seconds);
        }
        if (!sleep_on(transfer, left)) {
            return false;
        }
    }
    return true;
}

bool hipobj_transfer_receive(hipobj_transfer_t *transfer)
{
    hipobj_session_t *session = transfer->session;
    const hipobj_prepare_t *prepare = &session->prepare;
    objrdma_pair_event_t event;

    if (!await(transfer, &event)) {
        return false;
    }
    if (event.kind != OBJRDMA_PAIR_LANDED) {
        return gateway_fail(transfer->error, GATEWAY_TRANSFER_FAILED,
                            "the client's RDMA write failed: %s; check that both ends have one MTU",
                            event.cause);
    }
    if (event.immediate != prepare->cookie) {
        return gateway_fail(transfer->error, VERIFY_FAILED,
                            "the write's immediate is not the session's cookie");
    }

    /* The region is exactly this long, so such a write has covered all of it. */
    if (event.length != prepare->size) {
        return gateway_fail(transfer->error, VERIFY_FAILED,
                            "the write has %" PRIu32 " bytes, not %" PRIu64, event.length,
                            prepare->size);
    }
    if (!has_succeeded(transfer, objrdma_pair_unpin(&session->pair))) {
        return false;
    }

    transfer->crc = s3_crc64nvme(0, session->staging, prepare->size);
    return (prepare->checksum.algorithm == S3_CHECKSUM_NONE) ||
           (s3_digest_crc(&prepare->checksum) == transfer->crc) ||
           gateway_fail(transfer->error, VERIFY_FAILED,
                        "the bytes do not have the CRC64NVME that PREPARE gave");
}

static bool await_written(hipobj_transfer_t *transfer)
{
    objrdma_pair_event_t event;

    if (!await(transfer, &event)) {
        return false;
    }
    transfer->is_busy = event.kind == OBJRDMA_PAIR_UNANSWERED;
    return (event.kind == OBJRDMA_PAIR_WRITTEN) ||
           gateway_fail(transfer->error, transfer->is_busy ? BUSY : GATEWAY_TRANSFER_FAILED,
                        "the RDMA write failed: %s", event.cause);
}

/* Only the last write has the immediate, so a get that fails midway never looks complete. */
static bool send_chunk(hipobj_transfer_t *transfer, const hipobj_buffer_t *buffer, uint64_t done,
                       size_t staging_offset, size_t length)
{
    hipobj_session_t *session = transfer->session;
    char *bytes = session->staging + staging_offset;
    const objrdma_pair_write_t write = {.offset = staging_offset,
                                        .length = (uint32_t)length,
                                        .remote_address = buffer->address + done,
                                        .rkey = buffer->rkey,
                                        .has_immediate = done + length == session->prepare.size,
                                        .immediate = session->cookie};

    if (!gateway_reader_read(session->reader, session->prepare.offset + done, bytes, length,
                             transfer->error) ||
        !hipobj_transfer_is_wanted(transfer) ||
        !has_succeeded(transfer, objrdma_pair_write(&session->pair, &write))) {
        return false;
    }
    transfer->crc = s3_crc64nvme(transfer->crc, bytes, length);
    return true;
}

bool hipobj_transfer_send(hipobj_transfer_t *transfer, const hipobj_buffer_t *buffer,
                          size_t chunk_size)
{
    const uint64_t size = transfer->session->prepare.size;
    const size_t step = objrdma_least(chunk_size, transfer->session->pair.max_message);
    const uint64_t count = (size + step - 1) / step;

    /* Turn `i` frees a chunk of the staging, and then fills it again. */
    for (uint64_t i = 0; i < count + HIPOBJ_GET_CHUNKS; ++i) {
        if ((i >= HIPOBJ_GET_CHUNKS) && !await_written(transfer)) {
            return false;
        }
        if ((i < count) && !send_chunk(transfer, buffer, i * step, i % HIPOBJ_GET_CHUNKS * step,
                                       objrdma_least(step, size - i * step))) {
            return false;
        }
    }
    return true;
}
