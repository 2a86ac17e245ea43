/* What a token must not reach. */
#include "cm/fake_peer.h"
#include "cm/wire.h"
#include "parties.h"
#include "ucp/ucp_node.h"

namespace windows
{

using bad_token = routed_test;
ON_EVERY_ROUTE(bad_token);

static void expect_no_read(importer &holder, const std::string &token)
{
    bytes found = zeros(parse(token).length);

    EXPECT_NE(UCS_OK, holder.read(token, found).status);
    EXPECT_SAME(zeros(found.size()), found);
}

static void expect_no_write(importer &holder, const std::string &token, const mapping &memory)
{
    const bytes before = memory.contents();
    const task_result result = holder.write(token, pattern(parse(token).length, 99));

    EXPECT_NE(UCS_OK, result.status);
    EXPECT_EQ(0U, result.length);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "check", result.message);
    EXPECT_SAME(before, memory.contents());
}

static void expect_no_access(importer &holder, const std::string &token, const mapping &memory)
{
    expect_no_read(holder, token);
    expect_no_write(holder, token, memory);
}

TEST_P(bad_token, that_is_revoked_touches_nothing)
{
    open_memory memory(*owner, pattern(100));
    const std::string token = memory.token();

    holder->fetch(token);
    memory.revoke();
    expect_no_access(*holder, token, memory);

    const window again(*owner, range(memory.data, memory.size));
    expect_no_access(*holder, token, memory);
    EXPECT_SAME(pattern(100), holder->fetch(again.token()));
}

TEST_P(bad_token, with_a_forged_range_touches_nothing)
{
    const mapping memory(pattern(300));
    const window middle(*owner, range(memory.data + 100, 100));
    const std::string token = middle.token();

    expect_no_access(*holder, forge(token, field::length, 101), memory);
    expect_no_access(*holder, forge(token, field::address, parse(token).address - 1), memory);
}

TEST_P(bad_token, with_a_forged_direction_touches_nothing)
{
    open_memory readable(*owner, pattern(100), READ);
    open_memory writable(*owner, pattern(100), WRITE);
    const auto both_ways = [](const std::string &token) {
        return GetParam() == route::cuobject ? token : forge(token, field::access, READ | WRITE);
    };

    expect_no_write(*holder, both_ways(readable.token()), readable);
    expect_no_read(*holder, both_ways(writable.token()));
    EXPECT_OK(holder->write(writable.token(), zeros(100)).status);
    EXPECT_SAME(zeros(100), writable.contents());
}

TEST_P(bad_token, with_the_wrong_secret_touches_nothing)
{
    need_our_dialect();
    open_memory memory(*owner, pattern(100));
    const std::string token = memory.token();

    holder->fetch(token);
    expect_no_access(*holder, forge(token, field::secret, parse(token).secret ^ 1), memory);
}

using dc_key = checked_test;

TEST_F(dc_key, must_match)
{
    need_dc();
    const exporter owner(UCP_OBJRDMA_DIALECT_CUOBJECT, 0x1234);
    open_memory memory(owner, pattern(100));
    importer_options options;

    {
        const scoped_settings impatient(settings{{"TIMEOUT", "100ms"}});
        importer with_default;
        expect_no_access(with_default, memory.token(), memory);
    }
    options.params.field_mask = UCP_OBJRDMA_IMPORTER_FIELD_DC_KEY;
    options.params.dc_key = 0x1234;
    EXPECT_SAME(pattern(100), importer(options).fetch(memory.token()));
}

using false_exporter = checked_test;

/* A packed key is a map of domains, a memory type, and then each domain's size and bytes. */
static uint32_t key_of(ucp_context_h context, ucp_mem_h memory)
{
    void *packed;
    size_t size;
    uint32_t key;

    require_ok(ucp_rkey_pack(context, memory, &packed, &size), "ucp_rkey_pack");
    require(static_cast<char *>(packed)[9] == sizeof(key), "finding the key");
    memcpy(&key, static_cast<char *>(packed) + 10, sizeof(key));
    ucp_rkey_buffer_release(packed);
    return be32toh(key);
}

TEST_F(false_exporter, reaches_neither_the_memory_nor_the_handlers_of_its_importer)
{
    need_softnic();
    need(!probe_test_device().iwarp, "iWARP has no access rights per connection");
    const scoped_settings over_rc(settings{{"PATH", "rc"}});
    const mapping memory(pattern(8));
    const exporter genuine;
    const node neighbour;
    const importer user({UCP_FEATURE_RMA | UCP_FEATURE_AM});
    ucp_mem_map_params_t map = {};
    ucp_mem_h mapped;

    map.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
    map.address = memory.data;
    map.length = memory.size;
    ASSERT_OK(ucp_mem_map(user.context, &map, &mapped));

    for (ibv_wr_opcode opcode : {IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE, IBV_WR_SEND}) {
        fake_peer fake(neighbour.address);
        const std::string token = window(genuine, range(nullptr, 8)).token();
        const remote far(user, forge(forge(token, field::port, fake.address.port()), field::secret,
                                     0xf1f2f3f4f5f6f7f8));
        const nic::growth received("recv_cqes");

        /* The put dials. It is held, because its refusal would end the connection. */
        const nic::fault hold("write hold min_bytes=8");
        const ucp_objrdma_remote_attr_t to = far.attr();
        ucs_status_ptr_t put = ucp_put_nbx(to.ep, memory.data, 8, to.address, to.rkey, &DEFAULTS);
        const bytes instance = hello::read(fake.take_request(), hello::SOURCE);
        fake.accept(fake_peer::hello_for(neighbour.address.with_instance(instance)));
        WAIT_UNTIL(hold.fired());

        EXPECT_SAME(zeros(8), fake.access(opcode, memory.data, key_of(user.context, mapped)));
        EXPECT_SAME(pattern(8), memory.contents());
        expect_count(received, 0, 0);
        hold.disarm();
        finish(put);
    }
    EXPECT_OK(ucp_mem_unmap(user.context, mapped));
}

using revocation = routed_test;
ON_EVERY_ROUTE(revocation);

TEST_P(revocation, keeps_a_late_write_out_of_the_next_window)
{
    need_softnic();
    const bool iwarp = probe_test_device().iwarp;

    for (uint64_t flags : {0, int(UCP_OBJRDMA_REVOKE_FLAG_IN_USE)}) {
        open_memory memory(*owner, zeros(100));
        const std::string token = memory.token();
        const nic::fault hold(iwarp ? "landing hold min_bytes=100" : "write hold min_bytes=100");
        bytes late = pattern(100);

        ASSERT_OK(holder->start_write(task_of(token, late)));
        WAIT_UNTIL(hold.fired());
        memory.revoke(flags);
        const window again(*owner, range(memory.data, memory.size));
        EXPECT_EQ(!iwarp, parse(token).rkey == parse(again.token()).rkey);

        hold.disarm();
        EXPECT_NE(UCS_OK, holder->wait().status);
        EXPECT_SAME(zeros(100), holder->fetch(again.token()));
    }
}

TEST_P(revocation, under_a_stream_of_writes_is_final_and_spares_other_windows)
{
    open_memory memory(*owner, zeros(64 * KIB));
    open_memory other(*owner, zeros(64 * KIB));
    bytes data = pattern(64 * KIB);

    holder->fetch(memory.token());
    for (uint64_t id = 0; id < 4; ++id) {
        ASSERT_OK(holder->start_write(task_of(memory.token(), data, id)));
    }
    ASSERT_OK(holder->start_write(task_of(other.token(), data, 4)));
    memory.revoke(UCP_OBJRDMA_REVOKE_FLAG_IN_USE);
    memory.write(zeros(memory.size));
    const window again(*owner, range(memory.data, memory.size));

    EXPECT_OK(holder->wait(4).status);
    WAIT_UNTIL(holder->results.size() == 4);
    EXPECT_SAME(zeros(memory.size), memory.contents());
    EXPECT_SAME(data, other.contents());
}

TEST_P(revocation, never_lets_a_token_come_back)
{
    const mapping memory(zeros(100));
    std::set<std::string> tokens;

    for (unsigned i = 0; i < 600; ++i) {
        ASSERT_TRUE(tokens.insert(window(*owner, range(memory.data, 100)).token()).second) << i;
    }
}

TEST_P(revocation, that_fails_leaves_the_window_open)
{
    need_softnic();
    open_memory memory(*owner, pattern(100));

    nic::arm("ibv_dereg_mr errno=EBUSY");
    EXPECT_REFUSED(UCS_ERR_IO_ERROR, "still open", ucp_objrdma_window_revoke(memory.handle, 0));
    EXPECT_SAME(pattern(100), holder->fetch(memory.token()));
}

} // namespace windows
