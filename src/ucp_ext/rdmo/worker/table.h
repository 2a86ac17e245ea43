/* Things by id. An id is a slot below 48 random bits, so a stale or guessed one finds nothing. */
#ifndef UCP_OBJRDMA_RDMO_TABLE_H
#define UCP_OBJRDMA_RDMO_TABLE_H

#include <stddef.h>
#include <stdint.h>

#define RDMO_TABLE_MAX 65536u

typedef struct {
    uint64_t id;
    void *value; /* NULL while the slot is free */
} rdmo_table_slot_t;

/* All zeros is an empty table. */
typedef struct {
    rdmo_table_slot_t *slots;
    unsigned size;
    unsigned count;
    unsigned first_free; /* no slot below it is */
} rdmo_table_t;

/* Returns the id, or 0 if the table holds `most` already or memory is short. */
uint64_t rdmo_table_add(rdmo_table_t *table, unsigned most, void *value);

static inline void *rdmo_table_find(const rdmo_table_t *table, uint64_t id)
{
    const unsigned slot = id % RDMO_TABLE_MAX;

    return ((slot < table->size) && (table->slots[slot].id == id)) ? table->slots[slot].value
                                                                   : NULL;
}

/* Ignores an id that it does not hold. */
void rdmo_table_remove(rdmo_table_t *table, uint64_t id);

void rdmo_table_cleanup(rdmo_table_t *table);

#endif
