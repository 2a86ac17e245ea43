/* Admission, and destroying or losing each party while requests are under way. */
#include "site.h"

#include <algorithm>

/* Fills the stream's window with records that depend only on their place in the log. */
class rdmo_load
{
public:
    rdmo_load(rdmo_stream &stream, rdmo_owner &owner) : m_stream(stream), m_owner(owner)
    {
        m_first_flush = stream.started;
        owner.set_pointer(owner.at(0));
        for (unsigned i = 0; i < 12; ++i) {
            add((i % 4 == 3) ? 20000 : 3000);
            add(17);
            require_ok(stream.start_flush(), "starting a flush");
        }
    }

    /** Call it once nothing may touch the log any more. */
    void expect_clean_end(std::initializer_list<ucs_status_t> allowed)
    {
        const bytes before = m_owner.snapshot(), records = m_owner.records();
        size_t confirmed = 0;

        WAIT_UNTIL(m_stream.ended.size() == m_stream.started);
        for (size_t i = m_first_flush; i < m_stream.started; ++i) {
            const flushed &result = m_stream.ended[i];

            EXPECT_EQ(2U, result.requests);
            EXPECT_TRUE((result.status == UCS_OK) ||
                        std::count(allowed.begin(), allowed.end(), result.status))
                << result.text;
            confirmed += result.requests - result.failed;
        }
        EXPECT_SAME(m_all.substr(0, records.size()), records);
        EXPECT_GE(records.size(), m_ends.at(confirmed));
        EXPECT_EQ(1, std::count(m_ends.begin(), m_ends.end(), records.size())) << "a torn record";
        EXPECT_SAME(before, m_owner.snapshot());
    }

private:
    void add(size_t size)
    {
        const bytes record = pattern(size, m_ends.size());

        require_ok(m_stream.append(m_owner.log, record), "appending");
        m_all += record;
        m_ends.push_back(m_all.size());
    }

    rdmo_stream &m_stream;
    rdmo_owner &m_owner;
    size_t m_first_flush;
    bytes m_all;
    std::vector<size_t> m_ends{0};
};

/* A window that closes under a read, or an endpoint that is closed by force, logs its loss. */
class rdmo_endings : public checked_test_with<place>
{
    void TearDown() override
    {
        logged::errors({"connection to"});
        checked_test::TearDown();
    }
};

INSTANTIATE_TEST_SUITE_P(worker, rdmo_endings, both_places(), place_name);

TEST_P(rdmo_endings, destroying_under_load_ends_each_request_once)
{
    rdmo_trio trio(GetParam());
    rdmo_owner &owner = trio.owner;

    rdmo_load on_key(trio.stream, owner);
    ucp_objrdma_rdmo_key_destroy(owner.key);
    on_key.expect_clean_end({UCS_ERR_NO_ELEM});
    ASSERT_OK(trio.stream.append(owner.log, "late"));
    EXPECT_EQ(UCS_ERR_NO_ELEM, trio.stream.close());
    owner.log.pointer_key = owner.log.data_key =
        ucp_objrdma_rdmo_key_id(owner.make_key(owner.log.pointer, 8 + owner.room));

    ucp_objrdma_rdmo_queue_h queue = owner.make_queue();
    const std::string ticket = ucp_objrdma_rdmo_queue_ticket(queue);
    rdmo_stream second(trio.initiator, ticket), third(trio.initiator, owner.make_ticket());
    rdmo_load on_queue(second, owner);
    ucp_objrdma_rdmo_queue_destroy(queue);
    on_queue.expect_clean_end({UCS_ERR_NOT_CONNECTED});
    EXPECT_SAYS("queue has been destroyed", second.flush().text);
    EXPECT_EQ(UCS_ERR_NOT_CONNECTED, second.append(owner.log, "late"));
    EXPECT_EQ(UCS_ERR_REJECTED, trio.initiator.try_open(ticket));

    rdmo_load on_client(third, owner);
    owner.destroy();
    on_client.expect_clean_end({UCS_ERR_NOT_CONNECTED});
    EXPECT_TRUE(third.flush().is_lost);

    second.close();
    third.close();
    trio.site.await_empty();
}

TEST_P(rdmo_endings, other_keys_and_queues_come_and_go_without_harm)
{
    rdmo_trio trio(GetParam());
    rdmo_load load(trio.stream, trio.owner);

    for (unsigned i = 0; i < 4; ++i) {
        ucp_objrdma_rdmo_key_destroy(trio.owner.make_key(trio.owner.at(i), KIB));
        ucp_objrdma_rdmo_queue_destroy(trio.owner.make_queue());
        trio.initiator.progress();
    }
    EXPECT_FLUSHED(trio.stream);
    load.expect_clean_end({});
}

TEST_P(rdmo_endings, a_destroyed_worker_fails_its_streams_and_clients)
{
    rdmo_trio trio(GetParam());
    rdmo_load load(trio.stream, trio.owner);
    ucp_objrdma_rdmo_queue_h queue;

    trio.site.destroy();
    ucp_objrdma_rdmo_key_destroy(trio.owner.key);
    load.expect_clean_end({UCS_ERR_CONNECTION_RESET, UCS_ERR_NOT_CONNECTED});
    EXPECT_TRUE(trio.stream.flush().is_lost);
    EXPECT_NE(UCS_OK, ucp_objrdma_rdmo_queue_create(trio.owner.handle, &queue));
    EXPECT_SAYS("worker", ucp_objrdma_last_error());
    trio.stream.close();
}

TEST_F(rdmo_endings, work_that_hangs_in_the_device_ends_with_its_stream_or_worker)
{
    need_softnic();
    rdmo_trio trio(place::outside);
    rdmo_stream second(trio.initiator, trio.owner.make_ticket());
    const nic::fault payload("read hold min_bytes=9000"), data("write hold min_bytes=100");

    ASSERT_OK(second.append(trio.owner.log, pattern(9000)));
    ASSERT_OK(second.start_flush());
    WAIT_UNTIL(payload.fired());
    EXPECT_OK(second.close(UCP_OBJRDMA_RDMO_CLOSE_FLAG_FORCE));
    EXPECT_EQ("1 of 1, from 0: Request canceled", second.ended.at(0).summary());
    WAIT_UNTIL(trio.site.counts().streams == 1);

    ASSERT_OK(trio.stream.append(trio.owner.log, pattern(100)));
    ASSERT_OK(trio.stream.start_flush());
    WAIT_UNTIL(data.fired());
    trio.site.destroy();
    WAIT_UNTIL(trio.stream.ended.size() == 1);
    EXPECT_TRUE(trio.stream.ended[0].is_lost);
    EXPECT_EQ("", trio.owner.records());
}

TEST_F(rdmo_endings, memory_that_cannot_be_reached_fails_its_client_alone)
{
    need_softnic();
    rdmo_trio trio(place::outside);
    rdmo_owner other(trio.site, place::outside, 64);
    rdmo_stream to_other(trio.initiator, other.make_ticket());
    const nic::fault broken("write status=REM_ACCESS_ERR min_bytes=100");

    ASSERT_OK(trio.stream.append(trio.owner.log, pattern(100)));
    EXPECT_SAYS("cannot reach the client's memory", trio.stream.flush().text);
    EXPECT_EQ("", trio.owner.records());
    ASSERT_OK(to_other.append(other.log, "fine"));
    EXPECT_FLUSHED(to_other);
    EXPECT_EQ("fine", other.records());

    const nic::fault unreachable("read status=RETRY_EXC_ERR min_bytes=1");
    EXPECT_THROW(other.make_key(other.at(0), 8), std::runtime_error);
    EXPECT_SAYS("cannot reach the client's memory", ucp_objrdma_last_error());
}

TEST_F(rdmo_endings, a_silent_worker_times_out_but_an_absent_caller_does_not)
{
    need_softnic(); /* the device plays no part */
    rdmo_trio trio(place::inside, 64);

    trio.site.pause();
    ASSERT_OK(trio.stream.start_flush());
    settle(0);
    trio.initiator.clock.advance(1000);
    for (unsigned seconds = 0; seconds < 60; seconds += 10) {
        settle(0);
        EXPECT_EQ(0U, trio.stream.ended.size());
        trio.initiator.clock.advance(10);
    }
    WAIT_UNTIL(trio.stream.ended.size() == 1);
    EXPECT_EQ(UCS_ERR_TIMED_OUT, trio.stream.ended[0].status);
    trio.site.resume();
    EXPECT_EQ(UCS_ERR_TIMED_OUT, trio.stream.close());
}

TEST_F(rdmo_endings, a_caller_that_seldom_looks_still_sees_the_timeout)
{
    need_softnic(); /* the device plays no part */
    rdmo_trio trio(place::inside, 64);

    trio.site.pause();
    ASSERT_OK(trio.stream.start_flush());
    for (unsigned look = 0; look < 10; ++look) {
        trio.initiator.progress();
        trio.initiator.clock.advance(40);
    }
    EXPECT_EQ(1U, trio.stream.ended.size());
    trio.site.resume();
    EXPECT_EQ(UCS_ERR_TIMED_OUT, trio.stream.close());
}

TEST_F(rdmo_endings, no_request_gets_behind_the_flush_of_a_close)
{
    need_softnic(); /* the device plays no part */
    struct late_caller : rdmo_trio {
        using rdmo_trio::rdmo_trio;
        ucp_objrdma_rdmo_stream_h closing = stream.handle;
        ucs_status_t appended = UCS_INPROGRESS;
    } caller(place::inside, 64);
    const auto follow_up = [](const ucp_objrdma_rdmo_result_t *, void *arg) {
        late_caller &self = *static_cast<late_caller *>(arg);

        self.appended = ucp_objrdma_rdmo_append(self.closing, &self.owner.log, "late", 4, 0);
    };

    ASSERT_OK(ucp_objrdma_rdmo_flush_nb(caller.closing, follow_up, &caller, 0));
    EXPECT_OK(caller.stream.close());
    EXPECT_EQ(UCS_ERR_CANCELED, caller.appended);
    EXPECT_EQ("", caller.owner.records());
}

TEST_F(rdmo_endings, a_missing_secret_is_named_before_any_connection)
{
    ucp_objrdma_rdmo_client_params_t params = {};
    ucp_objrdma_rdmo_client_h client;

    params.field_mask = UCP_OBJRDMA_RDMO_CLIENT_FIELD_ADDRESS;
    params.address = "no port";
    EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_objrdma_rdmo_client_create(&params, &client));
    EXPECT_SAYS("the worker's secret", ucp_objrdma_last_error());
    EXPECT_THROW(rdmo_site([](auto &worker) { worker.secret = ""; }), std::runtime_error);
    EXPECT_SAYS("the worker's secret", ucp_objrdma_last_error());
}

TEST_F(rdmo_endings, a_ticket_admits_one_stream_over_a_shared_endpoint)
{
    need_softnic(); /* the device plays no part */
    rdmo_site site([](auto &params) {
        params.field_mask |= WORKER_FIELD(MAX_QUEUES) | WORKER_FIELD(MAX_CLIENTS);
        params.max_queues = 2;
        params.max_clients = 1;
    });
    rdmo_owner owner(site, place::inside, 64);
    rdmo_initiator initiator;
    const std::string ticket = owner.make_ticket();
    std::string changed = ticket;
    rdmo_stream first(initiator, owner.make_ticket()), second(initiator, ticket);

    EXPECT_EQ(1U, site.counts().endpoints);
    EXPECT_EQ(UCS_ERR_BUSY, initiator.try_open(ticket));
    EXPECT_OK(second.close());
    std::transform(ticket.begin(), ticket.end(), changed.begin(), toupper);
    EXPECT_OK(initiator.try_open(" " + changed + "\r\n"));
    changed[30] = (changed[30] == '0') ? '1' : '0';
    EXPECT_EQ(UCS_ERR_REJECTED, initiator.try_open(changed));
    EXPECT_EQ(UCS_ERR_INVALID_PARAM, initiator.try_open(ticket.substr(0, 40)));
    EXPECT_EQ(UCS_ERR_UNSUPPORTED, initiator.try_open("rdmo2" + ticket.substr(5)));
    EXPECT_THROW(owner.make_queue(), std::runtime_error);
    EXPECT_THROW(rdmo_owner(site, place::inside), std::runtime_error);

    ASSERT_OK(first.append(owner.log, "closing flushes"));
    EXPECT_OK(first.close());
    EXPECT_EQ("closing flushes", owner.records());
    owner.destroy();
    site.await_empty();
    site.destroy();
    EXPECT_EQ(UCS_ERR_UNREACHABLE, initiator.try_open(ticket));
}

TEST_F(rdmo_endings, a_forced_close_gets_no_answer_that_could_outlive_its_initiator)
{
    need_softnic();
    rdmo_trio trio(place::inside);
    rdmo_stream second(trio.initiator, trio.owner.make_ticket());

    EXPECT_FLUSHED(trio.stream);
    EXPECT_FLUSHED(second);
    settle();
    const nic::growth sends("sends");

    second.close(UCP_OBJRDMA_RDMO_CLOSE_FLAG_FORCE);
    WAIT_UNTIL(trio.site.counts().streams == 1);
    settle();
    EXPECT_EQ(1, sends());
}
