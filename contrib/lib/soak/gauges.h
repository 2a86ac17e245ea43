/* What a process holds, and what softnic has counted for it. */
#ifndef SOAK_GAUGES_H
#define SOAK_GAUGES_H

#include <stdint.h>

typedef enum {
    GAUGE_DESCRIPTORS,
    GAUGE_THREADS,
    GAUGE_HEAP,
    GAUGE_RESIDENT,
    GAUGE_HANDLES, /* uploads and objects that the server has open */
    /* From here on they are softnic's. */
    GAUGE_CONTEXTS,
    GAUGE_PDS,
    GAUGE_MRS,
    GAUGE_PARKED_KEYS, /* regions that only hold a dead key; not among the others */
    GAUGE_CQS,
    GAUGE_SRQS,
    GAUGE_RC_QPS,
    GAUGE_DCIS,
    GAUGE_DCTS,
    GAUGE_AHS,
    GAUGE_CM_IDS,
    GAUGE_RESERVED_QPNS,
    /* From here on they only grow. */
    TOTAL_SEND_BYTES,
    TOTAL_WRITE_BYTES,
    TOTAL_READ_BYTES,
    GAUGES
} gauge_t;

typedef struct {
    int64_t of[GAUGES];
} gauges_t;

extern const char *const gauge_names[GAUGES];
extern _Atomic int64_t open_handles;

void gauges_read(gauges_t *gauges);

#endif
