/* The session table by itself, where a test can be more than one identity. */
#include "parties.h"

extern "C" {
#include "s3/gateway/hipobj_table.h"
}

namespace hipobj_tests
{

class hipobj_sessions : public testing::Test
{
protected:
    static constexpr uint32_t COOKIE = 0x1a2b3c4d;

    ~hipobj_sessions() override
    {
        hipobj_table_destroy(table);
    }

    hipobj_session_id_t prepare()
    {
        hipobj_session_t *session = hipobj_table_open(table, "ann", COOKIE, KIB, &fresh());

        require(session != nullptr, error.message);
        const hipobj_session_id_t id = session->id;
        hipobj_table_park(table, session);
        return id;
    }

    hipobj_session_t *claim(const hipobj_session_id_t &id, const char *identity = "ann")
    {
        return hipobj_table_claim(table, &id, identity, COOKIE, &fresh());
    }

    bool cancel(const hipobj_session_id_t &id, const char *identity = "ann")
    {
        return hipobj_table_cancel(table, &id, identity, &fresh());
    }

    gateway_error_t &fresh()
    {
        return error = {};
    }

    const hipobj_server_params_t limits{4, MIB, 3600, 3600};
    hipobj_table_t *const table = hipobj_table_create(&limits);
    gateway_error_t error{};
};

TEST_F(hipobj_sessions, are_left_alone_for_another_identity)
{
    const hipobj_session_id_t id = prepare();

    EXPECT_EQ(nullptr, claim(id, "bob"));
    EXPECT_EQ(403u, error.kind.status);
    EXPECT_FALSE(cancel(id, "bob"));
    EXPECT_EQ(403u, error.kind.status);

    hipobj_session_t *session = claim(id);
    ASSERT_NE(nullptr, session);
    EXPECT_FALSE(cancel(id, "bob"));
    EXPECT_FALSE(readable(session->cancel_fd, 0));
    hipobj_table_close(table, session);
}

TEST_F(hipobj_sessions, store_nothing_once_cancel_has_said_so)
{
    const hipobj_session_id_t id = prepare();
    hipobj_session_t *session = claim(id);

    EXPECT_TRUE(cancel(id));
    EXPECT_FALSE(hipobj_table_begin_storing(table, session));
    hipobj_table_park(table, session);
    EXPECT_EQ(0u, hipobj_table_stats(table).sessions);
}

TEST_F(hipobj_sessions, cannot_be_cancelled_while_they_store)
{
    const hipobj_session_id_t id = prepare();
    hipobj_session_t *session = claim(id);

    EXPECT_TRUE(hipobj_table_begin_storing(table, session));
    EXPECT_FALSE(cancel(id));
    EXPECT_EQ(409u, error.kind.status);
    hipobj_table_close(table, session);
}

} // namespace hipobj_tests
