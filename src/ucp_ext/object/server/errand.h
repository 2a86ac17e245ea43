/* What a transfer does on the storage's threads. Each is the `run` of an objrdma_errand_t's job. */
#ifndef UCP_OBJRDMA_ERRAND_H
#define UCP_OBJRDMA_ERRAND_H

#include "object/server/mover.h"

/* Opens a get or a put, and does the whole of any other operation. */
void objrdma_errand_begin(objrdma_job_t *job);

/* Reads or writes the chunk. With the last one it closes or commits. */
void objrdma_errand_move_chunk(objrdma_job_t *job);

/* Closes or aborts. */
void objrdma_errand_abandon(objrdma_job_t *job);

#endif
