/*
 * The memory behind windows. Adapters reissue keys, so a late access under a revoked token could
 * land in a new window. Hence each region gets a base address that is never used again. Soft iWARP
 * ignores the base, so on iWARP a region gets a key that no revoked one has had instead.
 */
#include "base/random.h"
#include "ext/ext.h"
#include "md/room.h"

#include <errno.h>

#define HUGE_PAGE     (UINT64_C(1) << 21)
#define GIGANTIC_PAGE (UINT64_C(1) << 30)

enum {
    MAX_VOID_KEYS_IN_A_ROW = 64
};

static unsigned access_of(const objrdma_region_t *region)
{
    return (region->is_readable ? IBV_ACCESS_REMOTE_READ : 0) |
           (region->is_writable ? IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE : 0);
}

static uint64_t own_address(const objrdma_region_t *region)
{
    return region->dmabuf_fd >= 0 ? region->dmabuf_offset : (uintptr_t)region->address;
}

struct ibv_mr *objrdma_region_pin(struct ibv_pd *pd, const objrdma_region_t *region)
{
    if (region->dmabuf_fd >= 0) {
        return objrdma_reg_dmabuf(pd, region->dmabuf_offset, region->length, region->base,
                                  region->dmabuf_fd, access_of(region));
    }
    return OBJRDMA_WITH_ROOM(
        ibv_reg_mr_iova2(pd, region->address, region->length, region->base, access_of(region)));
}

ucs_status_t objrdma_region_pin_failed(const objrdma_region_t *region, int error,
                                       objrdma_fault_t *fault)
{
    return objrdma_fault_call(fault, region->dmabuf_fd >= 0 ? "ibv_reg_dmabuf_mr" : "ibv_reg_mr",
                              error);
}

ucs_status_t objrdma_region_check(const objrdma_md_t *md, const objrdma_region_t *region,
                                  objrdma_fault_t *fault)
{
    if (region->dmabuf_fd >= 0 && !md->has_dmabuf) {
        return objrdma_fault(fault, UCS_ERR_UNSUPPORTED,
                             "%s takes no dma-buf; check that the kernel and rdma-core support it "
                             "for this adapter",
                             objrdma_device_name(&md->device));
    }
    return UCS_OK;
}

/* The base keeps the offset within a page, of the largest size that the memory could have. */
static uint64_t new_base(objrdma_exporter_t *exporter, const objrdma_region_t *region)
{
    const uint64_t page = region->length >= GIGANTIC_PAGE ? GIGANTIC_PAGE : HUGE_PAGE;

    pthread_mutex_lock(&exporter->regions_lock);
    if (exporter->next_base == 0) {
        /* Random, for tokens with no secret that outlive their exporter. */
        exporter->next_base = OBJRDMA_LOWEST_BASE + (objrdma_random() >> 3);
    }

    const uint64_t base = objrdma_align_up(exporter->next_base, page) + own_address(region) % page;
    exporter->next_base = base + region->length;
    pthread_mutex_unlock(&exporter->regions_lock);
    return base;
}

/* Under the lock. While a region with a void key is held, the device cannot offer that key again.
 */
static struct ibv_mr *pin_with_fresh_key(objrdma_exporter_t *exporter,
                                         const objrdma_region_t *region)
{
    struct ibv_mr *set_aside[MAX_VOID_KEYS_IN_A_ROW];
    unsigned count = 0;
    struct ibv_mr *mr;

    while ((mr = objrdma_region_pin(exporter->md->pd, region)) != NULL &&
           objrdma_map_get(&exporter->void_keys, mr->rkey) != NULL) {
        set_aside[count++] = mr;
        if (count == MAX_VOID_KEYS_IN_A_ROW) {
            errno = ENOKEY;
            mr = NULL;
            break;
        }
    }

    const int error = errno;
    while (count > 0) {
        ibv_dereg_mr(set_aside[--count]);
    }
    errno = error;
    return mr;
}

ucs_status_t objrdma_region_open(objrdma_exporter_t *exporter, objrdma_region_t *region,
                                 objrdma_fault_t *fault)
{
    struct ibv_mr *mr;
    int error;

    OBJRDMA_TRY(objrdma_region_check(exporter->md, region, fault));
    if (objrdma_queues_on_iwarp(&exporter->queues)) {
        region->base = own_address(region);
        pthread_mutex_lock(&exporter->regions_lock);
        mr = pin_with_fresh_key(exporter, region);
        error = errno;
        pthread_mutex_unlock(&exporter->regions_lock);
    } else {
        region->base = new_base(exporter, region);
        mr = objrdma_region_pin(exporter->md->pd, region);
        error = errno;
    }

    if (mr == NULL) {
        return objrdma_region_pin_failed(region, error, fault);
    }
    region->handle = mr;
    region->rkey = mr->rkey;
    return UCS_OK;
}

/* A key that may still be in use is void for good; any other for the next OBJRDMA_RECENT_KEYS. */
static bool make_key_void(objrdma_exporter_t *exporter, uint32_t key, bool is_in_use)
{
    if (is_in_use) {
        return objrdma_map_put(&exporter->void_keys, key, exporter);
    }

    if (exporter->recent_keys == NULL) {
        exporter->recent_keys = calloc(OBJRDMA_RECENT_KEYS, sizeof(*exporter->recent_keys));
        if (exporter->recent_keys == NULL) {
            return false;
        }
    }

    uint32_t *slot = &exporter->recent_keys[exporter->next_recent++ % OBJRDMA_RECENT_KEYS];
    objrdma_map_remove(&exporter->void_keys, *slot, slot);
    *slot = key;
    return objrdma_map_put(&exporter->void_keys, key, slot);
}

ucs_status_t objrdma_region_close(objrdma_exporter_t *exporter, const objrdma_region_t *region,
                                  bool is_in_use, objrdma_fault_t *fault)
{
    const bool on_iwarp = objrdma_queues_on_iwarp(&exporter->queues);

    if (on_iwarp) {
        pthread_mutex_lock(&exporter->regions_lock);
        const bool is_void = make_key_void(exporter, region->rkey, is_in_use);
        pthread_mutex_unlock(&exporter->regions_lock);
        if (!is_void) {
            return objrdma_fault_no_memory(fault);
        }
    }

    const int error = objrdma_device_unpin(region->handle);
    if (error != 0) {
        return objrdma_fault_call(fault, "ibv_dereg_mr", error);
    }

    /* Soft iWARP does not wait for a copy that is under way. Ending the connection does. */
    if (on_iwarp && is_in_use) {
        objrdma_exporter_drop_peers(exporter);
    }
    return UCS_OK;
}
