/* SPDX-License-Identifier: BSD-3-Clause */

/* Protection domains, memory regions and address handles. */
#ifndef SOFTNIC_REGION_H
#define SOFTNIC_REGION_H

#include "device.h"

#include <sys/uio.h>

typedef struct {
    struct ibv_pd pd; /* "handle" is unique in the fabric */
    unsigned users;
    bool internal;
} sn_pd_t;

typedef struct {
    struct ibv_ah ah;
    sn_path_t path;
} sn_ah_t;

static inline sn_pd_t *sn_pd(const struct ibv_pd *pd)
{
    return SN_CONTAINER(pd, sn_pd_t, pd);
}

static inline const sn_path_t *sn_ah_path(const struct ibv_ah *ah)
{
    return &SN_CONTAINER(ah, sn_ah_t, ah)->path;
}

/* Injects no fault. */
struct ibv_pd *sn_pd_new(sn_context_t *context, bool internal);

/* Invalidates the keys of a context that is being closed. */
void sn_regions_revoke(sn_context_t *context);

/* The entry that a key points at, valid or not; or NULL. */
sn_shared_mr_t *sn_region_of(uint32_t key);

/*
 * Checks a key, a range and rights, and gives the range's address in its owner. The caller holds
 * the region's lock or is that owner.
 */
bool sn_region_translate(const sn_shared_mr_t *region, uint32_t pd, uint32_t key, uint64_t iova,
                         uint64_t length, unsigned access, struct iovec *range);

/* A sanitizer cannot see the device's copies, so ask it whether a posted buffer is valid. */
void sn_buffer_check(const struct iovec *buffer);

#endif
