/* What the process holds, and ways to use UCP that end cleanly whatever fails. */
#pragma once

#include "common/test.h"
#include "ucp/ucp_node.h"

/** A line of /proc/self/status, such as VmRSS, in its own unit. */
int64_t process_status(const std::string &name);

/** All that can be counted exactly: descriptors, threads, device objects, pins, our own heap. */
std::string holdings();

/** Waits for threads and peers to let go. */
void expect_holdings(const std::string &expected);

/** Runs on RC and on DC. */
class path_test : public checked_test_with<std::string>
{
protected:
    void SetUp() override;

private:
    std::optional<scoped_settings> m_path;
};

#define ON_BOTH_PATHS(suite)                                                                       \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("rc", "dc"),                                 \
                             [](const auto &test) { return test.param; })

/** Runs its steps last to first when it goes. */
class cleanup
{
public:
    cleanup() = default;
    cleanup(const cleanup &) = delete;
    ~cleanup();

    void add(const std::function<void()> &step);

private:
    std::vector<std::function<void()>> m_steps;
};

/** Throws the library's message, which must not be empty. */
void require_library(ucs_status_t status);

/** Two workers in peer error mode, with an endpoint to each other. Failures throw. */
class linked_workers
{
public:
    linked_workers();

    /** A tag message from `from` to the other one. */
    void deliver(ucp_node &from, const char *source, char *sink, size_t length);
    void put(const char *source, const ucp_region &to, size_t length) const;
    void get(char *sink, const ucp_region &from, size_t length) const;
    void close(bool force);

    ucp_node client;
    ucp_node server;

private:
    cleanup m_closer;
};
