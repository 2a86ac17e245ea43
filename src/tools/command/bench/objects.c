#include "bench/objects.h"

#include "base/random.h"
#include "base/signals.h"
#include "base/text.h"
#include "bench/samples.h"
#include "object/timer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One object, with one request at a time. */
typedef struct {
    location_t object;
    void *buffer;
    uint32_t crc32c;
    ucp_objrdma_pin_h pin;
    ucp_objrdma_request_h request;
    double start;
} job_t;

typedef struct {
    ucp_objrdma_client_h client;
    const bench_options_t *options;
    uint64_t size;
    job_t jobs[BENCH_JOBS_MAX];
    operation_t operation;
    samples_t samples;
    exit_code_t code;
} run_t;

static void fail(run_t *run, const job_t *job, exit_code_t code, const char *cause)
{
    if (run->code == EXIT_DONE) {
        run->code = report_failure(code, "cannot %s %s: %s", run->samples.operation,
                                   job->object.url, cause);
    }
}

static void start_request(run_t *run, job_t *job)
{
    ucp_objrdma_request_params_t params = location_params(&job->object);

    params.field_mask |=
        (job->pin != NULL) ? UCP_OBJRDMA_REQUEST_FIELD_PIN : UCP_OBJRDMA_REQUEST_FIELD_BUFFER;
    params.pin = job->pin;
    params.buffer = job->buffer;
    params.length = run->size;
    job->start = objrdma_now();
    if (run->operation(run->client, &params, &job->request) != UCS_OK) {
        fail(run, job, EXIT_FAILED, ucp_objrdma_last_error());
    }
}

static void end_request(run_t *run, job_t *job)
{
    const ucp_objrdma_result_t *result = ucp_objrdma_request_result(job->request);

    if (result->outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        fail(run, job, exit_code_of(result->outcome), result->message);
    } else if ((result->bytes != run->size) || (result->crc32c != job->crc32c)) {
        fail(run, job, EXIT_FAILED, "its bytes are not those that were sent");
    } else {
        samples_add(&run->samples, objrdma_now() - job->start);
        run->samples.via = via_name(result->via);
    }
    ucp_objrdma_request_free(job->request);
    job->request = NULL;
}

/* Keeps every job busy until `count` requests have started, or else until `end`. */
static void repeat(run_t *run, unsigned count, double end)
{
    unsigned started = 0, running;

    do {
        const bool goes_on = (run->code == EXIT_DONE) && !is_interrupted();
        bool has_news = false;

        running = 0;
        for (job_t *job = run->jobs; job < run->jobs + run->options->jobs; ++job) {
            if ((job->request != NULL) && !request_is_running(job->request)) {
                end_request(run, job);
            }
            if ((job->request == NULL) && goes_on &&
                ((count > 0) ? (started < count) : (objrdma_now() < end))) {
                start_request(run, job);
                ++started;
            }
            running += job->request != NULL;
            has_news |= (job->request != NULL) && !request_is_running(job->request);
        }
        if ((running > 0) && !has_news) {
            ucp_objrdma_client_wait(run->client, WAKE_SECONDS);
        }
    } while (running > 0);
}

static void measure(run_t *run, const char *name, operation_t operation)
{
    run->operation = operation;
    run->samples = (samples_t){.operation = name, .size = run->size};
    /* The first round connects, and makes each job's object. It does not count. */
    repeat(run, run->options->jobs, 0);
    run->samples.count = 0;

    const double start = objrdma_now();
    repeat(run, run->options->count, start + run->options->seconds);
    run->samples.seconds = objrdma_now() - start;
    if ((run->code == EXIT_DONE) && (run->samples.count > 0)) {
        samples_print(&run->samples, run->options->is_json);
    }
    free(run->samples.latencies);
}

static void prepare_job(run_t *run, job_t *job, const location_t *folder)
{
    char *name = text_format("objrdma-bench-%016" PRIx64, random_number());

    job->object = location_join(folder, name);
    free(name);
    job->buffer = allocated(valloc(run->size + 1));
    fill_with_noise(job->buffer, run->size);
    job->crc32c = ucp_objrdma_crc32c(0, job->buffer, run->size);

    /* What is too large to stay pinned goes as a plain buffer. */
    const ucp_objrdma_window_params_t params = {
        .field_mask = UCP_OBJRDMA_WINDOW_FIELD_ADDRESS | UCP_OBJRDMA_WINDOW_FIELD_LENGTH |
                      UCP_OBJRDMA_WINDOW_FIELD_ACCESS,
        .address = job->buffer,
        .length = run->size,
        .access = UCP_OBJRDMA_ACCESS_READ | UCP_OBJRDMA_ACCESS_WRITE};
    if (ucp_objrdma_client_pin(run->client, &params, &job->pin) != UCS_OK) {
        job->pin = NULL;
    }
}

/* It waits through an interrupt too, so that no object stays behind. */
static void remove_object(run_t *run, const job_t *job)
{
    const ucp_objrdma_request_params_t params = location_params(&job->object);
    ucp_objrdma_request_h request;
    ucs_status_t status = ucp_objrdma_object_delete(run->client, &params, &request);

    if (status == UCS_OK) {
        status = ucp_objrdma_request_wait(request);
        ucp_objrdma_request_free(request);
    }
    if ((status != UCS_OK) && (status != UCS_ERR_NO_ELEM)) {
        run->samples.operation = "remove";
        fail(run, job, EXIT_FAILED, ucp_objrdma_last_error());
    }
}

exit_code_t bench_objects(ucp_objrdma_client_h client, const location_t *folder, uint64_t size,
                          const bench_options_t *options)
{
    run_t run = {.client = client, .options = options, .size = size};
    job_t *const end = run.jobs + options->jobs;

    for (job_t *job = run.jobs; job < end; ++job) {
        prepare_job(&run, job, folder);
    }
    measure(&run, "put", ucp_objrdma_object_put);
    for (job_t *job = run.jobs; job < end; ++job) {
        memset(job->buffer, 0, size); /* so that a get that moves nothing shows */
    }
    measure(&run, "get", ucp_objrdma_object_get);

    for (job_t *job = run.jobs; job < end; ++job) {
        if (run.code != EXIT_UNAVAILABLE) {
            remove_object(&run, job);
        }
        if (job->pin != NULL) {
            ucp_objrdma_client_unpin(job->pin);
        }
        free(job->buffer);
        location_free(&job->object);
    }
    return run.code;
}
