/* The caller's memory, of a host or a device, as a region that an adapter can use. */
#include "window/exporter.h"

#include <unistd.h>

#define ANY_ACCESS (UCP_OBJRDMA_ACCESS_READ | UCP_OBJRDMA_ACCESS_WRITE)

ucs_status_t objrdma_memory_read_params(const ucp_objrdma_window_params_t *params,
                                        objrdma_region_t *region, ucs_memory_type_t *type_p)
{
    if (params == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the window's parameters are NULL");
    }

    const uint64_t mask = params->field_mask;

    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_window_params_t", mask,
                                     UCP_OBJRDMA_WINDOW_FIELD_DMABUF,
                                     UCP_OBJRDMA_WINDOW_FIELD_LENGTH));

    const bool is_dmabuf = mask & UCP_OBJRDMA_WINDOW_FIELD_DMABUF;
    const bool has_address = mask & UCP_OBJRDMA_WINDOW_FIELD_ADDRESS;
    const unsigned access =
        (mask & UCP_OBJRDMA_WINDOW_FIELD_ACCESS) ? params->access : UCP_OBJRDMA_ACCESS_READ;

    *type_p =
        (mask & UCP_OBJRDMA_WINDOW_FIELD_MEMORY_TYPE) ? params->memory_type : UCS_MEMORY_TYPE_HOST;
    *region = (objrdma_region_t){
        .address = has_address ? params->address : NULL,
        .length = params->length,
        .dmabuf_fd = is_dmabuf ? params->dmabuf_fd : -1,
        .dmabuf_offset = is_dmabuf ? params->dmabuf_offset : 0,
        .is_readable = access & UCP_OBJRDMA_ACCESS_READ,
        .is_writable = access & UCP_OBJRDMA_ACCESS_WRITE,
    };

    if (access == 0 || (access & ~ANY_ACCESS) != 0) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "a window's access must be read, write or both, not 0x%x", access);
    }
    if (is_dmabuf && (has_address || region->dmabuf_fd < 0)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "a dma-buf window takes an open descriptor and no address");
    }
    if (region->length > INT64_MAX || region->dmabuf_offset > INT64_MAX ||
        (has_address && region->address == NULL && region->length > 0)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "%zu bytes at %p are no range of memory; check the address and length",
                             region->length, region->address);
    }
    if (*type_p != UCS_MEMORY_TYPE_HOST &&
        ((*type_p != UCS_MEMORY_TYPE_CUDA && *type_p != UCS_MEMORY_TYPE_ROCM) ||
         !(has_address || is_dmabuf))) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "a window takes host, CUDA or ROCm memory, and allocates only the "
                             "first; check its memory type");
    }
    return UCS_OK;
}

/* A dma-buf works with any driver that has them. A plain pointer needs a peer-memory module. */
static bool pin_as_dmabuf(objrdma_pin_call_t pin, void *arg, ucs_memory_type_t type,
                          objrdma_region_t *region)
{
    objrdma_region_t exported = *region;
    objrdma_fault_t fault;

    if (!objrdma_gpu_export(type, region->address, region->length, &exported.dmabuf_fd,
                            &exported.dmabuf_offset)) {
        return false;
    }

    const bool is_pinned = pin(arg, &exported, &fault) == UCS_OK;
    close(exported.dmabuf_fd);
    if (is_pinned) {
        *region = exported;
    }
    return is_pinned;
}

ucs_status_t objrdma_memory_pin_with(objrdma_pin_call_t pin, void *arg, ucs_memory_type_t type,
                                     objrdma_region_t *region)
{
    const bool is_gpu_pointer = type != UCS_MEMORY_TYPE_HOST && region->dmabuf_fd < 0;
    objrdma_fault_t fault;

    if (is_gpu_pointer && pin_as_dmabuf(pin, arg, type, region)) {
        return UCS_OK;
    }

    const ucs_status_t status = pin(arg, region, &fault);
    if (status != UCS_OK) {
        return objrdma_error(status, "cannot open a window of %zu bytes: %s%s", region->length,
                             fault.text,
                             is_gpu_pointer ? ", and that the GPU's driver exports dma-bufs or has "
                                              "a peer-memory module"
                                            : "");
    }
    return UCS_OK;
}
