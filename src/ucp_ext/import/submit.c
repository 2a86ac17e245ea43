/* Checking a task's parameters, before anything is posted. */
#include "import/task.h"

#include <inttypes.h>
#include <math.h>

static ucs_status_t check_range(const objrdma_task_t *task)
{
    const unsigned needed = task->is_write ? UCP_OBJRDMA_ACCESS_WRITE : UCP_OBJRDMA_ACCESS_READ;

    if (!(task->token.access & needed)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "the token is not for %s; check its window's access",
                             task->is_write ? "writing" : "reading");
    }
    if (task->offset > task->token.length || task->length > task->token.length - task->offset) {
        return objrdma_error(UCS_ERR_OUT_OF_RANGE,
                             "%" PRIu64 " bytes at offset %" PRIu64
                             " are outside a token of %" PRIu64,
                             task->length, task->offset, task->token.length);
    }
    return UCS_OK;
}

static ucs_status_t copy_pieces(objrdma_task_t *task, const struct iovec *iov, size_t count)
{
    for (size_t i = 0; i < count; ++i) {
        if (iov[i].iov_len == 0) {
            continue;
        }
        if (iov[i].iov_base == NULL) {
            return objrdma_error(UCS_ERR_INVALID_PARAM, "piece %zu of the task's memory is NULL",
                                 i);
        }
        if (__builtin_add_overflow(task->length, iov[i].iov_len, &task->length)) {
            return objrdma_error(UCS_ERR_OUT_OF_RANGE, "the task's lengths add up to over 64 bits");
        }
        task->pieces[task->num_pieces++] = iov[i];
    }
    return UCS_OK;
}

static ucs_status_t read_params(objrdma_task_t *task, const ucp_objrdma_task_params_t *params,
                                const struct iovec *iov, size_t count)
{
    const uint64_t mask = params->field_mask;

    task->offset = (mask & UCP_OBJRDMA_TASK_FIELD_OFFSET) ? params->offset : 0;
    task->id = (mask & UCP_OBJRDMA_TASK_FIELD_ID) ? params->id : 0;
    task->memh = (mask & UCP_OBJRDMA_TASK_FIELD_MEMH) ? params->memh : NULL;
    task->deadline = HUGE_VAL;
    if (mask & UCP_OBJRDMA_TASK_FIELD_CALLBACK) {
        task->callback = params->callback;
        task->callback_arg = params->callback_arg;
    }
    if (mask & UCP_OBJRDMA_TASK_FIELD_TIMEOUT) {
        if (isnan(params->timeout)) {
            return objrdma_error(UCS_ERR_INVALID_PARAM, "the task's timeout is not a number");
        }
        task->deadline = objrdma_importer_now(task->importer) + params->timeout;
    }

    OBJRDMA_TRY(objrdma_token_read(params->token, &task->token));
    OBJRDMA_TRY(copy_pieces(task, iov, count));
    return check_range(task);
}

static ucs_status_t submit(ucp_objrdma_importer_h importer, const ucp_objrdma_task_params_t *params,
                           bool is_write)
{
    if (params == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the task's parameters are NULL");
    }

    const uint64_t mask = params->field_mask;
    const bool has_iov = mask & UCP_OBJRDMA_TASK_FIELD_IOV;

    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_task_params_t", mask,
                                     UCP_OBJRDMA_TASK_FIELD_TIMEOUT, UCP_OBJRDMA_TASK_FIELD_TOKEN));
    if (has_iov == ((mask & UCP_OBJRDMA_TASK_FIELD_BUFFER) != 0) ||
        (has_iov && params->iov == NULL && params->iov_count > 0)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "a task takes either a buffer or an iovec");
    }
    if (importer->is_closing) {
        return objrdma_error(UCS_ERR_CANCELED, "the importer is being destroyed");
    }

    const struct iovec whole =
        has_iov ? (struct iovec){0} : (struct iovec){params->buffer, params->length};
    const size_t count = has_iov ? params->iov_count : 1;
    objrdma_task_t *task = count < SIZE_MAX / 2 / sizeof(whole)
                               ? calloc(1, sizeof(*task) + count * sizeof(whole))
                               : NULL;
    if (task == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "out of memory");
    }
    task->importer = importer;
    task->is_write = is_write;

    ucs_status_t status = read_params(task, params, has_iov ? params->iov : &whole, count);
    if (status == UCS_OK) {
        status = objrdma_task_start(task);
    }
    if (status != UCS_OK) {
        free(task);
    }
    return status;
}

ucs_status_t ucp_objrdma_task_read(ucp_objrdma_importer_h importer,
                                   const ucp_objrdma_task_params_t *params)
{
    return submit(importer, params, false);
}

ucs_status_t ucp_objrdma_task_write(ucp_objrdma_importer_h importer,
                                    const ucp_objrdma_task_params_t *params)
{
    return submit(importer, params, true);
}
