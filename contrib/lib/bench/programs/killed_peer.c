/*
 * Kills a connected, idle peer, and prints the seconds until the endpoint's error handler runs.
 * Prints "never" if it has not run by the limit.
 * usage: killed_peer SECONDS
 */
#include "ucp_side.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Lets the last acknowledgements arrive. With packets in flight, stock UCX notices much sooner. */
#define QUIET_SECONDS 0.5

static void on_failure(void *failed_at, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep, (void)status;
    *(double *)failed_at = now();
}

int main(int argc, char **argv)
{
    const double limit = argc == 2 ? strtod(argv[1], NULL) : 0;
    double failed_at = 0;
    side_t side;

    require(limit > 0, "usage: killed_peer SECONDS");
    const partner_t partner = partner_start(true);
    const pid_t own = getpid();
    pid_t *other = partner_exchange(&partner, &own, sizeof(own));

    side_open_watched(&side, &partner, UCP_FEATURE_TAG,
                      (ucp_err_handler_t){on_failure, &failed_at});
    side_greet(&side);
    side_meet(&side);
    for (const double end = now() + QUIET_SECONDS; partner.is_child || now() < end;) {
        ucp_worker_progress(side.worker);
    }

    const double killed_at = now();
    require(failed_at == 0 && kill(*other, SIGKILL) == 0, "killing a connected peer");
    while (failed_at == 0 && now() < killed_at + limit) {
        ucp_worker_progress(side.worker);
    }
    if (failed_at == 0) {
        puts("never");
    } else {
        printf("%f\n", failed_at - killed_at);
    }
    free(other);
    fflush(stdout);
    _exit(0);
}
