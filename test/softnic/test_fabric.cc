/* SPDX-License-Identifier: BSD-3-Clause */

/* softnic as a whole: addresses, processes, sizes, the environment and the exported symbols. */
#include "fixture.h"

#include <fnmatch.h>
#include <link.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <cstring>
#include <filesystem>
#include <sstream>
#include <thread>

using fabric = softnic_test;

static std::string device_at(side &owner, const std::string &ip)
{
    rdma_cm_id *id = owner.new_id();
    sockaddr_storage address = parse_address(ip);

    if (rdma_bind_addr(id, reinterpret_cast<sockaddr *>(&address)) != 0) {
        return strerror(errno);
    }
    return id->verbs ? ibv_get_device_name(id->verbs->device) : "none";
}

/* Its output, and then its exit status on a line of its own. */
static std::string shell(const std::string &command)
{
    FILE *pipe = popen((command + " 2>&1; echo $?").c_str(), "r");
    std::string output;

    REQUIRE(pipe != nullptr);
    for (int byte; (byte = fgetc(pipe)) != EOF;) {
        output += static_cast<char>(byte);
    }
    pclose(pipe);
    return output;
}

TEST_F(fabric, holds_hundreds_of_processes)
{
    std::vector<std::unique_ptr<child>> members;
    sockaddr_storage address = port().address;

    while (members.size() < 256) {
        members.push_back(std::make_unique<child>([&](child &parent) {
            rdma_cm_id *id = nullptr;
            parent.tell(rdma_create_id(nullptr, &id, nullptr, RDMA_PS_TCP) == 0 &&
                        rdma_bind_addr(id, reinterpret_cast<sockaddr *>(&address)) == 0);
            pause();
        }));
        ASSERT_TRUE(members.back()->hear<bool>());
    }
}

TEST_F(fabric, addresses_can_move_between_the_devices)
{
    EXPECT_EQ("softnic0", device_at(a, "127.0.0.2"));
    EXPECT_EQ("softnic0", device_at(a, "::1"));
    set("softnic_addresses1", " Auto, 127.0.0.2 ");
    EXPECT_EQ("softnic1", device_at(a, "127.0.0.2"));
    EXPECT_EQ("softnic0", device_at(a, "127.0.0.3"));
    set("ADDRESSES0", "none");
    EXPECT_EQ("none", device_at(a, "127.0.0.3"));
}

TEST_F(fabric, traffic_crosses_between_the_devices)
{
    set("ADDRESSES1", "127.0.0.2");
    for (const char *link : {"ethernet", "infiniband"}) {
        set("LINK", link);
        ibv_context **contexts = rdma_get_devices(nullptr);
        side near(contexts[0]);
        side far(contexts[1]);
        rdma_free_devices(contexts);

        far.listen(parse_address("127.0.0.2"));
        connect(near, far);
        far.put(0, link);
        EXPECT_EQ(IBV_WC_SUCCESS, near.run(read_from(far), {near.sge(0, 8)}));
        EXPECT_EQ(std::string(link, 8), near.get(0, 8));
    }
}

TEST_F(fabric, wildcard_listener_takes_both_families)
{
    uint16_t number = ntohs((b.listen(parse_address("::")), rdma_get_src_port(b.listener)));

    for (const char *ip : {"::1", "127.0.0.9"}) {
        side from;
        from.resolve(parse_address(ip, number), parse_address(ip));
        from.dial({});
        rdma_cm_id *id = b.take_request().id;
        EXPECT_EQ(b.context, id->verbs);
        EXPECT_EQ(parse_address(ip).ss_family, rdma_get_local_addr(id)->sa_family);
    }
}

TEST_F(fabric, address_of_another_host_does_not_resolve)
{
    sockaddr_storage address = parse_address("203.0.113.77", 1); /* softnic sends no packet */

    ASSERT_EQ(0, rdma_resolve_addr(a.new_id(), nullptr, reinterpret_cast<sockaddr *>(&address), 1));
    EXPECT_EQ(-EHOSTUNREACH, a.expect_event(RDMA_CM_EVENT_ADDR_ERROR).status);
}

TEST_F(fabric, forked_child_cannot_tear_down_its_parent)
{
    connect(a, b);
    child heir([&](child &) {
        REQUIRE(a.post(write_to(b), {}) != 0);
        REQUIRE(ibv_destroy_qp(a.qp) == 0 && ibv_dereg_mr(b.mr) == 0 && rdma_destroy_id(a.id) == 0);
        REQUIRE(nic()->counter("qps") == 0);
    });

    EXPECT_EQ(0, heir.wait());
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(read_from(b), {a.sge(0, 8)}));
    EXPECT_FALSE(is_readable(b.channel->fd));
}

TEST_F(fabric, port_of_a_dead_listener_is_free_at_once)
{
    remote_target target;
    auto address = target.process.hear<sockaddr_storage>();

    target.process.kill();
    EXPECT_NO_THROW(a.listen(address));
}

static void make_and_destroy_an_id()
{
    rdma_cm_id *id = nullptr;

    REQUIRE(rdma_create_id(nullptr, &id, nullptr, RDMA_PS_TCP) == 0 && rdma_destroy_id(id) == 0);
}

TEST_F(fabric, suspended_process_holds_up_nobody)
{
    auto take_locks_for_ever = [] {
        for (;;) {
            make_and_destroy_an_id();
        }
    };
    child busy([&](child &parent) {
        make_and_destroy_an_id();
        std::thread(take_locks_for_ever).detach();
        parent.tell(true);
        take_locks_for_ever();
    });
    /* In a process of its own, so that a hang fails this test and not the run. */
    child bystander([](child &parent) {
        while (parent.hear<bool>()) {
            make_and_destroy_an_id();
            parent.tell(true);
        }
    });

    busy.hear<bool>();
    for (int round = 0; round < 100; round++) {
        busy.stop();
        bystander.tell(true);
        ASSERT_NO_THROW(bystander.hear<bool>()) << "round " << round;
        ASSERT_EQ(0, kill(busy.pid, SIGCONT));
        usleep(200);
    }
}

TEST_F(fabric, atomics_of_several_processes_do_not_mix)
{
    SKIP_UNLESS(!is_iwarp());
    constexpr int ADDS = 2000;
    side second;
    ibv_mr *view = ibv_reg_mr(second.pd, b.buffer, 8, ALL_ACCESS);
    ibv_send_wr add = atomic_on(b, 0, IBV_WR_ATOMIC_FETCH_AND_ADD, 1);
    sockaddr_storage address = second.listen();
    auto add_all = [&](side &from) {
        for (int i = 0; i < ADDS; i++) {
            REQUIRE(from.run(add, {from.sge(0, 8)}) == IBV_WC_SUCCESS);
        }
    };
    child rival([&](child &) {
        side own;
        own.dial(address);
        own.finish_dial();
        add.wr.atomic.rkey = view->rkey;
        add_all(own);
    });

    connect(a, b);
    second.take_request();
    second.accept();
    add_all(a);
    EXPECT_EQ(0, rival.wait());
    EXPECT_EQ(2U * ADDS, *reinterpret_cast<uint64_t *>(b.buffer));
    EXPECT_EQ(0, ibv_dereg_mr(view));
}

/* Connects, sends and closes, over and over. */
static void churn(const sockaddr_storage &address)
{
    for (;;) {
        side own;
        own.dial(address);
        own.finish_dial();
        for (int i = 0; i < 4; i++) {
            own.run(send_request(), {own.sge(0, 4096)});
        }
    }
}

/* Serves the next connection for as long as it lasts. */
static void serve_until_gone(side &server)
{
    side own;

    own.id = server.expect_event(RDMA_CM_EVENT_CONNECT_REQUEST).id;
    REQUIRE(rdma_migrate_id(own.id, own.channel) == 0);
    own.create_qp();
    bool accepted = true;
    try {
        REQUIRE(own.move_to(IBV_QPS_INIT) == 0);
        for (int i = 0; i < 4; i++) {
            REQUIRE(own.post_receive(i, {own.sge(0, 4096)}) == 0);
        }
        own.accept();
    } catch (const std::runtime_error &) {
        accepted = false; /* the dialler has died already */
    }
    while (accepted && own.next_event().type == RDMA_CM_EVENT_ESTABLISHED) {
    }

    REQUIRE(rdma_destroy_id(own.id) == 0);
    own.id = nullptr;
}

TEST_F(fabric, survives_peers_that_are_killed_at_any_point)
{
    sockaddr_storage address = b.listen();

    for (int round = 0; round < 40; round++) {
        child peer([&](child &) {
            itimerval soon = {{}, {0, 1 + round * 397}};
            port();
            setitimer(ITIMER_REAL, &soon, nullptr); /* SIGALRM kills */
            churn(address);
        });
        siginfo_t ended = {};
        ASSERT_TRUE(eventually([&] {
            if (is_readable(b.channel->fd)) {
                serve_until_gone(b);
            }
            return waitid(P_PID, peer.pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
                   ended.si_pid != 0;
        }));
        ASSERT_EQ(SIGALRM, WTERMSIG(peer.wait()));
    }
    while (is_readable(b.channel->fd)) {
        serve_until_gone(b);
    }

    connect(a, b);
    EXPECT_EQ(IBV_WC_SUCCESS, a.run(read_from(b), {a.sge(0, 8)}));
}

TEST_F(fabric, holds_thousands_of_objects)
{
    constexpr int MANY = 8192;
    std::vector<ibv_qp *> qps;
    ibv_qp_init_attr_ex attr = a.qp_attributes();
    sockaddr_storage address = port().address;

    for (int i = 0; i < MANY; i++) {
        qps.push_back(ibv_create_qp_ex(a.context, &attr));
        ASSERT_NE(nullptr, qps.back());
        a.listen(address);
    }
    EXPECT_GE(nic()->counter("peak_rc_qps"), MANY);
    for (ibv_qp *qp : qps) {
        EXPECT_EQ(0, ibv_destroy_qp(qp));
    }
}

TEST_F(fabric, event_is_not_lost_when_descriptors_run_out)
{
    child starved([&](child &) {
        side from;
        side to;
        rlimit limit = {256, 256};

        connect(from, to);
        REQUIRE(ibv_req_notify_cq(from.cq, 0) == 0 && setrlimit(RLIMIT_NOFILE, &limit) == 0);
        while (dup(STDERR_FILENO) >= 0) {
        }
        REQUIRE(flush(from) == IBV_WC_SUCCESS && is_readable(from.completions->fd));
    });

    EXPECT_EQ(0, starved.wait());
}

/* Runs this program afresh, with one small test. */
class environment : public softnic_test
{
protected:
    environment()
    {
        directory = std::filesystem::temp_directory_path() / "softnic.XXXXXX";
        REQUIRE(mkdtemp(directory.data()) != nullptr);
    }

    ~environment() override
    {
        std::error_code ignored;
        std::filesystem::remove_all(directory, ignored);
    }

    std::string run(const std::string &variables,
                    const std::string &test = "transfer.send_gathers_and_scatters") const
    {
        return shell("cd '" + directory + "' && SOFTNIC_FABRIC=fabric " + variables + " '" +
                     std::filesystem::read_symlink("/proc/self/exe").string() +
                     "' --gtest_brief=1 --gtest_filter=" + test);
    }

    std::string directory;
};

#define EXPECT_LIKE(glob, text)                                                                    \
    do {                                                                                           \
        std::string seen = (text);                                                                 \
        EXPECT_EQ(0, fnmatch(glob, seen.c_str(), 0)) << seen;                                      \
    } while (0)

TEST_F(environment, statistics_are_appended_as_lines_of_json)
{
    for (int i = 0; i < 2; i++) {
        EXPECT_LIKE("*\n0\n",
                    run("SOFTNIC_PROFILE=' RoCE ' SOFTNIC_STRICT=Yes SOFTNIC_STATS=stats"));
    }
    EXPECT_LIKE("{*\n{\"pid\": *, \"profile\": \"roce\", \"doorbells\": 1, \"send_wrs\": 1, "
                "*\"send_bytes\": 11, *\"rc_qps_created\": 2, *\"violations\": 0, *}\n0\n",
                shell("cat '" + directory + "/stats'"));
}

TEST_F(environment, bad_value_ends_the_program_with_one_line)
{
    EXPECT_LIKE("*SOFTNIC_PROFILE='mlx9' is not valid: use connectx, roce or iwarp\n2\n",
                run("SOFTNIC_PROFILE=mlx9"));
    EXPECT_LIKE("*SOFTNIC_LATE='-1' is not valid*\n2\n", run("SOFTNIC_LATE=-1"));
    EXPECT_LIKE("*SOFTNIC_ADDRESSES1='1.2.3' is not valid*\n2\n", run("SOFTNIC_ADDRESSES1=1.2.3"));
    EXPECT_LIKE("*'write' needs an outcome*\n2\n", run("SOFTNIC_FAULTS='call; write'"));
    EXPECT_LIKE("*ignoring SOFTNIC_LAET*\n0\n", run("SOFTNIC_LAET=1"));
}

TEST_F(environment, fault_that_never_fires_is_a_violation)
{
    EXPECT_LIKE("*violation: the fault 'atomic hold' never fired*",
                run("SOFTNIC_FAULTS='atomic hold'", "device.is_listed_with_an_active_port"));
}

TEST_F(environment, fabric_must_be_private)
{
    std::string path = directory + "/fabric";

    ASSERT_EQ(0, mkdir(path.c_str(), 0700) | chmod(path.c_str(), 0770));
    EXPECT_LIKE("*must be a directory that only you can write to*\n2\n", run(""));
}

TEST_F(environment, fabric_is_sparse_and_survives_damage)
{
    EXPECT_LIKE("*\n0\n", run(""));
    EXPECT_LT(std::stoi(shell("du -sk '" + directory + "'")), 8192);
    EXPECT_EQ("0\n", shell("for file in '" + directory +
                           "'/fabric/*/tables; do echo junk >\"$file\"; done"));
    EXPECT_LIKE("*\n0\n", run(""));
}

/* Pure helpers, the interface for providers, and calls whose objects only a refused call makes. */
static bool may_stay_real(const std::string &symbol)
{
    for (const char *glob :
         {"*_str", "*rate_to_*", "ibv_copy_*_kern", "ibv_do*fork_range", "ibv_get_sysfs_path",
          "ibv_read_sysfs_file", "ibv_cmd_*", "ibv_register_driver", "ibv_dmabuf_heap_*",
          "mlx5dv_dr_*", "mlx5dv_dump_dr_*"}) {
        if (fnmatch(glob, symbol.c_str(), 0) == 0) {
            return true;
        }
    }
    return fnmatch("*(_)@(ibv|rdma|mlx5dv)_*", symbol.c_str(), FNM_EXTMATCH) != 0;
}

static std::string library_of(const char *symbol)
{
    Dl_info info = {};

    dladdr(dlsym(RTLD_DEFAULT, symbol), &info);
    return info.dli_fname ? info.dli_fname : "";
}

TEST_F(fabric, replaces_every_call_of_the_real_libraries_that_takes_an_object)
{
    const std::string softnic = library_of("softnic_control");

    for (const char *name : {"libibverbs.so.1", "librdmacm.so.1", "libmlx5.so.1"}) {
        link_map *library = nullptr;
        void *handle = dlopen(name, RTLD_LAZY);
        ASSERT_TRUE(handle && dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0) << name;
        std::istringstream lines(shell("env -u LD_PRELOAD nm -DP --defined-only '" +
                                       std::string(library->l_name) + "'"));
        int replaced = 0;
        for (std::string line; std::getline(lines, line);) {
            std::string symbol = line.substr(0, line.find_first_of("@ "));
            if (!may_stay_real(symbol)) {
                EXPECT_EQ(softnic, library_of(symbol.c_str())) << symbol;
                replaced++;
            }
        }
        EXPECT_GT(replaced, 30) << name;
        dlclose(handle);
    }
    EXPECT_LIKE("0\n1\n", shell("env -u LD_PRELOAD readelf -d '" + softnic +
                                "' | grep -cE 'NEEDED.*(ibverbs|rdmacm|mlx5)'"));
}
