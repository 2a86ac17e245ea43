/* The benchmark's work, done with plain UCP over the same transport. */
#include "bench/contenders.h"

#include "object/timer.h"
#include "object/worker.h"
#include "uct/objrdma/base/fault.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#define FETCHES_IN_FLIGHT 128
#define TIMEOUT_SECONDS   60.0

/* The target does not sleep during a pass, and takes no processor from the other contender. */
#define POLL_SECONDS 2e-3
#define NAP_SECONDS  0.1

struct with_rma {
    const workload_t *work;
    objrdma_worker_t target;
    objrdma_worker_t initiator;
    ucp_mem_h target_memh;
    ucp_mem_h source_memh;
    ucp_ep_h ep;
    ucp_rkey_h rkey;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;
    uint64_t places[FETCHES_IN_FLIGHT];
};

static ucs_status_t open_worker(objrdma_worker_t *worker)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features =
                                     UCP_FEATURE_RMA | UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP};
    const ucp_worker_params_t serialized = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                            .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_config_t *config;
    ucs_status_t status;

    OBJRDMA_TRY(ucp_config_read(NULL, NULL, &config));
    status = ucp_objrdma_config_prepare(config);
    status = (status == UCS_OK) ? ucp_config_modify(config, "TLS", "objrdma") : status;
    status = (status == UCS_OK) ? ucp_init(&params, config, &worker->context) : status;
    ucp_config_release(config);
    OBJRDMA_TRY(status);
    OBJRDMA_TRY(ucp_worker_create(worker->context, &serialized, &worker->ucp));
    return ucp_worker_get_efd(worker->ucp, &worker->fd);
}

static ucs_status_t map(const objrdma_worker_t *worker, void *address, size_t length,
                        ucp_mem_h *memh_p)
{
    const ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                       UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                         .address = address,
                                         .length = length};

    return ucp_mem_map(worker->context, &params, memh_p);
}

static ucs_status_t connect_to_target(with_rma_t *self)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
    ucp_address_t *address;
    ucs_status_t status;
    size_t length;
    void *packed;

    OBJRDMA_TRY(ucp_worker_get_address(self->target.ucp, &address, &length));
    params.address = address;
    status = ucp_ep_create(self->initiator.ucp, &params, &self->ep);
    ucp_worker_release_address(self->target.ucp, address);
    OBJRDMA_TRY(status);

    OBJRDMA_TRY(ucp_rkey_pack(self->target.context, self->target_memh, &packed, &length));
    status = ucp_ep_rkey_unpack(self->ep, packed, &self->rkey);
    ucp_rkey_buffer_release(packed);
    return status;
}

/* UCP carries atomics in messages where it does not trust a device with all of them. */
static void *serve(void *arg)
{
    with_rma_t *self = arg;
    struct pollfd descriptor;
    double busy_at = 0;

    while (!self->is_stopping) {
        if (ucp_worker_progress(self->target.ucp) > 0) {
            busy_at = objrdma_now();
        } else if (objrdma_now() - busy_at < POLL_SECONDS) {
            sched_yield();
        } else if (objrdma_worker_arm(&self->target, &descriptor)) {
            objrdma_sleep(&descriptor, 1, NAP_SECONDS);
        }
    }
    return NULL;
}

static ucs_status_t start(with_rma_t *self)
{
    const workload_t *work = self->work;

    OBJRDMA_TRY(open_worker(&self->target));
    OBJRDMA_TRY(open_worker(&self->initiator));
    OBJRDMA_TRY(map(&self->target, work->pointer, workload_target_size(work), &self->target_memh));
    OBJRDMA_TRY(map(&self->initiator, work->source, work->count * work->size, &self->source_memh));
    OBJRDMA_TRY(connect_to_target(self));
    self->has_thread = pthread_create(&self->thread, NULL, serve, self) == 0;
    return self->has_thread ? UCS_OK : UCS_ERR_NO_RESOURCE;
}

static bool worked(ucs_status_t status, const char *what)
{
    if (status != UCS_OK) {
        report("cannot %s with plain UCP: %s; check 'ulimit -l', and run 'objrdma doctor'", what,
               ucs_status_string(status));
    }
    return status == UCS_OK;
}

with_rma_t *with_rma_open(const workload_t *work)
{
    with_rma_t *self = allocated(calloc(1, sizeof(*self)));

    self->work = work;
    if (!worked(start(self), "start")) {
        with_rma_close(self);
        return NULL;
    }
    return self;
}

static ucs_status_t finish(with_rma_t *self, ucs_status_ptr_t request)
{
    double deadline = 0;
    ucs_status_t status;

    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
        if (ucp_worker_progress(self->initiator.ucp) > 0) {
            continue;
        }
        deadline = (deadline == 0) ? objrdma_now() + TIMEOUT_SECONDS : deadline;
        if (objrdma_now() > deadline) {
            status = UCS_ERR_TIMED_OUT;
            break;
        }
        sched_yield();
    }
    ucp_request_free(request);
    return status;
}

static void unmap_and_close(objrdma_worker_t *worker, ucp_mem_h memh)
{
    if (memh != NULL) {
        ucp_mem_unmap(worker->context, memh);
    }
    objrdma_worker_close(worker);
}

void with_rma_close(with_rma_t *self)
{
    if (self == NULL) {
        return;
    }
    if (self->rkey != NULL) {
        ucp_rkey_destroy(self->rkey);
    }
    if (self->has_thread) {
        finish(self, ucp_ep_close_nbx(self->ep, &(ucp_request_param_t){0}));
        self->is_stopping = true;
        ucp_worker_signal(self->target.ucp);
        pthread_join(self->thread, NULL);
    }
    unmap_and_close(&self->target, self->target_memh);
    unmap_and_close(&self->initiator, self->source_memh);
    free(self);
}

/* The flush waits for it. */
static ucs_status_t put(with_rma_t *self, size_t record, uint64_t address)
{
    const workload_t *work = self->work;
    const ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_MEMH,
                                       .memh = self->source_memh};
    ucs_status_ptr_t request = ucp_put_nbx(self->ep, work->source + record * work->size, work->size,
                                           address, self->rkey, &param);

    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
    return UCS_PTR_IS_ERR(request) ? UCS_PTR_STATUS(request) : UCS_OK;
}

static ucs_status_t flush(with_rma_t *self)
{
    return finish(self, ucp_ep_flush_nbx(self->ep, &(ucp_request_param_t){0}));
}

static ucs_status_ptr_t fetch_and_add(with_rma_t *self, const uint64_t *size, uint64_t *place)
{
    const ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE |
                                                       UCP_OP_ATTR_FIELD_REPLY_BUFFER,
                                       .datatype = ucp_dt_make_contig(sizeof(*size)),
                                       .reply_buffer = place};

    return ucp_atomic_op_nbx(self->ep, UCP_ATOMIC_OP_ADD, size, 1, (uintptr_t)self->work->pointer,
                             self->rkey, &param);
}

bool with_rma_append(with_rma_t *self)
{
    const size_t count = self->work->count;
    const uint64_t size = self->work->size;
    ucs_status_ptr_t fetches[FETCHES_IN_FLIGHT] = {NULL};
    ucs_status_t status = UCS_OK;

    for (size_t asked = 0, placed = 0; (placed < count) && (status == UCS_OK); ++placed) {
        for (; (asked < count) && (asked - placed < FETCHES_IN_FLIGHT); ++asked) {
            fetches[asked % FETCHES_IN_FLIGHT] =
                fetch_and_add(self, &size, &self->places[asked % FETCHES_IN_FLIGHT]);
        }
        status = finish(self, fetches[placed % FETCHES_IN_FLIGHT]);
        if (status == UCS_OK) {
            status = put(self, placed, self->places[placed % FETCHES_IN_FLIGHT]);
        }
    }
    return worked((status == UCS_OK) ? flush(self) : status, "append");
}

bool with_rma_scatter(with_rma_t *self)
{
    ucs_status_t status = UCS_OK;

    for (size_t i = 0; (i < self->work->count) && (status == UCS_OK); ++i) {
        status = put(self, i, (uintptr_t)workload_place(self->work, i));
    }
    return worked((status == UCS_OK) ? flush(self) : status, "scatter");
}
