/* A memory domain and a worker, for programs that measure below UCP. */
#ifndef BENCH_UCT_HOST_H
#define BENCH_UCT_HOST_H

#include "support.h"

#include <uct/api/uct.h>

enum {
    ADDRESS_SIZE = 64
};

typedef struct {
    const char *transport;
    const char *device;
    uct_component_h component;
    uct_md_h md;
    uct_worker_h worker;
    uct_iface_config_t *config;
} host_t;

/* `transport` is "objrdma" or "rc_verbs". */
host_t host_open(const char *transport, const char *device);
uct_iface_h host_open_iface(const host_t *host);

/* An endpoint of objrdma. */
uct_ep_h iface_dial(uct_iface_h iface, const void *address);
void iface_flush(uct_iface_h iface);

/* The child's part: opens `count` ifaces of objrdma, which never progress, and sends addresses. */
_Noreturn void serve_idle_peers(const partner_t *partner, const char *device, unsigned count);

/* Connects to all of them, and sends each a message. */
void greet_idle_peers(uct_iface_h iface, char (*addresses)[ADDRESS_SIZE], unsigned count);

#endif
