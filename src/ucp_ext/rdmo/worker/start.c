/* A new worker's parameters, and what it opens. */
#include "rdmo/worker/worker.h"

#define HAS(params, field) ((params)->field_mask & UCP_OBJRDMA_RDMO_WORKER_FIELD_##field)

enum {
    DEFAULT_MAX_CLIENTS = 256,
    MOST_CLIENTS = 4096,
    DEFAULT_MAX_QUEUES = 1024,
    MOST_QUEUES = 16384,
    DEFAULT_MAX_PAYLOAD = 16 << 20,
    LARGEST_PAYLOAD = 1 << 30
};

static ucs_status_t read_params(rdmo_worker_t *worker,
                                const ucp_objrdma_rdmo_worker_params_t *params)
{
    worker->mailbox.am_id = HAS(params, AM_ID) ? params->am_id : 0;
    worker->max_clients = HAS(params, MAX_CLIENTS) ? params->max_clients : DEFAULT_MAX_CLIENTS;
    worker->max_queues = HAS(params, MAX_QUEUES) ? params->max_queues : DEFAULT_MAX_QUEUES;
    worker->max_payload = HAS(params, MAX_PAYLOAD) ? params->max_payload : DEFAULT_MAX_PAYLOAD;
    worker->timeout = HAS(params, TIMEOUT) ? params->timeout : RDMO_DEFAULT_TIMEOUT;
    worker->timer = HAS(params, CLOCK) ? objrdma_timer(params->clock, params->clock_arg)
                                       : objrdma_timer(NULL, NULL);
    if (HAS(params, LOGGER)) {
        worker->logger = params->logger;
        worker->logger_arg = params->logger_arg;
    }
    if ((worker->max_clients - 1 >= MOST_CLIENTS) || (worker->max_queues - 1 >= MOST_QUEUES) ||
        (worker->max_payload < UCP_OBJRDMA_RDMO_EAGER_MAX) ||
        (worker->max_payload > LARGEST_PAYLOAD)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "a worker takes a max_clients from 1 to %d, a max_queues from 1 to "
                             "%d, and a max_payload from %d bytes to 1 GiB",
                             MOST_CLIENTS, MOST_QUEUES, UCP_OBJRDMA_RDMO_EAGER_MAX);
    }
    OBJRDMA_TRY(objrdma_check_seconds("the worker's timeout", worker->timeout));
    if (HAS(params, SECRET)) {
        OBJRDMA_TRY(rdmo_secret_check(params->secret));
        OBJRDMA_TRY(
            objrdma_credentials_init(&worker->credentials, RDMO_CLIENT_ROLE, params->secret));
    }
    return objrdma_host_resolve(params->listen, true, &worker->host);
}

ucs_status_t rdmo_worker_start(rdmo_worker_t *worker,
                               const ucp_objrdma_rdmo_worker_params_t *params)
{
    ucp_worker_h given = HAS(params, UCP_WORKER) ? params->ucp_worker : NULL;
    objrdma_worker_t *messages = &worker->mailbox.worker;

    OBJRDMA_TRY(read_params(worker, params));
    if (worker->bell < 0) {
        return objrdma_error(UCS_ERR_NO_RESOURCE, "cannot make an eventfd; check 'ulimit -n'");
    }
    OBJRDMA_TRY(rdmo_rma_open(&worker->rma));
    if ((given != NULL) && (ucp_worker_get_efd(given, &messages->fd) != UCS_OK)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "the UCP worker has no descriptor to sleep on; "
                             "check that its context has UCP_FEATURE_WAKEUP");
    }
    messages->ucp = given;
    OBJRDMA_TRY(rdmo_mailbox_open(&worker->mailbox, 0, &worker->host));
    return objrdma_channels_listen(messages, &worker->host,
                                   (ucp_listener_conn_handler_t){rdmo_session_accept, worker},
                                   &worker->listener);
}
