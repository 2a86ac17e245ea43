/* Driving workers until something happens. Helpers throw on failure, which fails the test. */
#pragma once

#include <ucs/type/status.h>

#include <functional>
#include <string>

/** Generous, because an emulated guest on a busy host is very slow. */
constexpr int DEADLINE_MS = 60000;

/** A worker that every wait drives, unless it is paused. */
class progress_source
{
public:
    progress_source();
    progress_source(const progress_source &) = delete;
    progress_source &operator=(const progress_source &) = delete;
    virtual ~progress_source();

    virtual unsigned progress() = 0;

    bool paused = false;
};

/** Drives every worker once, and gives the processor away if none had work. */
void progress_all();

/** Drives every worker for a short while, to show that something does not happen. */
void settle(int milliseconds = 20);

void wait_until(const std::function<bool()> &condition, const std::string &what);

#define WAIT_UNTIL(condition)                                                                      \
    wait_until([&] { return (condition); },                                                        \
               #condition " at " __FILE__ ":" + std::to_string(__LINE__))

/** Repeats a call, with progress, for as long as it lacks resources. */
ucs_status_t retry(const std::function<ucs_status_t()> &call);

/** Whether the descriptor becomes readable in time. Drives no worker. */
bool readable(int descriptor, int milliseconds = DEADLINE_MS);

void require(bool condition, const std::string &what);
void require_ok(ucs_status_t status, const std::string &what);
