/* The traffic of ucx_perftest's UCP tests, as functions that can take turns in one process. */
#ifndef BENCH_PATTERNS_H
#define BENCH_PATTERNS_H

#include "ucp_side.h"

typedef struct {
    side_t side;
    unsigned long messages; /* active messages that have arrived and are not yet counted off */
    unsigned char stamp;    /* the last byte of the latest put */
} contender_t;

typedef struct {
    const char *name;
    /* Both processes call it. The parent sends first. */
    void (*run)(contender_t *contender, size_t size, unsigned long count);
    unsigned trips; /* transfers, one after the other, for each of `count` */
    bool is_get;
} pattern_t;

void contender_open(contender_t *contender, const partner_t *partner, size_t largest);

/* `name` is such as "tag_lat" or "ucp_put_bw". */
const pattern_t *pattern_named(const char *name);

#endif
