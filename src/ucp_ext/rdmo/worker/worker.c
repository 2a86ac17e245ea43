/* The worker's life and its loop. */
#include "rdmo/worker/worker.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define FILL(field, member, value)                                                                 \
    OBJRDMA_FILL(attr, UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_##field, member, value)

#define BUSY_TURNS_PER_SWEEP 64

static void ring_bell(const rdmo_worker_t *worker)
{
    const int saved_errno = errno;

    eventfd_write(worker->bell, 1);
    errno = saved_errno;
}

static void enter(rdmo_worker_t *worker)
{
    ++worker->num_waiting;
    pthread_mutex_lock(&worker->lock);
    --worker->num_waiting;
}

/* A mutex is not fair: a loop that took it again at once would starve the clients' threads. */
static void enter_last(rdmo_worker_t *worker)
{
    while (worker->num_waiting > 0) {
        sched_yield();
    }
    pthread_mutex_lock(&worker->lock);
}

static void leave(rdmo_worker_t *worker)
{
    pthread_mutex_unlock(&worker->lock);
}

/* Leaves, and frees what remains of a destroyed worker after its last client. */
static void let_go(rdmo_worker_t *worker)
{
    const bool was_last = --worker->num_holders == 0;

    leave(worker);
    if (was_last) {
        pthread_mutex_destroy(&worker->lock);
        if (worker->bell >= 0) {
            close(worker->bell);
        }
        free(worker);
    }
}

ucs_status_t ucp_objrdma_rdmo_worker_create(const ucp_objrdma_rdmo_worker_params_t *params,
                                            ucp_objrdma_rdmo_worker_h *worker_p)
{
    rdmo_worker_t *worker;
    ucs_status_t status;

    if (params == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the worker's parameters are NULL");
    }
    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_rdmo_worker_params_t", params->field_mask,
                                     UCP_OBJRDMA_RDMO_WORKER_FIELD_LOGGER,
                                     UCP_OBJRDMA_RDMO_WORKER_FIELD_LISTEN));
    worker = calloc(1, sizeof(*worker));
    if (worker == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a worker");
    }
    pthread_mutex_init(&worker->lock, NULL);
    worker->num_holders = 1;
    worker->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    worker->mailbox.receive = rdmo_dispatch;
    worker->next_deadline = OBJRDMA_NEVER;
    ucs_list_head_init(&worker->all_sessions);
    ucs_list_head_init(&worker->ready_owners);
    ucs_list_head_init(&worker->closed_inboxes);

    status = rdmo_worker_start(worker, params);
    if (status != UCS_OK) {
        ucp_objrdma_rdmo_worker_destroy(worker);
        return status;
    }
    *worker_p = worker;
    return UCS_OK;
}

const char *ucp_objrdma_rdmo_worker_address(ucp_objrdma_rdmo_worker_h worker)
{
    return worker->host.name;
}

static unsigned take_turn(rdmo_worker_t *worker)
{
    unsigned events = objrdma_worker_drain(&worker->mailbox.worker) +
                      ucp_objrdma_importer_progress(worker->rma.importer);
    UCS_LIST_HEAD(due);

    objrdma_list_move(&due, &worker->ready_owners);
    for (; !objrdma_list_is_empty(&due); ++events) {
        rdmo_owner_take_turn(objrdma_list_pop(&due, rdmo_owner_t, ready_link));
    }
    if ((events == 0) || (++worker->busy_turns % BUSY_TURNS_PER_SWEEP == 0)) {
        events += rdmo_sessions_sweep(worker);
    }
    return events + rdmo_inboxes_free_closed(worker);
}

unsigned ucp_objrdma_rdmo_worker_progress(ucp_objrdma_rdmo_worker_h worker)
{
    unsigned events;

    enter_last(worker);
    events = take_turn(worker);
    leave(worker);
    return events;
}

/* Returns the seconds that the worker may sleep on its two descriptors. */
static double arm(rdmo_worker_t *worker, struct pollfd *descriptors)
{
    const double importer = ucp_objrdma_importer_timeout(worker->rma.importer);

    if (!objrdma_list_is_empty(&worker->ready_owners) || (importer == 0) ||
        !objrdma_worker_arm(&worker->rma.worker, &descriptors[0]) ||
        !objrdma_worker_arm(&worker->mailbox.worker, &descriptors[1])) {
        return 0;
    }
    return objrdma_timer_until(&worker->timer, worker->next_deadline);
}

static void sleep_until_needed(rdmo_worker_t *worker)
{
    struct pollfd descriptors[3] = {{.fd = worker->bell, .events = POLLIN}, {.fd = -1}, {.fd = -1}};
    eventfd_t rings;
    double seconds;

    enter_last(worker);
    seconds = arm(worker, &descriptors[1]);
    leave(worker);
    objrdma_sleep(descriptors, 3, seconds);
    if (descriptors[0].revents != 0) {
        eventfd_read(worker->bell, &rings);
    }
}

void ucp_objrdma_rdmo_worker_run(ucp_objrdma_rdmo_worker_h worker)
{
    double busy_at = 0;

    while (!atomic_exchange(&worker->is_stopping, false)) {
        if (ucp_objrdma_rdmo_worker_progress(worker) > 0) {
            busy_at = objrdma_now();
        } else if (objrdma_now() - busy_at > RDMO_POLL_SECONDS) {
            sleep_until_needed(worker);
        }
    }
}

void ucp_objrdma_rdmo_worker_stop(ucp_objrdma_rdmo_worker_h worker)
{
    worker->is_stopping = true;
    ring_bell(worker);
}

/* This ends without any peer: aborted connections drain in bounded time. */
static void dismiss_everyone(rdmo_worker_t *worker)
{
    rdmo_session_t *session, *next;

    for (unsigned i = 0; i < worker->owners.size; ++i) {
        if (worker->owners.slots[i].value != NULL) {
            rdmo_owner_doom(worker->owners.slots[i].value, RDMO_WORKER_GONE);
        }
    }
    worker->logger = NULL;
    ucs_list_for_each_safe(session, next, &worker->all_sessions, link) {
        rdmo_session_close(session);
    }
    while ((worker->owners.count > 0) || (worker->inboxes.count > 0)) {
        if (take_turn(worker) == 0) {
            sched_yield();
        }
    }
}

void ucp_objrdma_rdmo_worker_destroy(ucp_objrdma_rdmo_worker_h worker)
{
    if (worker == NULL) {
        return;
    }
    enter(worker);
    if (worker->listener != NULL) {
        ucp_listener_destroy(worker->listener);
        worker->listener = NULL;
    }
    dismiss_everyone(worker);
    rdmo_mailbox_close(&worker->mailbox);
    rdmo_rma_close(&worker->rma);
    objrdma_credentials_cleanup(&worker->credentials);
    rdmo_table_cleanup(&worker->sessions);
    rdmo_table_cleanup(&worker->owners);
    rdmo_table_cleanup(&worker->queues);
    rdmo_table_cleanup(&worker->inboxes);
    let_go(worker);
}

ucs_status_t ucp_objrdma_rdmo_worker_query(ucp_objrdma_rdmo_worker_h worker,
                                           ucp_objrdma_rdmo_worker_attr_t *attr)
{
    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_rdmo_worker_attr_t", attr->field_mask,
                                     UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_REFUSED, 0));
    enter(worker);
    FILL(ENDPOINTS, endpoints, worker->sessions.count);
    FILL(CLIENTS, clients, worker->owners.count);
    FILL(KEYS, keys, worker->num_regions);
    FILL(QUEUES, queues, worker->queues.count);
    FILL(STREAMS, streams, worker->inboxes.count);
    FILL(DONE, done, worker->num_done);
    FILL(FAILED, failed, worker->num_failed);
    FILL(REFUSED, refused, worker->num_refused);
    leave(worker);
    return UCS_OK;
}

rdmo_cause_t rdmo_worker_join(rdmo_worker_t *worker, uint64_t *client_p)
{
    const rdmo_owner_t *owner;

    enter(worker);
    owner = rdmo_owner_create(worker, NULL);
    if (owner != NULL) {
        *client_p = owner->id;
        ++worker->num_holders;
    }
    leave(worker);
    return (owner != NULL) ? RDMO_DONE : RDMO_NO_ROOM;
}

/* A round in this process's memory never waits, so whoever holds the lock is between two. */
void rdmo_worker_execute(rdmo_worker_t *worker, const rdmo_request_t *command, rdmo_reply_t *answer)
{
    rdmo_owner_t *owner;

    enter(worker);
    owner = rdmo_table_find(&worker->owners, command->client);
    *answer = (rdmo_reply_t){.cause = RDMO_WORKER_GONE};
    if (owner != NULL) {
        rdmo_setup_execute(owner, command, answer);
    }
    ring_bell(worker);
    leave(worker);
}

void rdmo_worker_leave(rdmo_worker_t *worker, uint64_t client)
{
    rdmo_owner_t *owner;

    enter(worker);
    owner = rdmo_table_find(&worker->owners, client);
    if (owner != NULL) {
        rdmo_owner_destroy(owner, RDMO_CLIENT_GONE);
    }
    ring_bell(worker);
    let_go(worker);
}
