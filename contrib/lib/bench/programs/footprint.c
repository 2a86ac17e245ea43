/*
 * What a UCP worker costs. Prints the seconds from ucp_init to a first message's answer, the KiB
 * that are pinned then, and the resident KiB that each of N further peers adds.
 * usage: footprint N [VARIABLE=VALUE...]    The settings are for the further peers alone.
 */
#include "ucp_side.h"

#include <stdio.h>
#include <stdlib.h>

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
    side_greet(&side);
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
        side_greet(&side);
        side_meet(&side);
    }
    if (!partner.is_child) {
        printf("%f %ld %f\n", seconds, pinned, (double)(resident_kib() - resident) / (double)count);
    }
    partner_finish(&partner);
}
