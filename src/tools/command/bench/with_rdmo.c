/* The benchmark's work, done with RDMO. */
#include "bench/contenders.h"

#include <pthread.h>
#include <stdlib.h>

struct with_rdmo {
    const workload_t *work;
    ucp_objrdma_rdmo_worker_h worker;
    pthread_t thread;
    bool has_thread;
    ucp_objrdma_rdmo_client_h client;
    ucp_objrdma_rdmo_initiator_h initiator;
    ucp_objrdma_rdmo_stream_h stream;
    uint64_t key;
};

static bool succeeded(ucs_status_t status)
{
    if (status != UCS_OK) {
        report("%s", ucp_objrdma_last_error());
    }
    return status == UCS_OK;
}

static void *run_worker(void *worker)
{
    ucp_objrdma_rdmo_worker_run(worker);
    return NULL;
}

static bool start_worker(with_rdmo_t *self)
{
    const ucp_objrdma_rdmo_worker_params_t params = {
        .field_mask = UCP_OBJRDMA_RDMO_WORKER_FIELD_LISTEN, .listen = "127.0.0.1:0"};

    if (!succeeded(ucp_objrdma_rdmo_worker_create(&params, &self->worker))) {
        return false;
    }
    self->has_thread = pthread_create(&self->thread, NULL, run_worker, self->worker) == 0;
    if (!self->has_thread) {
        report("cannot start a thread");
    }
    return self->has_thread;
}

static bool connect_parties(with_rdmo_t *self, const char *address, const char *secret)
{
    const ucp_objrdma_rdmo_client_params_t client = {
        .field_mask = (address != NULL) ? UCP_OBJRDMA_RDMO_CLIENT_FIELD_ADDRESS
                                        : UCP_OBJRDMA_RDMO_CLIENT_FIELD_WORKER,
        .worker = self->worker,
        .address = address,
        .secret = secret};
    const ucp_objrdma_rdmo_key_params_t region = {.field_mask = UCP_OBJRDMA_RDMO_KEY_FIELD_ADDRESS |
                                                                UCP_OBJRDMA_RDMO_KEY_FIELD_LENGTH,
                                                  .address = self->work->pointer,
                                                  .length = workload_target_size(self->work)};
    ucp_objrdma_rdmo_queue_h queue;
    ucp_objrdma_rdmo_key_h key;

    if (!succeeded(ucp_objrdma_rdmo_client_create(&client, &self->client)) ||
        !succeeded(ucp_objrdma_rdmo_key_create(self->client, &region, &key)) ||
        !succeeded(ucp_objrdma_rdmo_queue_create(self->client, &queue))) {
        return false;
    }
    self->key = ucp_objrdma_rdmo_key_id(key);
    return succeeded(ucp_objrdma_rdmo_initiator_create(NULL, &self->initiator)) &&
           succeeded(ucp_objrdma_rdmo_stream_open(
               self->initiator, ucp_objrdma_rdmo_queue_ticket(queue), &self->stream));
}

with_rdmo_t *with_rdmo_open(const workload_t *work, const char *worker, const char *secret)
{
    with_rdmo_t *self = allocated(calloc(1, sizeof(*self)));

    self->work = work;
    if (((worker == NULL) && !start_worker(self)) || !connect_parties(self, worker, secret)) {
        with_rdmo_close(self);
        return NULL;
    }
    return self;
}

void with_rdmo_close(with_rdmo_t *self)
{
    if (self == NULL) {
        return;
    }
    ucp_objrdma_rdmo_stream_close(self->stream, 0);
    ucp_objrdma_rdmo_initiator_destroy(self->initiator);
    ucp_objrdma_rdmo_client_destroy(self->client);
    if (self->has_thread) {
        ucp_objrdma_rdmo_worker_stop(self->worker);
        pthread_join(self->thread, NULL);
    }
    ucp_objrdma_rdmo_worker_destroy(self->worker);
    free(self);
}

static bool requested(with_rdmo_t *self, ucs_status_t status, bool batched)
{
    if ((status == UCS_OK) && !batched) {
        ucp_objrdma_rdmo_initiator_progress(self->initiator);
    }
    return succeeded(status);
}

bool with_rdmo_append(with_rdmo_t *self, bool batched)
{
    const workload_t *work = self->work;
    const ucp_objrdma_rdmo_log_t log = {(uintptr_t)work->pointer, self->key, self->key};

    for (size_t i = 0; i < work->count; ++i) {
        const void *record = work->source + i * work->size;

        if (!requested(self, ucp_objrdma_rdmo_append(self->stream, &log, record, work->size, 0),
                       batched)) {
            return false;
        }
    }
    return succeeded(ucp_objrdma_rdmo_flush(self->stream, NULL));
}

bool with_rdmo_scatter(with_rdmo_t *self, bool batched)
{
    const workload_t *work = self->work;
    ucp_objrdma_rdmo_piece_t pieces[SCATTER_PIECES];

    for (size_t next = 0; next < work->count;) {
        for (int i = 0; i < SCATTER_PIECES; ++i, ++next) {
            pieces[i] = (ucp_objrdma_rdmo_piece_t){(uintptr_t)workload_place(work, next), self->key,
                                                   work->source + next * work->size, work->size};
        }
        if (!requested(self, ucp_objrdma_rdmo_scatter(self->stream, pieces, SCATTER_PIECES, 0),
                       batched)) {
            return false;
        }
    }
    return succeeded(ucp_objrdma_rdmo_flush(self->stream, NULL));
}
