/* The log line and the counters. Neither holds a token or a signature. */
#include "s3/gateway/exchange.h"

#include <inttypes.h>

static const char *const path_names[GATEWAY_PATH_COUNT] = {[GATEWAY_PATH_HTTP] = "http",
                                                           [GATEWAY_PATH_RC] = "rc",
                                                           [GATEWAY_PATH_DC] = "dc",
                                                           [GATEWAY_PATH_HIPOBJ] = "hipobj"};

void gateway_count_bytes(gateway_request_t *request, gateway_path_t path, bool is_put,
                         uint64_t bytes)
{
    request->path = path;
    request->bytes += bytes;
    request->gateway->metrics.bytes[path][is_put] += bytes;
}

/* What a client chose comes last, so that it cannot pose as another field. */
static void log_request(const gateway_request_t *request, unsigned status, double seconds)
{
    const gateway_error_t *note =
        gateway_failed(&request->error) ? &request->error : &request->decline;
    const gateway_target_t *target = &request->target;
    s3_text_t line = {0};

    s3_text_printf(&line, "%s %016" PRIX64 " %s: %u, %" PRIu64 " bytes via %s in %.3f s",
                   request->client, request->id, request->route->name, status, request->bytes,
                   path_names[request->path], seconds);
    if (gateway_failed(note)) {
        s3_text_printf(&line, ", %s (%s)", (note == &request->error) ? note->kind.code : "declined",
                       note->message);
    }
    if (request->names != NULL) {
        s3_text_printf(&line, ": %s", request->names);
    } else {
        s3_text_printf(&line, ": %s/%s", target->bucket, target->key);
    }
    request->gateway->params.log(s3_text_string(&line));
    s3_text_free(&line);
}

void gateway_account(gateway_request_t *request)
{
    gateway_metrics_t *metrics = &request->gateway->metrics;
    const size_t route = request->route - gateway_routes;
    const double seconds = objrdma_now() - request->started_at;
    const unsigned status =
        gateway_failed(&request->error) ? request->error.kind.status : request->reply.status;

    ++metrics->requests[route][(status / 100) % GATEWAY_STATUS_CLASSES];
    metrics->microseconds[route] += (uint64_t)(seconds * 1e6);
    log_request(request, status, seconds);
}

static void introduce(s3_text_t *text, const char *name, const char *type, const char *help)
{
    s3_text_printf(text, "# HELP objrdma_s3_%s %s\n# TYPE objrdma_s3_%s %s\n", name, help, name,
                   type);
}

static void add_number(s3_text_t *text, const char *name, const char *type, const char *help,
                       uint64_t value)
{
    introduce(text, name, type, help);
    s3_text_printf(text, "objrdma_s3_%s %" PRIu64 "\n", name, value);
}

static void add_requests(s3_text_t *text, const gateway_metrics_t *metrics)
{
    introduce(text, "requests_total", "counter", "Requests that have ended.");
    for (size_t i = 0; i < gateway_route_count; ++i) {
        for (unsigned hundreds = 2; hundreds < GATEWAY_STATUS_CLASSES; ++hundreds) {
            s3_text_printf(
                text, "objrdma_s3_requests_total{call=\"%s\",status=\"%uxx\"} %" PRIu64 "\n",
                gateway_routes[i].name, hundreds, (uint64_t)metrics->requests[i][hundreds]);
        }
    }
    introduce(text, "request_seconds_total", "counter", "The time that those took.");
    for (size_t i = 0; i < gateway_route_count; ++i) {
        const uint64_t time = metrics->microseconds[i];

        s3_text_printf(text,
                       "objrdma_s3_request_seconds_total{call=\"%s\"} %" PRIu64 ".%06" PRIu64 "\n",
                       gateway_routes[i].name, time / 1000000, time % 1000000);
    }
}

static void add_bytes(s3_text_t *text, const gateway_metrics_t *metrics)
{
    introduce(text, "bytes_total", "counter", "Payload, by the path that it took.");
    for (unsigned path = 0; path < GATEWAY_PATH_COUNT; ++path) {
        for (unsigned is_put = 0; is_put < 2; ++is_put) {
            s3_text_printf(
                text, "objrdma_s3_bytes_total{path=\"%s\",direction=\"%s\"} %" PRIu64 "\n",
                path_names[path], is_put ? "put" : "get", (uint64_t)metrics->bytes[path][is_put]);
        }
    }
}

void gateway_get_metrics(gateway_request_t *request)
{
    const gateway_metrics_t *metrics = &request->gateway->metrics;
    const hipobj_server_stats_t hipobj = hipobj_server_stats(request->gateway->hipobj);
    s3_text_t *text = &request->reply.text;

    request->reply.type = "text/plain; version=0.0.4; charset=utf-8";
    add_bytes(text, metrics);
    add_requests(text, metrics);
    add_number(text, "running_requests", "gauge", "Requests in progress.", metrics->running);
    add_number(text, "connections", "gauge", "Open connections.", metrics->connections);
    add_number(text, "refused_connections_total", "counter", "Connections past the limit.",
               metrics->surplus_connections);
    add_number(text, "declined_tokens_total", "counter", "Tokens that could not be served.",
               metrics->declined_tokens);
    add_number(text, "hipobj_sessions", "gauge", "Sessions of hipobj-rc-v2.", hipobj.sessions);
    add_number(text, "hipobj_staging_bytes", "gauge", "The memory that they hold.",
               hipobj.staging_bytes);
    add_number(text, "hipobj_expired_sessions_total", "counter", "Sessions that got no READY.",
               hipobj.expired_sessions);
}
