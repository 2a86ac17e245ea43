/* The pieces of hipobj-rc-v2 as C++ objects, with which a test plays either end. */
#pragma once

#include "common/bytes.h"
#include "common/nic.h"
#include "common/wait.h"

#include <gtest/gtest.h>

extern "C" {
#include "s3/client/hipobj.h"
}

namespace hipobj_tests
{

#define EXPECT_HAS(part, text) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

#define EXPECT_OUTCOME(name, client)                                                               \
    EXPECT_EQ(ucp_objrdma_outcome_name(OBJRDMA_OUTCOME(name)), (client).outcome())                 \
        << (client).result.failure.message

#define NEED_SOFTNIC()                                                                             \
    if (!nic::is_soft())                                                                           \
    GTEST_SKIP() << "needs softnic"

class fields : public s3_fields_t
{
public:
    /** From lines of "name: value". */
    explicit fields(const std::string &lines = "");
    fields(const fields &other);
    fields &operator=(const fields &other);
    ~fields();

    /** "" if it is missing. */
    std::string operator[](const std::string &name) const;

    /** A copy with another value; without the header if that is "". */
    fields with(const std::string &name, const std::string &value) const;

    std::string lines() const;
    const s3_fields_t *headers() const
    {
        return this;
    }
};

struct reply {
    unsigned status = 0;
    fields headers;
    std::string code;
    std::string message;
};

ucp_objrdma_window_params_t memory_of(bytes &data);

/** A queue pair, and the bytes that it has pinned. */
class raw_pair : public objrdma_pair_t
{
public:
    raw_pair(objrdma_pairing_t *pairing, bytes contents, unsigned access,
             const objrdma_pair_end_t *peer = nullptr);
    raw_pair(const raw_pair &) = delete;
    raw_pair &operator=(const raw_pair &) = delete;
    ~raw_pair();

    hipobj_buffer_t buffer() const;
    void connect(const objrdma_pair_end_t &peer);

    /** Writes the first `length` bytes, and waits for what comes of it. */
    objrdma_pair_event_t write(const hipobj_buffer_t &to, size_t length, uint32_t immediate);
    objrdma_pair_event_t await();

    bytes data;
};

/** Our client. */
class exchange : public hipobj_exchange_t
{
public:
    exchange(objrdma_pairing_t *pairing, const hipobj_order_t &order);
    exchange(const exchange &) = delete;
    exchange &operator=(const exchange &) = delete;
    ~exchange();

    /** The headers of the next request, which must have this path. */
    fields request(const std::string &path);
    void take(const reply &answer);

    /** Sleeps as the header says, but for at most `milliseconds`, and progresses. */
    void turn(int milliseconds);
    void run_until(const std::function<bool()> &condition);

    std::string outcome() const;
};

hipobj_order_t put_order(const char *target, bytes &data);
hipobj_order_t get_order(const char *target, bytes &room, uint64_t offset = 0);

/** Checks that a test leaves nothing on the device, and misuses nothing. */
class pairing_test : public testing::Test
{
protected:
    void SetUp() override;
    void TearDown() override;

    /** For a test in which a write is to run out of retries. */
    static void give_up_early();

    /** Opens the pairing again, after a setting of softnic has changed. */
    void reopen(const char *device = nullptr);

    objrdma_pairing_t *pairing = nullptr;

private:
    std::string m_objects;
    int64_t m_violations = 0;
};

} // namespace hipobj_tests
