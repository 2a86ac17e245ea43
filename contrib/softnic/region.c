/* SPDX-License-Identifier: BSD-3-Clause */

#include "region.h"

#include "address.h"
#include "faults.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ  22
#define MADV_POPULATE_WRITE 23
#endif

#define REMOTE_CHANGES (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define RIGHTS         (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | REMOTE_CHANGES)

enum {
    KEY_TAG_BITS = 8,
    RECORDS_PER_MAPPING = 1024
};

typedef struct {
    struct ibv_mr mr;
    sn_link_t link; /* in its context, or among the spare regions */
    sn_shared_mr_t *shared;
    uint64_t pinned;
    bool was_moved;
    struct iovec dmabuf_mapping;
} region_t;

void *__asan_region_is_poisoned(void *start, size_t size) __attribute__((weak));

void sn_buffer_check(const struct iovec *buffer)
{
    if (__asan_region_is_poisoned && __asan_region_is_poisoned(buffer->iov_base, buffer->iov_len)) {
        sn_violation("the posted buffer %p of %zu bytes is freed or too small", buffer->iov_base,
                     buffer->iov_len);
    }
}

struct ibv_pd *sn_pd_new(sn_context_t *context, bool internal)
{
    sn_pd_t *pd = malloc(sizeof(*pd));

    if (!pd) {
        return NULL;
    }
    *pd = (sn_pd_t){.pd = {&context->verbs.context, sn_fabric_serial()}, .internal = internal};
    context->children++;
    sn_gauge_add(&sn_counters.pds, !internal);
    return &pd->pd;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    SN_LOCK_SCOPE();
    int error = sn_context_call(context, "ibv_alloc_pd", 0);

    return error ? sn_fail_null(error) : sn_pd_new(sn_context(context), false);
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    SN_LOCK_SCOPE();

    if (sn_is_inherited(pd->context)) {
        return 0;
    }
    if (sn_pd(pd)->users > 0 || sn_pd(pd)->internal) {
        return sn_verbs_result(EBUSY);
    }
    sn_context(pd->context)->children--;
    sn_gauge_add(&sn_counters.pds, -1);
    free(sn_pd(pd));
    return 0;
}

static uint64_t page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

static bool may_lock_any_amount(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {0};

    return syscall(SYS_capget, &header, data) == 0 &&
           (data[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK));
}

static int check_memlock(uint64_t bytes)
{
    uint64_t limit = sn_settings.memlock;
    struct rlimit rlimit;

    if (limit == SN_UNSET && !may_lock_any_amount() && getrlimit(RLIMIT_MEMLOCK, &rlimit) == 0) {
        limit = rlimit.rlim_cur;
    }
    if (limit == 0) {
        return EPERM;
    }
    return bytes > limit || (uint64_t)sn_counters.registered_bytes.value > limit - bytes ? ENOMEM
                                                                                         : 0;
}

/* Faults the pages in, as pinning does, and so finds holes and read-only pages. */
static int touch_pages(uint64_t start, uint64_t length, bool writable)
{
    int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

    if (syscall(SYS_madvise, start, 0, advice) != 0) {
        advice = MADV_NORMAL; /* before Linux 5.14, only holes can be found */
    }
    return syscall(SYS_madvise, start, length, advice) == 0 ? 0 : EFAULT;
}

static int check_region(uint64_t address, size_t length, uint64_t iova, unsigned access)
{
    const unsigned known =
        RIGHTS | IBV_ACCESS_MW_BIND | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE;

    if (access & (IBV_ACCESS_ON_DEMAND | IBV_ACCESS_ZERO_BASED)) {
        return EOPNOTSUPP;
    }
    if ((access & ~known) || ((access & REMOTE_CHANGES) && !(access & IBV_ACCESS_LOCAL_WRITE)) ||
        length == 0 || length > INT64_MAX || address + length + page_size() < address ||
        (address ^ iova) % page_size() != 0) {
        return EINVAL;
    }
    return 0;
}

/* Records are never freed, so they stay off the heap, whose size tests watch for leaks. */
static region_t *next_record(void)
{
    static region_t *records;
    static unsigned used = RECORDS_PER_MAPPING;

    if (used == RECORDS_PER_MAPPING) {
        void *more = mmap(NULL, RECORDS_PER_MAPPING * sizeof(*records), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (more == MAP_FAILED) {
            return NULL;
        }
        records = more;
        used = 0;
    }
    region_t *region = &records[used];
    region->shared = sn_entry_new(SN_TABLE_REGIONS, sn_self.index, region);
    used += region->shared != NULL;
    return region->shared ? region : NULL;
}

/* A region keeps its table entry when it is deregistered, so that its key is the next one issued.
 */
static region_t *take_region(void)
{
    if (sn_self.spare_regions.last) {
        region_t *spare = SN_CONTAINER(sn_self.spare_regions.last, region_t, link);
        sn_list_remove(&sn_self.spare_regions, &spare->link);
        return spare;
    }
    return next_record();
}

static region_t *open_region(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
                             unsigned access)
{
    region_t *region = take_region();

    if (!region) {
        return sn_fail_null(ENOMEM);
    }
    sn_shared_mr_t *shared = region->shared;
    SN_SHARED_SCOPE(&shared->entry.lock);
    uint8_t tag = sn_is_iwarp() ? shared->entry.generation++ : 0;

    shared->key = shared->entry.index << KEY_TAG_BITS | tag;
    shared->pd = pd->handle;
    shared->access = access;
    shared->address = (uintptr_t)address;
    shared->iova = sn_is_iwarp() ? shared->address : iova;
    shared->length = length;
    shared->live = true;

    *region = (region_t){
        .mr = {pd->context, pd, address, length, shared->entry.index, shared->key, shared->key},
        .shared = shared,
    };
    sn_list_append(&sn_context(pd->context)->regions, &region->link);
    sn_pd(pd)->users++;
    sn_counters.registrations++;
    sn_gauge_add(&sn_counters.mrs, 1);
    return region;
}

/* Finds what pinning these bytes costs, or why they cannot be pinned. */
static int check_pages(const void *address, size_t length, uint64_t iova, unsigned access,
                       uint64_t *pinned)
{
    uint64_t start = (uintptr_t)address - (uintptr_t)address % page_size();
    int error;

    *pinned = sn_round_up((uintptr_t)address + length, page_size()) - start;
    if ((error = check_region((uintptr_t)address, length, iova, access)) != 0 ||
        (error = check_memlock(*pinned)) != 0) {
        return error;
    }
    return touch_pages(start, *pinned, access & IBV_ACCESS_LOCAL_WRITE);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned int access)
{
    SN_LOCK_SCOPE();
    uint64_t pinned;
    int error;

    if ((error = sn_context_call(pd->context, "ibv_reg_mr", length)) != 0 ||
        (error = check_pages(addr, length, iova, access, &pinned)) != 0) {
        return sn_fail_null(error);
    }
    region_t *region = open_region(pd, addr, length, iova, access);
    if (!region) {
        return NULL;
    }
    region->pinned = pinned;
    sn_gauge_add(&sn_counters.registered_bytes, (int64_t)pinned);
    return &region->mr;
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                               int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

static int check_dmabuf(uint64_t offset, size_t length, uint64_t iova, int fd, unsigned access)
{
    struct stat status;

    if (!sn_is_mlx5() || !sn_settings.dmabuf) {
        return EOPNOTSUPP;
    }
    if (fstat(fd, &status) != 0) {
        return EBADF;
    }
    if ((access & ~(RIGHTS | IBV_ACCESS_RELAXED_ORDERING)) || offset > (uint64_t)status.st_size ||
        length > status.st_size - offset) {
        return EINVAL;
    }
    return check_region(offset, length, iova, access);
}

/* A memfd stands in for the dma-buf. Our own mapping of it is what peers copy to. */
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access)
{
    SN_LOCK_SCOPE();
    size_t skipped = offset % page_size();
    int error = check_dmabuf(offset, length, iova, fd, access);

    if (error || (error = sn_context_call(pd->context, "ibv_reg_mr", length)) != 0) {
        return sn_fail_null(error);
    }
    char *mapping = mmap(NULL, skipped + length, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
                         (off_t)(offset - skipped));
    if (mapping == MAP_FAILED) {
        return sn_fail_null(EINVAL);
    }
    region_t *region = open_region(pd, mapping + skipped, length, iova, access);
    if (!region) {
        munmap(mapping, skipped + length);
        return sn_fail_null(ENOMEM);
    }
    region->dmabuf_mapping = (struct iovec){mapping, skipped + length};
    region->mr.addr = (void *)(uintptr_t)offset;
    return &region->mr;
}

static void revoke_region(region_t *region)
{
    /* First the mark, so that a long transfer cannot keep the lock from us; then wait for it. */
    region->shared->live = false;
    SN_SHARED_SCOPE(&region->shared->entry.lock);
}

void sn_regions_revoke(sn_context_t *context)
{
    SN_LIST_FOR_EACH(link, &context->regions) {
        revoke_region(SN_CONTAINER(link, region_t, link));
    }
}

/* Only a move to no more pages, which is when mlx5 keeps the key. A failure revokes the region. */
int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
                 int access)
{
    SN_LOCK_SCOPE();
    region_t *region = SN_CONTAINER(mr, region_t, mr);
    sn_shared_mr_t *shared = region->shared;
    uint64_t pinned = 0;
    int error = sn_context_call(mr->context, "ibv_reg_mr", length);

    (void)pd;
    revoke_region(region);
    if (!error) {
        error = check_pages(addr, length, (uintptr_t)addr, shared->access, &pinned);
    }
    if (!error && (!sn_is_mlx5() || flags != IBV_REREG_MR_CHANGE_TRANSLATION || access != 0 ||
                   pinned > region->pinned)) {
        error = EOPNOTSUPP;
    }
    if (error) {
        errno = error;
        return IBV_REREG_MR_ERR_CMD;
    }
    SN_SHARED_SCOPE(&shared->entry.lock);
    shared->address = shared->iova = (uintptr_t)addr;
    shared->length = length;
    shared->live = true;
    mr->addr = addr;
    mr->length = length;
    sn_gauge_add(&sn_counters.registered_bytes, (int64_t)pinned - (int64_t)region->pinned);
    sn_gauge_add(&sn_counters.moved_mrs, !region->was_moved);
    region->pinned = pinned;
    region->was_moved = true;
    return 0;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    SN_LOCK_SCOPE();
    region_t *region = SN_CONTAINER(mr, region_t, mr);

    if (!mr->context) {
        sn_violation("ibv_dereg_mr is called twice on one region");
        return sn_verbs_result(EINVAL);
    }
    if (sn_is_inherited(mr->context)) {
        return 0;
    }
    int error = sn_fault_named_call("ibv_dereg_mr", sn_context(mr->context)->device);
    if (error) {
        return sn_verbs_result(error);
    }
    revoke_region(region);
    if (region->dmabuf_mapping.iov_base) {
        munmap(region->dmabuf_mapping.iov_base, region->dmabuf_mapping.iov_len);
    }
    sn_pd(mr->pd)->users--;
    sn_gauge_add(&sn_counters.mrs, -1);
    sn_gauge_add(&sn_counters.moved_mrs, -region->was_moved);
    sn_gauge_add(&sn_counters.registered_bytes, -(int64_t)region->pinned);
    sn_list_remove(&sn_context(mr->context)->regions, &region->link);
    sn_list_append(&sn_self.spare_regions, &region->link);
    memset(mr, 0, sizeof(*mr));
    return 0;
}

sn_shared_mr_t *sn_region_of(uint32_t key)
{
    return sn_entry_at(SN_TABLE_REGIONS, key >> KEY_TAG_BITS);
}

bool sn_region_translate(const sn_shared_mr_t *region, uint32_t pd, uint32_t key, uint64_t iova,
                         uint64_t length, unsigned access, struct iovec *range)
{
    if (!region || !region->live || region->key != key || region->pd != pd ||
        (region->access & access) != access) {
        return false;
    }
    uint64_t offset = iova - region->iova;
    if (offset > region->length || length > region->length - offset) {
        return false;
    }
    *range = (struct iovec){(void *)(uintptr_t)(region->address + offset), length};
    return true;
}
