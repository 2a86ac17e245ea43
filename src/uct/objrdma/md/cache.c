#include "md/cache.h"

#include "base/completion.h"
#include "md/room.h"

#include <stdio.h>
#include <stdlib.h>

struct objrdma_cache {
    const objrdma_md_t *md;
    ucs_rcache_t *regions;
    ucs_list_link_t node;

    /* UCS evicts only after a registration succeeds, so making room takes a list of our own. */
    pthread_mutex_t lock;
    ucs_list_link_t pinned;
};

static ucs_list_link_t caches = UCS_LIST_INITIALIZER(&caches, &caches);

/* `may_pin` is NULL for a caller that only looks. */
static ucs_status_t pin_region(void *context, ucs_rcache_t *regions, void *may_pin,
                               ucs_rcache_region_t *region, uint16_t flags)
{
    objrdma_cache_t *cache = context;
    objrdma_memory_t *memory = ucs_container_of(region, objrdma_memory_t, region);

    (void)regions, (void)flags;
    if (may_pin == NULL ||
        objrdma_memory_pin(cache->md, memory, (void *)region->super.start,
                           region->super.end - region->super.start,
                           objrdma_memory_access(&cache->md->device, UCT_MD_MEM_ACCESS_ALL)) != 0) {
        return UCS_ERR_IO_ERROR;
    }

    memory->is_cached = true;
    pthread_mutex_lock(&cache->lock);
    ucs_list_add_tail(&cache->pinned, &memory->node);
    pthread_mutex_unlock(&cache->lock);
    return UCS_OK;
}

static void unpin_region(void *context, ucs_rcache_t *regions, ucs_rcache_region_t *region)
{
    objrdma_cache_t *cache = context;
    objrdma_memory_t *memory = ucs_container_of(region, objrdma_memory_t, region);

    (void)regions;
    pthread_mutex_lock(&cache->lock);
    ucs_list_del(&memory->node);
    pthread_mutex_unlock(&cache->lock);
    objrdma_memory_unpin(cache->md, memory);
}

static void describe_region(void *context, ucs_rcache_t *regions, ucs_rcache_region_t *region,
                            char *text, size_t size)
{
    (void)context, (void)regions;
    snprintf(text, size, "lkey 0x%x", ucs_container_of(region, objrdma_memory_t, region)->lkey);
}

ucs_status_t objrdma_cache_open(objrdma_md_t *md, ucs_ternary_auto_value_t mode,
                                objrdma_fault_t *fault)
{
    static const ucs_rcache_ops_t ops = {
        .mem_reg = pin_region, .mem_dereg = unpin_region, .dump_region = describe_region};

    if (mode == UCS_NO) {
        return UCS_OK;
    }

    objrdma_cache_t *cache = malloc(sizeof(*cache));
    if (cache == NULL) {
        return objrdma_fault_no_memory(fault);
    }
    *cache = (objrdma_cache_t){.md = md, .lock = PTHREAD_MUTEX_INITIALIZER};
    ucs_list_head_init(&cache->pinned);

    const ucs_status_t status = objrdma_abi_cache_create(
        &ops, cache, sizeof(objrdma_memory_t), md->memory_types != UCS_BIT(UCS_MEMORY_TYPE_HOST),
        &cache->regions);
    if (status == UCS_OK && cache->regions != NULL) {
        md->cache = cache;
        objrdma_room_lock();
        ucs_list_add_tail(&caches, &cache->node);
        objrdma_room_unlock();
        return UCS_OK;
    }

    free(cache);
    if (status != UCS_OK && mode == UCS_YES) {
        return objrdma_fault(fault, status,
                             "UCX_OBJRDMA_RCACHE=yes, but the cache cannot be made: %s; check "
                             "that UCX_MEM_EVENTS is on",
                             ucs_status_string(status));
    }
    return UCS_OK;
}

void objrdma_cache_close(objrdma_cache_t *cache)
{
    objrdma_room_lock();
    ucs_list_del(&cache->node);
    objrdma_room_unlock();
    ucs_rcache_destroy(cache->regions);
    free(cache);
}

objrdma_memory_t *objrdma_cache_get(objrdma_cache_t *cache, void *address, size_t length)
{
    ucs_rcache_region_t *region;

    return objrdma_abi_cache_get(cache->regions, address, length, cache, &region) == UCS_OK
               ? ucs_container_of(region, objrdma_memory_t, region)
               : NULL;
}

static void on_invalidated(void *completion)
{
    objrdma_complete(completion, UCS_OK);
}

void objrdma_cache_put(objrdma_cache_t *cache, objrdma_memory_t *memory,
                       uct_completion_t *invalidated)
{
    if (memory->is_doomed) {
        ucs_rcache_region_invalidate(cache->regions, &memory->region, on_invalidated, invalidated);
    }
    ucs_rcache_region_put(cache->regions, &memory->region);
}

void objrdma_cache_doom_busy(objrdma_cache_t *cache)
{
    objrdma_memory_t *memory;

    pthread_mutex_lock(&cache->lock);
    ucs_list_for_each(memory, &cache->pinned, node) {
        if (objrdma_cache_entry_is_held(&memory->region)) {
            memory->is_doomed = true;
        }
    }
    pthread_mutex_unlock(&cache->lock);
}

/* Takes the next region in turn. Only its range may be used, for another thread may free it. */
static bool next_idle_range(objrdma_cache_t *cache, ucs_pgt_region_t *range)
{
    bool is_idle = false;

    pthread_mutex_lock(&cache->lock);
    if (!objrdma_list_is_empty(&cache->pinned)) {
        objrdma_memory_t *memory = objrdma_list_pop(&cache->pinned, objrdma_memory_t, node);

        ucs_list_add_tail(&cache->pinned, &memory->node);
        *range = memory->region.super;
        is_idle = !objrdma_cache_entry_is_held(&memory->region);
    }
    pthread_mutex_unlock(&cache->lock);
    return is_idle;
}

static bool drop_idle(objrdma_cache_t *cache)
{
    bool has_dropped = false;
    ucs_rcache_region_t *region;
    ucs_pgt_region_t range;

    pthread_mutex_lock(&cache->lock);
    unsigned long turns = ucs_list_length(&cache->pinned);
    pthread_mutex_unlock(&cache->lock);

    while (turns-- > 0) {
        if (!next_idle_range(cache, &range)) {
            continue;
        }

        /* One that was unmapped is not found, but the search unpins it. */
        has_dropped = true;
        if (objrdma_abi_cache_get(cache->regions, (void *)range.start, range.end - range.start,
                                  NULL, &region) == UCS_OK) {
            ucs_rcache_region_invalidate(cache->regions, region, on_invalidated, NULL);
            ucs_rcache_region_put(cache->regions, region);
        }
    }
    return has_dropped;
}

bool objrdma_caches_drop_idle(void)
{
    bool has_dropped = false;
    objrdma_cache_t *cache;

    ucs_list_for_each(cache, &caches, node) {
        has_dropped |= drop_idle(cache);
    }
    return has_dropped;
}
