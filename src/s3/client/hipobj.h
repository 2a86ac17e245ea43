/*
 * One put or get by hipobj-rc-v2, as a state machine that knows no HTTP library and never waits.
 *
 *     hipobj_exchange_start
 *     until hipobj_exchange_has_ended:
 *         hipobj_exchange_next_request: sign and send a POST with no body, if there is one
 *         sleep on HTTP and hipobj_exchange_fd, until hipobj_exchange_wake_at
 *         hipobj_exchange_take_reply, if one has come; hipobj_exchange_progress
 *     read `result`; hipobj_exchange_cleanup
 *
 * Times are objrdma_now's. The caller bounds each HTTP request.
 */
#ifndef OBJRDMA_S3_HIPOBJ_CLIENT_H
#define OBJRDMA_S3_HIPOBJ_CLIENT_H

#include "object/outcome.h"
#include "object/timer.h"
#include "pair/pair.h"
#include "s3/common/hipobj_wire.h"

#define HIPOBJ_LABEL_MAX 1025 /* an ETag or a version id, with its NUL */

typedef struct {
    bool is_put;
    /* "/bucket/key", percent-encoded; a part adds "?partNumber=N&uploadId=X". It is copied. */
    const char *target;
    uint64_t offset; /* of a get, in the object. Its range must end within the object */
    /* The bytes of a put, or the room of a get: 1 to hipobj_largest of them. Access is ignored. */
    ucp_objrdma_window_params_t memory;
    /*
     * Some servers take the target for a plain name: they store a part as the whole object, and
     * "a%20b" under that very key. So a target with a query or an escape ends as UNSUPPORTED before
     * any byte moves, unless this is set or PREPARE's reply says that the server takes parts.
     */
    bool server_takes_parts;
} hipobj_order_t;

typedef struct {
    /*
     * From the moment that it is set, nothing touches the memory. Nothing has been stored after
     * UNSUPPORTED (use HTTP), TOO_LARGE, BUSY, DENIED, NOT_FOUND, BAD_RANGE and LOCAL_FAILED.
     * BUSY, TIMED_OUT, WIRE_FAILED and VERIFY_FAILED are worth a new exchange.
     */
    objrdma_failure_t failure;
    char etag[HIPOBJ_LABEL_MAX]; /* "" if the server names none, as some do not for a get */
    char version_id[HIPOBJ_LABEL_MAX];
    /* The CRC64NVME of the bytes, or the kind NONE. For device memory it is the server's word. */
    s3_digest_t checksum;
    bool server_takes_parts;
} hipobj_result_t;

typedef struct {
    unsigned status; /* 0 if no reply came */
    const s3_fields_t *headers;
    const char *code;    /* of S3's XML error, or NULL */
    const char *message; /* of that error, or why no reply came, or NULL */
} hipobj_reply_t;

typedef enum {
    HIPOBJ_PREPARING,
    HIPOBJ_TRANSFERRING,
    HIPOBJ_CANCELING,
    HIPOBJ_ENDED
} hipobj_step_t;

/* Only `result` is for the caller. */
typedef struct {
    hipobj_result_t result;

    hipobj_step_t step;
    bool has_request; /* the step's, not given out yet */
    bool has_session;
    bool has_write_to_post;
    bool has_completion;
    bool has_receipt;
    double wake_at;
    char *target;
    const void *host_memory; /* NULL if the processor may not read it */
    hipobj_prepare_t prepare;
    hipobj_offer_t offer;
    objrdma_pair_t pair;
} hipobj_exchange_t;

/* The most bytes of one exchange. A put is one write, so the port's largest message limits it. */
uint64_t hipobj_largest(const objrdma_pairing_t *pairing, bool is_put);

/* Makes a queue pair and pins the memory. If that fails, the exchange has ended. */
void hipobj_exchange_start(hipobj_exchange_t *exchange, objrdma_pairing_t *pairing,
                           const hipobj_order_t *order);

/*
 * Returns the path of the next request, once, and adds its headers; else NULL. There is one
 * request at a time: drop the one before, if it is still out, and do not pass on its reply.
 */
const char *hipobj_exchange_next_request(hipobj_exchange_t *exchange, s3_fields_t *headers);

void hipobj_exchange_take_reply(hipobj_exchange_t *exchange, const hipobj_reply_t *reply);
void hipobj_exchange_progress(hipobj_exchange_t *exchange);

/* To poll for input, or -1. Any other call may close it. */
int hipobj_exchange_fd(const hipobj_exchange_t *exchange);

/* When progress is due at the latest; OBJRDMA_NEVER if it is not. */
static inline double hipobj_exchange_wake_at(const hipobj_exchange_t *exchange)
{
    return exchange->wake_at;
}

static inline bool hipobj_exchange_has_ended(const hipobj_exchange_t *exchange)
{
    return exchange->step == HIPOBJ_ENDED;
}

/* Fails it and frees the memory now. A CANCEL follows if the server has a session. */
void hipobj_exchange_abort(hipobj_exchange_t *exchange, ucp_objrdma_outcome_t outcome,
                           const char *why);

/* At any step, and also for one that is all zero. Nothing touches the memory afterwards. */
void hipobj_exchange_cleanup(hipobj_exchange_t *exchange);

#endif
