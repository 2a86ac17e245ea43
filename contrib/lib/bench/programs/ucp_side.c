#include "ucp_side.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

ucp_worker_h side_new_worker(const side_t *side)
{
    const ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_SINGLE};
    ucp_worker_h worker;

    CHECK(ucp_worker_create(side->context, &params, &worker));
    return worker;
}

static ucp_ep_h connect_with(ucp_worker_h worker, const partner_t *partner, ucp_ep_params_t params)
{
    ucp_address_t *address;
    size_t length;
    ucp_ep_h ep;

    CHECK(ucp_worker_get_address(worker, &address, &length));
    void *theirs = partner_exchange(partner, address, length);
    params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = theirs;
    CHECK(ucp_ep_create(worker, &params, &ep));
    ucp_worker_release_address(worker, address);
    free(theirs);
    return ep;
}

ucp_ep_h worker_connect(ucp_worker_h worker, const partner_t *partner)
{
    return connect_with(worker, partner, (ucp_ep_params_t){0});
}

static void open_worker(side_t *side, const partner_t *partner, uint64_t features)
{
    *side = (side_t){.partner = partner};
    CHECK(ucp_init(&(ucp_params_t){.field_mask = UCP_PARAM_FIELD_FEATURES, .features = features},
                   NULL, &side->context));
    side->worker = side_new_worker(side);
}

void side_open(side_t *side, const partner_t *partner, uint64_t features)
{
    open_worker(side, partner, features);
    side->ep = worker_connect(side->worker, partner);
}

void side_open_watched(side_t *side, const partner_t *partner, uint64_t features,
                       ucp_err_handler_t handler)
{
    const ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = handler,
    };

    open_worker(side, partner, features);
    side->ep = connect_with(side->worker, partner, params);
}

void side_share_memory(side_t *side, size_t size)
{
    ucp_mem_h memory;
    size_t length;
    void *key;

    side->source = aligned_alloc(getpagesize(), 2 * size);
    require(side->source != NULL, "aligned_alloc");
    side->target = side->source + size;
    memset(side->source, 0, 2 * size);

    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
        .address = side->source,
        .length = 2 * size,
    };
    CHECK(ucp_mem_map(side->context, &params, &memory));
    CHECK(ucp_rkey_pack(side->context, memory, &key, &length));

    void *their_key = partner_exchange(side->partner, key, length);
    uintptr_t *their_base = partner_exchange(side->partner, &side->source, sizeof(side->source));
    CHECK(ucp_ep_rkey_unpack(side->ep, their_key, &side->rkey));
    side->remote_source = *their_base;
    side->remote_target = *their_base + size;
    ucp_rkey_buffer_release(key);
    free(their_key);
    free(their_base);
}

static void on_sent(void *request, ucs_status_t status, void *side)
{
    CHECK(status);
    --((side_t *)side)->outstanding;
    ucp_request_free(request);
}

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                        void *side)
{
    (void)info;
    on_sent(request, status, side);
}

ucp_request_param_t side_send_params(side_t *side)
{
    return (ucp_request_param_t){
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.send = on_sent,
        .user_data = side,
    };
}

ucp_request_param_t side_receive_params(side_t *side)
{
    ucp_request_param_t params = side_send_params(side);

    params.cb.recv = on_received;
    return params;
}

void side_track(side_t *side, ucs_status_ptr_t request)
{
    require(!UCS_PTR_IS_ERR(request), "starting an operation");
    side->outstanding += request != NULL;
}

void side_drain_to(side_t *side, unsigned long count)
{
    while (side->outstanding > count) {
        ucp_worker_progress(side->worker);
    }
}

void side_greet(side_t *side)
{
    const ucp_request_param_t send = side_send_params(side);
    const ucp_request_param_t receive = side_receive_params(side);
    const uint64_t ours = 1;
    uint64_t theirs = 0;

    side_track(side, ucp_tag_send_nbx(side->ep, &ours, sizeof(ours), 0, &send));
    side_track(side, ucp_tag_recv_nbx(side->worker, &theirs, sizeof(theirs), 0, 0, &receive));
    side_drain_to(side, 0);
    require(theirs == ours, "checking the message");
}

void side_meet(side_t *side)
{
    const ucp_request_param_t params = side_send_params(side);
    char word = 0;

    side_track(side, ucp_ep_flush_nbx(side->ep, &params));
    side_drain_to(side, 0);
    partner_send(side->partner, &word, 1);
    while (!partner_has_spoken(side->partner)) {
        ucp_worker_progress(side->worker);
    }
    partner_receive(side->partner, &word, 1);
}
