#include "md/memory.h"

#include "base/completion.h"
#include "md/cache.h"
#include "md/dead_keys.h"
#include "md/loan.h"
#include "md/room.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

unsigned objrdma_memory_access(const objrdma_device_t *device, uint64_t flags)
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

int objrdma_memory_pin(const objrdma_md_t *md, objrdma_memory_t *memory, void *address,
                       size_t length, unsigned access)
{
    memory->mr = objrdma_reg_avoiding(md->dead_keys, md->pd, address, length, access);
    if (memory->mr == NULL) {
        return errno != 0 ? errno : EIO;
    }
    memory->lkey = memory->mr->lkey;
    return 0;
}

ucs_status_t objrdma_memory_unpin(const objrdma_md_t *md, const objrdma_memory_t *memory)
{
    objrdma_fault_t fault;
    const int error = memory->is_doomed ? objrdma_dead_keys_retire(md->dead_keys, memory->mr)
                                        : objrdma_device_unpin(memory->mr);

    if (error == 0) {
        return UCS_OK;
    }
    objrdma_fault_call(&fault, "ibv_dereg_mr", error);
    ucs_error("objrdma: %s: %s", objrdma_device_name(&md->device), fault.text);
    return fault.status;
}

static ucs_status_t register_uncached(const objrdma_md_t *md, void *address, size_t length,
                                      uint64_t flags, uct_mem_h *memh_p, objrdma_fault_t *fault)
{
    const unsigned access = objrdma_memory_access(&md->device, flags);
    objrdma_memory_t *memory = calloc(1, sizeof(*memory));

    if (memory == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    int error = objrdma_memory_pin(md, memory, address, length, access);
    if (error == EFAULT && (access & IBV_ACCESS_LOCAL_WRITE) &&
        (flags & (UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_REMOTE_GET))) {
        /* UCP asks for every right even when it only sends, and constants live in read-only pages.
         */
        error = objrdma_memory_pin(md, memory, address, length, access & IBV_ACCESS_REMOTE_READ);
    }
    if (error != 0) {
        free(memory);
        return objrdma_fault_call(fault, "ibv_reg_mr", error);
    }
    memory->takes_puts = flags & UCT_MD_MEM_ACCESS_REMOTE_PUT;
    memory->cancels_before = md->num_cancels;
    *memh_p = memory;
    return UCS_OK;
}

static ucs_status_t register_somehow(objrdma_md_t *md, void *address, size_t length, uint64_t flags,
                                     uct_mem_h *memh_p, objrdma_fault_t *fault)
{
    /* Cached regions have every right, so they serve only callers that ask for about as much. */
    if (md->cache != NULL && (flags & UCT_MD_MEM_ACCESS_REMOTE_PUT) &&
        (flags & UCT_MD_MEM_ACCESS_REMOTE_GET)) {
        objrdma_memory_t *memory = objrdma_cache_get(md->cache, address, length);

        if (memory != NULL) {
            *memh_p = memory;
            return UCS_OK;
        }
    }
    return register_uncached(md, address, length, flags, memh_p, fault);
}

static void log_failure(const objrdma_md_t *md, void *address, size_t length, uint64_t flags,
                        const objrdma_fault_t *fault)
{
    ucs_log((flags & UCT_MD_MEM_FLAG_HIDE_ERRORS) ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_ERROR,
            "objrdma: %s: cannot register %zu bytes at %p: %s", objrdma_device_name(&md->device),
            length, address, fault->text);
}

ucs_status_t objrdma_memory_register_outright(objrdma_md_t *md, void *address, size_t length,
                                              uint64_t flags, uct_mem_h *memh_p)
{
    objrdma_fault_t fault;

    ucs_status_t status = register_somehow(md, address, length, flags, memh_p, &fault);
    if (status == UCS_ERR_NO_MEMORY && objrdma_make_room()) {
        status = register_somehow(md, address, length, flags, memh_p, &fault);
    }
    if (status != UCS_OK) {
        log_failure(md, address, length, flags, &fault);
    }
    return status;
}

ucs_status_t objrdma_memory_register(objrdma_md_t *md, void *address, size_t length, uint64_t flags,
                                     uct_mem_h *memh_p)
{
    OBJRDMA_TRY(objrdma_memory_register_outright(md, address, length, flags, memh_p));

    /* Where we cache for transfers, UCP does so only for ucp_mem_map, which asks for every right.
     */
    if (md->makes_loans && (md->cache == NULL || (flags & UCT_MD_MEM_ACCESS_REMOTE_ATOMIC))) {
        objrdma_loan_if_cached(md, address, length, flags, memh_p);
    }
    return UCS_OK;
}

ucs_status_t objrdma_memory_register_dmabuf(objrdma_md_t *md, void *address, size_t length,
                                            uint64_t flags, int fd, size_t offset,
                                            uct_mem_h *memh_p)
{
    objrdma_memory_t *memory = calloc(1, sizeof(*memory));
    objrdma_fault_t fault;

    if (memory == NULL) {
        return UCS_ERR_NO_MEMORY;
    }

    memory->mr = objrdma_reg_dmabuf(md->pd, offset, length, (uintptr_t)address, fd,
                                    objrdma_memory_access(&md->device, flags));
    if (memory->mr == NULL) {
        objrdma_fault_call(&fault, "ibv_reg_dmabuf_mr", errno);
        log_failure(md, address, length, flags, &fault);
        free(memory);
        return fault.status;
    }
    memory->lkey = memory->mr->lkey;
    *memh_p = memory;
    return UCS_OK;
}

ucs_status_t objrdma_memory_deregister(objrdma_md_t *md, uct_mem_h memh,
                                       uct_completion_t *invalidated)
{
    objrdma_memory_t *memory = memh;

    if (memory->is_loan && (memory = objrdma_loan_end(memory)) == NULL) {
        objrdma_complete(invalidated, UCS_OK);
        return UCS_OK;
    }
    if (invalidated != NULL) {
        /* Else a thread that makes room could hold the last reference, and run the completion. */
        objrdma_room_lock();
        memory->is_invalidated = memory->is_doomed = true;
        objrdma_room_unlock();
    }
    if (memory->is_cached) {
        objrdma_cache_put(md->cache, memory, invalidated);
        return UCS_OK;
    }

    if (memory->takes_puts && memory->cancels_before != md->num_cancels) {
        memory->is_doomed = true;
    }

    const ucs_status_t status = objrdma_memory_unpin(md, memory);
    if (status == UCS_OK) {
        free(memory);
        objrdma_complete(invalidated, UCS_OK);
    }
    return status;
}

void objrdma_memory_doom_busy(objrdma_md_t *md)
{
    if (OBJRDMA_ABI_INVALIDATES_RECEIVES) {
        return;
    }
    ++md->num_cancels;
    if (md->cache != NULL) {
        objrdma_cache_doom_busy(md->cache);
    }
}

ucs_status_t objrdma_memory_pack_key(uct_mem_h memh, void *bytes)
{
    OBJRDMA_TRY(objrdma_loan_renew_if_recalled(memh));

    const uint32_t key = htobe32(((const objrdma_memory_t *)memh)->mr->rkey);

    memcpy(bytes, &key, sizeof(key));
    return UCS_OK;
}

uct_rkey_t objrdma_memory_unpack_key(const void *bytes)
{
    uint32_t key;

    memcpy(&key, bytes, sizeof(key));
    return be32toh(key);
}
