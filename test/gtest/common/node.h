/* One side of a test: a memory domain, a worker and an iface. */
#pragma once

#include "address.h"
#include "region.h"
#include "wait.h"

/** Every node keeps messages with the first id in its inbox, and drops those with the second. */
constexpr uint8_t AM_ID = 7;
constexpr uint8_t IGNORED_AM_ID = 8;

struct node_options {
    node_options(std::initializer_list<settings::value_type> values = {}) : values(values)
    {
    }

    /** These options, with one more setting. */
    node_options with(const std::string &name, const std::string &value) const;

    settings values;
    std::string device = test_device();
    std::shared_ptr<domain> shared_domain;
    size_t rx_headroom = 0;
    size_t am_alignment = 0;
    size_t am_align_offset = 0;
    bool may_fail = false; /* report through node::status instead of failing the test */
};

class node : public progress_source
{
public:
    explicit node(const node_options &options = {});
    ~node() override;

    unsigned progress() override;
    void close();
    bool reaches(const iface_address &peer) const;

    /** Waits until the inbox has that many messages, and empties it. */
    std::vector<bytes> receive(size_t count);
    bytes receive_one();

    /** Waits until a flush of the iface has nothing left to do. */
    ucs_status_t flush();

    std::shared_ptr<domain> memory;
    ucs_status_t status;
    uct_iface_h iface = nullptr;
    uct_iface_attr_t attr = {};
    iface_address address;
    bool in_progress = false;

    std::vector<bytes> inbox;

    /** Runs after a message has been copied to the inbox, and gives the handler's result. */
    std::function<ucs_status_t(char *data, size_t length, unsigned flags)> on_message;

    std::map<uct_ep_h, std::function<void(ucs_status_t)>> error_handlers;

private:
    ucs_status_t open(const node_options &options);
    static ucs_status_t handle_message(void *self, void *data, size_t length, unsigned flags);
    static ucs_status_t handle_error(void *self, uct_ep_h ep, ucs_status_t status);

    ucs_async_context_t *m_async = nullptr;
    uct_worker_h m_worker = nullptr;
};

/** Whether a node opens with these options, and if not, why. */
ucs_status_t open_status(node_options options);
