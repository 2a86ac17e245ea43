#include "rdmo/rdmo.h"

#include "base/signals.h"
#include "base/text.h"
#include "rdmo/secret.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#define FIELD(name)    UCP_OBJRDMA_RDMO_WORKER_FIELD_##name
#define DEFAULT_LISTEN "0.0.0.0:18610"

enum {
    OPTION_LISTEN = OPTION_FIRST_OWN,
    OPTION_SECRET_FILE,
    OPTION_AM_ID,
    OPTION_MAX_CLIENTS,
    OPTION_MAX_QUEUES,
    OPTION_MAX_PAYLOAD
};

typedef struct {
    ucp_objrdma_rdmo_worker_params_t params;
    const char *secret_file;
} arguments_t;

static _Atomic(ucp_objrdma_rdmo_worker_h) running_worker;

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    arguments_t *arguments = state->input;
    ucp_objrdma_rdmo_worker_params_t *params = &arguments->params;
    uint64_t size;

    switch (key) {
    case OPTION_LISTEN:
        params->listen = value;
        return 0;
    case OPTION_SECRET_FILE:
        arguments->secret_file = value;
        return 0;
    case OPTION_AM_ID:
        params->am_id =
            (strcmp(value, "0") == 0) ? 0 : options_count(state, "--am-id", value, UINT16_MAX - 1);
        return 0;
    case OPTION_MAX_CLIENTS:
        params->field_mask |= FIELD(MAX_CLIENTS);
        params->max_clients = options_count(state, "--max-clients", value, 4096);
        return 0;
    case OPTION_MAX_QUEUES:
        params->field_mask |= FIELD(MAX_QUEUES);
        params->max_queues = options_count(state, "--max-queues", value, 16384);
        return 0;
    case OPTION_MAX_PAYLOAD:
        if (!text_to_size(value, &size) || (size < UCP_OBJRDMA_RDMO_EAGER_MAX) ||
            (size > (1 << 30))) {
            options_refuse(state, "'%s' is not a size from 8K to 1G", value);
        }
        params->field_mask |= FIELD(MAX_PAYLOAD);
        params->max_payload = size;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"listen", OPTION_LISTEN, "HOST:PORT",
     .doc = "Port 0 takes a free one (default: " DEFAULT_LISTEN ")"},
    {"secret-file", OPTION_SECRET_FILE, "FILE",
     .doc = "Its first line is the secret (default: $" SECRET_VARIABLE ")"},
    {"am-id", OPTION_AM_ID, "N", .doc = "The active-message id of all parties (default: 0)"},
    {"max-clients", OPTION_MAX_CLIENTS, "N", .doc = "Owners of memory (default: 256)"},
    {"max-queues", OPTION_MAX_QUEUES, "N", .doc = "Queues of all clients (default: 1024)"},
    {"max-payload", OPTION_MAX_PAYLOAD, "SIZE",
     .doc = "The longest record or scatter (default: 16M)"},
    {0}};

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .doc = "Run an RDMO worker, which appends and scatters into its clients' memory by RDMA.\v"
           "Clients must hold the secret. They admit initiators themselves, with tickets. SIGTERM "
           "ends the worker.\n\n"
           "Example:\n  objrdma rdmo --listen 10.1.0.5:18610 --secret-file /etc/rdmo.secret"};

static void stop(int number)
{
    ucp_objrdma_rdmo_worker_h worker = running_worker;

    (void)number;
    if (worker != NULL) {
        ucp_objrdma_rdmo_worker_stop(worker);
    }
}

static void log_event(const char *peer, const char *event, void *unused)
{
    (void)unused;
    report("%s: %s", peer, event);
}

static exit_code_t run(const ucp_objrdma_rdmo_worker_params_t *params)
{
    ucp_objrdma_rdmo_worker_h worker;
    const ucs_status_t status = ucp_objrdma_rdmo_worker_create(params, &worker);

    if (status != UCS_OK) {
        return report_failure((status == UCS_ERR_INVALID_ADDR) ? EXIT_USAGE : EXIT_FAILED, "%s",
                              ucp_objrdma_last_error());
    }
    running_worker = worker;
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN); /* a log reader that left must not end the worker */
    on_stop_signals(stop);
    printf("objrdma: RDMO worker on %s\n", ucp_objrdma_rdmo_worker_address(worker));
    fflush(stdout);

    ucp_objrdma_rdmo_worker_run(worker);
    running_worker = NULL;
    ucp_objrdma_rdmo_worker_destroy(worker);
    return EXIT_DONE;
}

exit_code_t rdmo_main(int argc, char **argv)
{
    secret_t secret;
    arguments_t arguments = {
        .params = {.field_mask = FIELD(LISTEN) | FIELD(SECRET) | FIELD(AM_ID) | FIELD(LOGGER),
                   .listen = DEFAULT_LISTEN,
                   .secret = secret.text,
                   .logger = log_event}};

    options_parse(&parser, argc, argv, &arguments);

    const exit_code_t code = secret_load(arguments.secret_file, &secret);
    return (code == EXIT_DONE) ? run(&arguments.params) : code;
}
