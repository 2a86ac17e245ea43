/* UCS's registration cache, for the releases whose UCP registers a buffer anew for each transfer.
 */
#include "abi/abi.h"

#if OBJRDMA_UCX_SINCE(16)

ucs_status_t objrdma_abi_cache_create(const ucs_rcache_ops_t *ops, void *context,
                                      size_t region_size, bool has_gpu_memory,
                                      ucs_rcache_t **cache_p)
{
    (void)ops, (void)context, (void)region_size, (void)has_gpu_memory, (void)cache_p;
    return UCS_OK;
}

ucs_status_t objrdma_abi_cache_get(ucs_rcache_t *cache, void *address, size_t length, void *arg,
                                   ucs_rcache_region_t **region_p)
{
    (void)cache, (void)address, (void)length, (void)arg, (void)region_p;
    return UCS_ERR_UNSUPPORTED;
}

#else

#include <limits.h>
#include <ucm/api/ucm.h>
#include <unistd.h>

enum {
    UNMAP_EVENT_PRIORITY = 1000, /* as for UCX's own caches */
    MAX_UNRELEASED = 512 << 20   /* unmapped bytes that may stay pinned until the next call */
};

ucs_status_t objrdma_abi_cache_create(const ucs_rcache_ops_t *ops, void *context,
                                      size_t region_size, bool has_gpu_memory,
                                      ucs_rcache_t **cache_p)
{
    const ucs_rcache_params_t params = {
        .region_struct_size = region_size,
        .alignment = UCS_RCACHE_MIN_ALIGNMENT,
        .max_alignment = getpagesize(),
        .ucm_events = UCM_EVENT_VM_UNMAPPED | (has_gpu_memory ? UCM_EVENT_MEM_TYPE_FREE : 0),
        .ucm_event_priority = UNMAP_EVENT_PRIORITY,
        .ops = ops,
        .context = context,
        .flags = UCS_RCACHE_FLAG_PURGE_ON_FORK,
        .max_regions = ULONG_MAX,
        .max_size = SIZE_MAX,
        .max_unreleased = MAX_UNRELEASED,
    };

    return ucs_rcache_create(&params, "objrdma", NULL, cache_p);
}

ucs_status_t objrdma_abi_cache_get(ucs_rcache_t *cache, void *address, size_t length, void *arg,
                                   ucs_rcache_region_t **region_p)
{
    return ucs_rcache_get(cache, address, length, PROT_READ | PROT_WRITE, arg, region_p);
}

#endif
