/*
 * The data phase. A transfer runs one operation on the storage, and moves its payload between the
 * storage and tokens through staging buffers. It knows no control plane: its owner brings the
 * tokens, as pieces, and hears of progress through callbacks.
 */
#ifndef UCP_OBJRDMA_MOVER_H
#define UCP_OBJRDMA_MOVER_H

#include "api/remote.h"
#include "object/outcome.h"
#include "object/server/networks.h"
#include "object/server/staging.h"
#include "object/server/threads.h"
#include "object/timer.h"
#include "object/worker.h"

#define OBJRDMA_TRANSFER_PIECES 4
#define OBJRDMA_TRANSFER_CHUNKS 4
#define OBJRDMA_MOVER_FDS       2
#define OBJRDMA_MOVER_THREADS   8

typedef struct {
    objrdma_timer_t timer;
    double timeout; /* for a transfer in which nothing happens */
    objrdma_networks_t networks;
    objrdma_worker_t worker;
    ucp_objrdma_importer_h importer;
    objrdma_staging_t staging;
    objrdma_threads_t *threads;
    ucs_list_link_t transfers; /* the one that has been quiet for longest comes first */
    ucs_list_link_t runnable;
    ucs_list_link_t starved; /* of staging buffers */
} objrdma_mover_t;

typedef enum {
    OBJRDMA_OPERATION_PUT,
    OBJRDMA_OPERATION_GET,
    OBJRDMA_OPERATION_STAT,
    OBJRDMA_OPERATION_LIST,
    OBJRDMA_OPERATION_DELETE
} objrdma_operation_t;

/* The next bytes of a put, or room for the next bytes of a get. */
typedef struct {
    char token[UCP_OBJRDMA_TOKEN_MAX];
    uint64_t length;
    bool is_last; /* of a put */
    bool has_crc;
    uint32_t crc; /* of a put, from its start to this piece's end */
} objrdma_piece_t;

typedef struct objrdma_transfer objrdma_transfer_t;

/* They run inside objrdma_mover_progress. */
typedef struct {
    /* The storage has agreed, and the first piece is not the last. */
    void (*accepted)(objrdma_transfer_t *transfer);
    /* A piece other than the last has been moved. */
    void (*piece_moved)(objrdma_transfer_t *transfer);
    /* Nothing refers to the transfer any more, and nothing of it is in flight. */
    void (*ended)(objrdma_transfer_t *transfer);
} objrdma_transfer_callbacks_t;

/* What the owner asks for. The pointers must outlive the transfer. */
typedef struct {
    objrdma_operation_t operation;
    const objrdma_transfer_callbacks_t *callbacks;
    const ucp_objrdma_storage_t *storage;
    const char *bucket;
    const char *key;
    uint64_t size;         /* put: of the object, if known; get: of the range, at most */
    uint64_t offset;       /* get */
    uint64_t room;         /* get: a longer range is refused */
    bool takes_stored_crc; /* get: the owner's client checks a whole object against that */
    bool has_version;
    uint64_t version;
    ucp_objrdma_listing_t *listing;
} objrdma_order_t;

/* What the owner may read. */
typedef struct {
    objrdma_failure_t failure;
    ucp_objrdma_object_info_t info;
    uint32_t pieces;       /* that have been moved */
    uint64_t piece_length; /* of the latest one */
    uint64_t bytes;
    uint32_t crc;
    ucp_objrdma_via_t via;
    bool has_used_token;
} objrdma_report_t;

/* A part of a piece, in one staging buffer. */
typedef struct {
    objrdma_transfer_t *transfer;
    objrdma_staging_buffer_t *buffer; /* NULL for the empty end of a payload */
    const objrdma_piece_t *piece;
    uint64_t piece_offset;
    uint64_t offset; /* in the payload */
    size_t length;
    bool ends_piece;
    bool is_last;
    bool is_on_wire;
    uint32_t crc; /* of the payload up to its end, once the storage has had it */
} objrdma_chunk_t;

/* One call, or a few, of the storage. While it runs, only its thread may touch it. */
typedef struct {
    objrdma_job_t job;
    const objrdma_order_t *order;
    objrdma_chunk_t *chunk;
    void *handle;
    bool is_open;
    bool has_committed;
    uint64_t length; /* of a get's range */
    uint32_t crc;
    ucp_objrdma_object_info_t info;
    objrdma_failure_t failure;
} objrdma_errand_t;

struct objrdma_transfer {
    objrdma_order_t order;
    objrdma_report_t report;

    objrdma_mover_t *mover;
    ucs_list_link_t link;
    ucs_list_link_t runnable_link;
    ucs_list_link_t starved_link;
    double active_at;
    objrdma_errand_t errand;
    bool is_with_storage; /* the errand is out */
    bool has_begun;       /* its first errand is back */
    bool has_cancelled_tasks;

    /* By sequence number. Those from `report.pieces` to `next_piece` are cut into chunks. */
    objrdma_piece_t pieces[OBJRDMA_TRANSFER_PIECES];
    bool has_piece[OBJRDMA_TRANSFER_PIECES];
    uint32_t next_piece;
    uint64_t next_piece_offset;
    uint64_t next_offset;
    uint64_t length; /* of a get's range */
    bool is_all_cut;
    bool is_all_moved;

    /* A ring, with counters that only rise: retired <= stored <= cut. */
    objrdma_chunk_t chunks[OBJRDMA_TRANSFER_CHUNKS];
    uint64_t retired_chunks;
    uint64_t stored_chunks;
    uint64_t cut_chunks;
};

/*
 * `timer`, `timeout` and `networks` are set by the caller, and the rest is zero. `staging_size`
 * may be NULL, for the default.
 */
ucs_status_t objrdma_mover_open(objrdma_mover_t *mover, unsigned threads,
                                const size_t *staging_size);

/* No transfer may be left. Also takes a mover that failed to open. */
void objrdma_mover_close(objrdma_mover_t *mover);

unsigned objrdma_mover_progress(objrdma_mover_t *mover);

/* Fills OBJRDMA_MOVER_FDS descriptors, and returns the seconds that one may sleep on them. */
double objrdma_mover_arm(objrdma_mover_t *mover, struct pollfd *descriptors);

/* From any thread: has the job's `finish` run inside objrdma_mover_progress, in the order posted.
 */
void objrdma_mover_post(objrdma_mover_t *mover, objrdma_job_t *job);

/* Lets a second control plane share a server's staging and connections. */
objrdma_mover_t *objrdma_server_mover(ucp_objrdma_server_h server);

/* `transfer` is zero but for its order. The `ended` callback follows exactly once. */
void objrdma_transfer_start(objrdma_mover_t *mover, objrdma_transfer_t *transfer);

/* Pieces may come out of order. A bad one fails the transfer. */
void objrdma_transfer_add_piece(objrdma_transfer_t *transfer, uint32_t sequence,
                                const objrdma_piece_t *piece);

/* Puts its timeout off. */
void objrdma_transfer_keep_alive(objrdma_transfer_t *transfer);

/* It still ends as done if its commit is under way and succeeds. */
void objrdma_transfer_abort(objrdma_transfer_t *transfer, ucp_objrdma_outcome_t outcome,
                            const char *why);

/* For mover.c. */
void objrdma_transfer_advance(objrdma_transfer_t *transfer);
void objrdma_transfer_expire(objrdma_transfer_t *transfer);

#endif
