/* SPDX-License-Identifier: BSD-3-Clause */

/* What the conformance tests share: the device under test, and two ends that rdmacm connects. */
#ifndef SOFTNIC_FIXTURE_H
#define SOFTNIC_FIXTURE_H

#include <softnic.h>

#include <gtest/gtest.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#define SKIP_UNLESS(condition)                                                                     \
    if (!(condition)) {                                                                            \
        GTEST_SKIP() << "needs " #condition;                                                       \
    }

/* Ends the test, from any depth, if a step that it stands on has failed. */
void require(bool holds, const char *what);
#define REQUIRE(condition) require((condition), #condition)

/* Gives up only after so long that the condition will never hold. */
bool eventually(const std::function<bool()> &condition);

bool is_readable(int fd);
void set_nonblocking(int fd);
sockaddr_storage parse_address(const std::string &text, uint16_t port = 0);

/* NULL on a real device. */
const softnic_control_t *nic();

/* The first port that has an IPv4 address. */
struct test_port {
    sockaddr_storage address;
    ibv_context *context;
    ibv_device_attr attr;
};
const test_port &port();

/* From that port to itself, over RoCE v2. */
ibv_ah_attr own_path();

bool is_iwarp();
bool is_connectx();
bool is_soft_iwarp_driver();

constexpr int ALL_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                           IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
constexpr size_t BUFFER_SIZE = 1 << 20;
constexpr uint32_t DEPTH = 16;

struct cm_event {
    rdma_cm_event_type type;
    int status;
    rdma_cm_id *id;
    rdma_conn_param param;
    std::string private_data;
};

/* One end: a CM channel, a queue pair that rdmacm does not own, and a registered buffer. */
class side
{
public:
    explicit side(ibv_context *context = port().context);
    side(const side &) = delete;
    side &operator=(const side &) = delete;
    ~side();

    ibv_mr *register_memory(size_t offset, size_t length, int access);
    void deregister(ibv_mr *region);
    void create_srq();
    ibv_qp_init_attr_ex qp_attributes(ibv_qp_type type = IBV_QPT_RC) const;
    void create_qp();
    int move_to(ibv_qp_state state);
    ibv_qp_state state() const;

    rdma_cm_id *new_id();
    void destroy_id();
    sockaddr_storage listen(sockaddr_storage address = port().address);
    void resolve(sockaddr_storage destination, sockaddr_storage source = port().address);
    rdma_conn_param parameters(const std::string &private_data) const;
    void dial(const sockaddr_storage &destination, const std::string &private_data = "");
    cm_event take_request();
    void accept(const std::string &private_data = "");
    cm_event finish_dial();
    void make_ready();
    cm_event next_event();
    cm_event expect_event(rdma_cm_event_type type);
    ibv_event_type next_async_event() const;

    uint64_t address(size_t offset = 0) const;
    ibv_sge sge(size_t offset, uint32_t length) const;
    void put(size_t offset, const std::string &bytes);
    std::string get(size_t offset, size_t length) const;

    int post(ibv_send_wr wr, std::vector<ibv_sge> sges);
    int post_receive(uint64_t wr_id, std::vector<ibv_sge> sges);
    ibv_wc completion();
    bool has_no_completion();

    /* Posts a request and gives its status. */
    ibv_wc_status run(ibv_send_wr wr, std::vector<ibv_sge> sges);

    ibv_context *context;
    ibv_pd *pd = nullptr;
    ibv_comp_channel *completions = nullptr;
    ibv_cq *cq = nullptr;
    ibv_srq *srq = nullptr;
    ibv_qp *qp = nullptr;
    ibv_mr *mr = nullptr;
    rdma_event_channel *channel = nullptr;
    rdma_cm_id *listener = nullptr;
    rdma_cm_id *id = nullptr;
    char *buffer = nullptr;

    /* Read when the queue pair is made or connected. */
    uint64_t send_ops = 0;
    uint8_t reads = 4;
    uint8_t rnr_retries = 7;
    uint32_t announced_qpn = 0;
    std::function<void(ibv_qp_attr &)> adjust = [](ibv_qp_attr &) {};

private:
    std::vector<ibv_mr *> m_regions;
    std::vector<rdma_cm_id *> m_ids;
};

void connect(side &active, side &passive);

ibv_send_wr send_request(uint64_t wr_id = 0, unsigned flags = IBV_SEND_SIGNALED);
ibv_send_wr rdma_request(ibv_wr_opcode opcode, uint64_t address, uint32_t rkey,
                         unsigned flags = IBV_SEND_SIGNALED);
ibv_send_wr write_to(const side &target, size_t offset = 0, unsigned flags = IBV_SEND_SIGNALED);
ibv_send_wr read_from(const side &target, size_t offset = 0);
ibv_send_wr atomic_on(const side &target, size_t offset, ibv_wr_opcode opcode, uint64_t compare_add,
                      uint64_t swap = 0);

/* Returns once all earlier writes have landed, which on iWARP their completions do not say. */
ibv_wc_status flush(side &initiator);

/* Bytes that repeat with no short period. */
std::string pattern(size_t length);

/* A forked process, which is killed at the end of the test. */
class child
{
public:
    explicit child(const std::function<void(child &)> &body);
    child(const child &) = delete;
    child &operator=(const child &) = delete;
    ~child();

    template <typename T> void tell(const T &value)
    {
        transfer(const_cast<T *>(&value), sizeof(value), true);
    }

    template <typename T> T hear()
    {
        T value;
        transfer(&value, sizeof(value), false);
        return value;
    }

    void stop() const;
    void await_stop() const;
    void kill();

    /* The status that waitpid gives. */
    int wait();

    pid_t pid;

private:
    void transfer(void *data, size_t size, bool sending) const;

    int m_socket;
};

/* A process that listens, accepts one connection and then does nothing. */
struct remote_target {
    remote_target();
    void connect_from(side &initiator);
    ibv_send_wr request(ibv_wr_opcode opcode) const;

    child process;
    uint64_t address = 0;
    uint32_t rkey = 0;
};

/* On softnic, fails a test that leaks, leaves a fault unfired or causes a violation. */
class device_test : public testing::Test
{
protected:
    device_test();
    ~device_test() override;

    void set(const char *name, const char *value);
    static int arm(const char *fault);
    static void happen(const std::string &event);

    int64_t expected_violations = 0;

private:
    std::vector<std::string> m_settings;
    std::string m_objects;
    int64_t m_violations = 0;
};

/* With two ends that are not connected yet. */
class pair_test : public device_test
{
protected:
    side a;
    side b;
};

class softnic_test : public pair_test
{
protected:
    void SetUp() override
    {
        SKIP_UNLESS(nic());
    }
};

#endif
