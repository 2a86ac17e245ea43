#include "queue/pool.h"
#include "md/room.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucs/sys/math.h>
#include <unistd.h>

enum {
    LEAST_GROWTH = 8,
    MOST_GROWTH = 256
};

typedef struct objrdma_chunk {
    struct objrdma_chunk *next;
    void *mapping;
    size_t mapping_size;
    struct ibv_mr *mr;
    alignas(max_align_t) char headers[];
} chunk_t;

void objrdma_pool_init(objrdma_pool_t *pool, const objrdma_pool_params_t *params)
{
    *pool = (objrdma_pool_t){.params = *params};
}

static size_t stride_of(const objrdma_pool_params_t *params)
{
    return params->data_size == 0 ? 0 : objrdma_align_up(params->data_size, params->alignment);
}

/* Whole pages of its own, so that a fork's treatment of them touches nothing else. */
static ucs_status_t map_data(chunk_t *chunk, const objrdma_pool_params_t *params, unsigned count,
                             objrdma_fault_t *fault)
{
    const size_t size = count * stride_of(params);

    chunk->mapping_size =
        size + (params->alignment > (size_t)getpagesize() ? params->alignment : 0);
    chunk->mapping =
        mmap(NULL, chunk->mapping_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk->mapping == MAP_FAILED) {
        return objrdma_fault_no_memory(fault);
    }

    void *start = (void *)objrdma_align_up((uintptr_t)chunk->mapping, params->alignment);
    chunk->mr = OBJRDMA_WITH_ROOM(ibv_reg_mr(params->pd, start, size, params->access));
    if (chunk->mr == NULL) {
        const int error = errno;

        munmap(chunk->mapping, chunk->mapping_size);
        return objrdma_fault_call(fault, "ibv_reg_mr", error);
    }
    return UCS_OK;
}

ucs_status_t objrdma_pool_make(objrdma_pool_t *pool, unsigned count, objrdma_buffer_t **list_p,
                               objrdma_fault_t *fault)
{
    const objrdma_pool_params_t *params = &pool->params;
    objrdma_buffer_t *list = NULL;

    chunk_t *chunk = calloc(1, sizeof(*chunk) + count * params->header_size);
    if (chunk == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    if (params->data_size != 0) {
        const ucs_status_t status = map_data(chunk, params, count, fault);
        if (status != UCS_OK) {
            free(chunk);
            return status;
        }
    }

    for (unsigned i = count; i-- > 0;) {
        objrdma_buffer_t *buffer = (void *)&chunk->headers[i * params->header_size];

        if (chunk->mr != NULL) {
            buffer->data = (char *)chunk->mr->addr + i * stride_of(params);
            buffer->lkey = chunk->mr->lkey;
            buffer->rkey = chunk->mr->rkey;
        }
        buffer->next = list;
        list = buffer;
    }

    chunk->next = atomic_exchange(&pool->chunks, chunk);
    pool->count += count;
    *list_p = list;
    return UCS_OK;
}

ucs_status_t objrdma_pool_fill(objrdma_pool_t *pool, unsigned count, objrdma_fault_t *fault)
{
    objrdma_buffer_t *list = NULL;
    const ucs_status_t status = objrdma_pool_make(pool, count, &list, fault);

    while (list != NULL) {
        objrdma_buffer_t *next = list->next;

        objrdma_pool_put(pool, list);
        ++pool->num_filled;
        list = next;
    }
    return status;
}

bool objrdma_pool_grow(objrdma_pool_t *pool)
{
    const unsigned count = pool->count;
    objrdma_fault_t fault;

    if (pool->cannot_grow || count >= pool->params.max_count) {
        return false;
    }

    const unsigned wanted =
        ucs_min(ucs_max(pool->num_filled, (unsigned)LEAST_GROWTH), (unsigned)MOST_GROWTH);
    if (objrdma_pool_fill(pool, ucs_min(wanted, pool->params.max_count - count), &fault) !=
        UCS_OK) {
        /* What is there keeps working, and trying again would cost a system call per message. */
        ucs_diag("objrdma: a pool stays at %u buffers: %s", count, fault.text);
        pool->cannot_grow = true;
        return false;
    }
    return true;
}

void objrdma_pool_deregister(objrdma_pool_t *pool)
{
    for (chunk_t *chunk = pool->chunks; chunk != NULL; chunk = chunk->next) {
        if (chunk->mr != NULL) {
            ibv_dereg_mr(chunk->mr);
            chunk->mr = NULL;
        }
    }
}

void objrdma_pool_cleanup(objrdma_pool_t *pool)
{
    objrdma_pool_deregister(pool);
    for (chunk_t *chunk = atomic_exchange(&pool->chunks, NULL); chunk != NULL;) {
        chunk_t *next = chunk->next;

        if (chunk->mapping != NULL) {
            munmap(chunk->mapping, chunk->mapping_size);
        }
        free(chunk);
        chunk = next;
    }
}
