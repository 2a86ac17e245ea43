/* The bytes on the wire, and peers that send the wrong ones. */

#include "common/test.h"
#include "fake_peer.h"
#include "wire.h"

namespace
{

/** A healthy pair, whose sender also deals with a fake peer and must not suffer for it. */
struct scene : node_pair {
    explicit scene(const node_options &options = {})
        : node_pair(options.with("PATH", "rc").with("BATCH", "n"), {{"PATH", "rc"}}),
          fake(sender.address), to_fake(sender, fake.address),
          valid_hello(fake_peer::hello_for(sender.address))
    {
    }

    /** Makes the sender dial the fake peer, and returns its hello. */
    bytes take_request()
    {
        require(to_fake.try_send("dials") == UCS_ERR_NO_RESOURCE, "waiting for the connection");
        return fake.take_request();
    }

    /** Also lets the sender speak first, as iWARP demands. */
    bytes connect()
    {
        bytes request = take_request();

        fake.accept(valid_hello);
        require_ok(to_fake.send("hi"), "sending to the fake peer");
        fake.receive();
        return request;
    }

    /** A refusal that is not objrdma's may be a full backlog, so the sender asks again. */
    void refuse_every_request(const bytes &words)
    {
        to_fake.check();
        while (to_fake.errors.empty()) {
            WAIT_UNTIL(fake.has_event() || !to_fake.errors.empty());
            if (fake.has_event()) {
                fake.take_request();
                fake.reject(words);
            }
        }
    }

    void expect_only_the_fake_fails(ucs_status_t status, const std::string &cause = "")
    {
        expect_failure(to_fake, status, fake.address, cause);
        EXPECT_WORKS(*this);
    }

    fake_peer fake;
    endpoint to_fake;
    bytes valid_hello;
};

} // namespace

using wire = checked_test;
using bad_listener = checked_test;
using bad_dialler = checked_test;
using bad_frame = checked_test;

TEST_F(wire, request_has_the_documented_bytes)
{
    scene test({{"SRQ", "no"}, {"RX_RING_LEN", "20"}});
    bytes request = test.take_request();

    EXPECT_SAME(from_hex("6f 52 01 38 00 00 00 14 f1 f2 f3 f4 f5 f6 f7 f8") +
                    test.sender.address.instance(),
                request.substr(0, 24));
    EXPECT_SAME(from_hex("00 81"), hello::read(request, hello::SEGMENT_UNITS));
    EXPECT_EQ(hello::SIZE, request.size());
}

TEST_F(wire, reply_and_frames_have_the_documented_bytes)
{
    scene test({{"RX_WINDOW", "16"}, {"RX_RING_LEN", "16"}});
    fake_peer::answer reply = test.fake.dial(test.sender.address, test.valid_hello);

    ASSERT_TRUE(reply.accepted);
    EXPECT_SAME(from_hex("6f 52 01 38 00 00 00 10"), reply.hello.substr(0, 8));
    EXPECT_SAME(test.fake.address.instance(), hello::read(reply.hello, hello::TARGET));
    EXPECT_SAME(test.sender.address.instance(), hello::read(reply.hello, hello::SOURCE));

    ASSERT_OK(test.to_fake.send("ping"));
    EXPECT_SAME(from_hex("07 00 00 00 0d 0c 0b 0a") + "ping", test.fake.receive());

    /* Credits come back once half of them are spent. */
    for (const bytes &message : numbered_messages(8)) {
        test.fake.send(frame_for(reply.hello, AM_ID) + message);
    }
    EXPECT_SAME(numbered_messages(8), test.sender.receive(8));
    EXPECT_SAME(from_hex("80 00 08 00 0d 0c 0b 0a"), test.fake.receive());
}

TEST_F(wire, sender_spends_exactly_the_credits_that_it_is_given)
{
    scene test;
    bytes request = test.connect();

    EXPECT_EQ(15U, test.to_fake.send_until_blocked());
    test.fake.send(frame_for(request, 0x80, 3));
    EXPECT_EQ(3U, test.to_fake.send_until_blocked());
}

TEST_F(bad_listener, refusal_without_a_hello_is_an_error)
{
    scene test;

    test.refuse_every_request("");

    /* On iWARP, a bare refusal looks the same as a port on which nobody listens. */
    bool ambiguous =
        probe_test_device().iwarp && (test.to_fake.wait_for_error() == UCS_ERR_UNREACHABLE);
    test.expect_only_the_fake_fails(ambiguous ? UCS_ERR_UNREACHABLE : UCS_ERR_REJECTED);
}

TEST_F(bad_listener, refusal_in_other_words_is_rejected)
{
    for (const bytes &words : {bytes("go away"), from_hex("6f 52 01 38 63") + zeros(51)}) {
        scene test;

        test.refuse_every_request(words);
        test.expect_only_the_fake_fails(UCS_ERR_REJECTED);
    }
}

TEST_F(bad_listener, of_another_version_is_rejected_whether_it_refuses_or_accepts)
{
    for (auto answer : {&fake_peer::reject, &fake_peer::accept}) {
        scene test;

        test.take_request();
        (test.fake.*answer)(hello::with(test.valid_hello, hello::VERSION, {2}));
        test.expect_only_the_fake_fails(UCS_ERR_REJECTED, "version");
    }
}

TEST_F(bad_listener, that_accepts_with_a_wrong_hello_is_rejected)
{
    const std::pair<hello::field, bytes> changes[] = {{hello::MAGIC, "no"},
                                                      {hello::LENGTH, {8}},
                                                      {hello::SOURCE, pattern(8)},
                                                      {hello::SEGMENT_UNITS, {0, 16}},
                                                      {{0, hello::SIZE}, ""}};

    for (const auto &[part, value] : changes) {
        SCOPED_TRACE("offset " + std::to_string(part.offset));
        scene test;

        test.take_request();
        test.fake.accept(hello::with(test.valid_hello, part, value));
        test.expect_only_the_fake_fails(UCS_ERR_REJECTED);
    }
}

TEST_F(bad_listener, that_stays_silent_times_out)
{
    node self({{"TIMEOUT", "1s"}});
    fake_peer fake(self.address);
    endpoint ep(self, fake.address);

    ep.send_or_queue("never sent");
    fake.take_request();
    ep.wait_for_error();
    EXPECT_EQ(1U, ep.purge().size());
    expect_failure(ep, UCS_ERR_ENDPOINT_TIMEOUT, fake.address);
}

TEST_F(bad_dialler, is_refused_with_the_reason_and_costs_no_queue_pair)
{
    const std::tuple<hello::field, bytes, hello::status> cases[] = {
        {hello::VERSION, {2}, hello::OTHER_VERSION},
        {hello::TARGET, pattern(8), hello::OTHER_INSTANCE},
        {hello::SEGMENT_UNITS, {0, 16}, hello::OTHER_SEGMENT},
        {hello::MAGIC, "no", hello::MALFORMED},
        {hello::LENGTH, {8}, hello::MALFORMED},
        {hello::LENGTH, {57}, hello::MALFORMED},
        {{0, hello::SIZE}, "GET / HTTP/1.1\r\n", hello::MALFORMED},
        {{0, hello::SIZE}, "o", hello::MALFORMED},
        {{0, hello::SIZE}, "", hello::MALFORMED}};
    node_pair pair;
    bytes valid = fake_peer::hello_for(pair.receiver.address);
    unsigned count = 0;

    for (const auto &[part, value, status] : cases) {
        SCOPED_TRACE("offset " + std::to_string(part.offset) + ", size " +
                     std::to_string(value.size()));
        fake_peer fake(pair.receiver.address);
        nic::growth queue_pairs("rc_qps_created");
        fake_peer::answer reply = fake.dial(pair.receiver.address, hello::with(valid, part, value));

        EXPECT_FALSE(reply.accepted);
        EXPECT_SAME(from_hex("6f 52 01 38") + static_cast<char>(status), reply.hello.substr(0, 5));
        expect_count(queue_pairs, 1, 1); /* the fake peer's own */
        EXPECT_EQ(1U, logged::notes({"bad hellos so far: " + std::to_string(++count) + ")"}));
    }
    EXPECT_WORKS(pair);
    EXPECT_LE(logged::errors({"SEG_SIZE"}), 1U);
}

TEST_F(bad_dialler, that_keeps_coming_is_worth_few_warnings)
{
    node_pair pair;

    for (unsigned count = 1; count <= 21; ++count) {
        EXPECT_FALSE(fake_peer(pair.receiver.address).dial(pair.receiver.address, "hi").accepted);
        EXPECT_EQ(count == 10, logged::errors({"bad hellos so far"})) << count;
    }
    EXPECT_WORKS(pair);
}

constexpr uint8_t BUNDLE = 0x84;

using bundle = checked_test;

TEST_F(bundle, has_its_recorded_layout)
{
    scene test;

    test.fake.send(frame_for(test.connect(), BUNDLE) + from_hex("07 00 03 00 00 00 00 00") + "one" +
                   zeros(5) + from_hex("07 00 00 00 00 00 00 00") +
                   from_hex("07 00 08 00 00 00 00 00") + "and last");
    EXPECT_SAME((std::vector<bytes>{"one", "", "and last"}), test.sender.receive(3));
}

TEST_F(bad_frame, fails_its_own_connection_only)
{
    const std::function<bytes(const bytes &)> frames[] = {
        [](const bytes &request) { return frame_for(request, AM_ID).substr(0, 7); },
        [](const bytes &request) { return frame_for(request, UCT_AM_ID_MAX) + "no such id"; },
        [](const bytes &request) { return frame_for(request, 0xff); },
        [](const bytes &request) { return frame_for(request, BUNDLE) + "short"; },
        [](const bytes &request) {
            return frame_for(request, BUNDLE) + from_hex("07 00 01 00 00 00 00 00");
        },
        [](const bytes &request) {
            return frame_for(request, BUNDLE) + from_hex("84 00 00 00 00 00 00 00");
        }};

    for (const auto &make_frame : frames) {
        scene test;

        test.fake.send(make_frame(test.connect()));
        test.expect_only_the_fake_fails(UCS_ERR_IO_ERROR);
        test.fake.wait_for_disconnect();
        EXPECT_TRUE(test.sender.inbox.empty());
        EXPECT_EQ(1U, logged::notes({"bad frames so far: 1)"}));
    }
}

TEST_F(bad_frame, for_an_unknown_connection_is_not_delivered)
{
    scene test;
    bytes request = test.connect();

    test.fake.send(frame_for(hello::with(request, hello::CONNECTION, pattern(4)), AM_ID) + "stray");
    settle();
    EXPECT_WORKS(test);
    EXPECT_TRUE(test.sender.inbox.empty());
    EXPECT_LE(logged::errors({test.fake.address.name()}), 1U);
}
