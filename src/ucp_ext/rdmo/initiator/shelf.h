/* A ring of rendezvous payloads, in a window that the worker reads. It opens on first use. */
#ifndef UCP_OBJRDMA_RDMO_SHELF_H
#define UCP_OBJRDMA_RDMO_SHELF_H

#include "rdmo/wire.h"

/* All zeros is an empty one. `head` and `tail` count bytes, and never wrap. */
typedef struct {
    ucp_objrdma_exporter_h exporter; /* one per stream, so that a failure reaches no other */
    ucp_objrdma_window_h window;
    size_t size;
    uint64_t head;
    uint64_t tail;
    char token[UCP_OBJRDMA_TOKEN_MAX];
} rdmo_shelf_t;

/*
 * Takes room for `offer->length` bytes, and fills in the rest of the offer.
 * Returns UCS_INPROGRESS if earlier payloads are in the way.
 */
ucs_status_t rdmo_shelf_take(rdmo_shelf_t *shelf, const char *worker_ip, rdmo_offer_t *offer,
                             uint8_t **payload_p);

/* Frees what was taken before `head` had this value. */
void rdmo_shelf_release(rdmo_shelf_t *shelf, uint64_t head);

static inline bool rdmo_shelf_is_empty(const rdmo_shelf_t *shelf)
{
    return shelf->head == shelf->tail;
}

void rdmo_shelf_cleanup(rdmo_shelf_t *shelf);

#endif
