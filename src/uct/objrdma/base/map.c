#include "base/map.h"

#include <ucs/datastruct/khash.h>

KHASH_MAP_INIT_INT64(objrdma, void *) /* NOLINT: the analyzer misreads khash's own code */

void *objrdma_map_search(objrdma_map_t *map, uint64_t key)
{
    if (map->table == NULL) {
        return NULL;
    }

    const khiter_t slot = kh_get(objrdma, map->table, key);

    map->last_key = key;
    map->last_value = slot == kh_end(map->table) ? NULL : kh_value(map->table, slot);
    return map->last_value;
}

bool objrdma_map_put(objrdma_map_t *map, uint64_t key, void *value)
{
    int outcome;

    if (map->table == NULL) {
        map->table = kh_init(objrdma);
        if (map->table == NULL) {
            return false;
        }
    }

    const khiter_t slot = kh_put(objrdma, map->table, key, &outcome);
    if (outcome < 0) {
        return false;
    }

    kh_value(map->table, slot) = value;
    map->last_key = key;
    map->last_value = value;
    return true;
}

void objrdma_map_remove(objrdma_map_t *map, uint64_t key, const void *value)
{
    if (map->table != NULL && objrdma_map_search(map, key) == value) {
        kh_del(objrdma, map->table, kh_get(objrdma, map->table, key));
        map->last_value = NULL;
    }
}

void objrdma_map_cleanup(objrdma_map_t *map)
{
    kh_destroy(objrdma, map->table);
    *map = (objrdma_map_t){0};
}
