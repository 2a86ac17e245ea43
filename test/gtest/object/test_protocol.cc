/* The messages themselves, and peers that do not keep to the protocol. */
#include "../../fuzz/message.h"
#include "raw_party.h"

#include <filesystem>
#include <fstream>
#include <openssl/hmac.h>
#include <random>

using object_protocol = checked_test;

static objrdma_wire_message_t message_of(objrdma_wire_type_t type, uint64_t cookie = 7)
{
    objrdma_wire_message_t message = {};

    message.type = type;
    message.cookie = cookie;
    message.bucket = "b";
    message.key = "k";
    return message;
}

TEST_F(object_protocol, the_layout_is_the_documented_one)
{
    const objrdma_wire_message_t message = {OBJRDMA_WIRE_GET,
                                            0x11,
                                            {0x02000003, 0x0400000000000005},
                                            0x06000007,
                                            0x0800000000000009,
                                            OUTCOME(NO_SPACE),
                                            UCP_OBJRDMA_VIA_DC,
                                            '/',
                                            0x0b00000c,
                                            0x0d00000e,
                                            0x21,
                                            0x22,
                                            0x23,
                                            0x24,
                                            {15, 0x31, 0x32, -2, 0x34},
                                            "b",
                                            "ke",
                                            "txt",
                                            "DATA",
                                            4};

    EXPECT_SAME(from_hex("4f 42 4a 52 01 05 00 11 06 00 00 07 02 00 00 03 "
                         "04 00 00 00 00 00 00 05 08 00 00 00 00 00 00 09 "
                         "0a 02 2f 0f 00 00 00 34 00 00 00 00 00 00 00 31 "
                         "00 00 00 00 00 00 00 32 ff ff ff ff ff ff ff fe "
                         "0b 00 00 0c 0d 00 00 0e 00 00 00 00 00 00 00 21 "
                         "00 00 00 00 00 00 00 22 00 00 00 00 00 00 00 23 "
                         "00 00 00 00 00 00 00 24 00 01 00 02 00 03 00 04") +
                    bytes("b\0ke\0txt\0DATA", 13),
                encoded(message));
}

static bytes random_message(std::mt19937_64 &random)
{
    const auto text = [&](size_t longest) {
        bytes letters = pattern((random() % 4 == 0) ? longest : random() % 20, random());
        std::replace(letters.begin(), letters.end(), '\0', '0');
        return letters;
    };
    const bytes bucket = text(UCP_OBJRDMA_BUCKET_MAX), key = text(UCP_OBJRDMA_KEY_MAX);
    const bytes token = text(UCP_OBJRDMA_KEY_MAX);
    const objrdma_wire_entry_t entry = {key.c_str(), {random() % 16, random(), random(), -1, 1}};
    objrdma_wire_message_t message =
        message_of(static_cast<objrdma_wire_type_t>(1 + random() % OBJRDMA_WIRE_CANCEL), random());
    char entries[2 * UCP_OBJRDMA_KEY_MAX];

    message.flags = random() & OBJRDMA_WIRE_FLAGS;
    message.session = {uint32_t(random()), random()};
    message.length = random();
    message.size = random();
    message.info = entry.info;
    message.bucket = bucket.c_str();
    message.key = key.c_str();
    message.text = token.c_str();
    message.data = entries;
    message.data_length = objrdma_wire_encode_entry(&entry, entries, sizeof(entries));
    return encoded(message);
}

TEST_F(object_protocol, any_message_survives_and_any_damage_is_noticed_or_harmless)
{
    std::mt19937_64 random(20260101);

    for (int round = 0; round < 2000; ++round) {
        bytes wire = random_message(random);
        objrdma_wire_message_t message;
        const char *why = nullptr;

        SCOPED_TRACE(round);
        ASSERT_EQ(OUTCOME(DONE), objrdma_wire_decode(wire.data(), wire.size(), &message, &why));
        ASSERT_EQ(wire, encoded(message));
        for (const bytes &resized : {wire.substr(0, random() % wire.size()), wire + '\0'}) {
            ASSERT_EQ(OUTCOME(BAD_MESSAGE),
                      objrdma_wire_decode(resized.data(), resized.size(), &message, &why));
        }
        for (int flips = 0; flips < 4; ++flips) {
            wire[random() % wire.size()] ^= char(1 << random() % 8);
            ASSERT_STREQ("", fuzz_check_message(wire.data(), wire.size()));
        }
    }
}

TEST_F(object_protocol, the_fuzz_corpus_holds)
{
    std::filesystem::directory_iterator seeds(FUZZ_CORPUS "/message");

    ASSERT_NE(end(seeds), seeds);
    for (const auto &seed : seeds) {
        std::stringstream file;

        file << std::ifstream(seed.path(), std::ios::binary).rdbuf();
        EXPECT_STREQ("", fuzz_check_message(file.str().data(), file.str().size())) << seed.path();
    }
}

/* As docs/objects.md says, and not by the library's own code. */
static bytes proof_for(const objrdma_wire_message_t &challenge)
{
    const bytes text = bytes("objrdma login 1") + '\0' +
                       bytes(static_cast<const char *>(challenge.data), challenge.data_length) +
                       ACCESS_KEY;
    bytes proof = zeros(32);

    HMAC(EVP_sha256(), SECRET_KEY, strlen(SECRET_KEY),
         reinterpret_cast<const uint8_t *>(text.data()), text.size(),
         reinterpret_cast<uint8_t *>(proof.data()), nullptr);
    return proof;
}

static void send_login(raw_party &party, const bytes &proof)
{
    objrdma_wire_message_t login = message_of(OBJRDMA_WIRE_LOGIN, 0);

    login.key = ACCESS_KEY;
    login.data = proof.data();
    login.data_length = proof.size();
    party.send(login);
}

static void log_in(raw_party &party)
{
    send_login(party, proof_for(party.receive()));
    require(party.receive().outcome == OUTCOME(DONE), "logging in");
}

TEST_F(object_protocol, a_proof_cannot_be_replayed_and_a_session_has_one_try)
{
    object_server server;
    raw_party honest(server.address), replayer(server.address);
    const bytes overheard = proof_for(honest.receive());
    const bytes own = proof_for(replayer.receive());

    send_login(honest, overheard);
    EXPECT_EQ(OUTCOME(DONE), honest.receive().outcome);
    send_login(replayer, overheard);
    EXPECT_EQ(OUTCOME(DENIED), replayer.receive().outcome);

    send_login(replayer, own);
    replayer.send(message_of(OBJRDMA_WIRE_STAT));
    replayer.session.slot = honest.session.slot;
    replayer.send(message_of(OBJRDMA_WIRE_STAT));
    settle();
    EXPECT_FALSE(replayer.has_mail() || honest.has_mail());
    EXPECT_EQ(0, server.store.calls);

    server.clock.advance(61);
    WAIT_UNTIL(replayer.error != UCS_OK);
    honest.send(message_of(OBJRDMA_WIRE_STAT));
    EXPECT_EQ(OUTCOME(NOT_FOUND), honest.receive().outcome);
}

TEST_F(object_protocol, no_token_is_dialled_before_the_login)
{
    object_pair pair;
    const bytes data = "payload";
    const object_request genuine = pair.client.put(ask("k").memory(data));
    objrdma_wire_message_t put = message_of(OBJRDMA_WIRE_PUT);

    EXPECT_OUTCOME(DONE, genuine);
    object_server target;
    raw_party stranger(target.address);
    nic::growth dials("cm_connects");
    put.flags = OBJRDMA_WIRE_FLAG_LAST;
    put.text = genuine->token;
    put.length = put.size = data.size();
    stranger.receive();
    stranger.send(put);
    EXPECT_EQ(OUTCOME(DENIED), stranger.receive().outcome);
    EXPECT_EQ(0, target.store.calls);
    EXPECT_EQ(0, dials());
}

TEST_F(object_protocol, malformed_messages_are_refused_and_harm_no_one)
{
    object_pair pair;
    raw_party party(pair.server.address);
    objrdma_wire_message_t stat = message_of(OBJRDMA_WIRE_STAT);

    log_in(party);
    stat.session = party.session;
    const bytes good = encoded(stat);
    const auto with_byte = [&](size_t offset, char value) {
        return bytes(good).replace(offset, 1, 1, value);
    };
    const std::pair<bytes, ucp_objrdma_outcome_t> answered[] = {
        {good.substr(0, OBJRDMA_WIRE_PREFIX_SIZE), OUTCOME(BAD_MESSAGE)},
        {good.substr(0, good.size() - 1), OUTCOME(BAD_MESSAGE)},
        {good + zeros(300 * KIB), OUTCOME(BAD_MESSAGE)},
        {with_byte(4, 2), OUTCOME(UNSUPPORTED)},
        {with_byte(5, 99), OUTCOME(UNSUPPORTED)},
        {with_byte(6, 1), OUTCOME(UNSUPPORTED)},
        {with_byte(5, OBJRDMA_WIRE_REPLY), OUTCOME(BAD_MESSAGE)},
        {with_byte(OBJRDMA_WIRE_HEADER_SIZE, 0), OUTCOME(BAD_MESSAGE)},
        {good, OUTCOME(NOT_FOUND)}};

    for (const bytes &ignored : {bytes(), good.substr(0, 31), with_byte(0, 'x'), with_byte(12, -1),
                                 with_byte(5, OBJRDMA_WIRE_PIECE), pattern(5000)}) {
        party.send_bytes(ignored);
    }
    party.send_bytes(good, UCP_AM_SEND_FLAG_RNDV);
    for (const auto &[message, outcome] : answered) {
        party.send_bytes(message);
        const objrdma_wire_message_t reply = party.receive();
        EXPECT_EQ(outcome, reply.outcome) << reply.text;
        EXPECT_EQ(stat.cookie, reply.cookie);
    }
    EXPECT_EQ(1, pair.store.calls);
    EXPECT_EQ("", pair.client.round_trip());
}

TEST_F(object_protocol, a_put_with_bad_pieces_stores_nothing)
{
    object_pair pair;
    raw_party party(pair.server.address);
    const bytes data = "payload";
    const object_request genuine = pair.client.put(ask("other").memory(data));
    const auto attempt = [&](const char *token, uint64_t length, uint64_t size, unsigned flags) {
        objrdma_wire_message_t put = message_of(OBJRDMA_WIRE_PUT);

        put.text = token;
        put.length = length;
        put.size = size;
        put.flags = flags;
        party.send(put);
        objrdma_wire_message_t reply = party.receive();
        return ((reply.flags & OBJRDMA_WIRE_FLAG_ACCEPTED) ? party.receive() : reply).outcome;
    };

    EXPECT_OUTCOME(DONE, genuine);
    log_in(party);
    EXPECT_EQ(OUTCOME(BAD_MESSAGE), attempt("no token", 7, 7, OBJRDMA_WIRE_FLAG_LAST));
    EXPECT_EQ(OUTCOME(BAD_MESSAGE), attempt("", 0, 7, 0));
    EXPECT_EQ(OUTCOME(VERIFY_FAILED), attempt(genuine->token, 7, 8, OBJRDMA_WIRE_FLAG_LAST));
    EXPECT_EQ(OUTCOME(VERIFY_FAILED), attempt(genuine->token, 7, 6, 0));
    EXPECT_EQ(OUTCOME(WIRE_FAILED), attempt(genuine->token, 8, 8, OBJRDMA_WIRE_FLAG_LAST));

    ASSERT_EQ(OUTCOME(DONE), attempt(genuine->token, 7, 14, 0));
    objrdma_wire_message_t far_ahead = message_of(OBJRDMA_WIRE_PIECE);
    far_ahead.sequence = 1 + OBJRDMA_WIRE_PIECES;
    party.send(far_ahead);
    EXPECT_EQ(OUTCOME(BAD_MESSAGE), party.receive().outcome);
    EXPECT_EQ("(absent)", pair.store.contents("b/k"));
}

/* Lets the client in, and returns a reply that claims success for its request. */
static objrdma_wire_message_t claim_success(raw_party &server)
{
    objrdma_wire_message_t request;

    if (server.session.secret == 0) {
        objrdma_wire_message_t challenge = message_of(OBJRDMA_WIRE_CHALLENGE, 0);

        challenge.flags = OBJRDMA_WIRE_FLAG_ANONYMOUS;
        server.session.secret = 5;
        server.send(challenge);
    }
    do {
        request = server.receive();
    } while (request.type == OBJRDMA_WIRE_CANCEL);

    objrdma_wire_message_t reply = message_of(OBJRDMA_WIRE_REPLY, request.cookie);
    reply.flags = OBJRDMA_WIRE_FLAG_LAST;
    reply.length = request.length;
    reply.info = {UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE, request.length, 0, 0, 0};
    return reply;
}

TEST_F(object_protocol, a_client_believes_no_answer_that_it_cannot_check)
{
    using lie = void (*)(objrdma_wire_message_t &);
    raw_party server;
    object_client client(server.address);
    bytes buffer = "stale bytes";
    const std::pair<lie, ucp_objrdma_outcome_t> lies[] = {
        {[](auto &reply) { reply.crc = 1; }, OUTCOME(VERIFY_FAILED)},
        {[](auto &reply) { --reply.length; }, OUTCOME(VERIFY_FAILED)},
        {[](auto &reply) { ++reply.info.size; }, OUTCOME(BAD_MESSAGE)},
        {[](auto &reply) { ++reply.sequence; }, OUTCOME(BAD_MESSAGE)},
        {[](auto &reply) { reply.flags |= OBJRDMA_WIRE_FLAG_ACCEPTED; }, OUTCOME(BAD_MESSAGE)},
        {[](auto &reply) { reply.flags = 1 << 15; }, OUTCOME(UNSUPPORTED)}};

    for (const auto &[tell, outcome] : lies) {
        const object_request get = client.get(ask("k").memory(buffer));
        objrdma_wire_message_t reply = claim_success(server);

        tell(reply);
        server.send(reply);
        EXPECT_EQ(outcome, get.outcome()) << get.message();
        EXPECT_EQ("stale bytes", buffer);
    }

    const object_request list = client.list(ask(""));
    objrdma_wire_message_t endless = claim_success(server);
    endless.flags |= OBJRDMA_WIRE_FLAG_MORE;
    ++endless.cookie;
    server.send(endless);
    settle();
    EXPECT_EQ(UCS_INPROGRESS, list->status) << "it took another request's answer";
    --endless.cookie;
    server.send(endless);
    EXPECT_OUTCOME(BAD_MESSAGE, list);
}
