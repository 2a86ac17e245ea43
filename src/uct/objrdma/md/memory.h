/* Registered memory and its keys. */
#ifndef OBJRDMA_MEMORY_H
#define OBJRDMA_MEMORY_H

#include "md/md.h"

#define OBJRDMA_PACKED_KEY_SIZE sizeof(uint32_t)

/* What a uct_mem_h points at. */
typedef struct {
    ucs_rcache_region_t region; /* used only if is_cached */
    struct ibv_mr *mr;
    uint32_t lkey;
    bool is_cached;
} objrdma_memory_t;

ucs_status_t objrdma_memory_cache_open(objrdma_md_t *md, ucs_ternary_auto_value_t mode,
                                       objrdma_fault_t *fault);

/* `flags` are UCT_MD_MEM_* bits. */
ucs_status_t objrdma_memory_register(objrdma_md_t *md, void *address, size_t length, uint64_t flags,
                                     uct_mem_h *memh_p);

/* With a completion, the key is also taken out of the cache; it fires once the key is dead. */
ucs_status_t objrdma_memory_deregister(objrdma_md_t *md, uct_mem_h memh,
                                       uct_completion_t *invalidated);

void objrdma_memory_pack_key(uct_mem_h memh, void *bytes);
uct_rkey_t objrdma_memory_unpack_key(const void *bytes);

#endif
