/* A peer that builds RDMO's messages from the tables of docs/rdmo.md, or breaks them. */
#pragma once

#include "object/raw_party.h"
#include "site.h"

/** Little-endian. */
bytes integer(uint64_t value, size_t width = 8);
uint64_t integer_at(const bytes &message, size_t offset, size_t width = 8);

struct forged {
    bytes header;
    bytes payload;
};

class forger : public raw_party
{
public:
    /** Connects, and takes the challenge. */
    explicit forger(const std::string &worker);

    /** The next message of its stream. */
    forged request(uint32_t op, const std::vector<uint64_t> &args, const bytes &payload = "",
                   uint32_t flags = 0);
    void post(const forged &message, unsigned am_flags = UCP_AM_SEND_FLAG_EAGER);

    /** The header of the next reply that is more than a credit. */
    bytes reply();

    /** These return the reply's cause. */
    uint32_t command(uint32_t op, const std::vector<uint64_t> &args, const bytes &payload = "");
    uint32_t attach(const std::string &ticket);
    uint32_t flush();

    uint64_t session_id = 0;
    uint64_t client = 0;
    uint64_t stream = 0;
    uint32_t sequence = 0;
    bytes last_reply;

private:
    bytes m_nonce;
};
