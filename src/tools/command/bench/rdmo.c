#include "bench/rdmo.h"

#include "base/json.h"
#include "base/random.h"
#include "base/signals.h"
#include "base/text.h"
#include "bench/contenders.h"
#include "bench/samples.h"
#include "object/timer.h"
#include "rdmo/secret.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_RECORD (512 << 10)
#define LARGEST_PASS   (1 << 30)

/* On an adapter a pass is over in a millisecond, and a few of them would measure the scheduler. */
#define LEAST_PASSES  5
#define LEAST_SECONDS 2.0

enum {
    OPTION_SIZE = OPTION_FIRST_OWN,
    OPTION_COUNT,
    OPTION_PASSES,
    OPTION_WORKER
};

typedef enum {
    APPEND,
    SCATTER,
    OPERATIONS
} operation_kind_t;

typedef enum {
    PLAIN,
    RDMO,
    RDMO_UNBATCHED,
    WAYS
} way_t;

typedef struct {
    workload_t work;
    unsigned passes; /* 0 until it is known */
    const char *worker;
    bool is_json;
    with_rdmo_t *rdmo;
    with_rma_t *rma;
    samples_t times[OPERATIONS][WAYS];
} bench_t;

static const char *const operation_names[OPERATIONS] = {"append", "scatter"};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    bench_t *bench = state->input;
    workload_t *work = &bench->work;
    uint64_t size;

    switch (key) {
    case OPTION_SIZE:
        if (!text_to_size(value, &size) || (size == 0) || (size > LARGEST_RECORD)) {
            options_refuse(state, "'%s' is not a size from 1 to 512K", value);
        }
        work->size = size;
        return 0;
    case OPTION_COUNT:
        work->count = options_count(state, "--count", value, 1 << 20) + SCATTER_PIECES - 1;
        work->count -= work->count % SCATTER_PIECES;
        return 0;
    case OPTION_PASSES:
        bench->passes = options_count(state, "--passes", value, 100000);
        return 0;
    case OPTION_WORKER:
        bench->worker = value;
        return 0;
    case OPTION_JSON:
        bench->is_json = true;
        return 0;
    case ARGP_KEY_END:
        if (work->count * work->size > LARGEST_PASS) {
            options_refuse(state, "--count times --size is over 1G");
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"size", OPTION_SIZE, "SIZE", .doc = "Of a record, and of a scatter's piece (default: 64)"},
    {"count", OPTION_COUNT, "N", .doc = "Records in a pass, rounded up to 16s (default: 4096)"},
    {"passes", OPTION_PASSES, "N",
     .doc = "Report the median of so many (default: 5, or as many as take 2 s)"},
    {"worker", OPTION_WORKER, "HOST:PORT",
     .doc = "Use this 'objrdma rdmo', with $" SECRET_VARIABLE " (default: one in the target)"},
    {"json", OPTION_JSON, .doc = "Print one line of JSON"},
    {0}};

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .doc =
        "Compare RDMO's append with fetch-and-add plus put, and its scatter of 16 pieces with 16 "
        "puts.\v"
        "It starts its own targets, as threads. The contenders take turns. Each pass ends with a "
        "flush, and its bytes are checked. 'Unbatched' sends each request by itself.\n\n"
        "Example:\n  objrdma bench rdmo --json"};

static bool move(bench_t *bench, operation_kind_t operation, way_t way)
{
    if (way == PLAIN) {
        return (operation == APPEND) ? with_rma_append(bench->rma) : with_rma_scatter(bench->rma);
    }
    return (operation == APPEND) ? with_rdmo_append(bench->rdmo, way == RDMO)
                                 : with_rdmo_scatter(bench->rdmo, way == RDMO);
}

static bool has_arrived(const workload_t *work, operation_kind_t operation)
{
    const size_t total = work->count * work->size;

    if (operation == APPEND) {
        return (*work->pointer == (uintptr_t)work->records + total) &&
               (memcmp(work->records, work->source, total) == 0);
    }
    for (size_t i = 0; i < work->count; ++i) {
        if (memcmp(workload_place(work, i), work->source + i * work->size, work->size) != 0) {
            return false;
        }
    }
    return true;
}

static bool time_pass(bench_t *bench, operation_kind_t operation, way_t way, bool counts)
{
    const workload_t *work = &bench->work;
    double start;

    fill_with_noise(work->source, work->count * work->size);
    *work->pointer = (uintptr_t)work->records;
    start = objrdma_now();
    if (!move(bench, operation, way)) {
        return false;
    }
    if (counts) {
        samples_add(&bench->times[operation][way], objrdma_now() - start);
    }
    if (!has_arrived(work, operation)) {
        report("after the flush of %s %s, the target's memory is wrong",
               (way == PLAIN) ? "plain UCP's" : "RDMO's", operation_names[operation]);
        return false;
    }
    return true;
}

/* Pass 0 only connects, and lets the pools grow. */
static bool time_passes(bench_t *bench)
{
    const double end = objrdma_now() + LEAST_SECONDS;

    for (unsigned pass = 0; (bench->passes == 0) || (pass <= bench->passes); ++pass) {
        for (unsigned turn = 0; turn < OPERATIONS * WAYS; ++turn) {
            if (is_interrupted() ||
                !time_pass(bench, turn / WAYS, (turn + pass) % WAYS, pass > 0)) {
                return false;
            }
        }
        if ((bench->passes == 0) && (pass >= LEAST_PASSES) && (objrdma_now() >= end)) {
            bench->passes = pass;
        }
    }
    return true;
}

static void set_number(json_t *object, operation_kind_t operation, const char *name, double value)
{
    char *key = text_format("%s_%s", operation_names[operation], name);

    json_object_set_new(object, key, json_real(value));
    free(key);
}

static void print_results(bench_t *bench)
{
    const workload_t *work = &bench->work;
    const char *place = (bench->worker != NULL) ? "out-of-process" : "in-process";
    json_t *json = allocated(json_pack("{ss sI sI si si}", "worker", place, "size",
                                       (json_int_t)work->size, "count", (json_int_t)work->count,
                                       "pieces", SCATTER_PIECES, "passes", (int)bench->passes));

    if (!bench->is_json) {
        printf("%zu records of %s, worker %s, median of %u\n%-8s %12s %12s %8s %12s %8s\n",
               work->count, text_of_size((double)work->size).text, place, bench->passes, "",
               "plain UCP/s", "RDMO/s", "speedup", "unbatched/s", "speedup");
    }
    for (operation_kind_t operation = 0; operation < OPERATIONS; ++operation) {
        const double requests = (double)work->count / ((operation == APPEND) ? 1 : SCATTER_PIECES);
        const double plain = requests / samples_median(&bench->times[operation][PLAIN]);
        const double rdmo = requests / samples_median(&bench->times[operation][RDMO]);
        const double alone = requests / samples_median(&bench->times[operation][RDMO_UNBATCHED]);

        set_number(json, operation, "plain_per_second", plain);
        set_number(json, operation, "per_second", rdmo);
        set_number(json, operation, "speedup", rdmo / plain);
        set_number(json, operation, "unbatched_per_second", alone);
        set_number(json, operation, "unbatched_speedup", alone / plain);
        if (!bench->is_json) {
            printf("%-8s %12.0f %12.0f %8.2f %12.0f %8.2f\n", operation_names[operation], plain,
                   rdmo, rdmo / plain, alone, alone / plain);
        }
    }
    if (bench->is_json) {
        json_print_line(stdout, json);
    } else {
        json_decref(json);
    }
}

static bool run(bench_t *bench, const char *secret)
{
    workload_t *work = &bench->work;
    bool is_done;

    work->source = allocated(calloc(work->count, work->size));
    work->pointer = allocated(calloc(1, workload_target_size(work)));
    work->records = (uint8_t *)(work->pointer + 1);
    bench->rdmo = with_rdmo_open(work, bench->worker, secret);
    bench->rma = (bench->rdmo != NULL) ? with_rma_open(work) : NULL;
    is_done = (bench->rma != NULL) && time_passes(bench);
    if (is_done) {
        print_results(bench);
    }
    with_rma_close(bench->rma);
    with_rdmo_close(bench->rdmo);
    for (unsigned i = 0; i < OPERATIONS * WAYS; ++i) {
        free(bench->times[i / WAYS][i % WAYS].latencies);
    }
    free(work->source);
    free(work->pointer);
    return is_done;
}

exit_code_t bench_rdmo_main(int argc, char **argv)
{
    bench_t bench = {.work = {.size = 64, .count = 4096}};
    secret_t secret = {""};

    options_parse(&parser, argc, argv, &bench);

    const exit_code_t code = (bench.worker != NULL) ? secret_load(NULL, &secret) : EXIT_DONE;
    if (code != EXIT_DONE) {
        return code;
    }
    interrupts_defer();
    return run(&bench, secret.text) ? EXIT_DONE : EXIT_FAILED;
}
