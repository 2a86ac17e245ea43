/* SPDX-License-Identifier: BSD-3-Clause */

/* Hash chains of CM ids. Each change is one store, so a process can die at any point. */
#include "cm.h"

static uint32_t *bucket(sn_chain_t chain, uint32_t key)
{
    return &sn_fabric->chains[chain][key % SN_CM_BUCKETS];
}

static uint32_t key_of(sn_chain_t chain, const sn_shared_id_t *id)
{
    return chain == SN_CHAIN_PORT ? sn_sockaddr_port(&id->source) : id->remote.qpn;
}

void sn_cm_chain_add(sn_chain_t chain, sn_shared_id_t *id)
{
    uint32_t *first = bucket(chain, key_of(chain, id));

    id->next[chain] = *first;
    atomic_signal_fence(memory_order_seq_cst);
    *first = id->entry.index;
}

void sn_cm_chain_remove(sn_chain_t chain, sn_shared_id_t *id)
{
    for (uint32_t *link = bucket(chain, key_of(chain, id)); *link != 0;
         link = &sn_fabric->cm_ids[*link].next[chain]) {
        if (*link == id->entry.index) {
            *link = id->next[chain];
            return;
        }
    }
}

sn_shared_id_t *sn_cm_chain_first(sn_chain_t chain, uint32_t key)
{
    return sn_entry_at(SN_TABLE_CM_IDS, *bucket(chain, key));
}

sn_shared_id_t *sn_cm_chain_next(sn_chain_t chain, const sn_shared_id_t *id)
{
    return sn_entry_at(SN_TABLE_CM_IDS, id->next[chain]);
}
