/* One end of a UCP connection to the partner process. */
#ifndef BENCH_UCP_SIDE_H
#define BENCH_UCP_SIDE_H

#include "support.h"

#include <ucp/api/ucp.h>

typedef struct {
    const partner_t *partner;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_ep_h ep;
    char *source;
    char *target; /* the partner can write it, and read `source` */
    uint64_t remote_source;
    uint64_t remote_target;
    ucp_rkey_h rkey;
    unsigned long outstanding;
} side_t;

/* Both processes call these three alike. */
void side_open(side_t *side, const partner_t *partner, uint64_t features);
void side_share_memory(side_t *side, size_t size);

/* side_open, with a handler for the partner's failure. */
void side_open_watched(side_t *side, const partner_t *partner, uint64_t features,
                       ucp_err_handler_t handler);

/* Swaps a tagged message with the partner's call of this. */
void side_greet(side_t *side);

/* Flushes, and then progresses until the partner has done so too. */
void side_meet(side_t *side);

/* Another worker on the side's context. */
ucp_worker_h side_new_worker(const side_t *side);

/* Swaps addresses with the partner's call of this. */
ucp_ep_h worker_connect(ucp_worker_h worker, const partner_t *partner);

/* For a call whose result goes to side_track. */
ucp_request_param_t side_send_params(side_t *side);
ucp_request_param_t side_receive_params(side_t *side);
void side_track(side_t *side, ucs_status_ptr_t request);

/* Progresses until no more than `count` requests are outstanding. */
void side_drain_to(side_t *side, unsigned long count);

#endif
