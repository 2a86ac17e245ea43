/* An RDMO worker on a thread of its own, its clients, and initiators. */
#pragma once

#include "api/rdmo.h"
#include "object/parties.h"

#define RDMO_FLAG(name)    UCP_OBJRDMA_RDMO_FLAG_##name
#define WORKER_FIELD(name) UCP_OBJRDMA_RDMO_WORKER_FIELD_##name

constexpr size_t EAGER_MAX = UCP_OBJRDMA_RDMO_EAGER_MAX;
constexpr size_t MAX_PAYLOAD = 512 * KIB;

/** Where a client's worker runs, as the client sees it. */
enum class place {
    inside,
    outside
};

class rdmo_site
{
public:
    using adjuster = std::function<void(ucp_objrdma_rdmo_worker_params_t &)>;

    explicit rdmo_site(const adjuster &adjust = nullptr);
    rdmo_site(const rdmo_site &) = delete;
    ~rdmo_site();

    void pause();
    void resume();
    void destroy();
    ucp_objrdma_rdmo_worker_attr_t counts() const;

    /** Waits until it holds no endpoint, client, key, queue or stream. */
    void await_empty() const;

    test_clock clock;
    ucp_objrdma_rdmo_worker_h handle = nullptr;
    std::string address;

private:
    std::thread m_thread;
};

/** A client with a log: a pointer, and after it the records. Guard bytes surround the key. */
class rdmo_owner
{
public:
    rdmo_owner(const rdmo_site &site, place where, size_t room = MIB);
    rdmo_owner(const rdmo_owner &) = delete;
    ~rdmo_owner();

    ucp_objrdma_rdmo_key_h make_key(uint64_t address, size_t length) const;
    ucp_objrdma_rdmo_queue_h make_queue() const;
    std::string make_ticket() const;
    void destroy();

    uint64_t at(size_t offset) const;
    bytes read(size_t offset, size_t length) const;
    uint64_t pointer() const;
    void set_pointer(uint64_t address);

    /** What lies below the pointer. */
    bytes records() const;

    /** All of it, with the pointer and the guards. */
    bytes snapshot() const;

    ucp_objrdma_rdmo_client_h handle = nullptr;
    ucp_objrdma_rdmo_key_h key = nullptr;
    ucp_objrdma_rdmo_log_t log = {};
    const size_t room;

private:
    std::vector<uint64_t> m_memory;
};

class rdmo_initiator : public progress_source
{
public:
    explicit rdmo_initiator(unsigned am_id = 0);
    ~rdmo_initiator() override;
    unsigned progress() override;

    ucs_status_t try_open(const std::string &ticket) const;

    test_clock clock;
    ucp_objrdma_rdmo_initiator_h handle = nullptr;
};

/** A result that outlives its callback. */
struct flushed : ucp_objrdma_rdmo_result_t {
    explicit flushed(const ucp_objrdma_rdmo_result_t &result);

    /** Such as "1 of 3, from 2: Out of range". */
    std::string summary() const;

    std::string text;
};

class rdmo_stream
{
public:
    rdmo_stream(const rdmo_initiator &initiator, const std::string &ticket);
    rdmo_stream(const rdmo_stream &) = delete;
    ~rdmo_stream();

    ucs_status_t append(const ucp_objrdma_rdmo_log_t &log, const bytes &record,
                        uint64_t flags = 0) const;
    ucs_status_t scatter(const std::vector<ucp_objrdma_rdmo_piece_t> &pieces,
                         uint64_t flags = 0) const;
    flushed flush() const;

    /** The result joins `ended`. */
    ucs_status_t start_flush(uint64_t flags = 0);
    ucs_status_t close(uint64_t flags = 0);

    ucp_objrdma_rdmo_stream_h handle = nullptr;
    size_t started = 0;
    std::vector<flushed> ended;
};

/** A worker, a client with a log, and a stream to it. */
struct rdmo_trio {
    explicit rdmo_trio(place where, size_t room = MIB);

    rdmo_site site;
    rdmo_owner owner;
    rdmo_initiator initiator;
    rdmo_stream stream;
};

inline auto both_places()
{
    return testing::Values(place::inside, place::outside);
}

std::string place_name(const testing::TestParamInfo<place> &test);

#define EXPECT_FLUSHED(stream) EXPECT_EQ("", (stream).flush().text)
