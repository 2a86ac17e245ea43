/* UCP contexts, workers and endpoints that have objrdma as their RDMA transport. */
#pragma once

#include "common/domain.h"
#include "common/region.h"
#include "common/wait.h"

#include <ucp/api/ucp.h>

/** How an endpoint finds its peer. The last two use a socket address and a connection manager. */
enum class wiring {
    worker_address,
    rdmacm,
    tcp
};

struct ucp_options {
    wiring wired = wiring::worker_address;
    bool peer_errors = false;
    uint64_t features = UCP_FEATURE_TAG | UCP_FEATURE_STREAM | UCP_FEATURE_AM | UCP_FEATURE_RMA |
                        UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64;
    ucs_thread_mode_t thread_mode = UCS_THREAD_MODE_SINGLE;
    std::function<void(const class ucp_node &)> before_wireup = [](const ucp_node &) {};
    std::string devices = test_device();
};

/** Undoes a step of a constructor if a later one throws, since no destructor runs then. */
class on_throw
{
public:
    explicit on_throw(std::function<void()> undo);
    on_throw(const on_throw &) = delete;
    ~on_throw();

private:
    std::function<void()> m_undo;
    int m_exceptions = std::uncaught_exceptions();
};

/** For calls that need no options. */
extern const ucp_request_param_t DEFAULTS;

/** Waits for what a non-blocking call returned, frees it, and returns its status. */
ucs_status_t finish(ucs_status_ptr_t request);

class ucp_node : public progress_source
{
public:
    explicit ucp_node(const ucp_options &options = {});
    ~ucp_node() override;

    unsigned progress() override;
    bytes address() const;

    /** These make the node's one endpoint. */
    void connect(const bytes &worker_address);
    void connect(ucp_ep_params_t params);

    /** Starts closing the endpoint. */
    ucs_status_ptr_t disconnect(bool force);

    ucs_status_ptr_t send(const bytes &data, ucp_tag_t tag) const;
    ucs_status_ptr_t receive(bytes &buffer, ucp_tag_t tag) const;
    ucs_status_t flush() const;
    ucp_mem_h map(void *address, size_t length) const;

    const ucp_options options;
    ucp_context_h context = nullptr;
    ucp_worker_h worker = nullptr;
    ucp_ep_h ep = nullptr;
    std::vector<ucs_status_t> errors;
};

/** Two nodes with an endpoint to each other. */
class ucp_pair
{
public:
    explicit ucp_pair(const ucp_options &options = {});
    ~ucp_pair();

    ucp_node client;
    ucp_node server;

private:
    void connect_by_socket();
};

/** Memory of one node, with its key unpacked on another's endpoint. */
class ucp_region : public mapping
{
public:
    ucp_region(const ucp_node &owner, const ucp_node &user, const bytes &contents);
    ~ucp_region();

    uint64_t address(size_t offset = 0) const;

    ucp_rkey_h rkey = nullptr;

private:
    ucp_context_h m_context;
    ucp_mem_h m_memh = nullptr;
};
