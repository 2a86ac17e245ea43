#include "queue/stage.h"

#include <string.h>

objrdma_held_t *objrdma_stage_add(objrdma_stage_t *stage, const objrdma_request_t *request)
{
    objrdma_held_t *held = &stage->requests[stage->count++];

    held->next = NULL;
    held->request = *request;
    held->request.entries = held->entries;
    for (unsigned i = 0; i < request->num_entries; ++i) {
        held->entries[i] = request->entries[i];
        stage->payload_length += request->entries[i].length;
    }

    if (request->flags & IBV_SEND_INLINE) {
        struct ibv_sge *entry = &held->entries[0];
        char *copy = stage->inline_data + stage->inline_length;

        memcpy(copy, (const void *)entry->addr, entry->length);
        entry->addr = (uintptr_t)copy;
        stage->inline_length += entry->length;
    }
    return held;
}
