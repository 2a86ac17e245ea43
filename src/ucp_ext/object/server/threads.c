#include "object/server/threads.h"

#include "base/error.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct objrdma_threads {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    ucs_list_link_t queued;
    ucs_list_link_t done;
    bool stopping;
    int fd; /* set, under the lock, exactly while `done` is not empty */
    unsigned count;
    pthread_t ids[];
};

static void add_done(objrdma_threads_t *threads, objrdma_job_t *job)
{
    if (objrdma_list_is_empty(&threads->done)) {
        eventfd_write(threads->fd, 1);
    }
    ucs_list_add_tail(&threads->done, &job->link);
}

static void *work(void *arg)
{
    objrdma_threads_t *threads = arg;

    pthread_mutex_lock(&threads->lock);
    while (!threads->stopping) {
        objrdma_job_t *job;

        if (objrdma_list_is_empty(&threads->queued)) {
            pthread_cond_wait(&threads->has_work, &threads->lock);
            continue;
        }
        job = objrdma_list_pop(&threads->queued, objrdma_job_t, link);
        pthread_mutex_unlock(&threads->lock);
        job->run(job);
        pthread_mutex_lock(&threads->lock);
        add_done(threads, job);
    }
    pthread_mutex_unlock(&threads->lock);
    return NULL;
}

/* Returns an errno value. */
static int spawn(objrdma_threads_t *threads, unsigned count)
{
    sigset_t all, before;
    int error = 0;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while ((error == 0) && (threads->count < count)) {
        error = pthread_create(&threads->ids[threads->count], NULL, work, threads);
        threads->count += error == 0;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

ucs_status_t objrdma_threads_start(unsigned count, objrdma_threads_t **threads_p)
{
    objrdma_threads_t *threads = calloc(1, sizeof(*threads) + count * sizeof(pthread_t));
    int error;

    if (threads == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for %u storage threads", count);
    }
    pthread_mutex_init(&threads->lock, NULL);
    pthread_cond_init(&threads->has_work, NULL);
    ucs_list_head_init(&threads->queued);
    ucs_list_head_init(&threads->done);
    threads->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    error = (threads->fd < 0) ? errno : spawn(threads, count);
    if (error != 0) {
        objrdma_threads_stop(threads);
        return objrdma_error(UCS_ERR_NO_RESOURCE,
                             "cannot start %u storage threads: %s; check 'ulimit -u' and "
                             "'ulimit -n'",
                             count, strerror(error));
    }
    *threads_p = threads;
    return UCS_OK;
}

void objrdma_threads_stop(objrdma_threads_t *threads)
{
    pthread_mutex_lock(&threads->lock);
    threads->stopping = true;
    pthread_cond_broadcast(&threads->has_work);
    pthread_mutex_unlock(&threads->lock);
    for (unsigned i = 0; i < threads->count; ++i) {
        pthread_join(threads->ids[i], NULL);
    }
    if (threads->fd >= 0) {
        close(threads->fd);
    }
    pthread_cond_destroy(&threads->has_work);
    pthread_mutex_destroy(&threads->lock);
    free(threads);
}

void objrdma_threads_submit(objrdma_threads_t *threads, objrdma_job_t *job)
{
    pthread_mutex_lock(&threads->lock);
    ucs_list_add_tail(&threads->queued, &job->link);
    pthread_mutex_unlock(&threads->lock);
    pthread_cond_signal(&threads->has_work);
}

void objrdma_threads_post(objrdma_threads_t *threads, objrdma_job_t *job)
{
    pthread_mutex_lock(&threads->lock);
    add_done(threads, job);
    pthread_mutex_unlock(&threads->lock);
}

unsigned objrdma_threads_progress(objrdma_threads_t *threads)
{
    unsigned count = 0;
    ucs_list_link_t done;
    eventfd_t rings;

    ucs_list_head_init(&done);
    pthread_mutex_lock(&threads->lock);
    if (!objrdma_list_is_empty(&threads->done)) {
        eventfd_read(threads->fd, &rings);
        objrdma_list_move(&done, &threads->done);
    }
    pthread_mutex_unlock(&threads->lock);

    for (; !objrdma_list_is_empty(&done); ++count) {
        objrdma_job_t *job = objrdma_list_pop(&done, objrdma_job_t, link);

        job->finish(job);
    }
    return count;
}

int objrdma_threads_fd(const objrdma_threads_t *threads)
{
    return threads->fd;
}
