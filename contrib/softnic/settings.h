/* SPDX-License-Identifier: BSD-3-Clause */

/* The SOFTNIC_* settings. */
#ifndef SOFTNIC_SETTINGS_H
#define SOFTNIC_SETTINGS_H

#include "profile.h"

#include <infiniband/verbs.h>
#include <limits.h>

#define SN_UNSET UINT64_MAX

enum {
    SN_MAX_LISTED_ADDRESSES = 16
};

typedef struct {
    bool with_default;
    unsigned count;
    union ibv_gid listed[SN_MAX_LISTED_ADDRESSES];
} sn_address_setting_t;

typedef struct {
    const sn_profile_t *profile;
    char fabric[PATH_MAX];
    char stats[PATH_MAX];
    char faults[PATH_MAX];
    uint64_t late_seed;
    bool strict;
    bool stock_ucx;
    sn_address_setting_t addresses[SN_DEVICES];
    enum ibv_mtu mtu[SN_DEVICES];
    bool infiniband;
    uint64_t memlock;
    bool wr_api;
    bool srq;
    bool atomics;
    bool dmabuf;
    bool dc;
    bool dc_atomics;
    bool reserved_qpns;
    uint64_t max_reserved_qpns;
    uint64_t max_dc_reads;
    uint64_t retry_ms;
    uint64_t cm_timeout_ms;
} sn_settings_t;

extern sn_settings_t sn_settings;

/* Reads the environment, once. A bad value ends the process. */
void sn_settings_load(void);

/* A NULL value restores the one that was loaded. Logs why it returns false. */
bool sn_settings_change(const char *name, const char *value);

static inline bool sn_is_iwarp(void)
{
    return sn_settings.profile->iwarp;
}

static inline bool sn_is_mlx5(void)
{
    return sn_settings.profile->mlx5;
}

static inline bool sn_is_infiniband(void)
{
    return sn_settings.infiniband && !sn_is_iwarp();
}

static inline bool sn_is_late(void)
{
    return sn_settings.late_seed != SN_UNSET;
}

static inline bool sn_has_atomics(void)
{
    return sn_settings.atomics && !sn_is_iwarp();
}

static inline bool sn_has_srq(void)
{
    return sn_settings.srq && !sn_is_iwarp();
}

#endif
