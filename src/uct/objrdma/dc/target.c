/* The DC target of an iface, and the attributes that all of its DC traffic shares. */
#include "dc/dc.h"
#include "md/gid.h"

#include <errno.h>
#include <ucs/sys/math.h>
#include <ucs/sys/string.h>

enum {
    HOP_LIMIT = 255,
    PKEY_BASE_MASK = 0x7fff
};

static uint16_t find_pkey_index(const objrdma_queues_t *queues)
{
    const objrdma_port_t *port = queues->port;

    for (unsigned index = 0;
         port->fabric == OBJRDMA_FABRIC_INFINIBAND && index < port->attr.pkey_tbl_len; ++index) {
        __be16 pkey;

        if (ibv_query_pkey(queues->device->context, port->number, (int)index, &pkey) == 0 &&
            (be16toh(pkey) & PKEY_BASE_MASK) == (port->pkey & PKEY_BASE_MASK)) {
            return index;
        }
    }
    return 0;
}

static ucs_status_t choose_attributes(objrdma_dc_t *dc, objrdma_fault_t *fault)
{
    const objrdma_queues_t *queues = dc->super.queues;
    const objrdma_port_t *port = queues->port;
    const unsigned long tos = queues->settings.tos;
    const bool is_roce = port->fabric == OBJRDMA_FABRIC_ROCE;

    dc->attr = (objrdma_dc_attr_t){
        .source = {.port_num = port->number,
                   .is_global = is_roce || (port->attr.flags & IBV_QPF_GRH_REQUIRED),
                   .grh = {.hop_limit = HOP_LIMIT,
                           .traffic_class = tos == UCS_ULUNITS_AUTO ? 0 : tos}},
        .mtu = port->attr.active_mtu,
        .pkey_index = find_pkey_index(queues),
        .max_reads = ucs_min(queues->device->attr.max_qp_init_rd_atom, (int)OBJRDMA_MAX_READS),
    };
    /* If rdmacm picks another GID for a connection after all, it takes RC. */
    if (is_roce && !objrdma_gid_find(queues->device->context, port, &port->ip, objrdma_ip_same_host,
                                     &dc->attr.source.grh.sgid_index)) {
        return objrdma_fault(fault, UCS_ERR_NO_DEVICE,
                             "DC finds no GID for %s; check 'ibv_devinfo -v'",
                             objrdma_ip_text(&port->ip).text);
    }
    return UCS_OK;
}

struct ibv_ah_attr objrdma_dc_source_now(const objrdma_dc_t *dc)
{
    const objrdma_queues_t *queues = dc->super.queues;
    struct ibv_ah_attr source = dc->attr.source;

    if (queues->port->fabric == OBJRDMA_FABRIC_ROCE) {
        objrdma_gid_find(queues->device->context, queues->port, &queues->port->ip,
                         objrdma_ip_same_host, &source.grh.sgid_index);
    }
    return source;
}

/* The driver refuses a mask with one bit more or less than these. */
static int start_target(objrdma_dc_t *dc)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT,
        .pkey_index = dc->attr.pkey_index,
        .port_num = dc->attr.source.port_num,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                           (dc->super.caps.has_atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0),
        .ah_attr = dc->attr.source,
        .path_mtu = dc->attr.mtu,
        .min_rnr_timer = OBJRDMA_RNR_TIMER,
    };
    const int init_mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;

    int error = ibv_modify_qp(dc->target, &attr, init_mask);
    if (error == EOPNOTSUPP && dc->super.caps.has_atomics) {
        dc->super.caps.has_atomics = false;
        attr.qp_access_flags &= ~IBV_ACCESS_REMOTE_ATOMIC;
        error = ibv_modify_qp(dc->target, &attr, init_mask);
    }
    if (error != 0) {
        return error;
    }

    attr.qp_state = IBV_QPS_RTR;
    return ibv_modify_qp(dc->target, &attr,
                         IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER);
}

ucs_status_t objrdma_dc_open_target(objrdma_dc_t *dc, objrdma_fault_t *fault)
{
    const objrdma_queues_t *queues = dc->super.queues;

    const ucs_status_t status = choose_attributes(dc, fault);
    if (status != UCS_OK) {
        return status;
    }

    struct ibv_qp_init_attr_ex attr = {
        .qp_type = IBV_QPT_DRIVER,
        .send_cq = queues->cq,
        .recv_cq = queues->cq,
        .srq = queues->shared->srq,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = queues->pd,
    };
    struct mlx5dv_qp_init_attr dc_attr = {
        .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
        .dc_init_attr = {.dc_type = MLX5DV_DCTYPE_DCT, .dct_access_key = queues->dc_key},
    };

    dc->target = mlx5dv_create_qp(queues->device->context, &attr, &dc_attr);
    const int error = dc->target == NULL ? errno : start_target(dc);
    if (error == EOPNOTSUPP) {
        return objrdma_fault(fault, UCS_ERR_UNSUPPORTED,
                             "the port has no DC targets; check its firmware and UCX_OBJRDMA_PATH");
    }
    return error == 0 ? UCS_OK : objrdma_fault_call(fault, "making a DC target", error);
}
