#include "rdmo/cause.h"

static const struct {
    ucs_status_t status;
    const char *text;
} causes[RDMO_CAUSES] = {
    [RDMO_DONE] = {UCS_OK, ""},
    [RDMO_BAD_VERSION] = {UCS_ERR_UNSUPPORTED, "the two sides speak different versions of RDMO; "
                                               "use the same release of objrdma on both"},
    [RDMO_MALFORMED] = {UCS_ERR_INVALID_PARAM, "the message is truncated or malformed"},
    [RDMO_UNKNOWN] = {UCS_ERR_UNSUPPORTED, "the operation, or a flag of it, is unknown"},
    [RDMO_TOO_LARGE] = {UCS_ERR_BUFFER_TOO_SMALL, "the message or its payload is too large"},
    [RDMO_DENIED] = {UCS_ERR_REJECTED, "the secret is wrong, or admits to nothing any more"},
    [RDMO_NO_ROOM] = {UCS_ERR_NO_MEMORY, "the worker is at a limit, or short of memory; check its "
                                         "max_clients, max_queues and 'ulimit -l'"},
    [RDMO_IN_USE] = {UCS_ERR_BUSY, "the queue has an initiator already; give each its own"},
    [RDMO_BAD_KEY] = {UCS_ERR_NO_ELEM, "the client has no such key"},
    [RDMO_BAD_RANGE] = {UCS_ERR_OUT_OF_RANGE, "the range is outside its key's region"},
    [RDMO_BAD_POINTER] = {UCS_ERR_INVALID_ADDR, "the log's pointer is not aligned to 8 bytes, or "
                                                "points outside the data key's region"},
    [RDMO_LOG_FULL] = {UCS_ERR_EXCEEDS_LIMIT, "the log is full"},
    [RDMO_POINTER_MOVED] = {UCS_ERR_BUSY, "the log's pointer was changed during the append, so the "
                                          "record is not in the log"},
    [RDMO_SKIPPED] = {UCS_ERR_CANCELED, "an earlier request of the chain has failed"},
    [RDMO_FETCH_FAILED] = {UCS_ERR_IO_ERROR, "the worker cannot read the payload by RDMA; run "
                                             "'objrdma doctor' on both hosts"},
    [RDMO_OVERRUN] = {UCS_ERR_INVALID_PARAM, "a message came twice, or beyond its credits"},
    [RDMO_QUEUE_GONE] = {UCS_ERR_NOT_CONNECTED, "the queue has been destroyed"},
    [RDMO_CLIENT_GONE] = {UCS_ERR_NOT_CONNECTED, "the client has gone"},
    [RDMO_CLIENT_UNREACHABLE] = {UCS_ERR_UNREACHABLE,
                                 "the worker cannot reach the client's memory by RDMA"},
    [RDMO_WORKER_GONE] = {UCS_ERR_NOT_CONNECTED, "the worker has been destroyed"},
};

ucs_status_t rdmo_cause_status(rdmo_cause_t cause)
{
    return causes[cause].status;
}

const char *rdmo_cause_text(rdmo_cause_t cause)
{
    return causes[cause].text;
}
