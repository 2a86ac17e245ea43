#include "test.h"

#include <sys/resource.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

/* Ends a run that hangs inside a call, where no deadline of a wait can. */
constexpr unsigned WATCHDOG_SECONDS = 300;

void checked_test::SetUp()
{
    alarm(WATCHDOG_SECONDS);
    m_objects = nic::objects();
}

void checked_test::TearDown()
{
    EXPECT_EQ("", logged::unclaimed()) << "unexpected log lines";
    EXPECT_EQ(0, m_violations()) << "softnic found violations";
    EXPECT_EQ(0, nic::unfired_faults());
    nic::reset();
    EXPECT_EQ(m_objects, nic::objects()) << "RDMA objects leaked";
    alarm(0);
}

void need(bool condition, const std::string &otherwise)
{
    if (!condition) {
        [&] { GTEST_SKIP() << otherwise; }();
        /* GoogleTest takes this exception as reported already. */
        throw testing::AssertionException(
            {testing::TestPartResult::kSkip, __FILE__, __LINE__, otherwise.c_str()});
    }
}

void need_softnic()
{
    need(nic::is_soft(), "needs softnic's controls");
}

bool ucx_is_since(unsigned minor)
{
    unsigned release[3];

    ucp_get_version(&release[0], &release[1], &release[2]);
    return release[1] >= minor;
}

void need_dc()
{
    need(probe_test_device().dc, "the device has no DC");
}

void need_atomics()
{
    need(probe_test_device().atomics, "the device has no atomics");
}

void need_locked_memory(size_t size)
{
    rlimit limit = {};

    getrlimit(RLIMIT_MEMLOCK, &limit);
    need(nic::is_soft() || (limit.rlim_cur >= size), "'ulimit -l' is too low");
}

node_options need_other_device()
{
    node_options options;

    /* Loopback reaches only loopback, so softnic's second device gets such an address too. */
    if (nic::is_soft()) {
        need(test_device() == "softnic0:1", "needs softnic0 as the device under test");
        nic::set("ADDRESSES1", "127.0.0.2");
        options.values["SOURCE_ADDRESS"] = "127.0.0.2";
    }

    for (const std::string &device : list_devices(options.values)) {
        /* Two real adapters may have a route to each other and yet no cable. */
        bool linked = nic::is_soft() || (device.find("rxe") == 0) || (device.find("siw") == 0);
        if (linked && (adapter_of(device) != adapter_of(test_device()))) {
            options.device = device;
        }
    }
    need(options.device != test_device(), "needs two adapters that are known to be linked");
    return options;
}

void expect_failure(endpoint &ep, ucs_status_t status, const iface_address &peer,
                    const std::string &cause)
{
    EXPECT_EQ(status, ep.wait_for_error());
    EXPECT_EQ(1U, logged::errors({peer.name(), cause, "check"}))
        << "error lines with " << peer.name() << " " << cause;
    EXPECT_EQ(status, ep.try_send("after the failure"));
    EXPECT_EQ(status, ep.flush());
}

void expect_peer_loss(endpoint &ep, const iface_address &peer)
{
    bool timed_out = ep.wait_for_error() == UCS_ERR_ENDPOINT_TIMEOUT;

    expect_failure(ep, timed_out ? UCS_ERR_ENDPOINT_TIMEOUT : UCS_ERR_CONNECTION_RESET, peer);
}

void expect_count(const nic::growth &count, int64_t at_least, int64_t at_most)
{
    if (nic::is_soft()) {
        EXPECT_GE(count(), at_least) << count.name;
        EXPECT_LE(count(), at_most) << count.name;
    }
}

void PrintTo(ucs_status_t status, std::ostream *stream)
{
    *stream << ucs_status_string(status);
}
