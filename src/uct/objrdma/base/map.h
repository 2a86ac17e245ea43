/* A hash table from 64-bit keys to pointers. All zeros is an empty table. */
#ifndef OBJRDMA_MAP_H
#define OBJRDMA_MAP_H

#include <stdbool.h>
#include <stdint.h>
#include <ucs/sys/compiler_def.h>

typedef struct {
    struct kh_objrdma_s *table;
    uint64_t last_key; /* traffic comes in runs, so most look-ups repeat the last one */
    void *last_value;
} objrdma_map_t;

void *objrdma_map_search(objrdma_map_t *map, uint64_t key);

static inline void *objrdma_map_get(objrdma_map_t *map, uint64_t key)
{
    return ucs_likely(map->last_key == key) ? map->last_value : objrdma_map_search(map, key);
}

/* Replaces an earlier value. Returns false if memory is short. */
bool objrdma_map_put(objrdma_map_t *map, uint64_t key, void *value);

/* Removes the key only while it still leads to `value`. */
void objrdma_map_remove(objrdma_map_t *map, uint64_t key, const void *value);

void objrdma_map_cleanup(objrdma_map_t *map);

#endif
