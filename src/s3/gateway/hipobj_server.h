/* The gateway's side of hipobj-rc-v2. Every call but the last is safe across threads. */
#ifndef OBJRDMA_S3_HIPOBJ_SERVER_H
#define OBJRDMA_S3_HIPOBJ_SERVER_H

#include "s3/gateway/request.h"

#define HIPOBJ_DEFAULT_SESSIONS      256
#define HIPOBJ_DEFAULT_STAGING_SIZE  ((size_t)1 << 30)
#define HIPOBJ_DEFAULT_READY_SECONDS 10.0
#define HIPOBJ_DEFAULT_WRITE_SECONDS 30.0

typedef struct hipobj_server hipobj_server_t;

/* A 0 takes the default. */
typedef struct hipobj_server_params {
    unsigned max_sessions;
    size_t staging_size;  /* in all; the default is less under `ulimit -l` */
    double ready_seconds; /* from PREPARE to READY */
    double write_seconds; /* for each RDMA write to complete */
} hipobj_server_params_t;

typedef struct {
    unsigned sessions; /* now */
    size_t staging_bytes;
    uint64_t expired_sessions; /* so far */
} hipobj_server_stats_t;

/*
 * Also succeeds with no port that can pair by hand: then PREPARE is declined. `params` may be NULL.
 * On failure, see ucp_objrdma_last_error.
 */
hipobj_server_t *hipobj_server_create(gateway_t *gateway, const hipobj_server_params_t *params);

/* The routes, for a POST to wire.h's paths. READY sleeps until its transfer has ended. */
void hipobj_server_prepare(hipobj_server_t *server, gateway_request_t *request);
void hipobj_server_ready(hipobj_server_t *server, gateway_request_t *request);
void hipobj_server_cancel(hipobj_server_t *server, gateway_request_t *request);

hipobj_server_stats_t hipobj_server_stats(hipobj_server_t *server);

/* Once no route runs. It ends the sessions that are left. Takes NULL. */
void hipobj_server_destroy(hipobj_server_t *server);

#endif
