#include "rdmo/client/client.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HAS(params, field) ((params)->field_mask & UCP_OBJRDMA_RDMO_CLIENT_FIELD_##field)

void rdmo_client_close_exporter(ucp_objrdma_rdmo_client_h client)
{
    ucp_objrdma_rdmo_key_h key;

    ucs_list_for_each(key, &client->keys, link) {
        key->window = NULL;
    }
    if (client->exporter != NULL) {
        ucp_objrdma_exporter_close(client->exporter);
        client->exporter = NULL;
    }
}

ucs_status_t rdmo_client_call(ucp_objrdma_rdmo_client_h client, rdmo_request_t command,
                              const char *action, rdmo_reply_t *answer)
{
    command.client = client->id;
    if (client->worker == NULL) {
        OBJRDMA_TRY(rdmo_line_call(client->line, client->pass, &command, action));
        *answer = client->line->answer;
        return UCS_OK;
    }
    rdmo_worker_execute(client->worker, &command, answer);
    return (answer->cause == RDMO_DONE)
               ? UCS_OK
               : objrdma_error(rdmo_cause_status(answer->cause), "cannot %s: %s", action,
                               rdmo_cause_text(answer->cause));
}

void rdmo_client_let_go(ucp_objrdma_rdmo_client_h client, uint32_t op, uint64_t id)
{
    rdmo_reply_t answer;

    if (rdmo_client_call(client, (rdmo_request_t){.op = op, .args = {id}}, "let go", &answer) !=
        UCS_OK) {
        rdmo_client_close_exporter(client);
    }
}

static ucs_status_t join_here(ucp_objrdma_rdmo_client_h client, rdmo_worker_t *worker)
{
    const objrdma_host_t *host = &worker->host;
    const rdmo_cause_t cause = rdmo_worker_join(worker, &client->id);
    char name[HOST_NAME_MAX + 1] = "";

    if (cause != RDMO_DONE) {
        return objrdma_error(rdmo_cause_status(cause), "cannot make a client: %s",
                             rdmo_cause_text(cause));
    }
    client->worker = worker;
    if ((strcmp(host->ip, "0.0.0.0") == 0) || (strcmp(host->ip, "::") == 0)) {
        gethostname(name, sizeof(name) - 1);
    }
    snprintf(client->public_address, sizeof(client->public_address), "%s%s", name,
             (name[0] != '\0') ? strrchr(host->name, ':') : host->name);
    return UCS_OK;
}

static ucs_status_t join_there(ucp_objrdma_rdmo_client_h client,
                               const ucp_objrdma_rdmo_client_params_t *params)
{
    ucp_objrdma_exporter_params_t towards_worker = {.field_mask = UCP_OBJRDMA_EXPORTER_FIELD_PEER};

    OBJRDMA_TRY(rdmo_secret_check(params->secret));
    OBJRDMA_TRY(rdmo_caller_init(&client->caller, HAS(params, AM_ID) ? params->am_id : 0,
                                 HAS(params, TIMEOUT) ? params->timeout : RDMO_DEFAULT_TIMEOUT,
                                 HAS(params, CLOCK)
                                     ? objrdma_timer(params->clock, params->clock_arg)
                                     : objrdma_timer(NULL, NULL)));
    OBJRDMA_TRY(rdmo_line_get(&client->caller, params->address, &client->line));
    OBJRDMA_TRY(rdmo_line_log_in(client->line, RDMO_CLIENT_ROLE, params->secret,
                                 (rdmo_request_t){.op = RDMO_OP_LOGIN}, "log in"));
    client->id = client->line->answer.args[0];
    client->pass = client->line->answer.args[1];
    snprintf(client->public_address, sizeof(client->public_address), "%s",
             client->line->worker.name);
    towards_worker.peer = client->line->worker.ip;
    return ucp_objrdma_exporter_open(HAS(params, EXPORTER) ? params->exporter : &towards_worker,
                                     &client->exporter);
}

static ucs_status_t check_params(const ucp_objrdma_rdmo_client_params_t *params)
{
    if (params == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the client's parameters are NULL");
    }
    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_rdmo_client_params_t", params->field_mask,
                                     UCP_OBJRDMA_RDMO_CLIENT_FIELD_CLOCK, 0));
    if (HAS(params, WORKER) ? (HAS(params, ADDRESS) || (params->worker == NULL))
                            : !HAS(params, ADDRESS)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "a client takes either a worker of this process, or an address");
    }
    if (HAS(params, PUBLIC_ADDRESS) &&
        ((params->public_address == NULL) || (strchr(params->public_address, ':') == NULL) ||
         (strlen(params->public_address) >= RDMO_ADDRESS_MAX) ||
         (strpbrk(params->public_address, " \t\r\n") != NULL))) {
        return objrdma_error(UCS_ERR_INVALID_ADDR, "the public address is not HOST:PORT");
    }
    return UCS_OK;
}

ucs_status_t ucp_objrdma_rdmo_client_create(const ucp_objrdma_rdmo_client_params_t *params,
                                            ucp_objrdma_rdmo_client_h *client_p)
{
    ucp_objrdma_rdmo_client_h client;
    ucs_status_t status;

    OBJRDMA_TRY(check_params(params));
    client = calloc(1, sizeof(*client));
    if (client == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a client");
    }
    ucs_list_head_init(&client->keys);
    ucs_list_head_init(&client->queues);
    status = HAS(params, WORKER) ? join_here(client, params->worker) : join_there(client, params);
    if (status != UCS_OK) {
        client->id = 0; /* a farewell could replace the error, and the disconnect says as much */
        ucp_objrdma_rdmo_client_destroy(client);
        return status;
    }
    if (HAS(params, PUBLIC_ADDRESS)) {
        snprintf(client->public_address, sizeof(client->public_address), "%s",
                 params->public_address);
    }
    *client_p = client;
    return UCS_OK;
}

void ucp_objrdma_rdmo_client_destroy(ucp_objrdma_rdmo_client_h client)
{
    if (client == NULL) {
        return;
    }
    if (client->worker != NULL) {
        rdmo_worker_leave(client->worker, client->id);
    } else if (client->id != 0) {
        rdmo_client_let_go(client, RDMO_OP_LOGOUT, 0);
    }
    rdmo_client_close_exporter(client);
    if (client->line != NULL) {
        rdmo_line_put(client->line);
    }
    rdmo_caller_cleanup(&client->caller);
    while (!objrdma_list_is_empty(&client->keys)) {
        free(objrdma_list_pop(&client->keys, struct ucp_objrdma_rdmo_key, link));
    }
    while (!objrdma_list_is_empty(&client->queues)) {
        free(objrdma_list_pop(&client->queues, struct ucp_objrdma_rdmo_queue, link));
    }
    free(client);
}
