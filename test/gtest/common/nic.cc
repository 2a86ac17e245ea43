#include "nic.h"

#include "wait.h"

#include <softnic.h>

#include <vector>

static std::vector<std::string> changed_settings;
static bool had_event;

static const softnic_control_t &controls()
{
    static const softnic_control_t *found = softnic_find();

    require(found != nullptr, "finding softnic");
    return *found;
}

bool nic::is_soft()
{
    return softnic_find() != nullptr;
}

int64_t nic::counter(const std::string &name)
{
    int64_t value = is_soft() ? controls().counter(name.c_str()) : 0;

    require(value >= 0, "reading the counter " + name);
    return value;
}

nic::growth::growth(const char *name) : name(name), m_start(counter(name))
{
}

int64_t nic::growth::operator()() const
{
    return counter(name) - m_start;
}

nic::fault::fault(const std::string &text) : m_number(arm(text))
{
}

bool nic::fault::fired() const
{
    return controls().fired(m_number) > 0;
}

void nic::fault::disarm() const
{
    controls().disarm(m_number);
}

int nic::arm(const std::string &fault)
{
    int number = controls().arm(fault.c_str());

    require(number >= 0, "arming " + fault);
    return number;
}

void nic::set(const std::string &name, const std::string &value)
{
    require(controls().set(name.c_str(), value.c_str()) == 0, "setting " + name);
    changed_settings.push_back(name);
}

void nic::event(const std::string &text)
{
    require(controls().event(text.c_str()) == 0, text);
    had_event = true;
}

int nic::unfired_faults()
{
    return is_soft() ? controls().unfired() : 0;
}

std::string nic::objects()
{
    std::string text;

    for (const char *gauge : {"qps", "pds", "mrs", "cqs", "srqs", "ahs", "comp_channels",
                              "cm_channels", "cm_ids", "registered_bytes", "live_reserved_qpns"}) {
        text += std::string(gauge) + "=" + std::to_string(counter(gauge)) + " ";
    }
    return text;
}

void nic::reset()
{
    if (!is_soft()) {
        return;
    }

    controls().disarm(SOFTNIC_ALL_FAULTS);
    if (had_event) {
        controls().event("device_restore");
        had_event = false;
    }
    for (const std::string &name : changed_settings) {
        controls().set(name.c_str(), nullptr);
    }
    changed_settings.clear();
    controls().set("MEMLOCK", "64G");
}
