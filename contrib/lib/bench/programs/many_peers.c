/*
 * Connects one iface to N peer ifaces in another process and sends each a message.
 * Prints the seconds that it took, and the bytes that the transport then holds per idle peer.
 * Then it calls progress PROGRESS_CALLS times, in `measured`, for callgrind to count.
 * usage: many_peers DEVICE:PORT N PROGRESS_CALLS
 */
#include "own_heap.h"
#include "uct_host.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PEERS = 4096
};

void measured(uct_iface_h iface, unsigned long calls);

__attribute__((noinline)) void measured(uct_iface_h iface, unsigned long calls)
{
    while (calls-- > 0) {
        uct_iface_progress(iface);
    }
}

int main(int argc, char **argv)
{
    static char addresses[MAX_PEERS][ADDRESS_SIZE];
    const unsigned count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;

    require(count > 0 && count <= MAX_PEERS, "usage: many_peers DEVICE:PORT N PROGRESS_CALLS");
    const partner_t partner = partner_start(false);
    if (partner.is_child) {
        serve_idle_peers(&partner, argv[1], count);
    }

    const host_t host = host_open("objrdma", argv[1]);
    uct_iface_h iface = host_open_iface(&host);
    partner_receive(&partner, addresses, (size_t)count * ADDRESS_SIZE);

    require(own_heap_start(), "finding the back end");
    const double start = now();
    greet_idle_peers(iface, addresses, count);
    printf("%f %ld\n", now() - start, own_heap_growth() / count);

    measured(iface, strtoul(argv[3], NULL, 10));
    partner_finish(&partner);
}
