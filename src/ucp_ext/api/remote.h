/* Using tokens. Include <ucp_objrdma/ucp_objrdma.h>. */
#ifndef UCP_OBJRDMA_REMOTE_H
#define UCP_OBJRDMA_REMOTE_H

#include "token.h"

#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Imports tokens on a UCP worker, keeps their connections, and runs tasks. Calls on it, on its
 * remotes and the worker's progress must not run at the same time.
 */
typedef struct ucp_objrdma_importer *ucp_objrdma_importer_h;

/** An imported token. */
typedef struct ucp_objrdma_remote *ucp_objrdma_remote_h;

enum ucp_objrdma_importer_field {
    UCP_OBJRDMA_IMPORTER_FIELD_CONTEXT = 1 << 0,
    UCP_OBJRDMA_IMPORTER_FIELD_WORKER = 1 << 1,
    UCP_OBJRDMA_IMPORTER_FIELD_MAX_IDLE = 1 << 2,
    UCP_OBJRDMA_IMPORTER_FIELD_IDLE_TIME = 1 << 3,
    UCP_OBJRDMA_IMPORTER_FIELD_DC_KEY = 1 << 4,
    UCP_OBJRDMA_IMPORTER_FIELD_CLOCK = 1 << 5 /**< Both `clock` and `clock_arg` */
};

typedef struct {
    uint64_t field_mask;       /**< ucp_objrdma_importer_field bits that are set */
    ucp_context_h context;     /**< Required: see ucp_objrdma_config_prepare */
    ucp_worker_h worker;       /**< Required: of that context */
    unsigned max_idle;         /**< Unused connections to keep. Default: 256 */
    double idle_time;          /**< Seconds to keep one. Default: 60 */
    uint64_t dc_key;           /**< For cuObject's tokens. Default: UCP_OBJRDMA_DEFAULT_DC_KEY */
    ucp_objrdma_clock_t clock; /**< For idle times and the tasks' deadlines */
    void *clock_arg;
} ucp_objrdma_importer_params_t;

/** @return UCS_ERR_UNSUPPORTED where a UCX setting makes imports unsafe; the message names it. */
ucs_status_t ucp_objrdma_importer_create(const ucp_objrdma_importer_params_t *params,
                                         ucp_objrdma_importer_h *importer_p);

/**
 * Cancels its tasks, whose callbacks run with UCS_ERR_CANCELED, and closes its connections. It
 * progresses the worker, so it must not be called from a callback. Release all remotes first.
 */
void ucp_objrdma_importer_destroy(ucp_objrdma_importer_h importer);

/**
 * Progresses the worker, ends tasks that are past their deadline and closes idle connections.
 * While tasks run, call it in place of ucp_worker_progress, which alone does not end them all.
 * Returns non-zero if anything happened.
 */
unsigned ucp_objrdma_importer_progress(ucp_objrdma_importer_h importer);

/** The seconds that a caller may sleep on the worker before it calls the above; < 0 for any. */
double ucp_objrdma_importer_timeout(ucp_objrdma_importer_h importer);

/** Never blocks: the connection is made, or found, by the first transfer. */
ucs_status_t ucp_objrdma_import(ucp_objrdma_importer_h importer, const char *token,
                                ucp_objrdma_remote_h *remote_p);

/** The caller's own requests on its endpoint must have completed. */
void ucp_objrdma_remote_release(ucp_objrdma_remote_h remote);

enum ucp_objrdma_remote_attr_field {
    UCP_OBJRDMA_REMOTE_ATTR_FIELD_EP = 1 << 0,
    UCP_OBJRDMA_REMOTE_ATTR_FIELD_RKEY = 1 << 1,
    UCP_OBJRDMA_REMOTE_ATTR_FIELD_ADDRESS = 1 << 2,
    UCP_OBJRDMA_REMOTE_ATTR_FIELD_LENGTH = 1 << 3,
    UCP_OBJRDMA_REMOTE_ATTR_FIELD_ACCESS = 1 << 4,
    UCP_OBJRDMA_REMOTE_ATTR_FIELD_STATUS = 1 << 5,
    UCP_OBJRDMA_REMOTE_ATTR_FIELD_VIA = 1 << 6,
    UCP_OBJRDMA_REMOTE_ATTR_FIELD_MESSAGE = 1 << 7
};

/**
 * `ep` and `rkey` serve ucp_put_nbx, ucp_get_nbx and ucp_ep_flush_nbx, with contiguous buffers,
 * until the remote is released. UCP checks neither range nor direction, and a bad access fails the
 * endpoint, which other remotes share. A remote that has failed must be imported again.
 */
typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_remote_attr_field bits to fill */
    ucp_ep_h ep;
    ucp_rkey_h rkey;
    uint64_t address;
    uint64_t length;
    unsigned access;     /**< ucp_objrdma_access bits */
    ucs_status_t status; /**< UCS_OK until its endpoint fails */
    ucp_objrdma_via_t via;
    const char *message; /**< Why it failed, or "". Valid until the remote is released */
} ucp_objrdma_remote_attr_t;

ucs_status_t ucp_objrdma_remote_query(ucp_objrdma_remote_h remote, ucp_objrdma_remote_attr_t *attr);

typedef struct {
    uint64_t id;
    uint64_t length;     /**< The bytes moved: all of the task's, or 0 */
    const char *message; /**< "" on success. Valid until the callback returns, or the next poll */
    ucs_status_t status; /**< UCS_ERR_TIMED_OUT past the deadline */
    ucp_objrdma_via_t via;
    uint64_t reserved[2];
} ucp_objrdma_completion_t;

/** May start and cancel tasks, but must not progress the worker. */
typedef void (*ucp_objrdma_task_callback_t)(const ucp_objrdma_completion_t *completion, void *arg);

enum ucp_objrdma_task_field {
    UCP_OBJRDMA_TASK_FIELD_TOKEN = 1 << 0,
    UCP_OBJRDMA_TASK_FIELD_OFFSET = 1 << 1,
    UCP_OBJRDMA_TASK_FIELD_BUFFER = 1 << 2, /**< Both `buffer` and `length` */
    UCP_OBJRDMA_TASK_FIELD_IOV = 1 << 3,    /**< Both `iov` and `iov_count`, instead of a buffer */
    UCP_OBJRDMA_TASK_FIELD_ID = 1 << 4,
    UCP_OBJRDMA_TASK_FIELD_CALLBACK = 1 << 5, /**< Both `callback` and `callback_arg` */
    UCP_OBJRDMA_TASK_FIELD_MEMH = 1 << 6,
    UCP_OBJRDMA_TASK_FIELD_TIMEOUT = 1 << 7
};

/** The token and the iov array are copied. The memory must stay valid until the completion. */
typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_task_field bits that are set */
    const char *token;   /**< Required */
    uint64_t offset;     /**< Within the token's range. Default: 0 */
    void *buffer;
    size_t length;
    const struct iovec *iov;
    size_t iov_count;
    uint64_t id;                          /**< The caller's own. Default: 0 */
    ucp_objrdma_task_callback_t callback; /**< Default: the completion waits to be polled */
    void *callback_arg;
    ucp_mem_h memh; /**< A mapping of the importer's context that covers all the memory */
    double timeout; /**< Seconds. Default: none beyond UCX_OBJRDMA_TIMEOUT for a silent peer */
} ucp_objrdma_task_params_t;

/**
 * Reads from, or writes to, a token's window. UCS_OK promises exactly one completion, which never
 * comes inside this call; a write's says that the bytes are in the exporter's memory. Any other
 * status, such as UCS_ERR_OUT_OF_RANGE, says that nothing was posted. A task whose
 * connection fails is tried again by itself, so only the guilty one fails.
 */
ucs_status_t ucp_objrdma_task_read(ucp_objrdma_importer_h importer,
                                   const ucp_objrdma_task_params_t *params);
ucs_status_t ucp_objrdma_task_write(ucp_objrdma_importer_h importer,
                                    const ucp_objrdma_task_params_t *params);

/**
 * Ends the tasks with this id soon, with UCS_ERR_CANCELED unless they finish first. Their memory
 * is free again only with their completions.
 */
void ucp_objrdma_task_cancel(ucp_objrdma_importer_h importer, uint64_t id);

/** Progresses the importer once, then takes up to `max` completions of tasks with no callback. */
size_t ucp_objrdma_task_poll(ucp_objrdma_importer_h importer, ucp_objrdma_completion_t *completions,
                             size_t max);

#ifdef __cplusplus
}
#endif

#endif
