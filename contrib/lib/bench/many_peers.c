/*
 * Connects one iface to N peer ifaces in another process and sends each a message.
 * Prints the seconds that it took, and the bytes that the transport then holds per idle peer.
 * usage: many_peers DEVICE:PORT N
 */
#include "own_heap.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <uct/api/uct.h>
#include <unistd.h>

enum {
    ADDRESS_SIZE = 64,
    MAX_PEERS = 4096,
    TIME_LIMIT = 120
};

typedef struct {
    const char *device;
    uct_md_h md;
    uct_worker_h worker;
    uct_iface_config_t *config;
} host_t;

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "many_peers: failed: %s\n", what);
        exit(1);
    }
}

#define CHECK(call) require((call) == UCS_OK, #call)

static uct_component_h find_component(void)
{
    uct_component_h *components;
    uct_component_h found = NULL;
    unsigned count;

    CHECK(uct_query_components(&components, &count));
    for (unsigned i = 0; i < count; ++i) {
        uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};

        CHECK(uct_component_query(components[i], &attr));
        found = strcmp(attr.name, "objrdma") == 0 ? components[i] : found;
    }
    uct_release_component_list(components);
    require(found != NULL, "finding objrdma");
    return found;
}

static host_t open_host(const char *device)
{
    uct_component_h component = find_component();
    host_t host = {.device = device};
    char adapter[UCT_MD_NAME_MAX];
    ucs_async_context_t *async;
    uct_md_config_t *config;

    snprintf(adapter, sizeof(adapter), "%.*s", (int)strcspn(device, ":"), device);
    CHECK(uct_md_config_read(component, NULL, NULL, &config));
    CHECK(uct_md_open(component, adapter, config, &host.md));
    uct_config_release(config);
    CHECK(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &async));
    CHECK(uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &host.worker));
    CHECK(uct_md_iface_config_read(host.md, "objrdma", NULL, NULL, &host.config));
    return host;
}

static uct_iface_h open_iface(const host_t *host)
{
    const uct_iface_params_t params = {
        .field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE,
        .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
        .mode.device = {.tl_name = "objrdma", .dev_name = host->device},
    };
    uct_iface_h iface;

    CHECK(uct_iface_open(host->md, host->worker, &params, host->config, &iface));
    return iface;
}

/* The peers never call progress: handshakes and a first message need none. */
static void serve_peers(const char *device, unsigned count, int hub)
{
    const host_t host = open_host(device);

    for (unsigned i = 0; i < count; ++i) {
        char address[ADDRESS_SIZE] = {0};

        CHECK(uct_iface_get_address(open_iface(&host), (uct_iface_addr_t *)address));
        require(write(hub, address, sizeof(address)) == sizeof(address), "sending an address");
    }
    poll(&(struct pollfd){.fd = hub, .events = POLLIN}, 1, -1);
}

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void greet_all(uct_iface_h iface, char (*addresses)[ADDRESS_SIZE], unsigned count)
{
    static uct_ep_h eps[MAX_PEERS];
    ucs_status_t status;

    for (unsigned i = 0; i < count; ++i) {
        const uct_ep_params_t params = {
            .field_mask = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_IFACE_ADDR,
            .iface = iface,
            .iface_addr = (const uct_iface_addr_t *)addresses[i],
        };

        CHECK(uct_ep_create(&params, &eps[i]));
        CHECK(uct_ep_check(eps[i], 0, NULL));
    }
    for (unsigned i = 0; i < count; ++i) {
        while ((status = uct_ep_am_short(eps[i], 0, i, NULL, 0)) == UCS_ERR_NO_RESOURCE) {
            uct_iface_progress(iface);
        }
        CHECK(status);
    }
    while ((status = uct_iface_flush(iface, 0, NULL)) == UCS_INPROGRESS) {
        uct_iface_progress(iface);
    }
    CHECK(status);
}

static void measure(const char *device, unsigned count, int peers)
{
    static char addresses[MAX_PEERS][ADDRESS_SIZE];
    const host_t host = open_host(device);
    uct_iface_h iface = open_iface(&host);
    const size_t size = (size_t)count * ADDRESS_SIZE;

    require(recv(peers, addresses, size, MSG_WAITALL) == (ssize_t)size, "receiving the addresses");

    require(own_heap_start(), "finding the back end");
    const double start = now();
    greet_all(iface, addresses, count);
    printf("%f %ld\n", now() - start, own_heap_growth() / count);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const unsigned count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    struct rlimit files;
    int sockets[2];

    require(count > 0 && count <= MAX_PEERS, "usage: many_peers DEVICE:PORT N");
    require(getrlimit(RLIMIT_NOFILE, &files) == 0, "getrlimit");
    files.rlim_cur = files.rlim_max;
    require(setrlimit(RLIMIT_NOFILE, &files) == 0, "setrlimit");
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0, "socketpair");

    const pid_t peers = fork();
    require(peers >= 0, "fork");
    alarm(TIME_LIMIT);
    close(sockets[peers == 0 ? 0 : 1]);
    if (peers == 0) {
        /* Small buffers, so that a thousand ifaces fit an ordinary locked-memory limit. */
        setenv("UCX_OBJRDMA_RX_QUEUE_LEN", "4", 1);
        setenv("UCX_OBJRDMA_TX_MAX_BUFS", "1", 1);
        serve_peers(argv[1], count, sockets[1]);
        _exit(0);
    }

    measure(argv[1], count, sockets[0]);
    close(sockets[0]);
    waitpid(peers, NULL, 0);
    _exit(0);
}
