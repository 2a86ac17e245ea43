/* An ordinary user's 8 MiB, which both ends share here, since they are in one process. */

#include "fixture.h"
#include "object/parties.h"
#include "window/parties.h"

#include <algorithm>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucs/memory/rcache.h>
#include <unistd.h>

/* For this thread and those that it starts. softnic's fabric could not be used by another user. */
static void allow_any_locking(bool is_allowed)
{
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
    __user_cap_data_struct &set = sets[CAP_TO_INDEX(CAP_IPC_LOCK)];

    require(syscall(SYS_capget, &header, sets) == 0, "capget");
    set.effective = set.permitted & ~(is_allowed ? 0U : CAP_TO_MASK(CAP_IPC_LOCK));
    require(syscall(SYS_capset, &header, sets) == 0, "capset");
}

/** An idle entry of UCP's cache. */
struct cache_entry {
    explicit cache_entry(const mapping &memory)
    {
        unsigned major, minor, patch;

        ucp_get_version(&major, &minor, &patch);
        need(minor == UCP_API_MINOR, "this program knows the cache entries of another UCX");
        region.super = {uintptr_t(memory.data), uintptr_t(memory.data + memory.size)};
        region.prot = PROT_READ | PROT_WRITE;
        region.flags = UCS_RCACHE_REGION_FLAG_PGTABLE | UCS_RCACHE_REGION_FLAG_REGISTERED;
        region.refcount = 1;
        ucs_list_head_init(&region.comp_list);
    }

    ucs_rcache_region_t region = {};
    uct_mem_h memh = nullptr;
};

/** Whether a registration whose handle is stored at `memh_p` makes room for another as large. */
static bool gives_way(const mapping &memory, uct_mem_h *memh_p, const settings &values = {})
{
    const domain device(test_device(), values);
    const mapping other(zeros(memory.size));
    const unsigned flags = UCT_MD_MEM_ACCESS_ALL | UCT_MD_MEM_FLAG_HIDE_ERRORS;
    uct_mem_h second;

    require_ok(uct_md_mem_reg(device.md, memory.data, memory.size, flags, memh_p), "registering");
    const bool fits = uct_md_mem_reg(device.md, other.data, other.size, flags, &second) == UCS_OK;
    if (fits) {
        EXPECT_OK(uct_md_mem_dereg(device.md, second));
    }
    EXPECT_OK(uct_md_mem_dereg(device.md, *memh_p));
    return fits;
}

class locked_memory : public path_test
{
protected:
    static constexpr size_t LIMIT = 8 * MIB;
    static constexpr uid_t NOBODY = 65534;

    void SetUp() override
    {
        path_test::SetUp();
        need_locked_memory(LIMIT);
        linked_workers().close(false); /* loads what another user may not be allowed to read */

        rlimit usual = {};
        getrlimit(RLIMIT_MEMLOCK, &usual);
        const rlimit low = {std::min<rlim_t>(LIMIT, usual.rlim_max), usual.rlim_max};
        require(setrlimit(RLIMIT_MEMLOCK, &low) == 0, "lowering the limit");
        m_undo.add([=] { setrlimit(RLIMIT_MEMLOCK, &usual); });

        if (nic::is_soft()) {
            nic::set("MEMLOCK", "8M");
            allow_any_locking(false);
            m_undo.add([] { allow_any_locking(true); });
        } else if (geteuid() == 0) {
            require(seteuid(NOBODY) == 0, "becoming an ordinary user");
            m_undo.add([] { require(seteuid(0) == 0, "becoming root again"); });
            prctl(PR_SET_DUMPABLE, 1); /* else /proc/self stays root's */
        }
    }

    static void expect_limit_named()
    {
        EXPECT_GT(logged::errors({"locked-memory limit", "'ulimit -l' is"}), 0U);
        logged::errors(); /* UCP adds its own lines */
    }

    /** Leaves the caches with all the room that is left, but for less than a page or two. */
    static void fill_the_cache(const linked_workers &both, std::deque<mapping> &buffers)
    {
        const auto pinned = [] {
            return nic::is_soft() ? nic::counter("registered_bytes")
                                  : process_status("VmPin") * int64_t(KIB);
        };
        const mapping &rest =
            buffers.emplace_back(zeros(LIMIT - pinned() - 2 * size_t(getpagesize())));

        require_ok(ucp_mem_unmap(both.client.context, both.client.map(rest.data, rest.size)),
                   "ucp_mem_unmap");
    }

private:
    cleanup m_undo;
};

TEST_P(locked_memory, messages_puts_and_gets_work_from_more_buffers_than_fit)
{
    linked_workers both;
    const ucp_region target(both.server, both.client, zeros(MIB));
    std::deque<mapping> buffers;

    for (const size_t length : {size_t(8), 20 * KIB, MIB, MIB, MIB, MIB, MIB, MIB}) {
        const mapping &source = buffers.emplace_back(pattern(length, buffers.size()));
        const mapping &sink = buffers.emplace_back(zeros(length));

        both.deliver(both.client, source.data, sink.data, length);
        EXPECT_SAME(source.contents(), sink.contents());
        sink.write(zeros(length));
        both.put(source.data, target, length);
        both.get(sink.data, target, length);
        EXPECT_SAME(source.contents(), sink.contents());
    }

    /* These were unpinned meanwhile. */
    both.deliver(both.server, buffers[4].data, buffers[7].data, MIB);
    EXPECT_SAME(buffers[4].contents(), buffers[7].contents());
}

TEST_P(locked_memory, a_full_cache_gives_way_to_new_workers_and_windows_but_keeps_what_is_in_use)
{
    std::deque<mapping> buffers;
    linked_workers both;
    const ucp_region target(both.server, both.client, pattern(100 * KIB));
    bytes seen = zeros(target.size);

    require_ok(both.client.flush(), "connecting");
    fill_the_cache(both, buffers);
    {
        node_pair newcomers;
        EXPECT_WORKS(newcomers);
    }

    const windows::exporter owner;
    fill_the_cache(both, buffers);
    const windows::open_memory memory(owner, zeros(MIB));

    both.get(seen.data(), target, seen.size());
    EXPECT_SAME(target.contents(), seen);
}

TEST_P(locked_memory, an_idle_handle_still_gives_way_after_a_forced_close)
{
    node_pair pair;
    const mapping idle(zeros(3 * MIB));
    const auto entry = std::make_unique<cache_entry>(idle);

    ASSERT_OK(uct_md_mem_reg(pair.sender.memory->md, idle.data, idle.size, UCT_MD_MEM_ACCESS_ALL,
                             &entry->memh));
    EXPECT_OK(uct_ep_flush(pair.ep.ep, UCT_FLUSH_FLAG_CANCEL, nullptr));
    EXPECT_NO_THROW(region(pair.sender.memory, zeros(4 * MIB)).deregister());
    EXPECT_OK(uct_md_mem_dereg(pair.sender.memory->md, entry->memh));
}

/* What a thread sees that finds an entry just as another unpins it. */
TEST_P(locked_memory, a_handle_that_was_unpinned_as_idle_still_works)
{
    node_pair pair;
    const mapping source(pattern(3 * MIB));
    const region target(pair.receiver.memory, zeros(64 * KIB));
    const auto entry = std::make_unique<cache_entry>(source);

    ASSERT_OK(uct_md_mem_reg(pair.sender.memory->md, source.data, source.size,
                             UCT_MD_MEM_ACCESS_ALL, &entry->memh));
    region(pair.sender.memory, zeros(4 * MIB)).deregister();

    entry->region.refcount = 2;
    EXPECT_OK(pair.ep.run_and_flush(
        {op::put_zcopy, {{source.data, target.size, entry->memh, 0, 1}}, target.remote()}));
    EXPECT_SAME(source.contents().substr(0, target.size), target.contents());
    EXPECT_OK(uct_md_mem_dereg(pair.sender.memory->md, entry->memh));
}

TEST_P(locked_memory, a_uct_program_keeps_zero_copy_messages)
{
    const node self;

    EXPECT_TRUE(self.attr.cap.flags & UCT_IFACE_FLAG_AM_ZCOPY);
}

TEST_P(locked_memory, reclaiming_can_be_turned_off)
{
    const mapping memory(zeros(5 * MIB));
    const auto entry = std::make_unique<cache_entry>(memory);

    EXPECT_TRUE(gives_way(memory, &entry->memh));
    EXPECT_FALSE(gives_way(memory, &entry->memh, {{"RECLAIM", "n"}}));
}

TEST_P(locked_memory, a_handle_that_only_lies_near_an_entry_or_its_copy_stays_pinned)
{
    const mapping memory(zeros(5 * MIB));
    std::vector<std::unique_ptr<cache_entry>> entries(256);

    for (auto &entry : entries) {
        entry = std::make_unique<cache_entry>(memory);
    }
    const auto copy = std::make_unique<cache_entry>(*entries[0]);
    EXPECT_FALSE(gives_way(memory, &copy->memh));

    const auto before = std::adjacent_find(entries.begin(), entries.end(), [](auto &a, auto &b) {
        return uintptr_t(b.get()) - uintptr_t(a.get()) < 512;
    });
    need(before != entries.end(), "the allocator keeps its blocks far apart");
    cache_entry &neighbour = **(before + 1);
    neighbour.region = {};
    EXPECT_FALSE(gives_way(memory, &neighbour.memh));
}

TEST_P(locked_memory, objects_of_any_size_come_back_identical)
{
    const auto default_staging = [](uint64_t field) {
        return [=](auto &params) { params.field_mask &= ~field; };
    };
    const object_server server(default_staging(UCP_OBJRDMA_SERVER_FIELD_STAGING_SIZE));
    const object_client client(server.address,
                               default_staging(UCP_OBJRDMA_CLIENT_FIELD_STAGING_SIZE));

    for (const size_t size : {size_t(100), MIB, 3 * MIB, LIMIT + MIB}) {
        EXPECT_EQ("", client.round_trip("key", size)) << size;
    }
}

TEST_P(locked_memory, a_registration_that_cannot_fit_names_the_limit)
{
    linked_workers both;
    const mapping large(zeros(LIMIT + MIB));

    EXPECT_THROW(ucp_region(both.server, both.client, large.contents()), std::runtime_error);
    expect_limit_named();

    const windows::exporter owner;
    const auto range = windows::range(large.data, large.size);
    ucp_objrdma_window_h window;
    EXPECT_REFUSED(UCS_ERR_NO_MEMORY, "locked-memory limit ('ulimit -l' is",
                   ucp_objrdma_window_open(owner.handle, &range, &window));

    bytes sink = zeros(5);
    both.deliver(both.client, "works", sink.data(), sink.size());
    EXPECT_EQ("works", sink);
}

TEST_P(locked_memory, a_message_beyond_the_limit_arrives)
{
    const mapping source(pattern(LIMIT + MIB)), sink(zeros(LIMIT + MIB));
    linked_workers both;

    both.deliver(both.client, source.data, sink.data, source.size);
    EXPECT_SAME(source.contents(), sink.contents());
    logged::errors({"regist"}); /* UCP may complain before it copies */
}

TEST_P(locked_memory, a_put_beyond_the_limit_names_it)
{
    const mapping source(zeros(LIMIT + MIB));

    {
        linked_workers both;
        const ucp_region target(both.server, both.client, zeros(KIB));

        EXPECT_THROW(both.put(source.data, target, source.size), std::runtime_error);
    }
    expect_limit_named(); /* UCP 1.13 also says that it has lost the request */
}

ON_BOTH_PATHS(locked_memory);
