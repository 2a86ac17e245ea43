/* Messages that no initiator of ours would send. */
#include "forger.h"

#include <filesystem>
#include <fstream>
#include <random>

extern "C" {
#include "../../fuzz/rdmo.h"
}

class rdmo_forgeries : public checked_test
{
};

/** An honest stream and a forger, with a client each. */
struct rdmo_victim : rdmo_trio {
    rdmo_victim()
        : rdmo_trio(place::inside, 64), own(site, place::inside, 4 * KIB),
          ticket(own.make_ticket()), peer(site.address)
    {
        require(peer.attach(ticket) == RDMO_DONE, "attaching");
    }

    forged append(const bytes &record, uint32_t flags = 0)
    {
        return peer.request(1, {own.log.pointer, own.log.pointer_key, own.log.data_key}, record,
                            flags);
    }

    bytes piece(size_t offset, uint64_t length, const bytes &data) const
    {
        return integer(own.at(offset)) + integer(own.log.data_key) + integer(length) + data;
    }

    uint32_t outcome(const forged &message, unsigned am_flags = UCP_AM_SEND_FLAG_EAGER)
    {
        peer.post(message, am_flags);
        return peer.flush();
    }

    void expect_no_harm()
    {
        ASSERT_OK(stream.append(owner.log, "honest"));
        EXPECT_FLUSHED(stream);
        EXPECT_EQ("honest", owner.records());
    }

    rdmo_owner own;
    const std::string ticket;
    forger peer;
};

static forged changed(forged message, size_t offset, const bytes &field)
{
    message.header.replace(offset, field.size(), field);
    return message;
}

static void expect_bad_requests_to_fail(rdmo_victim &v)
{
    const bytes before = v.own.snapshot(), two = v.piece(0, 2, "ab") + v.piece(8, 2, "cd");
    const auto offer = [](uint64_t length, const bytes &token) {
        return integer(0) + integer(length) + token;
    };

    EXPECT_EQ(RDMO_UNKNOWN, v.outcome(v.peer.request(3, {})));
    EXPECT_EQ(RDMO_UNKNOWN, v.outcome(v.append("flag", 1 << 9)));
    EXPECT_EQ(RDMO_MALFORMED, v.outcome(changed(v.append("short"), 60, integer(6, 2))));
    EXPECT_EQ(RDMO_TOO_LARGE, v.outcome(changed(v.append("long header"), 64, "!")));
    EXPECT_EQ(RDMO_TOO_LARGE, v.outcome(v.append(zeros(8065))));
    EXPECT_EQ(RDMO_TOO_LARGE, v.outcome(v.append(zeros(200 * KIB))));
    EXPECT_EQ(RDMO_TOO_LARGE, v.outcome(v.append("held back"), UCP_AM_SEND_FLAG_RNDV));
    EXPECT_EQ(RDMO_DENIED, v.outcome(changed(v.append("client"), 0, integer(v.peer.client + 1))));
    EXPECT_EQ(RDMO_MALFORMED, v.outcome(v.peer.request(2, {3}, two)));
    EXPECT_EQ(RDMO_MALFORMED, v.outcome(v.peer.request(2, {1}, two)));
    EXPECT_EQ(RDMO_MALFORMED, v.outcome(v.peer.request(2, {1}, v.piece(0, UINT64_MAX - 8, "x"))));
    EXPECT_EQ(RDMO_TOO_LARGE, v.outcome(v.peer.request(2, {UINT64_MAX}, two)));
    EXPECT_EQ(RDMO_MALFORMED, v.outcome(v.peer.request(0x100, {}, zeros(45))));
    EXPECT_EQ(RDMO_MALFORMED, v.outcome(v.append(offer(9, "no NUL"), 4)));
    EXPECT_EQ(RDMO_TOO_LARGE, v.outcome(v.append(offer(MAX_PAYLOAD + 1, zeros(1)), 4)));
    EXPECT_EQ(RDMO_FETCH_FAILED, v.outcome(v.append(offer(9, "no token" + zeros(1)), 4)));
    EXPECT_SAME(before, v.own.snapshot());
}

static void expect_strays_to_be_dropped(rdmo_victim &v)
{
    const forged next = v.append("stray");
    const uint64_t refused = v.site.counts().refused;

    --v.peer.sequence;
    for (size_t length : {0, 15, 40, 63}) {
        v.peer.post({next.header.substr(0, length), next.payload});
    }
    v.peer.post(changed(next, 40, integer(v.peer.session_id ^ (1ULL << 40))));
    v.peer.post(changed(next, 62, integer(2, 2)));
    EXPECT_EQ(RDMO_BAD_VERSION, integer_at(v.peer.reply(), 12, 4));
    v.peer.post(changed(next, 48, integer(v.peer.stream ^ (1ULL << 40))));
    EXPECT_EQ(RDMO_QUEUE_GONE, integer_at(v.peer.reply(), 12, 4));
    EXPECT_EQ(RDMO_DONE, v.peer.flush());
    EXPECT_EQ(refused + 7, v.site.counts().refused);

    /* An initiator has none of a client's rights. */
    EXPECT_EQ(RDMO_CLIENT_GONE, v.peer.command(0x202, {v.owner.at(0), 8}));
    EXPECT_EQ(RDMO_CLIENT_GONE, v.peer.command(0x203, {v.own.log.data_key}));
    EXPECT_EQ(RDMO_DENIED, v.peer.command(0x200, {}, zeros(32)));
    EXPECT_EQ("", v.own.records());

    /* A command of a later release is answered, and takes no place in the stream. */
    EXPECT_EQ(RDMO_UNKNOWN, v.peer.command(0x208, {}));
    EXPECT_EQ(RDMO_UNKNOWN, v.peer.command(0x2ff, {}));
}

TEST_F(rdmo_forgeries, are_refused_and_harm_no_other_initiator)
{
    need_softnic(); /* the device plays no part */
    rdmo_victim v;

    expect_bad_requests_to_fail(v);
    expect_strays_to_be_dropped(v);

    /* Messages may pass each other, but not leave the window. */
    const forged first = v.append("first "), second = v.append("second");
    v.peer.post(second);
    EXPECT_EQ(RDMO_DONE, v.outcome(first));
    EXPECT_EQ("first second", v.own.records());
    v.peer.sequence += RDMO_WINDOW;
    v.peer.post(v.append("beyond"));
    EXPECT_EQ(RDMO_OVERRUN, integer_at(v.peer.reply(), 12, 4));
    v.expect_no_harm();

    /* Now that nothing admits it, its time runs out. */
    v.site.clock.advance(61);
    WAIT_UNTIL(v.peer.error != UCS_OK);
    EXPECT_FLUSHED(v.stream);
}

TEST_F(rdmo_forgeries, random_damage_stays_within_the_client)
{
    need_softnic(); /* the device plays no part */
    rdmo_victim v;
    std::mt19937 random(5);
    const bytes others = v.owner.snapshot();
    const auto entry = [](const forged &request) {
        return request.header.substr(0, 40) + integer(request.payload.size(), 4) + request.payload;
    };

    for (unsigned round = 0; round < 300; ++round) {
        bytes batch = entry(v.append("a record")) +
                      entry(v.peer.request(2, {2}, v.piece(4090, 6, "pieces") + v.piece(9, 0, "")));

        v.peer.sequence -= 2;
        for (unsigned i = 0; i <= round % 3; ++i) {
            batch[random() % batch.size()] += static_cast<char>(1 + random() % 8);
        }
        v.outcome(v.peer.request(0x100, {}, batch));
    }
    EXPECT_GT(v.site.counts().done, 50U);
    EXPECT_GT(v.site.counts().failed, 50U);
    EXPECT_SAME(others, v.owner.snapshot());
    v.expect_no_harm();
}

TEST_F(rdmo_forgeries, a_peer_that_never_reads_is_dropped)
{
    need_softnic(); /* it has to fill the kernel's socket buffers, which is slow in a guest */
    rdmo_victim v;
    const forged question = changed(v.append(""), 48, integer(0));

    wait_until(
        [&] {
            v.peer.paused = true;
            for (unsigned i = 0; i < 200; ++i) {
                v.peer.send_and_forget(question.header, UCP_AM_SEND_FLAG_REPLY);
            }
            return v.site.counts().endpoints == 1;
        },
        "the worker to drop the peer");
    v.peer.paused = false;
    WAIT_UNTIL(v.peer.error != UCS_OK);
    v.expect_no_harm();
}

TEST_F(rdmo_forgeries, a_worker_of_another_version_is_refused)
{
    need_softnic(); /* the device plays no part */
    raw_party future;
    rdmo_initiator initiator;
    std::atomic<ucs_status_t> status{UCS_INPROGRESS};

    initiator.paused = true;
    std::thread opener([&] {
        status = initiator.try_open("rdmo1:" + bytes(16, '1') + ":" + bytes(32, '2') + "@" +
                                    future.address);
    });
    future.send_bytes(zeros(32), UCP_AM_SEND_FLAG_REPLY,
                      integer(3, 4) + zeros(36) + integer(1) + zeros(12) + integer(32, 2) +
                          integer(2, 2));
    WAIT_UNTIL(status != UCS_INPROGRESS);
    opener.join();
    EXPECT_EQ(UCS_ERR_UNSUPPORTED, status);
}

TEST_F(rdmo_forgeries, the_fuzz_corpus_holds)
{
    unsigned count = 0;

    for (const auto &seed : std::filesystem::directory_iterator(FUZZ_CORPUS "/rdmo")) {
        std::ifstream file(seed.path(), std::ios::binary);
        const std::vector<uint8_t> data(std::istreambuf_iterator<char>(file), {});

        EXPECT_STREQ("", fuzz_check_rdmo(data.data(), data.size())) << seed.path();
        ++count;
    }
    EXPECT_GT(count, 0U);
}
