/*
 * An address gets other pages after it has been registered. Only a device that pins shows stale
 * bytes. On softnic, which follows addresses, the sign is a registration that is not made again.
 */

#include "fixture.h"
#include "object/parties.h"
#include "window/parties.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr size_t BUFFER = 512 * KIB;

/** Calls `use` with a buffer, changes the pages behind it, and calls `use` with it again. */
using use_of_buffer = std::function<void(char *buffer)>;
using change_of_pages = void (*)(const use_of_buffer &use);

static char *map_at(void *address, int flags = 0)
{
    void *pages =
        mmap(address, BUFFER, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

    require(pages != MAP_FAILED, "mmap");
    return static_cast<char *>(pages);
}

static void around(const use_of_buffer &use, const std::function<bool(char *)> &change)
{
    char *buffer = map_at(nullptr);

    use(buffer);
    require(change(buffer), "changing the pages");
    use(buffer);
    munmap(buffer, BUFFER);
}

static void by_munmap(const use_of_buffer &use)
{
    around(use,
           [](char *buffer) { return munmap(buffer, BUFFER) == 0 && map_at(buffer) == buffer; });
}

static void by_mapping_over(const use_of_buffer &use)
{
    around(use, [](char *buffer) { return map_at(buffer, MAP_FIXED) == buffer; });
}

static void by_mremap_shrinking_and_growing(const use_of_buffer &use)
{
    around(use, [](char *buffer) {
        return mremap(buffer, BUFFER, BUFFER / 2, 0) == buffer &&
               mremap(buffer, BUFFER / 2, BUFFER, 0) == buffer;
    });
}

static void by_mremap_onto_it(const use_of_buffer &use)
{
    unsigned major, minor, patch;

    ucp_get_version(&major, &minor, &patch);
    need(minor >= 15, "this UCX does not pass the new address on to the kernel");
    around(use, [](char *buffer) {
        return mremap(map_at(nullptr), BUFFER, BUFFER, MREMAP_MAYMOVE | MREMAP_FIXED, buffer) ==
               buffer;
    });
}

static void by_madvise(const use_of_buffer &use)
{
    around(use, [](char *buffer) {
        return madvise(buffer + BUFFER / 2, BUFFER / 2, MADV_DONTNEED) == 0;
    });
}

/* Beyond the largest threshold of malloc, a block is a mapping of its own. */
static void by_free(const use_of_buffer &use)
{
    constexpr size_t BLOCK = 40 * MIB;
    std::unique_ptr<char[]> block(new char[BLOCK]);
    const auto first = reinterpret_cast<uintptr_t>(block.get());

    use(block.get());
    block.reset();
    block.reset(new char[BLOCK]);
    need(reinterpret_cast<uintptr_t>(block.get()) == first, "malloc chose another address");
    use(block.get());
}

/* The memory is never given back, because malloc may have moved the break beyond it. */
static void by_brk(const use_of_buffer &use)
{
    const auto size = static_cast<intptr_t>(BUFFER) + getpagesize();

    for (int attempt = 0; attempt < 5; ++attempt) {
        auto *start = static_cast<char *>(sbrk(size));

        use(start);
        if (sbrk(0) == start + size) {
            require((brk(start) == 0) && (sbrk(size) == start), "moving the break");
            use(start);
            return;
        }
    }
    need(false, "malloc keeps moving the break");
}

/* While the child lives, a write gives the parent a copy of any page that they share. */
static void by_fork(const use_of_buffer &use)
{
    cleanup undo;

    around(use, [&](char *) {
        const pid_t child = fork();

        if (child == 0) {
            sleep(DEADLINE_MS / 1000);
            _exit(0);
        }
        require(child > 0, "fork");
        undo.add([=] {
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
        });
        return true;
    });
}

static void by_system(const use_of_buffer &use)
{
    const scoped_settings plain_shell({{"PRELOAD", ""}}, "LD_");

    /* NOLINTNEXTLINE(cert-env33-c): the call is what is being tested */
    around(use, [](char *) { return system("exit 0") == 0; });
}

class stale_memory : public path_test
{
protected:
    /** The buffer is the source, and then the sink, of each kind of transfer. */
    static void check_transfers(change_of_pages change, bool registers_again)
    {
        linked_workers both;
        const ucp_region other(both.server, both.client, zeros(BUFFER));
        uint64_t seed = 0;

        change([&](char *buffer) {
            const nic::growth registrations("registrations");
            const nic::growth reads("rdma_read_bytes"), writes("rdma_write_bytes");

            pattern(BUFFER, ++seed).copy(buffer, BUFFER);
            both.put(buffer, other, BUFFER);
            EXPECT_SAME(pattern(BUFFER, seed), other.contents());
            expect_count(registrations, registers_again ? 1 : 0);

            other.write(pattern(BUFFER, ++seed));
            both.get(buffer, other, BUFFER);
            EXPECT_SAME(other.contents(), bytes(buffer, BUFFER));
            expect_count(writes, BUFFER);
            expect_count(reads, BUFFER);

            pattern(BUFFER, ++seed).copy(buffer, BUFFER);
            both.deliver(both.client, buffer, other.data, BUFFER);
            EXPECT_SAME(pattern(BUFFER, seed), other.contents());

            other.write(pattern(BUFFER, ++seed));
            both.deliver(both.server, other.data, buffer, BUFFER);
            EXPECT_SAME(other.contents(), bytes(buffer, BUFFER));
        });
    }

    /** As a request's own buffer, as a pin, and through the client's pooled windows. */
    static void check_objects(change_of_pages change)
    {
        object_pair pair;
        uint64_t seed = 0;

        change([&](char *buffer) {
            const auto memory = windows::range(buffer, BUFFER);
            ucp_objrdma_pin_h pin;

            require_library(ucp_objrdma_client_pin(pair.client.handle, &memory, &pin));
            for (const size_t length : {BUFFER, BUFFER - 1, 10 * KIB}) {
                ask request("key");

                request.length = length;
                (length == BUFFER) ? request.WITH(PIN, pin, pin)
                                   : request.WITH(BUFFER, buffer, buffer);
                pattern(length, ++seed).copy(buffer, length);
                EXPECT_OUTCOME(DONE, pair.client.put(request));
                EXPECT_SAME(pattern(length, seed), pair.store.contents("b/key"));

                pair.store.add("b/key", pattern(length, ++seed));
                EXPECT_OUTCOME(DONE, pair.client.get(request));
                EXPECT_SAME(pattern(length, seed), bytes(buffer, length));
            }
            ucp_objrdma_client_unpin(pin);
        });
    }
};

#define NEVER_STALE(name, registers_again)                                                         \
    TEST_P(stale_memory, is_never_seen_after_##name)                                               \
    {                                                                                              \
        check_transfers(by_##name, registers_again);                                               \
        check_objects(by_##name);                                                                  \
    }

NEVER_STALE(munmap, true)
NEVER_STALE(mapping_over, true)
NEVER_STALE(mremap_shrinking_and_growing, true)
NEVER_STALE(mremap_onto_it, true)
NEVER_STALE(madvise, true)
NEVER_STALE(free, true)
NEVER_STALE(brk, true)
NEVER_STALE(fork, false)
NEVER_STALE(system, false)

TEST_P(stale_memory, is_never_seen_in_a_window_that_stays_open_across_a_fork)
{
    const windows::exporter owner;
    const windows::open_memory memory(owner, zeros(BUFFER));
    windows::importer holder;
    uint64_t seed = 0;

    by_fork([&](char *) {
        memory.write(pattern(BUFFER, ++seed));
        EXPECT_SAME(memory.contents(), holder.fetch(memory.token()));
        EXPECT_OK(holder.write(memory.token(), pattern(BUFFER, ++seed)).status);
        EXPECT_SAME(pattern(BUFFER, seed), memory.contents());
    });
}

ON_BOTH_PATHS(stale_memory);
