/* UCP endpoints to the targets of tokens, kept for the next token. */
#include "import/importer.h"

enum {
    /* With the stream feature, UCP refuses the 65,536th endpoint to one worker's address. */
    MAX_TEMPLATE_USES = 60000
};

ucs_status_t objrdma_channel_status(const objrdma_channel_t *channel)
{
    return channel->import->fault.status != UCS_OK ? channel->import->fault.status
                                                   : channel->status;
}

ucp_objrdma_via_t objrdma_channel_via(const objrdma_channel_t *channel)
{
    if (!channel->import->is_connected) {
        return UCP_OBJRDMA_VIA_UNKNOWN;
    }
    return channel->import->is_dc ? UCP_OBJRDMA_VIA_DC : UCP_OBJRDMA_VIA_RC;
}

static void leave_lists(objrdma_channel_t *channel)
{
    channel->importer->num_idle -= channel->is_idle;
    channel->is_idle = false;
    objrdma_delist(&channel->node);
}

/* Closing waits for the importer's progress: UCP may be in the middle of this endpoint's failure.
 */
static void set_aside(objrdma_channel_t *channel)
{
    leave_lists(channel);
    if (objrdma_channel_status(channel) != UCS_OK) {
        ucs_list_add_tail(&channel->importer->broken, &channel->node);
    } else {
        channel->is_idle = true;
        channel->idle_since = objrdma_importer_now(channel->importer);
        ucs_list_add_tail(&channel->importer->idle, &channel->node);
        ++channel->importer->num_idle;
    }
}

static void on_failure(void *arg, ucp_ep_h ep, ucs_status_t status)
{
    objrdma_channel_t *channel = arg;

    (void)ep;
    channel->status = status;
    if (channel->num_users == 0 && objrdma_listed(&channel->node)) {
        set_aside(channel);
    }
}

static void free_channel(objrdma_channel_t *channel)
{
    objrdma_import_release(channel->import);
    free(channel);
}

static void on_closed(void *request, ucs_status_t status, void *arg)
{
    objrdma_channel_t *channel = arg;

    (void)status;
    --channel->importer->num_closing;
    free_channel(channel);
    ucp_request_free(request);
}

static void close_ep(objrdma_channel_t *channel)
{
    const ucp_request_param_t params = {
        .op_attr_mask =
            UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .flags = UCP_EP_CLOSE_FLAG_FORCE,
        .cb.send = on_closed,
        .user_data = channel,
    };
    ucp_objrdma_importer_h importer = channel->importer;

    ++importer->num_closing;
    if (!UCS_PTR_IS_PTR(ucp_ep_close_nbx(channel->ep, &params))) {
        --importer->num_closing;
        free_channel(channel);
    }
}

static void close_channel(objrdma_channel_t *channel)
{
    objrdma_host_t *host = channel->host;

    leave_lists(channel);
    if (host->shared == channel) {
        host->shared = NULL;
    }
    if (host->solo == channel) {
        host->solo = NULL;
    }
    objrdma_host_put(channel->importer, host);
    close_ep(channel);
}

static ucs_status_t renew_template_if_worn(ucp_objrdma_importer_h importer)
{
    objrdma_template_t fresh;

    if (importer->template.num_uses >= MAX_TEMPLATE_USES) {
        OBJRDMA_TRY(objrdma_template_make(importer->ext, &fresh));
        objrdma_template_free(&importer->template);
        importer->template = fresh;
    }
    ++importer->template.num_uses;
    return UCS_OK;
}

static ucs_status_t create_ep(objrdma_channel_t *channel)
{
    ucp_objrdma_importer_h importer = channel->importer;
    objrdma_import_t *import = channel->import;
    const ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = importer->template.address,
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_failure, channel},
    };

    importer->ext->intent()->import = import;
    const ucs_status_t status = ucp_ep_create(importer->worker, &params, &channel->ep);
    importer->ext->intent()->import = NULL;

    if (status != UCS_OK && import->fault.status != UCS_OK) {
        return objrdma_error(UCS_ERR_UNREACHABLE, "cannot import the token: %s",
                             import->fault.text);
    }
    if (status != UCS_OK) {
        return objrdma_error(status,
                             "cannot import the token (%s); check that the context has "
                             "UCP_FEATURE_RMA, that UCX_TLS includes objrdma, and that "
                             "ucp_objrdma_config_prepare came before ucp_init",
                             ucs_status_string(status));
    }
    return UCS_OK;
}

static ucs_status_t check_ep(const objrdma_channel_t *channel)
{
    /* The template offers nothing but objrdma, so each lane is one of the import's owners. */
    if (channel->import->num_owners != 2) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "UCP did not give the token exactly one objrdma lane; check UCX_TLS "
                             "and the UCX_MAX_*_RAILS settings");
    }
    return objrdma_protocols_check(channel->importer->ext, channel->ep);
}

static ucs_status_t open_channel(ucp_objrdma_importer_h importer, objrdma_host_t *host,
                                 objrdma_channel_t **channel_p)
{
    OBJRDMA_TRY(renew_template_if_worn(importer));

    objrdma_channel_t *channel = malloc(sizeof(*channel));
    objrdma_import_t *import = malloc(sizeof(*import));
    if (channel == NULL || import == NULL) {
        free(channel);
        free(import);
        return objrdma_error(UCS_ERR_NO_MEMORY, "out of memory");
    }
    *import = (objrdma_import_t){.target = host->target, .num_owners = 1};
    *channel = (objrdma_channel_t){.importer = importer, .host = host, .import = import};
    ucs_list_head_init(&channel->node);

    ucs_status_t status = create_ep(channel);
    if (status != UCS_OK) {
        free_channel(channel);
        return status;
    }

    status = check_ep(channel);
    if (status != UCS_OK) {
        close_ep(channel);
        return status;
    }
    ++host->num_users;
    *channel_p = channel;
    return UCS_OK;
}

ucs_status_t objrdma_channel_get(ucp_objrdma_importer_h importer, objrdma_host_t *host,
                                 objrdma_channel_t **slot)
{
    if (*slot == NULL || objrdma_channel_status(*slot) != UCS_OK) {
        OBJRDMA_TRY(open_channel(importer, host, slot));
    }
    leave_lists(*slot);
    ++(*slot)->num_users;
    return UCS_OK;
}

void objrdma_channel_put(objrdma_channel_t *channel)
{
    if (--channel->num_users == 0) {
        set_aside(channel);
    }
}

unsigned objrdma_channels_close_unused(ucp_objrdma_importer_h importer, double time)
{
    unsigned count = 0;

    for (; !objrdma_list_is_empty(&importer->broken); ++count) {
        close_channel(objrdma_list_pop(&importer->broken, objrdma_channel_t, node));
    }
    for (; importer->num_idle > 0; ++count) {
        if (importer->num_idle <= importer->max_idle &&
            ucs_list_head(&importer->idle, objrdma_channel_t, node)->idle_since > time) {
            break;
        }
        close_channel(objrdma_list_pop(&importer->idle, objrdma_channel_t, node));
    }
    return count;
}
