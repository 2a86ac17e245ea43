#include "serve/serve.h"

#include "base/signals.h"
#include "base/text.h"
#include "serve/s3.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A build without S3 never has a gateway, nor the calls on one. */
#ifdef HAVE_S3
#define WITH_S3(statement) statement
#else
#define WITH_S3(statement)
#endif

static _Atomic(ucp_objrdma_server_h) running_server;
static _Atomic(gateway_t *) running_gateway;

static void stop(int number)
{
    static atomic_bool is_stopping;
    const uint64_t flags = atomic_exchange(&is_stopping, true) ? UCP_OBJRDMA_STOP_FLAG_NOW : 0;
    ucp_objrdma_server_h server = running_server;
    gateway_t *gateway = running_gateway;

    (void)number;
    if (server != NULL) {
        ucp_objrdma_server_stop(server, flags);
    }
    if (gateway != NULL) {
        WITH_S3(gateway_stop(gateway, flags));
    }
}

static void log_request(const ucp_objrdma_served_t *served, void *arg)
{
    const serve_arguments_t *arguments = arg;
    const char *via = via_name(served->via);
    const bool has_failed = served->outcome != UCP_OBJRDMA_OUTCOME_DONE;

    /* The names come last, so that no key can pose as another field. */
    if (has_failed || arguments->is_verbose) {
        report("%s %s: %s%s%s, %" PRIu64 " bytes%s%s in %.3f s: %s/%s", served->client,
               served->operation, ucp_objrdma_outcome_name(served->outcome), has_failed ? ": " : "",
               served->message, served->bytes, (via != NULL) ? " via " : "",
               (via != NULL) ? via : "", served->seconds, served->bucket, served->key);
    }
}

static void announce(const char *directory, const char *scheme, const char *address)
{
    fputs("objrdma: serving ", stdout);
    text_write(stdout, directory);
    printf(" on %s%s\n", scheme, address);
}

/* Either may be NULL. */
static exit_code_t run(ucp_objrdma_server_h server, gateway_t *gateway, const char *directory)
{
    exit_code_t code = EXIT_DONE;

    running_server = server;
    running_gateway = gateway;
    signal(SIGHUP, SIG_IGN);
    on_stop_signals(stop);
    signal(SIGPIPE, SIG_IGN); /* a log reader that left must not end the server */

    if (gateway != NULL) {
        WITH_S3(announce(directory, "", gateway_url(gateway)));
    }
    if (server != NULL) {
        announce(directory, "ucx://", ucp_objrdma_server_address(server));
    }
    fflush(stdout);

    if ((server != NULL) && (ucp_objrdma_server_run(server) != UCS_OK)) {
        code = report_failure(EXIT_FAILED, "%s", ucp_objrdma_last_error());
    } else if (gateway != NULL) {
        WITH_S3(gateway_run(gateway));
    }
    running_server = NULL;
    running_gateway = NULL;
    return code;
}

static ucs_status_t start_server(serve_arguments_t *arguments, const credentials_t *credentials,
                                 store_t *store, ucp_objrdma_server_h *server_p)
{
    const ucp_objrdma_storage_t storage = store_callbacks(store);
    const ucp_objrdma_server_params_t params = {
        .field_mask = UCP_OBJRDMA_SERVER_FIELD_LISTEN | UCP_OBJRDMA_SERVER_FIELD_STORAGE |
                      UCP_OBJRDMA_SERVER_FIELD_FLAGS | UCP_OBJRDMA_SERVER_FIELD_SERVED |
                      UCP_OBJRDMA_SERVER_FIELD_TIMEOUT | UCP_OBJRDMA_SERVER_FIELD_NETWORKS |
                      ((arguments->staging_size > 0) ? UCP_OBJRDMA_SERVER_FIELD_STAGING_SIZE : 0) |
                      (arguments->is_anonymous ? 0 : UCP_OBJRDMA_SERVER_FIELD_CREDENTIALS),
        .listen = arguments->listen,
        .storage = &storage,
        .access_key = credentials->access_key,
        .secret_key = credentials->secret_key,
        .flags = (arguments->is_read_only ? UCP_OBJRDMA_SERVER_FLAG_READ_ONLY : 0) |
                 (arguments->is_anonymous ? UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS : 0),
        .staging_size = arguments->staging_size,
        .timeout = arguments->timeout,
        .served = log_request,
        .served_arg = arguments,
        .networks = arguments->networks};

    return ucp_objrdma_server_create(&params, server_p);
}

static exit_code_t serve_store(serve_arguments_t *arguments, const credentials_t *credentials,
                               store_t *store)
{
    ucp_objrdma_server_h server = NULL;
    gateway_t *gateway = NULL;
    exit_code_t code = EXIT_FAILED;

    if ((arguments->listen != NULL) &&
        (start_server(arguments, credentials, store, &server) != UCS_OK)) {
        return report_failure(EXIT_FAILED, "%s", ucp_objrdma_last_error());
    }
    if (arguments->s3 != NULL) {
        gateway = serve_s3_start(arguments, credentials, store, server);
    }
    if ((arguments->s3 == NULL) || (gateway != NULL)) {
        code = run(server, gateway, arguments->directory);
    }
    if (gateway != NULL) {
        WITH_S3(gateway_destroy(gateway));
    }
    if (server != NULL) {
        ucp_objrdma_server_destroy(server);
    }
    return code;
}

static exit_code_t serve(serve_arguments_t *arguments)
{
    credentials_t credentials = {0};

    if (!arguments->is_anonymous && !credentials_load(&credentials)) {
        return EXIT_FAILED;
    }
    if (!arguments->is_anonymous && !credentials_exist(&credentials)) {
        return report_failure(EXIT_USAGE,
                              "no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
                              "write ~/.aws/credentials, or pass --anonymous to serve anyone");
    }

    store_t *store = store_open(arguments->directory, arguments->is_read_only);
    if (store == NULL) {
        return EXIT_FAILED;
    }

    const exit_code_t code = serve_store(arguments, &credentials, store);
    store_close(store);
    return code;
}

exit_code_t serve_main(int argc, char **argv)
{
    serve_arguments_t arguments;

    serve_arguments_parse(argc, argv, &arguments);

    const exit_code_t code = serve(&arguments);
    free(arguments.listen);
    return code;
}
