/* What the tests of network faults share. Their names start with net_, which picks their suite. */
#pragma once

#include "common/peer_process.h"
#include "window/parties.h"

/** Every interface of the test, and of its peer processes, takes the path under test. */
class path_test : public checked_test_with<windows::route>
{
protected:
    void SetUp() override
    {
        checked_test::SetUp();
        if (on_dc()) {
            need_dc();
        }
        m_path.emplace(settings{{"PATH", on_dc() ? "dc" : "rc"}});
    }

    static bool on_dc()
    {
        return GetParam() == windows::route::dc;
    }

    /** For a test with connections that are up. */
    static void expect_the_path_under_test()
    {
        if (nic::is_soft()) {
            EXPECT_EQ(on_dc(), nic::counter("rc_qps") == 0);
        }
    }

private:
    std::optional<scoped_settings> m_path;
};

#define ON_BOTH_PATHS(suite)                                                                       \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(windows::route::rc, windows::route::dc),     \
                             testing::PrintToStringParamName())

/** For a test that waits a timeout out. An emulated guest needs time to connect. */
inline scoped_settings short_timeout()
{
    return scoped_settings(settings{{"TIMEOUT", nic::is_soft() ? "1s" : "3s"}});
}

/** The result points into `adapter`. */
inline ucp_objrdma_exporter_params_t exporter_on(const std::string &adapter)
{
    ucp_objrdma_exporter_params_t params = {};

    params.field_mask = UCP_OBJRDMA_EXPORTER_FIELD_DEVICE;
    params.device = adapter.c_str();
    return params;
}

/** A process with one window, which starts as pattern(SIZE, seed). */
class remote_window : public peer_process
{
public:
    static constexpr size_t SIZE = 40 * KIB;

    explicit remote_window(ucp_objrdma_dialect_t dialect, uint64_t seed = 1) : peer_process(s_role)
    {
        link.write(std::to_string(dialect));
        link.write(std::to_string(seed));
        token = link.read();
    }

    std::string token;

private:
    static void serve(const channel &test)
    {
        const windows::exporter owner(ucp_objrdma_dialect_t(std::stoi(test.read())));
        const windows::open_memory memory(owner, pattern(SIZE, std::stoull(test.read())));

        test.write(memory.token());
        readable(test.descriptor, -1);
    }

    static inline const peer_role s_role{"window", serve};
};
