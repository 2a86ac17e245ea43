#include "bench/bench.h"

#include "base/signals.h"
#include "base/text.h"
#include "bench/objects.h"
#include "bench/rdmo.h"
#include "bench/samples.h"
#include "serve/own_server.h"

#include <string.h>

#define SIZES_MAX 32
#define BUCKET    "objrdma-bench"

enum {
    OPTION_SIZES = OPTION_FIRST_OWN,
    OPTION_SECONDS,
    OPTION_COUNT
};

typedef struct {
    bench_options_t options;
    uint64_t sizes[SIZES_MAX];
    unsigned size_count;
    location_t server;
} arguments_t;

static void parse_sizes(const struct argp_state *state, char *list, arguments_t *arguments)
{
    arguments->size_count = 0;
    for (const char *word; (word = strsep(&list, ",")) != NULL;) {
        uint64_t size;

        if (!text_to_size(word, &size) || (size > (1ull << 40))) {
            options_refuse(state, "'%s' is not a size such as 512, 64K or 1G, up to 1T", word);
        }
        if (arguments->size_count == SIZES_MAX) {
            options_refuse(state, "--sizes takes at most %d sizes", SIZES_MAX);
        }
        arguments->sizes[arguments->size_count++] = size;
    }
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    arguments_t *arguments = state->input;

    switch (key) {
    case OPTION_SIZES:
        parse_sizes(state, value, arguments);
        return 0;
    case OPTION_SECONDS:
        arguments->options.seconds = options_count(state, "--seconds", value, 3600);
        return 0;
    case OPTION_COUNT:
        arguments->options.count = options_count(state, "--count", value, 100000000);
        return 0;
    case 'j':
        arguments->options.jobs = options_count(state, "--jobs", value, BENCH_JOBS_MAX);
        return 0;
    case OPTION_JSON:
        arguments->options.is_json = true;
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num > 0) {
            options_refuse(state, "give at most one URL");
        }
        arguments->server = location_parse(state, value);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"sizes", OPTION_SIZES, "LIST", .doc = "The objects' sizes (default: 4K,64K,1M,16M)"},
    {"seconds", OPTION_SECONDS, "N", .doc = "Time for each operation and size (default: 1)"},
    {"count", OPTION_COUNT, "N", .doc = "Objects for each operation and size, instead of a time"},
    {"jobs", 'j', "N", .doc = "Requests to keep in flight (default: 1)"},
    {"json", OPTION_JSON, .doc = "Print a line of JSON for each operation and size"},
    {0}};

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .args_doc = "[ucx://HOST:PORT[/BUCKET]]\nrdmo [OPTION...]",
    .doc = "Put and get objects, and report their rate, bandwidth and latency by size.\v"
           "It uses BUCKET, or else " BUCKET ", and removes its objects afterwards. With no URL it "
           "runs a server of its own in TMPDIR. A put's time includes the server's fsync. 'objrdma "
           "bench rdmo' measures append and scatter instead.\n\n"
           "Example:\n  objrdma bench --sizes 4K,1M --jobs 8 ucx://storage1/scratch",
    .children = session_options};

/* Takes the client. */
static exit_code_t run(const arguments_t *arguments, ucp_objrdma_client_h client,
                       const char *server)
{
    const location_t *named = &arguments->server;
    const bool has_bucket = (named->url != NULL) && (named->bucket[0] != '\0');
    location_t folder =
        location_make(server, has_bucket ? named->bucket : BUCKET, has_bucket ? named->key : "");
    exit_code_t code = EXIT_DONE;

    if (!arguments->options.is_json) {
        samples_print_heading();
    }
    for (unsigned i = 0; (i < arguments->size_count) && (code == EXIT_DONE) && !is_interrupted();
         ++i) {
        code = bench_objects(client, &folder, arguments->sizes[i], &arguments->options);
    }
    location_free(&folder);
    ucp_objrdma_client_destroy(client);
    return code;
}

static exit_code_t run_on_own_server(const arguments_t *arguments)
{
    own_server_t own;
    const char *failure = own_server_start(&own);
    ucp_objrdma_client_h client =
        (failure == NULL) ? session_create(own.address, &own.credentials) : NULL;
    const exit_code_t code =
        (client != NULL) ? run(arguments, client, own.address)
                         : report_failure(EXIT_FAILED, "%s",
                                          (failure != NULL) ? failure : ucp_objrdma_last_error());

    own_server_stop(&own);
    return code;
}

exit_code_t bench_main(int argc, char **argv)
{
    arguments_t arguments = {.options = {.jobs = 1, .seconds = 1},
                             .sizes = {4 << 10, 64 << 10, 1 << 20, 16 << 20},
                             .size_count = 4};

    if ((argc > 1) && (strcmp(argv[1], "rdmo") == 0)) {
        argv[1] = "objrdma bench rdmo";
        return bench_rdmo_main(argc - 1, argv + 1);
    }
    options_parse(&parser, argc, argv, &arguments);
    interrupts_defer();
    if (arguments.server.url == NULL) {
        return run_on_own_server(&arguments);
    }

    ucp_objrdma_client_h client = session_open(arguments.server.server);
    const exit_code_t code =
        (client != NULL) ? run(&arguments, client, arguments.server.server) : EXIT_FAILED;
    location_free(&arguments.server);
    return code;
}
