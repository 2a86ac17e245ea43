/* The progress bar. */
#ifndef OBJRDMA_COMMAND_PROGRESS_H
#define OBJRDMA_COMMAND_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

#define PROGRESS_SECONDS 0.25

typedef struct {
    uint64_t bytes;
    uint64_t total; /* of the objects begun so far; 0 if unknown */
    uint64_t objects;
    double seconds;
} progress_t;

/* Whether standard error is a terminal that can redraw a line. */
bool progress_is_wanted(void);

void progress_draw(const progress_t *progress);

#endif
