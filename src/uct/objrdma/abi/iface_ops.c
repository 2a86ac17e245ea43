/* The base class of an iface, and the second table of operations that libuct keeps in it. */
#include "abi/private.h"
#include "ep/ep.h"

#include <stdio.h>

/* The last two arguments exist only in a UCX built with statistics. Others ignore them. */
ucs_status_t uct_base_iface_t_init(objrdma_abi_iface_t *iface, ucs_class_t *base_class,
                                   int *num_initialized, const uct_iface_ops_t *ops,
                                   const void *internal_ops, uct_md_h md, uct_worker_h worker,
                                   const uct_iface_params_t *params,
                                   const uct_iface_config_t *config, void *stats_parent,
                                   const char *stats_name);
ucs_status_t uct_base_iface_estimate_perf(uct_iface_h iface, void *attr);
ucs_status_t uct_iface_base_query_v2(uct_iface_h iface, void *attr);

#if OBJRDMA_UCX_SINCE(15)

enum {
    HAS_IFACE_ADDRESS = 1 << 1,
    HAS_REASON = 1 << 2 | 1 << 3
};

static const uct_iface_addr_t *address_in(const objrdma_abi_peer_params_t *params)
{
    return (params->field_mask & HAS_IFACE_ADDRESS) ? params->iface_address : NULL;
}

static int is_reachable(uct_iface_h iface, const objrdma_abi_peer_params_t *params)
{
    objrdma_address_t address;
    objrdma_fault_t fault;

    if (objrdma_iface_check_reach(objrdma_iface_of(iface), address_in(params), &address, &fault) ==
        UCS_OK) {
        return 1;
    }
    if ((params->field_mask & HAS_REASON) == HAS_REASON && params->reason != NULL) {
        snprintf(params->reason, params->reason_size, "%s", fault.text);
    }
    return 0;
}

#endif

#if OBJRDMA_UCX_SINCE(16)
static int is_connected(uct_ep_h ep, const objrdma_abi_peer_params_t *params)
{
    return objrdma_ep_leads_to(objrdma_ep_of(ep), address_in(params));
}
#endif

static const objrdma_abi_internal_ops_t internal_ops = {
    .estimate_perf = uct_base_iface_estimate_perf,
    .vfs_refresh = OBJRDMA_STUB(objrdma_abi_slot_t, ucs_empty_function),
    .ep_query = OBJRDMA_UNSUPPORTED_SLOT,
    .ep_invalidate = OBJRDMA_UNSUPPORTED_SLOT,
#if OBJRDMA_UCX_SINCE(14)
    .ep_connect_to_ep = OBJRDMA_UNSUPPORTED_SLOT,
#endif
#if OBJRDMA_UCX_SINCE(15)
    .is_reachable = is_reachable,
#endif
#if OBJRDMA_UCX_SINCE(16)
    .ep_is_connected = is_connected,
#endif
#if OBJRDMA_UCX_SINCE(20)
    .query = uct_iface_base_query_v2,
    .ep_get_device_ep = OBJRDMA_UNSUPPORTED_SLOT,
#endif
#if UCT_VERNO_MINOR == 20
    .pack_element = OBJRDMA_UNSUPPORTED_SLOT,
#endif
#if OBJRDMA_UCX_SINCE(22)
    .ep_put_list = OBJRDMA_UNSUPPORTED_SLOT,
#endif
    .spare = OBJRDMA_SPARE_SLOTS,
};

ucs_status_t objrdma_abi_iface_init(objrdma_abi_iface_t *iface, const uct_iface_ops_t *ops,
                                    uct_md_h md, uct_worker_h worker,
                                    const uct_iface_params_t *params,
                                    const uct_iface_config_t *config)
{
    void *stats_parent =
        (params->field_mask & UCT_IFACE_PARAM_FIELD_STATS_ROOT) ? params->stats_root : NULL;
    int num_initialized = 1;

    const ucs_status_t status =
        uct_base_iface_t_init(iface, &uct_base_iface_t_class, &num_initialized, ops, &internal_ops,
                              md, worker, params, config, stats_parent, "objrdma");
    if (status != UCS_OK) {
        ucs_class_call_cleanup_chain(&uct_base_iface_t_class, iface, num_initialized);
    }
    return status;
}

void objrdma_abi_iface_cleanup(objrdma_abi_iface_t *iface)
{
    ucs_class_call_cleanup_chain(&uct_base_iface_t_class, iface, -1);
}
