/* One attempt at a task: a UCP request for each piece, then a flush if it writes. */
#include "import/task.h"

enum {
    MAX_REQUESTS = 64 /* of one task at a time, so that a long iovec takes bounded memory */
};

static void advance(objrdma_task_t *task);

static void note_status(objrdma_task_t *task, ucs_status_t status)
{
    if (task->status == UCS_OK) {
        task->status = status;
    }
}

static void on_request_done(void *request, ucs_status_t status, void *arg)
{
    objrdma_task_t *task = arg;
    ucp_objrdma_importer_h importer = task->importer;

    ucp_request_free(request);
    note_status(task, status);
    --task->num_requests;
    if (!task->is_posting) {
        advance(task);
        objrdma_tasks_settle(importer);
    }
}

static ucs_status_ptr_t post_next(objrdma_task_t *task)
{
    const struct ucp_objrdma_remote *remote = &task->remote;
    ucp_request_param_t params = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.send = on_request_done,
        .user_data = task,
    };

    if (task->posted_bytes == task->length) {
        task->needs_flush = false;
        return ucp_ep_flush_nbx(remote->channel->ep, &params);
    }

    const struct iovec *piece = &task->pieces[task->next_piece++];
    const uint64_t address = remote->address + task->offset + task->posted_bytes;

    if (task->memh != NULL) {
        params.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
        params.memh = task->memh;
    }
    task->posted_bytes += piece->iov_len;
    return task->is_write ? ucp_put_nbx(remote->channel->ep, piece->iov_base, piece->iov_len,
                                        address, remote->rkey, &params)
                          : ucp_get_nbx(remote->channel->ep, piece->iov_base, piece->iov_len,
                                        address, remote->rkey, &params);
}

/* The flush waits for the puts: from a request's callback it would pass those that are queued. */
static bool has_more_to_post(const objrdma_task_t *task)
{
    return task->status == UCS_OK &&
           (task->posted_bytes < task->length || (task->needs_flush && task->num_requests == 0));
}

static void advance(objrdma_task_t *task)
{
    ++task->importer->depth;
    task->is_posting = true;
    while (has_more_to_post(task) && task->num_requests < MAX_REQUESTS) {
        note_status(task, objrdma_channel_status(task->remote.channel));
        if (task->status != UCS_OK) {
            break;
        }

        ++task->num_requests;
        ucs_status_ptr_t request = post_next(task);
        if (!UCS_PTR_IS_PTR(request)) {
            --task->num_requests;
            note_status(task, UCS_PTR_STATUS(request));
        }
    }
    task->is_posting = false;
    --task->importer->depth;

    if (task->num_requests == 0) {
        objrdma_enlist(&task->importer->stopped, &task->queue_node);
    }
}

ucs_status_t objrdma_attempt_start(objrdma_task_t *task, objrdma_channel_t **slot)
{
    OBJRDMA_TRY(objrdma_remote_init(task->importer, task->host, slot, &task->token, &task->remote));
    task->is_on_kept_channel = task->remote.channel->import->is_connected;
    task->needs_flush = task->is_write;
    task->next_piece = 0;
    task->posted_bytes = 0;
    task->status = UCS_OK;
    advance(task);
    return UCS_OK;
}
