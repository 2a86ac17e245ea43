/* The memory domain: one device and one protection domain. */
#ifndef OBJRDMA_MD_H
#define OBJRDMA_MD_H

#include "abi/abi.h"
#include "md/device.h"
#include "settings.h"

#include <stdatomic.h>

typedef struct {
    objrdma_abi_md_t super;
    objrdma_device_t device;
    struct ibv_pd *pd;
    uint64_t memory_types; /* that a pointer may have: bits of ucs_memory_type_t */
    bool has_dmabuf;
    bool makes_loans;
    atomic_uint num_cancels; /* forced closes that may have left a key with a peer */
    struct objrdma_dead_keys *dead_keys;
    struct objrdma_cache *cache; /* NULL where UCP caches registrations itself */
} objrdma_md_t;

ucs_status_t objrdma_md_list(uct_md_resource_desc_t **resources_p, unsigned *count_p);
ucs_status_t objrdma_md_open(const char *name, const objrdma_md_config_t *config,
                             objrdma_md_t **md_p);
/* One that UCX knows nothing of, with no cache. `addresses` may replace the setting. */
ucs_status_t objrdma_md_open_private(struct ibv_device *hardware, const char *addresses,
                                     objrdma_md_t **md_p, objrdma_fault_t *fault);
void objrdma_md_close(objrdma_md_t *md);

#if HAVE_DECL_IBV_REG_DMABUF_MR
#define objrdma_reg_dmabuf ibv_reg_dmabuf_mr
#else
static inline struct ibv_mr *objrdma_reg_dmabuf(struct ibv_pd *pd, uint64_t offset, size_t length,
                                                uint64_t base, int fd, int access)
{
    (void)pd, (void)offset, (void)length, (void)base, (void)fd, (void)access;
    errno = EOPNOTSUPP;
    return NULL;
}
#endif

#endif
