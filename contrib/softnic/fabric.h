/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds and maps the fabric's file, and hands out its table entries and rings. */
#ifndef SOFTNIC_FABRIC_H
#define SOFTNIC_FABRIC_H

#include "layout.h"

extern sn_fabric_t *sn_fabric;

/* Maps the fabric, once. A directory that cannot be used ends the process. */
void sn_fabric_open(void);

const char *sn_fabric_directory(void);

void sn_shared_lock(pthread_mutex_t *mutex);

typedef pthread_mutex_t *sn_shared_scope_t;

static inline sn_shared_scope_t sn_shared_scope_begin(pthread_mutex_t *mutex)
{
    sn_shared_lock(mutex);
    return mutex;
}

static inline void sn_shared_scope_end(const sn_shared_scope_t *mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds a shared mutex until the end of the block. */
#define SN_SHARED_SCOPE(mutex)                                                                     \
    sn_shared_scope_t sn_shared_scope __attribute__((cleanup(sn_shared_scope_end), unused)) =      \
        sn_shared_scope_begin(mutex)

/* The fabric's lock is recursive. */
#define SN_FABRIC_SCOPE() SN_SHARED_SCOPE(&sn_fabric->lock)

/* A number that nothing else in the fabric has. */
uint32_t sn_fabric_serial(void);

/* A zeroed entry, or NULL if the table is full. A process is its own owner. */
void *sn_entry_new(sn_table_t table, uint32_t owner, void *local);
void sn_entry_free(sn_table_t table, sn_entry_t *entry);

/* NULL unless an entry with that index has ever existed. */
void *sn_entry_at(sn_table_t table, uint32_t index);

/* NULL if the entry has been freed. */
void *sn_entry_find(sn_table_t table, sn_ref_t ref);

/* The owner's next entry after the given index, or NULL. */
void *sn_entry_next_owned(sn_table_t table, uint32_t owner, uint32_t after);

static inline sn_ref_t sn_entry_ref(const sn_entry_t *entry)
{
    return (sn_ref_t){entry->index, entry->generation};
}

bool sn_ring_new(uint64_t size, sn_ring_t *ring);
void sn_ring_free(sn_ring_t *ring);

static inline void *sn_ring_memory(const sn_ring_t *ring)
{
    return (char *)sn_fabric + ring->offset;
}

#endif
