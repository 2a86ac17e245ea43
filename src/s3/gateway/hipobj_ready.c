/* READY: the transfer, and for a put the storing, before its reply. */
#include "s3/gateway/hipobj_routes.h"
#include "s3/gateway/hipobj_transfer.h"

/* A client that has given up may be storing something newer, which this must not replace. */
static bool put(hipobj_server_t *server, hipobj_transfer_t *transfer)
{
    hipobj_session_t *session = transfer->session;

    return hipobj_transfer_receive(transfer) &&
           gateway_writer_write(session->writer, session->staging, session->prepare.size,
                                transfer->error) &&
           hipobj_transfer_is_wanted(transfer) &&
           (hipobj_table_begin_storing(server->table, session) ||
            gateway_fail(transfer->error, HIPOBJ_CANCELED, "the session was cancelled")) &&
           gateway_writer_commit(session->writer, transfer->error);
}

static void write_receipt(const hipobj_transfer_t *transfer, s3_fields_t *fields)
{
    const hipobj_session_t *session = transfer->session;
    const hipobj_receipt_t receipt = {
        .cookie = session->cookie,
        .bytes = session->prepare.size,
        .etag = session->prepare.is_put ? gateway_writer_etag(session->writer)
                                        : gateway_reader_etag(session->reader),
        .checksum = s3_digest_of_crc(S3_CHECKSUM_CRC64NVME, transfer->crc),
        .takes_parts = true,
    };

    hipobj_write_receipt(&receipt, fields);
}

/* Returns whether the session is of further use. */
static bool run(hipobj_server_t *server, gateway_request_t *request, hipobj_session_t *session,
                const hipobj_ready_t *ready, s3_fields_t *fields)
{
    const bool is_put = session->prepare.is_put;
    hipobj_transfer_t transfer = {.session = session,
                                  .client_fd = gateway_client_fd(request),
                                  .write_seconds = server->limits.write_seconds,
                                  .error = gateway_error_of(request)};

    gateway_log_names(request, session->target.bucket, session->target.key);
    if (!is_put && !ready->buffer.is_known) {
        gateway_set_error(transfer.error, GATEWAY_INVALID_ARGUMENT,
                          "a get needs x-amz-rdma-mr-addr and x-amz-rdma-mr-rkey");
        return true;
    }

    if (hipobj_transfer_pair(&transfer, ready->qp_number) &&
        (is_put ? put(server, &transfer)
                : hipobj_transfer_send(&transfer, &ready->buffer, server->chunk_size))) {
        gateway_count_bytes(request, GATEWAY_PATH_HIPOBJ, is_put, session->prepare.size);
        write_receipt(&transfer, fields);
    }
    return transfer.is_busy;
}

void hipobj_server_ready(hipobj_server_t *server, gateway_request_t *request)
{
    hipobj_session_t *session = NULL;
    s3_fields_t fields = {0};
    hipobj_ready_t ready;

    if (hipobj_is_well_formed(request, hipobj_parse_ready(gateway_headers(request), &ready))) {
        session = hipobj_table_claim(server->table, &ready.session, gateway_identity(request),
                                     ready.cookie, gateway_error_of(request));
    }
    if (session != NULL) {
        if (run(server, request, session, &ready, &fields)) {
            hipobj_table_park(server->table, session);
        } else {
            hipobj_table_close(server->table, session);
        }
    }
    hipobj_answer(request, &fields);
}
