/* The memory domain's table of operations. */
#include "abi/private.h"
#include "md/memory.h"

#include <limits.h>
#include <string.h>

/* UCP picks its protocols by these: a cache look-up, and a system call that pins each page. */
#define CACHED_REG_COST   ((ucs_linear_func_t){.c = 180e-9, .m = 0})
#define UNCACHED_REG_COST ((ucs_linear_func_t){.c = 16e-6, .m = 0.06e-9})

#define MD_FLAGS                                                                                   \
    (UCT_MD_FLAG_REG | UCT_MD_FLAG_NEED_MEMH | UCT_MD_FLAG_NEED_RKEY | UCT_MD_FLAG_INVALIDATE)
#define HOST_MEMORY UCS_BIT(UCS_MEMORY_TYPE_HOST)

enum {
    DEREG_HAS_MEMH = 1 << 0,
    DEREG_HAS_FLAGS = 1 << 1,
    DEREG_HAS_COMPLETION = 1 << 2,
    DEREG_INVALIDATE = 1 << 0,
    HAS_FLAGS = 1 << 0, /* when registering and packing */
    PACK_FOR_EXPORT = OBJRDMA_UCX_SINCE(15) ? 1 << 2 : 1 << 1
};

static ucs_status_t deregister(objrdma_md_t *md, const objrdma_abi_dereg_params_t *params)
{
    const bool invalidates =
        (params->field_mask & DEREG_HAS_FLAGS) && (params->flags & DEREG_INVALIDATE);

    if (!(params->field_mask & DEREG_HAS_MEMH) || params->memh == NULL ||
        (invalidates &&
         (!(params->field_mask & DEREG_HAS_COMPLETION) || params->completion == NULL))) {
        return UCS_ERR_INVALID_PARAM;
    }
    return objrdma_memory_deregister(md, params->memh, invalidates ? params->completion : NULL);
}

/* UCP replaces it with that of its own cache, where it uses one. */
static ucs_linear_func_t reg_cost(const objrdma_md_t *md)
{
    return md->cache != NULL ? CACHED_REG_COST : UNCACHED_REG_COST;
}

#if OBJRDMA_UCX_SINCE(14)

enum {
    MD_FLAGS_INVALIDATE_RMA_AND_ATOMICS = OBJRDMA_UCX_SINCE(15) ? 1 << 11 | 1 << 12 : 0,
    HAS_DMABUF_FD = 1 << 1,
    HAS_DMABUF_OFFSET = 1 << 2,

    /* Up to 1.16, UCP's cache reuses a region for any transfer, whatever rights it asked for. */
    IMPLIED_ACCESS = OBJRDMA_UCX_SINCE(17) ? 0 : UCT_MD_MEM_ACCESS_RMA
};

void uct_md_base_md_query(objrdma_abi_md_attr_t *attr);

static ucs_status_t query(objrdma_md_t *md, objrdma_abi_md_attr_t *attr)
{
#if OBJRDMA_UCX_SINCE(17)
    uct_md_base_md_query(attr);
#else
    attr->max_reg = ULONG_MAX;
    memset(&attr->local_cpus, 0xff, sizeof(attr->local_cpus));
#endif
    attr->max_alloc = ULONG_MAX;
#if OBJRDMA_UCX_SINCE(16)
    attr->reg_alignment = 1;
#endif
    attr->flags = MD_FLAGS | MD_FLAGS_INVALIDATE_RMA_AND_ATOMICS |
                  (md->has_dmabuf ? UCT_MD_FLAG_REG_DMABUF : 0);
    attr->reg_types = attr->cache_types = md->memory_types;
    attr->access_types = HOST_MEMORY;
    attr->reg_cost = reg_cost(md);
    attr->rkey_packed_size = OBJRDMA_PACKED_KEY_SIZE;
    return UCS_OK;
}

static ucs_status_t register_memory(objrdma_md_t *md, void *address, size_t length,
                                    const objrdma_abi_reg_params_t *params, uct_mem_h *memh_p)
{
    const uint64_t flags = ((params->field_mask & HAS_FLAGS) ? params->flags : 0) | IMPLIED_ACCESS;

    if ((params->field_mask & HAS_DMABUF_FD) && params->dmabuf_fd >= 0) {
        return objrdma_memory_register_dmabuf(
            md, address, length, flags, params->dmabuf_fd,
            (params->field_mask & HAS_DMABUF_OFFSET) ? params->dmabuf_offset : 0, memh_p);
    }
    return objrdma_memory_register(md, address, length, flags, memh_p);
}

#else

static ucs_status_t query(objrdma_md_t *md, uct_md_attr_t *attr)
{
    memset(attr, 0, sizeof(*attr));
    memset(&attr->local_cpus, 0xff, sizeof(attr->local_cpus));
    attr->cap.flags = MD_FLAGS;
    attr->cap.max_alloc = attr->cap.max_reg = ULONG_MAX;
    attr->cap.reg_mem_types = md->memory_types;
    attr->cap.access_mem_types = HOST_MEMORY;
    attr->reg_cost = reg_cost(md);
    attr->rkey_packed_size = OBJRDMA_PACKED_KEY_SIZE;
    return UCS_OK;
}

static ucs_status_t register_memory(objrdma_md_t *md, void *address, size_t length, unsigned flags,
                                    uct_mem_h *memh_p)
{
    return objrdma_memory_register(md, address, length, flags, memh_p);
}

#endif

#if OBJRDMA_UCX_SINCE(16)
static ucs_status_t pack_key(objrdma_md_t *md, uct_mem_h memh, void *address, size_t length,
                             const objrdma_abi_pack_params_t *params, void *bytes)
{
    (void)address, (void)length;
#else
static ucs_status_t pack_key(objrdma_md_t *md, uct_mem_h memh,
                             const objrdma_abi_pack_params_t *params, void *bytes)
{
#endif
    (void)md;
    if ((params->field_mask & HAS_FLAGS) && (params->flags & PACK_FOR_EXPORT)) {
        return UCS_ERR_UNSUPPORTED;
    }
    return objrdma_memory_pack_key(memh, bytes);
}

static const objrdma_abi_md_ops_t md_ops = {
    .close = objrdma_md_close,
    .query = query,
    .alloc = OBJRDMA_UNSUPPORTED_SLOT,
    .free = OBJRDMA_UNSUPPORTED_SLOT,
    .advise = OBJRDMA_UNSUPPORTED_SLOT,
    .register_memory = register_memory,
    .deregister = deregister,
    .query_memory = OBJRDMA_UNSUPPORTED_SLOT,
    .pack_key = pack_key,
    .detect_memory_type = OBJRDMA_UNSUPPORTED_SLOT,
#if OBJRDMA_UCX_SINCE(14)
    .attach = OBJRDMA_UNSUPPORTED_SLOT,
#endif
#if !OBJRDMA_UCX_SINCE(16)
    .is_sockaddr_accessible = OBJRDMA_STUB(objrdma_abi_slot_t, ucs_empty_function_return_zero_int),
#endif
#if OBJRDMA_UCX_SINCE(22)
    .pack_element = OBJRDMA_UNSUPPORTED_SLOT,
#endif
    .spare = OBJRDMA_SPARE_SLOTS,
};

ucs_status_t objrdma_abi_md_open(void *component, const char *name, const uct_md_config_t *config,
                                 uct_md_h *md_p)
{
    objrdma_md_t *md;
    const ucs_status_t status = objrdma_md_open(name, (const objrdma_md_config_t *)config, &md);

    if (status == UCS_OK) {
        md->super = (objrdma_abi_md_t){.ops = &md_ops, .component = component};
        *md_p = (uct_md_h)md;
    }
    return status;
}
