/* S3's errors. A call that can fail returns false or NULL, and fills one of these. */
#ifndef OBJRDMA_S3_GATEWAY_ERROR_H
#define OBJRDMA_S3_GATEWAY_ERROR_H

#include "api/object.h"

#include <stdbool.h>
#include <string.h>

typedef struct {
    unsigned status;  /* HTTP's; 0 while nothing has failed */
    const char *code; /* S3's */
} gateway_kind_t;

#define GATEWAY_KIND(status, code) ((gateway_kind_t){status, code})

#define GATEWAY_ACCESS_DENIED       GATEWAY_KIND(403, "AccessDenied")
#define GATEWAY_BAD_DIGEST          GATEWAY_KIND(400, "BadDigest")
#define GATEWAY_CLIENT_GONE         GATEWAY_KIND(499, "ClientGone") /* only the log sees it */
#define GATEWAY_INCOMPLETE_BODY     GATEWAY_KIND(400, "IncompleteBody")
#define GATEWAY_INTERNAL_ERROR      GATEWAY_KIND(500, "InternalError")
#define GATEWAY_INVALID_ARGUMENT    GATEWAY_KIND(400, "InvalidArgument")
#define GATEWAY_INVALID_BUCKET      GATEWAY_KIND(400, "InvalidBucketName")
#define GATEWAY_INVALID_PART        GATEWAY_KIND(400, "InvalidPart")
#define GATEWAY_INVALID_RANGE       GATEWAY_KIND(416, "InvalidRange")
#define GATEWAY_INVALID_REQUEST     GATEWAY_KIND(400, "InvalidRequest")
#define GATEWAY_INVALID_TOKEN       GATEWAY_KIND(400, "InvalidRDMAToken")
#define GATEWAY_MALFORMED_XML       GATEWAY_KIND(400, "MalformedXML")
#define GATEWAY_NO_SUCH_BUCKET      GATEWAY_KIND(404, "NoSuchBucket")
#define GATEWAY_NO_SUCH_KEY         GATEWAY_KIND(404, "NoSuchKey")
#define GATEWAY_NO_SUCH_UPLOAD      GATEWAY_KIND(404, "NoSuchUpload")
#define GATEWAY_NOT_IMPLEMENTED     GATEWAY_KIND(501, "NotImplemented")
#define GATEWAY_PRECONDITION_FAILED GATEWAY_KIND(412, "PreconditionFailed")
#define GATEWAY_SLOW_DOWN           GATEWAY_KIND(503, "SlowDown")
#define GATEWAY_TRANSFER_FAILED     GATEWAY_KIND(500, "RDMATransferFailed")
#define GATEWAY_WRONG_SIGNATURE     GATEWAY_KIND(403, "SignatureDoesNotMatch")

#define GATEWAY_MESSAGE_MAX 512

/* Starts as all zeros. */
typedef struct {
    gateway_kind_t kind;
    char message[GATEWAY_MESSAGE_MAX];
} gateway_error_t;

static inline bool gateway_failed(const gateway_error_t *error)
{
    return error->kind.status != 0;
}

static inline bool gateway_is_kind(const gateway_error_t *error, gateway_kind_t kind)
{
    return gateway_failed(error) && (strcmp(error->kind.code, kind.code) == 0);
}

static inline bool gateway_is_not_found(const gateway_error_t *error)
{
    return error->kind.status == 404;
}

/* Keeps the first failure only. The message may quote a client: it is escaped where it is used. */
void gateway_set_error(gateway_error_t *error, gateway_kind_t kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same, as an expression that is false. */
#define gateway_fail(...) (gateway_set_error(__VA_ARGS__), false)

#define gateway_fail_for_memory(error)                                                             \
    gateway_fail(error, GATEWAY_SLOW_DOWN, "the gateway is out of memory")

/* What a failure of the storage or of the data phase is called in S3. */
gateway_kind_t gateway_kind_of(ucp_objrdma_outcome_t outcome);

#endif
