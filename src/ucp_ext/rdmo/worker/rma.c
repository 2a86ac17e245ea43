#include "rdmo/worker/rma.h"

#include "import/importer.h"

enum {
    SMALLEST_BUFFER = 64 << 10
};

ucs_status_t rdmo_rma_open(rdmo_rma_t *rma)
{
    OBJRDMA_TRY(objrdma_worker_open(&rma->worker, OBJRDMA_WORKER_PAYLOAD));

    /* A remote is held for as long as its peer is there, so no idle connection has a future. */
    const ucp_objrdma_importer_params_t params = {
        .field_mask = UCP_OBJRDMA_IMPORTER_FIELD_CONTEXT | UCP_OBJRDMA_IMPORTER_FIELD_WORKER |
                      UCP_OBJRDMA_IMPORTER_FIELD_MAX_IDLE,
        .context = rma->worker.context,
        .worker = rma->worker.ucp,
        .max_idle = 0,
    };

    return ucp_objrdma_importer_create(&params, &rma->importer);
}

void rdmo_rma_close(rdmo_rma_t *rma)
{
    ucp_objrdma_importer_destroy(rma->importer);
    rma->importer = NULL;
    objrdma_worker_close(&rma->worker);
}

bool rdmo_buffer_reserve(rdmo_rma_t *rma, rdmo_buffer_t *buffer, size_t size)
{
    objrdma_budget_t budget = {.buffer_size = SMALLEST_BUFFER};

    if (size <= buffer->size) {
        return true;
    }
    rdmo_buffer_free(buffer);
    while (budget.buffer_size < size) {
        budget.buffer_size *= 2;
    }
    budget.total = budget.buffer_size;
    if (objrdma_staging_init(&buffer->staging, rma->worker.context, &budget) != UCS_OK) {
        return false;
    }
    buffer->bytes = buffer->staging.free->memory;
    buffer->memh = buffer->staging.free->memh;
    buffer->size = budget.buffer_size;
    return true;
}

void rdmo_buffer_free(rdmo_buffer_t *buffer)
{
    objrdma_staging_cleanup(&buffer->staging);
    *buffer = (rdmo_buffer_t){0};
}

ucs_status_t rdmo_rma_import(rdmo_rma_t *rma, const char *token, ucp_objrdma_remote_h *remote_p)
{
    ucp_objrdma_token_attr_t attr = {.field_mask = UCP_OBJRDMA_TOKEN_ATTR_FIELD_DIALECT};

    OBJRDMA_TRY(ucp_objrdma_token_parse(token, &attr));
    if (attr.dialect != UCP_OBJRDMA_DIALECT_OBJRDMA) {
        return objrdma_error(UCS_ERR_UNSUPPORTED, "RDMO takes no token of the dialect %s",
                             ucp_objrdma_dialect_name(attr.dialect));
    }
    return ucp_objrdma_import(rma->importer, token, remote_p);
}

bool rdmo_remote_allows(ucp_objrdma_remote_h remote, uint64_t offset, uint64_t length,
                        unsigned access)
{
    return ((remote->access & access) == access) && (offset <= remote->length) &&
           (length <= remote->length - offset);
}

bool rdmo_remotes_share_endpoint(ucp_objrdma_remote_h first, ucp_objrdma_remote_h second)
{
    return first->channel == second->channel;
}

const char *rdmo_remote_fault(ucp_objrdma_remote_h remote)
{
    const objrdma_fault_t *fault = &remote->channel->import->fault;

    return (fault->status != UCS_OK) ? fault->text : "";
}

void rdmo_remote_abort(ucp_objrdma_remote_h remote)
{
    remote->channel->importer->ext->import_abort(remote->channel->import);
}

static void note_status(rdmo_io_t *io, ucs_status_t status)
{
    if (io->status == UCS_OK) {
        io->status = status;
    }
}

static void on_completion(void *request, ucs_status_t status, void *arg)
{
    rdmo_io_t *io = arg;

    ucp_request_free(request);
    note_status(io, status);
    if (--io->pending == 0) {
        io->done(io);
    }
}

/* Returns false if the request must not be posted. */
static bool begin(rdmo_io_t *io, ucp_objrdma_remote_h remote, ucp_mem_h memh,
                  ucp_request_param_t *param)
{
    *param = (ucp_request_param_t){
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                        ((memh != NULL) ? UCP_OP_ATTR_FIELD_MEMH : 0),
        .cb.send = on_completion,
        .user_data = io,
        .memh = memh,
    };
    note_status(io, objrdma_channel_status(remote->channel));
    io->pending += io->status == UCS_OK;
    return io->status == UCS_OK;
}

static void track(rdmo_io_t *io, ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        --io->pending;
        note_status(io, UCS_PTR_STATUS(request));
    }
}

void rdmo_io_get(rdmo_io_t *io, ucp_objrdma_remote_h remote, uint64_t offset, void *to,
                 size_t length, ucp_mem_h memh)
{
    ucp_request_param_t param;

    if (begin(io, remote, memh, &param)) {
        track(io, ucp_get_nbx(remote->channel->ep, to, length, remote->address + offset,
                              remote->rkey, &param));
    }
}

void rdmo_io_put(rdmo_io_t *io, ucp_objrdma_remote_h remote, uint64_t offset, const void *from,
                 size_t length, ucp_mem_h memh)
{
    ucp_request_param_t param;

    if (begin(io, remote, memh, &param)) {
        track(io, ucp_put_nbx(remote->channel->ep, from, length, remote->address + offset,
                              remote->rkey, &param));
    }
}

void rdmo_io_flush(rdmo_io_t *io, ucp_objrdma_remote_h remote)
{
    ucp_request_param_t param;

    if (begin(io, remote, NULL, &param)) {
        track(io, ucp_ep_flush_nbx(remote->channel->ep, &param));
    }
}
