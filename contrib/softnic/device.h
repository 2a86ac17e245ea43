/* SPDX-License-Identifier: BSD-3-Clause */

/* Devices, their contexts and async events. */
#ifndef SOFTNIC_DEVICE_H
#define SOFTNIC_DEVICE_H

#include "fifo.h"
#include "process.h"

typedef struct sn_context {
    sn_link_t link;
    unsigned epoch;
    int device;
    bool failed;
    bool internal;        /* rdmacm's, which no program closes */
    struct ibv_pd *cm_pd; /* the default domain of its CM ids */
    unsigned children;
    sn_fifo_t async;
    sn_list_t qps;
    sn_list_t regions;
    sn_list_t reserved_blocks;
    struct verbs_context verbs;
} sn_context_t;

static inline sn_context_t *sn_context(const struct ibv_context *context)
{
    return SN_CONTAINER(context, sn_context_t, verbs.context);
}

/* Whether the context came through fork(). Its objects are still the parent's. */
static inline bool sn_is_inherited(const struct ibv_context *context)
{
    return sn_context(context)->epoch != sn_epoch;
}

/* The index of the device with that name, or -1. */
int sn_device_find(const char *name);

/* Injects no fault. Sets errno on failure. */
sn_context_t *sn_context_open(int device, bool internal);

/* The errno value with which a call on the context must fail, or 0. */
int sn_context_call(const struct ibv_context *context, const char *name, uint64_t bytes);

/* The same for the data path, which goes on flushing after the device has failed. */
int sn_context_data_call(const struct ibv_context *context, const char *name);

/* Before an object is freed: drops its unread async events and waits for the read ones' acks. */
void sn_async_forget(const struct ibv_context *context, sn_table_t table, const sn_entry_t *entry,
                     const uint32_t *unacked);

/* Fills in the queries that verbs.h makes inline. */
void sn_query_ops_fill(struct verbs_context *verbs);

#endif
