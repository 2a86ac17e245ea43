#include "import/importer.h"

#include <math.h>
#include <sched.h>

#define DEFAULT_IDLE_TIME 60.0

enum {
    DEFAULT_MAX_IDLE = 256
};

ucs_status_t ucp_objrdma_importer_create(const ucp_objrdma_importer_params_t *params,
                                         ucp_objrdma_importer_h *importer_p)
{
    if (params == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the importer's parameters are NULL");
    }

    const uint64_t mask = params->field_mask;
    const objrdma_ext_t *ext;

    OBJRDMA_TRY(objrdma_check_fields(
        "ucp_objrdma_importer_params_t", mask, UCP_OBJRDMA_IMPORTER_FIELD_CLOCK,
        UCP_OBJRDMA_IMPORTER_FIELD_CONTEXT | UCP_OBJRDMA_IMPORTER_FIELD_WORKER));
    if (params->context == NULL || params->worker == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the importer's context or worker is NULL");
    }
    if ((mask & UCP_OBJRDMA_IMPORTER_FIELD_IDLE_TIME) && !(params->idle_time >= 0)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the idle time must be 0 or more, not %g",
                             params->idle_time);
    }
    OBJRDMA_TRY(objrdma_transport(&ext));

    ucp_objrdma_importer_h importer = malloc(sizeof(*importer));
    if (importer == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "out of memory");
    }

    const bool has_clock = (mask & UCP_OBJRDMA_IMPORTER_FIELD_CLOCK) && params->clock != NULL;
    *importer = (struct ucp_objrdma_importer){
        .ext = ext,
        .worker = params->worker,
        .max_idle =
            (mask & UCP_OBJRDMA_IMPORTER_FIELD_MAX_IDLE) ? params->max_idle : DEFAULT_MAX_IDLE,
        .idle_time =
            (mask & UCP_OBJRDMA_IMPORTER_FIELD_IDLE_TIME) ? params->idle_time : DEFAULT_IDLE_TIME,
        .dc_key = (mask & UCP_OBJRDMA_IMPORTER_FIELD_DC_KEY) ? params->dc_key
                                                             : UCP_OBJRDMA_DEFAULT_DC_KEY,
        .clock = has_clock ? params->clock : objrdma_monotonic_clock,
        .clock_arg = has_clock ? params->clock_arg : NULL,
        .next_deadline = HUGE_VAL,
    };
    ucs_list_head_init(&importer->idle);
    ucs_list_head_init(&importer->broken);
    ucs_list_head_init(&importer->tasks);
    ucs_list_head_init(&importer->stopped);
    ucs_list_head_init(&importer->finished);
    ucs_list_head_init(&importer->polled);

    const ucs_status_t status = objrdma_template_make(ext, &importer->template);
    if (status != UCS_OK) {
        free(importer);
        return status;
    }
    *importer_p = importer;
    return UCS_OK;
}

void ucp_objrdma_importer_destroy(ucp_objrdma_importer_h importer)
{
    if (importer == NULL) {
        return;
    }

    /* This ends without any peer: an aborted connection drains in bounded time. */
    importer->is_closing = true;
    importer->max_idle = 0;
    objrdma_tasks_cancel_all(importer);
    do {
        if (ucp_objrdma_importer_progress(importer) == 0) {
            sched_yield();
        }
    } while (!objrdma_list_is_empty(&importer->tasks) || importer->num_closing > 0);

    objrdma_tasks_free(&importer->finished);
    objrdma_tasks_free(&importer->polled);
    objrdma_template_free(&importer->template);
    free(importer);
}

unsigned ucp_objrdma_importer_progress(ucp_objrdma_importer_h importer)
{
    unsigned count = ucp_worker_progress(importer->worker);
    const double now = objrdma_importer_now(importer);

    if (now >= importer->next_deadline) {
        objrdma_tasks_expire(importer, now);
        ++count;
    }
    count += objrdma_tasks_settle(importer);
    return count + objrdma_channels_close_unused(importer, now - importer->idle_time);
}

double ucp_objrdma_importer_timeout(ucp_objrdma_importer_h importer)
{
    double next = importer->next_deadline;

    if (!objrdma_list_is_empty(&importer->stopped) || !objrdma_list_is_empty(&importer->broken) ||
        importer->num_idle > importer->max_idle) {
        return 0;
    }
    if (importer->num_idle > 0) {
        const double expiry = ucs_list_head(&importer->idle, objrdma_channel_t, node)->idle_since +
                              importer->idle_time;

        next = expiry < next ? expiry : next;
    }
    if (next == HUGE_VAL) {
        return -1;
    }

    const double left = next - objrdma_importer_now(importer);
    return left > 0 ? left : 0;
}
