#include "rdmo/initiator/initiator.h"

#include <stdlib.h>

#define HAS(mask, field) ((mask)&UCP_OBJRDMA_RDMO_INITIATOR_FIELD_##field)

/* The parts of the timeout that a sleep may last, and that show a caller to have been away. */
#define LONGEST_SLEEP 0.125
#define ABSENCE       0.5

static void hear(rdmo_line_t *line, const rdmo_envelope_t *envelope, const rdmo_reply_t *reply)
{
    rdmo_initiator_t *initiator = ucs_container_of(line->caller, rdmo_initiator_t, caller);
    rdmo_stream_t *stream;

    ucs_list_for_each(stream, &initiator->streams, link) {
        if ((stream->line == line) && (stream->id == envelope->stream)) {
            rdmo_stream_hear(stream, envelope->sequence, reply);
            return;
        }
    }
}

ucs_status_t ucp_objrdma_rdmo_initiator_create(const ucp_objrdma_rdmo_initiator_params_t *params,
                                               ucp_objrdma_rdmo_initiator_h *initiator_p)
{
    const uint64_t mask = (params != NULL) ? params->field_mask : 0;
    rdmo_initiator_t *initiator;
    ucs_status_t status;

    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_rdmo_initiator_params_t", mask,
                                     UCP_OBJRDMA_RDMO_INITIATOR_FIELD_CLOCK, 0));
    initiator = calloc(1, sizeof(*initiator));
    if (initiator == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for an initiator");
    }
    status = rdmo_caller_init(&initiator->caller, HAS(mask, AM_ID) ? params->am_id : 0,
                              HAS(mask, TIMEOUT) ? params->timeout : RDMO_DEFAULT_TIMEOUT,
                              HAS(mask, CLOCK) ? objrdma_timer(params->clock, params->clock_arg)
                                               : objrdma_timer(NULL, NULL));
    if (status != UCS_OK) {
        free(initiator);
        return status;
    }
    initiator->caller.hear = hear;
    ucs_list_head_init(&initiator->streams);
    *initiator_p = initiator;
    return UCS_OK;
}

void ucp_objrdma_rdmo_initiator_destroy(ucp_objrdma_rdmo_initiator_h initiator)
{
    rdmo_stream_t *stream, *next;

    if (initiator == NULL) {
        return;
    }
    ucs_list_for_each_safe(stream, next, &initiator->streams, link) {
        ucp_objrdma_rdmo_stream_close(stream, UCP_OBJRDMA_RDMO_CLOSE_FLAG_FORCE);
    }
    rdmo_caller_cleanup(&initiator->caller);
    free(initiator);
}

ucs_status_t rdmo_initiator_check_outside_callback(const rdmo_initiator_t *initiator)
{
    return initiator->is_in_callback
               ? objrdma_error(UCS_ERR_INVALID_PARAM,
                               "a flush's callback must not open or close a stream, or wait")
               : UCS_OK;
}

unsigned ucp_objrdma_rdmo_initiator_progress(ucp_objrdma_rdmo_initiator_h initiator)
{
    rdmo_caller_t *caller = &initiator->caller;
    const double now = objrdma_timer_now(&caller->timer);
    const double gap = now - initiator->progressed_at;

    /*
     * While the caller was away its messages may have stood still, which is no worker's fault. It
     * still counts as one sleep, or a caller that seldom looks would never see a timeout.
     */
    const double excused =
        (gap > ABSENCE * caller->timeout) ? gap - LONGEST_SLEEP * caller->timeout : 0;
    rdmo_stream_t *stream;
    unsigned events;

    if (initiator->is_in_callback) {
        return 0;
    }
    initiator->progressed_at = now;
    ucs_list_for_each(stream, &initiator->streams, link) {
        stream->silent_since += excused;
        rdmo_stream_send(stream);
    }
    events = rdmo_caller_progress(caller);
    ucs_list_for_each(stream, &initiator->streams, link) {
        events += rdmo_stream_progress(stream, now);
    }
    return events;
}

unsigned ucp_objrdma_rdmo_initiator_wait(ucp_objrdma_rdmo_initiator_h initiator, double seconds)
{
    rdmo_caller_t *caller = &initiator->caller;
    const double end = objrdma_now() + seconds;
    unsigned events = ucp_objrdma_rdmo_initiator_progress(initiator);

    while ((events == 0) && (seconds > 0) && !initiator->is_in_callback) {
        const double wake_at = initiator->progressed_at + LONGEST_SLEEP * caller->timeout;

        events = rdmo_caller_wait(
            caller, objrdma_sooner(seconds, objrdma_timer_until(&caller->timer, wake_at)));
        events += ucp_objrdma_rdmo_initiator_progress(initiator);
        seconds = end - objrdma_now();
    }
    return events;
}
