/* SPDX-License-Identifier: BSD-3-Clause */

#include "reaper.h"

#include "cm.h"
#include "fifo.h"
#include "process.h"

static void release_qp(sn_entry_t *entry)
{
    SN_SHARED_SCOPE(&entry->lock);

    ((sn_shared_qp_t *)entry)->qpn = 0;
}

static void release_recv_queue(sn_entry_t *entry)
{
    sn_ring_free(&((sn_shared_rq_t *)entry)->ring);
}

static void release_cq(sn_entry_t *entry)
{
    sn_ring_free(&((sn_shared_cq_t *)entry)->ring);
}

static void release_region(sn_entry_t *entry)
{
    ((sn_shared_mr_t *)entry)->live = false;
}

static void release_cm_id(sn_entry_t *entry)
{
    sn_cm_id_orphaned((sn_shared_id_t *)entry);
}

/* Queue pairs go first: initiators reach all else through them. */
static const struct {
    sn_table_t table;
    void (*release)(sn_entry_t *entry);
} steps[] = {
    {SN_TABLE_QPS, release_qp},       {SN_TABLE_RECV_QUEUES, release_recv_queue},
    {SN_TABLE_CQS, release_cq},       {SN_TABLE_REGIONS, release_region},
    {SN_TABLE_CM_IDS, release_cm_id}, {SN_TABLE_CM_EVENTS, NULL},
    {SN_TABLE_CM_CHANNELS, NULL},
};

static void reap(sn_process_t *process)
{
    SN_FABRIC_SCOPE();
    uint32_t owner = process->entry.owner;

    if (owner == 0 || sn_process_alive(process)) {
        return; /* another survivor was first */
    }
    sn_fifo_post(process->owed_wakeup.channel, process->owed_wakeup.notice);
    sn_cm_signal_channel();
    for (size_t i = 0; i < SN_COUNT_OF(steps); i++) {
        for (sn_entry_t *entry = sn_entry_next_owned(steps[i].table, owner, 0); entry;
             entry = sn_entry_next_owned(steps[i].table, owner, entry->index)) {
            if (steps[i].release) {
                steps[i].release(entry);
            }
            sn_entry_free(steps[i].table, entry);
        }
    }
    sn_fifo_directory_clear(owner);
    sn_entry_free(SN_TABLE_PROCESSES, &process->entry);
}

unsigned sn_reap_dead_processes(void)
{
    unsigned living = 0;
    sn_process_t *process;

    for (uint32_t index = 1; (process = sn_entry_at(SN_TABLE_PROCESSES, index)); index++) {
        if (process->entry.owner == 0) {
            continue;
        }
        if (sn_process_alive(process)) {
            living++;
        } else {
            reap(process);
        }
    }
    return living;
}
