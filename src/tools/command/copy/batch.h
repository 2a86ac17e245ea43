/* The transfers of one cp, a few at a time. */
#ifndef OBJRDMA_COMMAND_BATCH_H
#define OBJRDMA_COMMAND_BATCH_H

#include "copy/progress.h"
#include "copy/transfer.h"

#define BATCH_JOBS_MAX 64

typedef struct {
    /* The caller sets these. */
    ucp_objrdma_client_h from; /* NULL for files */
    ucp_objrdma_client_h to;
    unsigned jobs;
    transfer_output_t output;
    bool has_bar;

    transfer_t *running[BATCH_JOBS_MAX];
    unsigned count;
    progress_t done;
    double start;
    double next_draw;
    exit_code_t code;
    bool is_hopeless; /* every further transfer would fail as one has */
} batch_t;

/* Takes a transfer that has started or failed, and waits until there is room for another.
 * Returns false if no other should start. */
bool batch_add(batch_t *batch, transfer_t *transfer);

/* Waits for all. Returns the exit code of the first failure. */
exit_code_t batch_finish(batch_t *batch);

#endif
