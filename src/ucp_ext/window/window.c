/* Windows and their tokens. */
#include "token/token.h"
#include "window/exporter.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

static ucs_status_t open_region(void *arg, objrdma_region_t *region, objrdma_fault_t *fault)
{
    ucp_objrdma_exporter_h exporter = arg;

    return exporter->ext->region_open(exporter->transport, region, fault);
}

static ucs_status_t pin(ucp_objrdma_window_h window, ucs_memory_type_t type)
{
    objrdma_region_t *region = &window->region;

    if (region->address == NULL && region->dmabuf_fd < 0) {
        region->address =
            mmap(NULL, region->length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        window->owns_memory = region->address != MAP_FAILED;
        if (!window->owns_memory) {
            return objrdma_error(UCS_ERR_NO_MEMORY, "cannot allocate a window of %zu bytes: %m",
                                 region->length);
        }
    }

    return objrdma_memory_pin_with(open_region, window->exporter, type, region);
}

ucs_status_t ucp_objrdma_window_open(ucp_objrdma_exporter_h exporter,
                                     const ucp_objrdma_window_params_t *params,
                                     ucp_objrdma_window_h *window_p)
{
    objrdma_region_t region;
    ucs_memory_type_t type;

    OBJRDMA_TRY(objrdma_memory_read_params(params, &region, &type));
    ucp_objrdma_window_h window = malloc(sizeof(*window));
    if (window == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "out of memory");
    }
    *window = (struct ucp_objrdma_window){.exporter = exporter, .region = region};

    const ucs_status_t status = region.length > 0 ? pin(window, type) : UCS_OK;
    if (status != UCS_OK) {
        objrdma_window_free(window);
        return status;
    }

    pthread_mutex_lock(&exporter->lock);
    ucs_list_add_tail(&exporter->windows, &window->node);
    pthread_mutex_unlock(&exporter->lock);
    *window_p = window;
    return UCS_OK;
}

void *ucp_objrdma_window_address(ucp_objrdma_window_h window)
{
    return window->region.address;
}

static ucs_status_t check_dialect(ucp_objrdma_exporter_h exporter, ucp_objrdma_dialect_t dialect)
{
    if ((unsigned)dialect < 64 && (objrdma_exporter_dialects(exporter) & UCS_BIT(dialect))) {
        return UCS_OK;
    }
    if (dialect != UCP_OBJRDMA_DIALECT_CUOBJECT) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "a window has tokens of objrdma's and cuObject's dialects only");
    }
    if (!exporter->is_foreign) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "cuObject's tokens have no secret; check that the exporter was opened "
                             "with UCP_OBJRDMA_EXPORTER_FLAG_FOREIGN");
    }
    return objrdma_error(UCS_ERR_UNSUPPORTED,
                         "cuObject's tokens need DC, which %s does not offer; check that the "
                         "adapter is mlx5, and UCX_OBJRDMA_PATH",
                         exporter->info.device);
}

ucs_status_t ucp_objrdma_window_token(ucp_objrdma_window_h window,
                                      const ucp_objrdma_token_params_t *params, char *token,
                                      size_t size)
{
    const objrdma_region_t *region = &window->region;
    const uint64_t mask = params != NULL ? params->field_mask : 0;
    const ucp_objrdma_dialect_t dialect =
        (mask & UCP_OBJRDMA_TOKEN_FIELD_DIALECT) ? params->dialect : UCP_OBJRDMA_DIALECT_OBJRDMA;
    const uint64_t offset = (mask & UCP_OBJRDMA_TOKEN_FIELD_OFFSET) ? params->offset : 0;
    const uint64_t rest = offset <= region->length ? region->length - offset : 0;
    const uint64_t length = (mask & UCP_OBJRDMA_TOKEN_FIELD_LENGTH) ? params->length : rest;

    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_token_params_t", mask,
                                     UCP_OBJRDMA_TOKEN_FIELD_LENGTH, 0));
    OBJRDMA_TRY(check_dialect(window->exporter, dialect));
    if (offset > region->length || length > rest) {
        return objrdma_error(UCS_ERR_OUT_OF_RANGE,
                             "%" PRIu64 " bytes at offset %" PRIu64 " are outside a window of %zu",
                             length, offset, region->length);
    }

    const objrdma_exporter_info_t *info = &window->exporter->info;
    const objrdma_target_t *target =
        dialect == UCP_OBJRDMA_DIALECT_OBJRDMA ? &info->listener : &info->bare;
    ucp_objrdma_token_attr_t attr = {
        .field_mask = OBJRDMA_TOKEN_ALL_FIELDS,
        .dialect = dialect,
        .address = region->base + offset,
        .length = length,
        .rkey = region->rkey,
        .access = (region->is_readable ? UCP_OBJRDMA_ACCESS_READ : 0) |
                  (region->is_writable ? UCP_OBJRDMA_ACCESS_WRITE : 0),
        .fabric = target->fabric,
        .port = target->port,
        .secret = target->secret,
        .qp_number = target->dc_target,
        .lid = target->lid,
        .has_gid = target->has_gid,
    };

    memcpy(attr.host, target->host, sizeof(attr.host));
    return objrdma_token_format(&attr, token, size);
}

void objrdma_window_free(ucp_objrdma_window_h window)
{
    if (window->owns_memory) {
        munmap(window->region.address, window->region.length);
    }
    free(window);
}

ucs_status_t ucp_objrdma_window_revoke(ucp_objrdma_window_h window, uint64_t flags)
{
    ucp_objrdma_exporter_h exporter = window->exporter;
    objrdma_fault_t fault;

    OBJRDMA_TRY(objrdma_check_fields("revoke's flags", flags, UCP_OBJRDMA_REVOKE_FLAG_IN_USE, 0));
    if (window->region.handle != NULL) {
        const ucs_status_t status = exporter->ext->region_close(
            exporter->transport, &window->region, flags & UCP_OBJRDMA_REVOKE_FLAG_IN_USE, &fault);

        if (status != UCS_OK) {
            return objrdma_error(status, "the window is still open: %s", fault.text);
        }
    }

    pthread_mutex_lock(&exporter->lock);
    objrdma_delist(&window->node);
    pthread_mutex_unlock(&exporter->lock);
    objrdma_window_free(window);
    return UCS_OK;
}
