#include "md/loan.h"

#include "md/room.h"

#include <linux/membarrier.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucm/api/ucm.h>
#include <ucs/sys/math.h>
#include <unistd.h>

enum {
    ENTRY_WORDS = 128, /* UCP's entry is a region, a few fields, and up to 64 handles */
    REGION_WORDS = sizeof(ucs_rcache_region_t) / sizeof(uintptr_t)
};

typedef struct {
    objrdma_memory_t handle;
    objrdma_memory_t *backing; /* NULL while it is recalled */
    objrdma_md_t *md;
    uint64_t flags;
    const ucs_rcache_region_t *entry; /* UCS frees it only after the loan has ended */
} loan_t;

static ucs_list_link_t loans = UCS_LIST_INITIALIZER(&loans, &loans);

/* The kernel does the reading, because what precedes another caller's variable may be unmapped. */
static size_t read_words_before(const void *end, uintptr_t words[ENTRY_WORDS])
{
    const size_t in_page = (uintptr_t)end % getpagesize() / sizeof(*words);
    const size_t tries[] = {ENTRY_WORDS, ucs_min(in_page, (size_t)ENTRY_WORDS)};

    for (size_t i = 0; i < sizeof(tries) / sizeof(tries[0]); ++i) {
        const size_t size = tries[i] * sizeof(*words);
        const struct iovec to = {words, size};
        const struct iovec from = {(char *)end - size, size};

        if (syscall(SYS_process_vm_readv, getpid(), &to, 1L, &from, 1L, 0L) == (long)size) {
            return tries[i];
        }
    }
    return 0;
}

/* A copy of an entry has a list that leads elsewhere, and a neighbour ends before `memh_p`. */
static bool encloses(const ucs_rcache_region_t *entry, const ucs_rcache_region_t *contents,
                     const uct_mem_h *memh_p)
{
    return contents->comp_list.next == &entry->comp_list &&
           contents->comp_list.prev == &entry->comp_list &&
           (uintptr_t)(memh_p + 1) - (uintptr_t)entry <= malloc_usable_size((void *)entry);
}

/* An entry starts with the public ucs_rcache_region_t. Only the distance to it is UCP's secret. */
static const ucs_rcache_region_t *find_entry(const uct_mem_h *memh_p, uintptr_t start,
                                             uintptr_t end)
{
    uintptr_t words[ENTRY_WORDS];
    const size_t count = read_words_before(memh_p, words);

    for (size_t back = REGION_WORDS; back <= count; ++back) {
        ucs_rcache_region_t region;

        __builtin_memcpy(&region, &words[count - back], sizeof(region));
        if (region.super.start == start && region.super.end == end &&
            region.prot == (PROT_READ | PROT_WRITE) && region.refcount > 0 &&
            (region.flags | UCS_RCACHE_REGION_FLAG_REGISTERED) ==
                (UCS_RCACHE_REGION_FLAG_PGTABLE | UCS_RCACHE_REGION_FLAG_REGISTERED)) {
            const ucs_rcache_region_t *entry = (const ucs_rcache_region_t *)(memh_p - back);

            return encloses(entry, &region, memh_p) ? entry : NULL;
        }
    }
    return NULL;
}

static void back_with(loan_t *loan, objrdma_memory_t *backing)
{
    loan->backing = backing;
    loan->handle.mr = backing->mr;
    loan->handle.lkey = backing->lkey;
    loan->handle.is_recalled = false;
}

void objrdma_loan_if_cached(objrdma_md_t *md, void *address, size_t length, uint64_t flags,
                            uct_mem_h *memh_p)
{
    const ucs_rcache_region_t *entry =
        find_entry(memh_p, (uintptr_t)address, (uintptr_t)address + length);

    /* The plain handle works too. It only does not give way. */
    loan_t *loan = entry != NULL ? malloc(sizeof(*loan)) : NULL;
    if (loan == NULL) {
        return;
    }

    *loan = (loan_t){.handle.is_loan = true, .md = md, .flags = flags, .entry = entry};
    back_with(loan, *memh_p);
    *memh_p = &loan->handle;

    objrdma_room_lock();
    ucs_list_add_tail(&loans, &loan->handle.node);
    objrdma_room_unlock();
}

objrdma_memory_t *objrdma_loan_end(objrdma_memory_t *handle)
{
    loan_t *loan = ucs_container_of(handle, loan_t, handle);

    objrdma_room_lock();
    ucs_list_del(&handle->node);
    objrdma_room_unlock();

    objrdma_memory_t *backing = loan->backing;
    free(loan);
    return backing;
}

static bool is_idle(const loan_t *loan)
{
    return !objrdma_cache_entry_is_held(loan->entry) &&
           (__atomic_load_n(&loan->entry->flags, __ATOMIC_ACQUIRE) &
            UCS_RCACHE_REGION_FLAG_REGISTERED) &&
           !loan->backing->is_invalidated;
}

/* UCP counts references without a fence, so this puts one into every thread. */
static bool fence_all_threads(void)
{
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
           syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

static void recall(loan_t *loan)
{
    /*
     * This makes the cache forget the entry, so that the next use registers afresh. Where that
     * could free it under another thread's look-up, the entry stays, and the next use renews.
     */
    if (OBJRDMA_ABI_DEFERS_UNMAP_EVENTS) {
        const ucs_pgt_region_t *range = &loan->entry->super;

        ucm_vm_munmap((void *)range->start, range->end - range->start);
    }
    (void)objrdma_memory_deregister(loan->md, loan->backing, NULL);
    loan->backing = NULL;
}

/* A thread that takes a reference meanwhile either shows it to us, or sees the mark and renews. */
bool objrdma_loans_recall_idle(void)
{
    bool has_marked = false;
    bool has_recalled = false;
    loan_t *loan;

    ucs_list_for_each(loan, &loans, handle.node) {
        if (loan->backing != NULL && is_idle(loan)) {
            loan->handle.is_recalled = has_marked = true;
        }
    }

    const bool is_fenced = has_marked && fence_all_threads();
    ucs_list_for_each(loan, &loans, handle.node) {
        if (loan->backing == NULL || !loan->handle.is_recalled) {
            continue;
        }
        if (is_fenced && is_idle(loan)) {
            recall(loan);
            has_recalled = true;
        } else {
            loan->handle.is_recalled = false;
        }
    }
    return has_recalled;
}

ucs_status_t objrdma_loan_renew(objrdma_memory_t *handle)
{
    loan_t *loan = ucs_container_of(handle, loan_t, handle);
    const ucs_pgt_region_t *range = &loan->entry->super;
    ucs_status_t status = UCS_OK;
    uct_mem_h backing;

    objrdma_room_lock();
    if (loan->backing == NULL) {
        status = objrdma_memory_register_outright(loan->md, (void *)range->start,
                                                  range->end - range->start, loan->flags, &backing);
        if (status == UCS_OK) {
            back_with(loan, backing);
        }
    }
    objrdma_room_unlock();
    return status;
}
