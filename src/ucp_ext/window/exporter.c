#include "window/exporter.h"

ucs_status_t objrdma_exporter_read_params(const ucp_objrdma_exporter_params_t *params,
                                          objrdma_exporter_params_t *choice, bool *is_foreign)
{
    const uint64_t mask = params != NULL ? params->field_mask : 0;
    const uint64_t flags = (mask & UCP_OBJRDMA_EXPORTER_FIELD_FLAGS) ? params->flags : 0;
    const uint64_t required =
        (mask & UCP_OBJRDMA_EXPORTER_FIELD_GID_INDEX) ? UCP_OBJRDMA_EXPORTER_FIELD_DEVICE : 0;

    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_exporter_params_t", mask,
                                     UCP_OBJRDMA_EXPORTER_FIELD_PEER, required));
    OBJRDMA_TRY(
        objrdma_check_fields("the exporter's flags", flags, UCP_OBJRDMA_EXPORTER_FLAG_FOREIGN, 0));

    *is_foreign = flags & UCP_OBJRDMA_EXPORTER_FLAG_FOREIGN;
    *choice = (objrdma_exporter_params_t){
        .address = (mask & UCP_OBJRDMA_EXPORTER_FIELD_ADDRESS) ? params->address : NULL,
        .device = (mask & UCP_OBJRDMA_EXPORTER_FIELD_DEVICE) ? params->device : NULL,
        .port = (mask & UCP_OBJRDMA_EXPORTER_FIELD_PORT) ? params->port : 0,
        .has_gid_index = mask & UCP_OBJRDMA_EXPORTER_FIELD_GID_INDEX,
        .gid_index = (mask & UCP_OBJRDMA_EXPORTER_FIELD_GID_INDEX) ? params->gid_index : 0,
        .peer = (mask & UCP_OBJRDMA_EXPORTER_FIELD_PEER) ? params->peer : NULL,
        .has_dc_key = *is_foreign || (mask & UCP_OBJRDMA_EXPORTER_FIELD_DC_KEY),
        .dc_key = (mask & UCP_OBJRDMA_EXPORTER_FIELD_DC_KEY) ? params->dc_key
                                                             : UCP_OBJRDMA_DEFAULT_DC_KEY,
    };
    return UCS_OK;
}

ucs_status_t ucp_objrdma_exporter_open(const ucp_objrdma_exporter_params_t *params,
                                       ucp_objrdma_exporter_h *exporter_p)
{
    objrdma_exporter_params_t choice;
    const objrdma_ext_t *ext;
    objrdma_fault_t fault;
    bool is_foreign;

    OBJRDMA_TRY(objrdma_exporter_read_params(params, &choice, &is_foreign));
    OBJRDMA_TRY(objrdma_transport(&ext));

    ucp_objrdma_exporter_h exporter = calloc(1, sizeof(*exporter));
    if (exporter == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "out of memory");
    }

    const ucs_status_t status =
        ext->exporter_open(&choice, &exporter->transport, &exporter->info, &fault);
    if (status != UCS_OK) {
        free(exporter);
        return objrdma_error(status, "cannot open an exporter: %s", fault.text);
    }

    exporter->ext = ext;
    exporter->is_foreign = is_foreign;
    pthread_mutex_init(&exporter->lock, NULL);
    ucs_list_head_init(&exporter->windows);
    *exporter_p = exporter;
    return UCS_OK;
}

void ucp_objrdma_exporter_close(ucp_objrdma_exporter_h exporter)
{
    UCS_LIST_HEAD(stuck);

    if (exporter == NULL) {
        return;
    }

    while (!objrdma_list_is_empty(&exporter->windows)) {
        ucp_objrdma_window_h window =
            objrdma_list_pop(&exporter->windows, struct ucp_objrdma_window, node);

        if (ucp_objrdma_window_revoke(window, 0) != UCS_OK) {
            ucs_list_add_tail(&stuck, &window->node);
        }
    }

    /* With the queue pairs gone, nothing reaches even a window that could not be revoked. */
    exporter->ext->exporter_close(exporter->transport);
    while (!objrdma_list_is_empty(&stuck)) {
        objrdma_window_free(objrdma_list_pop(&stuck, struct ucp_objrdma_window, node));
    }
    pthread_mutex_destroy(&exporter->lock);
    free(exporter);
}

uint64_t objrdma_exporter_dialects(ucp_objrdma_exporter_h exporter)
{
    return UCS_BIT(UCP_OBJRDMA_DIALECT_OBJRDMA) |
           (exporter->is_foreign && exporter->info.has_dc ? UCS_BIT(UCP_OBJRDMA_DIALECT_CUOBJECT)
                                                          : 0);
}

ucs_status_t ucp_objrdma_exporter_query(ucp_objrdma_exporter_h exporter,
                                        ucp_objrdma_exporter_attr_t *attr)
{
    const objrdma_exporter_info_t *info = &exporter->info;

    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_exporter_attr_t", attr->field_mask,
                                     UCP_OBJRDMA_EXPORTER_ATTR_FIELD_FEATURES, 0));
    OBJRDMA_FILL(attr, UCP_OBJRDMA_EXPORTER_ATTR_FIELD_DEVICE, device, info->device);
    OBJRDMA_FILL(attr, UCP_OBJRDMA_EXPORTER_ATTR_FIELD_ADDRESS, address, info->address);
    OBJRDMA_FILL(attr, UCP_OBJRDMA_EXPORTER_ATTR_FIELD_FABRIC, fabric, info->listener.fabric);
    OBJRDMA_FILL(attr, UCP_OBJRDMA_EXPORTER_ATTR_FIELD_DIALECTS, dialects,
                 objrdma_exporter_dialects(exporter));
    OBJRDMA_FILL(attr, UCP_OBJRDMA_EXPORTER_ATTR_FIELD_FEATURES, features,
                 (info->has_dc ? UCP_OBJRDMA_FEATURE_DC : 0) |
                     (info->has_reserved_qpns ? UCP_OBJRDMA_FEATURE_RESERVED_QPN : 0) |
                     (info->has_dmabuf ? UCP_OBJRDMA_FEATURE_DMABUF : 0));
    return UCS_OK;
}
