/* Registrations that outlive their use, until the memory is unmapped or the room is needed. */
#ifndef OBJRDMA_CACHE_H
#define OBJRDMA_CACHE_H

#include "md/memory.h"

typedef struct objrdma_cache objrdma_cache_t;

/* Sets `md->cache`, unless the mode or the UCX release does without one. */
ucs_status_t objrdma_cache_open(objrdma_md_t *md, ucs_ternary_auto_value_t mode,
                                objrdma_fault_t *fault);
void objrdma_cache_close(objrdma_cache_t *cache);

/* With every right. NULL if that cannot be had. */
objrdma_memory_t *objrdma_cache_get(objrdma_cache_t *cache, void *address, size_t length);
void objrdma_cache_put(objrdma_cache_t *cache, objrdma_memory_t *memory,
                       uct_completion_t *invalidated);

/* The cache's part of objrdma_memory_doom_busy. */
void objrdma_cache_doom_busy(objrdma_cache_t *cache);

/* Under the room's lock. Unpins what nobody uses, and returns whether there was anything. */
bool objrdma_caches_drop_idle(void);

#endif
