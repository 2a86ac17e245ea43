#include "object/client/client.h"

#include <stdlib.h>

#define DEFAULT_STAGING_SIZE (32 * OBJRDMA_MIB)
#define LARGEST_PIECE        (4 * OBJRDMA_MIB)

#define HAS(params, field) ((params)->field_mask & UCP_OBJRDMA_CLIENT_FIELD_##field)

static objrdma_ucx_client_t *client_of(ucp_objrdma_client_h client)
{
    return ucs_container_of(client, objrdma_ucx_client_t, super);
}

static objrdma_ucx_request_t *request_of(ucp_objrdma_request_h request)
{
    return ucs_container_of(request, objrdma_ucx_request_t, super);
}

static void start_request(ucp_objrdma_request_h request)
{
    request_of(request)->client = client_of(request->client);
}

static void end_request(ucp_objrdma_request_h request)
{
    objrdma_request_end(request_of(request));
}

static unsigned progress(ucp_objrdma_client_h super)
{
    objrdma_ucx_client_t *client = client_of(super);
    /* Read first: a stream that blocks must not make an answer that is waiting look late. */
    const double now = objrdma_timer_now(&super->timer);
    unsigned events = objrdma_worker_drain(&client->worker);
    objrdma_ucx_request_t *request, *next;

    events += objrdma_connection_check(client);
    ucs_list_for_each_safe(request, next, &super->requests, super.link) {
        events += objrdma_request_advance(request, now);
    }
    /* A dial that no request waits for any more would be stale by the time that one does. */
    if ((super->running == 0) && (client->state != OBJRDMA_CONNECTION_READY)) {
        objrdma_connection_close(client);
    }
    /* A send that has just failed wakes no one. */
    return events +
           ((client->state != OBJRDMA_CONNECTION_CLOSED) && (client->channel.status != UCS_OK));
}

static void sleep_on(ucp_objrdma_client_h client, struct pollfd *descriptors, size_t count,
                     double seconds)
{
    objrdma_ucx_request_t *request;

    if (!objrdma_worker_arm(&client_of(client)->worker, &descriptors[count])) {
        return;
    }
    ucs_list_for_each(request, &client->requests, super.link) {
        seconds = objrdma_sooner(
            seconds, objrdma_timer_until(&client->timer, objrdma_request_next_moment(request)));
    }
    objrdma_sleep(descriptors, count + 1, seconds);
}

static void close_client(ucp_objrdma_client_h client)
{
    objrdma_connection_close(client_of(client));
    objrdma_pins_cleanup(&client->pins);
    objrdma_worker_close(&client_of(client)->worker);
}

static const objrdma_plane_t plane = {.request_size = sizeof(objrdma_ucx_request_t),
                                      .start = start_request,
                                      .end = end_request,
                                      .progress = progress,
                                      .sleep = sleep_on,
                                      .close = close_client};

static ucs_status_t set_up(objrdma_ucx_client_t *client, const ucp_objrdma_client_params_t *params)
{
    ucs_status_t status = objrdma_client_init(&client->super, &plane, params);

    client->receiver.receive = objrdma_connection_receive;
    client->largest_own_pin = objrdma_lockable_bytes() / 4;
    if (status == UCS_OK) {
        status = objrdma_budget_init(&client->super.pins.budget,
                                     HAS(params, STAGING_SIZE) ? &params->staging_size : NULL,
                                     DEFAULT_STAGING_SIZE, LARGEST_PIECE);
    }
    if (status == UCS_OK) {
        status = objrdma_host_resolve(params->server, false, &client->server);
    }
    if (status == UCS_OK) {
        status =
            objrdma_pins_init(&client->super.pins, HAS(params, EXPORTER) ? params->exporter : NULL,
                              client->server.ip);
    }
    return (status == UCS_OK) ? objrdma_mail_start(&client->worker, OBJRDMA_WORKER_CLIENT,
                                                   &client->server, &client->receiver)
                              : status;
}

ucs_status_t ucp_objrdma_client_create(const ucp_objrdma_client_params_t *params,
                                       ucp_objrdma_client_h *client_p)
{
    objrdma_ucx_client_t *client;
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
    status = set_up(client, params);
    if (status != UCS_OK) {
        ucp_objrdma_client_destroy(&client->super);
        return status;
    }
    *client_p = &client->super;
    return UCS_OK;
}
