#include "import/template.h"

#include <string.h>

static void *copy_of(const void *bytes, size_t size)
{
    void *copy = malloc(size);

    return copy != NULL ? memcpy(copy, bytes, size) : NULL;
}

/* A context with objrdma alone, so that UCP cannot pick `self` and serve a token from local memory.
 */
static ucs_status_t open_context(ucp_context_h *context_p)
{
    const ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES,
        .features = UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64,
    };
    ucp_config_t *config;

    ucs_status_t status = ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK) {
        return objrdma_error(status, "UCX's settings cannot be read; check the UCX_* variables");
    }

    status = objrdma_config_check(config);
    if (status == UCS_OK) {
        ucp_config_modify(config, "TLS", "objrdma");
        ucp_config_modify(config, "NET_DEVICES", "all");
        ucp_config_modify(config, "ATOMIC_MODE", "device");
        status = objrdma_context_open(&params, config, context_p);
        if (status != UCS_OK) {
            objrdma_set_error("there is no usable RDMA port (%s); check 'objrdma doctor'",
                              ucs_status_string(status));
        }
    }
    ucp_config_release(config);
    return status;
}

static ucs_status_t copy_address(ucp_context_h context, objrdma_template_t *template)
{
    const ucp_worker_params_t params = {0};
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    ucp_worker_h worker;

    OBJRDMA_TRY(ucp_worker_create(context, &params, &worker));
    const ucs_status_t status = ucp_worker_query(worker, &attr);
    if (status == UCS_OK) {
        template->address = copy_of(attr.address, attr.address_length);
        ucp_worker_release_address(worker, attr.address);
    }
    ucp_worker_destroy(worker);
    return status == UCS_OK && template->address == NULL ? UCS_ERR_NO_MEMORY : status;
}

static ucs_status_t copy_rkey(ucp_context_h context, objrdma_template_t *template)
{
    uint64_t word = 0;
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
        .address = &word,
        .length = sizeof(word),
    };
    ucp_mem_h memory;
    void *packed;
    size_t size;

    OBJRDMA_TRY(ucp_mem_map(context, &params, &memory));
    const ucs_status_t status = ucp_rkey_pack(context, memory, &packed, &size);
    if (status == UCS_OK) {
        template->rkey = copy_of(packed, size);
        ucp_rkey_buffer_release(packed);
    }
    ucp_mem_unmap(context, memory);
    return status == UCS_OK && template->rkey == NULL ? UCS_ERR_NO_MEMORY : status;
}

static ucs_status_t fill(objrdma_template_t *template)
{
    ucp_context_h context;

    OBJRDMA_TRY(open_context(&context));
    ucs_status_t status = copy_address(context, template);
    if (status == UCS_OK) {
        status = copy_rkey(context, template);
    }
    ucp_cleanup(context);

    if (status != UCS_OK) {
        objrdma_template_free(template);
        return objrdma_error(status,
                             "cannot prepare for imports (%s); check UCX's log and "
                             "'ulimit -l'",
                             ucs_status_string(status));
    }
    return UCS_OK;
}

ucs_status_t objrdma_template_make(const objrdma_ext_t *ext, objrdma_template_t *template)
{
    *template = (objrdma_template_t){0};
    *ext->intent() = (objrdma_intent_t){.makes_template = true};
    const ucs_status_t status = fill(template);
    *ext->intent() = (objrdma_intent_t){0};
    return status;
}

void objrdma_template_free(objrdma_template_t *template)
{
    free(template->address);
    free(template->rkey);
    *template = (objrdma_template_t){0};
}
