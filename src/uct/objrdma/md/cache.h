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

/*
 * Before 1.16, UCP does not invalidate the key of a receive that it cancels, and the sender may
 * still put. Nothing tells which buffer that is, so each that is now in use is unpinned on release.
 */
void objrdma_cache_doom_busy(objrdma_cache_t *cache);

/* Under the room's lock. Unpins what nobody uses, and returns whether there was anything. */
bool objrdma_caches_drop_idle(void);

#endif
