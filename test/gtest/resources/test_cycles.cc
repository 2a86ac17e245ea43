/* Many connections and workers come and go, and the process holds no more than it did. */

#include "fixture.h"
#include "window/parties.h"

#include <malloc.h>
#include <unistd.h>

class cycles : public path_test
{
protected:
    /** `quiesce` waits for what ends in the background. Other devices run far fewer. */
    static void expect_flat(int rounds_on_softnic, const std::function<void(int)> &cycle,
                            const std::function<void()> &quiesce)
    {
        const int rounds =
            nic::is_soft() ? rounds_on_softnic : std::max(rounds_on_softnic / 200, 10);
        const auto run = [&](int count) {
            for (int round = 0; (round < count) && !HasFailure(); ++round) {
                alarm(2 * DEADLINE_MS / 1000);
                cycle(round);
            }
            quiesce();
            malloc_trim(0);
        };

        run(rounds / 10);
        const std::string held = holdings();
        const int64_t resident = process_status("RssAnon");
        const int64_t heap = heap_in_use();

        run(rounds);
        expect_holdings(held);
        printf("%d rounds: heap %+ld bytes, resident %+ld KiB\n", rounds, heap_in_use() - heap,
               process_status("RssAnon") - resident);
#ifndef __SANITIZE_ADDRESS__ /* it keeps what was freed, and looks for leaks itself */
        EXPECT_LT(heap_in_use() - heap, 64 * int64_t(KIB));
        EXPECT_LT(process_status("RssAnon") - resident, 1024);
#endif
    }

    /** The part of the holdings that a connection has, on any device. */
    static std::string connections()
    {
        return nic::is_soft() ? std::to_string(nic::counter("cm_ids"))
                              : holdings().substr(0, holdings().find(' '));
    }

private:
    static int64_t heap_in_use()
    {
        const struct mallinfo2 usage = mallinfo2();

        return static_cast<int64_t>(usage.uordblks + usage.hblkhd);
    }
};

/* A connection that ended may linger for a tenth of a second. */
static void outlast_lingering()
{
    settle(300);
}

TEST_P(cycles, of_connecting_and_closing_stay_flat)
{
    /* Short queues have been touched from end to end when the count starts. */
    const node_options short_queues{{"RX_QUEUE_LEN", "128"}, {"TX_CQ_LEN", "512"}};
    node first(short_queues), second(short_queues);
    const std::string none = connections();

    expect_flat(
        10000,
        [&](int round) {
            node &from = (round % 2) ? first : second, &to = (round % 2) ? second : first;

            ASSERT_OK(endpoint(from, to.address).send(numbered_message(round)));
            EXPECT_SAME(numbered_message(round), to.receive_one());
            WAIT_UNTIL(connections() == none);
        },
        outlast_lingering);
}

TEST_P(cycles, of_importing_a_new_window_stay_flat)
{
    const windows::exporter owner;
    windows::importer_options options;
    options.params.field_mask = UCP_OBJRDMA_IMPORTER_FIELD_MAX_IDLE;
    windows::importer holder(options);
    const std::string none = connections();

    expect_flat(
        2000,
        [&](int round) {
            const windows::open_memory memory(owner, pattern(100, round));

            EXPECT_SAME(memory.contents(), holder.fetch(memory.token()));
            WAIT_UNTIL(connections() == none);
        },
        outlast_lingering);
}

/* The context stays, and so does whatever a worker leaves with it. */
TEST_P(cycles, of_creating_and_destroying_a_worker_stay_flat)
{
    ucp_options options;
    options.features = UCP_FEATURE_TAG;
    ucp_node guest(options);

    expect_flat(
        1000,
        [&](int round) {
            const ucp_worker_params_t params = {};
            bytes message = zeros(100);

            ucp_worker_destroy(guest.worker);
            require_ok(ucp_worker_create(guest.context, &params, &guest.worker), "a worker");
            guest.connect(guest.address());
            ucs_status_ptr_t receiving = guest.receive(message, 1);
            EXPECT_OK(finish(guest.send(pattern(100, round), 1)));
            EXPECT_OK(finish(receiving));
            EXPECT_SAME(pattern(100, round), message);
            EXPECT_OK(finish(guest.disconnect(false)));
        },
        outlast_lingering);
}

ON_BOTH_PATHS(cycles);
