/* A read or a write, from its start to its one completion. */
#ifndef UCP_OBJRDMA_TASK_H
#define UCP_OBJRDMA_TASK_H

#include "import/importer.h"

typedef struct {
    ucp_objrdma_importer_h importer;
    objrdma_host_t *host;
    ucp_objrdma_token_attr_t token;
    bool is_write;
    uint64_t offset;
    uint64_t length;
    uint64_t id;
    ucp_objrdma_task_callback_t callback;
    void *callback_arg;
    ucp_mem_h memh;
    double deadline;
    ucs_status_t verdict; /* UCS_ERR_CANCELED or UCS_ERR_TIMED_OUT once it is to end early */

    /* The current attempt. */
    struct ucp_objrdma_remote remote;
    bool is_retry;
    bool is_on_kept_channel; /* which may have been dead before the attempt */
    bool needs_flush;
    bool is_posting;
    size_t next_piece;
    uint64_t posted_bytes;
    unsigned num_requests;
    ucs_status_t status;

    ucp_objrdma_via_t via;
    char *message; /* NULL on success, or if memory is short */
    ucs_list_link_t node;
    ucs_list_link_t queue_node; /* in `stopped`, or in its host's `retries` */
    size_t num_pieces;
    struct iovec pieces[];
} objrdma_task_t;

/* Makes an attempt on the channel in `*slot`. It ends with the task on the importer's `stopped`. */
ucs_status_t objrdma_attempt_start(objrdma_task_t *task, objrdma_channel_t **slot);

/* Takes over a task whose parameters have been checked. */
ucs_status_t objrdma_task_start(objrdma_task_t *task);

#endif
