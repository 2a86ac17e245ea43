/* The keys of cancelled sends, which must not come back for the same bytes. */

#include "common/test.h"

#include "uct/objrdma/base/lock_limit.h"

#include <array>
#include <map>

using dead_keys = checked_test;

/* How UCP kills a key. Every release exports it, and installs no header. */
struct dereg_params {
    uint64_t field_mask;
    unsigned flags;
    uct_mem_h memh;
    uct_completion_t *completion;
};
extern "C" ucs_status_t uct_md_mem_dereg_v2(uct_md_h md, const dereg_params *params);

static void expect_fresh_keys(const domain &memory, const mapping &pages, int rounds,
                              int dead_for = 2048)
{
    const uint64_t all_fields = 7;
    const unsigned invalidate = 1;
    std::map<uint32_t, int> killed_in;

    for (int round = 0; round < rounds; ++round) {
        outcome dead;
        uct_mem_h memh;
        uint32_t key = 0;

        ASSERT_OK(uct_md_mem_reg(memory.md, pages.data, pages.size, UCT_MD_MEM_ACCESS_ALL, &memh));
        ASSERT_OK(uct_md_mkey_pack(memory.md, memh, &key));

        const dereg_params params = {all_fields, invalidate, memh, &dead};
        ASSERT_OK(uct_md_mem_dereg_v2(memory.md, &params));
        ASSERT_OK(dead.result);
        ASSERT_TRUE((killed_in.count(key) == 0) || (round - killed_in[key] > dead_for))
            << "round " << round;
        killed_in[key] = round;
    }
}

static void need_parking()
{
    need_dc();
    need(!objrdma_lock_limit_is_small(), "'ulimit -l' is too low");
}

TEST_F(dead_keys, stay_dead_for_64_invalidations_on_any_device)
{
    expect_fresh_keys(domain(), mapping(zeros(16 * KIB)), 200, 64);
}

TEST_F(dead_keys, stay_dead_for_longer_where_the_device_varies_them)
{
    need(probe_test_device().iwarp, "needs keys that vary");
    expect_fresh_keys(domain(), mapping(zeros(16 * KIB)), 1000);
}

TEST_F(dead_keys, stay_dead_for_2048_on_mlx5_at_one_registration_each)
{
    need_parking();
    domain memory;
    nic::growth registrations("registrations");

    expect_fresh_keys(memory, mapping(zeros(64 * KIB)), 2049);
    expect_count(registrations, 2049, 2049);
}

TEST_F(dead_keys, hold_a_page_each_and_no_more_than_2048)
{
    need_parking();
    domain memory;
    mapping pages(zeros(64 * KIB));
    nic::growth regions("mrs"), pinned("registered_bytes");

    expect_fresh_keys(memory, pages, 2000);
    expect_fresh_keys(memory, pages, 2000);
    expect_count(regions, 2048, 2048);
    expect_count(pinned, 1, 2048 * getpagesize());
}

TEST_F(dead_keys, of_large_regions_hold_nothing)
{
    need_softnic();
    domain memory;
    nic::growth regions("mrs");

    expect_fresh_keys(memory, mapping(zeros(17 * MIB)), 4);
    EXPECT_EQ(0, regions());
}

TEST_F(dead_keys, leave_room_for_a_buffer_that_fits_the_limit_only_once)
{
    need_softnic();
    need_dc();
    domain memory;

    nic::set("MEMLOCK", "24M");
    expect_fresh_keys(memory, mapping(zeros(17 * MIB)), 4);
}

TEST_F(dead_keys, older_than_64_invalidations_do_when_memory_is_short)
{
    need_softnic();
    domain memory(test_device(), {{"RCACHE", "no"}});
    mapping pages(zeros(MIB)), others(zeros(4 * KIB));
    std::array<uct_mem_h, 65> handles;

    expect_fresh_keys(memory, pages, handles.size(), 64);

    /* Where freed keys are issued next, this turns them round: the oldest comes first. */
    for (uct_mem_h &memh : handles) {
        ASSERT_OK(
            uct_md_mem_reg(memory.md, others.data, others.size, UCT_MD_MEM_ACCESS_ALL, &memh));
    }
    for (uct_mem_h memh : handles) {
        ASSERT_OK(uct_md_mem_dereg(memory.md, memh));
    }
    nic::set("MEMLOCK", "8M");
    expect_fresh_keys(memory, pages, 1);
}

TEST_F(dead_keys, stay_dead_when_parking_fails)
{
    need_softnic();
    need_parking();
    domain memory;
    nic::fault refusal("ibv_reg_mr errno=ENOMEM nth=2");

    expect_fresh_keys(memory, mapping(zeros(64 * KIB)), 10);
}
