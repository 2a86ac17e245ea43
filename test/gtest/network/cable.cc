#include "cable.h"

#include <infiniband/verbs.h>

#include <arpa/inet.h>
#include <climits>
#include <unistd.h>

static bool in_guest()
{
    char name[HOST_NAME_MAX + 1] = "";

    gethostname(name, sizeof(name));
    return !nic::is_soft() && (std::string(name) == "objrdma-vm");
}

/** Gives the lines to `ip` or `tc`, and returns the output. */
static std::string run_batch(const std::string &tool, const std::string &lines)
{
    const std::string command = "/sbin/" + tool + " -s -batch - <<END\n" + lines + "\nEND";
    FILE *pipe = popen(command.c_str(), "r"); /* NOLINT(cert-env33-c): fixed words, in a guest */
    std::string output(4 * KIB, '\0');

    require(pipe != nullptr, "starting " + tool);
    output.resize(fread(output.data(), 1, output.size(), pipe));
    require(pclose(pipe) == 0, command);
    return output;
}

/** The last index of an IPv4 address, or -1. */
static int gid_index_of(const std::string &adapter, const std::string &ip)
{
    ibv_device **devices = ibv_get_device_list(nullptr);
    ibv_gid wanted;
    int found = -1;

    require((devices != nullptr) && (inet_pton(AF_INET6, ("::ffff:" + ip).c_str(), &wanted) == 1),
            "looking for the GID of " + ip);
    for (ibv_device **device = devices; *device != nullptr; ++device) {
        if (adapter != ibv_get_device_name(*device)) {
            continue;
        }

        ibv_context *context = ibv_open_device(*device);
        require(context != nullptr, "opening " + adapter);
        for (int index = 0; index < 64; ++index) {
            ibv_gid gid;
            if ((ibv_query_gid(context, 1, index, &gid) == 0) &&
                (memcmp(gid.raw, wanted.raw, sizeof(gid.raw)) == 0)) {
                found = index;
            }
        }
        ibv_close_device(context);
    }
    ibv_free_device_list(devices);
    return found;
}

cable::cable()
{
    need(nic::is_soft() || in_guest(), "needs softnic or a guest");
    far_end = need_other_device();
}

cable::~cable()
{
    EXPECT_NO_THROW(mend());
}

void cable::cut()
{
    if (nic::is_soft()) {
        nic::event("partition device=" + adapter_of(far_end.device));
    } else {
        lose(100);
    }
}

void cable::mend()
{
    if (nic::is_soft()) {
        nic::event("heal");
    } else if (std::exchange(m_is_shaped, false)) {
        run_batch("tc", "qdisc delete dev veth0 root\nqdisc delete dev veth1 root");
    }
}

void cable::lose(unsigned percent)
{
    const std::string rule = " root netem loss " + std::to_string(percent) + "%\n";

    need(in_guest(), "softnic loses no packets");
    run_batch("tc", "qdisc add dev veth0" + rule + "qdisc add dev veth1" + rule);
    m_is_shaped = true;
}

unsigned long cable::packets_lost() const
{
    const std::string text = m_is_shaped ? run_batch("tc", "qdisc show") : "";
    const std::string word = "dropped ";
    unsigned long sum = 0;

    for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
        sum += std::stoul(text.substr(at + word.size()));
    }
    return sum;
}

/* One stand-in keeps the interface's routes alive, and the other takes the index that was freed. */
static void readd_address(const std::string &interface, const std::string &ip)
{
    const std::string device = "/24 dev " + interface + "\n";
    const std::string own = ip + device, first = "198.51.100.1" + device,
                      second = "203.0.113.1" + device;

    run_batch("ip", "address add " + first + "address delete " + own + "address add " + second +
                        "address add " + own + "address delete " + first + "address delete " +
                        second);
}

void cable::move_gid(const std::string &device, const std::string &ip)
{
    const std::string adapter = adapter_of(device);
    const int before = gid_index_of(adapter, ip);
    const auto has_moved = [&] {
        const int now = gid_index_of(adapter, ip);
        return (now >= 0) && (now != before);
    };

    if (nic::is_soft()) {
        nic::event("gid_move device=" + adapter);
    } else {
        require(in_guest(), "being in a guest");
        readd_address(std::string("veth") + adapter.back(), ip);
    }
    if (!probe_test_device().iwarp) {
        WAIT_UNTIL(has_moved());
    }
}
