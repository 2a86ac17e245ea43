/* Requests that go well. */
#include "common/domain.h"
#include "common/region.h"
#include "parties.h"

#include <deque>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

using objects = checked_test;
using names = std::vector<std::string>;

static uint32_t crc32c(const bytes &data)
{
    return ucp_objrdma_crc32c(0, data.data(), data.size());
}

static const size_t EDGE_SIZES[] = {
    0,     1, 4 * KIB, 16 * KIB + 1, 32 * KIB - 1, 32 * KIB, 32 * KIB + 1, 64 * KIB, 64 * KIB + 1,
    300007};

TEST_F(objects, crc32c_has_the_standard_check_value_and_continues)
{
    EXPECT_EQ(0xe3069283, crc32c("123456789"));
    EXPECT_EQ(0xe3069283, ucp_objrdma_crc32c(crc32c("1234"), "56789", 5));
    EXPECT_EQ(0U, crc32c(""));
}

TEST_F(objects, buffers_of_every_edge_size_come_back_identical)
{
    object_pair pair;

    for (size_t size : EDGE_SIZES) {
        const bytes data = pattern(size, size);
        bytes back(size + 3, '.');
        const object_request put = pair.client.put(ask("k").memory(data));

        EXPECT_OUTCOME(DONE, put);
        EXPECT_SAME(data, pair.store.contents("b/k"));
        const object_request get = pair.client.get(ask("k").memory(back));
        EXPECT_OUTCOME(DONE, get);
        EXPECT_SAME(data + "...", back);
        for (const object_request &request : {put, get}) {
            EXPECT_EQ(size, request->bytes);
            EXPECT_EQ(size, request->info->size);
            EXPECT_EQ(crc32c(data), request->crc32c);
            EXPECT_EQ(size == 0, request->via == UCP_OBJRDMA_VIA_UNKNOWN);
        }
    }
}

TEST_F(objects, streams_of_every_edge_size_come_back_identical)
{
    object_pair pair;

    for (size_t size : EDGE_SIZES) {
        for (bool is_announced : {false, true}) {
            test_stream source = test_stream::source(pattern(size, size + is_announced)), sink;
            ask put = ask("k").through(source);

            EXPECT_OUTCOME(DONE, pair.client.put(is_announced ? put.WITH(SIZE, size, size) : put));
            EXPECT_OUTCOME(DONE, pair.client.get(ask("k").through(sink)));
            EXPECT_SAME(source.data, sink.data);
        }
    }
}

TEST_F(objects, a_buffer_of_several_pieces_moves_by_rdma_with_the_default_sizes)
{
    need_locked_memory(128 * MIB);
    const scoped_settings no_stray_reads({{"KEEPALIVE_INTERVAL", "inf"}}, "UCX_");
    object_pair pair(
        [](auto &params) { params.field_mask &= ~UCP_OBJRDMA_SERVER_FIELD_STAGING_SIZE; });
    const int64_t size = nic::is_soft() ? 21 * MIB + 5 : 4 * MIB + 5;
    nic::growth read("rdma_read_bytes"), written("rdma_write_bytes"), sent("send_bytes");

    EXPECT_EQ("", pair.client.round_trip("k", size));
    /* On iWARP each chunk of the get is flushed by a read of one byte. */
    expect_count(read, size, size + (probe_test_device().iwarp ? size / MIB + 1 : 0));
    expect_count(written, size, size);
    expect_count(sent, 1, 64 * KIB);
}

TEST_F(objects, streaming_reuses_a_bounded_set_of_windows)
{
    object_pair pair;
    test_stream source = test_stream::source(pattern(2 * MIB));

    EXPECT_EQ("", pair.client.round_trip());
    nic::growth registrations("registrations");
    EXPECT_OUTCOME(DONE, pair.client.put(ask("k").through(source)));
    EXPECT_SAME(source.data, pair.store.contents("b/k"));
    expect_count(registrations, 1, 16);
}

TEST_F(objects, a_small_object_from_a_known_peer_is_a_request_an_operation_and_a_reply)
{
    need_softnic();
    const scoped_settings no_stray_reads({{"KEEPALIVE_INTERVAL", "inf"}}, "UCX_");
    object_pair pair;
    bytes data = pattern(4 * KIB);

    EXPECT_EQ("", pair.client.round_trip("k", data.size()));
    settle();
    for (auto verb : {ucp_objrdma_object_put, ucp_objrdma_object_get}) {
        nic::growth sends("sends"), read("rdma_read_bytes"), written("rdma_write_bytes");
        nic::growth reads("rdma_reads"), writes("rdma_writes");
        nic::growth registrations("registrations"), handshakes("cm_messages");
        /* iWARP shows that a write has landed only by a read of one byte behind it. */
        const bool needs_flush = (verb == ucp_objrdma_object_get) && probe_test_device().iwarp;

        EXPECT_OUTCOME(DONE, pair.client.start(verb, ask("k").memory(data)));
        EXPECT_EQ(2, sends());
        EXPECT_EQ(1 + needs_flush, reads() + writes());
        EXPECT_EQ(int64_t(data.size()) + needs_flush, read() + written());
        EXPECT_EQ(0, registrations() + handshakes());
    }
}

TEST_F(objects, both_the_token_and_the_payload_travel_on_dc)
{
    need_softnic();
    need_dc();
    const scoped_settings path(settings{{"PATH", "dc"}});
    nic::growth rc_queue_pairs("rc_qps");
    object_pair pair;
    const bytes data = pattern(20 * KIB);

    EXPECT_EQ("", pair.client.round_trip());
    nic::growth sent("send_bytes"), read("rdma_read_bytes");
    const object_request put = pair.client.put(ask("k").memory(data));
    EXPECT_OUTCOME(DONE, put);
    EXPECT_EQ(UCP_OBJRDMA_VIA_DC, put->via);
    EXPECT_GT(sent(), int64_t(strlen(put->token)));
    EXPECT_EQ(int64_t(data.size()), read());
    EXPECT_EQ(0, rc_queue_pairs());
}

TEST_F(objects, keys_are_only_bytes)
{
    object_pair pair;
    names keys = {" ",           "%41+ x",    "../..",
                  "a\nb\x1b[0m", "%s%n",      "//",
                  "\xff",        "ключ/鍵/🔑", std::string(UCP_OBJRDMA_KEY_MAX, 'k')};

    for (const std::string &key : keys) {
        EXPECT_EQ("", pair.client.round_trip(key.c_str(), 33)) << key;
    }
    std::sort(keys.begin(), keys.end());
    EXPECT_EQ(keys, pair.client.list(ask("")).names());
}

TEST_F(objects, ranges_land_at_the_start_and_are_cut_at_the_end)
{
    object_pair pair;
    const bytes data = pattern(200 * KIB);
    const std::pair<size_t, size_t> ranges[] = {
        {0, 1}, {1, 0}, {12345, 100 * KIB}, {data.size() - 1, 50}, {data.size(), 9}, {7, SIZE_MAX}};

    pair.store.add("b/k", data);
    for (auto [offset, size] : ranges) {
        const bytes expected = data.substr(offset, size);
        const ask range = ask("k").WITH(OFFSET, offset, offset).WITH(SIZE, size, size);
        bytes back(data.size(), '.');
        test_stream sink;

        EXPECT_OUTCOME(DONE, pair.client.get(ask(range).through(sink)));
        EXPECT_SAME(expected, sink.data);
        const object_request get = pair.client.get(ask(range).memory(back));
        EXPECT_OUTCOME(DONE, get);
        EXPECT_SAME(expected + bytes(data.size() - expected.size(), '.'), back);
        EXPECT_EQ(crc32c(expected), get->crc32c);
        EXPECT_EQ(data.size(), get->info->size);
    }
}

TEST_F(objects, sizes_and_offsets_above_4_gib_are_not_cut)
{
    static constexpr uint64_t SIZE = (5ULL << 30) + 3;
    ucp_objrdma_storage_t positions = {};
    positions.field_mask = UCP_OBJRDMA_STORAGE_FIELD_READ;
    positions.open = [](auto, ucp_objrdma_object_info_t *info, void **) {
        *info = {UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE, SIZE, 0, 0, 0};
        return OUTCOME(DONE);
    };
    positions.read = [](auto, void *, uint64_t offset, void *buffer, size_t length) {
        pattern(length, offset).copy(static_cast<char *>(buffer), length);
        return OUTCOME(DONE);
    };
    positions.close = [](auto, void *) {};
    object_pair pair([&](auto &params) { params.storage = &positions; });
    test_stream sink;

    const object_request get =
        pair.client.get(ask("k").through(sink).WITH(OFFSET, offset, SIZE - 99));
    EXPECT_OUTCOME(DONE, get);
    EXPECT_EQ(SIZE, get->info->size);
    EXPECT_SAME(pattern(99, SIZE - 99), sink.data);
    EXPECT_OUTCOME(UNSUPPORTED, pair.client.list(ask("")));
}

TEST_F(objects, a_get_keeps_its_version_and_a_later_one_can_insist_on_it)
{
    object_pair pair;
    const bytes old = pattern(400 * KIB);
    test_stream sink;

    pair.store.add("b/k", old);
    sink.stall_at = 1;
    const object_request get = pair.client.get(ask("k").through(sink));
    WAIT_UNTIL(sink.position == 1);
    const ask pinned = ask("k").WITH(VERSION, version, get->info->version);
    EXPECT_OUTCOME(DONE, pair.client.stat(pinned));
    pair.store.add("b/k", pattern(old.size(), 2));
    sink.stall_at = SIZE_MAX;

    EXPECT_OUTCOME(DONE, get);
    EXPECT_SAME(old, sink.data);
    EXPECT_OUTCOME(CHANGED, pair.client.get(ask(pinned).through(sink)));
    EXPECT_EQ(old.size(), sink.position);
}

TEST_F(objects, stat_describes_and_delete_removes)
{
    object_pair pair;

    pair.store.add("b/k", "123456789");
    const object_request stat = pair.client.stat(ask("k"));
    EXPECT_EQ(OUTCOME(PENDING), stat->outcome);
    EXPECT_OUTCOME(DONE, stat);
    EXPECT_EQ(9U, stat->info->size);
    EXPECT_EQ(1U, stat->info->version);
    EXPECT_EQ(-1, stat->info->modified);
    EXPECT_EQ(0xe3069283, stat->info->crc32c);

    EXPECT_OUTCOME(DONE, pair.client.start(ucp_objrdma_object_delete, ask("k")));
    EXPECT_OUTCOME(NOT_FOUND, pair.client.start(ucp_objrdma_object_delete, ask("k")));
    EXPECT_OUTCOME(NOT_FOUND, pair.client.stat(ask("k")));
}

static names all_pages(const object_client &client, ask page, unsigned expected_pages)
{
    names all;
    unsigned pages = 0;

    for (bool more = true; more; ++pages) {
        const object_request request = client.list(
            all.empty() ? page : page.WITH(START_AFTER, start_after, all.back().c_str()));
        const names found = request.names();

        all.insert(all.end(), found.begin(), found.end());
        more = request->more;
    }
    EXPECT_EQ(expected_pages, pages);
    return all;
}

TEST_F(objects, lists_filter_fold_and_page)
{
    object_pair pair;
    ask buckets("");

    for (const char *name : {"a/x", "b/d-1", "b/d/1", "b/d/2", "b/d/e/3", "b/f", "b/g/4"}) {
        pair.store.add(name, name);
    }
    const ask folded = ask("").WITH(DELIMITER, delimiter, '/');
    buckets.field_mask = 0;

    EXPECT_EQ(names({"a", "b"}), all_pages(pair.client, buckets, 1));
    EXPECT_EQ(names({"d/1", "d/2", "d/e/3"}),
              all_pages(pair.client, ask("d/").WITH(MAX_ENTRIES, max_entries, 2), 2));
    EXPECT_EQ(names({"d-1", "d/", "f", "g/"}),
              all_pages(pair.client, ask(folded).WITH(MAX_ENTRIES, max_entries, 1), 4));
    EXPECT_EQ(names(), all_pages(pair.client, ask("none"), 1));

    const object_request page = pair.client.list(folded);
    const ucp_objrdma_object_info_t *key = nullptr, *prefix = nullptr;
    EXPECT_OUTCOME(DONE, page);
    ASSERT_STREQ("d-1", ucp_objrdma_request_entry(page.get(), 0, &key));
    ASSERT_STREQ("d/", ucp_objrdma_request_entry(page.get(), 1, &prefix));
    EXPECT_EQ(5U, key->size);
    EXPECT_EQ(0U, prefix->field_mask);
}

TEST_F(objects, a_page_is_bounded_in_entries_and_in_bytes)
{
    object_pair pair;
    names brief, lengthy;

    for (int i = 1000; i <= 2000; ++i) {
        pair.store.add("b/" + brief.emplace_back("s" + std::to_string(i)), "");
    }
    for (int i = 100; i < 200; ++i) {
        pair.store.add("b/" + lengthy.emplace_back(bytes(1000, 'l') + std::to_string(i)), "");
    }
    EXPECT_EQ(brief, all_pages(pair.client, ask("s"), 2));
    EXPECT_EQ(lengthy, all_pages(pair.client, ask("l"), 2));
}

TEST_F(objects, many_requests_share_few_buffers)
{
    object_pair pair;
    std::deque<test_stream> streams;
    std::deque<std::string> keys;
    std::vector<object_request> requests;

    for (unsigned i = 0; i < 150; ++i) {
        const ask object(keys.emplace_back(std::to_string(i)).c_str());
        const bytes data = pattern(i * 499, i);

        if (i % 2 == 0) {
            streams.push_back(test_stream::source(data));
            requests.push_back(pair.client.put(ask(object).through(streams.back())));
        } else {
            pair.store.add("b/" + keys.back(), data);
            requests.push_back(pair.client.get(ask(object).through(streams.emplace_back())));
        }
    }
    for (size_t i = 0; i < requests.size(); ++i) {
        EXPECT_OUTCOME(DONE, requests[i]);
        EXPECT_SAME(streams[i].data, pair.store.contents("b/" + keys[i]));
    }
}

TEST_F(objects, the_network_goes_on_while_the_storage_is_busy)
{
    need_softnic();
    object_pair pair;
    const bytes data = pattern(200 * KIB);
    nic::growth read("rdma_read_bytes");

    pair.store.hold("write");
    const object_request put = pair.client.put(ask("k").memory(data));
    WAIT_UNTIL(pair.store.is_holding && (read() == 4 * 16 * KIB));
    EXPECT_EQ("(absent)", pair.store.contents("b/k"));
    EXPECT_EQ("", pair.client.round_trip());
    pair.store.release();
    EXPECT_OUTCOME(DONE, put);
}

TEST_F(objects, stalled_streams_that_hold_every_window_do_not_block_another_request)
{
    object_pair pair;
    bytes data = pattern(2 * MIB);
    std::vector<test_stream> sinks(4);
    std::vector<object_request> gets;

    EXPECT_OUTCOME(DONE, pair.client.put(ask("k").memory(data)));
    for (test_stream &sink : sinks) {
        sink.stall_at = 1;
        gets.push_back(pair.client.start(ucp_objrdma_object_get, ask("k").through(sink)));
        WAIT_UNTIL(sink.position > 0);
    }
    EXPECT_EQ("", pair.client.round_trip("other", 1));

    for (test_stream &sink : sinks) {
        sink.stall_at = SIZE_MAX;
    }
    for (size_t i = 0; i < gets.size(); ++i) {
        EXPECT_OUTCOME(DONE, gets[i]);
        EXPECT_SAME(data, sinks[i].data);
    }
}

TEST_F(objects, a_pin_serves_many_requests_with_one_registration)
{
    object_pair pair;
    const bytes data = pattern(100 * KIB);
    mapping memory(data + zeros(data.size()));
    ucp_objrdma_window_params_t params = {};
    ucp_objrdma_request_h refused = nullptr;
    ucp_objrdma_pin_h pin = nullptr;

    params.field_mask = UCP_OBJRDMA_WINDOW_FIELD_ADDRESS | UCP_OBJRDMA_WINDOW_FIELD_LENGTH |
                        UCP_OBJRDMA_WINDOW_FIELD_ACCESS;
    params.address = memory.data;
    params.length = memory.size;
    params.access = UCP_OBJRDMA_ACCESS_READ | UCP_OBJRDMA_ACCESS_WRITE;
    ASSERT_OK(ucp_objrdma_client_pin(pair.client.handle, &params, &pin));
    ask half = ask("k").WITH(PIN, pin, pin).WITH(PIN, length, data.size());
    EXPECT_OUTCOME(NOT_FOUND, pair.client.get(half));
    EXPECT_OUTCOME(DONE, pair.client.put(half));

    nic::growth registrations("registrations");
    half.memory_offset = data.size();
    const object_request get = pair.client.get(half);
    EXPECT_EQ(UCS_ERR_BUSY, ucp_objrdma_object_get(pair.client.handle, &half, &refused));
    EXPECT_OUTCOME(DONE, get);
    EXPECT_SAME(data + data, memory.contents());
    expect_count(registrations, 0, 0);

    const object_request last = pair.client.get(half);
    ucp_objrdma_client_unpin(pin);
    EXPECT_OUTCOME(CANCELED, last);
}

TEST_F(objects, device_memory_moves_without_being_mapped)
{
    need_softnic();
    need_dc(); /* the profile that has dma-buf */
    object_pair pair;
    const bytes data = pattern(72 * KIB);
    bytes back = zeros(data.size());
    const int device = memfd_create("device", MFD_CLOEXEC);
    ask memory = ask("k").WITH(DMABUF, dmabuf_fd, device).WITH(DMABUF, length, data.size());

    ASSERT_EQ(0, ftruncate(device, 2 * data.size()));
    ASSERT_EQ(ssize_t(data.size()), pwrite(device, data.data(), data.size(), 0));
    EXPECT_OUTCOME(VERIFY_FAILED, pair.client.put(ask(memory).WITH(CRC32C, crc32c, 1)));
    EXPECT_EQ("(absent)", pair.store.contents("b/k"));
    EXPECT_OUTCOME(DONE, pair.client.put(ask(memory).WITH(CRC32C, crc32c, crc32c(data))));

    memory.memory_offset = data.size();
    const object_request get = pair.client.get(memory);
    EXPECT_OUTCOME(DONE, get);
    EXPECT_EQ(crc32c(data), get->crc32c);
    EXPECT_EQ(ssize_t(back.size()), pread(device, back.data(), back.size(), data.size()));
    EXPECT_SAME(data, back);
    close(device);
}

TEST_F(objects, a_buffer_that_cannot_be_pinned_is_copied)
{
    need_softnic();
    object_pair pair;

    EXPECT_EQ("", pair.client.round_trip());
    nic::set("MEMLOCK", std::to_string(nic::counter("registered_bytes") + 100 * KIB));
    EXPECT_EQ("", pair.client.round_trip("k", MIB));
    logged::errors({"ulimit -l"});
}

TEST_F(objects, a_waiting_client_sleeps_on_its_stream)
{
    object_server server;
    object_client client(
        server.address, [](auto &params) { params.field_mask &= ~UCP_OBJRDMA_CLIENT_FIELD_CLOCK; });
    struct source {
        int ends[2];
        unsigned calls;
    } piped = {};
    ask put = ask("k").WITH(STREAM, stream_arg, &piped);

    ASSERT_EQ(0, pipe2(piped.ends, O_NONBLOCK | O_CLOEXEC));
    put.stream = [](void *arg, void *buffer, size_t length, size_t *done_p) {
        const ssize_t count = read(static_cast<source *>(arg)->ends[0], buffer, length);
        ++static_cast<source *>(arg)->calls;
        *done_p = std::max<ssize_t>(count, 0);
        return (count < 0) ? UCS_ERR_NO_PROGRESS : UCS_OK;
    };
    const object_request request = client.put(put.WITH(STREAM_FD, stream_fd, piped.ends[0]));
    WAIT_UNTIL(piped.calls > 0);
    settle();
    piped.calls = 0;
    std::thread writer([&] {
        usleep(200000);
        EXPECT_EQ(4, write(piped.ends[1], "late", 4));
        close(piped.ends[1]);
    });
    EXPECT_OUTCOME(DONE, request);
    writer.join();
    close(piped.ends[0]);
    EXPECT_EQ("late", server.store.contents("b/k"));
    EXPECT_LT(piped.calls, 16U);
}

TEST_F(objects, a_host_name_connects)
{
    const object_server server([](auto &params) { params.listen = "localhost:0"; });
    const object_client client("localhost" + server.address.substr(server.address.rfind(':')));

    EXPECT_EQ("", client.round_trip());
}

TEST_F(objects, ipv6_loopback_stands_for_that_of_ipv4)
{
    const object_server server([](auto &params) { params.listen = "[::1]:0"; });
    const std::string port = server.address.substr(server.address.rfind(':'));

    EXPECT_EQ("127.0.0.1" + port, server.address);
    EXPECT_EQ("", object_client("[::1]" + port).round_trip());
    EXPECT_EQ("", object_client("[::ffff:127.0.0.1]" + port).round_trip());
}

TEST_F(objects, a_server_on_ipv6_serves_it_and_turns_ipv4_away)
{
    char host[64] = "";

    gethostname(host, sizeof(host) - 1);
    need(std::string(host) == "objrdma-vm", "listens on every address, so only in a guest");
    const object_server server([](auto &params) { params.listen = "[::]:0"; });
    const std::string port = server.address.substr(server.address.rfind(':'));
    const object_client over_ipv4("127.0.0.1" + port);

    EXPECT_OUTCOME(UNREACHABLE, over_ipv4.stat(ask("k")));
    EXPECT_EQ("", object_client("[fd00:1::1]" + port).round_trip());
}
