#include "object/server/mover.h"

#define DEFAULT_STAGING_SIZE (64 * OBJRDMA_MIB)
#define LARGEST_CHUNK        OBJRDMA_MIB

ucs_status_t objrdma_mover_open(objrdma_mover_t *mover, unsigned threads,
                                const size_t *staging_size)
{
    ucp_objrdma_importer_params_t params = {
        .field_mask = UCP_OBJRDMA_IMPORTER_FIELD_CONTEXT | UCP_OBJRDMA_IMPORTER_FIELD_WORKER |
                      UCP_OBJRDMA_IMPORTER_FIELD_CLOCK,
        .clock = mover->timer.read,
        .clock_arg = mover->timer.arg,
    };
    objrdma_budget_t budget;
    ucs_status_t status =
        objrdma_budget_init(&budget, staging_size, DEFAULT_STAGING_SIZE, LARGEST_CHUNK);

    if (status != UCS_OK) {
        return status;
    }
    ucs_list_head_init(&mover->transfers);
    ucs_list_head_init(&mover->runnable);
    ucs_list_head_init(&mover->starved);
    status = objrdma_worker_open(&mover->worker, OBJRDMA_WORKER_PAYLOAD);
    if (status != UCS_OK) {
        return status;
    }
    params.context = mover->worker.context;
    params.worker = mover->worker.ucp;
    status = ucp_objrdma_importer_create(&params, &mover->importer);
    if (status != UCS_OK) {
        return status;
    }
    status = objrdma_staging_init(&mover->staging, mover->worker.context, &budget);
    return (status == UCS_OK) ? objrdma_threads_start(threads, &mover->threads) : status;
}

void objrdma_mover_close(objrdma_mover_t *mover)
{
    if (mover->threads != NULL) {
        objrdma_threads_stop(mover->threads);
    }
    if (mover->importer != NULL) {
        ucp_objrdma_importer_destroy(mover->importer);
    }
    objrdma_staging_cleanup(&mover->staging);
    objrdma_worker_close(&mover->worker);
}

void objrdma_mover_post(objrdma_mover_t *mover, objrdma_job_t *job)
{
    objrdma_threads_post(mover->threads, job);
}

static objrdma_transfer_t *quietest(objrdma_mover_t *mover)
{
    return ucs_container_of(mover->transfers.next, objrdma_transfer_t, link);
}

static double next_timeout(objrdma_mover_t *mover)
{
    return objrdma_list_is_empty(&mover->transfers) ? OBJRDMA_NEVER
                                                    : quietest(mover)->active_at + mover->timeout;
}

static objrdma_transfer_t *next_to_run(objrdma_mover_t *mover)
{
    if ((mover->staging.free != NULL) && !objrdma_list_is_empty(&mover->starved)) {
        return ucs_container_of(mover->starved.next, objrdma_transfer_t, starved_link);
    }
    return objrdma_list_is_empty(&mover->runnable)
               ? NULL
               : ucs_container_of(mover->runnable.next, objrdma_transfer_t, runnable_link);
}

unsigned objrdma_mover_progress(objrdma_mover_t *mover)
{
    const double now = objrdma_timer_now(&mover->timer);
    unsigned events = ucp_objrdma_importer_progress(mover->importer);
    objrdma_transfer_t *transfer;

    events += objrdma_threads_progress(mover->threads);
    while (next_timeout(mover) <= now) {
        objrdma_transfer_expire(quietest(mover));
    }
    for (; (transfer = next_to_run(mover)) != NULL; ++events) {
        objrdma_transfer_advance(transfer);
    }
    return events;
}

double objrdma_mover_arm(objrdma_mover_t *mover, struct pollfd *descriptors)
{
    const double importer = ucp_objrdma_importer_timeout(mover->importer);

    descriptors[0] = (struct pollfd){.fd = objrdma_threads_fd(mover->threads), .events = POLLIN};
    if (!objrdma_worker_arm(&mover->worker, &descriptors[1]) || (next_to_run(mover) != NULL)) {
        return 0;
    }
    return objrdma_sooner(objrdma_timer_until(&mover->timer, next_timeout(mover)),
                          (importer < 0) ? OBJRDMA_NEVER : importer);
}
