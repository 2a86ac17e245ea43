/*
 * What a UCP worker costs. Prints the seconds from ucp_init to a first message's answer, the KiB
 * that are pinned then, and the resident KiB that each of N further peers adds.
 * usage: footprint N [VARIABLE=VALUE...]    The settings are for the further peers alone.
 */
#include "ucp_side.h"

#include <stdio.h>
#include <stdlib.h>

static void greet(side_t *side)
{
    const ucp_request_param_t send = side_send_params(side);
    const ucp_request_param_t receive = side_receive_params(side);
    const uint64_t ours = 1;
    uint64_t theirs = 0;

    side_track(side, ucp_tag_send_nbx(side->ep, &ours, sizeof(ours), 0, &send));
    side_track(side, ucp_tag_recv_nbx(side->worker, &theirs, sizeof(theirs), 0, 0, &receive));
    side_drain_to(side, 0);
    require(theirs == ours, "checking the message");
}

/* VmRSS lags by up to 64 page faults. */
static long resident_kib(void)
{
    return process_kib("/proc/self/smaps_rollup", "Rss");
}

int main(int argc, char **argv)
{
    const long count = argc >= 2 ? strtol(argv[1], NULL, 10) : 0;
    side_t side;

    require(count > 0, "usage: footprint N [VARIABLE=VALUE...]");
    const partner_t partner = partner_start(true);
    free(partner_exchange(&partner, "", 1));

    const double start = now();
    side_open(&side, &partner, UCP_FEATURE_TAG);
    greet(&side);
    const double seconds = now() - start;

    side_meet(&side);
    const long pinned = process_kib("/proc/self/status", "VmPin");
    const long resident = resident_kib();

    for (int i = 2; i < argc && partner.is_child; ++i) {
        putenv(argv[i]);
    }
    for (long i = 0; i < count; ++i) {
        if (partner.is_child) {
            side.worker = side_new_worker(&side);
        }
        side.ep = worker_connect(side.worker, &partner);
        greet(&side);
        side_meet(&side);
    }
    if (!partner.is_child) {
        printf("%f %ld %f\n", seconds, pinned, (double)(resident_kib() - resident) / (double)count);
    }
    partner_finish(&partner);
}
