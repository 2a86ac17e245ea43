/* The server's registered buffers: a pool that starts with one and grows to a cap. */
#ifndef UCP_OBJRDMA_STAGING_H
#define UCP_OBJRDMA_STAGING_H

#include "object/budget.h"

typedef struct objrdma_staging_buffer {
    struct objrdma_staging_buffer *next_free;
    void *memory;
    ucp_mem_h memh;
} objrdma_staging_buffer_t;

typedef struct {
    ucp_context_h context;
    size_t buffer_size;
    size_t count;
    size_t most;
    objrdma_staging_buffer_t *free;
} objrdma_staging_t;

ucs_status_t objrdma_staging_init(objrdma_staging_t *staging, ucp_context_h context,
                                  const objrdma_budget_t *budget);

/* Every buffer must have been given back. */
void objrdma_staging_cleanup(objrdma_staging_t *staging);

/* NULL while all are in use. */
objrdma_staging_buffer_t *objrdma_staging_take(objrdma_staging_t *staging);
void objrdma_staging_give(objrdma_staging_t *staging, objrdma_staging_buffer_t *buffer);

#endif
