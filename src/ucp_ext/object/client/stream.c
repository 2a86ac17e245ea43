/* Calls a put's source and a get's sink. */
#include "object/client/front.h"

#include <inttypes.h>

/* Returns false if the stream has failed, or has to be called later. */
static bool call_stream(ucp_objrdma_request_h request, char *memory, size_t length, size_t *done_p)
{
    const bool is_put = request->opening.type == OBJRDMA_WIRE_PUT;
    const char *name = is_put ? "source" : "sink";
    ucs_status_t status;

    *done_p = 0;
    status = request->stream(request->stream_arg, memory, length, done_p);
    request->stream_is_blocked =
        (status == UCS_ERR_NO_PROGRESS) || ((status == UCS_OK) && (*done_p == 0) && !is_put);
    if (request->stream_is_blocked) {
        return false;
    }
    if (status != UCS_OK) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(LOCAL_FAILED), "the %s failed: %s", name,
                     ucs_status_string(status));
    } else if (*done_p > length) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(LOCAL_FAILED),
                     "the %s counted %zu bytes in a buffer of %zu", name, *done_p, length);
    }
    return !objrdma_failed(&request->failure);
}

bool objrdma_stream_fill(ucp_objrdma_request_h request, char *memory, size_t room, uint64_t offset,
                         uint64_t *length_p, bool *is_last_p)
{
    uint64_t total;

    while (!*is_last_p && (*length_p < room)) {
        size_t done;

        if (!call_stream(request, memory + *length_p, room - *length_p, &done)) {
            return false;
        }
        *length_p += done;
        *is_last_p = done == 0;
    }
    total = offset + *length_p;
    if ((request->length != UCP_OBJRDMA_SIZE_UNKNOWN) &&
        ((total > request->length) || (*is_last_p && (total < request->length)))) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                     "the source is %s than the %" PRIu64 " bytes that were announced",
                     (total > request->length) ? "longer" : "shorter", request->length);
        return false;
    }
    return true;
}

bool objrdma_stream_drain(ucp_objrdma_request_h request, char *memory, uint64_t length,
                          uint64_t *delivered_p)
{
    while (*delivered_p < length) {
        size_t done;

        if (!call_stream(request, memory + *delivered_p, length - *delivered_p, &done)) {
            return false;
        }
        *delivered_p += done;
    }
    return true;
}
