/* Opening exporters and windows. */
#include "parties.h"

#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace windows
{

using exporter_open = checked_test;

static std::string ip_of(const exporter &owner)
{
    const std::string address = owner.attr().address;
    const std::string ip = address.substr(0, address.rfind(':'));

    return ip[0] == '[' ? ip.substr(1, ip.size() - 2) : ip;
}

static void expect_serves(const exporter &owner)
{
    open_memory memory(owner, pattern(100));

    EXPECT_EQ(test_device(), owner.attr().device);
    EXPECT_SAME(pattern(100), importer().fetch(memory.token()));
}

TEST_F(exporter_open, by_default_takes_the_first_port_that_ucx_allows)
{
    EXPECT_EQ(list_devices().at(0), exporter(nullptr).attr().device);
    expect_serves(exporter());

    ucp_objrdma_exporter_h handle;
    scoped_settings none({{"NET_DEVICES", "absent0:1"}}, "UCX_");
    EXPECT_NE(UCS_OK, ucp_objrdma_exporter_open(nullptr, &handle));
}

TEST_F(exporter_open, by_address_or_by_peer)
{
    const std::string ip = ip_of(exporter());
    ucp_objrdma_exporter_params_t params = {};

    params.address = params.peer = ip.c_str();
    params.field_mask = UCP_OBJRDMA_EXPORTER_FIELD_ADDRESS;
    expect_serves(exporter(&params));
    params.field_mask = UCP_OBJRDMA_EXPORTER_FIELD_PEER;
    expect_serves(exporter(&params));
}

TEST_F(exporter_open, by_device_port_and_gid_index)
{
    const std::string adapter = adapter_of(test_device());
    const std::string wanted = ip_of(exporter());
    ucp_objrdma_exporter_params_t params = {};
    unsigned matches = 0;

    params.field_mask = UCP_OBJRDMA_EXPORTER_FIELD_DEVICE | UCP_OBJRDMA_EXPORTER_FIELD_PORT |
                        UCP_OBJRDMA_EXPORTER_FIELD_GID_INDEX;
    params.device = adapter.c_str();
    params.port = std::stoul(test_device().substr(adapter.size() + 1));
    for (; params.gid_index < 8 && matches == 0; ++params.gid_index) {
        ucp_objrdma_exporter_h handle;

        if (ucp_objrdma_exporter_open(&params, &handle) == UCS_OK) {
            ucp_objrdma_exporter_close(handle);
            const exporter owner(&params);
            if (ip_of(owner) == wanted) {
                expect_serves(owner);
                ++matches;
            }
        }
    }
    EXPECT_EQ(1U, matches);
    logged::errors({"skipping", "no IP address"}); /* for link-local GIDs */
}

TEST_F(exporter_open, names_a_bad_value)
{
    const std::string adapter = adapter_of(test_device());
    ucp_objrdma_exporter_params_t params = {0, "no-address", "absent0", 99, 9999, 0, 2, "no-peer"};
    ucp_objrdma_exporter_h handle;
    const auto open = [&](uint64_t mask) {
        params.field_mask = mask;
        return ucp_objrdma_exporter_open(&params, &handle);
    };
    const uint64_t device = UCP_OBJRDMA_EXPORTER_FIELD_DEVICE;
    const uint64_t gid = UCP_OBJRDMA_EXPORTER_FIELD_GID_INDEX;

    EXPECT_REFUSED(UCS_ERR_UNSUPPORTED, "unknown bits", open(UCS_BIT(40)));
    EXPECT_REFUSED(UCS_ERR_UNSUPPORTED, "flags", open(UCP_OBJRDMA_EXPORTER_FIELD_FLAGS));
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "no-peer", open(UCP_OBJRDMA_EXPORTER_FIELD_PEER));
    EXPECT_REFUSED(UCS_ERR_NO_DEVICE, "no-address", open(UCP_OBJRDMA_EXPORTER_FIELD_ADDRESS));
    logged::errors({"skipping", "no IP address"});
    EXPECT_REFUSED(UCS_ERR_NO_DEVICE, "absent0", open(device));
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "required", open(gid));
    params.device = adapter.c_str();
    EXPECT_REFUSED(UCS_ERR_NO_DEVICE, "port 99", open(device | UCP_OBJRDMA_EXPORTER_FIELD_PORT));
    EXPECT_REFUSED(UCS_ERR_NO_DEVICE, "GID 9999", open(device | gid));
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "not both",
                   open(device | gid | UCP_OBJRDMA_EXPORTER_FIELD_ADDRESS));
    params.device = nullptr;
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "device", open(device | gid));
}

TEST_F(exporter_open, leaks_nothing_whichever_call_fails)
{
    need_softnic();
    const nic::growth calls("calls");
    {
        const exporter counted;
    }

    for (int64_t nth = calls(); nth > 0; --nth) {
        const std::string before = nic::objects();
        ucp_objrdma_exporter_h handle;

        nic::arm("call nth=" + std::to_string(nth));
        if (ucp_objrdma_exporter_open(nullptr, &handle) == UCS_OK) {
            ucp_objrdma_exporter_close(handle);
        }
        nic::reset();
        EXPECT_EQ(before, nic::objects()) << "call " << nth;
    }
    logged::errors();
}

using window_open = checked_test;

TEST_F(window_open, names_a_bad_value)
{
    const exporter owner;
    mapping memory(zeros(100));
    ucp_objrdma_window_h handle;
    const auto open = [&](ucp_objrdma_window_params_t params, uint64_t more = 0) {
        params.field_mask |= more;
        params.memory_type = UCS_MEMORY_TYPE_CUDA;
        return ucp_objrdma_window_open(owner.handle, &params, &handle);
    };

    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "required", open({}));
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "access", open(range(nullptr, 1, 0)));
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "access", open(range(nullptr, 1, 4)));
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "no range", open(range(memory.data, SIZE_MAX)));
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "no range",
                   open(range(nullptr, 1), UCP_OBJRDMA_WINDOW_FIELD_ADDRESS));
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "no address",
                   open(range(memory.data, 1), UCP_OBJRDMA_WINDOW_FIELD_DMABUF));
    EXPECT_REFUSED(UCS_ERR_UNSUPPORTED, "memory type",
                   open(range(nullptr, 1), UCP_OBJRDMA_WINDOW_FIELD_MEMORY_TYPE));
    memory.make_read_only();
    EXPECT_REFUSED(UCS_ERR_IO_ERROR, "mapped", open(range(memory.data, memory.size)));
}

TEST_F(window_open, gives_no_token_outside_its_range_or_dialects)
{
    const exporter owner;
    const window whole(owner, range(nullptr, 100));
    char text[UCP_OBJRDMA_TOKEN_MAX];
    const auto make = [&](uint64_t offset, uint64_t length, int dialect = 0) {
        const ucp_objrdma_token_params_t params = {2 * UCP_OBJRDMA_TOKEN_FIELD_LENGTH - 1,
                                                   ucp_objrdma_dialect_t(dialect), offset, length};
        return ucp_objrdma_window_token(whole.handle, &params, text, sizeof(text));
    };

    EXPECT_OK(make(100, 0));
    EXPECT_REFUSED(UCS_ERR_OUT_OF_RANGE, "outside", make(101, 0));
    EXPECT_REFUSED(UCS_ERR_OUT_OF_RANGE, "outside", make(1, 100));
    EXPECT_REFUSED(UCS_ERR_OUT_OF_RANGE, "outside", make(2, UINT64_MAX));
    EXPECT_REFUSED(UCS_ERR_UNSUPPORTED, "FLAG_FOREIGN", make(0, 1, UCP_OBJRDMA_DIALECT_CUOBJECT));
    EXPECT_REFUSED(UCS_ERR_UNSUPPORTED, "dialects", make(0, 1, UCP_OBJRDMA_DIALECT_HIPOBJECT));
    EXPECT_EQ(UCS_ERR_BUFFER_TOO_SMALL, ucp_objrdma_window_token(whole.handle, nullptr, text, 10));
}

TEST_F(window_open, gives_tokens_like_the_one_that_the_mellanox_sample_printed)
{
    const std::string printed =
        "000055cee7235000:000186a0:00000a00:0000:030005:1:00000000000000000000ffff7f000001";
    const auto shape_of = [](std::string token) {
        std::replace_if(
            token.begin(), token.end(),
            [](char c) { return strchr("0123456789abcdef", c) != nullptr; }, 'x');
        return token;
    };

    EXPECT_EQ(0x55cee7235000U, parse(printed).address);
    EXPECT_EQ(100000U, parse(printed).length);
    EXPECT_EQ(0xa00U, parse(printed).rkey);
    EXPECT_EQ(0x30005U, parse(printed).qp_number);

    need_dc();
    const exporter owner(UCP_OBJRDMA_DIALECT_CUOBJECT);
    EXPECT_EQ(shape_of(printed), shape_of(window(owner, range(nullptr, 100000)).token()));
}

TEST_F(window_open, ends_with_its_exporter)
{
    mapping memory(zeros(100));
    importer holder;
    std::string token;
    {
        const exporter owner;
        window left_open(owner, range(memory.data, memory.size));

        token = left_open.token();
        left_open.handle = nullptr;
        EXPECT_OK(holder.write(token, pattern(100)).status);
    }
    EXPECT_NE(UCS_OK, holder.write(token, zeros(100)).status);
    EXPECT_SAME(pattern(100), memory.contents());
}

TEST_F(window_open, from_many_threads_while_bytes_move)
{
    const exporter owner;
    open_memory steady(owner, pattern(20 * KIB));
    importer holder;
    std::vector<std::thread> threads(4);
    std::vector<std::string> tokens(threads.size() * 50);

    for (size_t first = 0; first < threads.size(); ++first) {
        threads[first] = std::thread([&, first] {
            for (size_t i = first; i < tokens.size(); i += 4) {
                tokens[i] = window(owner, range(nullptr, 100)).token();
            }
        });
    }
    for (std::thread &thread : threads) {
        EXPECT_SAME(steady.contents(), holder.fetch(steady.token()));
        thread.join();
    }
    EXPECT_EQ(tokens.size(), std::set<std::string>(tokens.begin(), tokens.end()).size());
}

using window_memory = routed_test;
ON_EVERY_ROUTE(window_memory);

TEST_P(window_memory, is_allocated_zeroed_and_aligned)
{
    const window allocated(*owner, range(nullptr, 5001));
    const char *data = static_cast<char *>(ucp_objrdma_window_address(allocated.handle));

    EXPECT_EQ(0U, reinterpret_cast<uintptr_t>(data) % getpagesize());
    EXPECT_SAME(zeros(5001), holder->fetch(allocated.token()));
    EXPECT_OK(holder->write(allocated.token(), pattern(5001)).status);
    EXPECT_SAME(pattern(5001), bytes(data, 5001));
}

TEST_P(window_memory, may_be_empty)
{
    const nic::growth registrations("registrations");
    const window empty(*owner, range(nullptr, 0));
    bytes one = zeros(1);

    EXPECT_OK(holder->write(empty.token(), "").status);
    EXPECT_EQ(UCS_ERR_OUT_OF_RANGE, holder->start_read(task_of(empty.token(), one)));
    expect_count(registrations, 0, 0);
}

TEST_P(window_memory, may_be_a_read_only_file)
{
    const bytes contents = pattern(9000);
    const int file = memfd_create("file", MFD_CLOEXEC);

    ASSERT_EQ(9000, ::write(file, contents.data(), contents.size()));
    /* Linux 6.1 refuses to pin a read-only mapping that is shared. */
    void *data = mmap(nullptr, contents.size(), PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    EXPECT_SAME(contents, holder->fetch(window(*owner, range(data, 9000, READ)).token()));
    munmap(data, contents.size());
}

TEST_P(window_memory, is_filled_by_several_importers_through_range_tokens)
{
    const bytes whole = pattern(3 * 30001);
    open_memory memory(*owner, zeros(whole.size()));
    const nic::growth registrations("registrations");
    const std::string tokens[] = {memory.token(0, 30001), memory.token(30001, 30001),
                                  memory.token()};
    expect_count(registrations, 0, 0);

    bytes parts[] = {whole.substr(0, 30001), whole.substr(30001, 30001), whole.substr(60002)};
    importer others[2];
    ASSERT_OK(others[0].start_write(task_of(tokens[0], parts[0])));
    ASSERT_OK(others[1].start_write(task_of(tokens[1], parts[1])));
    EXPECT_OK(holder->write(tokens[2], parts[2], 60002).status);
    EXPECT_OK(others[0].wait().status);
    EXPECT_OK(others[1].wait().status);
    EXPECT_SAME(whole, memory.contents());
}

} // namespace windows
