/* The latencies of one operation at one size, and their line in the report. */
#ifndef OBJRDMA_COMMAND_SAMPLES_H
#define OBJRDMA_COMMAND_SAMPLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *operation;
    uint64_t size;
    const char *via; /* may be NULL */
    double seconds;  /* of the whole run */
    double *latencies;
    size_t count;
    size_t room;
} samples_t;

void samples_add(samples_t *samples, double latency);

/* In seconds. Needs at least one sample, and sorts them. */
double samples_median(samples_t *samples);

void samples_print_heading(void);

/* Needs at least one sample, and sorts them. */
void samples_print(samples_t *samples, bool is_json);

#endif
