/* What the gateway needs of a storage, beyond what a ucx:// server needs. */
#ifndef OBJRDMA_S3_GATEWAY_STORAGE_H
#define OBJRDMA_S3_GATEWAY_STORAGE_H

#include "api/object.h"

#include <stdbool.h>

/* An object's notes are text that the storage keeps for as long as the bytes stay the same. */
#define GATEWAY_NOTES_MAX 12288

/* Asked while no other writer can change the key. `object` is open, or NULL if there is none. */
typedef struct {
    bool (*holds)(void *arg, void *object, const ucp_objrdma_object_info_t *info);
    void *arg;
} gateway_guard_t;

/* A guard may be NULL. One that does not hold makes its call end as CHANGED. */
typedef struct {
    ucp_objrdma_storage_t base;

    /* Gives "" for an object that has none. CHANGED says that it is gone: open the key again. */
    ucp_objrdma_outcome_t (*read_notes)(const ucp_objrdma_storage_call_t *call, void *object,
                                        char notes[GATEWAY_NOTES_MAX]);
    /* Like `write`, with bytes of an open object, which may be a hidden one. */
    ucp_objrdma_outcome_t (*splice)(const ucp_objrdma_storage_call_t *call, void *upload,
                                    uint64_t offset, void *object, uint64_t object_offset,
                                    size_t length);
    ucp_objrdma_outcome_t (*commit_if)(const ucp_objrdma_storage_call_t *call, void *upload,
                                       const char *notes, const gateway_guard_t *guard,
                                       ucp_objrdma_object_info_t *info);
    ucp_objrdma_outcome_t (*remove_if)(const ucp_objrdma_storage_call_t *call,
                                       const gateway_guard_t *guard);

    /* Nanoseconds since 1970. */
    ucp_objrdma_outcome_t (*find_bucket)(const ucp_objrdma_storage_call_t *call,
                                         int64_t *created_p);
    /* Done, too, if it is there already. */
    ucp_objrdma_outcome_t (*make_bucket)(const ucp_objrdma_storage_call_t *call);
    /* CHANGED if it is not empty; but a hidden bucket goes with all that it holds. */
    ucp_objrdma_outcome_t (*remove_bucket)(const ucp_objrdma_storage_call_t *call);

    /* Another `arg`, for buckets that no client sees: multipart uploads. NULL if read-only. */
    void *hidden_arg;
} gateway_storage_t;

#endif
