#include "fake_peer.h"

#include "common/wait.h"
#include "wire.h"

#include <utility>

/* The first half of the slots receives and the second sends. None is used twice. */
constexpr unsigned SLOTS = 64;
constexpr size_t SLOT_SIZE = 512;
constexpr char INSTANCE[] = "f1 f2 f3 f4 f5 f6 f7 f8";

static sockaddr *as_sockaddr(sockaddr_storage &address)
{
    return reinterpret_cast<sockaddr *>(&address);
}

fake_peer::fake_peer(const iface_address &neighbour)
    : m_channel(rdma_create_event_channel()), m_buffers(zeros(SLOTS * SLOT_SIZE))
{
    sockaddr_storage any_port = neighbour.with_port(0).socket_address();

    require((m_channel != nullptr) &&
                (rdma_create_id(m_channel, &m_listener, nullptr, RDMA_PS_TCP) == 0) &&
                (rdma_bind_addr(m_listener, as_sockaddr(any_port)) == 0) &&
                (rdma_listen(m_listener, 4) == 0),
            "listening as a fake peer");
    address = neighbour.with_port(port_of(rdma_get_local_addr(m_listener)))
                  .with_instance(from_hex(INSTANCE));
}

fake_peer::~fake_peer()
{
    if (m_mr != nullptr) {
        rdma_destroy_qp(m_id);
        ibv_dereg_mr(m_mr);
        ibv_destroy_cq(m_cq);
        ibv_dealloc_pd(m_pd);
    }
    if (m_id != nullptr) {
        rdma_destroy_id(m_id);
    }
    rdma_destroy_id(m_listener);
    rdma_destroy_event_channel(m_channel);
}

bytes fake_peer::hello_for(const iface_address &target)
{
    bytes start = from_hex("6f 52 01 38 00 00 00 10") + target.instance() + from_hex(INSTANCE) +
                  from_hex("0a 0b 0c 0d 00 81");

    return start + zeros(hello::SIZE - start.size());
}

bool fake_peer::has_event() const
{
    return readable(m_channel->fd, 0);
}

fake_peer::event fake_peer::next_event()
{
    rdma_cm_event *received;

    WAIT_UNTIL(has_event());
    require(rdma_get_cm_event(m_channel, &received) == 0, "rdma_get_cm_event");

    event copy = {received->event, received->id, ""};
    if (received->param.conn.private_data != nullptr) {
        copy.data.assign(static_cast<const char *>(received->param.conn.private_data),
                         received->param.conn.private_data_len);
    }
    rdma_ack_cm_event(received);
    return copy;
}

void fake_peer::expect_event(rdma_cm_event_type type)
{
    rdma_cm_event_type received = next_event().type;

    require(received == type,
            std::string("getting ") + rdma_event_str(type) + ", not " + rdma_event_str(received));
}

rdma_conn_param fake_peer::make_queue_pair(const bytes &hello)
{
    m_pd = ibv_alloc_pd(m_id->verbs);
    m_cq = ibv_create_cq(m_id->verbs, SLOTS, nullptr, nullptr, 0);
    require((m_pd != nullptr) && (m_cq != nullptr), "making the fake peer's queues");

    ibv_qp_init_attr attr = {};
    attr.send_cq = attr.recv_cq = m_cq;
    attr.cap = {SLOTS / 2, SLOTS / 2, 1, 1, 0};
    attr.qp_type = IBV_QPT_RC;
    require(rdma_create_qp(m_id, m_pd, &attr) == 0, "rdma_create_qp");
    m_mr = ibv_reg_mr(m_pd, m_buffers.data, m_buffers.size, IBV_ACCESS_LOCAL_WRITE);
    require(m_mr != nullptr, "ibv_reg_mr");

    for (unsigned slot = 0; slot < SLOTS / 2; ++slot) {
        ibv_sge buffer = {reinterpret_cast<uintptr_t>(m_buffers.data + slot * SLOT_SIZE), SLOT_SIZE,
                          m_mr->lkey};
        ibv_recv_wr request = {slot, nullptr, &buffer, 1}, *refused;
        require(ibv_post_recv(m_id->qp, &request, &refused) == 0, "ibv_post_recv");
    }

    rdma_conn_param param = {};
    param.private_data = hello.empty() ? nullptr : hello.data();
    param.private_data_len = hello.size();
    param.responder_resources = param.initiator_depth = 1;
    param.retry_count = 6;
    param.rnr_retry_count = 7;
    return param;
}

bytes fake_peer::take_request()
{
    event request = next_event();

    require(request.type == RDMA_CM_EVENT_CONNECT_REQUEST, "getting a request");
    m_id = request.id;
    return request.data;
}

void fake_peer::accept(const bytes &hello)
{
    rdma_conn_param param = make_queue_pair(hello);

    require(rdma_accept(m_id, &param) == 0, "rdma_accept");
}

void fake_peer::reject(const bytes &hello)
{
    require(rdma_reject(m_id, hello.empty() ? nullptr : hello.data(), hello.size()) == 0,
            "rdma_reject");
    rdma_destroy_id(std::exchange(m_id, nullptr));
}

fake_peer::answer fake_peer::dial(const iface_address &target, const bytes &hello)
{
    sockaddr_storage source = address.with_port(0).socket_address();
    sockaddr_storage destination = target.socket_address();

    require((rdma_create_id(m_channel, &m_id, nullptr, RDMA_PS_TCP) == 0) &&
                (rdma_resolve_addr(m_id, as_sockaddr(source), as_sockaddr(destination),
                                   DEADLINE_MS) == 0),
            "rdma_resolve_addr");
    expect_event(RDMA_CM_EVENT_ADDR_RESOLVED);
    require(rdma_resolve_route(m_id, DEADLINE_MS) == 0, "rdma_resolve_route");
    expect_event(RDMA_CM_EVENT_ROUTE_RESOLVED);

    rdma_conn_param param = make_queue_pair(hello);
    require(rdma_connect(m_id, &param) == 0, "rdma_connect");

    event reply = next_event();
    bool accepted = reply.type == RDMA_CM_EVENT_ESTABLISHED;
    if (accepted && (m_id->verbs->device->transport_type == IBV_TRANSPORT_IWARP)) {
        send(""); /* lets the other side speak */
    }
    return {accepted, reply.data};
}

void fake_peer::send(const bytes &message)
{
    size_t offset = (SLOTS / 2 + m_sent++) * SLOT_SIZE;
    require((offset < m_buffers.size) && (message.size() <= SLOT_SIZE), "finding a send slot");
    m_buffers.write(message, offset);

    ibv_sge buffer = {reinterpret_cast<uintptr_t>(m_buffers.data + offset),
                      static_cast<uint32_t>(message.size()), m_mr->lkey};
    ibv_send_wr request = {}, *refused;
    request.sg_list = &buffer;
    request.num_sge = message.empty() ? 0 : 1;
    request.opcode = IBV_WR_SEND;
    require(ibv_post_send(m_id->qp, &request, &refused) == 0, "ibv_post_send");
}

bytes fake_peer::access(ibv_wr_opcode opcode, const void *address, uint32_t key)
{
    const size_t offset = (SLOTS / 2 + m_sent++) * SLOT_SIZE;
    ibv_sge buffer = {reinterpret_cast<uintptr_t>(m_buffers.data + offset), 8, m_mr->lkey};
    ibv_send_wr request = {}, *refused;

    request.sg_list = &buffer;
    request.num_sge = 1;
    request.opcode = opcode;
    request.wr.rdma = {reinterpret_cast<uintptr_t>(address), key};
    require(ibv_post_send(m_id->qp, &request, &refused) == 0, "ibv_post_send");
    settle();
    return m_buffers.contents().substr(offset, 8);
}

bytes fake_peer::receive()
{
    ibv_wc entry = {};

    while (entry.byte_len == 0) {
        WAIT_UNTIL(ibv_poll_cq(m_cq, 1, &entry) > 0);
        require(entry.status == IBV_WC_SUCCESS, ibv_wc_status_str(entry.status));
    }
    return bytes(m_buffers.data + entry.wr_id * SLOT_SIZE, entry.byte_len);
}

void fake_peer::wait_for_disconnect()
{
    while (next_event().type != RDMA_CM_EVENT_DISCONNECTED) {
    }
    rdma_disconnect(m_id);
}
