/* The worker's puts and gets through tokens, on a UCP context that takes no messages. */
#ifndef UCP_OBJRDMA_RDMO_RMA_H
#define UCP_OBJRDMA_RDMO_RMA_H

#include "api/remote.h"
#include "object/server/staging.h"
#include "object/worker.h"

typedef struct {
    objrdma_worker_t worker;
    ucp_objrdma_importer_h importer;
} rdmo_rma_t;

/* Requests that are waited for together. */
typedef struct rdmo_io {
    unsigned pending;
    ucs_status_t status; /* the first error */

    /* Runs inside progress, when the last one completes. It must post nothing. */
    void (*done)(struct rdmo_io *io);
} rdmo_io_t;

/* Registered memory. All zeros is none. */
typedef struct {
    objrdma_staging_t staging;
    uint8_t *bytes;
    size_t size;
    ucp_mem_h memh;
} rdmo_buffer_t;

/* Close it even after a failure. */
ucs_status_t rdmo_rma_open(rdmo_rma_t *rma);
void rdmo_rma_close(rdmo_rma_t *rma);

/* Replaces the buffer, and its contents, if it is too small. Returns false if it cannot. */
bool rdmo_buffer_reserve(rdmo_rma_t *rma, rdmo_buffer_t *buffer, size_t size);
void rdmo_buffer_free(rdmo_buffer_t *buffer);

/* Takes only our own dialect: the others have no secret, so they could name anyone's memory. */
ucs_status_t rdmo_rma_import(rdmo_rma_t *rma, const char *token, ucp_objrdma_remote_h *remote_p);

/* `access` has ucp_objrdma_access bits. */
bool rdmo_remote_allows(ucp_objrdma_remote_h remote, uint64_t offset, uint64_t length,
                        unsigned access);
bool rdmo_remotes_share_endpoint(ucp_objrdma_remote_h first, ucp_objrdma_remote_h second);

/* Why its connection failed, or "". */
const char *rdmo_remote_fault(ucp_objrdma_remote_h remote);

/* Ends its connection, so that what was posted completes without the peer. */
void rdmo_remote_abort(ucp_objrdma_remote_h remote);

/* These do nothing once `io` has failed. `memh` covers the local bytes. */
void rdmo_io_get(rdmo_io_t *io, ucp_objrdma_remote_h remote, uint64_t offset, void *to,
                 size_t length, ucp_mem_h memh);
void rdmo_io_put(rdmo_io_t *io, ucp_objrdma_remote_h remote, uint64_t offset, const void *from,
                 size_t length, ucp_mem_h memh);
void rdmo_io_flush(rdmo_io_t *io, ucp_objrdma_remote_h remote);

#endif
