/* SPDX-License-Identifier: BSD-3-Clause */

#include "fixture.h"

#include "suspend.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <stdexcept>

static constexpr int PATIENCE_MS = 20000;

void require(bool holds, const char *what)
{
    if (!holds) {
        throw std::runtime_error(std::string("failed: ") + what + " (errno: " + strerror(errno) +
                                 ")");
    }
}

bool eventually(const std::function<bool()> &condition)
{
    auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(PATIENCE_MS);

    for (int tries = 0; !condition(); tries++) {
        if (std::chrono::steady_clock::now() > deadline) {
            return false;
        }
        if (tries > 200) {
            usleep(200);
        }
    }
    return true;
}

bool is_readable(int fd)
{
    pollfd readable = {fd, POLLIN, 0};

    return poll(&readable, 1, 0) == 1;
}

static void await_readable(int fd)
{
    pollfd readable = {fd, POLLIN, 0};

    require(poll(&readable, 1, PATIENCE_MS) == 1, "waiting for an event");
}

void set_nonblocking(int fd)
{
    REQUIRE(fcntl(fd, F_SETFL, O_NONBLOCK) == 0);
}

sockaddr_storage parse_address(const std::string &text, uint16_t port)
{
    sockaddr_storage address = {};
    auto *v4 = reinterpret_cast<sockaddr_in *>(&address);
    auto *v6 = reinterpret_cast<sockaddr_in6 *>(&address);

    address.ss_family = text.find(':') == std::string::npos ? AF_INET : AF_INET6;
    v4->sin_port = htons(port);
    REQUIRE(inet_pton(AF_INET, text.c_str(), &v4->sin_addr) == 1 ||
            inet_pton(AF_INET6, text.c_str(), &v6->sin6_addr) == 1);
    return address;
}

const softnic_control_t *nic()
{
    return softnic_find();
}

static test_port find_port()
{
    test_port found = {};
    ifaddrs *list = nullptr;

    REQUIRE(getifaddrs(&list) == 0);
    for (ifaddrs *item = list; item && !found.context; item = item->ifa_next) {
        rdma_cm_id *id = nullptr;
        /* Kernel devices cannot use loopback. */
        if (!item->ifa_addr || item->ifa_addr->sa_family != AF_INET ||
            (!nic() && strcmp(item->ifa_name, "lo") == 0) ||
            rdma_create_id(nullptr, &id, nullptr, RDMA_PS_TCP) != 0) {
            continue;
        }
        if (rdma_bind_addr(id, item->ifa_addr) == 0) {
            memcpy(&found.address, item->ifa_addr, sizeof(sockaddr_in));
            found.context = id->verbs;
        }
        rdma_destroy_id(id);
    }
    freeifaddrs(list);
    require(found.context != nullptr, "finding an RDMA port that has an IPv4 address");
    REQUIRE(ibv_query_device(found.context, &found.attr) == 0);
    return found;
}

const test_port &port()
{
    static test_port found;

    /* Anew each time: the context changes after a fork and after a device's restoration. */
    if (nic() || !found.context) {
        found = find_port();
    }
    return found;
}

ibv_ah_attr own_path()
{
    const test_port &own = port();
    ibv_ah_attr path = {};
    ibv_gid_entry entry = {};

    path.is_global = 1;
    path.port_num = 1;
    path.grh.hop_limit = 64;
    memset(path.grh.dgid.raw + 10, 0xff, 2);
    memcpy(path.grh.dgid.raw + 12, &reinterpret_cast<const sockaddr_in *>(&own.address)->sin_addr,
           4);
    while (ibv_query_gid_ex(own.context, 1, path.grh.sgid_index, &entry, 0) != 0 ||
           entry.gid_type != IBV_GID_TYPE_ROCE_V2 ||
           memcmp(entry.gid.raw, path.grh.dgid.raw, 16) != 0) {
        require(++path.grh.sgid_index != 0, "finding the port's GID");
    }
    return path;
}

bool is_iwarp()
{
    static const bool iwarp = port().context->device->transport_type == IBV_TRANSPORT_IWARP;

    return iwarp;
}

bool is_connectx()
{
    return nic() && strcmp(nic()->profile(), "connectx") == 0;
}

bool is_soft_iwarp_driver()
{
    return is_iwarp() && !nic();
}

side::side(ibv_context *context) : context(context)
{
    void *memory =
        mmap(nullptr, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    REQUIRE(memory != MAP_FAILED);
    buffer = static_cast<char *>(memory);
    channel = rdma_create_event_channel();
    pd = ibv_alloc_pd(context);
    completions = ibv_create_comp_channel(context);
    REQUIRE(channel && pd && completions);
    /* Soft iWARP's provider mistakes one mapping offset for an error. A big CQ steps over it. */
    static const ibv_cq *const first =
        is_soft_iwarp_driver() ? ibv_create_cq(context, 32768, nullptr, nullptr, 0) : nullptr;
    (void)first;
    cq = ibv_create_cq(context, 4 * DEPTH, this, completions, 0);
    REQUIRE(cq != nullptr);
    mr = register_memory(0, BUFFER_SIZE, ALL_ACCESS);
}

side::~side()
{
    if (qp && !(id && id->qp)) {
        EXPECT_EQ(0, ibv_destroy_qp(qp));
    }
    for (rdma_cm_id *each : m_ids) {
        if (each->qp) {
            rdma_destroy_qp(each);
        }
        EXPECT_EQ(0, rdma_destroy_id(each));
    }
    for (ibv_mr *region : m_regions) {
        EXPECT_EQ(0, ibv_dereg_mr(region));
    }
    EXPECT_EQ(0, srq ? ibv_destroy_srq(srq) : 0);
    EXPECT_EQ(0, ibv_destroy_cq(cq));
    EXPECT_EQ(0, ibv_destroy_comp_channel(completions));
    EXPECT_EQ(0, ibv_dealloc_pd(pd));
    rdma_destroy_event_channel(channel);
    munmap(buffer, BUFFER_SIZE);
}

ibv_mr *side::register_memory(size_t offset, size_t length, int access)
{
    ibv_mr *region = ibv_reg_mr(pd, buffer + offset, length, access);

    REQUIRE(region != nullptr);
    m_regions.push_back(region);
    return region;
}

void side::deregister(ibv_mr *region)
{
    m_regions.erase(std::find(m_regions.begin(), m_regions.end(), region));
    REQUIRE(ibv_dereg_mr(region) == 0);
}

void side::create_srq()
{
    ibv_srq_init_attr attr = {nullptr, {DEPTH, 2, 0}};

    srq = ibv_create_srq(pd, &attr);
    REQUIRE(srq != nullptr);
}

ibv_qp_init_attr_ex side::qp_attributes(ibv_qp_type type) const
{
    ibv_qp_init_attr_ex attr = {};

    attr.send_cq = cq;
    attr.recv_cq = cq;
    attr.srq = srq;
    attr.cap = {DEPTH, srq ? 0 : DEPTH, 3, srq ? 0U : 2U, 64};
    attr.qp_type = type;
    attr.comp_mask = IBV_QP_INIT_ATTR_PD | (send_ops ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0);
    attr.pd = pd;
    attr.send_ops_flags = send_ops;
    return attr;
}

void side::create_qp()
{
    ibv_qp_init_attr_ex attr = qp_attributes();

    qp = qp ? qp : ibv_create_qp_ex(context, &attr);
    REQUIRE(qp != nullptr);
}

int side::move_to(ibv_qp_state state)
{
    ibv_qp_attr attr = {};
    int mask = IBV_QP_STATE;

    attr.qp_state = state;
    if (state != IBV_QPS_ERR && state != IBV_QPS_RESET) {
        REQUIRE(rdma_init_qp_attr(id, &attr, &mask) == 0);
        attr.min_rnr_timer = 1;
        adjust(attr);
    }
    return ibv_modify_qp(qp, &attr, mask);
}

ibv_qp_state side::state() const
{
    ibv_qp_attr attr;
    ibv_qp_init_attr init;

    REQUIRE(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init) == 0);
    return attr.qp_state;
}

rdma_cm_id *side::new_id()
{
    rdma_cm_id *made = nullptr;

    REQUIRE(rdma_create_id(channel, &made, this, RDMA_PS_TCP) == 0);
    m_ids.push_back(made);
    return made;
}

void side::destroy_id()
{
    m_ids.erase(std::find(m_ids.begin(), m_ids.end(), id));
    REQUIRE(rdma_destroy_id(id) == 0);
    id = nullptr;
}

sockaddr_storage side::listen(sockaddr_storage address)
{
    listener = new_id();
    REQUIRE(rdma_bind_addr(listener, reinterpret_cast<sockaddr *>(&address)) == 0);
    REQUIRE(rdma_listen(listener, 8) == 0);
    return listener->route.addr.src_storage;
}

void side::resolve(sockaddr_storage destination, sockaddr_storage source)
{
    id = id ? id : new_id();
    REQUIRE(rdma_resolve_addr(id, reinterpret_cast<sockaddr *>(&source),
                              reinterpret_cast<sockaddr *>(&destination), PATIENCE_MS) == 0);
    expect_event(RDMA_CM_EVENT_ADDR_RESOLVED);
    REQUIRE(rdma_resolve_route(id, PATIENCE_MS) == 0);
    expect_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
}

rdma_conn_param side::parameters(const std::string &private_data) const
{
    rdma_conn_param param = {};

    param.private_data = private_data.data();
    param.private_data_len = private_data.size();
    param.responder_resources = reads;
    param.initiator_depth = 4;
    param.retry_count = 6;
    param.rnr_retry_count = rnr_retries;
    param.qp_num = announced_qpn ? announced_qpn : qp->qp_num;
    return param;
}

void side::dial(const sockaddr_storage &destination, const std::string &private_data)
{
    if (!id || id->route.addr.dst_addr.sa_family == AF_UNSPEC) {
        resolve(destination);
    }
    create_qp();
    REQUIRE(move_to(IBV_QPS_INIT) == 0);
    rdma_conn_param param = parameters(private_data);
    REQUIRE(rdma_connect(id, &param) == 0);
}

cm_event side::take_request()
{
    cm_event request = expect_event(RDMA_CM_EVENT_CONNECT_REQUEST);

    id = request.id;
    m_ids.push_back(id);
    return request;
}

void side::make_ready()
{
    REQUIRE(move_to(IBV_QPS_INIT) == 0);
    REQUIRE(move_to(IBV_QPS_RTR) == 0);
    REQUIRE(move_to(IBV_QPS_RTS) == 0);
}

void side::accept(const std::string &private_data)
{
    create_qp();
    make_ready();
    rdma_conn_param param = parameters(private_data);
    REQUIRE(rdma_accept(id, &param) == 0);
}

cm_event side::finish_dial()
{
    if (is_iwarp()) {
        return expect_event(RDMA_CM_EVENT_ESTABLISHED);
    }
    cm_event reply = expect_event(RDMA_CM_EVENT_CONNECT_RESPONSE);
    make_ready();
    REQUIRE(rdma_establish(id) == 0);
    return reply;
}

cm_event side::next_event()
{
    rdma_cm_event *event = nullptr;

    await_readable(channel->fd);
    REQUIRE(rdma_get_cm_event(channel, &event) == 0);
    const rdma_conn_param &param = event->param.conn;
    cm_event copy = {event->event, event->status, event->id, param, ""};
    if (param.private_data) {
        copy.private_data.assign(static_cast<const char *>(param.private_data),
                                 param.private_data_len);
    }
    rdma_ack_cm_event(event);
    return copy;
}

cm_event side::expect_event(rdma_cm_event_type type)
{
    cm_event event = next_event();

    if (event.type != type) {
        throw std::runtime_error(std::string(rdma_event_str(event.type)) + " with status " +
                                 std::to_string(event.status) + " came, not " +
                                 rdma_event_str(type));
    }
    return event;
}

ibv_event_type side::next_async_event() const
{
    ibv_async_event event;

    await_readable(context->async_fd);
    REQUIRE(ibv_get_async_event(context, &event) == 0);
    ibv_ack_async_event(&event);
    return event.event_type;
}

uint64_t side::address(size_t offset) const
{
    return reinterpret_cast<uintptr_t>(buffer + offset);
}

ibv_sge side::sge(size_t offset, uint32_t length) const
{
    return {address(offset), length, mr->lkey};
}

void side::put(size_t offset, const std::string &bytes)
{
    std::copy(bytes.begin(), bytes.end(), buffer + offset);
}

std::string side::get(size_t offset, size_t length) const
{
    return {buffer + offset, length};
}

int side::post(ibv_send_wr wr, std::vector<ibv_sge> sges)
{
    ibv_send_wr *bad = nullptr;

    wr.sg_list = sges.data();
    wr.num_sge = static_cast<int>(sges.size());
    return ibv_post_send(qp, &wr, &bad);
}

int side::post_receive(uint64_t wr_id, std::vector<ibv_sge> sges)
{
    ibv_recv_wr wr = {wr_id, nullptr, sges.data(), static_cast<int>(sges.size())};
    ibv_recv_wr *bad = nullptr;

    return srq ? ibv_post_srq_recv(srq, &wr, &bad) : ibv_post_recv(qp, &wr, &bad);
}

ibv_wc side::completion()
{
    ibv_wc wc = {};

    require(eventually([&] { return ibv_poll_cq(cq, 1, &wc) == 1; }), "waiting for a completion");
    return wc;
}

bool side::has_no_completion()
{
    ibv_wc wc;

    usleep(5000); /* lets a wrong completion show; a slow machine can only hide it */
    return ibv_poll_cq(cq, 1, &wc) == 0;
}

ibv_wc_status side::run(ibv_send_wr wr, std::vector<ibv_sge> sges)
{
    REQUIRE(post(wr, std::move(sges)) == 0);
    return completion().status;
}

void connect(side &active, side &passive)
{
    active.dial(passive.listener ? passive.listener->route.addr.src_storage : passive.listen());
    passive.take_request();
    passive.accept();
    active.finish_dial();
    passive.expect_event(RDMA_CM_EVENT_ESTABLISHED);
}

ibv_send_wr send_request(uint64_t wr_id, unsigned flags)
{
    ibv_send_wr wr = {};

    wr.wr_id = wr_id;
    wr.opcode = IBV_WR_SEND;
    wr.send_flags = flags;
    return wr;
}

ibv_send_wr rdma_request(ibv_wr_opcode opcode, uint64_t address, uint32_t rkey, unsigned flags)
{
    ibv_send_wr wr = send_request(0, flags);

    wr.opcode = opcode;
    wr.wr.rdma = {address, rkey};
    return wr;
}

ibv_send_wr write_to(const side &target, size_t offset, unsigned flags)
{
    return rdma_request(IBV_WR_RDMA_WRITE, target.address(offset), target.mr->rkey, flags);
}

ibv_send_wr read_from(const side &target, size_t offset)
{
    return rdma_request(IBV_WR_RDMA_READ, target.address(offset), target.mr->rkey);
}

ibv_send_wr atomic_on(const side &target, size_t offset, ibv_wr_opcode opcode, uint64_t compare_add,
                      uint64_t swap)
{
    ibv_send_wr wr = send_request();

    wr.opcode = opcode;
    wr.wr.atomic = {target.address(offset), compare_add, swap, target.mr->rkey};
    return wr;
}

ibv_wc_status flush(side &initiator)
{
    return initiator.run(rdma_request(IBV_WR_RDMA_READ, 0, 0), {});
}

std::string pattern(size_t length)
{
    std::string bytes(length, 0);

    for (size_t i = 0; i < length; i++) {
        bytes[i] = static_cast<char>(1 + (i * 2654435761U >> 13) % 255);
    }
    return bytes;
}

child::child(const std::function<void(child &)> &body)
{
    int sockets[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0);
    fflush(nullptr);
    pid = fork();
    REQUIRE(pid >= 0);
    m_socket = sockets[pid == 0];
    close(sockets[pid != 0]);
    if (pid != 0) {
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
        body(*this);
    } catch (const std::exception &error) {
        fprintf(stderr, "child: %s\n", error.what());
        _exit(1);
    }
    _exit(0);
}

child::~child()
{
    kill();
    close(m_socket);
}

void child::transfer(void *data, size_t size, bool sending) const
{
    if (!sending) {
        await_readable(m_socket);
    }
    REQUIRE((sending ? send(m_socket, data, size, MSG_NOSIGNAL)
                     : recv(m_socket, data, size, MSG_WAITALL)) == static_cast<ssize_t>(size));
}

void child::stop() const
{
    REQUIRE(suspend_process(pid) == 0);
    await_stop();
}

void child::await_stop() const
{
    siginfo_t change = {};

    /* A child that has ended instead stays unreaped, so that kill() hits no other process. */
    REQUIRE(eventually([&] {
        return waitid(P_PID, pid, &change, WSTOPPED | WEXITED | WNOWAIT | WNOHANG) == 0 &&
               change.si_pid == pid;
    }));
    REQUIRE(change.si_code == CLD_STOPPED);
}

void child::kill()
{
    if (pid > 0) {
        ::kill(pid, SIGKILL);
        wait();
    }
}

int child::wait()
{
    int status = -1;

    waitpid(pid, &status, 0);
    pid = 0;
    return status;
}

static void serve_one_connection(child &parent)
{
    side own;

    parent.tell(own.listen());
    own.take_request();
    own.accept();
    own.expect_event(RDMA_CM_EVENT_ESTABLISHED);
    parent.tell(own.address());
    parent.tell(own.mr->rkey);
    pause();
}

remote_target::remote_target() : process(serve_one_connection)
{
}

void remote_target::connect_from(side &initiator)
{
    initiator.dial(process.hear<sockaddr_storage>());
    initiator.finish_dial();
    address = process.hear<uint64_t>();
    rkey = process.hear<uint32_t>();
}

ibv_send_wr remote_target::request(ibv_wr_opcode opcode) const
{
    return rdma_request(opcode, address, rkey);
}

static std::string live_objects()
{
    std::string text;

    for (const char *gauge :
         {"contexts", "qps", "pds", "mrs", "cqs", "srqs", "ahs", "comp_channels", "cm_channels",
          "cm_ids", "registered_bytes", "posted_receives", "live_reserved_qpns"}) {
        text += std::string(gauge) + "=" + std::to_string(nic()->counter(gauge)) + " ";
    }
    return text;
}

device_test::device_test()
{
    if (nic()) {
        set("MEMLOCK", "1G");
        m_objects = live_objects();
        m_violations = nic()->violations();
    }
    ibv_context *context = port().context;
    for (ibv_async_event event;
         is_readable(context->async_fd) && ibv_get_async_event(context, &event) == 0;) {
        ibv_ack_async_event(&event);
    }
}

device_test::~device_test()
{
    if (!nic()) {
        return;
    }
    EXPECT_EQ(0, nic()->unfired());
    EXPECT_EQ(expected_violations, nic()->violations() - m_violations);
    EXPECT_EQ(m_objects, live_objects());
    nic()->disarm(SOFTNIC_ALL_FAULTS);
    nic()->event("device_restore");
    for (const std::string &name : m_settings) {
        nic()->set(name.c_str(), nullptr);
    }
}

void device_test::set(const char *name, const char *value)
{
    REQUIRE(nic()->set(name, value) == 0);
    m_settings.emplace_back(name);
}

int device_test::arm(const char *fault)
{
    int number = nic()->arm(fault);

    REQUIRE(number >= 0);
    return number;
}

void device_test::happen(const std::string &event)
{
    REQUIRE(nic()->event(event.c_str()) == 0);
}
