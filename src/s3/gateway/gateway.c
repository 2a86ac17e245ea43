/* The gateway's start and end. */
#include "s3/gateway/state.h"

#include "object/host.h"
#include "s3/common/date.h"

#include <errno.h>
#include <microhttpd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static bool listen_on(gateway_t *gateway)
{
    const int yes = 1;
    objrdma_host_t host;

    if (objrdma_host_look_up(gateway->params.listen, true, &host) != UCS_OK) {
        return false;
    }

    const ucs_sock_addr_t wanted = objrdma_host_socket(&host);
    struct sockaddr_storage bound = {0};
    socklen_t length = sizeof(bound);
    const int fd = socket(host.address.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    gateway->listener = fd;
    if ((fd < 0) || (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0) ||
        (bind(fd, wanted.addr, wanted.addrlen) != 0) || (listen(fd, SOMAXCONN) != 0) ||
        (getsockname(fd, (struct sockaddr *)&bound, &length) != 0)) {
        objrdma_set_error("cannot listen on %s: %m", host.name);
        return false;
    }
    objrdma_host_init(&host, &bound);
    snprintf(gateway->url, sizeof(gateway->url), "%s://%s",
             (gateway->params.certificate != NULL) ? "https" : "http", host.name);
    return true;
}

/* Plain S3 needs no RDMA, so only a wrong setting is a failure here. */
static bool find_mover(gateway_t *gateway)
{
    const gateway_params_t *params = &gateway->params;
    objrdma_mover_t *own = &gateway->own_mover;
    char line[OBJRDMA_MESSAGE_MAX + 64];

    if (params->companion != NULL) {
        gateway->mover = objrdma_server_mover(params->companion);
        own->networks = gateway->mover->networks;
        return true;
    }
    own->timer = objrdma_timer(NULL, NULL);
    own->timeout = params->timeout;
    if (objrdma_networks_parse(params->networks, &own->networks) != UCS_OK) {
        return false;
    }

    const ucs_status_t status =
        objrdma_mover_open(own, OBJRDMA_MOVER_THREADS, params->staging_size);
    if (status == UCS_OK) {
        gateway->mover = own;
    } else if (status != UCS_ERR_INVALID_PARAM) {
        snprintf(line, sizeof(line), "tokens will be declined: %s", ucp_objrdma_last_error());
        params->log(line);
    }
    return status != UCS_ERR_INVALID_PARAM;
}

bool gateway_may_dial(const gateway_t *gateway, const uint8_t host[16])
{
    return objrdma_networks_allow(&gateway->own_mover.networks, host);
}

static void *ward(void *arg)
{
    gateway_t *gateway = arg;
    eventfd_t rings;

    while (!gateway->is_stopping) {
        eventfd_read(gateway->warden_fd, &rings);
    }
    MHD_quiesce_daemon(gateway->daemon);
    shutdown(gateway->listener, SHUT_RDWR); /* the daemon may look at it until it has stopped */
    while (!gateway->is_aborting && (gateway->metrics.running > 0)) {
        eventfd_read(gateway->warden_fd, &rings);
    }

    /* It shuts every connection down, which is what ends a transfer, and waits for the threads. */
    MHD_stop_daemon(gateway->daemon);
    gateway->has_ended = true;
    eventfd_write(gateway->ended_fd, 1);
    return NULL;
}

static bool start_threads(gateway_t *gateway)
{
    gateway->hipobj = hipobj_server_create(gateway, gateway->params.hipobj);
    if ((gateway->hipobj == NULL) || !gateway_http_start(gateway)) {
        return false;
    }
    errno = pthread_create(&gateway->warden, NULL, ward, gateway);
    gateway->has_warden = errno == 0;
    if (!gateway->has_warden) {
        objrdma_set_error("cannot start a thread: %m");
        MHD_quiesce_daemon(gateway->daemon);
        MHD_stop_daemon(gateway->daemon);
    }
    return gateway->has_warden;
}

static bool start(gateway_t *gateway)
{
    sigset_t all, before;

    gateway->warden_fd = eventfd(0, EFD_CLOEXEC);
    gateway->ended_fd = eventfd(0, EFD_CLOEXEC);
    if ((gateway->warden_fd < 0) || (gateway->ended_fd < 0)) {
        objrdma_set_error("cannot set up the gateway: %m");
        return false;
    }
    if (!listen_on(gateway) || !find_mover(gateway)) {
        return false;
    }
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    const bool has_started = start_threads(gateway);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

gateway_t *gateway_create(const gateway_params_t *params)
{
    gateway_t *gateway = calloc(1, sizeof(*gateway));

    if (gateway == NULL) {
        objrdma_set_error("no memory for a gateway");
        return NULL;
    }
    gateway->params = *params;
    gateway->listener = -1;
    gateway->next_request_id = s3_date_now();
    if (!start(gateway)) {
        gateway_destroy(gateway);
        return NULL;
    }
    return gateway;
}

const char *gateway_url(const gateway_t *gateway)
{
    return gateway->url;
}

void gateway_run(gateway_t *gateway)
{
    while (!gateway->has_ended) {
        struct pollfd descriptors[1 + OBJRDMA_MOVER_FDS] = {{gateway->ended_fd, POLLIN, 0}};

        if (gateway->mover == NULL) {
            objrdma_sleep(descriptors, 1, OBJRDMA_NEVER);
        } else if (objrdma_mover_progress(gateway->mover) == 0) {
            const double seconds = objrdma_mover_arm(gateway->mover, &descriptors[1]);

            objrdma_sleep(descriptors, 1 + OBJRDMA_MOVER_FDS, seconds);
        }
    }
}

void gateway_stop(gateway_t *gateway, uint64_t flags)
{
    const int saved_errno = errno;

    if (flags & UCP_OBJRDMA_STOP_FLAG_NOW) {
        gateway->is_aborting = true;
    }
    gateway->is_stopping = true;
    eventfd_write(gateway->warden_fd, 1);
    errno = saved_errno;
}

void gateway_destroy(gateway_t *gateway)
{
    const int descriptors[] = {gateway->listener, gateway->warden_fd, gateway->ended_fd};

    if (gateway->has_warden) {
        gateway_stop(gateway, UCP_OBJRDMA_STOP_FLAG_NOW);
        gateway_run(gateway);
        pthread_join(gateway->warden, NULL);
    }
    hipobj_server_destroy(gateway->hipobj);
    objrdma_mover_close(&gateway->own_mover);
    for (size_t i = 0; i < sizeof(descriptors) / sizeof(descriptors[0]); ++i) {
        if (descriptors[i] >= 0) {
            close(descriptors[i]);
        }
    }
    free(gateway);
}
