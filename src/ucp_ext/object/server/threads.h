/* Threads for the storage's callbacks, which may block. */
#ifndef UCP_OBJRDMA_THREADS_H
#define UCP_OBJRDMA_THREADS_H

#include "api/base.h"
#include "uct/objrdma/base/list.h"

typedef struct objrdma_job {
    ucs_list_link_t link;
    void (*run)(struct objrdma_job *job);    /* on one of the threads */
    void (*finish)(struct objrdma_job *job); /* then inside objrdma_threads_progress */
} objrdma_job_t;

typedef struct objrdma_threads objrdma_threads_t;

ucs_status_t objrdma_threads_start(unsigned count, objrdma_threads_t **threads_p);

/* No job may be left. */
void objrdma_threads_stop(objrdma_threads_t *threads);

void objrdma_threads_submit(objrdma_threads_t *threads, objrdma_job_t *job);

/* From any thread: skips the job's `run`. */
void objrdma_threads_post(objrdma_threads_t *threads, objrdma_job_t *job);

unsigned objrdma_threads_progress(objrdma_threads_t *threads);

/* Readable while a job waits to be finished. */
int objrdma_threads_fd(const objrdma_threads_t *threads);

#endif
