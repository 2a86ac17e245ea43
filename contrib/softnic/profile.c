/* SPDX-License-Identifier: BSD-3-Clause */

#include "profile.h"

#include "util.h"

#include <strings.h>

static const sn_profile_t profiles[] = {
    {
        .name = "connectx",
        .mlx5 = true,
        .vendor_id = 0x02c9,
        .part_id = 4125, /* perftest uses ibv_wr_* and DC only on parts that it knows */
        .max_sge = SN_MAX_SGE,
        .max_read_sge = SN_MAX_SGE,
        .max_message = SN_GIB,
        .max_cqe = 4194303,
    },
    {
        .name = "roce",
        .vendor_id = 0xffffff,
        .max_inline = 256,
        .max_sge = 16,
        .max_read_sge = 16,
        .max_message = 8 * SN_MIB,
        .max_cqe = 32767,
    },
    {
        .name = "iwarp",
        .iwarp = true,
        .vendor_id = 0xffffff,
        .max_inline = 80,
        .max_sge = 6,
        .max_read_sge = 1,
        .max_message = SN_GIB,
        .max_cqe = 3276800,
    },
};

const sn_profile_t *sn_profile_find(const char *name)
{
    for (size_t i = 0; i < SN_COUNT_OF(profiles); i++) {
        if (strcasecmp(profiles[i].name, name) == 0) {
            return &profiles[i];
        }
    }
    return NULL;
}
