/* A peer made of bare rdmacm and verbs calls, which says whatever a test tells it to. */
#pragma once

#include "common/address.h"
#include "common/region.h"

#include <rdma/rdma_cma.h>

/** It has one connection at the most. */
class fake_peer
{
public:
    struct answer {
        bool accepted;
        bytes hello;
    };

    /** Listens on the IP address of `neighbour`, with the instance id f1 f2 ... f8. */
    explicit fake_peer(const iface_address &neighbour);
    fake_peer(const fake_peer &) = delete;
    ~fake_peer();

    /** A valid hello for the RC path, with 16 credits and the connection id 0a 0b 0c 0d. */
    static bytes hello_for(const iface_address &target);

    bool has_event() const;

    /** Waits for a request, and returns its private data. */
    bytes take_request();
    void accept(const bytes &hello);
    void reject(const bytes &hello);

    answer dial(const iface_address &target, const bytes &hello);

    void send(const bytes &message);

    /** Posts an RDMA read into, or a write from, 8 zero bytes. Returns them, after a while. */
    bytes access(ibv_wr_opcode opcode, const void *address, uint32_t key);

    /** The next message that is not empty. */
    bytes receive();

    void wait_for_disconnect();

    iface_address address;

private:
    struct event {
        rdma_cm_event_type type;
        rdma_cm_id *id;
        bytes data;
    };

    event next_event();
    void expect_event(rdma_cm_event_type type);
    rdma_conn_param make_queue_pair(const bytes &hello);

    rdma_event_channel *m_channel;
    rdma_cm_id *m_listener = nullptr;
    rdma_cm_id *m_id = nullptr;
    ibv_pd *m_pd = nullptr;
    ibv_cq *m_cq = nullptr;
    ibv_mr *m_mr = nullptr;
    mapping m_buffers;
    unsigned m_sent = 0;
};
