/* What append, scatter and flush do to a client's memory, and what they refuse. */
#include "common/node.h"
#include "forger.h"
#include "ucp/ucp_node.h"

#include <sys/mman.h>
#include <unistd.h>

class rdmo_requests : public checked_test_with<place>
{
};

INSTANTIATE_TEST_SUITE_P(worker, rdmo_requests, both_places(), place_name);

static ucp_objrdma_rdmo_piece_t piece_at(const rdmo_owner &owner, size_t offset, const bytes &data)
{
    return {owner.at(offset), owner.log.data_key, data.data(), data.size()};
}

static void expect_records_of_each_size(rdmo_trio &trio)
{
    const nic::growth sent("send_bytes"), read("rdma_read_bytes");
    const size_t large = EAGER_MAX + 1 + 3 * 100 * KIB + MAX_PAYLOAD;
    bytes expected;

    /* The large ones wrap the initiator's window, and then outgrow it. */
    for (size_t size : {size_t{0}, size_t{1}, size_t{63}, EAGER_MAX, EAGER_MAX + 1, 100 * KIB,
                        size_t{5}, 100 * KIB, 100 * KIB, MAX_PAYLOAD, size_t{7}}) {
        const bytes record = pattern(size, expected.size());

        ASSERT_OK(trio.stream.append(trio.owner.log, record));
        expected += record;
    }
    EXPECT_EQ("0 of 11, from 0: Success", trio.stream.flush().summary());
    EXPECT_SAME(expected, trio.owner.records());
    expect_count(sent, EAGER_MAX, 2 * EAGER_MAX);
    expect_count(read, large, large + KIB);
}

static void expect_scatters(rdmo_trio &trio, size_t count, size_t size)
{
    bytes expected = trio.owner.read(0, 2 * count * size);
    std::vector<ucp_objrdma_rdmo_piece_t> pieces;
    std::vector<bytes> data;

    data.reserve(count);
    for (size_t i = 0; i < count; ++i) {
        /* Backwards, with gaps. The last one overlaps the first, and must win. */
        const size_t offset = 2 * size * (count - 1 - ((i + 1 < count) ? i : 0)) + (i + 1) / count;

        data.push_back(pattern(size, i + count));
        pieces.push_back(piece_at(trio.owner, offset, data.back()));
        expected.replace(offset, size, data.back());
    }
    ASSERT_OK(trio.stream.scatter(pieces));
    ASSERT_OK(trio.stream.scatter({}));
    EXPECT_FLUSHED(trio.stream);
    EXPECT_SAME(expected, trio.owner.read(0, expected.size()));
}

static void expect_fences(rdmo_trio &trio)
{
    const bytes start = integer(trio.owner.at(0));
    ucp_objrdma_rdmo_piece_t rewind = {trio.owner.log.pointer, trio.owner.log.pointer_key,
                                       start.data(), 8};

    /* Without the fences, all three would meet one cached pointer. */
    ASSERT_OK(trio.stream.append(trio.owner.log, "forgotten"));
    ASSERT_OK(trio.stream.scatter({rewind}, RDMO_FLAG(FENCE)));
    ASSERT_OK(trio.stream.append(trio.owner.log, "kept", RDMO_FLAG(FENCE)));
    ASSERT_OK(trio.stream.start_flush());
    EXPECT_FLUSHED(trio.stream);
    EXPECT_EQ("kept", trio.owner.records());

    /* A flush is one too. */
    ASSERT_OK(trio.stream.scatter({rewind}));
    ASSERT_OK(trio.stream.start_flush());
    ASSERT_OK(trio.stream.append(trio.owner.log, "new"));
    EXPECT_FLUSHED(trio.stream);
    EXPECT_EQ("new", trio.owner.records());
}

/* Two keys for one pointer, a key of its own for the records, and a change by the client. */
static void expect_pointers(rdmo_trio &trio)
{
    rdmo_owner &owner = trio.owner;
    const ucp_objrdma_rdmo_log_t alias = {
        owner.log.pointer, ucp_objrdma_rdmo_key_id(owner.make_key(owner.log.pointer, 8)),
        ucp_objrdma_rdmo_key_id(owner.make_key(owner.at(100), 6))};

    owner.set_pointer(owner.at(100));
    ASSERT_OK(trio.stream.append(owner.log, "ab"));
    ASSERT_OK(trio.stream.append(alias, "cd"));
    ASSERT_OK(trio.stream.append(owner.log, "e"));
    ASSERT_OK(trio.stream.append(alias, "too long"));
    EXPECT_EQ("1 of 4, from 3: User-defined limit was reached", trio.stream.flush().summary());
    EXPECT_EQ("abcde", owner.records().substr(100));
}

TEST_P(rdmo_requests, a_key_must_name_writable_memory)
{
    const size_t page = getpagesize();
    rdmo_trio trio(GetParam());
    const mapping pages(zeros(3 * page));
    const auto start = reinterpret_cast<uintptr_t>(pages.data);

    ASSERT_EQ(0, mprotect(pages.data + page, page, PROT_READ));
    EXPECT_THROW(trio.owner.make_key(start + page, 8), std::runtime_error);
    EXPECT_THROW(trio.owner.make_key(start, page + 1), std::runtime_error);
    EXPECT_SAYS("mapped", ucp_objrdma_last_error());
    EXPECT_THROW(trio.owner.make_key(8, 8), std::runtime_error);
    EXPECT_THROW(trio.owner.make_key(start + 2 * page, SIZE_MAX), std::runtime_error);
    ucp_objrdma_rdmo_key_destroy(trio.owner.make_key(start, page));

    ASSERT_OK(trio.stream.append(trio.owner.log, "still works"));
    EXPECT_FLUSHED(trio.stream);
}

TEST_P(rdmo_requests, appends_scatters_and_fences)
{
    rdmo_trio trio(GetParam());

    expect_records_of_each_size(trio);
    expect_scatters(trio, 16, 64);
    expect_scatters(trio, 3, 70000);
    expect_scatters(trio, UCP_OBJRDMA_RDMO_PIECES_MAX, 3);
    expect_fences(trio);
    expect_pointers(trio);
}

static void expect_refusal(rdmo_trio &trio, ucs_status_t expected, const char *words,
                           const std::function<ucs_status_t()> &request)
{
    const bytes before = trio.owner.snapshot();

    ASSERT_OK(request());

    const flushed result = trio.stream.flush();
    EXPECT_EQ(std::string("1 of 1, from 0: ") + ucs_status_string(expected), result.summary());
    EXPECT_SAYS(words, result.text);
    EXPECT_FALSE(result.is_lost);
    EXPECT_SAME(before, trio.owner.snapshot());
}

#define EXPECT_REFUSED(status, words, call)                                                        \
    expect_refusal(trio, status, words, [&] { return trio.stream.call; })

TEST_P(rdmo_requests, refusals_reach_the_flush_and_write_nothing)
{
    rdmo_trio trio(GetParam(), 16 * KIB);
    rdmo_owner &owner = trio.owner;
    const rdmo_owner other(trio.site, place::inside, 64);
    const bytes others = other.snapshot(), data = "data";
    const ucp_objrdma_rdmo_log_t log = owner.log;
    const ucp_objrdma_rdmo_piece_t good = piece_at(owner, 0, data);
    const uint64_t key = log.data_key;

    EXPECT_REFUSED(UCS_ERR_NO_ELEM, "no such key", append({log.pointer, key, key + 1}, data));
    EXPECT_REFUSED(UCS_ERR_NO_ELEM, "no such key", append({log.pointer, 0, key}, data));
    EXPECT_REFUSED(UCS_ERR_NO_ELEM, "no such key", append(other.log, data));
    EXPECT_REFUSED(UCS_ERR_OUT_OF_RANGE, "outside", append({other.log.pointer, key, key}, data));
    EXPECT_REFUSED(UCS_ERR_OUT_OF_RANGE, "outside", append({owner.at(owner.room), key, key}, data));
    EXPECT_REFUSED(UCS_ERR_INVALID_ADDR, "aligned", append({log.pointer + 1, key, key}, data));
    EXPECT_REFUSED(UCS_ERR_INVALID_ADDR, "points outside", append({owner.at(0), key, key}, data));
    EXPECT_REFUSED(UCS_ERR_EXCEEDS_LIMIT, "full", append(log, pattern(owner.room + 1)));
    EXPECT_REFUSED(UCS_ERR_NO_ELEM, "no such key", scatter({good, piece_at(other, 0, data), good}));
    EXPECT_REFUSED(UCS_ERR_OUT_OF_RANGE, "outside",
                   scatter({good, piece_at(owner, owner.room - 3, data)}));
    EXPECT_REFUSED(UCS_ERR_OUT_OF_RANGE, "outside",
                   scatter({good, {UINT64_MAX - 1, key, data.data(), 4}}));
    owner.set_pointer(log.pointer);
    EXPECT_REFUSED(UCS_ERR_EXCEEDS_LIMIT, "full", append(log, "over its own pointer"));
    EXPECT_SAME(others, other.snapshot());

    EXPECT_EQ(UCS_ERR_BUFFER_TOO_SMALL, trio.stream.append(log, zeros(MAX_PAYLOAD + 1)));
    EXPECT_EQ(UCS_ERR_BUFFER_TOO_SMALL,
              trio.stream.scatter(std::vector(UCP_OBJRDMA_RDMO_PIECES_MAX + 1, good)));
    EXPECT_EQ(UCS_ERR_BUFFER_TOO_SMALL, trio.stream.scatter({good, {0, key, "", SIZE_MAX}}));
    EXPECT_EQ(UCS_ERR_UNSUPPORTED, trio.stream.append(log, data, 1 << 3));

    /* After a failure, only a chained request is left out. The log can be filled exactly. */
    owner.set_pointer(owner.at(owner.room - 3));
    for (const auto &[record, flags] : {std::pair<bytes, uint64_t>{"a", RDMO_FLAG(CHAINED)},
                                        {"bcd", 0},
                                        {"e", RDMO_FLAG(CHAINED)},
                                        {"f", 0}}) {
        ASSERT_OK(trio.stream.append(log, record, flags));
    }
    EXPECT_EQ("2 of 4, from 1: User-defined limit was reached", trio.stream.flush().summary());
    ASSERT_OK(trio.stream.append(log, "g", RDMO_FLAG(CHAINED)));
    EXPECT_FLUSHED(trio.stream);
    EXPECT_EQ("afg", owner.records().substr(owner.room - 3));
}

/* An append can still fail after its data is placed, when its pointer is written back. */
TEST_P(rdmo_requests, a_chain_breaks_at_an_append_whose_pointer_was_changed)
{
    rdmo_trio trio(GetParam(), KIB);
    rdmo_owner &owner = trio.owner;
    const uint64_t key = owner.log.data_key, chained = RDMO_FLAG(CHAINED);
    const ucp_objrdma_rdmo_log_t index = {owner.at(800), key, key};
    const bytes mark = "mark", start_of_index = integer(owner.at(808));
    const auto append_in_vain = [&](size_t new_offset) {
        const bytes elsewhere = integer(owner.at(new_offset));

        ASSERT_OK(trio.stream.append(owner.log, "lost", chained));
        ASSERT_OK(trio.stream.scatter({{owner.log.pointer, key, elsewhere.data(), 8}}));
    };

    ASSERT_OK(trio.stream.scatter({piece_at(owner, 800, start_of_index)}));
    EXPECT_FLUSHED(trio.stream);
    const bytes before = owner.read(700, 200);

    append_in_vain(100);
    ASSERT_OK(trio.stream.scatter({piece_at(owner, 700, mark)}, chained));
    EXPECT_EQ("2 of 3, from 0: Device is busy", trio.stream.flush().summary());
    append_in_vain(200);
    ASSERT_OK(trio.stream.append(index, mark, chained));
    EXPECT_EQ("2 of 3, from 0: Device is busy", trio.stream.flush().summary());
    EXPECT_SAME(before, owner.read(700, 200));

    ASSERT_OK(trio.stream.append(owner.log, "kept", chained));
    ASSERT_OK(trio.stream.append(index, mark, chained));
    ASSERT_OK(trio.stream.scatter({piece_at(owner, 700, mark)}, chained));
    EXPECT_FLUSHED(trio.stream);
    EXPECT_EQ("keptmarkmark",
              owner.records().substr(200) + owner.read(808, 4) + owner.read(700, 4));
}

TEST_F(rdmo_requests, a_pointer_follows_all_data_and_yields_to_the_client)
{
    need_softnic();
    rdmo_trio trio(place::outside);
    rdmo_stream second(trio.initiator, trio.owner.make_ticket());
    const nic::fault slow_data("write hold min_bytes=100");

    ASSERT_OK(trio.stream.append(trio.owner.log, pattern(100)));
    ASSERT_OK(trio.stream.start_flush());
    WAIT_UNTIL(slow_data.fired());
    ASSERT_OK(second.append(trio.owner.log, "second"));
    ASSERT_OK(second.start_flush());
    settle();
    EXPECT_EQ("", trio.owner.records());
    EXPECT_EQ(0U, trio.stream.ended.size() + second.ended.size());

    trio.owner.set_pointer(trio.owner.at(500));
    slow_data.disarm();
    WAIT_UNTIL(trio.stream.ended.size() + second.ended.size() == 2);
    EXPECT_EQ(UCS_ERR_BUSY, trio.stream.ended[0].status);
    EXPECT_OK(second.ended[0].status);
    EXPECT_EQ("second", trio.owner.records().substr(500));
}

TEST_F(rdmo_requests, a_slow_payload_holds_up_only_its_own_stream)
{
    need_softnic();
    /* A read that is held keeps its DC initiator. */
    const scoped_settings initiators(settings{{"NUM_DCI", "16"}}, "UCX_OBJRDMA_");
    rdmo_trio trio(place::inside);
    rdmo_stream second(trio.initiator, trio.owner.make_ticket());
    const nic::fault slow_payload("read hold min_bytes=9000");

    ASSERT_OK(trio.stream.append(trio.owner.log, pattern(9000)));
    ASSERT_OK(trio.stream.append(trio.owner.log, "behind"));
    ASSERT_OK(trio.stream.start_flush());
    WAIT_UNTIL(slow_payload.fired());
    ASSERT_OK(second.append(trio.owner.log, pattern(8500)));
    EXPECT_FLUSHED(second);
    EXPECT_SAME(pattern(8500), trio.owner.records());

    slow_payload.disarm();
    EXPECT_FLUSHED(trio.stream);
    EXPECT_SAME(pattern(8500) + pattern(9000) + "behind", trio.owner.records());

    const nic::fault broken_payload("read status=RETRY_EXC_ERR after=4000 min_bytes=9000");
    EXPECT_REFUSED(UCS_ERR_IO_ERROR, "read the payload", append(trio.owner.log, pattern(9000)));
    ASSERT_OK(trio.stream.append(trio.owner.log, pattern(9000)));
    EXPECT_FLUSHED(trio.stream);
    logged::errors({"connection to"});
}

TEST_F(rdmo_requests, requests_gather_and_meet_back_pressure)
{
    need_softnic(); /* the device plays no part */
    rdmo_trio trio(place::inside);
    const nic::growth sends("sends");
    bytes expected;
    ucs_status_t status;
    size_t count = 0;

    trio.site.pause();
    while ((status = trio.stream.append(trio.owner.log, pattern(64, count), RDMO_FLAG(NO_WAIT))) ==
           UCS_OK) {
        expected += pattern(64, count++);
    }
    EXPECT_EQ(UCS_ERR_NO_RESOURCE, status);
    EXPECT_EQ(32U * 74, count) << "a window of full messages";
    EXPECT_EQ(UCS_ERR_NO_RESOURCE, trio.stream.start_flush(RDMO_FLAG(NO_WAIT)));

    trio.site.resume();
    ASSERT_OK(trio.stream.append(trio.owner.log, "waited"));
    EXPECT_FLUSHED(trio.stream);
    EXPECT_SAME(expected + "waited", trio.owner.records());
    expect_count(sends, 32, 64);

    /* Progress alone sends what has gathered. */
    ASSERT_OK(trio.stream.append(trio.owner.log, "!"));
    WAIT_UNTIL(trio.owner.records().back() == '!');
}

TEST_F(rdmo_requests, a_callback_may_make_requests_but_not_wait)
{
    need_softnic(); /* the device plays no part */
    rdmo_trio trio(place::inside, 64);
    const auto follow_up = [](const ucp_objrdma_rdmo_result_t *, void *arg) {
        rdmo_trio &self = *static_cast<rdmo_trio *>(arg);

        EXPECT_OK(self.stream.append(self.owner.log, "next"));
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, self.stream.flush().status);
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_objrdma_rdmo_stream_close(self.stream.handle, 0));
        while (self.stream.start_flush() == UCS_OK) {
        }
    };

    ASSERT_OK(ucp_objrdma_rdmo_flush_nb(trio.stream.handle, follow_up, &trio, 0));
    WAIT_UNTIL(trio.stream.ended.size() == 32);
    EXPECT_EQ("0 of 1, from 0: Success", trio.stream.ended[0].summary());
    EXPECT_EQ("next", trio.owner.records());
}

TEST_F(rdmo_requests, the_worker_runs_on_a_ucp_worker_of_the_caller)
{
    ucp_options options;
    options.wired = wiring::tcp;
    options.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
    options.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_node node(options);
    node.paused = true;

    const std::string listen = ::node().address.ip() + ":0";
    rdmo_site site([&](auto &params) {
        params.field_mask |= WORKER_FIELD(UCP_WORKER) | WORKER_FIELD(AM_ID);
        params.listen = listen.c_str();
        params.ucp_worker = node.worker;
        params.am_id = 7;
    });
    rdmo_owner owner(site, place::inside, 64);
    rdmo_initiator initiator(7);
    rdmo_stream stream(initiator, owner.make_ticket());

    ASSERT_OK(stream.append(owner.log, "seven"));
    EXPECT_FLUSHED(stream);
    EXPECT_EQ("seven", owner.records());
}
