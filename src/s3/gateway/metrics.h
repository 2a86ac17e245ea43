/* Counters, for Prometheus. */
#ifndef OBJRDMA_S3_GATEWAY_METRICS_H
#define OBJRDMA_S3_GATEWAY_METRICS_H

#include "s3/gateway/request.h"

#include <stdatomic.h>

#define GATEWAY_ROUTES_MAX     32
#define GATEWAY_STATUS_CLASSES 6

typedef struct {
    _Atomic uint64_t requests[GATEWAY_ROUTES_MAX][GATEWAY_STATUS_CLASSES];
    _Atomic uint64_t microseconds[GATEWAY_ROUTES_MAX];
    _Atomic uint64_t bytes[GATEWAY_PATH_COUNT][2]; /* by is_put */
    _Atomic uint64_t declined_tokens;
    _Atomic uint64_t surplus_connections;
    atomic_uint connections;
    atomic_uint running;
} gateway_metrics_t;

/* Counts a request that has ended, and writes its log line. */
void gateway_account(gateway_request_t *request);

#endif
