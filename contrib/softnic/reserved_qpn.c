/* SPDX-License-Identifier: BSD-3-Clause */

#include "reserved_qpn.h"

#include "qp.h"

#include <stdlib.h>

/* Small, so that tests cross block boundaries. */
enum {
    BLOCK_SIZE = 8
};

typedef struct {
    sn_link_t link;
    uint32_t first;
    unsigned issued;
    unsigned in_use; /* a bit for each number */
} block_t;

static block_t *block_of(sn_link_t *link)
{
    return link ? SN_CONTAINER(link, block_t, link) : NULL;
}

static block_t *add_block(sn_context_t *context)
{
    const uint32_t blocks = (SN_QPN_MASK + 1 - SN_FIRST_RESERVED_QPN) / BLOCK_SIZE;
    uint64_t reserved = (uint64_t)sn_counters.reserved_qpn_blocks.value * BLOCK_SIZE;
    block_t *block = reserved < sn_settings.max_reserved_qpns ? calloc(1, sizeof(*block)) : NULL;

    if (block) {
        block->first = SN_FIRST_RESERVED_QPN + sn_fabric->reserved_blocks++ % blocks * BLOCK_SIZE;
        sn_list_append(&context->reserved_blocks, &block->link);
        sn_gauge_add(&sn_counters.reserved_qpn_blocks, 1);
    }
    return block;
}

static void free_block(sn_context_t *context, block_t *block)
{
    sn_gauge_add(&sn_counters.live_reserved_qpns, -__builtin_popcount(block->in_use));
    sn_gauge_add(&sn_counters.reserved_qpn_blocks, -1);
    sn_list_remove(&context->reserved_blocks, &block->link);
    free(block);
}

int mlx5dv_reserved_qpn_alloc(struct ibv_context *ctx, uint32_t *qpn)
{
    SN_LOCK_SCOPE();
    sn_context_t *context = sn_context(ctx);
    int error = sn_is_mlx5() && sn_settings.reserved_qpns
                    ? sn_context_call(ctx, "mlx5dv_reserved_qpn_alloc", 0)
                    : EOPNOTSUPP;

    if (error) {
        return error;
    }
    block_t *block = block_of(context->reserved_blocks.last);
    if (!block || block->issued == BLOCK_SIZE) {
        block = add_block(context);
    }
    if (!block) {
        return ENOMEM;
    }
    block->in_use |= 1U << block->issued;
    *qpn = block->first + block->issued++;
    sn_counters.reserved_qpns++;
    sn_gauge_add(&sn_counters.live_reserved_qpns, 1);
    return 0;
}

int mlx5dv_reserved_qpn_dealloc(struct ibv_context *ctx, uint32_t qpn)
{
    SN_LOCK_SCOPE();

    if (!sn_is_mlx5()) {
        return EOPNOTSUPP;
    }
    if (sn_is_inherited(ctx)) {
        return 0;
    }
    SN_LIST_FOR_EACH(link, &sn_context(ctx)->reserved_blocks) {
        block_t *block = block_of(link);
        uint32_t slot = qpn - block->first;

        if (slot < BLOCK_SIZE && (block->in_use & 1U << slot)) {
            block->in_use &= ~(1U << slot);
            sn_gauge_add(&sn_counters.live_reserved_qpns, -1);
            if (block->in_use == 0 && block->issued == BLOCK_SIZE) {
                free_block(sn_context(ctx), block);
            }
            return 0;
        }
    }
    return EINVAL;
}

void sn_reserved_qpns_release(sn_context_t *context)
{
    SN_LIST_FOR_EACH(link, &context->reserved_blocks) {
        free_block(context, block_of(link));
    }
}
