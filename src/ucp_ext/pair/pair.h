/*
 * RC queue pairs that a control plane pairs by hand, for hipobj-rc-v2. They bypass UCP. A call that
 * fails sets ucp_objrdma_last_error.
 */
#ifndef UCP_OBJRDMA_PAIR_H
#define UCP_OBJRDMA_PAIR_H

#include "api/window.h"
#include "uct/objrdma/ext/table.h"

/* The ports on which pairs are made. Safe across threads. */
typedef struct objrdma_pairing objrdma_pairing_t;

/* One queue pair and one region, in a protection domain of their own. One thread at a time. */
typedef struct {
    objrdma_pair_end_t own;
    uint32_t max_message;
    objrdma_region_t region; /* once pinned, with the `base` and `rkey` that the peer writes to */

    const objrdma_pair_ops_t *ops;
    objrdma_pair_qp_t *qp; /* NULL unless it is open */
} objrdma_pair_t;

/*
 * Opens the port that an exporter with these parameters, which may be NULL, would take. Where they
 * allow others, those are opened for peers that it does not reach.
 * @return UCS_ERR_UNSUPPORTED on iWARP.
 */
ucs_status_t objrdma_pairing_open(const ucp_objrdma_exporter_params_t *params,
                                  objrdma_pairing_t **pairing_p);

/* No pair may be left. Takes NULL. */
void objrdma_pairing_close(objrdma_pairing_t *pairing);

/* The longest write of the first port. */
uint32_t objrdma_pairing_max_message(const objrdma_pairing_t *pairing);

/* With no `peer` it takes the first port. UCS_ERR_UNREACHABLE if no port reaches the peer. */
ucs_status_t objrdma_pair_open(objrdma_pairing_t *pairing, const objrdma_pair_end_t *peer,
                               objrdma_pair_t *pair);

/* Nothing touches the region afterwards. Takes a pair that is all zero, or closed. */
void objrdma_pair_close(objrdma_pair_t *pair);

/* `memory` is the caller's. Its access is WRITE for the peer to write it, or READ for a source. */
ucs_status_t objrdma_pair_pin(objrdma_pair_t *pair, const ucp_objrdma_window_params_t *memory);

/* Keeps the peer out of the region, while its repeated packets are still acknowledged. */
ucs_status_t objrdma_pair_unpin(objrdma_pair_t *pair);

/* After pinning. A second call starts afresh, with the same number and first PSN. */
ucs_status_t objrdma_pair_connect(objrdma_pair_t *pair, const objrdma_pair_end_t *peer);

/* Each gives one event. At most OBJRDMA_PAIR_DEPTH may be in flight. */
ucs_status_t objrdma_pair_write(objrdma_pair_t *pair, const objrdma_pair_write_t *write);

/* Does not block. After false, objrdma_pair_fd turns readable when there is an event. */
bool objrdma_pair_poll(objrdma_pair_t *pair, objrdma_pair_event_t *event);
int objrdma_pair_fd(const objrdma_pair_t *pair);

#endif
