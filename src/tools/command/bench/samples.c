#include "bench/samples.h"

#include "base/json.h"
#include "base/report.h"
#include "base/text.h"

#include <stdlib.h>

void samples_add(samples_t *samples, double latency)
{
    if (samples->count == samples->room) {
        samples->room = 2 * samples->room + 1024;
        samples->latencies =
            allocated(reallocarray(samples->latencies, samples->room, sizeof(double)));
    }
    samples->latencies[samples->count++] = latency;
}

static int compare(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;

    return (a > b) - (a < b);
}

/* In microseconds, by nearest rank. */
static double percentile(const samples_t *samples, unsigned percent)
{
    return 1e6 * samples->latencies[(samples->count * percent + 99) / 100 - 1];
}

double samples_median(samples_t *samples)
{
    qsort(samples->latencies, samples->count, sizeof(double), compare);
    return 1e-6 * percentile(samples, 50);
}

void samples_print_heading(void)
{
    printf("%-3s %10s %8s %10s %9s %9s %9s %9s %9s %s\n", "", "size", "objects", "objects/s",
           "MiB/s", "p50 us", "p90 us", "p99 us", "max us", "via");
}

void samples_print(samples_t *samples, bool is_json)
{
    const double rate = (double)samples->count / samples->seconds;
    const double bandwidth = rate * (double)samples->size;

    qsort(samples->latencies, samples->count, sizeof(double), compare);
    if (is_json) {
        json_print_line(stdout,
                        json_pack("{ss sI sI sf sf sf s{sf sf sf sf} ss?}", "operation",
                                  samples->operation, "size", (json_int_t)samples->size, "objects",
                                  (json_int_t)samples->count, "seconds", samples->seconds,
                                  "objects_per_second", rate, "bytes_per_second", bandwidth,
                                  "latency_us", "p50", percentile(samples, 50), "p90",
                                  percentile(samples, 90), "p99", percentile(samples, 99), "max",
                                  percentile(samples, 100), "via", samples->via));
    } else {
        printf("%-3s %10s %8zu %10.1f %9.1f %9.0f %9.0f %9.0f %9.0f %s\n", samples->operation,
               text_of_size((double)samples->size).text, samples->count, rate,
               bandwidth / (1 << 20), percentile(samples, 50), percentile(samples, 90),
               percentile(samples, 99), percentile(samples, 100),
               (samples->via != NULL) ? samples->via : "-");
    }
    fflush(stdout);
}
