/* The base class of an iface, and the second table of operations that libuct keeps in it. */
#include "abi/private.h"
#include "ep/ep.h"

#include <stdio.h>
#include <ucs/type/class.h>

extern ucs_class_t uct_base_iface_t_class;

/* The last two arguments exist only in a UCX built with statistics. Others ignore them. */
ucs_status_t uct_base_iface_t_init(objrdma_abi_iface_t *iface, ucs_class_t *base_class,
                                   int *num_initialized, const uct_iface_ops_t *ops,
                                   const void *internal_ops, uct_md_h md, uct_worker_h worker,
                                   const uct_iface_params_t *params,
                                   const uct_iface_config_t *config, void *stats_parent,
                                   const char *stats_name);
ucs_status_t uct_base_iface_estimate_perf(uct_iface_h iface, void *attr);

#if OBJRDMA_UCX_SINCE(22)

ucs_status_t uct_iface_base_query_v2(uct_iface_h iface, void *attr);

enum {
    HAS_IFACE_ADDRESS = 1 << 1,
    HAS_REASON = 1 << 2 | 1 << 3
};

/* The start of the parameters of both calls below. Only the first has room for a reason. */
typedef struct {
    uint64_t field_mask;
    const uct_device_addr_t *device_address;
    const uct_iface_addr_t *iface_address;
    char *reason;
    size_t reason_size;
} peer_params_t;

static const uct_iface_addr_t *address_in(const peer_params_t *params)
{
    return (params->field_mask & HAS_IFACE_ADDRESS) ? params->iface_address : NULL;
}

static int is_reachable(uct_iface_h iface, const peer_params_t *params)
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

static int is_connected(uct_ep_h ep, const peer_params_t *params)
{
    return objrdma_ep_leads_to(objrdma_ep_of(ep), address_in(params));
}

static const struct {
    ucs_status_t (*query)(uct_iface_h, void *);
    ucs_status_t (*estimate_perf)(uct_iface_h, void *);
    objrdma_abi_slot_t vfs_refresh, ep_query, ep_invalidate, ep_connect_to_ep;
    int (*is_reachable)(uct_iface_h, const peer_params_t *);
    int (*ep_is_connected)(uct_ep_h, const peer_params_t *);
    objrdma_abi_slot_t ep_get_device_ep, ep_put_list;
} internal_ops = {
    .query = uct_iface_base_query_v2,
    .estimate_perf = uct_base_iface_estimate_perf,
    .vfs_refresh = OBJRDMA_STUB(objrdma_abi_slot_t, ucs_empty_function),
    .ep_query = OBJRDMA_UNSUPPORTED_SLOT,
    .ep_invalidate = OBJRDMA_UNSUPPORTED_SLOT,
    .ep_connect_to_ep = OBJRDMA_UNSUPPORTED_SLOT,
    .is_reachable = is_reachable,
    .ep_is_connected = is_connected,
    .ep_get_device_ep = OBJRDMA_UNSUPPORTED_SLOT,
    .ep_put_list = OBJRDMA_UNSUPPORTED_SLOT,
};

#else

static const struct {
    ucs_status_t (*estimate_perf)(uct_iface_h, void *);
    objrdma_abi_slot_t vfs_refresh, ep_query, ep_invalidate;
} internal_ops = {
    .estimate_perf = uct_base_iface_estimate_perf,
    .vfs_refresh = OBJRDMA_STUB(objrdma_abi_slot_t, ucs_empty_function),
    .ep_query = OBJRDMA_UNSUPPORTED_SLOT,
    .ep_invalidate = OBJRDMA_UNSUPPORTED_SLOT,
};

#endif

bool objrdma_abi_iface_fits(void)
{
    return uct_base_iface_t_class.size > offsetof(objrdma_abi_iface_t, rest) &&
           uct_base_iface_t_class.size <= sizeof(objrdma_abi_iface_t);
}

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
