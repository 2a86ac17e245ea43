/* Objects, moved through tokens by UCX put and get. Include <ucp_objrdma/ucp_objrdma.h>. */
#ifndef UCP_OBJRDMA_OBJECT_H
#define UCP_OBJRDMA_OBJECT_H

#include "window.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The longest names, in bytes and without the NUL. The library gives no byte a meaning. */
#define UCP_OBJRDMA_BUCKET_MAX 255
#define UCP_OBJRDMA_KEY_MAX    1024

/** The size of an object whose end has not been seen yet. */
#define UCP_OBJRDMA_SIZE_UNKNOWN 0xffffffffffffffffull

/** How a request or a storage call ended. Each has one ucs_status_t, given beside it. */
typedef enum {
    UCP_OBJRDMA_OUTCOME_DONE = 0,            /**< UCS_OK */
    UCP_OBJRDMA_OUTCOME_PENDING = 1,         /**< UCS_INPROGRESS */
    UCP_OBJRDMA_OUTCOME_BUSY = 2,            /**< UCS_ERR_BUSY: still refused after the retries */
    UCP_OBJRDMA_OUTCOME_TIMED_OUT = 3,       /**< UCS_ERR_TIMED_OUT */
    UCP_OBJRDMA_OUTCOME_VERIFY_FAILED = 4,   /**< UCS_ERR_MESSAGE_TRUNCATED: checksum or count */
    UCP_OBJRDMA_OUTCOME_WIRE_FAILED = 5,     /**< UCS_ERR_CONNECTION_RESET */
    UCP_OBJRDMA_OUTCOME_UNREACHABLE = 6,     /**< UCS_ERR_UNREACHABLE: no server answers there */
    UCP_OBJRDMA_OUTCOME_CANCELED = 7,        /**< UCS_ERR_CANCELED */
    UCP_OBJRDMA_OUTCOME_NOT_FOUND = 8,       /**< UCS_ERR_NO_ELEM */
    UCP_OBJRDMA_OUTCOME_DENIED = 9,          /**< UCS_ERR_REJECTED: credentials, or read-only */
    UCP_OBJRDMA_OUTCOME_NO_SPACE = 10,       /**< UCS_ERR_EXCEEDS_LIMIT */
    UCP_OBJRDMA_OUTCOME_BAD_KEY = 11,        /**< UCS_ERR_INVALID_ADDR: bucket or key */
    UCP_OBJRDMA_OUTCOME_BAD_RANGE = 12,      /**< UCS_ERR_OUT_OF_RANGE */
    UCP_OBJRDMA_OUTCOME_TOO_LARGE = 13,      /**< UCS_ERR_BUFFER_TOO_SMALL */
    UCP_OBJRDMA_OUTCOME_CHANGED = 14,        /**< UCS_ERR_ALREADY_EXISTS: another version */
    UCP_OBJRDMA_OUTCOME_STORAGE_FAILED = 15, /**< UCS_ERR_IO_ERROR */
    UCP_OBJRDMA_OUTCOME_LOCAL_FAILED = 16,   /**< UCS_ERR_NO_RESOURCE: device, memory or stream */
    UCP_OBJRDMA_OUTCOME_UNSUPPORTED = 17,    /**< UCS_ERR_UNSUPPORTED */
    UCP_OBJRDMA_OUTCOME_BAD_MESSAGE = 18     /**< UCS_ERR_INVALID_PARAM */
} ucp_objrdma_outcome_t;

/** Such as "done", "timed out" or "failed verification". Never NULL. */
const char *ucp_objrdma_outcome_name(ucp_objrdma_outcome_t outcome);

/** Continues a CRC32C, which starts at 0, over host memory. */
uint32_t ucp_objrdma_crc32c(uint32_t crc, const void *data, size_t length);

enum ucp_objrdma_object_info_field {
    UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE = 1 << 0,
    UCP_OBJRDMA_OBJECT_INFO_FIELD_VERSION = 1 << 1,
    UCP_OBJRDMA_OBJECT_INFO_FIELD_MODIFIED = 1 << 2,
    UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C = 1 << 3
};

/** What the storage knows of an object. A listing's common prefix has no field set. */
typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_object_info_field bits of the members that are known */
    uint64_t size;
    uint64_t version; /**< Any number that changes whenever the object is replaced */
    int64_t modified; /**< Nanoseconds since 1970 */
    uint32_t crc32c;  /**< Of the whole object */
} ucp_objrdma_object_info_t;

/* ---- Client ---- */

/** One server's client. Calls on it, its requests and its pins must not run at the same time. */
typedef struct ucp_objrdma_client *ucp_objrdma_client_h;

/** A put, get, stat, list or delete. */
typedef struct ucp_objrdma_request *ucp_objrdma_request_h;

/** A buffer that stays registered from one request to the next. */
typedef struct ucp_objrdma_pin *ucp_objrdma_pin_h;

enum ucp_objrdma_client_field {
    UCP_OBJRDMA_CLIENT_FIELD_SERVER = 1 << 0,
    UCP_OBJRDMA_CLIENT_FIELD_CREDENTIALS = 1 << 1, /**< Both `access_key` and `secret_key` */
    UCP_OBJRDMA_CLIENT_FIELD_EXPORTER = 1 << 2,
    UCP_OBJRDMA_CLIENT_FIELD_TIMEOUT = 1 << 3,
    UCP_OBJRDMA_CLIENT_FIELD_BUSY_RETRIES = 1 << 4,
    UCP_OBJRDMA_CLIENT_FIELD_STAGING_SIZE = 1 << 5,
    UCP_OBJRDMA_CLIENT_FIELD_CLOCK = 1 << 6 /**< Both `clock` and `clock_arg` */
};

typedef struct {
    uint64_t field_mask;    /**< ucp_objrdma_client_field bits that are set */
    const char *server;     /**< Required: "HOST:PORT", with an IPv6 address in brackets */
    const char *access_key; /**< Default: anonymous */
    const char *secret_key;
    /** Default: a port that reaches the server */
    const ucp_objrdma_exporter_params_t *exporter;
    double timeout;        /**< Seconds that a request waits for any one answer. Default: 60 */
    unsigned busy_retries; /**< With waits that double from 10 ms to 1 s. Default: 16 */
    /** The client's own windows, in all. Default: 32 MiB, or less under `ulimit -l` */
    size_t staging_size;
    ucp_objrdma_clock_t clock; /**< For timeouts, deadlines and back-off */
    void *clock_arg;
} ucp_objrdma_client_params_t;

/** Resolves the name. The first request connects, and so does the first after a failure. */
ucs_status_t ucp_objrdma_client_create(const ucp_objrdma_client_params_t *params,
                                       ucp_objrdma_client_h *client_p);

/** Cancels and frees the requests and pins that are left. */
void ucp_objrdma_client_destroy(ucp_objrdma_client_h client);

/** Advances all requests, and runs their streams. Returns non-zero if anything happened. */
unsigned ucp_objrdma_client_progress(ucp_objrdma_client_h client);

/** Progresses, and sleeps until something happens, a signal comes or `seconds` pass (< 0: any). */
void ucp_objrdma_client_wait(ucp_objrdma_client_h client, double seconds);

/**
 * Registers memory once for many requests, one at a time. `params->access` is READ for puts and
 * WRITE for gets. Until unpin the server can reach the memory, except after a failed request.
 */
ucs_status_t ucp_objrdma_client_pin(ucp_objrdma_client_h client,
                                    const ucp_objrdma_window_params_t *params,
                                    ucp_objrdma_pin_h *pin_p);

/** Cancels the request that uses it, if any. */
void ucp_objrdma_client_unpin(ucp_objrdma_pin_h pin);

/**
 * A put's source fills, and a get's sink takes, up to `length` bytes, in order, and counts them
 * in `*done_p`. A source ends with a count of 0. A sink only sees bytes whose checksum was right.
 * It runs inside progress, and must not call the client.
 * @return UCS_OK; UCS_ERR_NO_PROGRESS to be called later (see `stream_fd`), which keeps the
 *         transfer alive where blocking would not; or an error, which fails the request.
 */
typedef ucs_status_t (*ucp_objrdma_stream_t)(void *arg, void *buffer, size_t length,
                                             size_t *done_p);

enum ucp_objrdma_request_field {
    UCP_OBJRDMA_REQUEST_FIELD_BUCKET = 1 << 0,
    UCP_OBJRDMA_REQUEST_FIELD_KEY = 1 << 1,
    UCP_OBJRDMA_REQUEST_FIELD_BUFFER = 1 << 2, /**< Both `buffer` and `length` */
    UCP_OBJRDMA_REQUEST_FIELD_MEMORY_TYPE = 1 << 3,
    UCP_OBJRDMA_REQUEST_FIELD_DMABUF = 1 << 4, /**< `dmabuf_fd`, `memory_offset` and `length` */
    UCP_OBJRDMA_REQUEST_FIELD_PIN = 1 << 5,    /**< `pin`, `memory_offset` and `length` */
    UCP_OBJRDMA_REQUEST_FIELD_STREAM = 1 << 6, /**< Both `stream` and `stream_arg` */
    UCP_OBJRDMA_REQUEST_FIELD_STREAM_FD = 1 << 7,
    UCP_OBJRDMA_REQUEST_FIELD_SIZE = 1 << 8,
    UCP_OBJRDMA_REQUEST_FIELD_OFFSET = 1 << 9,
    UCP_OBJRDMA_REQUEST_FIELD_VERSION = 1 << 10,
    UCP_OBJRDMA_REQUEST_FIELD_CRC32C = 1 << 11,
    UCP_OBJRDMA_REQUEST_FIELD_DEADLINE = 1 << 12,
    UCP_OBJRDMA_REQUEST_FIELD_START_AFTER = 1 << 13,
    UCP_OBJRDMA_REQUEST_FIELD_DELIMITER = 1 << 14,
    UCP_OBJRDMA_REQUEST_FIELD_MAX_ENTRIES = 1 << 15
};

/** A put or get takes one of a buffer, a dma-buf, a pin and a stream. Strings are copied. */
typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_request_field bits that are set */
    const char *bucket;  /**< Required, but a list without one lists the buckets */
    const char *key;     /**< Required, but for a list it is an optional prefix */
    void *buffer;
    size_t length;                 /**< Put: the object's size. Get: the room */
    ucs_memory_type_t memory_type; /**< Of `buffer`: host (default), CUDA or ROCm */
    int dmabuf_fd;
    ucp_objrdma_pin_h pin;
    uint64_t memory_offset; /**< Into the dma-buf or the pin */
    ucp_objrdma_stream_t stream;
    void *stream_arg;
    int stream_fd; /**< To sleep on after UCS_ERR_NO_PROGRESS. Default: try again in 10 ms */
    /** Get: the most bytes to fetch. Put from a stream: its length, which is checked */
    uint64_t size;
    uint64_t offset;         /**< Get: the first byte. It lands at the start of the memory */
    uint64_t version;        /**< Get, stat: end as CHANGED unless the object has this version */
    uint32_t crc32c;         /**< Put: store the object only if this is its checksum */
    double deadline;         /**< Seconds for the whole request, on top of the client's `timeout` */
    const char *start_after; /**< List: the last name of the page before */
    char delimiter;          /**< List: fold the keys that have it after the prefix */
    unsigned max_entries;    /**< List: default and limit 1,000. A page may hold fewer */
} ucp_objrdma_request_params_t;

/**
 * Each starts a request, without blocking, or refuses bad parameters. The memory belongs to the
 * request until it has ended. A get reads one version of the object, however long it takes; its
 * range is cut at the object's end. A failed get may have written a part of the memory.
 */
ucs_status_t ucp_objrdma_object_put(ucp_objrdma_client_h client,
                                    const ucp_objrdma_request_params_t *params,
                                    ucp_objrdma_request_h *request_p);
ucs_status_t ucp_objrdma_object_get(ucp_objrdma_client_h client,
                                    const ucp_objrdma_request_params_t *params,
                                    ucp_objrdma_request_h *request_p);
ucs_status_t ucp_objrdma_object_stat(ucp_objrdma_client_h client,
                                     const ucp_objrdma_request_params_t *params,
                                     ucp_objrdma_request_h *request_p);
ucs_status_t ucp_objrdma_object_list(ucp_objrdma_client_h client,
                                     const ucp_objrdma_request_params_t *params,
                                     ucp_objrdma_request_h *request_p);
ucs_status_t ucp_objrdma_object_delete(ucp_objrdma_client_h client,
                                       const ucp_objrdma_request_params_t *params,
                                       ucp_objrdma_request_h *request_p);

/** The library owns it. It grows only at its end. */
typedef struct {
    ucp_objrdma_outcome_t outcome;
    ucs_status_t status;
    const char *message;   /**< One line with the cause; "" unless the request failed */
    uint64_t bytes;        /**< The payload moved so far */
    uint32_t crc32c;       /**< Of those bytes, once done. For device memory, the server's word */
    ucp_objrdma_via_t via; /**< Unknown if no byte had to move */
    const ucp_objrdma_object_info_t *info; /**< Never NULL; no field set until it is known */
    const char *token; /**< The first one sent, or "". It holds the exporter's secret */
    unsigned retries;  /**< After busy answers */
    size_t entries;    /**< List: how many this page has */
    int more;          /**< List: whether another page follows */
} ucp_objrdma_result_t;

/** The request's state, which progress keeps current. Valid until the request is freed. */
const ucp_objrdma_result_t *ucp_objrdma_request_result(ucp_objrdma_request_h request);

/** Sleeps until the request has ended. Returns its status, and sets ucp_objrdma_last_error. */
ucs_status_t ucp_objrdma_request_wait(ucp_objrdma_request_h request);

/** A list's entry, in the order of the names' bytes, or NULL past the last. `info_p` may be NULL.
 */
const char *ucp_objrdma_request_entry(ucp_objrdma_request_h request, size_t index,
                                      const ucp_objrdma_object_info_t **info_p);

/** Ends the request now: nothing touches its memory afterwards. A put may have been stored. */
void ucp_objrdma_request_cancel(ucp_objrdma_request_h request);

/** Cancels it first, if need be. */
void ucp_objrdma_request_free(ucp_objrdma_request_h request);

/* ---- Storage ---- */

/** What every storage callback is told. The library owns it. It grows only at its end. */
typedef struct {
    void *arg; /**< The storage's own */
    const char *bucket;
    const char *key; /**< As the client sent it: the storage must check both names */
    char *message;   /**< For the cause of a failure, which the client will see */
    size_t message_size;
} ucp_objrdma_storage_call_t;

/** A listing in progress. The library owns it. It grows only at its end. */
typedef struct ucp_objrdma_listing {
    const char *start_after; /**< "" on the first page */
    /** If not 0, the storage may give "a/b/", with no info, for all keys that fold into it. */
    char delimiter;
    /** Takes the next name, and returns 0 once it wants no more. `info` may be NULL. */
    int (*add)(struct ucp_objrdma_listing *listing, const char *name,
               const ucp_objrdma_object_info_t *info);
} ucp_objrdma_listing_t;

enum ucp_objrdma_storage_field {
    UCP_OBJRDMA_STORAGE_FIELD_ARG = 1 << 0,
    UCP_OBJRDMA_STORAGE_FIELD_READ = 1 << 1,  /**< `open`, `read` and `close` */
    UCP_OBJRDMA_STORAGE_FIELD_WRITE = 1 << 2, /**< `create`, `write`, `commit` and `abort` */
    UCP_OBJRDMA_STORAGE_FIELD_REMOVE = 1 << 3,
    UCP_OBJRDMA_STORAGE_FIELD_LIST = 1 << 4
};

/**
 * The callbacks run on the server's threads, several at once, and may block. Those on one handle
 * come one at a time, with rising offsets and no gaps. What is left out is answered UNSUPPORTED.
 */
typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_storage_field bits that are set */
    void *arg;

    /** Fills `info`, the size at least. The handle keeps its bytes if the object is replaced. */
    ucp_objrdma_outcome_t (*open)(const ucp_objrdma_storage_call_t *call,
                                  ucp_objrdma_object_info_t *info, void **object_p);
    /** Reads all of `length`, or fails. */
    ucp_objrdma_outcome_t (*read)(const ucp_objrdma_storage_call_t *call, void *object,
                                  uint64_t offset, void *buffer, size_t length);
    void (*close)(const ucp_objrdma_storage_call_t *call, void *object);

    /** Starts an upload that no reader sees. `size` may be UCP_OBJRDMA_SIZE_UNKNOWN. */
    ucp_objrdma_outcome_t (*create)(const ucp_objrdma_storage_call_t *call, uint64_t size,
                                    void **upload_p);
    ucp_objrdma_outcome_t (*write)(const ucp_objrdma_storage_call_t *call, void *upload,
                                   uint64_t offset, const void *buffer, size_t length);
    /**
     * Replaces the object in one step. `info` has the size and the verified checksum; add the
     * rest. It ends the upload whatever it returns: `abort` does not follow.
     */
    ucp_objrdma_outcome_t (*commit)(const ucp_objrdma_storage_call_t *call, void *upload,
                                    ucp_objrdma_object_info_t *info);
    void (*abort)(const ucp_objrdma_storage_call_t *call, void *upload);

    ucp_objrdma_outcome_t (*remove)(const ucp_objrdma_storage_call_t *call);

    /**
     * Adds, in strcmp's order, the keys that start with `call->key` and follow `start_after`; or
     * the buckets, if `call->bucket` is "". Names outside those bounds are ignored.
     */
    ucp_objrdma_outcome_t (*list)(const ucp_objrdma_storage_call_t *call,
                                  ucp_objrdma_listing_t *listing);
} ucp_objrdma_storage_t;

/* ---- Server ---- */

typedef struct ucp_objrdma_server *ucp_objrdma_server_h;

/** A request that has ended. The library owns it. It grows only at its end. */
typedef struct {
    const char *operation; /**< "put", "get", "stat", "list", "delete" or "login" */
    const char *client;    /**< "<IP address>:<port>" */
    const char *bucket;    /**< As the client sent them: escape both before printing */
    const char *key;
    const char *message;
    ucp_objrdma_outcome_t outcome;
    ucp_objrdma_via_t via;
    uint64_t bytes;
    double seconds;
} ucp_objrdma_served_t;

/** Runs inside ucp_objrdma_server_run. */
typedef void (*ucp_objrdma_served_callback_t)(const ucp_objrdma_served_t *served, void *arg);

enum ucp_objrdma_server_field {
    UCP_OBJRDMA_SERVER_FIELD_LISTEN = 1 << 0,
    UCP_OBJRDMA_SERVER_FIELD_STORAGE = 1 << 1,
    UCP_OBJRDMA_SERVER_FIELD_CREDENTIALS = 1 << 2, /**< Both `access_key` and `secret_key` */
    UCP_OBJRDMA_SERVER_FIELD_FLAGS = 1 << 3,
    UCP_OBJRDMA_SERVER_FIELD_THREADS = 1 << 4,
    UCP_OBJRDMA_SERVER_FIELD_STAGING_SIZE = 1 << 5,
    UCP_OBJRDMA_SERVER_FIELD_MAX_CLIENTS = 1 << 6,
    UCP_OBJRDMA_SERVER_FIELD_MAX_REQUESTS = 1 << 7,
    UCP_OBJRDMA_SERVER_FIELD_TIMEOUT = 1 << 8,
    UCP_OBJRDMA_SERVER_FIELD_CLOCK = 1 << 9,   /**< Both `clock` and `clock_arg` */
    UCP_OBJRDMA_SERVER_FIELD_SERVED = 1 << 10, /**< Both `served` and `served_arg` */
    UCP_OBJRDMA_SERVER_FIELD_NETWORKS = 1 << 11
};

enum ucp_objrdma_server_flag {
    UCP_OBJRDMA_SERVER_FLAG_READ_ONLY = 1 << 0,
    UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS = 1 << 1 /**< Serve anyone. Required without credentials */
};

typedef struct {
    uint64_t field_mask;                  /**< ucp_objrdma_server_field bits that are set */
    const char *listen;                   /**< Required: "HOST:PORT"; port 0 takes a free one */
    const ucp_objrdma_storage_t *storage; /**< Required; copied */
    const char *access_key;
    const char *secret_key;
    uint64_t flags;        /**< ucp_objrdma_server_flag bits */
    unsigned threads;      /**< For the storage. Default: 8 */
    size_t staging_size;   /**< In all. Default: 64 MiB, or less under `ulimit -l` */
    unsigned max_clients;  /**< Beyond it, and beyond the next, the answer is busy. Default: 1024 */
    unsigned max_requests; /**< Of all clients together. Default: 256 */
    double timeout;        /**< Seconds to wait for a silent client. Default: 60 */
    ucp_objrdma_clock_t clock;
    void *clock_arg;
    ucp_objrdma_served_callback_t served;
    void *served_arg;
    /** Tokens elsewhere are denied. Such as "10.1.0.0/16,fd00::/8". Default: any address */
    const char *networks;
} ucp_objrdma_server_params_t;

/** Listens when it returns. Its threads block all signals. */
ucs_status_t ucp_objrdma_server_create(const ucp_objrdma_server_params_t *params,
                                       ucp_objrdma_server_h *server_p);

/** "<IP address>:<port>", as a client takes it. It lives as long as the server. */
const char *ucp_objrdma_server_address(ucp_objrdma_server_h server);

/** Serves, asleep when idle, until it has been stopped and its requests have ended. */
ucs_status_t ucp_objrdma_server_run(ucp_objrdma_server_h server);

enum ucp_objrdma_stop_flag {
    UCP_OBJRDMA_STOP_FLAG_NOW = 1 << 0 /**< Abort the running requests too */
};

/** Refuses new requests, and lets the running ones end. Safe in any thread or signal handler. */
void ucp_objrdma_server_stop(ucp_objrdma_server_h server, uint64_t flags);

/** Not while ucp_objrdma_server_run runs. */
void ucp_objrdma_server_destroy(ucp_objrdma_server_h server);

#ifdef __cplusplus
}
#endif

#endif
