/* Room for the requests of an iface that wait to share a doorbell. */
#ifndef OBJRDMA_STAGE_H
#define OBJRDMA_STAGE_H

#include "queue/request.h"
#include "settings.h"

enum {
    OBJRDMA_STAGE_LENGTH = 64,
    OBJRDMA_STAGE_INLINE_SIZE = 8192
};

typedef struct objrdma_held {
    struct objrdma_held *next; /* of the same send queue */
    uint64_t wr_id;
    objrdma_request_t request;
    struct ibv_sge entries[OBJRDMA_MAX_IOV];
} objrdma_held_t;

typedef struct {
    unsigned count;
    size_t inline_length;
    size_t payload_length;
    objrdma_held_t requests[OBJRDMA_STAGE_LENGTH];
    char inline_data[OBJRDMA_STAGE_INLINE_SIZE];
} objrdma_stage_t;

/* Copies the request, with its inline data. The stage must not be full. */
objrdma_held_t *objrdma_stage_add(objrdma_stage_t *stage, const objrdma_request_t *request);

static inline bool objrdma_stage_is_full(const objrdma_stage_t *stage)
{
    return stage->count == OBJRDMA_STAGE_LENGTH ||
           stage->inline_length > OBJRDMA_STAGE_INLINE_SIZE - OBJRDMA_MAX_INLINE;
}

static inline void objrdma_stage_clear(objrdma_stage_t *stage)
{
    stage->count = 0;
    stage->inline_length = stage->payload_length = 0;
}

#endif
