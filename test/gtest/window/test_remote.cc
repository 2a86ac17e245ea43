/* Tokens as plain UCP endpoints and keys, and the connections behind them. */
#include "common/peer_process.h"
#include "parties.h"
#include "ucp/ucp_node.h"

namespace windows
{

using raw_remote = routed_test;
ON_EVERY_ROUTE(raw_remote);

TEST_P(raw_remote, puts_and_gets_by_rdma_in_any_context)
{
    const uint64_t everything = ucp_options().features;
    const bool on_iwarp = probe_test_device().iwarp;
    const scoped_settings no_stray_reads({{"KEEPALIVE_INTERVAL", "inf"}}, "UCX_");

    for (const importer_options &options :
         {importer_options{}, {everything}, {UCP_FEATURE_RMA, "all"}, {everything, "all"}}) {
        const importer user(options);

        for (size_t length : {size_t(1), size_t(3001), 300 * KIB + 1}) {
            open_memory memory(*owner, pattern(length, 1));
            const remote far(user, memory.token());
            const nic::growth written("rdma_write_bytes");
            const nic::growth read("rdma_read_bytes");
            const nic::growth sent("send_bytes");
            bytes found = zeros(length);

            EXPECT_OK(far.get(found));
            EXPECT_SAME(pattern(length, 1), found);
            EXPECT_OK(far.put_and_flush(pattern(length, 2)));
            EXPECT_SAME(pattern(length, 2), memory.contents());
            EXPECT_EQ(length, far.attr().length);
            EXPECT_EQ(via(), far.attr().via);
            expect_count(written, length, length);
            /* iWARP's flush reads one byte. */
            expect_count(read, length, length + on_iwarp);
            expect_count(sent, 0, 0);
        }
    }
}

TEST_P(raw_remote, takes_no_active_message)
{
    const importer user({UCP_FEATURE_RMA | UCP_FEATURE_AM});
    open_memory memory(*owner, zeros(8));
    const remote far(user, memory.token());
    const nic::growth sends("sends");

    ASSERT_OK(far.put_and_flush(pattern(8)));
    EXPECT_NE(UCS_OK, finish(ucp_am_send_nbx(far.attr().ep, 1, nullptr, 0, "hello", 5, &DEFAULTS)));
    expect_count(sends, 0, 0);
    logged::errors();
}

TEST_P(raw_remote, that_failed_says_why_and_is_imported_again)
{
    open_memory good(*owner, pattern(100));
    const remote stale(*holder, window(*owner, range(nullptr, 100)).token());
    bytes found = zeros(100);

    EXPECT_NE(UCS_OK, stale.get(found));
    EXPECT_NE(UCS_OK, stale.attr().status);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "check", stale.attr().message);
    EXPECT_OK(remote(*holder, good.token()).get(found));
    EXPECT_SAME(pattern(100), found);
}

TEST_P(raw_remote, of_a_known_peer_costs_no_handshake)
{
    const nic::growth handshakes("cm_connects");
    const int64_t expected = GetParam() == route::cuobject ? 0 : 1;

    for (unsigned seed = 0; seed < 5; ++seed) {
        open_memory memory(*owner, zeros(100));

        EXPECT_OK(remote(*holder, memory.token()).put_and_flush(pattern(100, seed)));
        EXPECT_SAME(pattern(100, seed), holder->fetch(memory.token()));
    }
    expect_count(handshakes, expected, expected);
}

static const peer_role exporting_peer("exporter", [](const channel &test) {
    const exporter owner(ucp_objrdma_dialect_t(std::stoi(test.read())));
    open_memory memory(owner, pattern(40 * KIB));

    test.write(memory.token());
    test.wait_for_message();
});

static std::string token_from(const peer_process &peer, ucp_objrdma_dialect_t dialect)
{
    peer.link.write(std::to_string(dialect));
    return peer.link.read();
}

using exporting_process = routed_test;
ON_EVERY_ROUTE(exporting_process);

TEST_P(exporting_process, is_read_and_written_while_stopped)
{
    const peer_process peer(exporting_peer);
    const std::string token = token_from(peer, dialect());

    if (GetParam() != route::cuobject) {
        holder->fetch(token);
        settle();
    }
    peer.stop();
    EXPECT_SAME(pattern(40 * KIB), holder->fetch(token));
    EXPECT_OK(holder->write(token, pattern(40 * KIB, 2)).status);
    EXPECT_SAME(pattern(40 * KIB, 2), holder->fetch(token));
}

TEST_P(exporting_process, that_is_killed_fails_only_its_own_tasks)
{
    const scoped_settings impatient(settings{{"TIMEOUT", nic::is_soft() ? "200ms" : "2s"}});
    peer_process peer(exporting_peer);
    const std::string token = token_from(peer, dialect());
    open_memory living(*owner, pattern(100));
    bytes data = zeros(100);
    importer user;

    user.fetch(token);
    peer.kill();
    for (uint64_t id = 1; id <= 8; ++id) {
        ASSERT_OK(user.start_write(task_of(token, data, id)));
    }
    for (uint64_t id = 1; id <= 8; ++id) {
        EXPECT_NE(UCS_OK, user.wait(id).status);
    }
    EXPECT_SAME(pattern(100), user.fetch(living.token()));
}

using importer_setup = checked_test;

TEST_F(importer_setup, refuses_unsafe_settings_by_name)
{
    const importer user;
    ucp_objrdma_importer_params_t params = {};
    ucp_objrdma_importer_h handle;

    params.field_mask = UCP_OBJRDMA_IMPORTER_FIELD_CONTEXT | UCP_OBJRDMA_IMPORTER_FIELD_WORKER;
    params.context = user.context;
    params.worker = user.worker;
    for (const settings &unsafe :
         {settings{{"UNIFIED_MODE", "y"}}, settings{{"RESOLVE_REMOTE_EP_ID", "y"}},
          settings{{"RESOLVE_REMOTE_EP_ID", "auto"}}}) {
        const scoped_settings environment(unsafe, "UCX_");
        const char *name = unsafe.begin()->first.c_str();
        ucp_config_t *config;

        ASSERT_OK(ucp_config_read(nullptr, nullptr, &config));
        EXPECT_REFUSED(UCS_ERR_UNSUPPORTED, name, ucp_objrdma_config_prepare(config));
        ucp_config_release(config);
        EXPECT_REFUSED(UCS_ERR_UNSUPPORTED, name, ucp_objrdma_importer_create(&params, &handle));
    }

    params.field_mask |= UCP_OBJRDMA_IMPORTER_FIELD_IDLE_TIME;
    params.idle_time = -1;
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "idle time",
                   ucp_objrdma_importer_create(&params, &handle));
    params.worker = nullptr;
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "worker", ucp_objrdma_importer_create(&params, &handle));
}

TEST_F(importer_setup, without_the_transport_never_serves_local_memory)
{
    const exporter owner;
    const window local(owner, range(nullptr, 100));
    const importer user({UCP_FEATURE_RMA, "self"});
    ucp_objrdma_remote_h handle;

    EXPECT_REFUSED(UCS_ERR_UNREACHABLE, "UCX_TLS",
                   ucp_objrdma_import(user.handle, local.token().c_str(), &handle));
    logged::errors();
}

TEST_F(importer_setup, refuses_protocols_that_cannot_import_on_this_release)
{
    need(ucx_is_since(16) && !ucx_is_since(19), "every protocol of this release can import");
    const exporter owner;
    const window local(owner, range(nullptr, 100));
    importer_options options;
    options.is_prepared = false;
    const importer user(options);
    ucp_objrdma_remote_h handle;

    EXPECT_REFUSED(UCS_ERR_UNSUPPORTED, "UCX_PROTO_ENABLE",
                   ucp_objrdma_import(user.handle, local.token().c_str(), &handle));
}

TEST_F(importer_setup, keeps_idle_connections_within_a_cap_and_a_time)
{
    importer_options options;
    options.params.field_mask =
        UCP_OBJRDMA_IMPORTER_FIELD_MAX_IDLE | UCP_OBJRDMA_IMPORTER_FIELD_IDLE_TIME;
    options.params.max_idle = 1;
    options.params.idle_time = 10;

    const exporter owners[2];
    open_memory first(owners[0], pattern(10));
    open_memory second(owners[1], pattern(10));
    importer user(options);
    const auto expect_handshakes = [&](const open_memory &memory, int64_t count) {
        const nic::growth handshakes("cm_connects");

        user.progress();
        EXPECT_SAME(pattern(10), user.fetch(memory.token()));
        expect_count(handshakes, count, count);
    };

    EXPECT_LT(ucp_objrdma_importer_timeout(user.handle), 0);
    expect_handshakes(first, 1);
    expect_handshakes(second, 1);
    user.now = 9;
    EXPECT_EQ(1, ucp_objrdma_importer_timeout(user.handle));
    expect_handshakes(second, 0);
    expect_handshakes(first, 1);
    user.now = 19;
    expect_handshakes(first, 1);
}

} // namespace windows
