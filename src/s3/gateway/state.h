/* The gateway's state. What changes while it serves is atomic: requests share no lock. */
#ifndef OBJRDMA_S3_GATEWAY_STATE_H
#define OBJRDMA_S3_GATEWAY_STATE_H

#include "object/server/mover.h"
#include "s3/gateway/hipobj_server.h"
#include "s3/gateway/metrics.h"

#include <pthread.h>

#define GATEWAY_URL_MAX 96

struct gateway {
    gateway_params_t params;
    char url[GATEWAY_URL_MAX];
    int listener;
    struct MHD_Daemon *daemon;

    objrdma_mover_t *mover; /* the companion's, or the next; NULL without RDMA */
    objrdma_mover_t own_mover;
    hipobj_server_t *hipobj;
    gateway_metrics_t metrics;
    _Atomic uint64_t next_request_id;

    /* The warden waits for the stop and ends the daemon, while another thread drives the mover. */
    pthread_t warden;
    bool has_warden;
    int warden_fd;
    int ended_fd;
    atomic_bool is_stopping;
    atomic_bool is_aborting;
    atomic_bool has_ended;
};

/* http.c. Starts the daemon on the listener. On failure, see ucp_objrdma_last_error. */
bool gateway_http_start(gateway_t *gateway);

#endif
