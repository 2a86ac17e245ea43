/* The server's life, what its routes share, and CANCEL. */
#include "object/budget.h"
#include "object/timer.h"
#include "s3/gateway/hipobj_routes.h"

#include <stdio.h>

#define LARGEST_CHUNK OBJRDMA_MIB

static ucs_status_t choose_limits(hipobj_server_t *server, const hipobj_server_params_t *params)
{
    hipobj_server_params_t *limits = &server->limits;
    objrdma_budget_t budget;

    *limits = (params != NULL) ? *params : (hipobj_server_params_t){0};
    OBJRDMA_TRY(objrdma_budget_init(&budget,
                                    (limits->staging_size != 0) ? &limits->staging_size : NULL,
                                    HIPOBJ_DEFAULT_STAGING_SIZE, LARGEST_CHUNK));
    limits->staging_size = budget.total;
    server->chunk_size = budget.buffer_size;

    if (limits->max_sessions == 0) {
        limits->max_sessions = HIPOBJ_DEFAULT_SESSIONS;
    }
    if (limits->ready_seconds == 0) {
        limits->ready_seconds = HIPOBJ_DEFAULT_READY_SECONDS;
    }
    if (limits->write_seconds == 0) {
        limits->write_seconds = HIPOBJ_DEFAULT_WRITE_SECONDS;
    }
    OBJRDMA_TRY(objrdma_check_seconds("the wait for READY", limits->ready_seconds));
    return objrdma_check_seconds("the wait for a write", limits->write_seconds);
}

hipobj_server_t *hipobj_server_create(gateway_t *gateway, const hipobj_server_params_t *params)
{
    hipobj_server_t *server = calloc(1, sizeof(*server));

    if (server == NULL) {
        objrdma_set_error("out of memory");
        return NULL;
    }
    if (choose_limits(server, params) == UCS_OK) {
        server->table = hipobj_table_create(&server->limits);
    }
    if (server->table == NULL) {
        free(server);
        return NULL;
    }

    server->gateway = gateway;
    if (objrdma_pairing_open(NULL, &server->pairing) != UCS_OK) {
        snprintf(server->why_no_pairing, sizeof(server->why_no_pairing), "%s",
                 ucp_objrdma_last_error());
    }
    return server;
}

void hipobj_server_destroy(hipobj_server_t *server)
{
    if (server != NULL) {
        hipobj_table_destroy(server->table);
        objrdma_pairing_close(server->pairing);
        free(server);
    }
}

hipobj_server_stats_t hipobj_server_stats(hipobj_server_t *server)
{
    return hipobj_table_stats(server->table);
}

bool hipobj_decline(gateway_request_t *request, const char *why)
{
    gateway_reply_header(request, HIPOBJ_STATUS_HEADER, "unsupported");
    return gateway_fail(gateway_error_of(request), GATEWAY_NOT_IMPLEMENTED, "%s", why);
}

bool hipobj_is_well_formed(gateway_request_t *request, ucs_status_t status)
{
    if (status == UCS_ERR_UNSUPPORTED) {
        return hipobj_decline(request, ucp_objrdma_last_error());
    }
    return (status == UCS_OK) || gateway_fail(gateway_error_of(request), GATEWAY_INVALID_ARGUMENT,
                                              "%s", ucp_objrdma_last_error());
}

void hipobj_answer(gateway_request_t *request, s3_fields_t *fields)
{
    gateway_error_t *error = gateway_error_of(request);

    if (fields->failed) {
        gateway_set_error(error, GATEWAY_INTERNAL_ERROR, "the gateway is out of memory");
    }

    /* An error names the protocol too, to tell it from that of a server that does not speak it. */
    if (gateway_failed(error)) {
        gateway_reply_header(request, HIPOBJ_PROTOCOL_HEADER, HIPOBJ_PROTOCOL);
    } else {
        for (size_t i = 0; i < fields->count; ++i) {
            gateway_reply_header(request, fields->items[i].name, "%s", fields->items[i].value);
        }
    }
    s3_fields_free(fields);
}

void hipobj_server_cancel(hipobj_server_t *server, gateway_request_t *request)
{
    s3_fields_t fields = {0};
    hipobj_session_id_t id;

    if (hipobj_is_well_formed(request, hipobj_parse_cancel(gateway_headers(request), &id)) &&
        hipobj_table_cancel(server->table, &id, gateway_identity(request),
                            gateway_error_of(request))) {
        gateway_reply_status(request, 204);
        s3_fields_add(&fields, HIPOBJ_PROTOCOL_HEADER, HIPOBJ_PROTOCOL);
    }
    hipobj_answer(request, &fields);
}
