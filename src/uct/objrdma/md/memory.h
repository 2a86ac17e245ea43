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
    atomic_bool is_invalidated; /* a peer may still try its key */
} objrdma_memory_t;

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

ucs_status_t objrdma_memory_pack_key(uct_mem_h memh, void *bytes);
uct_rkey_t objrdma_memory_unpack_key(const void *bytes);

#endif
