#include "object/client/front.h"

#include "uct/objrdma/base/random.h"

#include <stdlib.h>

#define DEFAULT_TIMEOUT      60.0
#define DEFAULT_BUSY_RETRIES 16
#define FIRST_BACKOFF        0.01
#define LONGEST_BACKOFF      1.0
#define STREAM_RETRY         0.01

#define HAS(params, field) ((params)->field_mask & UCP_OBJRDMA_CLIENT_FIELD_##field)

ucs_status_t objrdma_client_init(ucp_objrdma_client_h client, const objrdma_plane_t *plane,
                                 const ucp_objrdma_client_params_t *params)
{
    client->plane = plane;
    client->timeout = HAS(params, TIMEOUT) ? params->timeout : DEFAULT_TIMEOUT;
    client->busy_retries = HAS(params, BUSY_RETRIES) ? params->busy_retries : DEFAULT_BUSY_RETRIES;
    client->timer = HAS(params, CLOCK) ? objrdma_timer(params->clock, params->clock_arg)
                                       : objrdma_timer(NULL, NULL);
    ucs_list_head_init(&client->requests);
    ucs_list_head_init(&client->ended);
    ucs_list_head_init(&client->pins.all);

    const ucs_status_t status = objrdma_check_seconds("the client's timeout", client->timeout);

    return ((status == UCS_OK) && HAS(params, CREDENTIALS))
               ? objrdma_credentials_init(&client->credentials, params->access_key,
                                          params->secret_key)
               : status;
}

static void free_requests(ucs_list_link_t *list)
{
    while (!objrdma_list_is_empty(list)) {
        ucp_objrdma_request_free(objrdma_list_pop(list, struct ucp_objrdma_request, link));
    }
}

void ucp_objrdma_client_destroy(ucp_objrdma_client_h client)
{
    free_requests(&client->requests);
    free_requests(&client->ended);
    client->plane->close(client);
    objrdma_credentials_cleanup(&client->credentials);
    free(client);
}

unsigned ucp_objrdma_client_progress(ucp_objrdma_client_h client)
{
    return client->plane->progress(client);
}

void ucp_objrdma_client_wait(ucp_objrdma_client_h client, double seconds)
{
    struct pollfd descriptors[OBJRDMA_CLIENT_RUNNING_MAX + 1];
    ucp_objrdma_request_h request;
    size_t count = 0;

    if (ucp_objrdma_client_progress(client) != 0) {
        return;
    }
    seconds = (seconds < 0) ? OBJRDMA_NEVER : seconds;
    ucs_list_for_each(request, &client->requests, link) {
        seconds = objrdma_sooner(seconds, objrdma_timer_until(&client->timer, request->deadline));
        if (request->stream_is_blocked && (request->stream_fd < 0)) {
            seconds = objrdma_sooner(seconds, STREAM_RETRY);
        } else if (request->stream_is_blocked) {
            descriptors[count++] = (struct pollfd){
                .fd = request->stream_fd,
                .events = (request->opening.type == OBJRDMA_WIRE_PUT) ? POLLIN : POLLOUT};
        }
    }
    client->plane->sleep(client, descriptors, count, seconds);
    ucp_objrdma_client_progress(client);
}

ucs_status_t ucp_objrdma_client_pin(ucp_objrdma_client_h client,
                                    const ucp_objrdma_window_params_t *params,
                                    ucp_objrdma_pin_h *pin_p)
{
    ucp_objrdma_pin_h pin;
    ucs_status_t status = objrdma_check_fields(
        "ucp_objrdma_window_params_t", (params != NULL) ? params->field_mask : 0,
        UCP_OBJRDMA_WINDOW_FIELD_DMABUF, UCP_OBJRDMA_WINDOW_FIELD_LENGTH);

    status = (status == UCS_OK) ? objrdma_pin_create(&client->pins, params, &pin) : status;
    if (status != UCS_OK) {
        return status;
    }
    status = client->plane->pins_lazily ? UCS_OK : objrdma_pin_open(pin);
    if (status != UCS_OK) {
        objrdma_pin_destroy(pin);
        return status;
    }
    *pin_p = pin;
    return UCS_OK;
}

void ucp_objrdma_client_unpin(ucp_objrdma_pin_h pin)
{
    if (pin->user != NULL) {
        ucp_objrdma_request_cancel(pin->user);
    }
    objrdma_pin_destroy(pin);
}

double objrdma_backoff(unsigned retries)
{
    const unsigned doublings = objrdma_least(retries, 16);
    /* Clients that were refused together should not return together. */
    const uint8_t jitter = objrdma_random();

    return objrdma_sooner(FIRST_BACKOFF * (1U << doublings), LONGEST_BACKOFF) *
           (1 - jitter / 1024.0);
}

bool objrdma_request_is_overdue(ucp_objrdma_request_h request, const char *server, double now)
{
    if (now >= request->deadline) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(TIMED_OUT),
                     "the request to %s passed its deadline of %g s", server,
                     request->deadline_seconds);
    }
    return now >= request->deadline;
}

void objrdma_request_conclude(ucp_objrdma_request_h request, bool is_exposed)
{
    if (request->pin != NULL) {
        if (objrdma_failed(&request->failure)) {
            objrdma_pin_revoke(request->pin, is_exposed ? UCP_OBJRDMA_REVOKE_FLAG_IN_USE : 0);
        }
        request->pin->user = NULL;
        if (request->owns_pin) {
            objrdma_pin_destroy(request->pin);
        }
        request->pin = NULL;
    }
    request->result.outcome = request->failure.outcome;
    request->result.status = objrdma_outcome_status(request->failure.outcome);
    request->result.message = request->failure.message;
    ucs_list_del(&request->link);
    ucs_list_add_tail(&request->client->ended, &request->link);
}

const ucp_objrdma_result_t *ucp_objrdma_request_result(ucp_objrdma_request_h request)
{
    return &request->result;
}

ucs_status_t ucp_objrdma_request_wait(ucp_objrdma_request_h request)
{
    while (request->result.status == UCS_INPROGRESS) {
        ucp_objrdma_client_wait(request->client, -1);
    }
    if (request->result.status != UCS_OK) {
        objrdma_set_error("%s", request->result.message);
    }
    return request->result.status;
}

const char *ucp_objrdma_request_entry(ucp_objrdma_request_h request, size_t index,
                                      const ucp_objrdma_object_info_t **info_p)
{
    if (index >= request->result.entries) {
        return NULL;
    }
    if (info_p != NULL) {
        *info_p = &request->entries[index].info;
    }
    return request->entries[index].name;
}

void ucp_objrdma_request_cancel(ucp_objrdma_request_h request)
{
    if (request->result.status == UCS_INPROGRESS) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(CANCELED), "the request was canceled");
        request->client->plane->end(request);
    }
}

void ucp_objrdma_request_free(ucp_objrdma_request_h request)
{
    ucp_objrdma_request_cancel(request);
    ucs_list_del(&request->link);
    free(request->page);
    free(request->entries);
    free(request);
}
