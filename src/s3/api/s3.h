/* S3 objects, moved by RDMA token or over HTTP. Link with `pkg-config --libs ucp-objrdma-s3`. */
#ifndef UCP_OBJRDMA_S3_H
#define UCP_OBJRDMA_S3_H

/* The source tree keeps that header in another folder, and includes it first. */
#ifndef UCP_OBJRDMA_OBJECT_H
#include "ucp_objrdma.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/*
 * An S3 client is a ucp_objrdma_client_h: object.h's calls put, get, stat, list, delete, pin, wait
 * and cancel. Where S3 differs:
 * - A version is a hash of the ETag.
 * - To delete a key that does not exist is no failure.
 * - A pin is registered when it is first used.
 * - S3 keeps a checksum for the whole object only, so a sink can see bytes of a get that then
 * fails.
 * - Device memory that cannot go by RDMA is copied through host memory.
 */

typedef enum {
    UCP_OBJRDMA_S3_RDMA_AUTO = 0,    /**< Fall back to HTTP where RDMA does not work */
    UCP_OBJRDMA_S3_RDMA_REQUIRE = 1, /**< Fail there */
    UCP_OBJRDMA_S3_RDMA_OFF = 2      /**< Send no token, and open no adapter */
} ucp_objrdma_s3_rdma_t;

enum ucp_objrdma_s3_flag {
    /**
     * The endpoint may be a balancer over servers of which some know no RDMA. Every put with a
     * token is then a multipart upload, the one way in which those cannot empty the object.
     */
    UCP_OBJRDMA_S3_FLAG_MIXED_SERVERS = 1 << 0
};

/** More kinds may be added. */
typedef enum {
    UCP_OBJRDMA_S3_NOTICE_FALLBACK = 0, /**< The client's first use of HTTP in place of RDMA */
    UCP_OBJRDMA_S3_NOTICE_REPAIR = 1    /**< A put may have stored wrong bytes, and is sent again */
} ucp_objrdma_s3_notice_kind_t;

/** Takes one line. It runs inside progress, and must not call the client. */
typedef void (*ucp_objrdma_s3_notice_t)(ucp_objrdma_s3_notice_kind_t kind, const char *message,
                                        void *arg);

enum ucp_objrdma_s3_field {
    UCP_OBJRDMA_S3_FIELD_CLIENT = 1 << 0,
    UCP_OBJRDMA_S3_FIELD_ENDPOINT = 1 << 1,
    UCP_OBJRDMA_S3_FIELD_REGION = 1 << 2,
    UCP_OBJRDMA_S3_FIELD_SESSION_TOKEN = 1 << 3,
    UCP_OBJRDMA_S3_FIELD_CA_BUNDLE = 1 << 4,
    UCP_OBJRDMA_S3_FIELD_RDMA = 1 << 5,
    UCP_OBJRDMA_S3_FIELD_DIALECT = 1 << 6,
    UCP_OBJRDMA_S3_FIELD_FLAGS = 1 << 7,
    UCP_OBJRDMA_S3_FIELD_PART_SIZE = 1 << 8,
    UCP_OBJRDMA_S3_FIELD_PARALLEL = 1 << 9,
    UCP_OBJRDMA_S3_FIELD_NOTICE = 1 << 10 /**< Both `notice` and `notice_arg` */
};

/** Strings are copied. No AWS variable or file is read, and no metadata service is asked. */
typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_s3_field bits that are set */
    /** All of its fields but `server`. `staging_size` bounds the parts in flight, in bytes */
    const ucp_objrdma_client_params_t *client;
    const char *endpoint; /**< "http[s]://HOST[:PORT][/PATH]". Default: AWS, in `region` */
    const char *region;   /**< Default: "us-east-1" */
    const char *session_token;
    const char *ca_bundle;         /**< A PEM file of authorities. Default: the system's */
    ucp_objrdma_s3_rdma_t rdma;    /**< Default: auto, which sends AWS itself no token */
    ucp_objrdma_dialect_t dialect; /**< OBJRDMA (default), CUOBJECT, or HIPOBJECT for its v2 */
    uint64_t flags;                /**< ucp_objrdma_s3_flag bits */
    /** Of parts and ranges. Default: 8 MiB. S3 wants 5 MiB; it is cut to the dialect's limit */
    size_t part_size;
    unsigned parallel; /**< Parts and ranges in flight, of all requests together. Default: 8 */
    ucp_objrdma_s3_notice_t notice; /**< Default: UCX's log */
    void *notice_arg;
} ucp_objrdma_s3_params_t;

/**
 * Resolves the name of an endpoint that may get tokens; the first request connects.
 * ucp_objrdma_client_destroy ends it, and waits up to 2 s to abort unfinished uploads.
 */
ucs_status_t ucp_objrdma_s3_client_create(const ucp_objrdma_s3_params_t *params,
                                          ucp_objrdma_client_h *client_p);

/** Replaces credentials that expire, for running requests too. `session_token` may be NULL. */
ucs_status_t ucp_objrdma_s3_client_set_credentials(ucp_objrdma_client_h client,
                                                   const char *access_key, const char *secret_key,
                                                   const char *session_token);

/** What S3 adds to a request's result. The library owns it. It grows only at its end. */
typedef struct {
    uint64_t rdma_bytes; /**< These two add up to the result's `bytes` */
    uint64_t http_bytes;
    const char *etag; /**< Without its quotes; "" until it is known. So is the next */
    const char *version_id;
    const char *error_code; /**< The server's, such as "NoSuchBucket", if it failed the request */
    int is_verified;        /**< Get: every byte was compared with a checksum of the server's */
} ucp_objrdma_s3_result_t;

/** Valid until the request is freed. NULL unless it is an S3 client's. */
const ucp_objrdma_s3_result_t *ucp_objrdma_s3_request_result(ucp_objrdma_request_h request);

#ifdef __cplusplus
}
#endif

#endif
