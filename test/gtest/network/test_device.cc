/* A device that reports a fatal error, or goes away. */

#include "cable.h"
#include "common/remote_node.h"
#include "fixture.h"

#include <unistd.h>

static const char *const DEVICE_EVENTS[] = {"device_fatal", "device_remove"};

/** Claims the lines in which the interfaces and exporters of a failed device say so. */
static void expect_device_is_blamed(const std::string &device)
{
    WAIT_UNTIL(logged::errors({device, "is out of service"}) > 0);
}

using net_device = path_test;
ON_BOTH_PATHS(net_device);

TEST_P(net_device, that_fails_ends_busy_dialling_and_later_endpoints)
{
    need_softnic();
    const remote_node peer, unanswering;

    for (const char *event : DEVICE_EVENTS) {
        SCOPED_TRACE(event);
        node self;
        endpoint busy(self, peer.address), dialling(self, unanswering.address);
        region copy(self.memory, zeros(KIB));

        busy.connect();
        expect_the_path_under_test();
        const nic::fault read("read hold min_bytes=1"), request("cm_request hold");
        const outcome &get = busy.start({op::get_zcopy, {copy.whole()}, peer.remote()});
        dialling.send_or_queue("never sent");
        WAIT_UNTIL(read.fired() && request.fired());

        nic::event(event);
        EXPECT_LT(get.wait(), UCS_OK);
        expect_failure(busy, busy.wait_for_error(), peer.address);
        dialling.wait_for_error();
        EXPECT_EQ(1U, dialling.purge().size());
        expect_failure(dialling, UCS_ERR_IO_ERROR, unanswering.address, "device failed");

        endpoint later(self, peer.address);
        EXPECT_EQ(UCS_ERR_IO_ERROR, later.send("never sent"));
        expect_failure(later, UCS_ERR_IO_ERROR, peer.address, "device failed");
        expect_device_is_blamed(test_device());
        nic::event("device_restore");
    }

    node reopened;
    endpoint ep(reopened, peer.address);
    ep.connect();
}

namespace windows
{

using net_token_device = routed_test;
ON_EVERY_ROUTE(net_token_device);

TEST_P(net_token_device, of_an_importer_fails_its_running_and_later_tasks)
{
    need_softnic();
    const remote_window peer(dialect());
    bytes data = zeros(remote_window::SIZE);

    owner.reset();
    for (const char *event : DEVICE_EVENTS) {
        SCOPED_TRACE(event);
        EXPECT_SAME(pattern(remote_window::SIZE), holder->fetch(peer.token));

        const nic::fault read("read hold min_bytes=8");
        for (uint64_t id = 1; id <= 4; ++id) {
            ASSERT_OK(holder->start_read(task_of(peer.token, data, id)));
        }
        WAIT_UNTIL(read.fired());
        nic::event(event);
        expect_device_is_blamed(test_device());
        for (uint64_t id = 1; id <= 4; ++id) {
            EXPECT_LT(holder->wait(id).status, UCS_OK);
        }

        const bool has_started = holder->start_read(task_of(peer.token, data)) == UCS_OK;
        EXPECT_PRED_FORMAT2(testing::IsSubstring, "device failed",
                            has_started ? holder->wait().message : ucp_objrdma_last_error());
        logged::errors({"Destination is unreachable"}); /* UCP's own words for it */
        holder.reset();
        nic::event("device_restore");
        holder = std::make_unique<importer>();
    }
}

static void reopen_on_every_port(importer &user)
{
    const scoped_settings every({{"TLS", TRANSPORT}, {"NET_DEVICES", "all"}}, "UCX_");
    const ucp_worker_params_t worker = {};
    ucp_params_t context = {};
    ucp_objrdma_importer_params_t params = {};

    user.destroy();
    ucp_worker_destroy(user.worker);
    ucp_cleanup(user.context);
    context.field_mask = UCP_PARAM_FIELD_FEATURES;
    context.features = UCP_FEATURE_RMA;
    require_ok(ucp_init(&context, nullptr, &user.context), "ucp_init");
    require_ok(ucp_worker_create(user.context, &worker, &user.worker), "ucp_worker_create");
    params.field_mask = UCP_OBJRDMA_IMPORTER_FIELD_CONTEXT | UCP_OBJRDMA_IMPORTER_FIELD_WORKER;
    params.context = user.context;
    params.worker = user.worker;
    require_ok(ucp_objrdma_importer_create(&params, &user.handle), "making an importer");
}

TEST_P(net_token_device, of_an_importer_is_passed_over_if_it_has_another)
{
    need_softnic();
    const remote_window peer(dialect());
    const cable link;
    const scoped_settings both(settings{{"SOURCE_ADDRESS", "127.0.0.1,127.0.0.2"}});

    owner.reset();
    holder.reset();
    for (const std::string &device : {test_device(), link.far_end.device}) {
        SCOPED_TRACE(device);
        importer user;

        reopen_on_every_port(user);
        user.fetch(peer.token);
        nic::event("device_fatal device=" + adapter_of(device));
        expect_device_is_blamed(device);
        EXPECT_SAME(pattern(remote_window::SIZE), user.fetch(peer.token));
        nic::event("device_restore");
    }
}

using net_exporter_device = path_test;
ON_BOTH_PATHS(net_exporter_device);

TEST_P(net_exporter_device, that_fails_ends_transfers_and_lets_windows_be_revoked)
{
    need_softnic();
    const scoped_settings timeout = short_timeout();
    const cable link;
    const std::string adapter = adapter_of(link.far_end.device);
    const ucp_objrdma_exporter_params_t far = exporter_on(adapter);
    importer user;

    for (const std::string event : DEVICE_EVENTS) {
        SCOPED_TRACE(event);
        const scoped_settings address(link.far_end.values);
        const exporter owner(&far);
        open_memory memory(owner, pattern(KIB));
        const ucp_objrdma_window_params_t another = range(nullptr, KIB);
        ucp_objrdma_window_h unopened;

        user.fetch(memory.token());
        nic::event((event + " device=").append(adapter));
        expect_device_is_blamed(link.far_end.device);
        EXPECT_LT(user.write(memory.token(), zeros(KIB)).status, UCS_OK);
        EXPECT_SAME(pattern(KIB), memory.contents());
        EXPECT_REFUSED(UCS_ERR_IO_ERROR, "kernel log",
                       ucp_objrdma_window_open(owner.handle, &another, &unopened));
        memory.revoke();
        nic::event("device_restore");
    }
}

/** softnic keeps a region whose release it refuses, so this needs a process of its own. */
static const peer_role revoking_peer("revoker", [](const channel &test) {
    const exporter owner;
    const open_memory memory(owner, pattern(KIB));

    logged::start_collecting();
    nic::arm("ibv_dereg_mr errno=EIO count=all");
    test.write(ucs_status_string(ucp_objrdma_window_revoke(memory.handle, 0)));
    nic::event("device_remove");
    test.write(ucs_status_string(ucp_objrdma_window_revoke(memory.handle, 0)));
    pause();
});

using net_removed_device = checked_test;

TEST_F(net_removed_device, has_closed_its_windows_though_it_answers_eio)
{
    need_softnic();
    const peer_process peer(revoking_peer);

    EXPECT_EQ(ucs_status_string(UCS_ERR_IO_ERROR), peer.link.read());
    EXPECT_EQ(ucs_status_string(UCS_OK), peer.link.read());
}

} // namespace windows
