/*
 * Remote memory operations: append, scatter and flush, done next to the target's memory.
 * Include <ucp_objrdma/ucp_objrdma.h>.
 *
 * A client owns memory, an initiator sends requests, and a worker carries them out. The worker runs
 * in the client's process or in another.
 */
#ifndef UCP_OBJRDMA_RDMO_H
#define UCP_OBJRDMA_RDMO_H

#include "window.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Room for a ticket, with its NUL. */
#define UCP_OBJRDMA_RDMO_TICKET_MAX 384

/** The longest payload that travels in a message. The worker reads a longer one by RDMA. */
#define UCP_OBJRDMA_RDMO_EAGER_MAX 8000

/** The most pieces of one scatter. Each adds 24 bytes to its payload. */
#define UCP_OBJRDMA_RDMO_PIECES_MAX 1024

/** Carries out requests. It is safe across threads, unless it is on the caller's UCP worker. */
typedef struct ucp_objrdma_rdmo_worker *ucp_objrdma_rdmo_worker_h;

/** An owner of memory. It needs no progress calls. Use it, its keys and queues one at a time. */
typedef struct ucp_objrdma_rdmo_client *ucp_objrdma_rdmo_client_h;

/** A region of a client's memory, which all of that client's initiators may write. */
typedef struct ucp_objrdma_rdmo_key *ucp_objrdma_rdmo_key_h;

/** A client's request queue, which admits one initiator at a time. */
typedef struct ucp_objrdma_rdmo_queue *ucp_objrdma_rdmo_queue_h;

/** A sender of requests. Calls on it and on its streams must not run at the same time. */
typedef struct ucp_objrdma_rdmo_initiator *ucp_objrdma_rdmo_initiator_h;

/** An initiator's end of a queue. Its streams to one worker share an endpoint. */
typedef struct ucp_objrdma_rdmo_stream *ucp_objrdma_rdmo_stream_h;

/* The worker */

enum ucp_objrdma_rdmo_worker_field {
    UCP_OBJRDMA_RDMO_WORKER_FIELD_LISTEN = 1 << 0,
    UCP_OBJRDMA_RDMO_WORKER_FIELD_SECRET = 1 << 1,
    UCP_OBJRDMA_RDMO_WORKER_FIELD_UCP_WORKER = 1 << 2,
    UCP_OBJRDMA_RDMO_WORKER_FIELD_AM_ID = 1 << 3,
    UCP_OBJRDMA_RDMO_WORKER_FIELD_MAX_CLIENTS = 1 << 4,
    UCP_OBJRDMA_RDMO_WORKER_FIELD_MAX_QUEUES = 1 << 5,
    UCP_OBJRDMA_RDMO_WORKER_FIELD_MAX_PAYLOAD = 1 << 6,
    UCP_OBJRDMA_RDMO_WORKER_FIELD_TIMEOUT = 1 << 7,
    UCP_OBJRDMA_RDMO_WORKER_FIELD_CLOCK = 1 << 8, /**< Both `clock` and `clock_arg` */
    UCP_OBJRDMA_RDMO_WORKER_FIELD_LOGGER = 1 << 9 /**< Both `logger` and `logger_arg` */
};

/** Hears of peers that were admitted, refused or lost. It must not call the worker. */
typedef void (*ucp_objrdma_rdmo_logger_t)(const char *peer, const char *event, void *arg);

typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_rdmo_worker_field bits that are set */
    const char *listen;  /**< Required: "HOST:PORT". Port 0 takes a free one */
    const char *secret;  /**< Admits clients of other processes. Default: none is admitted */
    /**
     * Default: one of the library's own. Its context needs UCP_FEATURE_AM and UCP_FEATURE_WAKEUP.
     * No other use of it may overlap a call on this worker or its in-process clients.
     */
    ucp_worker_h ucp_worker;
    unsigned am_id;       /**< The same for all parties. Default: 0 */
    unsigned max_clients; /**< Up to 4,096. Default: 256 */
    unsigned max_queues;  /**< Of all clients, up to 16,384. Default: 1,024 */
    size_t max_payload;   /**< Of one request, from the eager limit to 1 GiB. Default: 16 MiB */
    double timeout;       /**< Seconds that a peer may stay without being admitted. Default: 60 */
    ucp_objrdma_clock_t clock;
    void *clock_arg;
    ucp_objrdma_rdmo_logger_t logger;
    void *logger_arg;
} ucp_objrdma_rdmo_worker_params_t;

ucs_status_t ucp_objrdma_rdmo_worker_create(const ucp_objrdma_rdmo_worker_params_t *params,
                                            ucp_objrdma_rdmo_worker_h *worker_p);

/** Not while it runs. Its streams fail, and its clients can then only be destroyed. */
void ucp_objrdma_rdmo_worker_destroy(ucp_objrdma_rdmo_worker_h worker);

/** "HOST:PORT", with the port that it got. Valid as long as the worker. */
const char *ucp_objrdma_rdmo_worker_address(ucp_objrdma_rdmo_worker_h worker);

/** Does what is due, with its UCP worker's progress. Returns non-zero if anything happened. */
unsigned ucp_objrdma_rdmo_worker_progress(ucp_objrdma_rdmo_worker_h worker);

/** Progresses until the call below, and sleeps while there is nothing to do. */
void ucp_objrdma_rdmo_worker_run(ucp_objrdma_rdmo_worker_h worker);

/** Ends the current run, or else the next. Safe in a signal handler. */
void ucp_objrdma_rdmo_worker_stop(ucp_objrdma_rdmo_worker_h worker);

enum ucp_objrdma_rdmo_worker_attr_field {
    UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_ENDPOINTS = 1 << 0,
    UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_CLIENTS = 1 << 1,
    UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_KEYS = 1 << 2,
    UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_QUEUES = 1 << 3,
    UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_STREAMS = 1 << 4,
    UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_DONE = 1 << 5,
    UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_FAILED = 1 << 6,
    UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_REFUSED = 1 << 7
};

/** What exists now, and three totals. */
typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_rdmo_worker_attr_field bits to fill */
    uint64_t endpoints;
    uint64_t clients;
    uint64_t keys;
    uint64_t queues;
    uint64_t streams;
    uint64_t done;    /**< Appends and scatters */
    uint64_t failed;  /**< Requests */
    uint64_t refused; /**< Messages that were malformed, or whose sender had no right to them */
} ucp_objrdma_rdmo_worker_attr_t;

ucs_status_t ucp_objrdma_rdmo_worker_query(ucp_objrdma_rdmo_worker_h worker,
                                           ucp_objrdma_rdmo_worker_attr_t *attr);

/* Clients */

enum ucp_objrdma_rdmo_client_field {
    UCP_OBJRDMA_RDMO_CLIENT_FIELD_WORKER = 1 << 0,
    UCP_OBJRDMA_RDMO_CLIENT_FIELD_ADDRESS = 1 << 1, /**< Both `address` and `secret` */
    UCP_OBJRDMA_RDMO_CLIENT_FIELD_PUBLIC_ADDRESS = 1 << 2,
    UCP_OBJRDMA_RDMO_CLIENT_FIELD_EXPORTER = 1 << 3,
    UCP_OBJRDMA_RDMO_CLIENT_FIELD_AM_ID = 1 << 4,
    UCP_OBJRDMA_RDMO_CLIENT_FIELD_TIMEOUT = 1 << 5,
    UCP_OBJRDMA_RDMO_CLIENT_FIELD_CLOCK = 1 << 6 /**< Both `clock` and `clock_arg` */
};

/** Give either `worker` or `address`. The members from `exporter` on apply only to the latter. */
typedef struct {
    uint64_t field_mask;              /**< ucp_objrdma_rdmo_client_field bits that are set */
    ucp_objrdma_rdmo_worker_h worker; /**< One of this process, which writes the memory itself */
    const char *address;              /**< "HOST:PORT" of one that writes it by RDMA */
    const char *secret;               /**< That worker's */
    /** "HOST:PORT" for tickets. Default: the worker's, with this host's name for 0.0.0.0 or :: */
    const char *public_address;
    const ucp_objrdma_exporter_params_t *exporter; /**< Default: a port that reaches the worker */
    unsigned am_id;
    double timeout; /**< Seconds to wait for each answer, after which it is lost. Default: 60 */
    ucp_objrdma_clock_t clock;
    void *clock_arg;
} ucp_objrdma_rdmo_client_params_t;

/**
 * This call and those on keys and queues wait for the answer of a worker in another process.
 * @return UCS_ERR_REJECTED for a wrong secret.
 */
ucs_status_t ucp_objrdma_rdmo_client_create(const ucp_objrdma_rdmo_client_params_t *params,
                                            ucp_objrdma_rdmo_client_h *client_p);

/** Also destroys its keys and queues. When it returns, nothing touches its memory any more. */
void ucp_objrdma_rdmo_client_destroy(ucp_objrdma_rdmo_client_h client);

enum ucp_objrdma_rdmo_key_field {
    UCP_OBJRDMA_RDMO_KEY_FIELD_ADDRESS = 1 << 0,
    UCP_OBJRDMA_RDMO_KEY_FIELD_LENGTH = 1 << 1
};

typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_rdmo_key_field bits that are set */
    void *address;       /**< Required: writable host memory, valid until the key is destroyed */
    size_t length;       /**< Required: at least 1 */
} ucp_objrdma_rdmo_key_params_t;

ucs_status_t ucp_objrdma_rdmo_key_create(ucp_objrdma_rdmo_client_h client,
                                         const ucp_objrdma_rdmo_key_params_t *params,
                                         ucp_objrdma_rdmo_key_h *key_p);

/** What requests call the key. They name its bytes by the client's own addresses. */
uint64_t ucp_objrdma_rdmo_key_id(ucp_objrdma_rdmo_key_h key);

/**
 * When it returns, nothing touches the region through this key, even if the worker is lost. A
 * living worker has first written back the pointers that it had cached.
 */
void ucp_objrdma_rdmo_key_destroy(ucp_objrdma_rdmo_key_h key);

ucs_status_t ucp_objrdma_rdmo_queue_create(ucp_objrdma_rdmo_client_h client,
                                           ucp_objrdma_rdmo_queue_h *queue_p);

/** One line with the worker's address and the queue's secret. Valid as long as the queue. */
const char *ucp_objrdma_rdmo_queue_ticket(ucp_objrdma_rdmo_queue_h queue);

/** Its stream fails. Requests that the worker had not begun are dropped. */
void ucp_objrdma_rdmo_queue_destroy(ucp_objrdma_rdmo_queue_h queue);

/* Initiators */

enum ucp_objrdma_rdmo_initiator_field {
    UCP_OBJRDMA_RDMO_INITIATOR_FIELD_AM_ID = 1 << 0,
    UCP_OBJRDMA_RDMO_INITIATOR_FIELD_TIMEOUT = 1 << 1,
    UCP_OBJRDMA_RDMO_INITIATOR_FIELD_CLOCK = 1 << 2 /**< Both `clock` and `clock_arg` */
};

typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_rdmo_initiator_field bits that are set */
    unsigned am_id;
    double timeout; /**< Seconds that a worker may owe an answer and stay silent. Default: 60 */
    ucp_objrdma_clock_t clock;
    void *clock_arg;
} ucp_objrdma_rdmo_initiator_params_t;

/** `params` may be NULL. */
ucs_status_t ucp_objrdma_rdmo_initiator_create(const ucp_objrdma_rdmo_initiator_params_t *params,
                                               ucp_objrdma_rdmo_initiator_h *initiator_p);

/** Closes the streams that are still open, by force. Not from a callback. */
void ucp_objrdma_rdmo_initiator_destroy(ucp_objrdma_rdmo_initiator_h initiator);

/**
 * Sends what has gathered, and runs callbacks. What a busy connection holds back needs further
 * calls: only a flush tells that all has arrived. Returns non-zero if anything happened.
 */
unsigned ucp_objrdma_rdmo_initiator_progress(ucp_objrdma_rdmo_initiator_h initiator);

/** The same, but sleeps for up to `seconds` until something happens. */
unsigned ucp_objrdma_rdmo_initiator_wait(ucp_objrdma_rdmo_initiator_h initiator, double seconds);

/**
 * Waits for the worker's answer, so another thread or process must be running that.
 * @return UCS_ERR_REJECTED for a wrong or spent ticket; UCS_ERR_BUSY if its queue has a stream.
 */
ucs_status_t ucp_objrdma_rdmo_stream_open(ucp_objrdma_rdmo_initiator_h initiator,
                                          const char *ticket, ucp_objrdma_rdmo_stream_h *stream_p);

enum ucp_objrdma_rdmo_close_flag {
    /** Waits for nothing. Unanswered flushes end with UCS_ERR_CANCELED. */
    UCP_OBJRDMA_RDMO_CLOSE_FLAG_FORCE = 1 << 0
};

/**
 * Flushes, frees the stream, and returns the flush's status. The ticket can then be used again.
 * An unknown flag, or a call from a callback, is refused and leaves the stream open.
 */
ucs_status_t ucp_objrdma_rdmo_stream_close(ucp_objrdma_rdmo_stream_h stream, uint64_t flags);

enum ucp_objrdma_rdmo_flag {
    /** Starts only once the stream's earlier requests, and their pointers, are in memory. */
    UCP_OBJRDMA_RDMO_FLAG_FENCE = 1 << 0,
    /** Fails, and writes nothing, if another request has failed since the stream's last flush. */
    UCP_OBJRDMA_RDMO_FLAG_CHAINED = 1 << 1,
    /** Where the call would wait for the worker to catch up, it returns UCS_ERR_NO_RESOURCE. */
    UCP_OBJRDMA_RDMO_FLAG_NO_WAIT = 1 << 2
};

/** A log: a pointer that holds the address of the next record, and the region that it runs in. */
typedef struct {
    uint64_t pointer;     /**< The address of a uint64_t, a multiple of 8 */
    uint64_t pointer_key; /**< Covers the pointer */
    uint64_t data_key;    /**< Covers the records. The log is full at its end */
} ucp_objrdma_rdmo_log_t;

/**
 * Places a record where the pointer points, and then advances the pointer, atomically among all
 * initiators. The record is copied. Requests gather, and leave when they fill a message, or with
 * the next flush or progress call. What the worker refuses shows at the next flush.
 * @return UCS_ERR_BUFFER_TOO_SMALL above the worker's `max_payload`; or why the stream has failed.
 *         With any error, nothing of this request was sent.
 */
ucs_status_t ucp_objrdma_rdmo_append(ucp_objrdma_rdmo_stream_h stream,
                                     const ucp_objrdma_rdmo_log_t *log, const void *record,
                                     size_t length, uint64_t flags);

typedef struct {
    uint64_t address;
    uint64_t key;
    const void *data;
    size_t length;
} ucp_objrdma_rdmo_piece_t;

/** Writes all the pieces, in order, or none of them. Otherwise it is as an append. */
ucs_status_t ucp_objrdma_rdmo_scatter(ucp_objrdma_rdmo_stream_h stream,
                                      const ucp_objrdma_rdmo_piece_t *pieces, size_t count,
                                      uint64_t flags);

/** What became of the appends and scatters between a flush and the one before it. */
typedef struct {
    /**
     * That of the first one to fail: UCS_ERR_NO_ELEM for a bad key, UCS_ERR_OUT_OF_RANGE,
     * UCS_ERR_EXCEEDS_LIMIT for a full log, UCS_ERR_INVALID_ADDR for a bad pointer, UCS_ERR_BUSY
     * for one that was changed meanwhile, UCS_ERR_IO_ERROR if the payload could not be read.
     */
    ucs_status_t status;
    int is_lost; /**< The stream has failed: all count as failed, but any may have been done */
    uint64_t requests;
    uint64_t failed;
    uint64_t first_failed; /**< Its place among `requests`, from 0 */
    const char *message;   /**< "" on success. Valid until the next call on the initiator */
    uint64_t reserved[2];
} ucp_objrdma_rdmo_result_t;

/**
 * Waits until the stream's earlier requests have failed or are in the client's memory, with the
 * pointers that cover them. Later requests wait for it. `result` may be NULL.
 * @return The result's status.
 */
ucs_status_t ucp_objrdma_rdmo_flush(ucp_objrdma_rdmo_stream_h stream,
                                    ucp_objrdma_rdmo_result_t *result);

/**
 * May make requests, which then never wait; a stream that is being closed refuses them with
 * UCS_ERR_CANCELED. It must not open or close a stream, or wait.
 */
typedef void (*ucp_objrdma_rdmo_flush_callback_t)(const ucp_objrdma_rdmo_result_t *result,
                                                  void *arg);

/**
 * Starts a flush. UCS_OK promises exactly one callback, in the order of the stream's flushes, from
 * a later call that progresses the initiator or closes the stream.
 */
ucs_status_t ucp_objrdma_rdmo_flush_nb(ucp_objrdma_rdmo_stream_h stream,
                                       ucp_objrdma_rdmo_flush_callback_t callback, void *arg,
                                       uint64_t flags);

#ifdef __cplusplus
}
#endif

#endif
