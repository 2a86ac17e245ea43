/* A region of the client's memory that requests may name. */
#include "rdmo/client/client.h"

#include "base/mapping.h"

#include <stdlib.h>
#include <string.h>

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
    OBJRDMA_TRY(rdmo_client_call(key->client, command, "make a key", &answer));
    key->id = answer.args[0];
    return UCS_OK;
}

static void free_key(ucp_objrdma_rdmo_key_h key)
{
    ucp_objrdma_rdmo_client_h client = key->client;

    if ((key->window != NULL) && (rdmo_line_has_failed(client->line) ||
                                  (ucp_objrdma_window_revoke(key->window, 0) != UCS_OK))) {
        rdmo_client_close_exporter(client);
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
        rdmo_client_let_go(key->client, RDMO_OP_KEY_DESTROY, key->id);
        free_key(key);
    }
}
