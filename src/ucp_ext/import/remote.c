/* A token as a UCP endpoint and key. */
#include "import/importer.h"
#include "token/token.h"

#include <math.h>

ucs_status_t objrdma_token_read(const char *text, ucp_objrdma_token_attr_t *token)
{
    token->field_mask = OBJRDMA_TOKEN_ALL_FIELDS;
    OBJRDMA_TRY(ucp_objrdma_token_parse(text, token));
    if (token->dialect != UCP_OBJRDMA_DIALECT_OBJRDMA &&
        token->dialect != UCP_OBJRDMA_DIALECT_CUOBJECT) {
        return objrdma_error(UCS_ERR_UNSUPPORTED, "a token of the dialect %s cannot be imported",
                             ucp_objrdma_dialect_name(token->dialect));
    }
    return UCS_OK;
}

static ucs_status_t unpack_rkey(ucp_objrdma_importer_h importer, ucp_ep_h ep, uint32_t key,
                                ucp_rkey_h *rkey_p)
{
    objrdma_intent_t *intent = importer->ext->intent();

    intent->rkey = &key;
    ucs_status_t status = ucp_ep_rkey_unpack(ep, importer->template.rkey, rkey_p);
    if (status == UCS_OK && intent->rkey != NULL) {
        /* UCP did not ask the transport, so it would fall back to messages. */
        ucp_rkey_destroy(*rkey_p);
        status = UCS_ERR_UNREACHABLE;
    }
    intent->rkey = NULL;

    if (status != UCS_OK) {
        return objrdma_error(status,
                             "UCP refuses the token's key (%s); check that the context has "
                             "UCP_FEATURE_RMA",
                             ucs_status_string(status));
    }
    return UCS_OK;
}

ucs_status_t objrdma_remote_init(ucp_objrdma_importer_h importer, objrdma_host_t *host,
                                 objrdma_channel_t **slot, const ucp_objrdma_token_attr_t *token,
                                 ucp_objrdma_remote_h remote)
{
    ucp_rkey_h rkey;

    OBJRDMA_TRY(objrdma_channel_get(importer, host, slot));
    const ucs_status_t status = unpack_rkey(importer, (*slot)->ep, token->rkey, &rkey);
    if (status != UCS_OK) {
        objrdma_channel_put(*slot);
        return status;
    }

    *remote =
        (struct ucp_objrdma_remote){*slot, rkey, token->address, token->length, token->access};
    return UCS_OK;
}

void objrdma_remote_cleanup(ucp_objrdma_remote_h remote)
{
    if (remote->channel != NULL) {
        ucp_rkey_destroy(remote->rkey);
        objrdma_channel_put(remote->channel);
        remote->channel = NULL;
    }
}

ucs_status_t ucp_objrdma_import(ucp_objrdma_importer_h importer, const char *token,
                                ucp_objrdma_remote_h *remote_p)
{
    ucp_objrdma_token_attr_t attr;
    objrdma_host_t *host;

    OBJRDMA_TRY(objrdma_token_read(token, &attr));
    OBJRDMA_TRY(objrdma_host_get(importer, &attr, &host));

    ucp_objrdma_remote_h remote = malloc(sizeof(*remote));
    const ucs_status_t status =
        remote == NULL ? objrdma_error(UCS_ERR_NO_MEMORY, "out of memory")
                       : objrdma_remote_init(importer, host, &host->shared, &attr, remote);
    objrdma_host_put(importer, host);
    if (status != UCS_OK) {
        free(remote);
        return status;
    }

    /* The cap holds even for a caller that progresses only the worker. */
    if (importer->depth == 0) {
        objrdma_channels_close_unused(importer, -HUGE_VAL);
    }
    *remote_p = remote;
    return UCS_OK;
}

void ucp_objrdma_remote_release(ucp_objrdma_remote_h remote)
{
    if (remote != NULL) {
        objrdma_remote_cleanup(remote);
        free(remote);
    }
}

ucs_status_t ucp_objrdma_remote_query(ucp_objrdma_remote_h remote, ucp_objrdma_remote_attr_t *attr)
{
    const objrdma_channel_t *channel = remote->channel;

    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_remote_attr_t", attr->field_mask,
                                     UCP_OBJRDMA_REMOTE_ATTR_FIELD_MESSAGE, 0));
    OBJRDMA_FILL(attr, UCP_OBJRDMA_REMOTE_ATTR_FIELD_EP, ep, channel->ep);
    OBJRDMA_FILL(attr, UCP_OBJRDMA_REMOTE_ATTR_FIELD_RKEY, rkey, remote->rkey);
    OBJRDMA_FILL(attr, UCP_OBJRDMA_REMOTE_ATTR_FIELD_ADDRESS, address, remote->address);
    OBJRDMA_FILL(attr, UCP_OBJRDMA_REMOTE_ATTR_FIELD_LENGTH, length, remote->length);
    OBJRDMA_FILL(attr, UCP_OBJRDMA_REMOTE_ATTR_FIELD_ACCESS, access, remote->access);
    OBJRDMA_FILL(attr, UCP_OBJRDMA_REMOTE_ATTR_FIELD_STATUS, status,
                 objrdma_channel_status(channel));
    OBJRDMA_FILL(attr, UCP_OBJRDMA_REMOTE_ATTR_FIELD_VIA, via, objrdma_channel_via(channel));
    OBJRDMA_FILL(attr, UCP_OBJRDMA_REMOTE_ATTR_FIELD_MESSAGE, message,
                 channel->import->fault.status != UCS_OK ? channel->import->fault.text : "");
    return UCS_OK;
}
