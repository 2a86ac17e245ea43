/* SPDX-License-Identifier: BSD-3-Clause */

/* The buffer calls of newer rdma-core releases, whose own programs allocate with them. */
#include "util.h"

#include <infiniband/verbs.h>
#include <stdlib.h>
#include <unistd.h>

/* Older headers lack these. A handle is the buffer's own address. */
struct ibv_buf;
void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf);
void ibv_free_buf(struct ibv_buf *buf);
struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length,
                              int access);

void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf)
{
    void *memory;
    int error = posix_memalign(&memory, getpagesize(), size);

    (void)pd;
    if (error) {
        return sn_fail_null(error);
    }
    *buf = memory;
    return memory;
}

void ibv_free_buf(struct ibv_buf *buf)
{
    free(buf);
}

struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length,
                              int access)
{
    (void)buf;
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}
