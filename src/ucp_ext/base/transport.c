#include "base/transport.h"

#include <stdio.h>
#include <string.h>

enum {
    OLDEST_UCX_MINOR = 13
};

ucs_status_t objrdma_transport(const objrdma_ext_t **ext_p)
{
    const char *reason;
    const objrdma_ext_t *ext = uct_objrdma_extension(&reason);

    if (ext == NULL) {
        return objrdma_error(UCS_ERR_UNSUPPORTED, "the transport is unavailable: %s", reason);
    }
    if (ext->version != OBJRDMA_EXT_VERSION) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "the transport's back end is of another objrdma release; check that "
                             "it was rebuilt with this one");
    }
    *ext_p = ext;
    return UCS_OK;
}

/* "auto" counts as on: for endpoints that handle a peer's failure, it is. */
static bool is_on(const char *settings, const char *name)
{
    const char *value = strstr(settings, name);

    if (value == NULL) {
        return false;
    }
    value += strlen(name);
    return strncmp(value, "=n", 2) != 0 && strncmp(value, "=off", 4) != 0;
}

ucs_status_t objrdma_config_check(const ucp_config_t *config)
{
    /* The first takes the peer's attributes from the local worker; the second sends it a message.
     */
    static const char *const unsafe[] = {"UCX_UNIFIED_MODE", "UCX_RESOLVE_REMOTE_EP_ID"};
    ucs_status_t status = UCS_OK;
    char *settings = NULL;
    size_t size;

    /* Printing is the only way to read a setting on every release. */
    FILE *stream = open_memstream(&settings, &size);
    if (stream != NULL) {
        ucp_config_print(config, stream, "", UCS_CONFIG_PRINT_CONFIG);
    }
    if (stream == NULL || fclose(stream) != 0) {
        free(settings);
        return objrdma_error(UCS_ERR_NO_MEMORY, "out of memory");
    }

    for (size_t i = 0; i < sizeof(unsafe) / sizeof(unsafe[0]); ++i) {
        if (is_on(settings, unsafe[i])) {
            status = objrdma_error(UCS_ERR_UNSUPPORTED,
                                   "tokens cannot be imported unless %s is off; check the "
                                   "environment and ucx.conf",
                                   unsafe[i]);
        }
    }
    free(settings);
    return status;
}

ucs_status_t ucp_objrdma_config_prepare(ucp_config_t *config)
{
    const objrdma_ext_t *ext;

    if (config == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the configuration is NULL");
    }
    OBJRDMA_TRY(objrdma_transport(&ext));
    if (ext->imports_need_old_protocols) {
        OBJRDMA_TRY(ucp_config_modify(config, "PROTO_ENABLE", "n"));
    }
    return objrdma_config_check(config);
}

ucs_status_t objrdma_protocols_check(const objrdma_ext_t *ext, ucp_ep_h ep)
{
    char *description = NULL;
    size_t size;

    if (!ext->imports_need_old_protocols) {
        return UCS_OK;
    }

    /* A context does not tell its settings. Only the old protocols list a get for each lane. */
    FILE *stream = open_memstream(&description, &size);
    if (stream != NULL) {
        ucp_ep_print_info(ep, stream);
    }
    if (stream == NULL || fclose(stream) != 0) {
        free(description);
        return objrdma_error(UCS_ERR_NO_MEMORY, "out of memory");
    }

    const bool are_old = strstr(description, " get[") != NULL;
    free(description);
    return are_old ? UCS_OK
                   : objrdma_error(UCS_ERR_UNSUPPORTED,
                                   "on UCX %s, tokens cannot be imported unless UCX_PROTO_ENABLE "
                                   "is off; check that ucp_objrdma_config_prepare came last before "
                                   "ucp_init, and that the context has UCP_FEATURE_RMA",
                                   ucp_get_version_string());
}

/* ucp_init would claim the release of our headers, and every older UCX would warn of that. */
ucs_status_t objrdma_context_open(const ucp_params_t *params, const ucp_config_t *config,
                                  ucp_context_h *context_p)
{
    return ucp_init_version(1, OLDEST_UCX_MINOR, params, config, context_p);
}
