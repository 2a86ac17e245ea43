/* The owner of memory: its keys and queues, on a worker in this process or in another. */
#include "base/mapping.h"
#include "rdmo/caller.h"
#include "rdmo/worker/worker.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HAS(params, field) ((params)->field_mask & UCP_OBJRDMA_RDMO_CLIENT_FIELD_##field)

struct ucp_objrdma_rdmo_client {
    uint64_t id;
    rdmo_worker_t *worker; /* NULL if it is in another process */
    char public_address[RDMO_ADDRESS_MAX];
    ucs_list_link_t keys;
    ucs_list_link_t queues;

    rdmo_caller_t caller;
    rdmo_line_t *line;
    uint64_t pass;
    ucp_objrdma_exporter_h exporter; /* its own, so that the worker reaches nothing else */
};

struct ucp_objrdma_rdmo_key {
    ucs_list_link_t link;
    ucp_objrdma_rdmo_client_h client;
    uint64_t id;
    ucp_objrdma_window_h window; /* NULL if the worker needs none, or the exporter has closed */
};

struct ucp_objrdma_rdmo_queue {
    ucs_list_link_t link;
    ucp_objrdma_rdmo_client_h client;
    uint64_t id;
    char ticket[UCP_OBJRDMA_RDMO_TICKET_MAX];
};

/* A worker that has stopped answering may still be writing. This ends that. */
static void close_exporter(ucp_objrdma_rdmo_client_h client)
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

static ucs_status_t call(ucp_objrdma_rdmo_client_h client, rdmo_request_t command,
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

/* Without the worker's word that it has let go, the client shuts it out. */
static void destroy_at_worker(ucp_objrdma_rdmo_client_h client, uint32_t op, uint64_t id)
{
    rdmo_reply_t answer;

    if (call(client, (rdmo_request_t){.op = op, .args = {id}}, "let go", &answer) != UCS_OK) {
        close_exporter(client);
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
        destroy_at_worker(client, RDMO_OP_LOGOUT, 0);
    }
    close_exporter(client);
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

static ucs_status_t export_region(ucp_objrdma_rdmo_key_h key,
                                  const ucp_objrdma_rdmo_key_params_t *region, char *token)
{
    const ucp_objrdma_window_params_t params = {
        .field_mask = UCP_OBJRDMA_WINDOW_FIELD_ADDRESS | UCP_OBJRDMA_WINDOW_FIELD_LENGTH |
                      UCP_OBJRDMA_WINDOW_FIELD_ACCESS,
        .address = region->address,
        .length = region->length,
        .access = UCP_OBJRDMA_ACCESS_READ | UCP_OBJRDMA_ACCESS_WRITE,
    };

    if (key->client->exporter == NULL) {
        return objrdma_error(UCS_ERR_NOT_CONNECTED,
                             "the client has lost its worker; destroy it, and make another");
    }
    OBJRDMA_TRY(ucp_objrdma_window_open(key->client->exporter, &params, &key->window));
    return ucp_objrdma_window_token(key->window, NULL, token, UCP_OBJRDMA_TOKEN_MAX);
}

static ucs_status_t register_key(ucp_objrdma_rdmo_key_h key,
                                 const ucp_objrdma_rdmo_key_params_t *params)
{
    rdmo_request_t command = {.op = RDMO_OP_KEY_CREATE,
                              .args = {(uintptr_t)params->address, params->length}};
    char token[UCP_OBJRDMA_TOKEN_MAX];
    rdmo_reply_t answer;

    if (key->client->worker == NULL) {
        OBJRDMA_TRY(export_region(key, params, token));
        command.data = (const uint8_t *)token;
        command.length = strlen(token) + 1;
    } else {
        /* No registration checks it here, and an initiator's request would crash the process. */
        OBJRDMA_TRY(objrdma_check_writable(params->address, params->length));
    }
    OBJRDMA_TRY(call(key->client, command, "make a key", &answer));
    key->id = answer.args[0];
    return UCS_OK;
}

static void free_key(ucp_objrdma_rdmo_key_h key)
{
    ucp_objrdma_rdmo_client_h client = key->client;

    if ((key->window != NULL) && (rdmo_line_has_failed(client->line) ||
                                  (ucp_objrdma_window_revoke(key->window, 0) != UCS_OK))) {
        close_exporter(client);
    }
    ucs_list_del(&key->link);
    free(key);
}

ucs_status_t ucp_objrdma_rdmo_key_create(ucp_objrdma_rdmo_client_h client,
                                         const ucp_objrdma_rdmo_key_params_t *params,
                                         ucp_objrdma_rdmo_key_h *key_p)
{
    ucp_objrdma_rdmo_key_h key;
    ucs_status_t status;

    if (params == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the key's parameters are NULL");
    }
    OBJRDMA_TRY(objrdma_check_fields(
        "ucp_objrdma_rdmo_key_params_t", params->field_mask, UCP_OBJRDMA_RDMO_KEY_FIELD_LENGTH,
        UCP_OBJRDMA_RDMO_KEY_FIELD_ADDRESS | UCP_OBJRDMA_RDMO_KEY_FIELD_LENGTH));
    if ((params->address == NULL) || (params->length == 0)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "a key's address is NULL, or its length 0");
    }
    key = malloc(sizeof(*key));
    if (key == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a key");
    }
    *key = (struct ucp_objrdma_rdmo_key){.client = client};
    ucs_list_add_tail(&client->keys, &key->link);
    status = register_key(key, params);
    if (status != UCS_OK) {
        free_key(key);
        return status;
    }
    *key_p = key;
    return UCS_OK;
}

uint64_t ucp_objrdma_rdmo_key_id(ucp_objrdma_rdmo_key_h key)
{
    return key->id;
}

void ucp_objrdma_rdmo_key_destroy(ucp_objrdma_rdmo_key_h key)
{
    if (key != NULL) {
        destroy_at_worker(key->client, RDMO_OP_KEY_DESTROY, key->id);
        free_key(key);
    }
}

ucs_status_t ucp_objrdma_rdmo_queue_create(ucp_objrdma_rdmo_client_h client,
                                           ucp_objrdma_rdmo_queue_h *queue_p)
{
    ucp_objrdma_rdmo_queue_h queue = malloc(sizeof(*queue));
    rdmo_ticket_t ticket;
    rdmo_reply_t answer;
    const ucs_status_t status =
        (queue != NULL)
            ? call(client, (rdmo_request_t){.op = RDMO_OP_QUEUE_CREATE}, "make a queue", &answer)
            : objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a queue");

    if (status != UCS_OK) {
        free(queue);
        return status;
    }
    queue->client = client;
    queue->id = ticket.queue = answer.args[0];
    rdmo_secret_format(&answer.args[1], ticket.secret);
    memcpy(ticket.address, client->public_address, sizeof(ticket.address));
    rdmo_ticket_format(&ticket, queue->ticket);
    ucs_list_add_tail(&client->queues, &queue->link);
    *queue_p = queue;
    return UCS_OK;
}

const char *ucp_objrdma_rdmo_queue_ticket(ucp_objrdma_rdmo_queue_h queue)
{
    return queue->ticket;
}

void ucp_objrdma_rdmo_queue_destroy(ucp_objrdma_rdmo_queue_h queue)
{
    if (queue != NULL) {
        destroy_at_worker(queue->client, RDMO_OP_QUEUE_DESTROY, queue->id);
        ucs_list_del(&queue->link);
        free(queue);
    }
}
