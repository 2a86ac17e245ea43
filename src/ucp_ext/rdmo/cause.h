/* Why a worker refused something. The numbers are on the wire. */
#ifndef UCP_OBJRDMA_RDMO_CAUSE_H
#define UCP_OBJRDMA_RDMO_CAUSE_H

#include <ucs/type/status.h>

typedef enum {
    RDMO_DONE = 0,
    RDMO_BAD_VERSION = 1, /* the same in every version */
    RDMO_MALFORMED = 2,
    RDMO_UNKNOWN = 3,
    RDMO_TOO_LARGE = 4,
    RDMO_DENIED = 5,
    RDMO_NO_ROOM = 6,
    RDMO_IN_USE = 7,
    RDMO_BAD_KEY = 8,
    RDMO_BAD_RANGE = 9,
    RDMO_BAD_POINTER = 10,
    RDMO_LOG_FULL = 11,
    RDMO_POINTER_MOVED = 12,
    RDMO_SKIPPED = 13,
    RDMO_FETCH_FAILED = 14,
    RDMO_OVERRUN = 15,
    RDMO_QUEUE_GONE = 16,
    RDMO_CLIENT_GONE = 17,
    RDMO_CLIENT_UNREACHABLE = 18,
    RDMO_WORKER_GONE = 19,
    RDMO_CAUSES
} rdmo_cause_t;

ucs_status_t rdmo_cause_status(rdmo_cause_t cause);
const char *rdmo_cause_text(rdmo_cause_t cause);

#endif
