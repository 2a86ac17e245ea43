/* Measures puts and gets of objects of one size. */
#ifndef OBJRDMA_COMMAND_BENCH_OBJECTS_H
#define OBJRDMA_COMMAND_BENCH_OBJECTS_H

#include "client/session.h"

#define BENCH_JOBS_MAX 64

typedef struct {
    unsigned jobs;
    unsigned seconds;
    unsigned count; /* if not 0, it replaces `seconds` */
    bool is_json;
} bench_options_t;

/* Prints a line for each operation, and removes its objects from the folder. */
exit_code_t bench_objects(ucp_objrdma_client_h client, const location_t *folder, uint64_t size,
                          const bench_options_t *options);

#endif
