/* Opening and closing an iface. */
#include "base/clock.h"
#include "base/lock_limit.h"
#include "base/random.h"
#include "ep/ep.h"
#include "ext/ext.h"

#include <limits.h>
#include <stdlib.h>
#include <ucs/sys/math.h>

enum {
    CACHE_LINE = 64,
    FIRST_BUFFERS = 16,
    FIRST_OPS = 64
};

static void close_iface(uct_iface_h tl_iface);

static int is_reachable(uct_iface_h tl_iface, const uct_device_addr_t *device_address,
                        const uct_iface_addr_t *iface_address)
{
    objrdma_address_t address;
    objrdma_fault_t fault;

    (void)device_address;
    if (objrdma_iface_check_reach(objrdma_iface_of(tl_iface), iface_address, &address, &fault) !=
        UCS_OK) {
        ucs_diag("objrdma: %s: %s", objrdma_iface_of(tl_iface)->queues.port->name, fault.text);
        return 0;
    }
    return 1;
}

static const uct_iface_ops_t iface_ops = {
    .ep_put_short = objrdma_ep_put_short,
    .ep_put_bcopy = objrdma_ep_put_bcopy,
    .ep_put_zcopy = objrdma_ep_put_zcopy,
    .ep_get_short = objrdma_ep_get_short,
    .ep_get_bcopy = objrdma_ep_get_bcopy,
    .ep_get_zcopy = objrdma_ep_get_zcopy,
    .ep_am_short = objrdma_ep_am_short,
    .ep_am_short_iov = objrdma_ep_am_short_iov,
    .ep_am_bcopy = objrdma_ep_am_bcopy,
    .ep_am_zcopy = objrdma_ep_am_zcopy,
    .ep_atomic_cswap64 = objrdma_ep_atomic_cswap,
    .ep_atomic64_post = objrdma_ep_atomic_post,
    .ep_atomic64_fetch = objrdma_ep_atomic_fetch,
    .ep_atomic_cswap32 = OBJRDMA_UNSUPPORTED(uct_ep_atomic_cswap32_func_t),
    .ep_atomic32_post = OBJRDMA_UNSUPPORTED(uct_ep_atomic32_post_func_t),
    .ep_atomic32_fetch = OBJRDMA_UNSUPPORTED(uct_ep_atomic32_fetch_func_t),
    .ep_pending_add = objrdma_ep_pending_add,
    .ep_pending_purge = objrdma_ep_pending_purge,
    .ep_flush = objrdma_ep_flush,
    .ep_fence = objrdma_ep_fence,
    .ep_check = objrdma_ep_check,
    .ep_create = objrdma_ep_create,
    .ep_destroy = objrdma_ep_destroy,
    .ep_connect = OBJRDMA_UNSUPPORTED(uct_ep_connect_func_t),
    .ep_disconnect = OBJRDMA_UNSUPPORTED(uct_ep_disconnect_func_t),
    .ep_get_address = OBJRDMA_UNSUPPORTED(uct_ep_get_address_func_t),
    .ep_connect_to_ep = OBJRDMA_UNSUPPORTED(uct_ep_connect_to_ep_func_t),
    .iface_flush = objrdma_iface_flush,
    .iface_fence = objrdma_iface_fence,
    .iface_progress_enable = uct_base_iface_progress_enable,
    .iface_progress_disable = uct_base_iface_progress_disable,
    .iface_progress = objrdma_iface_progress,
    .iface_event_fd_get = objrdma_iface_event_fd_get,
    .iface_event_arm = objrdma_iface_event_arm,
    .iface_close = close_iface,
    .iface_query = objrdma_iface_query,
    .iface_get_device_address =
        OBJRDMA_STUB(uct_iface_get_device_address_func_t, ucs_empty_function_return_success),
    .iface_get_address = objrdma_iface_get_address,
    .iface_is_reachable = is_reachable,
};

static void on_device_failed(objrdma_device_user_t *user, const char *event)
{
    objrdma_cm_fail_device(&ucs_container_of(user, objrdma_iface_t, device_user)->cm, event);
}

static void on_srq_low(objrdma_device_user_t *user)
{
    objrdma_queues_deepen_shared(&ucs_container_of(user, objrdma_iface_t, device_user)->queues);
}

static ucs_status_t plan_rx_layout(const uct_iface_params_t *params, size_t seg_size,
                                   objrdma_rx_layout_t *layout, objrdma_fault_t *fault)
{
    const size_t headroom =
        (params->field_mask & UCT_IFACE_PARAM_FIELD_RX_HEADROOM) ? params->rx_headroom : 0;
    const size_t segment = objrdma_align_up(seg_size, (size_t)OBJRDMA_SEGMENT_UNIT);
    size_t alignment;
    size_t aligned_offset; /* from the payload; by default the frame starts a cache line */

    if (uct_iface_param_am_alignment(params, segment, -sizeof(objrdma_frame_t), 0, &alignment,
                                     &aligned_offset) != UCS_OK ||
        alignment == 0 || (alignment & (alignment - 1)) != 0) {
        return objrdma_fault(fault, UCS_ERR_INVALID_PARAM,
                             "bad active-message alignment; check that it is a power of two");
    }

    const size_t least_offset = headroom + sizeof(uct_recv_desc_t *);
    *layout = (objrdma_rx_layout_t){
        .headroom = headroom,
        .alignment = ucs_max(alignment, (size_t)CACHE_LINE),
        .user_alignment = (params->field_mask & UCT_IFACE_PARAM_FIELD_AM_ALIGNMENT) ? alignment : 1,
        .segment = segment,
    };
    layout->payload_offset =
        objrdma_align_up(least_offset + aligned_offset, layout->alignment) - aligned_offset;
    return UCS_OK;
}

/*
 * UCP sends a message that cannot be registered as active messages. If those may be zero-copy, it
 * registers the buffer after all, and then fails or aborts. Other users choose for themselves.
 */
static bool offers_am_zcopy(const uct_iface_params_t *params)
{
    const uint64_t fields_of_ucp = UCT_IFACE_PARAM_FIELD_STATS_ROOT |
                                   UCT_IFACE_PARAM_FIELD_RX_HEADROOM |
                                   UCT_IFACE_PARAM_FIELD_ASYNC_EVENT_CB;
    const bool is_ucp =
        ucs_test_all_flags(params->field_mask, fields_of_ucp) && params->rx_headroom > 0;

    return !is_ucp || !objrdma_lock_limit_is_small();
}

static ucs_status_t configure(objrdma_iface_t *iface, objrdma_md_t *md,
                              const uct_iface_params_t *params, const objrdma_settings_t *settings,
                              objrdma_fault_t *fault)
{
    objrdma_queues_t *queues = &iface->queues;

    queues->device = &md->device;
    queues->pd = md->pd;
    queues->settings = *settings;
    iface->has_am_zcopy = offers_am_zcopy(params);
    queues->port = objrdma_device_port(&md->device, params->mode.device.dev_name);
    if (queues->port == NULL) {
        return objrdma_fault(fault, UCS_ERR_NO_DEVICE,
                             "it is no usable port of %s; check 'ucx_info -d'",
                             objrdma_device_name(&md->device));
    }

    OBJRDMA_TRY(objrdma_settings_check(settings, fault));
    if (objrdma_intent.makes_template) {
        objrdma_settings_shrink(&queues->settings);
        queues->settings.path = OBJRDMA_PATH_RC;
        queues->settings.port_range = (ucs_range_spec_t){0};
    }

    /* Random, so that a request for an earlier DC target with the same number fails. */
    queues->dc_key = objrdma_random();
    return plan_rx_layout(params, settings->seg_size, &queues->rx_layout, fault);
}

static void init_worker_state(objrdma_iface_t *iface)
{
    const objrdma_queues_t *queues = &iface->queues;

    objrdma_pool_init(&iface->buffers, &(objrdma_pool_params_t){
                                           .pd = queues->pd,
                                           .access = objrdma_device_sink_access(queues->device),
                                           .header_size = sizeof(objrdma_op_t),
                                           .data_size = queues->rx_layout.segment,
                                           .alignment = CACHE_LINE,
                                           .max_count = queues->settings.tx_max_bufs,
                                       });
    objrdma_pool_init(&iface->ops, &(objrdma_pool_params_t){.header_size = sizeof(objrdma_op_t),
                                                            .max_count = UINT_MAX});
    iface->cq_room = queues->tx_cq_len;
    iface->first_depth = queues->shared != NULL ? queues->shared->depth : 0;
    iface->last_arrived_link = &iface->arrived;
    iface->alarm_at = iface->tick_at = iface->probes.look_at = OBJRDMA_NEVER;
    ucs_list_head_init(&iface->conns);
    ucs_list_head_init(&iface->scheduled);
    ucs_list_head_init(&iface->starved);
    ucs_list_head_init(&iface->unflushed);
    ucs_list_head_init(&iface->timed);
    ucs_list_head_init(&iface->probes.waiting);
    ucs_list_head_init(&iface->probes.in_turn);
    ucs_list_head_init(&iface->batching);
}

static ucs_status_t open_senders(objrdma_iface_t *iface, objrdma_fault_t *fault)
{
    const objrdma_settings_t *settings = &iface->queues.settings;

    OBJRDMA_TRY(objrdma_pool_fill(&iface->buffers,
                                  ucs_min(settings->tx_max_bufs, (unsigned)FIRST_BUFFERS), fault));
    OBJRDMA_TRY(objrdma_pool_fill(&iface->ops, FIRST_OPS, fault));
    OBJRDMA_TRY(objrdma_cm_open_paths(&iface->cm, &iface->queues, iface, fault));
    objrdma_iface_set_limits(iface);
    return UCS_OK;
}

static void close_senders(objrdma_iface_t *iface)
{
    objrdma_cm_close_paths(&iface->cm);
    objrdma_map_cleanup(&iface->conns_by_id);
    objrdma_map_cleanup(&iface->conns_by_ring);
    objrdma_map_cleanup(&iface->txqs_by_id);
    objrdma_pool_cleanup(&iface->ops);
    objrdma_pool_cleanup(&iface->buffers);
}

static ucs_status_t open_parts(objrdma_iface_t *iface, objrdma_fault_t *fault)
{
    OBJRDMA_TRY(objrdma_queues_open(&iface->queues, &iface->device_user, fault));
    init_worker_state(iface);

    ucs_status_t status = open_senders(iface, fault);
    if (status != UCS_OK) {
        goto err_close_senders;
    }

    status = objrdma_iface_open_events(iface, fault);
    if (status != UCS_OK) {
        goto err_close_senders;
    }

    iface->cm.bell = &iface->bell;
    status = objrdma_cm_open(&iface->cm, fault);
    if (status != UCS_OK) {
        goto err_close_events;
    }

    if (objrdma_intent.makes_template) {
        iface->cm.address.kind = OBJRDMA_ADDRESS_IMPORT;
    }
    iface->device_user.device_failed = on_device_failed;
    iface->device_user.srq_runs_low = on_srq_low;
    objrdma_device_add_user(iface->queues.device, &iface->device_user);
    objrdma_queues_arm_shared(&iface->queues);
    return UCS_OK;

err_close_events:
    objrdma_iface_close_events(iface);
err_close_senders:
    close_senders(iface);
    objrdma_queues_close(&iface->queues);
    return status;
}

ucs_status_t objrdma_iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                                const uct_iface_config_t *config, uct_iface_h *iface_p)
{
    const objrdma_settings_t *settings = &((const objrdma_iface_config_t *)config)->settings;
    objrdma_fault_t fault;

    if (!(params->field_mask & UCT_IFACE_PARAM_FIELD_OPEN_MODE) ||
        !(params->open_mode & UCT_IFACE_OPEN_MODE_DEVICE)) {
        ucs_error("objrdma: an interface opens on a device only; check the open mode");
        return UCS_ERR_UNSUPPORTED;
    }

    objrdma_iface_t *iface = calloc(1, sizeof(*iface));
    if (iface == NULL) {
        return UCS_ERR_NO_MEMORY;
    }

    ucs_status_t status =
        objrdma_abi_iface_init(&iface->super, &iface_ops, md, worker, params, config);
    if (status != UCS_OK) {
        free(iface);
        return status;
    }

    status = configure(iface, (objrdma_md_t *)md, params, settings, &fault);
    if (status == UCS_OK) {
        status = open_parts(iface, &fault);
    }
    if (status != UCS_OK) {
        ucs_error("objrdma: cannot open %s: %s", params->mode.device.dev_name, fault.text);
        objrdma_abi_iface_cleanup(&iface->super);
        free(iface);
        return status;
    }
    iface->next_ep = calloc(1, sizeof(objrdma_ep_t));
    *iface_p = &iface->super.super;
    return UCS_OK;
}

static void destroy_leftover_eps(objrdma_iface_t *iface)
{
    objrdma_conn_t *conn;

    ucs_list_for_each(conn, &iface->conns, node) {
        while (!objrdma_list_is_empty(&conn->eps)) {
            objrdma_ep_t *ep = objrdma_list_pop(&conn->eps, objrdma_ep_t, node);

            ucs_diag("objrdma: %s: endpoint %p outlives its interface", iface->queues.port->name,
                     (void *)ep);
            objrdma_ep_destroy(&ep->super);
        }
    }
}

/* Sends that were accepted get a bounded time to arrive, and each peer a goodbye after them. */
static void close_conns(objrdma_iface_t *iface)
{
    const double deadline = objrdma_now() + OBJRDMA_CLOSE_GRACE;
    objrdma_fault_t fault;
    objrdma_conn_t *conn;

    objrdma_fault_describe(&fault, UCS_ERR_CANCELED, "this interface closed before it answered");
    iface->is_closing = true;
    for (unsigned id = 0; id < UCT_AM_ID_MAX; ++id) {
        iface->super.am[id].callback =
            OBJRDMA_STUB(uct_am_callback_t, ucs_empty_function_return_success);
    }
    destroy_leftover_eps(iface);
    objrdma_cm_stop(&iface->cm);
    objrdma_conn_take_notices(iface);

    for (;;) {
        const bool is_late = objrdma_now() >= deadline;

        if (objrdma_list_is_empty(&iface->conns) && (is_late || objrdma_cm_is_quiet(&iface->cm))) {
            return;
        }

        objrdma_iface_collect(iface);
        objrdma_iface_deliver(iface);
        ucs_list_for_each(conn, &iface->conns, node) {
            if (is_late) {
                objrdma_conn_end(conn, &fault);
            } else if (conn->state == OBJRDMA_CONN_READY) {
                objrdma_conn_say_goodbye(conn);
            }
            if (objrdma_conn_has_ended(conn)) {
                objrdma_conn_schedule(conn);
            }
        }
        if (objrdma_iface_progress(&iface->super.super) == 0) {
            objrdma_nap();
        }
    }
}

static void close_iface(uct_iface_h tl_iface)
{
    objrdma_iface_t *iface = objrdma_iface_of(tl_iface);

    uct_base_iface_progress_disable(tl_iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    close_conns(iface);
    objrdma_device_remove_user(iface->queues.device, &iface->device_user);
    objrdma_cm_close(&iface->cm);
    objrdma_iface_close_events(iface);
    close_senders(iface);
    objrdma_queues_close(&iface->queues);
    objrdma_abi_iface_cleanup(&iface->super);
    free(iface->next_ep);
    free(iface);
}
