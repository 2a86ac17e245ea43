/*
 * The outcome of tasks. One bad access fails all that share its connection, so each of them is
 * tried again, alone on another, and only the guilty one fails there too.
 */
#include "import/task.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

ucs_status_t objrdma_task_start(objrdma_task_t *task)
{
    ucp_objrdma_importer_h importer = task->importer;

    ucs_list_head_init(&task->queue_node);
    OBJRDMA_TRY(objrdma_host_get(importer, &task->token, &task->host));

    if (task->length == 0) {
        ucs_list_add_tail(&importer->stopped, &task->queue_node);
    } else {
        const ucs_status_t status = objrdma_attempt_start(task, &task->host->shared);

        if (status != UCS_OK) {
            objrdma_host_put(importer, task->host);
            return status;
        }
    }

    ucs_list_add_tail(&importer->tasks, &task->node);
    if (task->deadline < importer->next_deadline) {
        importer->next_deadline = task->deadline;
    }
    return UCS_OK;
}

static void set_failure(objrdma_task_t *task, ucs_status_t status, const char *message)
{
    task->status = status;
    free(task->message);
    task->message = strdup(message);
}

static ucp_objrdma_completion_t completion_of(const objrdma_task_t *task)
{
    const char *failure = task->message != NULL ? task->message : ucs_status_string(task->status);

    return (ucp_objrdma_completion_t){
        .id = task->id,
        .length = task->status == UCS_OK ? task->length : 0,
        .message = task->status == UCS_OK ? "" : failure,
        .status = task->status,
        .via = task->via,
    };
}

static void free_task(objrdma_task_t *task)
{
    free(task->message);
    free(task);
}

void objrdma_tasks_free(ucs_list_link_t *list)
{
    while (!objrdma_list_is_empty(list)) {
        free_task(objrdma_list_pop(list, objrdma_task_t, node));
    }
}

static void finish(objrdma_task_t *task)
{
    objrdma_host_put(task->importer, task->host);
    objrdma_delist(&task->node);
    if (task->callback == NULL) {
        ucs_list_add_tail(&task->importer->finished, &task->node);
        return;
    }

    const ucp_objrdma_completion_t completion = completion_of(task);
    task->callback(&completion, task->callback_arg);
    free_task(task);
}

/* For a task with no attempt under way. */
static void stop_with(objrdma_task_t *task, ucs_status_t status, const char *message)
{
    set_failure(task, status, message);
    objrdma_delist(&task->queue_node);
    ucs_list_add_tail(&task->importer->stopped, &task->queue_node);
}

static void retry_next(objrdma_host_t *host)
{
    while (!host->is_retrying && !objrdma_list_is_empty(&host->retries)) {
        objrdma_task_t *task = objrdma_list_pop(&host->retries, objrdma_task_t, queue_node);

        task->is_retry = true;
        const ucs_status_t status = objrdma_attempt_start(task, &host->solo);
        if (status == UCS_OK) {
            host->is_retrying = true;
        } else {
            stop_with(task, status, ucp_objrdma_last_error());
        }
    }
}

static const char *verdict_text(ucs_status_t verdict)
{
    return verdict == UCS_ERR_TIMED_OUT
               ? "the task's time ran out; check that the token's exporter is reachable"
               : "the task was cancelled";
}

static void explain_failure(objrdma_task_t *task)
{
    const objrdma_fault_t *fault = &task->remote.channel->import->fault;
    char message[OBJRDMA_MESSAGE_MAX];

    if (task->verdict != UCS_OK) {
        set_failure(task, task->verdict, verdict_text(task->verdict));
    } else if (fault->status != UCS_OK) {
        snprintf(message, sizeof(message), "%s%s", fault->text,
                 task->is_retry && fault->status != UCS_ERR_REJECTED
                     ? "; the token may have been revoked"
                     : "");
        set_failure(task, fault->status, message);
    } else {
        snprintf(message, sizeof(message),
                 "UCP cannot move the bytes (%s); check the buffer, 'ulimit -l' and UCX's log",
                 ucs_status_string(task->status));
        set_failure(task, task->status, message);
    }
}

/* Ends the attempt. Returns whether the task now waits for another. */
static bool judge_attempt(objrdma_task_t *task)
{
    const objrdma_channel_t *channel = task->remote.channel;
    objrdma_host_t *host = task->host;

    if (task->status != UCS_OK) {
        explain_failure(task);
    }

    const bool is_link_failure = task->status != UCS_OK && task->verdict == UCS_OK &&
                                 objrdma_channel_status(channel) != UCS_OK;
    const bool was_aborted = task->status == UCS_ERR_CONNECTION_RESET;
    const bool is_host_gone = is_link_failure && !was_aborted &&
                              (!channel->import->is_connected ||
                               (task->is_retry && task->status == UCS_ERR_ENDPOINT_TIMEOUT));

    /* An exporter that drops its connections takes the idle one for retries too. */
    const bool is_proven_guilty = task->is_retry && !(was_aborted && task->is_on_kept_channel);
    const bool gets_retry = is_link_failure && !is_host_gone && !is_proven_guilty;

    task->via = objrdma_channel_via(channel);
    objrdma_remote_cleanup(&task->remote);
    if (task->is_retry) {
        host->is_retrying = false;
    }
    if (gets_retry) {
        ucs_list_add_tail(&host->retries, &task->queue_node);
    }

    /* Otherwise each would wait out the same silence in turn. */
    while (is_host_gone && task->is_retry && !objrdma_list_is_empty(&host->retries)) {
        stop_with(ucs_list_head(&host->retries, objrdma_task_t, queue_node), task->status,
                  completion_of(task).message);
    }
    retry_next(host);
    return gets_retry;
}

unsigned objrdma_tasks_settle(ucp_objrdma_importer_h importer)
{
    unsigned count = 0;
    UCS_LIST_HEAD(due);

    if (importer->depth > 0) {
        return 0;
    }

    /* Tasks that a callback starts wait for the next call, so that this one ends. */
    ++importer->depth;
    objrdma_list_move(&due, &importer->stopped);
    for (; !objrdma_list_is_empty(&due); ++count) {
        objrdma_task_t *task = objrdma_list_pop(&due, objrdma_task_t, queue_node);

        if (task->remote.channel == NULL || !judge_attempt(task)) {
            finish(task);
        }
    }
    --importer->depth;
    return count;
}

/* Posted work cannot be taken back, so its connection goes; the others on it are tried again. */
static void end_early(objrdma_task_t *task, ucs_status_t verdict)
{
    if (task->verdict != UCS_OK) {
        return;
    }

    task->verdict = verdict;
    if (task->num_requests > 0) {
        task->importer->ext->import_abort(task->remote.channel->import);
    } else if (task->remote.channel == NULL && task->status != UCS_OK) {
        stop_with(task, verdict, verdict_text(verdict));
    }
}

void objrdma_tasks_expire(ucp_objrdma_importer_h importer, double now)
{
    objrdma_task_t *task;

    importer->next_deadline = HUGE_VAL;
    ucs_list_for_each(task, &importer->tasks, node) {
        if (now >= task->deadline) {
            end_early(task, UCS_ERR_TIMED_OUT);
        } else if (task->deadline < importer->next_deadline) {
            importer->next_deadline = task->deadline;
        }
    }
}

void objrdma_tasks_cancel_all(ucp_objrdma_importer_h importer)
{
    objrdma_task_t *task;

    ucs_list_for_each(task, &importer->tasks, node) {
        end_early(task, UCS_ERR_CANCELED);
    }
}

void ucp_objrdma_task_cancel(ucp_objrdma_importer_h importer, uint64_t id)
{
    objrdma_task_t *task;

    ucs_list_for_each(task, &importer->tasks, node) {
        if (task->id == id) {
            end_early(task, UCS_ERR_CANCELED);
        }
    }
}

size_t ucp_objrdma_task_poll(ucp_objrdma_importer_h importer, ucp_objrdma_completion_t *completions,
                             size_t max)
{
    size_t count = 0;

    objrdma_tasks_free(&importer->polled);
    ucp_objrdma_importer_progress(importer);
    while (count < max && !objrdma_list_is_empty(&importer->finished)) {
        objrdma_task_t *task = objrdma_list_pop(&importer->finished, objrdma_task_t, node);

        completions[count++] = completion_of(task);
        ucs_list_add_tail(&importer->polled, &task->node);
    }
    return count;
}
