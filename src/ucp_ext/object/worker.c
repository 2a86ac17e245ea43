#include "object/worker.h"

#include "base/error.h"
#include "base/transport.h"
#include "uct/objrdma/base/clock.h"
#include "uct/objrdma/base/fault.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRAIN_ROUNDS  64
#define CLOSE_SECONDS 5.0

/* UCX warns of a name that it does not offer, such as an alias or a link that is down. */
static bool has_tcp(const struct ifaddrs *interface)
{
    const int family = (interface->ifa_addr != NULL) ? interface->ifa_addr->sa_family : AF_UNSPEC;

    if (!(interface->ifa_flags & IFF_RUNNING) || (strchr(interface->ifa_name, ':') != NULL)) {
        return false;
    }
    return (family == AF_INET) ||
           ((family == AF_INET6) &&
            !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)interface->ifa_addr)->sin6_addr));
}

/* UCX_NET_DEVICES is there to choose adapters. It must not take TCP's interfaces away. */
static ucs_status_t allow_network_interfaces(ucp_config_t *config)
{
    const char *chosen = getenv("UCX_NET_DEVICES");
    struct ifaddrs *interfaces;
    char list[4096];

    if ((chosen == NULL) || (strcmp(chosen, "all") == 0) || (chosen[0] == '^')) {
        return UCS_OK;
    }
    if (getifaddrs(&interfaces) != 0) {
        /* A server would start all the same, and then answer no one. */
        return UCS_ERR_IO_ERROR;
    }
    snprintf(list, sizeof(list), ",%s,", chosen);
    for (const struct ifaddrs *next = interfaces; next != NULL; next = next->ifa_next) {
        const size_t length = strlen(list);
        char item[IF_NAMESIZE + sizeof(",,")];

        snprintf(item, sizeof(item), ",%s,", next->ifa_name);
        if (has_tcp(next) && (strstr(list, item) == NULL) &&
            (length + sizeof(item) < sizeof(list))) {
            snprintf(list + length, sizeof(list) - length, "%s", item + 1);
        }
    }
    freeifaddrs(interfaces);
    list[strlen(list) - 1] = '\0';
    return ucp_config_modify(config, "NET_DEVICES", list + 1);
}

static ucs_status_t configure_tcp(ucp_config_t *config, const char *name, const char *value)
{
    const objrdma_ext_t *ext;

    OBJRDMA_TRY(objrdma_transport(&ext));
    return ucp_config_modify(config, ext->settings_have_prefix ? name : name + strlen("TCP_"),
                             value);
}

/*
 * Each end picks its lanes by its own settings, and UCP aborts a server that has picked a TCP lane
 * which its client has not. So the environment has no say.
 */
static ucs_status_t choose_default_lanes(ucp_config_t *config)
{
    OBJRDMA_TRY(ucp_config_modify(config, "RNDV_SCHEME", "auto"));
    OBJRDMA_TRY(ucp_config_modify(config, "MAX_RNDV_RAILS", "2"));
    OBJRDMA_TRY(ucp_config_modify(config, "MAX_EAGER_RAILS", "1"));
    OBJRDMA_TRY(ucp_config_modify(config, "MULTI_LANE_MAX_RATIO", "4"));
    return ucp_config_modify(config, "CM_USE_ALL_DEVICES", "y");
}

static ucs_status_t configure(ucp_config_t *config, unsigned role)
{
    if (role & OBJRDMA_WORKER_PAYLOAD) {
        /* Staging is registered. A copied write would also need a second one, to flush it. */
        OBJRDMA_TRY(ucp_config_modify(config, "ZCOPY_THRESH", "1"));
        return ucp_config_modify(config, "TLS", "objrdma");
    }
    /* Only the TCP manager connects on iWARP, IPv6 and loopback, and it needs its own transport. */
    OBJRDMA_TRY(ucp_config_modify(config, "TLS", "objrdma,tcp"));
    OBJRDMA_TRY(ucp_config_modify(config, "SOCKADDR_TLS_PRIORITY", "tcp"));
    OBJRDMA_TRY(configure_tcp(config, "TCP_CM_REUSEADDR", "y"));
    /* A client that cannot be dialled back must not stall the server. */
    OBJRDMA_TRY(configure_tcp(config, "TCP_CONN_NB", "y"));
    /* TCP takes one address of each interface, which must be of the control socket's family. */
    OBJRDMA_TRY(configure_tcp(config, "TCP_AF_PRIO",
                              (role & OBJRDMA_WORKER_IPV6) ? "inet6,inet" : "inet,inet6"));
    /* Peers can reach what this context registers, so messages are only ever copied. */
    OBJRDMA_TRY(ucp_config_modify(config, "ZCOPY_THRESH", "inf"));
    OBJRDMA_TRY(ucp_config_modify(config, "RNDV_THRESH", "inf"));
    OBJRDMA_TRY(choose_default_lanes(config));
    if (role & OBJRDMA_WORKER_CLIENT) {
        /* It has its own timeouts, and UCP would dial one that has left to answer a keepalive. */
        OBJRDMA_TRY(ucp_config_modify(config, "KEEPALIVE_INTERVAL", "inf"));
    }
    return allow_network_interfaces(config);
}

static ucs_status_t open_context(unsigned role, ucp_context_h *context_p)
{
    const bool for_payload = role & OBJRDMA_WORKER_PAYLOAD;
    const ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES,
        .features = UCP_FEATURE_WAKEUP | (for_payload ? UCP_FEATURE_RMA : UCP_FEATURE_AM),
    };
    ucp_config_t *config;
    ucs_status_t status = ucp_config_read(NULL, NULL, &config);

    if (status != UCS_OK) {
        return objrdma_error(status, "cannot read UCX's settings: %s; check the UCX_* variables",
                             ucs_status_string(status));
    }
    status = ucp_objrdma_config_prepare(config);
    if (status == UCS_OK) {
        status = configure(config, role);
        status = (status == UCS_OK) ? objrdma_context_open(&params, config, context_p) : status;
        if (status != UCS_OK) {
            objrdma_set_error("cannot start UCX for %s: %s; check UCX_NET_DEVICES, and run "
                              "'objrdma doctor'",
                              for_payload ? "RDMA" : "messages", ucs_status_string(status));
        }
    }
    ucp_config_release(config);
    return status;
}

ucs_status_t objrdma_worker_open(objrdma_worker_t *worker, unsigned role)
{
    const ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucs_status_t status = open_context(role, &worker->context);

    if (status != UCS_OK) {
        return status;
    }
    status = ucp_worker_create(worker->context, &params, &worker->ucp);
    status = (status == UCS_OK) ? ucp_worker_get_efd(worker->ucp, &worker->fd) : status;
    if (status != UCS_OK) {
        objrdma_worker_close(worker);
        return objrdma_error(status,
                             "cannot make a UCP worker: %s; check 'ulimit -l' and 'ulimit -n', "
                             "and run 'objrdma doctor'",
                             ucs_status_string(status));
    }
    return UCS_OK;
}

void objrdma_worker_finish_closing(objrdma_worker_t *worker)
{
    const double end = objrdma_now() + CLOSE_SECONDS;
    const ucp_request_param_t defaults = {0};
    ucs_status_ptr_t flush = ucp_worker_flush_nbx(worker->ucp, &defaults);

    if (UCS_PTR_IS_PTR(flush)) {
        while ((ucp_request_check_status(flush) == UCS_INPROGRESS) && (objrdma_now() < end)) {
            if (ucp_worker_progress(worker->ucp) == 0) {
                usleep(100);
            }
        }
        ucp_request_free(flush);
    }
    objrdma_worker_drain(worker);
}

void objrdma_worker_close(objrdma_worker_t *worker)
{
    if (worker->ucp != NULL) {
        objrdma_worker_finish_closing(worker);
        ucp_worker_destroy(worker->ucp);
    }
    if (worker->context != NULL) {
        ucp_cleanup(worker->context);
    }
    memset(worker, 0, sizeof(*worker));
}

unsigned objrdma_worker_drain(objrdma_worker_t *worker)
{
    unsigned rounds = 0;

    while ((rounds < DRAIN_ROUNDS) && (ucp_worker_progress(worker->ucp) != 0)) {
        ++rounds;
    }
    return rounds;
}

bool objrdma_worker_arm(objrdma_worker_t *worker, struct pollfd *descriptor)
{
    *descriptor = (struct pollfd){.fd = worker->fd, .events = POLLIN};
    return ucp_worker_arm(worker->ucp) == UCS_OK;
}
