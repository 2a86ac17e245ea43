/* softnic's controls. Counters read as zero on another device; the rest need softnic. */
#pragma once

#include <cstdint>
#include <string>

namespace nic
{

bool is_soft();

int64_t counter(const std::string &name);

/** How far a counter or a gauge has moved since this was made. */
class growth
{
public:
    explicit growth(const char *name);
    int64_t operator()() const;

    const char *const name;

private:
    int64_t m_start;
};

/** Stays armed until disarm() or the test's end. */
class fault
{
public:
    explicit fault(const std::string &text);
    bool fired() const;
    void disarm() const;

private:
    int m_number;
};

int arm(const std::string &fault);
void set(const std::string &name, const std::string &value);
void event(const std::string &text);

int unfired_faults();

/** The gauges of the objects that exist, as text. */
std::string objects();

/** Undoes faults, events and settings, and lifts the locked-memory limit. */
void reset();

} // namespace nic
