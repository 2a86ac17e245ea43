/* The S3 gateway, as the command sees it. */
#ifndef OBJRDMA_S3_GATEWAY_H
#define OBJRDMA_S3_GATEWAY_H

#include "s3/gateway/storage.h"

#define GATEWAY_DEFAULT_CONNECTIONS 512

typedef struct gateway gateway_t;

/* The access key and its secret must outlive the gateway. */
typedef struct {
    const char *listen; /* "HOST:PORT" */
    gateway_storage_t storage;
    const char *access_key; /* NULL to serve anyone */
    const char *secret_key;
    const char *certificate; /* PEM text, with its key; NULL for plain HTTP */
    const char *private_key;
    bool is_read_only;
    unsigned max_connections;
    unsigned timeout;                          /* seconds, for a silent client */
    const struct hipobj_server_params *hipobj; /* NULL for its defaults */

    /* A ucx:// server whose data phase is shared, or NULL. Then the next two set one up. */
    ucp_objrdma_server_h companion;
    const size_t *staging_size; /* NULL for the default */
    const char *networks;       /* that may be dialled; NULL for any */

    /* Takes one line, which may hold a client's raw text. Any thread may call it. */
    void (*log)(const char *line);
} gateway_params_t;

/* Serves when it returns, but tokens wait for a run. On failure, see ucp_objrdma_last_error. */
gateway_t *gateway_create(const gateway_params_t *params);

/* Such as "http://192.0.2.1:9000". */
const char *gateway_url(const gateway_t *gateway);

/*
 * Drives the data phase until the gateway has been stopped and its requests have ended. A
 * companion's ucp_objrdma_server_run does that too, so call this after it, in the same thread.
 */
void gateway_run(gateway_t *gateway);

/* Takes ucp_objrdma_stop_flag bits. Safe in any thread or signal handler. */
void gateway_stop(gateway_t *gateway, uint64_t flags);

/* Aborts what still runs. Call it before the companion's end. */
void gateway_destroy(gateway_t *gateway);

#endif
