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
    DEREG_INVALIDATE = 1 << 0
};

typedef struct {
    uint64_t field_mask;
    unsigned flags;
    uct_mem_h memh;
    uct_completion_t *completion;
} dereg_params_t;

static ucs_status_t deregister(objrdma_md_t *md, const dereg_params_t *params)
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

#if OBJRDMA_UCX_SINCE(22)

enum {
    MD_FLAG_INVALIDATE_RMA = 1 << 11,
    MD_FLAG_INVALIDATE_ATOMICS = 1 << 12,
    HAS_FLAGS = 1 << 0,
    HAS_DMABUF_FD = 1 << 1,
    HAS_DMABUF_OFFSET = 1 << 2,
    PACK_FOR_EXPORT = 1 << 2
};

/* The start of the attributes. uct_md_base_md_query sets defaults for all of them. */
typedef struct {
    uint64_t field_mask;
    uint64_t max_alloc;
    size_t max_reg;
    uint64_t flags;
    uint64_t reg_types, reg_nonblock_types, cache_types, gva_types;
    uint64_t detect_types, alloc_types, access_types, dmabuf_types;
    ucs_linear_func_t reg_cost;
    char component_name[UCT_COMPONENT_NAME_MAX];
    size_t rkey_packed_size;
} md_attr_t;

typedef struct {
    uint64_t field_mask;
    uint64_t flags;
    int dmabuf_fd;
    size_t dmabuf_offset;
} reg_params_t;

typedef struct {
    uint64_t field_mask;
    unsigned flags;
} pack_params_t;

void uct_md_base_md_query(md_attr_t *attr);

/* UCP replaces the cost with that of its own cache, where it has one. */
static ucs_status_t query(objrdma_md_t *md, md_attr_t *attr)
{
    uct_md_base_md_query(attr);
    attr->flags = MD_FLAGS | MD_FLAG_INVALIDATE_RMA | MD_FLAG_INVALIDATE_ATOMICS |
                  (md->has_dmabuf ? UCT_MD_FLAG_REG_DMABUF : 0);
    attr->reg_types = attr->cache_types = md->memory_types;
    attr->access_types = HOST_MEMORY;
    attr->reg_cost = UNCACHED_REG_COST;
    attr->rkey_packed_size = OBJRDMA_PACKED_KEY_SIZE;
    return UCS_OK;
}

static ucs_status_t register_memory(objrdma_md_t *md, void *address, size_t length,
                                    const reg_params_t *params, uct_mem_h *memh_p)
{
    const uint64_t flags = (params->field_mask & HAS_FLAGS) ? params->flags : 0;

    if ((params->field_mask & HAS_DMABUF_FD) && params->dmabuf_fd >= 0) {
        return objrdma_memory_register_dmabuf(
            md, address, length, flags, params->dmabuf_fd,
            (params->field_mask & HAS_DMABUF_OFFSET) ? params->dmabuf_offset : 0, memh_p);
    }
    return objrdma_memory_register(md, address, length, flags, memh_p);
}

static ucs_status_t pack_key(objrdma_md_t *md, uct_mem_h memh, void *address, size_t length,
                             const pack_params_t *params, void *bytes)
{
    (void)md, (void)address, (void)length;
    if ((params->field_mask & HAS_FLAGS) && (params->flags & PACK_FOR_EXPORT)) {
        return UCS_ERR_UNSUPPORTED;
    }
    objrdma_memory_pack_key(memh, bytes);
    return UCS_OK;
}

#else

static ucs_status_t query(objrdma_md_t *md, uct_md_attr_t *attr)
{
    memset(attr, 0, sizeof(*attr));
    memset(&attr->local_cpus, 0xff, sizeof(attr->local_cpus));
    attr->cap.flags = MD_FLAGS;
    attr->cap.max_reg = ULONG_MAX;
    attr->cap.reg_mem_types = md->memory_types;
    attr->cap.access_mem_types = HOST_MEMORY;
    attr->reg_cost = md->cache != NULL ? CACHED_REG_COST : UNCACHED_REG_COST;
    attr->rkey_packed_size = OBJRDMA_PACKED_KEY_SIZE;
    return UCS_OK;
}

static ucs_status_t register_memory(objrdma_md_t *md, void *address, size_t length, unsigned flags,
                                    uct_mem_h *memh_p)
{
    return objrdma_memory_register(md, address, length, flags, memh_p);
}

static ucs_status_t pack_key(objrdma_md_t *md, uct_mem_h memh, const void *params, void *bytes)
{
    (void)md, (void)params;
    objrdma_memory_pack_key(memh, bytes);
    return UCS_OK;
}

#endif

static const struct {
    __typeof__(&objrdma_md_close) close;
    __typeof__(&query) query;
    objrdma_abi_slot_t alloc, free, advise;
    __typeof__(&register_memory) register_memory;
    __typeof__(&deregister) deregister;
    objrdma_abi_slot_t query_memory;
    __typeof__(&pack_key) pack_key;
#if OBJRDMA_UCX_SINCE(22)
    objrdma_abi_slot_t attach, detect_memory_type, pack_element;
#else
    objrdma_abi_slot_t is_sockaddr_accessible, detect_memory_type;
#endif
} md_ops = {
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
#if OBJRDMA_UCX_SINCE(22)
    .attach = OBJRDMA_UNSUPPORTED_SLOT,
    .pack_element = OBJRDMA_UNSUPPORTED_SLOT,
#else
    .is_sockaddr_accessible = OBJRDMA_STUB(objrdma_abi_slot_t, ucs_empty_function_return_zero_int),
#endif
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
