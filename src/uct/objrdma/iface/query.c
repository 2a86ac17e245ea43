/* What an iface offers, and whom it can reach. */
#include "conn/batch.h"
#include "ext/ext.h"

#include <ucs/sys/math.h>

/* UCP picks its protocols by these. They are those of a ConnectX-class adapter, in seconds. */
#define OVERHEAD 70e-9
#define LATENCY  600e-9

enum {
    LEAST_SHORT = 64, /* made up by a copy where the device inlines less */
    MAX_AM_HEADER = 128,

    /* UCP splits longer transfers, so that completions keep showing that the peer is alive. */
    MAX_ZCOPY = 64 << 20
};

void objrdma_iface_set_limits(objrdma_iface_t *iface)
{
    const objrdma_queues_t *queues = &iface->queues;
    const size_t segment = queues->rx_layout.segment;
    const int max_sge_rd = queues->device->attr.max_sge_rd;
    objrdma_qp_caps_t caps = iface->cm.rc->caps;

    if (iface->cm.dc != NULL) {
        caps.max_inline = ucs_min(caps.max_inline, iface->cm.dc->caps.max_inline);
        caps.max_sge = ucs_min(caps.max_sge, iface->cm.dc->caps.max_sge);
        caps.has_atomics &= iface->cm.dc->caps.has_atomics;
    }

    iface->limits = (objrdma_limits_t){
        .always_inline = ucs_min((size_t)caps.max_inline, segment),
        .put_short = ucs_min((size_t)ucs_max(caps.max_inline, (unsigned)LEAST_SHORT), segment),
        .am = segment - sizeof(objrdma_frame_t),
        .am_header = MAX_AM_HEADER,
        .bundled = ucs_min((size_t)OBJRDMA_MAX_BUNDLED, segment / 4),
        .bcopy = segment,
        .zcopy = ucs_min(queues->port->attr.max_msg_sz, (uint32_t)MAX_ZCOPY),
        .iov = caps.max_sge,
        .get_iov = ucs_min(caps.max_sge, (unsigned)ucs_max(max_sge_rd, 1)),
        .has_atomics = caps.has_atomics,
    };
}

static void describe_operations(const objrdma_iface_t *iface, uct_iface_attr_t *attr)
{
    const objrdma_limits_t *limits = &iface->limits;
    const size_t mtu = (size_t)128 << iface->queues.port->attr.active_mtu;

    /*
     * A short message may fill a buffer. UCP 1.13 keeps a send short that it queued for TCP, even
     * when wireup then moves the endpoint here.
     */
    attr->cap.am.max_short = attr->cap.am.max_bcopy = attr->cap.am.max_zcopy = limits->am;
    attr->cap.am.max_hdr = limits->am_header;
    attr->cap.am.max_iov = limits->iov - 1;

    attr->cap.put.max_short = attr->cap.get.max_short = limits->put_short;
    attr->cap.put.max_bcopy = attr->cap.get.max_bcopy = limits->bcopy;
    attr->cap.put.max_zcopy = attr->cap.get.max_zcopy = limits->zcopy;
    attr->cap.put.max_iov = limits->iov;
    attr->cap.get.max_iov = limits->get_iov;

    attr->cap.am.opt_zcopy_align = attr->cap.put.opt_zcopy_align = attr->cap.get.opt_zcopy_align =
        1;
    attr->cap.am.align_mtu = attr->cap.put.align_mtu = attr->cap.get.align_mtu = mtu;

    if (limits->has_atomics) {
        attr->cap.flags |= UCT_IFACE_FLAG_ATOMIC_DEVICE;
        attr->cap.atomic64.op_flags = UCS_BIT(UCT_ATOMIC_OP_ADD);
        attr->cap.atomic64.fop_flags = UCS_BIT(UCT_ATOMIC_OP_ADD) | UCS_BIT(UCT_ATOMIC_OP_CSWAP);
    }
}

ucs_status_t objrdma_iface_query(uct_iface_h tl_iface, uct_iface_attr_t *attr)
{
    objrdma_iface_t *iface = objrdma_iface_of(tl_iface);

    uct_base_iface_query(&iface->super, attr);
    attr->cap.flags =
        UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY |
        (iface->has_am_zcopy ? UCT_IFACE_FLAG_AM_ZCOPY : 0) | UCT_IFACE_FLAG_PUT_SHORT |
        UCT_IFACE_FLAG_PUT_BCOPY | UCT_IFACE_FLAG_PUT_ZCOPY | UCT_IFACE_FLAG_GET_SHORT |
        UCT_IFACE_FLAG_GET_BCOPY | UCT_IFACE_FLAG_GET_ZCOPY | UCT_IFACE_FLAG_PENDING |
        UCT_IFACE_FLAG_CONNECT_TO_IFACE | UCT_IFACE_FLAG_CB_SYNC |
        UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE | UCT_IFACE_FLAG_EP_CHECK | OBJRDMA_ABI_IFACE_FLAGS;
    attr->cap.event_flags =
        UCT_IFACE_FLAG_EVENT_SEND_COMP | UCT_IFACE_FLAG_EVENT_RECV | UCT_IFACE_FLAG_EVENT_FD;
    describe_operations(iface, attr);

    /* Old UCP sends a wireup message, which no exporter takes, to a peer that lacks any atomic. */
    if (iface->cm.address.kind == OBJRDMA_ADDRESS_IMPORT) {
        attr->cap.flags |= UCT_IFACE_FLAG_ATOMIC_DEVICE;
        attr->cap.atomic32.op_flags = attr->cap.atomic32.fop_flags = attr->cap.atomic64.op_flags =
            attr->cap.atomic64.fop_flags = UCS_MASK(UCT_ATOMIC_OP_LAST);
    }

    /* No device address: a UCP server would replace it with its connection manager's. */
    attr->iface_addr_len = objrdma_address_size(&iface->cm.address);
    attr->overhead = OVERHEAD;
    attr->latency.c = LATENCY;
    attr->bandwidth.shared = objrdma_port_bandwidth(iface->queues.port);
    return UCS_OK;
}

ucs_status_t objrdma_iface_get_address(uct_iface_h tl_iface, uct_iface_addr_t *address)
{
    objrdma_address_pack(&objrdma_iface_of(tl_iface)->cm.address, address);
    return UCS_OK;
}

/* Leaves imports to the other ports. Peers are not refused so, as UCP must keep their lanes. */
static ucs_status_t check_fit_for_imports(const objrdma_iface_t *iface, objrdma_fault_t *fault)
{
    objrdma_import_t *import = objrdma_intent.import;

    if (import == NULL || import->iface != NULL ||
        !objrdma_cm_device_fault((objrdma_cm_t *)&iface->cm, fault)) {
        return UCS_OK;
    }
    import->fault = *fault;
    return fault->status;
}

ucs_status_t objrdma_iface_check_reach(const objrdma_iface_t *iface, const uct_iface_addr_t *bytes,
                                       objrdma_address_t *address, objrdma_fault_t *fault)
{
    OBJRDMA_TRY(objrdma_address_unpack(bytes, address, fault));
    if (address->kind == OBJRDMA_ADDRESS_IMPORT) {
        OBJRDMA_TRY(check_fit_for_imports(iface, fault));
        return objrdma_import_check_reach(iface, address, fault);
    }
    if (address->kind != OBJRDMA_ADDRESS_IFACE) {
        return objrdma_fault(fault, UCS_ERR_UNREACHABLE,
                             "%s is no interface's address; check that both hosts run the same "
                             "objrdma",
                             objrdma_ip_text(&address->listener).text);
    }
    return objrdma_port_check_reach(iface->queues.port, address, fault);
}
