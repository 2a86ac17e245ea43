#include "forger.h"

#include <openssl/hmac.h>

bytes integer(uint64_t value, size_t width)
{
    bytes text;

    for (size_t i = 0; i < width; ++i) {
        text += static_cast<char>(value >> (8 * i));
    }
    return text;
}

uint64_t integer_at(const bytes &message, size_t offset, size_t width)
{
    uint64_t value = 0;

    while (width-- > 0) {
        value = (value << 8) | static_cast<uint8_t>(message.at(offset + width));
    }
    return value;
}

forger::forger(const std::string &worker) : raw_party(worker)
{
    std::tie(last_reply, m_nonce) = receive_bytes();
    require((integer_at(last_reply, 0, 4) == 3) && (m_nonce.size() == 32), "a challenge");
    session_id = integer_at(last_reply, 40);
}

forged forger::request(uint32_t op, const std::vector<uint64_t> &args, const bytes &payload,
                       uint32_t flags)
{
    bytes header = integer(client) + integer(op, 4) + integer(flags, 4);

    for (uint64_t arg : args) {
        header += integer(arg);
    }
    header.resize(40);
    return {header + integer(session_id) + integer(stream) + integer(sequence++, 4) +
                integer(payload.size(), 2) + integer(1, 2),
            payload};
}

void forger::post(const forged &message, unsigned am_flags)
{
    send_bytes(message.payload, am_flags | UCP_AM_SEND_FLAG_REPLY, message.header);
}

bytes forger::reply()
{
    do {
        last_reply = receive_bytes().first;
    } while (integer_at(last_reply, 0, 4) == 1);
    return last_reply;
}

uint32_t forger::command(uint32_t op, const std::vector<uint64_t> &args, const bytes &payload)
{
    post(request(op, args, payload));
    --sequence; /* a command has no place in the stream */
    require(integer_at(reply(), 0, 4) == 4, "an answer");
    return integer_at(last_reply, 12, 4);
}

uint32_t forger::attach(const std::string &ticket)
{
    const bytes text = bytes("objrdma login 1") + '\0' + m_nonce + "rdmo initiator";
    const bytes secret = ticket.substr(23, 32);
    bytes proof = zeros(32);

    HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
         reinterpret_cast<const uint8_t *>(text.data()), text.size(),
         reinterpret_cast<uint8_t *>(proof.data()), nullptr);

    const uint32_t cause = command(0x206, {std::stoull(ticket.substr(6, 16), nullptr, 16)}, proof);
    client = integer_at(last_reply, 16);
    stream = integer_at(last_reply, 24);
    sequence = 0;
    return cause;
}

uint32_t forger::flush()
{
    const uint64_t id = 0x1122334400000000 + sequence;

    post(request(0, {id}, "", 1));
    require(reply().substr(0, 12) == integer(0, 4) + integer(id), "the flush's reply");
    return integer_at(last_reply, 12, 4);
}
