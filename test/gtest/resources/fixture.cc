#include "fixture.h"

#include "allocations.h"
#include "api/base.h"

#include <dirent.h>
#include <fstream>

int64_t process_status(const std::string &name)
{
    std::ifstream file("/proc/self/status");

    for (std::string line; std::getline(file, line);) {
        if (line.find(name + ":") == 0) {
            return std::stoll(line.substr(name.size() + 1));
        }
    }
    throw std::runtime_error("/proc/self/status lacks " + name);
}

static size_t count_descriptors()
{
    DIR *directory = opendir("/proc/self/fd");
    size_t count = 0;

    require(directory != nullptr, "listing descriptors");
    while (readdir(directory) != nullptr) {
        ++count;
    }
    closedir(directory);
    return count;
}

/* The kernel's soft devices map each queue of a queue pair, and each completion queue. */
static size_t count_device_mappings()
{
    std::ifstream file("/proc/self/maps");
    size_t count = 0;

    for (std::string line; std::getline(file, line);) {
        count += line.find("/infiniband/") != std::string::npos;
    }
    return count;
}

std::string holdings()
{
    std::string text =
        nic::is_soft() ? nic::objects() : "queues=" + std::to_string(count_device_mappings()) + " ";

    text += "descriptors=" + std::to_string(count_descriptors());
    for (const char *name : {"Threads", "VmPin", "VmLck"}) {
        text += std::string(" ") + name + "=" + std::to_string(process_status(name));
    }
    return text + " blocks=" + std::to_string(allocations::live());
}

void expect_holdings(const std::string &expected)
{
    constexpr int STEP_MS = 10;

    for (int waited = 0; (waited < DEADLINE_MS / 10) && (holdings() != expected);
         waited += STEP_MS) {
        settle(STEP_MS);
    }
    EXPECT_EQ(expected, holdings());
}

void path_test::SetUp()
{
    checked_test::SetUp();
    if (GetParam() == "dc") {
        need_dc();
    }
    m_path.emplace(settings{{"PATH", GetParam()}});
    allocations::watch();
}

cleanup::~cleanup()
{
    for (; !m_steps.empty(); m_steps.pop_back()) {
        try {
            m_steps.back()();
        } catch (const std::exception &error) {
            ADD_FAILURE() << "cleaning up: " << error.what();
        }
    }
}

void cleanup::add(const std::function<void()> &step)
{
    m_steps.push_back(step);
}

void require_library(ucs_status_t status)
{
    EXPECT_TRUE((status == UCS_OK) || (ucp_objrdma_last_error()[0] != '\0'));
    require_ok(status, ucp_objrdma_last_error());
}

static ucp_options with_peer_errors()
{
    ucp_options options;

    options.peer_errors = true;
    options.features = UCP_FEATURE_TAG | UCP_FEATURE_RMA;
    return options;
}

linked_workers::linked_workers() : client(with_peer_errors()), server(with_peer_errors())
{
    m_closer.add([this] { close(std::uncaught_exceptions() > 0); });
    client.connect(server.address());
    server.connect(client.address());
}

static bool is_running(ucs_status_ptr_t request)
{
    return UCS_PTR_IS_PTR(request) && (ucp_request_check_status(request) == UCS_INPROGRESS);
}

static bool has_failed(ucs_status_ptr_t request)
{
    return UCS_STATUS_IS_ERR(UCS_PTR_IS_PTR(request) ? ucp_request_check_status(request)
                                                     : UCS_PTR_STATUS(request));
}

void linked_workers::deliver(ucp_node &from, const char *source, char *sink, size_t length)
{
    const ucp_node &to = (&from == &client) ? server : client;
    ucs_status_ptr_t receiving = ucp_tag_recv_nbx(to.worker, sink, length, 0, 0, &DEFAULTS);
    ucs_status_ptr_t sending = ucp_tag_send_nbx(from.ep, source, length, 0, &DEFAULTS);
    const auto is_broken = [&] {
        return has_failed(sending) || has_failed(receiving) || !client.errors.empty() ||
               !server.errors.empty();
    };

    WAIT_UNTIL(is_broken() || (!is_running(sending) && !is_running(receiving)));
    if (is_broken()) {
        close(true);
        if (is_running(receiving)) {
            ucp_request_cancel(to.worker, receiving);
        }
    }

    const ucs_status_t sent = finish(sending), received = finish(receiving);
    require_ok(sent, "sending");
    require_ok(received, "receiving");
    require(from.ep != nullptr, "keeping the connection");
}

void linked_workers::put(const char *source, const ucp_region &to, size_t length) const
{
    require_ok(finish(ucp_put_nbx(client.ep, source, length, to.address(), to.rkey, &DEFAULTS)),
               "putting");
    require_ok(client.flush(), "flushing");
}

void linked_workers::get(char *sink, const ucp_region &from, size_t length) const
{
    require_ok(finish(ucp_get_nbx(client.ep, sink, length, from.address(), from.rkey, &DEFAULTS)),
               "getting");
}

void linked_workers::close(bool force)
{
    for (ucs_status_ptr_t closing : {client.disconnect(force), server.disconnect(force)}) {
        finish(closing);
    }
}
