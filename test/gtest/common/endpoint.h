/* A UCT endpoint, with one way to call all of its operations. */
#pragma once

#include "node.h"

#include <deque>

enum class op {
    am_short,
    am_short_iov,
    am_bcopy,
    am_zcopy,
    put_short,
    put_bcopy,
    put_zcopy,
    get_short,
    get_bcopy,
    get_zcopy
};

/** An operation's name and limits on one iface. */
struct op_limits {
    const char *name;
    size_t min_length;
    size_t max_length;
    size_t max_iov;
};

op_limits limits_of(op kind, const uct_iface_attr_t &attr = {});
bool is_am(op kind);
bool is_get(op kind);

struct transfer {
    op kind;
    std::vector<uct_iov_t> local; /* am_short takes its header from the first 8 bytes */
    remote_address remote = {};
    bytes header = {}; /* of am_zcopy */
    uint8_t am_id = AM_ID;
};

/** What became of one call. A second completion of the same call fails the test. */
struct outcome : uct_completion_t {
    outcome();

    /** Waits for the result. */
    ucs_status_t wait() const;

    ucs_status_t result = UCS_INPROGRESS;
};

class endpoint
{
public:
    endpoint(node &owner, const iface_address &peer);
    endpoint(const endpoint &) = delete;
    ~endpoint();

    void destroy();

    /** One attempt each. */
    ucs_status_t try_post(const transfer &work, uct_completion_t *completion = nullptr) const;
    ucs_status_t try_send(const bytes &message) const;

    /** These wait for resources, but not for the completion. */
    const outcome &start(const std::function<ucs_status_t(uct_completion_t *)> &call);
    const outcome &start(const transfer &work);
    const outcome &start_flush(unsigned flags = UCT_FLUSH_FLAG_LOCAL);
    ucs_status_t send(const bytes &message) const;
    void send_all(const std::vector<bytes> &messages) const;

    /** These wait for the completion too. */
    ucs_status_t flush(unsigned flags = UCT_FLUSH_FLAG_LOCAL);
    ucs_status_t check();
    ucs_status_t run_and_flush(const transfer &work);

    /** Makes the connection, and leaves no work in flight. */
    void connect();

    /** Sends numbered messages until none has been accepted for a while. Returns how many. */
    unsigned send_until_blocked(uint8_t sender = 0) const;

    /** Waits for the error handler, and returns its status. */
    ucs_status_t wait_for_error() const;

    /** Queues a callback, as a user does after UCS_ERR_NO_RESOURCE. */
    ucs_status_t add_pending(const std::function<ucs_status_t()> &callback);

    /** Sends at once if it can, and else from the pending queue. */
    void send_or_queue(const bytes &message);

    /** Returns the purged requests, numbered in the order in which they were queued. */
    std::vector<size_t> purge();

    uct_ep_h ep = nullptr;
    std::vector<ucs_status_t> errors;
    std::function<void()> on_error;

private:
    struct pending_request : uct_pending_req_t {
        std::function<ucs_status_t()> callback;
        size_t number;
    };

    node &m_owner;
    std::deque<outcome> m_outcomes;
    std::deque<pending_request> m_requests;
};

/** Two nodes and an endpoint from the first to the second, not yet connected. */
struct node_pair {
    explicit node_pair(const node_options &both = {});
    node_pair(const node_options &of_sender, const node_options &of_receiver);

    node sender;
    node receiver;
    endpoint ep;
};

/** Sends a message, puts and gets. Says how the bytes that arrived were wrong, if they were. */
std::string exchange_data(node &sender, endpoint &ep, node &receiver, size_t length = 20 * KIB);
std::string exchange_data(node_pair &pair);
