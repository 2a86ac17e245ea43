#include "domain.h"

#include "wait.h"

#include <infiniband/verbs.h>

#include <cstdlib>
#include <cstring>
#include <softnic.h>

scoped_settings::scoped_settings(const settings &values, const std::string &prefix)
{
    for (const auto &[name, value] : values) {
        std::string variable = prefix + name;
        const char *previous = getenv(variable.c_str());

        m_previous[variable] = previous ? std::optional<std::string>(previous) : std::nullopt;
        setenv(variable.c_str(), value.c_str(), 1);
    }
}

scoped_settings::~scoped_settings()
{
    for (const auto &[variable, value] : m_previous) {
        if (value) {
            setenv(variable.c_str(), value->c_str(), 1);
        } else {
            unsetenv(variable.c_str());
        }
    }
}

static uct_component_h find_component()
{
    uct_component_h *components, found = nullptr;
    unsigned count;

    require_ok(uct_query_components(&components, &count), "uct_query_components");
    for (unsigned i = 0; i < count; ++i) {
        uct_component_attr_t attr = {};
        attr.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME;
        if ((uct_component_query(components[i], &attr) == UCS_OK) &&
            (strcmp(attr.name, TRANSPORT) == 0)) {
            found = components[i];
        }
    }
    uct_release_component_list(components);
    require(found != nullptr, "finding the transport; run this program under objrdma-run");
    return found;
}

uct_component_h component()
{
    static uct_component_h found = find_component();

    return found;
}

static std::vector<uct_md_resource_desc_t> list_domains()
{
    uct_component_attr_t attr = {};

    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    require_ok(uct_component_query(component(), &attr), "counting memory domains");

    std::vector<uct_md_resource_desc_t> domains(attr.md_resource_count);
    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
    attr.md_resources = domains.data();
    require_ok(uct_component_query(component(), &attr), "listing memory domains");
    return domains;
}

std::vector<std::string> list_devices(const settings &values)
{
    std::vector<std::string> all;

    for (const uct_md_resource_desc_t &resource : list_domains()) {
        for (const std::string &device : domain(resource.md_name, values).devices()) {
            all.push_back(device);
        }
    }
    return all;
}

static std::string choose_device()
{
    const char *named = getenv("OBJRDMA_TEST_DEVICE");
    std::string wanted = (named != nullptr) ? named : "";

    for (const std::string &device : list_devices()) {
        if (wanted.empty() || (wanted == device) || (wanted == adapter_of(device))) {
            return device;
        }
    }
    require(false, "finding a usable RDMA port " + wanted + "; see 'ucx_info -d', or use --soft");
    return "";
}

const std::string &test_device()
{
    static const std::string device = choose_device();

    return device;
}

std::string adapter_of(const std::string &device)
{
    return device.substr(0, device.find(':'));
}

static bool has_dc(const std::string &adapter)
{
    const softnic_control_t *softnic = softnic_find();

    return softnic ? (strcmp(softnic->profile(), "connectx") == 0) : (adapter.find("mlx5") == 0);
}

device_facts probe_test_device()
{
    std::string adapter = adapter_of(test_device());
    ibv_device **devices = ibv_get_device_list(nullptr);
    ibv_context *context = nullptr;

    for (ibv_device **device = devices; (device != nullptr) && (*device != nullptr); ++device) {
        if (adapter == ibv_get_device_name(*device)) {
            context = ibv_open_device(*device);
        }
    }

    ibv_device_attr attr = {};
    require((context != nullptr) && (ibv_query_device(context, &attr) == 0), "querying " + adapter);

    bool iwarp = context->device->transport_type == IBV_TRANSPORT_IWARP;
    ibv_close_device(context);
    ibv_free_device_list(devices);
    return {iwarp, !iwarp && (attr.atomic_cap != IBV_ATOMIC_NONE), has_dc(adapter)};
}

domain::domain(const std::string &device, const settings &values)
{
    scoped_settings environment(values);
    uct_md_config_t *config;

    status = uct_md_config_read(component(), nullptr, nullptr, &config);
    if (status == UCS_OK) {
        status = uct_md_open(component(), adapter_of(device).c_str(), config, &md);
        uct_config_release(config);
    }
}

domain::~domain()
{
    if (md != nullptr) {
        uct_md_close(md);
    }
}

std::vector<std::string> domain::devices() const
{
    std::vector<std::string> names;
    uct_tl_resource_desc_t *resources;
    unsigned count;

    if ((md != nullptr) && (uct_md_query_tl_resources(md, &resources, &count) == UCS_OK)) {
        for (unsigned i = 0; i < count; ++i) {
            require(strcmp(resources[i].tl_name, TRANSPORT) == 0, "the transport's name");
            names.emplace_back(resources[i].dev_name);
        }
        uct_release_tl_resource_list(resources);
    }
    return names;
}
