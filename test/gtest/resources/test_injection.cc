/* Each call of a scenario fails in turn. OBJRDMA_TEST_NTH=N starts at the Nth, and shows each. */

#include "allocations.h"
#include "fixture.h"
#include "scenarios.h"

#include <cinttypes>
#include <unistd.h>

/** One kind of call that can be made to fail. */
struct injector {
    std::function<int64_t()> count;

    /** Returns a function that disarms it, and says whether it fired. */
    std::function<std::function<bool()>(int64_t nth)> arm;
};

static injector device_calls()
{
    return {[] { return nic::counter("calls"); },
            [](int64_t nth) {
                const nic::fault fault("call errno=" + std::string(nth % 2 ? "EIO" : "ENOMEM") +
                                       " nth=" + std::to_string(nth));
                return [=] {
                    const bool has_fired = fault.fired();

                    fault.disarm();
                    return has_fired;
                };
            }};
}

static injector own_allocations()
{
    return {allocations::count, [](int64_t nth) {
                allocations::fail(nth);
                return [] {
                    const bool has_fired = !allocations::failed().empty();

                    allocations::fail(0);
                    return has_fired;
                };
            }};
}

class injection : public path_test
{
protected:
    using story = void (*)(double timeout);

    void SetUp() override
    {
        path_test::SetUp();
        need_softnic();
    }

    static void sweep(story run, const injector &calls)
    {
        /* Each first receive is a call of its own, and they are all alike. */
        const scoped_settings short_queues(settings{{"RX_QUEUE_LEN", "8"}, {"RX_RING_LEN", "4"}});
        const char *first = getenv("OBJRDMA_TEST_NTH");
        int64_t num_fired = 0, num_errors = 0;

        run(PATIENT); /* it makes what a process keeps for good */
        const int64_t before = calls.count();
        run(PATIENT);
        const int64_t total = calls.count() - before;
        const std::string held = holdings();
        ASSERT_EQ("", logged::unclaimed());

        for (int64_t nth = first ? std::stoll(first) : 1; (nth <= total) && !HasFailure(); ++nth) {
            SCOPED_TRACE("call " + std::to_string(nth) + " of " + std::to_string(total));
            const std::function<bool()> disarm = calls.arm(nth);
            const std::string error = error_of(run);

            num_fired += disarm();
            num_errors += !error.empty();
            SCOPED_TRACE(error);
            EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "gave up waiting", error);
            expect_holdings(held);
            expect_no_leak_in(logged::unclaimed());
            if (first != nullptr) {
                fprintf(stderr, "%" PRId64 ": %s\n", nth, error.c_str());
            }
        }
        printf("%" PRId64 " calls, %" PRId64 " failed, %" PRId64 " ended the scenario\n", total,
               num_fired, num_errors);
        if (!HasFailure() && (first == nullptr)) {
            EXPECT_GT(2 * num_fired, total);
            EXPECT_GT(num_errors, 0);
            run(PATIENT);
        }
    }

private:
    /* Some failures show only as silence. A timeout that load causes is one more clean error. */
    static constexpr double HASTY = 1, PATIENT = 60;

    static std::string error_of(story run)
    {
        const scoped_settings hasty({{"TIMEOUT", std::to_string(HASTY) + "s"}});

        alarm(2 * DEADLINE_MS / 1000);
        try {
            run(HASTY);
        } catch (const std::runtime_error &error) {
            return error.what();
        }
        return "";
    }

    /* UCX's words for a request, a key, a region or a handler that was left behind. */
    static void expect_no_leak_in(const std::string &log)
    {
        for (const char *words : {"not returned", "inuse", "not removed", "not destroyed"}) {
            EXPECT_PRED_FORMAT2(testing::IsNotSubstring, words, log);
        }
    }
};

#define SWEEP(name, needs)                                                                         \
    TEST_P(injection, name##_survives_any_device_call_failing)                                     \
    {                                                                                              \
        needs;                                                                                     \
        sweep(scenario::name, device_calls());                                                     \
    }                                                                                              \
    TEST_P(injection, name##_survives_any_allocation_failing)                                      \
    {                                                                                              \
        needs;                                                                                     \
        sweep(scenario::name, own_allocations());                                                  \
    }

SWEEP(uct, )
SWEEP(ucp, )
SWEEP(window, )
SWEEP(object, )
SWEEP(rdmo, )
SWEEP(rdmo_inside, )
SWEEP(pair, need(GetParam() == "rc" && !probe_test_device().iwarp, "pairs are RC, and not iWARP"))

ON_BOTH_PATHS(injection);
