#include "scenarios.h"

#include "fixture.h"
#include "rdmo/site.h"
#include "window/parties.h"

extern "C" {
#include "pair/pair.h"
}

/* Above the thresholds of zero copy, of rendezvous, and of the object client's own windows. */
constexpr size_t LARGE = 300 * KIB;

static void exchange(node &from, endpoint &ep, node &to)
{
    const bytes message = pattern(4 * KIB);
    const region source(from.memory, pattern(20 * KIB)), target(to.memory, zeros(20 * KIB));
    const region sink(from.memory, zeros(20 * KIB));

    require_ok(ep.send(message), "sending");
    require_ok(ep.run_and_flush({op::put_zcopy, {source.whole()}, target.remote()}), "putting");
    require_ok(ep.run_and_flush({op::get_zcopy, {sink.whole()}, target.remote()}), "getting");
    EXPECT_SAME(source.contents(), sink.contents());
    EXPECT_SAME(message, to.receive_one());
}

void scenario::uct(double)
{
    node_options options;

    options.may_fail = true;
    node first(options), second(options);
    require_ok(first.status, "opening");
    require_ok(second.status, "opening");

    endpoint there(first, second.address), back(second, first.address);
    there.send_or_queue("crossed");
    back.send_or_queue("crossed");
    require_ok(there.flush(), "dialling");
    require_ok(back.flush(), "dialling");
    EXPECT_SAME("crossed", first.receive_one());
    EXPECT_SAME("crossed", second.receive_one());
    exchange(first, there, second);
    exchange(second, back, first);
}

void scenario::ucp(double)
{
    const mapping source(pattern(LARGE)), sink(zeros(LARGE));
    linked_workers both;

    for (const size_t length : {size_t(100), LARGE}) {
        both.deliver(length == LARGE ? both.server : both.client, source.data, sink.data, length);
        EXPECT_SAME(pattern(LARGE).substr(0, length), sink.contents().substr(0, length));
    }

    const ucp_region target(both.server, both.client, zeros(LARGE));
    sink.write(zeros(LARGE));
    both.put(source.data, target, LARGE);
    both.get(sink.data, target, LARGE);
    EXPECT_SAME(source.contents(), sink.contents());
}

void scenario::window(double)
{
    const windows::exporter owner;
    windows::open_memory memory(owner, zeros(LARGE));
    windows::importer holder;
    const windows::task_result written = holder.write(memory.token(), pattern(LARGE));

    EXPECT_EQ(written.status == UCS_OK, written.message.empty());
    require_ok(written.status, written.message);
    EXPECT_SAME(pattern(LARGE), memory.contents());
    EXPECT_SAME(pattern(LARGE), holder.fetch(memory.token()));

    const windows::remote raw(holder, memory.token());
    require_ok(raw.put_and_flush(pattern(100, 2)), "putting");
    EXPECT_SAME(pattern(100, 2), memory.contents().substr(0, 100));
    memory.revoke();
}

#define IN_REAL_TIME(party, timeout)                                                               \
    [&](auto &params) {                                                                            \
        params.field_mask ^= party##_FIELD_CLOCK | party##_FIELD_TIMEOUT;                          \
        params.timeout = timeout;                                                                  \
    }

static void require_done(const object_request &request)
{
    require(request.outcome() == OUTCOME(DONE), request.message());
}

void scenario::object(double timeout)
{
    object_server server(IN_REAL_TIME(UCP_OBJRDMA_SERVER, timeout));
    const object_client client(server.address, IN_REAL_TIME(UCP_OBJRDMA_CLIENT, timeout));
    const bytes data = pattern(70 * KIB);
    test_stream sink;

    require_done(client.put(ask("key").memory(data)));
    EXPECT_SAME(data, server.store.contents("b/key"));
    require_done(client.get(ask("key").through(sink)));
    EXPECT_SAME(data, sink.data);
    EXPECT_EQ(1U, client.list(ask("")).names().size());
}

static void append_through(const rdmo_site &site, place where, double timeout)
{
    const scoped_settings device({{"NET_DEVICES", test_device()}}, "UCX_");
    const bytes small = pattern(100), large = pattern(2 * EAGER_MAX, 2);
    const mapping memory(zeros(8 + small.size() + large.size()));
    const uint64_t start = reinterpret_cast<uintptr_t>(memory.data) + 8;
    cleanup undo;

    ucp_objrdma_rdmo_client_params_t params = {};
    params.field_mask = UCP_OBJRDMA_RDMO_CLIENT_FIELD_TIMEOUT |
                        (where == place::inside ? UCP_OBJRDMA_RDMO_CLIENT_FIELD_WORKER
                                                : UCP_OBJRDMA_RDMO_CLIENT_FIELD_ADDRESS);
    params.worker = site.handle;
    params.address = site.address.c_str();
    params.secret = SECRET_KEY;
    params.timeout = timeout;
    ucp_objrdma_rdmo_client_h client;
    require_library(ucp_objrdma_rdmo_client_create(&params, &client));
    undo.add([=] { ucp_objrdma_rdmo_client_destroy(client); });

    const ucp_objrdma_rdmo_key_params_t range = {UCP_OBJRDMA_RDMO_KEY_FIELD_ADDRESS |
                                                     UCP_OBJRDMA_RDMO_KEY_FIELD_LENGTH,
                                                 memory.data, memory.size};
    ucp_objrdma_rdmo_key_h key;
    ucp_objrdma_rdmo_queue_h queue;
    memory.write({reinterpret_cast<const char *>(&start), 8});
    require_library(ucp_objrdma_rdmo_key_create(client, &range, &key));
    require_library(ucp_objrdma_rdmo_queue_create(client, &queue));

    const ucp_objrdma_rdmo_initiator_params_t waits = {UCP_OBJRDMA_RDMO_INITIATOR_FIELD_TIMEOUT, 0,
                                                       timeout, nullptr, nullptr};
    ucp_objrdma_rdmo_initiator_h initiator;
    require_library(ucp_objrdma_rdmo_initiator_create(&waits, &initiator));
    undo.add([=] { ucp_objrdma_rdmo_initiator_destroy(initiator); });

    ucp_objrdma_rdmo_stream_h stream;
    require_library(
        ucp_objrdma_rdmo_stream_open(initiator, ucp_objrdma_rdmo_queue_ticket(queue), &stream));
    undo.add([=] { ucp_objrdma_rdmo_stream_close(stream, 0); });

    const uint64_t id = ucp_objrdma_rdmo_key_id(key);
    const ucp_objrdma_rdmo_log_t log = {start - 8, id, id};
    ucp_objrdma_rdmo_result_t result;
    require_library(ucp_objrdma_rdmo_append(stream, &log, small.data(), small.size(), 0));
    require_library(ucp_objrdma_rdmo_append(stream, &log, large.data(), large.size(), 0));
    require_ok(ucp_objrdma_rdmo_flush(stream, &result), "flushing");
    EXPECT_SAME(small + large, memory.contents().substr(8, memory.word() - start));
}

void scenario::rdmo(double timeout)
{
    const rdmo_site site(IN_REAL_TIME(UCP_OBJRDMA_RDMO_WORKER, timeout));

    append_through(site, place::outside, timeout);
}

void scenario::rdmo_inside(double timeout)
{
    const rdmo_site site(IN_REAL_TIME(UCP_OBJRDMA_RDMO_WORKER, timeout));

    append_through(site, place::inside, timeout);
}

static objrdma_pair_event_kind_t next_event(objrdma_pair_t &end)
{
    objrdma_pair_event_t event;

    while (!objrdma_pair_poll(&end, &event)) {
        require(readable(objrdma_pair_fd(&end)), "gave up waiting for a completion");
    }
    return event.kind;
}

void scenario::pair(double)
{
    const scoped_settings device({{"NET_DEVICES", test_device()}}, "UCX_");
    const mapping data(pattern(LARGE)), room(zeros(LARGE));
    const auto readable = windows::range(data.data, LARGE, windows::READ);
    const auto writable = windows::range(room.data, LARGE, windows::WRITE);
    objrdma_pair_t source = {}, sink = {};
    objrdma_pairing_t *pairing;
    cleanup undo;

    require_library(objrdma_pairing_open(nullptr, &pairing));
    undo.add([&] {
        objrdma_pair_close(&source);
        objrdma_pair_close(&sink);
        objrdma_pairing_close(pairing);
    });
    require_library(objrdma_pair_open(pairing, nullptr, &source));
    require_library(objrdma_pair_open(pairing, &source.own, &sink));
    require_library(objrdma_pair_pin(&source, &readable));
    require_library(objrdma_pair_pin(&sink, &writable));
    require_library(objrdma_pair_connect(&source, &sink.own));
    require_library(objrdma_pair_connect(&sink, &source.own));

    const objrdma_pair_write_t write = {0, LARGE, sink.region.base, sink.region.rkey, true, 1};
    require_library(objrdma_pair_write(&source, &write));
    require(next_event(source) == OBJRDMA_PAIR_WRITTEN, "writing");
    require(next_event(sink) == OBJRDMA_PAIR_LANDED, "landing");
    EXPECT_SAME(data.contents(), room.contents());
}
