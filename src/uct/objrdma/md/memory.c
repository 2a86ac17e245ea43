#include "md/memory.h"

#include "base/completion.h"

#include <endian.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned verbs_access(const objrdma_device_t *device, uint64_t flags)
{
    unsigned access = 0;

    if (flags & UCT_MD_MEM_ACCESS_LOCAL_WRITE) {
        access |= objrdma_device_sink_access(device);
    }
    if (flags & UCT_MD_MEM_ACCESS_REMOTE_PUT) {
        access |= IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
    }
    if (flags & UCT_MD_MEM_ACCESS_REMOTE_GET) {
        access |= IBV_ACCESS_REMOTE_READ;
    }
    if ((flags & UCT_MD_MEM_ACCESS_REMOTE_ATOMIC) && objrdma_device_has_atomics(device)) {
        access |= IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
    }
    return access;
}

/* Returns an errno value. */
static int pin(const objrdma_md_t *md, objrdma_memory_t *memory, void *address, size_t length,
               unsigned access)
{
    memory->mr = ibv_reg_mr(md->pd, address, length, access);
    if (memory->mr == NULL) {
        return errno != 0 ? errno : EIO;
    }
    memory->lkey = memory->mr->lkey;
    return 0;
}

static ucs_status_t unpin(const objrdma_md_t *md, const objrdma_memory_t *memory)
{
    const int error = ibv_dereg_mr(memory->mr);
    objrdma_fault_t fault;

    if (error == 0) {
        return UCS_OK;
    }
    objrdma_fault_call(&fault, "ibv_dereg_mr", error);
    ucs_error("objrdma: %s: %s", objrdma_device_name(&md->device), fault.text);
    return fault.status;
}

static ucs_status_t cache_pin(void *context, ucs_rcache_t *cache, void *arg,
                              ucs_rcache_region_t *region, uint16_t flags)
{
    const objrdma_md_t *md = context;
    objrdma_memory_t *memory = ucs_container_of(region, objrdma_memory_t, region);

    (void)cache, (void)arg, (void)flags;
    memory->is_cached = true;
    return pin(md, memory, (void *)region->super.start, region->super.end - region->super.start,
               verbs_access(&md->device, UCT_MD_MEM_ACCESS_ALL)) == 0
               ? UCS_OK
               : UCS_ERR_IO_ERROR;
}

static void cache_unpin(void *context, ucs_rcache_t *cache, ucs_rcache_region_t *region)
{
    (void)cache;
    unpin(context, ucs_container_of(region, objrdma_memory_t, region));
}

static void cache_describe(void *context, ucs_rcache_t *cache, ucs_rcache_region_t *region,
                           char *text, size_t size)
{
    (void)context, (void)cache;
    snprintf(text, size, "lkey 0x%x", ucs_container_of(region, objrdma_memory_t, region)->lkey);
}

static bool may_exceed_lock_limit(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};

    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK));
}

/* Idle regions may take half of the locked-memory limit, so that they never crowd out new ones. */
static size_t cache_capacity(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
        may_exceed_lock_limit()) {
        return SIZE_MAX;
    }
    return limit.rlim_cur / 2;
}

ucs_status_t objrdma_memory_cache_open(objrdma_md_t *md, ucs_ternary_auto_value_t mode,
                                       objrdma_fault_t *fault)
{
    static const ucs_rcache_ops_t ops = {
        .mem_reg = cache_pin, .mem_dereg = cache_unpin, .dump_region = cache_describe};

    if (mode == UCS_NO) {
        return UCS_OK;
    }

    const ucs_status_t status =
        objrdma_abi_cache_create(&ops, md, sizeof(objrdma_memory_t), cache_capacity(), &md->cache);
    if (status != UCS_OK && mode == UCS_YES) {
        return objrdma_fault(fault, status,
                             "UCX_OBJRDMA_RCACHE=yes, but the cache cannot be made: %s; check "
                             "that UCX_MEM_EVENTS is on",
                             ucs_status_string(status));
    }
    return UCS_OK;
}

static ucs_status_t register_uncached(const objrdma_md_t *md, void *address, size_t length,
                                      uint64_t flags, uct_mem_h *memh_p, objrdma_fault_t *fault)
{
    const unsigned access = verbs_access(&md->device, flags);
    objrdma_memory_t *memory = calloc(1, sizeof(*memory));

    if (memory == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    int error = pin(md, memory, address, length, access);
    if (error == EFAULT && (access & IBV_ACCESS_LOCAL_WRITE) &&
        (flags & (UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_REMOTE_GET))) {
        /* UCP asks for every right even when it only sends, and constants live in read-only pages.
         */
        error = pin(md, memory, address, length, access & IBV_ACCESS_REMOTE_READ);
    }
    if (error != 0) {
        free(memory);
        return objrdma_fault_call(fault, "ibv_reg_mr", error);
    }
    *memh_p = memory;
    return UCS_OK;
}

ucs_status_t objrdma_memory_register(objrdma_md_t *md, void *address, size_t length, uint64_t flags,
                                     uct_mem_h *memh_p)
{
    ucs_rcache_region_t *region;
    objrdma_fault_t fault;

    /* Cached regions have every right, so they serve only callers that ask for about as much. */
    if (md->cache != NULL && (flags & UCT_MD_MEM_ACCESS_REMOTE_PUT) &&
        (flags & UCT_MD_MEM_ACCESS_REMOTE_GET) &&
        objrdma_abi_cache_get(md->cache, address, length, &region) == UCS_OK) {
        *memh_p = ucs_container_of(region, objrdma_memory_t, region);
        return UCS_OK;
    }

    const ucs_status_t status = register_uncached(md, address, length, flags, memh_p, &fault);
    if (status != UCS_OK) {
        ucs_log((flags & UCT_MD_MEM_FLAG_HIDE_ERRORS) ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_ERROR,
                "objrdma: %s: cannot register %zu bytes at %p: %s",
                objrdma_device_name(&md->device), length, address, fault.text);
    }
    return status;
}

static void on_invalidated(void *completion)
{
    objrdma_complete(completion, UCS_OK);
}

ucs_status_t objrdma_memory_deregister(objrdma_md_t *md, uct_mem_h memh,
                                       uct_completion_t *invalidated)
{
    objrdma_memory_t *memory = memh;

    if (memory->is_cached) {
        if (invalidated != NULL) {
            ucs_rcache_region_invalidate(md->cache, &memory->region, on_invalidated, invalidated);
        }
        ucs_rcache_region_put(md->cache, &memory->region);
        return UCS_OK;
    }

    const ucs_status_t status = unpin(md, memory);
    if (status == UCS_OK) {
        free(memory);
        objrdma_complete(invalidated, UCS_OK);
    }
    return status;
}

void objrdma_memory_pack_key(uct_mem_h memh, void *bytes)
{
    const uint32_t key = htobe32(((const objrdma_memory_t *)memh)->mr->rkey);

    memcpy(bytes, &key, sizeof(key));
}

uct_rkey_t objrdma_memory_unpack_key(const void *bytes)
{
    uint32_t key;

    memcpy(&key, bytes, sizeof(key));
    return be32toh(key);
}
