/*
 * A request and its reply, as a route sees them. Each connection has a thread, so a route may
 * block. It runs once the request has been authenticated and its body has arrived.
 */
#ifndef OBJRDMA_S3_GATEWAY_REQUEST_H
#define OBJRDMA_S3_GATEWAY_REQUEST_H

#include "s3/gateway/gateway.h"
#include "s3/gateway/target.h"

typedef struct gateway_request gateway_request_t;

/* How a payload travelled. */
typedef enum {
    GATEWAY_PATH_HTTP,
    GATEWAY_PATH_RC,
    GATEWAY_PATH_DC,
    GATEWAY_PATH_HIPOBJ,
    GATEWAY_PATH_COUNT
} gateway_path_t;

const s3_fields_t *gateway_headers(const gateway_request_t *request);

/* Any letter case finds it. The value has no spaces around it. NULL if it is missing. */
const char *gateway_header(const gateway_request_t *request, const char *name);

/* The access key that signed the request, with all its x-amz-* headers; "" if anyone is served. */
const char *gateway_identity(const gateway_request_t *request);

/* A route that fills this is answered with S3's XML error, and the reply's headers so far. */
gateway_error_t *gateway_error_of(gateway_request_t *request);

/* Else the reply is 200 with no body, unless this says otherwise. */
void gateway_reply_status(gateway_request_t *request, unsigned status);

s3_fields_t *gateway_reply_headers(gateway_request_t *request);

/* Takes the header's name, and then its value as printf does. */
#define gateway_reply_header(request, ...)                                                         \
    s3_fields_printf(gateway_reply_headers(request), __VA_ARGS__)

/* To poll for POLLRDHUP, which comes when the client leaves or the gateway aborts. */
int gateway_client_fd(const gateway_request_t *request);

/* Counts payload for the log line and the metrics. */
void gateway_count_bytes(gateway_request_t *request, gateway_path_t path, bool is_put,
                         uint64_t bytes);

/* The names that the log line ends with, where they are not those of the URL. They are copied. */
void gateway_log_names(gateway_request_t *request, const char *bucket, const char *key);

/* Whether the operator lets the gateway reach this GID or IPv6 address; IPv4 is mapped into it. */
bool gateway_may_dial(const gateway_t *gateway, const uint8_t host[16]);

#endif
