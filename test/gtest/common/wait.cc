#include "wait.h"

#include <algorithm>
#include <chrono>
#include <poll.h>
#include <stdexcept>
#include <unistd.h>
#include <vector>

using std::chrono::steady_clock;

static std::vector<progress_source *> sources;

progress_source::progress_source()
{
    sources.push_back(this);
}

progress_source::~progress_source()
{
    sources.erase(std::find(sources.begin(), sources.end(), this));
}

void progress_all()
{
    static unsigned idle_rounds;
    unsigned events = 0;

    for (progress_source *source : sources) {
        events += source->paused ? 0 : source->progress();
    }

    idle_rounds = (events > 0) ? 0 : idle_rounds + 1;
    if (idle_rounds > 4) {
        usleep(20);
    }
}

static steady_clock::time_point after(int milliseconds)
{
    return steady_clock::now() + std::chrono::milliseconds(milliseconds);
}

void settle(int milliseconds)
{
    auto end = after(milliseconds);

    for (unsigned round = 0; (round < 10) || (steady_clock::now() < end); ++round) {
        progress_all();
    }
}

void wait_until(const std::function<bool()> &condition, const std::string &what)
{
    auto deadline = after(DEADLINE_MS);

    while (!condition()) {
        if (steady_clock::now() > deadline) {
            throw std::runtime_error("gave up waiting for " + what);
        }
        progress_all();
    }
}

ucs_status_t retry(const std::function<ucs_status_t()> &call)
{
    ucs_status_t status = UCS_OK;

    wait_until([&] { return (status = call()) != UCS_ERR_NO_RESOURCE; }, "resources");
    return status;
}

bool readable(int descriptor, int milliseconds)
{
    pollfd entry = {descriptor, POLLIN, 0};

    return TEMP_FAILURE_RETRY(poll(&entry, 1, milliseconds)) > 0;
}

void require(bool condition, const std::string &what)
{
    if (!condition) {
        throw std::runtime_error("failed: " + what);
    }
}

void require_ok(ucs_status_t status, const std::string &what)
{
    if (status != UCS_OK) {
        throw std::runtime_error(what + ": " + ucs_status_string(status));
    }
}
