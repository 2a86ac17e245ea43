/* objrdma serve */
#include "subcommands.h"

#include "base/system.h"
#include "base/text.h"
#include "client/session.h"
#include "store/store.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    OPTION_LISTEN = OPTION_FIRST_OWN,
    OPTION_READ_ONLY,
    OPTION_ANONYMOUS
};

typedef struct {
    const char *directory;
    char *listen;
    bool is_read_only;
    bool is_anonymous;
    bool is_verbose;
} arguments_t;

static _Atomic(ucp_objrdma_server_h) running_server;

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    arguments_t *arguments = state->input;

    switch (key) {
    case OPTION_LISTEN:
        free(arguments->listen);
        arguments->listen = server_address_parse(state, value);
        return 0;
    case OPTION_READ_ONLY:
        arguments->is_read_only = true;
        return 0;
    case OPTION_ANONYMOUS:
        arguments->is_anonymous = true;
        return 0;
    case 'v':
        arguments->is_verbose = true;
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num > 0) {
            options_refuse(state, "give one directory");
        }
        arguments->directory = value;
        return 0;
    case ARGP_KEY_NO_ARGS:
        options_refuse(state, "no directory given");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"listen", OPTION_LISTEN, "HOST:PORT",
     .doc = "Port 0 takes a free one (default: 0.0.0.0:" DEFAULT_PORT
            ", but 127.0.0.1 with --anonymous)"},
    {"read-only", OPTION_READ_ONLY, .doc = "Refuse puts and deletes, and never write to DIR"},
    {"anonymous", OPTION_ANONYMOUS, .doc = "Serve anyone, with no credentials"},
    {"verbose", 'v', .doc = "Log every request, not only those that fail"},
    {0}};

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .args_doc = "DIR",
    .doc = "Serve the files DIR/bucket/key as objects.\v"
           "Clients must hold the same AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the same "
           "profile of ~/.aws/credentials. SIGTERM lets running transfers end; a second one aborts "
           "them.\n\n"
           "Example:\n  objrdma serve --listen 10.1.0.5:" DEFAULT_PORT " /srv/objects"};

static void stop(int number)
{
    static atomic_bool is_stopping;
    ucp_objrdma_server_h server = running_server;

    (void)number;
    if (server != NULL) {
        ucp_objrdma_server_stop(
            server, atomic_exchange(&is_stopping, true) ? UCP_OBJRDMA_STOP_FLAG_NOW : 0);
    }
}

static void log_request(const ucp_objrdma_served_t *served, void *arg)
{
    const arguments_t *arguments = arg;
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

static exit_code_t run(ucp_objrdma_server_h server, const char *directory)
{
    running_server = server;
    signal(SIGHUP, SIG_IGN);
    on_stop_signals(stop);
    signal(SIGPIPE, SIG_IGN); /* a log reader that left must not end the server */

    fputs("objrdma: serving ", stdout);
    text_write(stdout, directory);
    printf(" on ucx://%s\n", ucp_objrdma_server_address(server));
    fflush(stdout);

    const ucs_status_t status = ucp_objrdma_server_run(server);
    running_server = NULL;
    return (status == UCS_OK) ? EXIT_DONE
                              : report_failure(EXIT_FAILED, "%s", ucp_objrdma_last_error());
}

static exit_code_t serve_store(arguments_t *arguments, const credentials_t *credentials,
                               store_t *store)
{
    const ucp_objrdma_storage_t storage = store_callbacks(store);
    const ucp_objrdma_server_params_t params = {
        .field_mask = UCP_OBJRDMA_SERVER_FIELD_LISTEN | UCP_OBJRDMA_SERVER_FIELD_STORAGE |
                      UCP_OBJRDMA_SERVER_FIELD_FLAGS | UCP_OBJRDMA_SERVER_FIELD_SERVED |
                      (arguments->is_anonymous ? 0 : UCP_OBJRDMA_SERVER_FIELD_CREDENTIALS),
        .listen = (arguments->listen != NULL) ? arguments->listen
                  : arguments->is_anonymous   ? "127.0.0.1:" DEFAULT_PORT
                                              : "0.0.0.0:" DEFAULT_PORT,
        .storage = &storage,
        .access_key = credentials->access_key,
        .secret_key = credentials->secret_key,
        .flags = (arguments->is_read_only ? UCP_OBJRDMA_SERVER_FLAG_READ_ONLY : 0) |
                 (arguments->is_anonymous ? UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS : 0),
        .served = log_request,
        .served_arg = arguments};
    ucp_objrdma_server_h server;

    if (ucp_objrdma_server_create(&params, &server) != UCS_OK) {
        return report_failure(EXIT_FAILED, "%s", ucp_objrdma_last_error());
    }

    const exit_code_t code = run(server, arguments->directory);
    ucp_objrdma_server_destroy(server);
    return code;
}

static exit_code_t serve(arguments_t *arguments)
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
    arguments_t arguments = {0};

    options_parse(&parser, argc, argv, &arguments);

    const exit_code_t code = serve(&arguments);
    free(arguments.listen);
    return code;
}
