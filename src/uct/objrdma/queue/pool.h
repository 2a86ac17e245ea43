/*
 * Registered buffers of one size, made in chunks as the load demands.
 * Their headers lie outside the registered memory, where no peer can reach them.
 */
#ifndef OBJRDMA_POOL_H
#define OBJRDMA_POOL_H

#include "base/fault.h"

#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <ucs/sys/compiler_def.h>

/* The first member of every header. */
typedef struct objrdma_buffer {
    struct objrdma_buffer *next;
    char *data;
    uint32_t lkey;
    uint32_t rkey;
} objrdma_buffer_t;

typedef struct {
    struct ibv_pd *pd;
    unsigned access;
    size_t header_size;
    size_t data_size; /* 0 for a pool of bare headers */
    size_t alignment; /* of the data, a power of two */
    unsigned max_count;
} objrdma_pool_params_t;

/* Belongs to one thread, except for objrdma_pool_make. */
typedef struct {
    objrdma_buffer_t *free;
    unsigned num_free;
    unsigned num_filled; /* that were made as free buffers */
    atomic_uint count;
    bool cannot_grow;
    _Atomic(struct objrdma_chunk *) chunks;
    objrdma_pool_params_t params;
} objrdma_pool_t;

/* `alignment` is a power of two. */
static inline size_t objrdma_align_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

void objrdma_pool_init(objrdma_pool_t *pool, const objrdma_pool_params_t *params);

/* The memory stays valid until cleanup. */
void objrdma_pool_deregister(objrdma_pool_t *pool);
void objrdma_pool_cleanup(objrdma_pool_t *pool);

/* Makes `count` buffers and gives them to the caller as a list. Any thread may call it. */
ucs_status_t objrdma_pool_make(objrdma_pool_t *pool, unsigned count, objrdma_buffer_t **list_p,
                               objrdma_fault_t *fault);

/* Makes `count` free buffers. */
ucs_status_t objrdma_pool_fill(objrdma_pool_t *pool, unsigned count, objrdma_fault_t *fault);

/* Makes some free buffers, unless the pool is at its cap or memory is short. */
bool objrdma_pool_grow(objrdma_pool_t *pool);

static inline bool objrdma_pool_has_free(objrdma_pool_t *pool)
{
    return ucs_likely(pool->free != NULL) || objrdma_pool_grow(pool);
}

/* Only after objrdma_pool_has_free. */
static inline objrdma_buffer_t *objrdma_pool_get(objrdma_pool_t *pool)
{
    objrdma_buffer_t *buffer = pool->free;

    pool->free = buffer->next;
    --pool->num_free;
    return buffer;
}

static inline void objrdma_pool_put(objrdma_pool_t *pool, objrdma_buffer_t *buffer)
{
    buffer->next = pool->free;
    pool->free = buffer;
    ++pool->num_free;
}

static inline bool objrdma_pool_runs_low(const objrdma_pool_t *pool)
{
    return pool->num_free <= pool->num_filled / 4;
}

#endif
