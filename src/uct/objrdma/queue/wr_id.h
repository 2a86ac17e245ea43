/*
 * What a work request's id says. Queues that come and go are named by a number, never by a
 * pointer, because some providers keep the completions of a queue pair that was destroyed.
 */
#ifndef OBJRDMA_WR_ID_H
#define OBJRDMA_WR_ID_H

#include <stdint.h>

#define OBJRDMA_QUEUE_ID_MASK ((UINT32_C(1) << 30) - 1)

typedef enum {
    OBJRDMA_WR_SHARED_RECEIVE = 0, /* the id is the buffer's address */
    OBJRDMA_WR_SEND = 1,           /* the upper half is the request's sequence number */
    OBJRDMA_WR_RING_RECEIVE = 2    /* the buffer is the ring's oldest */
} objrdma_wr_kind_t;

static inline uint64_t objrdma_wr_id(objrdma_wr_kind_t kind, uint32_t queue_id)
{
    return queue_id << 2 | kind;
}

static inline objrdma_wr_kind_t objrdma_wr_kind(uint64_t wr_id)
{
    return wr_id & 3;
}

static inline uint32_t objrdma_wr_queue_id(uint64_t wr_id)
{
    return (uint32_t)wr_id >> 2;
}

#endif
