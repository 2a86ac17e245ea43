/* The owner of memory: its keys and queues, on a worker in this process or in another. */
#ifndef UCP_OBJRDMA_RDMO_CLIENT_H
#define UCP_OBJRDMA_RDMO_CLIENT_H

#include "rdmo/caller.h"
#include "rdmo/worker/worker.h"

struct ucp_objrdma_rdmo_client {
    uint64_t id;
    rdmo_worker_t *worker; /* NULL if it is in another process */
    char public_address[RDMO_ADDRESS_MAX];
    ucs_list_link_t keys;
    ucs_list_link_t queues;

    rdmo_caller_t caller;
    rdmo_line_t *line;
    uint64_t pass;
    ucp_objrdma_exporter_h exporter; /* its own, so that the worker reaches nothing else */
};

struct ucp_objrdma_rdmo_key {
    ucs_list_link_t link;
    ucp_objrdma_rdmo_client_h client;
    uint64_t id;
    ucp_objrdma_window_h window; /* NULL if the worker needs none, or the exporter has closed */
};

struct ucp_objrdma_rdmo_queue {
    ucs_list_link_t link;
    ucp_objrdma_rdmo_client_h client;
    uint64_t id;
    char ticket[UCP_OBJRDMA_RDMO_TICKET_MAX];
};

/* Runs a command at the worker, wherever that is. `action` completes "cannot ...". */
ucs_status_t rdmo_client_call(ucp_objrdma_rdmo_client_h client, rdmo_request_t command,
                              const char *action, rdmo_reply_t *answer);

/* Ends a key, a queue or the login. Without the worker's word for that, it shuts the worker out. */
void rdmo_client_let_go(ucp_objrdma_rdmo_client_h client, uint32_t op, uint64_t id);

/* A worker that has stopped answering may still be writing. This ends that. */
void rdmo_client_close_exporter(ucp_objrdma_rdmo_client_h client);

#endif
