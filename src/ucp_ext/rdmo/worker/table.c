#include "rdmo/worker/table.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool grow(rdmo_table_t *table)
{
    const unsigned size = (table->size > 0) ? 2 * table->size : 16;
    rdmo_table_slot_t *slots = reallocarray(table->slots, size, sizeof(*slots));

    if (slots == NULL) {
        return false;
    }
    memset(slots + table->size, 0, (size - table->size) * sizeof(*slots));
    table->slots = slots;
    table->size = size;
    return true;
}

uint64_t rdmo_table_add(rdmo_table_t *table, unsigned most, void *value)
{
    uint64_t id;

    if ((table->count >= most) || ((table->count == table->size) && !grow(table))) {
        return 0;
    }
    do {
        if (getentropy(&id, sizeof(id)) != 0) {
            return 0;
        }
    } while (id < RDMO_TABLE_MAX);

    while (table->slots[table->first_free].value != NULL) {
        ++table->first_free;
    }
    id += table->first_free - id % RDMO_TABLE_MAX;
    table->slots[table->first_free] = (rdmo_table_slot_t){id, value};
    ++table->count;
    return id;
}

void rdmo_table_remove(rdmo_table_t *table, uint64_t id)
{
    const unsigned slot = id % RDMO_TABLE_MAX;

    if (rdmo_table_find(table, id) != NULL) {
        table->slots[slot] = (rdmo_table_slot_t){0};
        table->first_free = (slot < table->first_free) ? slot : table->first_free;
        --table->count;
    }
}

void rdmo_table_cleanup(rdmo_table_t *table)
{
    free(table->slots);
    *table = (rdmo_table_t){0};
}
