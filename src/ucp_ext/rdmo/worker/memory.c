/* The two ways to a client's memory: this process's own addresses, and puts and gets. */
#include "rdmo/worker/worker.h"

#include <string.h>

static bool has_advanced(const rdmo_pointer_t *pointer)
{
    return pointer->value != pointer->loaded;
}

static void load_local(rdmo_owner_t *owner)
{
    for (unsigned i = 0; i < owner->round.num_pointers; ++i) {
        rdmo_pointer_t *pointer = &owner->round.pointers[i];

        pointer->value = pointer->loaded =
            __atomic_load_n((uint64_t *)(uintptr_t)pointer->address, __ATOMIC_ACQUIRE);
    }
}

static void write_local(rdmo_owner_t *owner, const rdmo_region_t *region, uint64_t address,
                        const void *data, size_t length, ucp_mem_h memh)
{
    (void)owner, (void)region, (void)memh;
    memcpy((void *)(uintptr_t)address, data, length);
}

static void write_back_local(rdmo_owner_t *owner)
{
    for (unsigned i = 0; i < owner->round.num_pointers; ++i) {
        rdmo_pointer_t *pointer = &owner->round.pointers[i];
        uint64_t expected = pointer->loaded;

        /* The release lets a reader of the pointer see the records that it covers. */
        pointer->has_moved =
            has_advanced(pointer) &&
            !__atomic_compare_exchange_n((uint64_t *)(uintptr_t)pointer->address, &expected,
                                         pointer->value, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    }
}

const rdmo_memory_t rdmo_local_memory = {
    .load_pointers = load_local, .write = write_local, .write_back_pointers = write_back_local};

typedef struct {
    uint64_t words[RDMO_ROUND_POINTERS];
    uint8_t bytes[RDMO_ROUND_BYTES + RDMO_PAYLOAD_MAX];
} staging_t;

static staging_t *staging_of(const rdmo_owner_t *owner)
{
    return (staging_t *)owner->staging.bytes;
}

bool rdmo_remote_memory_reserve(rdmo_owner_t *owner)
{
    return rdmo_buffer_reserve(&owner->worker->rma, &owner->staging, sizeof(staging_t));
}

static void get(rdmo_owner_t *owner, const rdmo_region_t *region, uint64_t address, void *to,
                size_t length)
{
    owner->in_use = region->remote;
    rdmo_io_get(&owner->io, region->remote, address - region->address, to, length,
                owner->staging.memh);
}

static void put(rdmo_owner_t *owner, const rdmo_region_t *region, uint64_t address,
                const void *from, size_t length, ucp_mem_h memh)
{
    owner->in_use = region->remote;
    owner->has_unflushed_puts = true;
    rdmo_io_put(&owner->io, region->remote, address - region->address, from, length, memh);
}

static void flush_puts(rdmo_owner_t *owner)
{
    if (owner->has_unflushed_puts) {
        owner->has_unflushed_puts = false;
        rdmo_io_flush(&owner->io, owner->in_use);
    }
}

void rdmo_remote_memory_probe(rdmo_owner_t *owner, const rdmo_region_t *region)
{
    get(owner, region, region->address, staging_of(owner)->bytes, 1);
}

static void get_pointer(rdmo_owner_t *owner, unsigned index)
{
    const rdmo_pointer_t *pointer = &owner->round.pointers[index];

    get(owner, pointer->region, pointer->address, &staging_of(owner)->words[index],
        sizeof(uint64_t));
}

static void load_remote(rdmo_owner_t *owner)
{
    for (unsigned i = 0; i < owner->round.num_pointers; ++i) {
        get_pointer(owner, i);
    }
}

static void cache_remote(rdmo_owner_t *owner)
{
    for (unsigned i = 0; i < owner->round.num_pointers; ++i) {
        owner->round.pointers[i].value = owner->round.pointers[i].loaded =
            staging_of(owner)->words[i];
    }
}

static void put_run(rdmo_owner_t *owner)
{
    rdmo_run_t *run = &owner->run;

    if (run->length > 0) {
        put(owner, run->region, run->address, staging_of(owner)->bytes + run->start, run->length,
            owner->staging.memh);
    }
    *run = (rdmo_run_t){.start = run->start + run->length};
}

static void write_remote(rdmo_owner_t *owner, const rdmo_region_t *region, uint64_t address,
                         const void *data, size_t length, ucp_mem_h memh)
{
    rdmo_run_t *run = &owner->run;

    if (length == 0) {
        return;
    }
    if (memh != NULL) {
        put_run(owner);
        put(owner, region, address, data, length, memh);
        return;
    }
    if ((run->region != region) || (run->address + run->length != address)) {
        put_run(owner);
        run->region = region;
        run->address = address;
    }
    memcpy(staging_of(owner)->bytes + run->start + run->length, data, length);
    run->length += length;
}

/* Windows take no atomics, so each pointer is read once more, as late as can be. */
static void end_remote_writes(rdmo_owner_t *owner)
{
    put_run(owner);
    owner->run.start = 0;
    for (unsigned i = 0; i < owner->round.num_pointers; ++i) {
        if (has_advanced(&owner->round.pointers[i])) {
            get_pointer(owner, i);
        }
    }
    flush_puts(owner);
}

static void write_back_remote(rdmo_owner_t *owner)
{
    for (unsigned i = 0; i < owner->round.num_pointers; ++i) {
        rdmo_pointer_t *pointer = &owner->round.pointers[i];
        uint64_t *word = &staging_of(owner)->words[i];

        pointer->has_moved = *word != pointer->loaded;
        if (has_advanced(pointer) && !pointer->has_moved) {
            *word = pointer->value;
            put(owner, pointer->region, pointer->address, word, sizeof(*word), owner->staging.memh);
        }
    }
    flush_puts(owner);
}

const rdmo_memory_t rdmo_remote_memory = {.load_pointers = load_remote,
                                          .cache_pointers = cache_remote,
                                          .write = write_remote,
                                          .end_writes = end_remote_writes,
                                          .write_back_pointers = write_back_remote};
