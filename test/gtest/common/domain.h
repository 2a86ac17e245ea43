/* The component's devices and memory domains. */
#pragma once

#include "bytes.h"

#include <uct/api/uct.h>

#include <map>
#include <optional>

constexpr const char *TRANSPORT = "objrdma";

/** The transport's settings, without their UCX_OBJRDMA_ prefix. */
using settings = std::map<std::string, std::string>;

/** Puts settings into the environment for as long as it lives. */
class scoped_settings
{
public:
    explicit scoped_settings(const settings &values, const std::string &prefix = "UCX_OBJRDMA_");
    scoped_settings(const scoped_settings &) = delete;
    ~scoped_settings();

private:
    std::map<std::string, std::optional<std::string>> m_previous;
};

uct_component_h component();

/** Every usable port, as <ibdev>:<port>. */
std::vector<std::string> list_devices(const settings &values = {});

/** OBJRDMA_TEST_DEVICE, or else the first port. */
const std::string &test_device();

/** The <ibdev> of <ibdev>:<port>. */
std::string adapter_of(const std::string &device);

/** What libibverbs, and not the transport, says about the device under test. */
struct device_facts {
    bool iwarp;
    bool atomics;
    bool dc;
};

device_facts probe_test_device();

class domain
{
public:
    /** Leaves md null, and the cause in status, if it does not open. */
    explicit domain(const std::string &device = test_device(), const settings &values = {});
    domain(const domain &) = delete;
    ~domain();

    std::vector<std::string> devices() const;

    uct_md_h md = nullptr;
    ucs_status_t status;
};
