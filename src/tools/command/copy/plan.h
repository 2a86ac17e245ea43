/* Turns cp's two operands into transfers. */
#ifndef OBJRDMA_COMMAND_PLAN_H
#define OBJRDMA_COMMAND_PLAN_H

#include "copy/batch.h"

#include <string.h>

typedef struct {
    const char *path; /* NULL for an object */
    location_t location;
} operand_t;

typedef struct {
    operand_t source;
    operand_t target;
    bool is_recursive;
    int standard_output; /* its descriptor, which plan_reserve_output may change */
    batch_t batch;
} plan_t;

static inline bool operand_is_standard(const operand_t *operand)
{
    return (operand->path != NULL) && (strcmp(operand->path, "-") == 0);
}

/* If an object will go to standard output, sends all other output to standard error. */
void plan_reserve_output(plan_t *plan);

/* Each adds to the batch, and returns the exit code of what failed outside a transfer. */
exit_code_t plan_from_files(plan_t *plan);
exit_code_t plan_from_server(plan_t *plan);

/* A file's name for messages. Free it. */
char *plan_path_in(const char *directory, const char *name);

/* The object that a single source with this path or key becomes. */
location_t plan_single_target(const plan_t *plan, const char *source);

#endif
