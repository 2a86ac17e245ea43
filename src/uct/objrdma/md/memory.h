/* Registered memory and its keys. */
#ifndef OBJRDMA_MEMORY_H
#define OBJRDMA_MEMORY_H

#include "md/md.h"

#include <stdatomic.h>

#define OBJRDMA_PACKED_KEY_SIZE sizeof(uint32_t)

/* What a uct_mem_h points at. */
typedef struct {
    ucs_rcache_region_t region; /* used only if it is cached */
    ucs_list_link_t node;       /* in its cache, or among the loans */
    struct ibv_mr *mr;
    uint32_t lkey;
    atomic_bool is_recalled; /* a loan whose keys are void */
    bool is_loan;
    bool is_cached;
    atomic_bool is_invalidated; /* by UCP, which waits to hear that its key is dead */
    atomic_bool is_doomed;      /* a peer may still try its key */
    bool takes_puts;            /* set only if it is not cached */
    unsigned cancels_before;    /* the domain's, when it was registered */
} objrdma_memory_t;

/* Whether anyone holds an entry of a UCS cache, other than the cache while it lists the entry. */
static inline bool objrdma_cache_entry_is_held(const ucs_rcache_region_t *entry)
{
    /* In this order, because the cache clears its flag before it lets go. */
    const uint32_t references = __atomic_load_n(&entry->refcount, __ATOMIC_ACQUIRE);
    const uint8_t flags = __atomic_load_n(&entry->flags, __ATOMIC_ACQUIRE);

    return references > ((flags & UCS_RCACHE_REGION_FLAG_PGTABLE) ? 1U : 0U);
}

/* The verbs rights for UCT_MD_MEM_ACCESS_* bits. */
unsigned objrdma_memory_access(const objrdma_device_t *device, uint64_t flags);

/* Returns an errno value. */
int objrdma_memory_pin(const objrdma_md_t *md, objrdma_memory_t *memory, void *address,
                       size_t length, unsigned access);
ucs_status_t objrdma_memory_unpin(const objrdma_md_t *md, const objrdma_memory_t *memory);

/* `flags` are UCT_MD_MEM_* bits. */
ucs_status_t objrdma_memory_register(objrdma_md_t *md, void *address, size_t length, uint64_t flags,
                                     uct_mem_h *memh_p);

/* The same, but never as a loan. */
ucs_status_t objrdma_memory_register_outright(objrdma_md_t *md, void *address, size_t length,
                                              uint64_t flags, uct_mem_h *memh_p);

/* For memory that UCX has turned into a dma-buf. Peers still name it by `address`. */
ucs_status_t objrdma_memory_register_dmabuf(objrdma_md_t *md, void *address, size_t length,
                                            uint64_t flags, int fd, size_t offset,
                                            uct_mem_h *memh_p);

/* With a completion, the key is also taken out of the cache; it fires once the key is dead. */
ucs_status_t objrdma_memory_deregister(objrdma_md_t *md, uct_mem_h memh,
                                       uct_completion_t *invalidated);

/*
 * Before 1.16, UCP does not invalidate the key of a receive that it cancels, and the sender may
 * still put. Nothing tells which buffer that is, so each that is now in use loses its key on
 * release.
 */
void objrdma_memory_doom_busy(objrdma_md_t *md);

ucs_status_t objrdma_memory_pack_key(uct_mem_h memh, void *bytes);
uct_rkey_t objrdma_memory_unpack_key(const void *bytes);

#endif
