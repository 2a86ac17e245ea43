/* Requests that are refused, or that fail. */
#include "common/peer_process.h"
#include "common/region.h"
#include "parties.h"

#include <set>

using object_outcomes = checked_test;

TEST_F(object_outcomes, each_has_its_own_name_and_status_and_keeps_the_old_object)
{
    object_pair pair;
    std::set<std::string> seen_names;
    std::set<ucs_status_t> seen_statuses;

    pair.store.add("b/k", "old");
    for (int number = OUTCOME(BUSY); number <= OUTCOME(BAD_MESSAGE); ++number) {
        const auto outcome = static_cast<ucp_objrdma_outcome_t>(number);
        const bytes data = "new";

        pair.store.fail("commit", outcome);
        const object_request put = pair.client.put(ask("k").memory(data));
        EXPECT_EQ(outcome, put.outcome()) << put.message();
        EXPECT_STREQ(put->message, ucp_objrdma_last_error());
        EXPECT_TRUE(seen_names.insert(put->message).second);
        EXPECT_TRUE(seen_statuses.insert(put->status).second);
    }
    EXPECT_EQ("old", pair.store.contents("b/k"));
}

TEST_F(object_outcomes, a_storage_failure_at_any_step_is_passed_on_as_text)
{
    object_pair pair;
    const bytes old = pattern(100 * KIB);
    bytes buffer = zeros(old.size());

    pair.store.add("b/k", old);
    for (const std::string step : {"create", "write", "commit", "open", "read"}) {
        const bool reads = (step == "open") || (step == "read");

        pair.store.fail(step, OUTCOME(NO_SPACE), step + ": 100%s full\n\x1b[2J\xc2\x9b");
        const object_request request = pair.client.start(
            reads ? ucp_objrdma_object_get : ucp_objrdma_object_put, ask("k").memory(buffer));
        EXPECT_OUTCOME(NO_SPACE, request);
        EXPECT_EQ(step + ": 100%s full\\x0a\\x1b[2J\\u009b", request.message());
        EXPECT_EQ(0, pair.store.handles);
        EXPECT_SAME(old, pair.store.contents("b/k"));
    }
    EXPECT_EQ("", pair.client.round_trip());
}

TEST_F(object_outcomes, a_get_that_cannot_be_met_writes_nothing)
{
    object_pair pair;
    bytes buffer = "....";

    pair.store.add("b/k", "12345");
    EXPECT_OUTCOME(NOT_FOUND, pair.client.get(ask("other").memory(buffer)));
    EXPECT_OUTCOME(BAD_RANGE, pair.client.get(ask("k").memory(buffer).WITH(OFFSET, offset, 6)));
    const object_request whole = pair.client.get(ask("k").memory(buffer));
    EXPECT_OUTCOME(TOO_LARGE, whole);
    EXPECT_EQ(5U, whole->info->size);
    EXPECT_EQ("....", buffer);
}

TEST_F(object_outcomes, wrong_bytes_fail_verification)
{
    object_pair pair;
    bytes data = pattern(100 * KIB);
    test_stream sink;

    pair.store.hold("create");
    const object_request changed = pair.client.put(ask("k").memory(data));
    WAIT_UNTIL(pair.store.is_holding.load());
    data[5] ^= 1;
    pair.store.release();
    EXPECT_OUTCOME(VERIFY_FAILED, changed);
    EXPECT_OUTCOME(VERIFY_FAILED, pair.client.put(ask("k").memory(data).WITH(CRC32C, crc32c, 1)));
    for (size_t size : {data.size() - 1, data.size() + 1}) {
        test_stream source = test_stream::source(data);
        EXPECT_OUTCOME(VERIFY_FAILED,
                       pair.client.put(ask("k").through(source).WITH(SIZE, size, size)));
    }
    EXPECT_EQ("(absent)", pair.store.contents("b/k"));

    pair.store.add("b/k", data);
    pair.store.corrupt("b/k");
    EXPECT_OUTCOME(VERIFY_FAILED, pair.client.get(ask("k").through(sink)));
    EXPECT_LT(sink.position, data.size());
    logged::errors();
}

TEST_F(object_outcomes, damage_in_storage_fails_a_get_into_memory)
{
    object_pair pair;

    for (size_t size : {KIB, 5 * MIB + 1}) {
        const bytes data = pattern(size);
        bytes copy = zeros(size);

        pair.store.add("b/k", data);
        const object_request whole = pair.client.get(ask("k").memory(copy));
        EXPECT_OUTCOME(DONE, whole);
        EXPECT_SAME(data, copy);
        EXPECT_EQ(ucp_objrdma_crc32c(0, data.data(), size), whole->crc32c);

        pair.store.corrupt("b/k");
        EXPECT_OUTCOME(VERIFY_FAILED, pair.client.get(ask("k").memory(copy)));
    }
    logged::errors();
}

TEST_F(object_outcomes, a_stream_that_fails_ends_its_request)
{
    object_pair pair;
    test_stream source = test_stream::source(pattern(300 * KIB)), sink;

    pair.store.add("b/k", source.data);
    source.stall_at = sink.stall_at = 200 * KIB;
    source.stall_status = sink.stall_status = UCS_ERR_IO_ERROR;
    EXPECT_OUTCOME(LOCAL_FAILED, pair.client.put(ask("new").through(source)));
    EXPECT_OUTCOME(LOCAL_FAILED, pair.client.get(ask("k").through(sink)));
    WAIT_UNTIL(pair.store.handles == 0);
    EXPECT_EQ("(absent)", pair.store.contents("b/new"));
    EXPECT_EQ("", pair.client.round_trip());
    logged::errors();
}

TEST_F(object_outcomes, a_broken_transfer_fails_on_the_wire_and_the_next_one_works)
{
    need_softnic();
    object_pair pair;
    const bytes data = pattern(10 * KIB);

    EXPECT_EQ("", pair.client.round_trip());
    const nic::fault broken("read status=RETRY_EXC_ERR count=all min_bytes=1000");
    EXPECT_OUTCOME(WIRE_FAILED, pair.client.put(ask("k").memory(data)));
    broken.disarm();
    EXPECT_EQ("(absent)", pair.store.contents("b/k"));
    EXPECT_EQ("", pair.client.round_trip());
    logged::errors();
}

TEST_F(object_outcomes, busy_is_retried_after_a_wait_and_only_so_often)
{
    object_server server([](auto &params) {
        params.field_mask |= UCP_OBJRDMA_SERVER_FIELD_MAX_REQUESTS;
        params.max_requests = 1;
    });
    object_client client(server.address, [](auto &params) {
        params.field_mask |= UCP_OBJRDMA_CLIENT_FIELD_BUSY_RETRIES;
        params.busy_retries = 3;
    });
    test_stream source = test_stream::source(pattern(100 * KIB));

    server.store.hold("open");
    const object_request occupant = client.stat(ask("k"));
    WAIT_UNTIL(server.store.is_holding.load());
    const object_request refused = client.stat(ask("k"));
    EXPECT_EQ(OUTCOME(BUSY), client.outcome_in_time(refused));
    EXPECT_SAYS("limit of 1 requests", refused.message());
    EXPECT_EQ(4U, server.served(OUTCOME(BUSY)));

    const object_request patient = client.put(ask("k").through(source));
    WAIT_UNTIL(patient->retries == 1);
    settle();
    EXPECT_EQ(5U, server.served(OUTCOME(BUSY))) << "it did not wait for its clock";
    server.store.release();
    EXPECT_OUTCOME(NOT_FOUND, occupant);
    server.store.fail("create", OUTCOME(BUSY));
    EXPECT_EQ(OUTCOME(DONE), client.outcome_in_time(patient));
    EXPECT_EQ(2U, patient->retries);
    EXPECT_SAME(source.data, server.store.contents("b/k"));
}

TEST_F(object_outcomes, a_client_beyond_the_limit_is_busy_until_another_leaves)
{
    object_server server([](auto &params) {
        params.field_mask |= UCP_OBJRDMA_SERVER_FIELD_MAX_CLIENTS;
        params.max_clients = 1;
    });
    auto first = std::make_unique<object_client>(server.address);
    object_client second(server.address);

    EXPECT_OUTCOME(NOT_FOUND, first->stat(ask("k")));
    const object_request waiting = second.stat(ask("k"));
    WAIT_UNTIL((waiting->retries == 1) || (waiting->status != UCS_INPROGRESS));
    first.reset();
    settle();
    EXPECT_EQ(OUTCOME(NOT_FOUND), second.outcome_in_time(waiting)) << waiting.message();
}

TEST_F(object_outcomes, the_timeout_and_the_deadline_follow_the_replaced_clock)
{
    object_pair pair;
    test_stream source = test_stream::source("never");

    pair.store.hold("open");
    source.stall_at = 0;
    const object_request unanswered = pair.client.stat(ask("k"));
    const object_request endless =
        pair.client.put(ask("k").through(source).WITH(DEADLINE, deadline, 500));
    WAIT_UNTIL(pair.store.is_holding.load());
    pair.client.clock.advance(59);
    settle();
    EXPECT_EQ(UCS_INPROGRESS, unanswered->status);
    pair.client.clock.advance(2);
    EXPECT_OUTCOME(TIMED_OUT, unanswered);
    EXPECT_SAYS("no answer for 60 s", unanswered.message());
    EXPECT_EQ(UCS_INPROGRESS, endless->status);
    pair.client.clock.advance(440);
    EXPECT_OUTCOME(TIMED_OUT, endless);
    EXPECT_SAYS("deadline of 500 s", endless.message());
}

/* The server's write is held inside the device, where no cancel message can stop it. */
TEST_F(object_outcomes, a_timed_out_buffer_never_changes_even_if_it_is_exported_again)
{
    need_softnic();
    object_pair pair;
    const bytes late = pattern(80 * KIB, 1), other = pattern(300 * KIB, 2);
    const bytes untouched(late.size(), '.');
    bytes buffer(late.size(), '.'), beside = zeros(other.size());

    pair.store.add("b/late", late);
    pair.store.add("b/other", other);
    EXPECT_EQ("", pair.client.round_trip());
    const nic::fault held("write hold min_bytes=1000");
    const object_request get =
        pair.client.get(ask("late").memory(buffer).WITH(DEADLINE, deadline, 1));
    WAIT_UNTIL(held.fired());
    const object_request innocent = pair.client.get(ask("other").memory(beside));
    settle();
    pair.client.clock.advance(2);
    EXPECT_OUTCOME(TIMED_OUT, get);

    pair.store.hold("open");
    const object_request again = pair.client.get(ask("absent").memory(buffer));
    WAIT_UNTIL(pair.store.is_holding.load());
    held.disarm();
    EXPECT_OUTCOME(DONE, innocent);
    EXPECT_SAME(other, beside);
    WAIT_UNTIL(pair.store.handles == 0);
    pair.store.release();
    EXPECT_OUTCOME(NOT_FOUND, again);
    EXPECT_SAME(untouched, buffer);
    logged::errors();
}

TEST_F(object_outcomes, a_canceled_get_leaves_its_buffer_alone_on_any_device)
{
    object_pair pair;
    const bytes untouched(80 * KIB, '.');
    bytes buffer(untouched.size(), '.');

    pair.store.add("b/k", pattern(buffer.size()));
    pair.store.hold("read");
    const object_request get = pair.client.get(ask("k").memory(buffer));
    WAIT_UNTIL(pair.store.is_holding.load());
    ucp_objrdma_request_cancel(get.get());
    EXPECT_EQ(UCS_ERR_CANCELED, get->status);
    pair.store.release();
    WAIT_UNTIL(pair.store.handles == 0);
    EXPECT_EQ("", pair.client.round_trip());
    EXPECT_SAME(untouched, buffer);
    logged::errors();
}

TEST_F(object_outcomes, a_silent_client_loses_its_upload_but_a_slow_source_does_not)
{
    object_pair pair;
    test_stream source = test_stream::source(pattern(100 * KIB));

    source.stall_at = 40 * KIB;
    const object_request put = pair.client.put(ask("k").through(source));
    WAIT_UNTIL(put->bytes > 0);
    for (int round = 0; round < 5; ++round) {
        pair.client.clock.advance(16);
        settle();
        /* A later request's answer shows that the server has had the keepalive. */
        EXPECT_OUTCOME(NOT_FOUND, pair.client.stat(ask("k")));
        pair.server.clock.advance(40);
    }
    EXPECT_EQ(1, pair.store.handles);

    pair.server.clock.advance(21);
    EXPECT_OUTCOME(TIMED_OUT, put);
    EXPECT_SAYS("waited 60 s for the client", put.message());
    EXPECT_EQ(0, pair.store.handles);
    EXPECT_EQ("(absent)", pair.store.contents("b/k"));
}

static const peer_role stalling_client("stalling_object_client", [](const channel &test) {
    object_client client(test.read());
    test_stream source = test_stream::source(pattern(100 * KIB));

    source.stall_at = 40 * KIB;
    const object_request put = client.put(ask("k").through(source));
    WAIT_UNTIL(put->bytes > 0);
    test.write("half way");
    test.wait_for_message();
});

TEST_F(object_outcomes, a_client_that_dies_in_mid_put_leaves_the_old_object)
{
    object_pair pair;
    peer_process doomed(stalling_client);

    pair.store.add("b/k", "old");
    doomed.link.write(pair.server.address);
    EXPECT_EQ("half way", doomed.link.read());
    EXPECT_EQ(1, pair.store.handles);
    doomed.kill();
    WAIT_UNTIL(pair.server.served(OUTCOME(WIRE_FAILED)) == 1);
    EXPECT_EQ(0, pair.store.handles);
    EXPECT_EQ("old", pair.store.contents("b/k"));
    EXPECT_EQ("", pair.client.round_trip());
    logged::errors();
}

static const peer_role stalling_server("stalling_object_server", [](const channel &test) {
    object_server server;

    server.store.hold("write");
    test.write(server.address);
    WAIT_UNTIL(server.store.is_holding.load());
    test.write("half way");
    test.wait_for_message();
});

TEST_F(object_outcomes, a_server_that_dies_fails_the_put_and_its_successor_is_found)
{
    peer_process doomed(stalling_server);
    const std::string address = doomed.link.read();
    object_client client(address);
    const bytes data = pattern(100 * KIB);

    const object_request put = client.put(ask("k").memory(data));
    EXPECT_EQ("half way", doomed.link.read());
    doomed.kill();
    EXPECT_OUTCOME(WIRE_FAILED, put);
    const object_request stat = client.stat(ask("k"));
    EXPECT_OUTCOME(UNREACHABLE, stat);
    EXPECT_SAYS(address, stat.message());

    object_server successor([&](auto &params) { params.listen = address.c_str(); });
    EXPECT_EQ("", client.round_trip());
    logged::errors();
}

TEST_F(object_outcomes, a_stopping_server_ends_what_runs_and_starts_nothing)
{
    object_pair pair;
    test_stream source = test_stream::source(pattern(300 * KIB));

    pair.store.hold("write");
    const object_request running = pair.client.put(ask("k").through(source));
    WAIT_UNTIL(pair.store.is_holding.load());
    ucp_objrdma_server_stop(pair.server.handle, 0);
    const object_request late = pair.client.stat(ask("k"));
    WAIT_UNTIL(late->retries == 1);
    EXPECT_FALSE(pair.server.has_returned);

    pair.store.release();
    EXPECT_OUTCOME(DONE, running);
    WAIT_UNTIL(pair.server.has_returned.load());
    EXPECT_SAME(source.data, pair.store.contents("b/k"));
    settle();
    EXPECT_EQ(OUTCOME(UNREACHABLE), pair.client.outcome_in_time(late)) << late.message();
}

TEST_F(object_outcomes, only_the_right_credentials_reach_the_storage)
{
    auto server = std::make_unique<object_server>();
    const bytes data = "payload";
    const object_client::adjuster impostors[] = {
        [](auto &params) { params.secret_key = "correct horse battery stapl3"; },
        [](auto &params) { params.access_key = "someone else"; },
        [](auto &params) { params.field_mask &= ~UCP_OBJRDMA_CLIENT_FIELD_CREDENTIALS; }};

    for (const auto &impostor : impostors) {
        const object_client client(server->address, impostor);
        const object_request put = client.put(ask("k").memory(data));

        EXPECT_OUTCOME(DENIED, put);
        EXPECT_SAYS("secret key", put.message());
        EXPECT_STREQ("", put->token);
    }
    EXPECT_EQ(0, server->store.calls);
    EXPECT_EQ(2U, server->served(OUTCOME(DENIED)));

    /* A refused client may leave while UCP, at the server, is still wiring its endpoint up. */
    server.reset();
    EXPECT_LE(logged::errors({"the peer has closed its worker"}), std::size(impostors));
}

TEST_F(object_outcomes, an_anonymous_read_only_server_lets_anyone_read_and_no_one_write)
{
    object_server server([](auto &params) {
        params.field_mask &= ~UCP_OBJRDMA_SERVER_FIELD_CREDENTIALS;
        params.flags = UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS | UCP_OBJRDMA_SERVER_FLAG_READ_ONLY;
    });
    const object_client client(server.address, [](auto &params) {
        params.field_mask &= ~UCP_OBJRDMA_CLIENT_FIELD_CREDENTIALS;
    });
    bytes buffer = "new";

    server.store.add("b/k", "old");
    EXPECT_OUTCOME(DENIED, client.put(ask("k").memory(buffer)));
    EXPECT_OUTCOME(DENIED, client.start(ucp_objrdma_object_delete, ask("k")));
    EXPECT_OUTCOME(DONE, client.get(ask("k").memory(buffer)));
    EXPECT_EQ("old", buffer);
}

template <typename party, typename... arguments> static std::string refusal(arguments... given)
{
    try {
        party refused(given...);
    } catch (const std::runtime_error &error) {
        return error.what();
    }
    return "accepted";
}

TEST_F(object_outcomes, bad_addresses_and_settings_are_refused_by_name)
{
    const std::pair<const char *, const char *> addresses[] = {
        {"127.0.0.1", "no port"},     {"[::1]", "no port"},         {"[::]:80", "use 127.0.0.1"},
        {"::1:80", "brackets"},       {":80", "host is missing"},   {"127.0.0.1:0", "from 1 to"},
        {"127.0.0.1:65536", "65535"}, {"127.0.0.1:8\n", "1:8\\x0a"}};
    const std::pair<object_server::adjuster, const char *> servers[] = {
        {[](auto &p) { p.field_mask &= ~UCP_OBJRDMA_SERVER_FIELD_CREDENTIALS; }, "ANONYMOUS"},
        {[](auto &p) { p.secret_key = ""; }, "secret key is empty"},
        {[](auto &p) { p.staging_size = 100; }, "staging_size"},
        {[](auto &p) { p.field_mask |= UCP_OBJRDMA_SERVER_FIELD_TIMEOUT; }, "timeout"},
        {[](auto &p) { p.field_mask |= UCP_OBJRDMA_SERVER_FIELD_THREADS; }, "threads"},
        {[](auto &p) { p.field_mask |= 1ULL << 40; }, "unknown bits"},
        {[](auto &p) { const_cast<ucp_objrdma_storage_t *>(p.storage)->abort = nullptr; }, "NULL"}};

    for (const auto &[address, words] : addresses) {
        EXPECT_SAYS(words, refusal<object_client>(address));
    }
    for (const auto &[adjust, words] : servers) {
        EXPECT_SAYS(words, refusal<object_server>(adjust));
    }
    const object_server first;
    EXPECT_SAYS("in use",
                refusal<object_server>([&](auto &p) { p.listen = first.address.c_str(); }));
    logged::errors({"in use"});
}

TEST_F(object_outcomes, bad_request_parameters_are_refused_by_name)
{
    const object_server server;
    const object_client client(server.address);
    const std::string long_key(UCP_OBJRDMA_KEY_MAX + 1, 'k');
    const bytes data = "x";
    test_stream source;
    const std::pair<ask, const char *> puts[] = {
        {ask("").memory(data), "key is empty"},
        {ask(long_key.c_str()).memory(data), "1025 bytes"},
        {ask("k"), "exactly one of"},
        {ask("k").memory(data).through(source), "exactly one of"},
        {ask("k").memory(data).WITH(BUFFER, buffer, nullptr), "buffer is NULL"},
        {ask("k").memory(data).WITH(OFFSET, offset, 1), "does not take"},
        {ask("k").memory(data).WITH(SIZE, size, 2), "differs"},
        {ask("k").memory(data).WITH(DEADLINE, deadline, -1), "deadline"},
        {ask("k").WITH(DMABUF, dmabuf_fd, -1), "dma-buf"},
        {ask("k").WITH(PIN, pin, nullptr), "pin"}};

    for (const auto &[params, words] : puts) {
        ucp_objrdma_request_h request = nullptr;

        EXPECT_NE(UCS_OK, ucp_objrdma_object_put(client.handle, &params, &request));
        EXPECT_SAYS(words, ucp_objrdma_last_error());
        EXPECT_EQ(nullptr, request);
    }
}
