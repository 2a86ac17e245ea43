/* libmicrohttpd's callbacks. Each connection has a thread, which runs its requests and may block.
 */
#include "s3/gateway/exchange.h"

#include "object/host.h"
#include "s3/common/words.h"

#include <microhttpd.h>
#include <stdio.h>
#include <sys/eventfd.h>

/* Half of it is the buffer through which a body is read. */
#define CONNECTION_MEMORY ((size_t)256 << 10)

/* Connections past the limit that are told so. Any more are closed at once. */
#define SURPLUS_CONNECTIONS 64
#define SURPLUS_SECONDS     5u

/* A client that is cut off while it sends may never see the answer, so so much is read in vain. */
#define IGNORED_BYTES_MAX ((uint64_t)64 << 20)

#define TLS_VERSIONS "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

static void on_connection(void *arg, struct MHD_Connection *connection, void **is_surplus_p,
                          enum MHD_ConnectionNotificationCode event)
{
    gateway_t *gateway = arg;
    gateway_metrics_t *metrics = &gateway->metrics;

    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        metrics->connections -= *is_surplus_p == NULL;
    } else if (metrics->connections < gateway->params.max_connections) {
        ++metrics->connections; /* only the listening thread raises it */
    } else {
        *is_surplus_p = gateway;
        ++metrics->surplus_connections;
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, SURPLUS_SECONDS);
    }
}

int gateway_client_fd(const gateway_request_t *request)
{
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

/* Only this callback sees the URI as it was signed. */
static void *on_uri(void *gateway, const char *uri, struct MHD_Connection *connection)
{
    gateway_request_t *request =
        gateway_request_create(gateway, connection, (uri != NULL) ? uri : "");
    const struct sockaddr *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    struct sockaddr_storage address = {0};
    objrdma_host_t client;

    if (request != NULL) {
        memcpy(&address, peer,
               (peer->sa_family == AF_INET6) ? sizeof(struct sockaddr_in6)
                                             : sizeof(struct sockaddr_in));
        objrdma_host_init(&client, &address);
        snprintf(request->client, sizeof(request->client), "%s", client.name);
    }
    return request;
}

static enum MHD_Result add_header(void *headers, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    size_t length = (value != NULL) ? strlen(value) : 0;

    (void)kind;
    while ((length > 0) && ((value[length - 1] == ' ') || (value[length - 1] == '\t'))) {
        --length;
    }
    s3_fields_printf(headers, name, "%.*s", (int)length, (value != NULL) ? value : "");
    return MHD_YES;
}

static bool admit(gateway_request_t *request)
{
    const gateway_t *gateway = request->gateway;
    struct MHD_Connection *connection = request->connection;

    if (gateway->is_stopping) {
        return gateway_fail(&request->error, GATEWAY_KIND(503, "ServiceUnavailable"),
                            "the gateway is shutting down");
    }
    if (MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context) {
        return gateway_fail(&request->error, GATEWAY_SLOW_DOWN,
                            "the gateway is at its limit of %u connections",
                            gateway->params.max_connections);
    }
    if (MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
        GATEWAY_HEADERS_MAX) {
        return gateway_fail(&request->error, GATEWAY_KIND(400, "RequestHeaderSectionTooLarge"),
                            "the request's line and headers have more than %d bytes",
                            GATEWAY_HEADERS_MAX);
    }
    return true;
}

/* libmicrohttpd goes by the first, which may cut the body short. */
static bool has_rival(const s3_fields_t *headers, const char *name)
{
    const char *first = s3_fields_header(headers, name);

    for (size_t i = 0; i < headers->count; ++i) {
        if (s3_is_word(headers->items[i].name, name) &&
            !s3_is_word(headers->items[i].value, first)) {
            return true;
        }
    }
    return false;
}

static bool read_headers(gateway_request_t *request)
{
    gateway_body_t *body = &request->body;

    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, add_header, &request->headers);

    const char *coding = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND,
                                                     MHD_HTTP_HEADER_TRANSFER_ENCODING);
    if (coding != NULL) {
        body->size = UCP_OBJRDMA_SIZE_UNKNOWN;
    } else {
        s3_decimal_parse(gateway_header(request, "content-length"), &body->size);
    }
    body->is_there = body->size > 0;
    if (has_rival(&request->headers, "content-length") ||
        has_rival(&request->headers, "transfer-encoding")) {
        return gateway_fail(&request->error, GATEWAY_KIND(400, "BadRequest"),
                            "the request has two different Content-Length or Transfer-Encoding");
    }
    if ((coding != NULL) && !s3_is_word(coding, "chunked")) {
        return gateway_fail(&request->error, GATEWAY_NOT_IMPLEMENTED,
                            "the only Transfer-Encoding is chunked");
    }
    return !request->headers.failed || gateway_fail_for_memory(&request->error);
}

/* Of a refused request's body. Beside a token, the length may be that of the window. */
static bool is_worth_awaiting(const gateway_request_t *request, uint64_t size)
{
    return !s3_is_word(gateway_header(request, "expect"), "100-continue") &&
           ((size == UCP_OBJRDMA_SIZE_UNKNOWN) ||
            ((size <= IGNORED_BYTES_MAX) && !gateway_has_token(request)));
}

/* Returns false if the request is to be refused at once, which also closes the connection. */
static bool begin(gateway_request_t *request, const char *method)
{
    request->has_begun = true;
    ++request->gateway->metrics.running;
    snprintf(request->method, sizeof(request->method), "%s", method);
    if (!admit(request) || !read_headers(request)) {
        return false;
    }

    const uint64_t size = request->body.size;
    gateway_request_begin(request);
    return !gateway_failed(&request->error) || (size == 0) || is_worth_awaiting(request, size);
}

/* libmicrohttpd takes no answer in the middle of a body. */
static bool take_body(gateway_request_t *request, const char *data, size_t length)
{
    if (!gateway_failed(&request->error) && gateway_body_feed(request, data, length)) {
        return true;
    }

    /* A client whose put failed on the way, as on a full disk, gets to hear why. */
    const bool has_started = request->bytes > 0;
    gateway_writer_close(request->writer);
    request->writer = NULL;
    request->ignored_bytes += length;
    return has_started || (request->ignored_bytes <= IGNORED_BYTES_MAX);
}

static enum MHD_Result on_request(void *gateway, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *data,
                                  size_t *length_p, void **request_p)
{
    gateway_request_t *request = *request_p;
    bool goes_on;

    (void)gateway, (void)connection, (void)url, (void)version;
    if (request == NULL) {
        return MHD_NO;
    }
    if (!request->has_begun) {
        goes_on = begin(request, method) || gateway_reply_send(request);
    } else if (*length_p > 0) {
        goes_on = take_body(request, data, *length_p);
        *length_p = 0;
    } else {
        gateway_request_run(request);
        goes_on = gateway_reply_send(request);
    }
    return goes_on ? MHD_YES : MHD_NO;
}

static void note_end(gateway_request_t *request, enum MHD_RequestTerminationCode how)
{
    if (how == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED) {
        gateway_set_error(&request->error, GATEWAY_KIND(408, "RequestTimeout"),
                          "the client was silent for %u s", request->gateway->params.timeout);
    } else if (!request->has_begun) {
        gateway_set_error(&request->error, GATEWAY_KIND(400, "BadRequest"),
                          "the headers are cut short, too long or not HTTP");
    } else if (how != MHD_REQUEST_TERMINATED_COMPLETED_OK) {
        gateway_set_error(&request->error, GATEWAY_CLIENT_GONE, "the connection ended too early");
    }
}

static void on_end(void *arg, struct MHD_Connection *connection, void **request_p,
                   enum MHD_RequestTerminationCode how)
{
    gateway_t *gateway = arg;
    gateway_request_t *request = *request_p;

    (void)connection;
    if (request == NULL) {
        return;
    }

    const bool has_begun = request->has_begun;
    note_end(request, how);
    gateway_account(request);
    gateway_request_destroy(request);
    *request_p = NULL;
    if (has_begun && (--gateway->metrics.running == 0) && gateway->is_stopping) {
        eventfd_write(gateway->warden_fd, 1);
    }
}

/* The message is the calling thread's own, so only those of a failed start are ever read. */
__attribute__((format(printf, 2, 0))) static void on_message(void *unused, const char *format,
                                                             va_list arguments)
{
    char text[256];

    (void)unused;
    vsnprintf(text, sizeof(text), format, arguments);
    objrdma_set_error("cannot start the HTTP server: %.*s", (int)strcspn(text, "\n"), text);
}

bool gateway_http_start(gateway_t *gateway)
{
    const gateway_params_t *params = &gateway->params;
    const bool has_tls = params->certificate != NULL;
    const struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, gateway->listener, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, params->max_connections + SURPLUS_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, params->timeout, NULL},
        {has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)params->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)params->private_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_VERSIONS},
        {MHD_OPTION_END, 0, NULL}};

    objrdma_set_error("cannot start the HTTP server");
    gateway->daemon =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                             MHD_USE_ITC | MHD_USE_ERROR_LOG | (has_tls ? MHD_USE_TLS : 0),
                         0, NULL, NULL, on_request, gateway, MHD_OPTION_EXTERNAL_LOGGER, on_message,
                         NULL, MHD_OPTION_URI_LOG_CALLBACK, on_uri, gateway,
                         MHD_OPTION_NOTIFY_COMPLETED, on_end, gateway, MHD_OPTION_NOTIFY_CONNECTION,
                         on_connection, gateway, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if ((gateway->daemon == NULL) && has_tls) {
        objrdma_set_error("cannot start TLS; check that the certificate and its key are PEM files "
                          "that belong together, and that the key has no password");
    }
    return gateway->daemon != NULL;
}
