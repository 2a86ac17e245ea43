#include "object/server/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define DEFAULT_MAX_CLIENTS  1024
#define DEFAULT_MAX_REQUESTS 256
#define DEFAULT_TIMEOUT      60.0

/* A disconnect travels by TCP, and could overtake the last replies. */
#define LINGER_SECONDS 0.5

#define HAS(params, field) ((params)->field_mask & UCP_OBJRDMA_SERVER_FIELD_##field)

static ucs_status_t copy_storage(const ucp_objrdma_storage_t *from, ucp_objrdma_storage_t *to)
{
    bool is_whole = true;
    ucs_status_t status;

    if (from == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the server's storage is NULL");
    }
    status = objrdma_check_fields("ucp_objrdma_storage_t", from->field_mask,
                                  UCP_OBJRDMA_STORAGE_FIELD_LIST, 0);
    if (status != UCS_OK) {
        return status;
    }
    to->field_mask = from->field_mask;
    to->arg = (from->field_mask & UCP_OBJRDMA_STORAGE_FIELD_ARG) ? from->arg : NULL;
    if (from->field_mask & UCP_OBJRDMA_STORAGE_FIELD_READ) {
        to->open = from->open;
        to->read = from->read;
        to->close = from->close;
        is_whole &= to->open && to->read && to->close;
    }
    if (from->field_mask & UCP_OBJRDMA_STORAGE_FIELD_WRITE) {
        to->create = from->create;
        to->write = from->write;
        to->commit = from->commit;
        to->abort = from->abort;
        is_whole &= to->create && to->write && to->commit && to->abort;
    }
    if (from->field_mask & UCP_OBJRDMA_STORAGE_FIELD_REMOVE) {
        to->remove = from->remove;
        is_whole &= to->remove != NULL;
    }
    if (from->field_mask & UCP_OBJRDMA_STORAGE_FIELD_LIST) {
        to->list = from->list;
        is_whole &= to->list != NULL;
    }
    return is_whole ? UCS_OK
                    : objrdma_error(UCS_ERR_INVALID_PARAM,
                                    "the storage's field_mask names a callback that is NULL");
}

static ucs_status_t read_access(ucp_objrdma_server_h server,
                                const ucp_objrdma_server_params_t *params)
{
    ucs_status_t status;

    server->flags = HAS(params, FLAGS) ? params->flags : 0;
    status = objrdma_check_fields("the server's flags", server->flags,
                                  UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS, 0);
    if ((status != UCS_OK) || (server->flags & UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS)) {
        return status;
    }
    if (!HAS(params, CREDENTIALS)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "a server needs credentials, or UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS");
    }
    return objrdma_credentials_init(&server->credentials, params->access_key, params->secret_key);
}

static ucs_status_t read_params(ucp_objrdma_server_h server,
                                const ucp_objrdma_server_params_t *params)
{
    ucs_status_t status;

    server->max_clients = HAS(params, MAX_CLIENTS) ? params->max_clients : DEFAULT_MAX_CLIENTS;
    server->max_requests = HAS(params, MAX_REQUESTS) ? params->max_requests : DEFAULT_MAX_REQUESTS;
    server->mover.timeout = HAS(params, TIMEOUT) ? params->timeout : DEFAULT_TIMEOUT;
    server->mover.timer = HAS(params, CLOCK) ? objrdma_timer(params->clock, params->clock_arg)
                                             : objrdma_timer(NULL, NULL);
    if (HAS(params, SERVED)) {
        server->served = params->served;
        server->served_arg = params->served_arg;
    }
    if ((server->max_clients == 0) || (server->max_requests == 0) ||
        (HAS(params, THREADS) && (params->threads == 0))) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "a server's threads, max_clients and max_requests must not be 0");
    }
    status = objrdma_check_seconds("the server's timeout", server->mover.timeout);
    status = (status == UCS_OK) ? copy_storage(params->storage, &server->storage) : status;
    if (status == UCS_OK) {
        status = objrdma_networks_parse(HAS(params, NETWORKS) ? params->networks : NULL,
                                        &server->mover.networks);
    }
    status = (status == UCS_OK) ? read_access(server, params) : status;
    return (status == UCS_OK) ? objrdma_host_resolve(params->listen, true, &server->host) : status;
}

static ucs_status_t start(ucp_objrdma_server_h server, const ucp_objrdma_server_params_t *params)
{
    const ucp_listener_conn_handler_t handler = {objrdma_session_accept, server};
    ucs_status_t status;

    server->slots = calloc(server->max_clients, sizeof(objrdma_session_t *));
    server->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if ((server->slots == NULL) || (server->stop_fd < 0)) {
        return objrdma_error(UCS_ERR_NO_RESOURCE, "cannot set up a server for %u clients: %m",
                             server->max_clients);
    }
    status = objrdma_mover_open(&server->mover,
                                HAS(params, THREADS) ? params->threads : OBJRDMA_MOVER_THREADS,
                                HAS(params, STAGING_SIZE) ? &params->staging_size : NULL);
    status = (status == UCS_OK)
                 ? objrdma_mail_start(&server->worker, 0, &server->host, &server->receiver)
                 : status;
    return (status == UCS_OK)
               ? objrdma_channels_listen(&server->worker, &server->host, handler, &server->listener)
               : status;
}

ucs_status_t ucp_objrdma_server_create(const ucp_objrdma_server_params_t *params,
                                       ucp_objrdma_server_h *server_p)
{
    ucp_objrdma_server_h server;
    ucs_status_t status = objrdma_check_fields(
        "ucp_objrdma_server_params_t", (params != NULL) ? params->field_mask : 0,
        UCP_OBJRDMA_SERVER_FIELD_NETWORKS,
        UCP_OBJRDMA_SERVER_FIELD_LISTEN | UCP_OBJRDMA_SERVER_FIELD_STORAGE);

    if ((status != UCS_OK) || (params == NULL)) {
        return status;
    }
    server = calloc(1, sizeof(*server));
    if (server == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a server");
    }
    server->stop_fd = -1;
    server->receiver.receive = objrdma_session_receive;
    ucs_list_head_init(&server->sessions);
    status = read_params(server, params);
    status = (status == UCS_OK) ? start(server, params) : status;
    if (status != UCS_OK) {
        ucp_objrdma_server_destroy(server);
        return status;
    }
    *server_p = server;
    return UCS_OK;
}

const char *ucp_objrdma_server_address(ucp_objrdma_server_h server)
{
    return server->host.name;
}

objrdma_mover_t *objrdma_server_mover(ucp_objrdma_server_h server)
{
    return &server->mover;
}

static void stop_listening(ucp_objrdma_server_h server)
{
    if (server->listener != NULL) {
        ucp_listener_destroy(server->listener);
        server->listener = NULL;
    }
}

static void close_sessions(ucp_objrdma_server_h server)
{
    objrdma_session_t *session, *next;

    ucs_list_for_each_safe(session, next, &server->sessions, link) {
        objrdma_session_close(session, "the server was stopped");
    }
}

/* The seconds until a server that is stopping may return. */
static double obey_stop(ucp_objrdma_server_h server)
{
    if (!atomic_load(&server->is_stopping)) {
        return OBJRDMA_NEVER;
    }
    stop_listening(server);
    if (atomic_load(&server->is_aborting)) {
        close_sessions(server);
    }
    if (server->exchanges > 0) {
        return OBJRDMA_NEVER;
    }
    return objrdma_list_is_empty(&server->sessions)
               ? 0
               : server->answered_at + LINGER_SECONDS - objrdma_now();
}

static void sleep_until_needed(ucp_objrdma_server_h server, double at_most)
{
    struct pollfd descriptors[2 + OBJRDMA_MOVER_FDS] = {{.fd = server->stop_fd, .events = POLLIN}};
    const double login = objrdma_timer_until(&server->mover.timer, server->next_login_deadline);
    eventfd_t rings;

    if (objrdma_worker_arm(&server->worker, &descriptors[1])) {
        at_most = objrdma_sooner(at_most, objrdma_mover_arm(&server->mover, &descriptors[2]));
        objrdma_sleep(descriptors, 2 + OBJRDMA_MOVER_FDS, objrdma_sooner(at_most, login));
    }
    if (descriptors[0].revents != 0) {
        eventfd_read(server->stop_fd, &rings);
    }
}

ucs_status_t ucp_objrdma_server_run(ucp_objrdma_server_h server)
{
    for (;;) {
        unsigned events = objrdma_worker_drain(&server->worker);
        double until_end;

        events += objrdma_mover_progress(&server->mover);
        events += objrdma_sessions_sweep(server);
        until_end = obey_stop(server);
        if (until_end <= 0) {
            close_sessions(server);
            objrdma_worker_finish_closing(&server->worker);
            return UCS_OK;
        }
        if (events == 0) {
            sleep_until_needed(server, until_end);
        }
    }
}

void ucp_objrdma_server_stop(ucp_objrdma_server_h server, uint64_t flags)
{
    const int saved_errno = errno;

    if (flags & UCP_OBJRDMA_STOP_FLAG_NOW) {
        atomic_store(&server->is_aborting, true);
    }
    atomic_store(&server->is_stopping, true);
    eventfd_write(server->stop_fd, 1);
    errno = saved_errno;
}

void ucp_objrdma_server_destroy(ucp_objrdma_server_h server)
{
    stop_listening(server);
    objrdma_worker_close(&server->worker);
    objrdma_mover_close(&server->mover);
    objrdma_credentials_cleanup(&server->credentials);
    if (server->stop_fd >= 0) {
        close(server->stop_fd);
    }
    free(server->slots);
    free(server);
}
