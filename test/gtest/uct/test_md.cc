/* Finding devices, choosing their addresses, and registering memory. */

#include "common/test.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

using devices = checked_test;
using source_address = checked_test;
using registration = checked_test;

static bool lists(const std::string &device, const settings &values = {})
{
    std::vector<std::string> all = list_devices(values);

    return std::count(all.begin(), all.end(), device) == 1;
}

/** Spoils softnic1, which must then be left out with its reason while softnic0 works. */
static void expect_skipped(const std::function<void()> &spoil, const std::string &reason)
{
    need_softnic();
    node_options other = need_other_device().with("SOURCE_ADDRESS", "127.0.0.1,127.0.0.2");

    spoil();
    EXPECT_EQ(std::vector<std::string>{test_device()}, list_devices(other.values));
    EXPECT_GE(logged::notes({"softnic1", reason}), 1U) << reason;

    node_pair pair;
    EXPECT_WORKS(pair);
}

TEST_F(devices, are_named_by_adapter_and_port)
{
    for (const std::string &device : list_devices()) {
        EXPECT_GE(std::stoi(device.substr(adapter_of(device).size() + 1)), 1) << device;
    }
    EXPECT_TRUE(lists(test_device()));
}

TEST_F(devices, port_with_no_address_is_skipped)
{
    expect_skipped([] { nic::set("ADDRESSES1", "none"); }, "no IP address");
}

TEST_F(devices, port_that_is_down_is_skipped)
{
    expect_skipped([] { nic::event("port_down device=softnic1"); }, "down");
}

TEST_F(devices, device_that_will_not_open_is_skipped)
{
    expect_skipped([] { nic::arm("ibv_open_device errno=EACCES count=all device=softnic1"); },
                   strerror(EACCES));
}

TEST_F(devices, host_without_rdma_lists_none)
{
    need_softnic();
    nic::arm("ibv_get_device_list errno=ENOSYS count=all");

    EXPECT_TRUE(list_devices().empty());
}

TEST_F(devices, unknown_port_does_not_open)
{
    node_options options;
    options.device = adapter_of(test_device()) + ":99";

    EXPECT_NE(UCS_OK, open_status(options));
    EXPECT_EQ(1U, logged::errors({options.device}));
}

TEST_F(source_address, takes_an_address_a_subnet_an_interface_or_a_list)
{
    iface_address usual = node().address;
    std::string ip = usual.ip();
    bool ipv4 = usual.family() == AF_INET;

    for (const std::string &choice :
         {ip, ip + (ipv4 ? "/32" : "/128"), usual.interface(), "198.51.100.0/24," + ip}) {
        SCOPED_TRACE(choice);
        node_pair pair({{"SOURCE_ADDRESS", choice}});

        EXPECT_EQ(ip, pair.receiver.address.ip());
        EXPECT_WORKS(pair);
    }
}

TEST_F(source_address, leaves_out_ports_with_no_match)
{
    std::string ip = node().address.ip();

    EXPECT_EQ(std::vector<std::string>{test_device()}, list_devices({{"SOURCE_ADDRESS", ip}}));
    EXPECT_TRUE(list_devices({{"SOURCE_ADDRESS", "198.51.100.0/24"}}).empty());
    EXPECT_GE(logged::notes({test_device(), "SOURCE_ADDRESS"}), 1U);
    logged::notes({"skipping", "SOURCE_ADDRESS"}); /* the other ports */
}

TEST_F(source_address, malformed_entry_is_an_error)
{
    for (const char *entry :
         {"192.0.2.1/33", "::/129", "192.0.2.1/", "192.0.2.1/x", "192.0.2/24"}) {
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, domain(test_device(), {{"SOURCE_ADDRESS", entry}}).status)
            << entry;
        EXPECT_GE(logged::errors({"SOURCE_ADDRESS", entry}), 1U) << entry;
    }
}

TEST_F(source_address, both_families_carry_data)
{
    for (auto [subnet, family] : {std::pair{"0.0.0.0/0", AF_INET}, std::pair{"::/0", AF_INET6}}) {
        need(lists(test_device(), {{"SOURCE_ADDRESS", subnet}}),
             std::string("the port has no address in ") + subnet);
        node_pair pair({{"SOURCE_ADDRESS", subnet}});

        EXPECT_EQ(family, pair.receiver.address.family());
        EXPECT_EQ((family == AF_INET) ? 16U : 28U, pair.receiver.attr.iface_addr_len);
        EXPECT_WORKS(pair);
    }
}

TEST_F(registration, domain_offers_what_rendezvous_needs)
{
    const uint64_t needed =
        UCT_MD_FLAG_REG | UCT_MD_FLAG_NEED_MEMH | UCT_MD_FLAG_NEED_RKEY | UCT_MD_FLAG_INVALIDATE;
    domain memory;
    uct_md_attr_t attr;

    ASSERT_OK(uct_md_query(memory.md, &attr));
    EXPECT_STREQ(TRANSPORT, attr.component_name);
    EXPECT_EQ(needed, attr.cap.flags & needed);
    EXPECT_TRUE(attr.cap.reg_mem_types & UCS_BIT(UCS_MEMORY_TYPE_HOST));
    EXPECT_GT(attr.rkey_packed_size, 0U);
    EXPECT_EQ(attr.cap.max_reg, attr.cap.max_alloc) << "UCT programs size their buffers by it";
}

TEST_F(registration, read_only_memory_can_be_sent_and_read)
{
    node_pair pair;
    bytes data = pattern(20 * KIB);
    region source(pair.sender.memory, data, UCT_MD_MEM_ACCESS_LOCAL_READ, true);
    region exposed(pair.receiver.memory, data, UCT_MD_MEM_ACCESS_REMOTE_GET, true);
    region target(pair.receiver.memory, zeros(data.size()));
    region copy(pair.sender.memory, zeros(data.size()));

    EXPECT_OK(pair.ep.run_and_flush({op::put_zcopy, {source.whole()}, target.remote()}));
    EXPECT_OK(pair.ep.run_and_flush({op::get_zcopy, {copy.whole()}, exposed.remote()}));
    EXPECT_SAME(data, target.contents());
    EXPECT_SAME(data, copy.contents());
}

TEST_F(registration, unmapped_memory_is_an_error_unless_errors_are_hidden)
{
    domain memory;
    void *nowhere = reinterpret_cast<void *>(4 * KIB);
    uct_mem_h memh;

    EXPECT_NE(UCS_OK, uct_md_mem_reg(memory.md, nowhere, KIB,
                                     UCT_MD_MEM_ACCESS_ALL | UCT_MD_MEM_FLAG_HIDE_ERRORS, &memh));
    EXPECT_EQ(0U, logged::errors());
    EXPECT_NE(UCS_OK, uct_md_mem_reg(memory.md, nowhere, KIB, UCT_MD_MEM_ACCESS_ALL, &memh));
    EXPECT_EQ(1U, logged::errors({adapter_of(test_device())}));
}

static ucs_status_t register_once(const domain &memory, const mapping &pages)
{
    uct_mem_h memh;
    ucs_status_t status =
        uct_md_mem_reg(memory.md, pages.data, pages.size, UCT_MD_MEM_ACCESS_ALL, &memh);

    return (status == UCS_OK) ? uct_md_mem_dereg(memory.md, memh) : status;
}

TEST_F(registration, beyond_the_locked_memory_limit_names_ulimit)
{
    need_softnic();
    domain memory;
    mapping small(zeros(64 * KIB)), large(zeros(2 * MIB));

    nic::set("MEMLOCK", "1M");
    EXPECT_EQ(UCS_ERR_NO_MEMORY, register_once(memory, large));
    EXPECT_EQ(1U, logged::errors({"ulimit -l"}));
    EXPECT_OK(register_once(memory, small));
}

static void need_own_cache()
{
    need_softnic();
    need(!ucx_is_since(16), "UCP caches registrations itself on this release");
}

TEST_F(registration, is_cached_unless_the_cache_is_off)
{
    need_own_cache();
    mapping pages(zeros(64 * KIB));

    for (auto [cache, expected] : {std::pair{"try", 1}, std::pair{"yes", 1}, std::pair{"no", 50}}) {
        domain memory(test_device(), {{"RCACHE", cache}});
        nic::growth registrations("registrations");

        ASSERT_OK(memory.status);
        for (int i = 0; i < 50; ++i) {
            ASSERT_OK(register_once(memory, pages));
        }
        EXPECT_EQ(expected, registrations()) << cache;
    }
}

TEST_F(registration, cache_forgets_memory_that_was_unmapped)
{
    need_own_cache();
    domain memory(test_device(), {{"RCACHE", "yes"}});
    mapping pages(zeros(64 * KIB));
    nic::growth registrations("registrations");

    ASSERT_OK(register_once(memory, pages));
    ASSERT_EQ(0, munmap(pages.data, pages.size));
    ASSERT_EQ(pages.data, mmap(pages.data, pages.size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    ASSERT_OK(register_once(memory, pages));
    EXPECT_EQ(2, registrations());
}

TEST_F(registration, cache_gives_way_at_the_locked_memory_limit)
{
    need_own_cache();
    rlimit usual = {};
    ASSERT_EQ(0, getrlimit(RLIMIT_MEMLOCK, &usual));
    rlimit low = {std::min<rlim_t>(MIB, usual.rlim_max), usual.rlim_max};

    /* The transport reads the limit, and softnic enforces it even on root. */
    ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &low));
    domain memory(test_device(), {{"RCACHE", "yes"}});
    ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &usual));
    nic::set("MEMLOCK", "1M");

    mapping first(zeros(700 * KIB)), second(zeros(700 * KIB));
    EXPECT_OK(register_once(memory, first));
    EXPECT_OK(register_once(memory, second));
}
