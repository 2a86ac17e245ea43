/* SPDX-License-Identifier: BSD-3-Clause */

/* What sets the three kinds of device apart. */
#ifndef SOFTNIC_PROFILE_H
#define SOFTNIC_PROFILE_H

#include <stdbool.h>
#include <stdint.h>

/* Limits that all profiles share. */
enum {
    SN_DEVICES = 2,
    SN_PORT = 1,
    SN_MAX_SGE = 30,
    SN_MAX_WR = 32768,
    SN_MAX_READS = 16,
    SN_ACK_DELAY = 15,
};

typedef struct {
    const char *name;
    bool mlx5;
    bool iwarp;
    uint32_t vendor_id;
    uint32_t part_id;
    uint32_t max_inline; /* mlx5 derives it from the size of a descriptor instead */
    uint32_t max_sge;
    uint32_t max_read_sge;
    uint32_t max_message;
    uint32_t max_cqe;
} sn_profile_t;

/* NULL if there is none of that name. */
const sn_profile_t *sn_profile_find(const char *name);

#endif
