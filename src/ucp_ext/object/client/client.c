#include "object/client/client.h"

#include <stdlib.h>

#define DEFAULT_TIMEOUT      60.0
#define DEFAULT_BUSY_RETRIES 16
#define DEFAULT_STAGING_SIZE (32 * OBJRDMA_MIB)
#define LARGEST_PIECE        (4 * OBJRDMA_MIB)

#define HAS(params, field) ((params)->field_mask & UCP_OBJRDMA_CLIENT_FIELD_##field)

static ucs_status_t set_up(ucp_objrdma_client_h client, const ucp_objrdma_client_params_t *params)
{
    ucs_status_t status;

    client->timeout = HAS(params, TIMEOUT) ? params->timeout : DEFAULT_TIMEOUT;
    client->busy_retries = HAS(params, BUSY_RETRIES) ? params->busy_retries : DEFAULT_BUSY_RETRIES;
    client->timer = HAS(params, CLOCK) ? objrdma_timer(params->clock, params->clock_arg)
                                       : objrdma_timer(NULL, NULL);
    client->largest_own_pin = objrdma_lockable_bytes() / 4;

    status = objrdma_check_seconds("the client's timeout", client->timeout);
    if ((status == UCS_OK) && HAS(params, CREDENTIALS)) {
        status =
            objrdma_credentials_init(&client->credentials, params->access_key, params->secret_key);
    }
    if (status == UCS_OK) {
        status = objrdma_budget_init(&client->pins.budget,
                                     HAS(params, STAGING_SIZE) ? &params->staging_size : NULL,
                                     DEFAULT_STAGING_SIZE, LARGEST_PIECE);
    }
    if (status == UCS_OK) {
        status = objrdma_host_resolve(params->server, false, &client->server);
    }
    if (status == UCS_OK) {
        status = objrdma_pins_init(&client->pins, HAS(params, EXPORTER) ? params->exporter : NULL,
                                   client->server.ip);
    }
    return (status == UCS_OK) ? objrdma_channels_start(&client->worker, OBJRDMA_WORKER_CLIENT,
                                                       &client->server, &client->receiver)
                              : status;
}

ucs_status_t ucp_objrdma_client_create(const ucp_objrdma_client_params_t *params,
                                       ucp_objrdma_client_h *client_p)
{
    ucp_objrdma_client_h client;
    ucs_status_t status = objrdma_check_fields(
        "ucp_objrdma_client_params_t", (params != NULL) ? params->field_mask : 0,
        UCP_OBJRDMA_CLIENT_FIELD_CLOCK, UCP_OBJRDMA_CLIENT_FIELD_SERVER);

    if ((status != UCS_OK) || (params == NULL)) {
        return status;
    }
    client = calloc(1, sizeof(*client));
    if (client == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a client");
    }
    client->receiver.receive = objrdma_connection_receive;
    ucs_list_head_init(&client->requests);
    ucs_list_head_init(&client->ended);
    ucs_list_head_init(&client->pins.all);
    status = set_up(client, params);
    if (status != UCS_OK) {
        ucp_objrdma_client_destroy(client);
        return status;
    }
    *client_p = client;
    return UCS_OK;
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
    objrdma_connection_close(client);
    objrdma_pins_cleanup(&client->pins);
    objrdma_worker_close(&client->worker);
    objrdma_credentials_cleanup(&client->credentials);
    free(client);
}

unsigned ucp_objrdma_client_progress(ucp_objrdma_client_h client)
{
    /* Read first: a stream that blocks must not make an answer that is waiting look late. */
    const double now = objrdma_timer_now(&client->timer);
    unsigned events = objrdma_worker_drain(&client->worker);
    ucp_objrdma_request_h request, next;

    events += objrdma_connection_check(client);
    ucs_list_for_each_safe(request, next, &client->requests, link) {
        events += objrdma_request_advance(request, now);
    }
    /* A dial that no request waits for any more would be stale by the time that one does. */
    if ((client->running == 0) && (client->state != OBJRDMA_CONNECTION_READY)) {
        objrdma_connection_close(client);
    }
    /* A send that has just failed wakes no one. */
    return events +
           ((client->state != OBJRDMA_CONNECTION_CLOSED) && (client->channel.status != UCS_OK));
}

void ucp_objrdma_client_wait(ucp_objrdma_client_h client, double seconds)
{
    struct pollfd descriptors[1 + OBJRDMA_CLIENT_RUNNING_MAX];
    double moment = OBJRDMA_NEVER;
    ucp_objrdma_request_h request;
    size_t count = 1;

    if ((ucp_objrdma_client_progress(client) != 0) ||
        !objrdma_worker_arm(&client->worker, &descriptors[0])) {
        return;
    }
    ucs_list_for_each(request, &client->requests, link) {
        moment = objrdma_sooner(moment, objrdma_request_next_moment(request));
        if (request->stream_is_blocked) {
            descriptors[count++] = (struct pollfd){
                .fd = request->stream_fd,
                .events = (request->opening.type == OBJRDMA_WIRE_PUT) ? POLLIN : POLLOUT};
        }
    }
    objrdma_sleep(descriptors, count,
                  objrdma_sooner(objrdma_timer_until(&client->timer, moment),
                                 (seconds < 0) ? OBJRDMA_NEVER : seconds));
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
    status = objrdma_pin_open(pin);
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
