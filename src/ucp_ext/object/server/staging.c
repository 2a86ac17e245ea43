#include "object/server/staging.h"

#include "base/error.h"

#include <stdlib.h>
#include <sys/mman.h>

static ucs_status_t grow(objrdma_staging_t *staging)
{
    objrdma_staging_buffer_t *buffer = malloc(sizeof(*buffer));
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
        .address = mmap(NULL, staging->buffer_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .length = staging->buffer_size,
    };
    ucs_status_t status = UCS_ERR_NO_MEMORY;

    if ((buffer != NULL) && (params.address != MAP_FAILED)) {
        status = ucp_mem_map(staging->context, &params, &buffer->memh);
    }
    if (status != UCS_OK) {
        if (params.address != MAP_FAILED) {
            munmap(params.address, params.length);
        }
        free(buffer);
        return status;
    }
    buffer->memory = params.address;
    ++staging->count;
    objrdma_staging_give(staging, buffer);
    return UCS_OK;
}

ucs_status_t objrdma_staging_init(objrdma_staging_t *staging, ucp_context_h context,
                                  const objrdma_budget_t *budget)
{
    ucs_status_t status;

    *staging = (objrdma_staging_t){.context = context,
                                   .buffer_size = budget->buffer_size,
                                   .most = budget->total / budget->buffer_size};
    status = grow(staging);
    if (status != UCS_OK) {
        return objrdma_error(status,
                             "cannot register a staging buffer of %zu bytes: %s; check 'ulimit -l'",
                             staging->buffer_size, ucs_status_string(status));
    }
    return UCS_OK;
}

void objrdma_staging_cleanup(objrdma_staging_t *staging)
{
    while (staging->free != NULL) {
        objrdma_staging_buffer_t *buffer = staging->free;

        staging->free = buffer->next_free;
        ucp_mem_unmap(staging->context, buffer->memh);
        munmap(buffer->memory, staging->buffer_size);
        free(buffer);
    }
}

objrdma_staging_buffer_t *objrdma_staging_take(objrdma_staging_t *staging)
{
    objrdma_staging_buffer_t *buffer;

    if ((staging->free == NULL) && (staging->count < staging->most) && (grow(staging) != UCS_OK)) {
        staging->most = staging->count; /* what there is will do, only more slowly */
    }
    buffer = staging->free;
    if (buffer != NULL) {
        staging->free = buffer->next_free;
    }
    return buffer;
}

void objrdma_staging_give(objrdma_staging_t *staging, objrdma_staging_buffer_t *buffer)
{
    buffer->next_free = staging->free;
    staging->free = buffer;
}
