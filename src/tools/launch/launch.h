/* The environment that loads the transport into UCX, for objrdma-run and 'objrdma env'. */

#ifndef OBJRDMA_LAUNCH_H
#define OBJRDMA_LAUNCH_H

#include <argp.h>
#include <stdbool.h>

typedef enum {
    LAUNCH_LOAD_AUTO,
    LAUNCH_LOAD_PRELOAD,
    LAUNCH_LOAD_PLUGIN
} launch_load_t;

typedef struct {
    launch_load_t load;
    bool soft;
    const char *profile; /* NULL unless named */
} launch_t;

/* --soft and --load. The parent gives a zeroed launch_t as child_inputs[0]. */
extern const struct argp_child launch_options[];

/** Ends the program if `word`, an operand, was meant as the value of --soft. */
void launch_refuse_loose_profile(const launch_t *launch, const struct argp_state *state,
                                 const char *word);

/** Edits this process's environment. A second call changes nothing. If it fails, it says why. */
bool launch_prepare(const launch_t *launch);

#endif
