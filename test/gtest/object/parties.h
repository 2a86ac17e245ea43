/* An object server on a thread of its own, its clients and their requests. */
#pragma once

#include "common/test.h"
#include "common/wait.h"
#include "memory_store.h"

#include <thread>

#define REQUEST_FIELD(name) UCP_OBJRDMA_REQUEST_FIELD_##name

constexpr char ACCESS_KEY[] = "tester";
constexpr char SECRET_KEY[] = "correct horse battery staple";

/** Small, so that modest objects take many pieces (32 KiB) and chunks (16 KiB). */
constexpr size_t CLIENT_STAGING = 256 * KIB;
constexpr size_t SERVER_STAGING = 128 * KIB;

void PrintTo(ucp_objrdma_outcome_t outcome, std::ostream *stream);

/** Stands still until a test moves it. */
struct test_clock {
    static double read(void *clock);
    void advance(double seconds);

    std::atomic<double> now{1000};
};

class object_server
{
public:
    using adjuster = std::function<void(ucp_objrdma_server_params_t &)>;

    explicit object_server(const adjuster &adjust = nullptr);
    object_server(const object_server &) = delete;
    ~object_server();

    /** How many requests have ended in this way. */
    size_t served(ucp_objrdma_outcome_t outcome);

    memory_store store;
    test_clock clock;
    ucp_objrdma_server_h handle = nullptr;
    std::string address;
    std::atomic<bool> has_returned{false};

private:
    std::mutex m_lock;
    std::map<ucp_objrdma_outcome_t, size_t> m_served;
    std::thread m_thread;
};

/** A request's parameters, in bucket "b". */
struct ask : ucp_objrdma_request_params_t {
    explicit ask(const char *name);

    ask &memory(const bytes &data);
    ask &through(struct test_stream &source_or_sink);

    template <typename type, typename given>
    ask &with(uint64_t field, type ucp_objrdma_request_params_t::*member, given value)
    {
        field_mask |= field;
        this->*member = value;
        return *this;
    }
};

#define WITH(field, member, value)                                                                 \
    with(REQUEST_FIELD(field), &ucp_objrdma_request_params_t::member, value)

/** A source of `data`, or a sink into it. It moves odd amounts, and stalls at `stall_at`. */
struct test_stream {
    static test_stream source(const bytes &data);
    ucs_status_t move(char *buffer, size_t length, size_t *done_p);

    bytes data;
    bool is_source = false;
    size_t position = 0;
    size_t stall_at = SIZE_MAX;
    ucs_status_t stall_status = UCS_ERR_NO_PROGRESS;
};

class object_request
{
public:
    explicit object_request(ucp_objrdma_request_h handle);
    const ucp_objrdma_result_t *operator->() const;
    ucp_objrdma_request_h get() const;

    /** Sleeps until it has ended. */
    ucp_objrdma_outcome_t outcome() const;
    std::string message() const;
    std::vector<std::string> names() const;

private:
    std::shared_ptr<ucp_objrdma_request> m_handle;
};

class object_client : public progress_source
{
public:
    using adjuster = std::function<void(ucp_objrdma_client_params_t &)>;
    using verb = decltype(&ucp_objrdma_object_put);

    explicit object_client(const std::string &server, const adjuster &adjust = nullptr);
    ~object_client() override;
    unsigned progress() override;

    object_request start(verb call, const ask &params) const;
    object_request put(const ask &params) const;
    object_request get(const ask &params) const;
    object_request stat(const ask &params) const;
    object_request list(const ask &params) const;

    /** Puts an object and gets it back. Returns what went wrong, in words. */
    std::string round_trip(const char *key = "probe", size_t size = 100 * KIB) const;

    /** Lets the clock run, as back-off needs. */
    ucp_objrdma_outcome_t outcome_in_time(const object_request &request);

    test_clock clock;
    ucp_objrdma_client_h handle = nullptr;
};

/** A server, and a client of it. */
struct object_pair {
    explicit object_pair(const object_server::adjuster &adjust = nullptr);

    object_server server;
    object_client client;
    memory_store &store;
};

#define EXPECT_OUTCOME(expected, request)                                                          \
    do {                                                                                           \
        const object_request &checked = (request);                                                 \
        EXPECT_EQ(OUTCOME(expected), checked.outcome()) << checked.message();                      \
    } while (false)

#define EXPECT_SAYS(words, text) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, text)
