/* The two sides of 'objrdma bench rdmo'. Each has a target on a thread, and the same work. */
#ifndef OBJRDMA_COMMAND_BENCH_CONTENDERS_H
#define OBJRDMA_COMMAND_BENCH_CONTENDERS_H

#include "base/report.h"

#include <stdbool.h>

#define SCATTER_PIECES 16

/* One pass: `count` records, a multiple of SCATTER_PIECES, from `source` into the target. */
typedef struct {
    size_t size;
    size_t count;
    uint8_t *source;
    uint64_t *pointer; /* the target's memory starts with it */
    uint8_t *records;  /* and goes on with room for all of them */
} workload_t;

static inline size_t workload_target_size(const workload_t *work)
{
    return sizeof(*work->pointer) + work->count * work->size;
}

/* Where a scatter puts a record. No two pieces of one are neighbours, unless it is the only one. */
static inline uint8_t *workload_place(const workload_t *work, size_t record)
{
    const size_t scatters = work->count / SCATTER_PIECES;

    return work->records +
           (record % SCATTER_PIECES * scatters + record / SCATTER_PIECES) * work->size;
}

/* All of these report before they return NULL or false. A pass ends with a flush. */

typedef struct with_rdmo with_rdmo_t;

/* With no `worker` address, the worker runs in the target's process. */
with_rdmo_t *with_rdmo_open(const workload_t *work, const char *worker, const char *secret);
void with_rdmo_close(with_rdmo_t *self);

/* Unless it is `batched`, each request is sent by itself, at once. */
bool with_rdmo_append(with_rdmo_t *self, bool batched);
bool with_rdmo_scatter(with_rdmo_t *self, bool batched);

typedef struct with_rma with_rma_t;

with_rma_t *with_rma_open(const workload_t *work);
void with_rma_close(with_rma_t *self);

/* A fetch-and-add and a put for each record, with many of both in flight. */
bool with_rma_append(with_rma_t *self);
bool with_rma_scatter(with_rma_t *self);

#endif
