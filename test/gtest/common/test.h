/* The fixture of every test. */
#pragma once

#include "endpoint.h"
#include "log.h"
#include "nic.h"

#include <gtest/gtest.h>

/**
 * Fails a test that leaves behind an error or warning line that it did not claim or, on softnic,
 * a violation, a fault that never fired, or an RDMA object.
 */
class checked_test : public testing::Test
{
protected:
    void SetUp() override;
    void TearDown() override;

private:
    std::string m_objects;
    nic::growth m_violations{"violations"};
};

template <typename parameter>
class checked_test_with : public checked_test, public testing::WithParamInterface<parameter>
{
};

/** Of the UCX that is loaded. One build of the tests runs on every release. */
bool ucx_is_since(unsigned minor);

/** These end the test as skipped, from any depth, unless the need is met. */
void need(bool condition, const std::string &otherwise);
void need_softnic();
void need_dc();
void need_atomics();
void need_locked_memory(size_t size);

/** Options for a node on another adapter, which the device under test can reach. */
node_options need_other_device();

/** Checks that the handler runs with this status, and claims the one line that names the peer. */
void expect_failure(endpoint &ep, ucs_status_t status, const iface_address &peer,
                    const std::string &cause = "");

/** The same for a peer that died, where the device decides which status comes first. */
void expect_peer_loss(endpoint &ep, const iface_address &peer);

/** Checks that softnic counted this much. Other devices count nothing. */
void expect_count(const nic::growth &count, int64_t at_least, int64_t at_most = INT64_MAX);

void PrintTo(ucs_status_t status, std::ostream *stream);

#define EXPECT_OK(status)            EXPECT_EQ(UCS_OK, (status))
#define ASSERT_OK(status)            ASSERT_EQ(UCS_OK, (status))
#define EXPECT_SAME(expected, found) EXPECT_EQ("", difference((expected), (found)))
#define EXPECT_WORKS(...)            EXPECT_EQ("", exchange_data(__VA_ARGS__))
