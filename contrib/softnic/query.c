/* SPDX-License-Identifier: BSD-3-Clause */

/* What a device says about itself and its port. */
#include "address.h"
#include "device.h"

#include <stdio.h>
#include <string.h>

#undef ibv_query_port

enum {
    DEFAULT_PKEY = 0xffff,
    WIDTH_4X = 2,
    SPEED_EDR = 32,
    PHYSICAL_DISABLED = 3,
    PHYSICAL_LINK_UP = 5,
};

/* Exported, but declared only in rdma-core's private or newer headers. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned index, int *type);
int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed);

/* The caller's structure may be of an older or a newer rdma-core than ours. */
static void copy_sized(void *to, size_t to_size, const void *from, size_t from_size)
{
    memset(to, 0, to_size);
    memcpy(to, from, sn_min(to_size, from_size));
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    SN_LOCK_SCOPE();
    const sn_profile_t *profile = sn_settings.profile;
    int error = sn_context_call(context, "ibv_query_device", 0);

    if (error) {
        return sn_verbs_result(error);
    }
    *device_attr = (struct ibv_device_attr){
        .fw_ver = "0.0.0",
        .node_guid = ibv_get_device_guid(context->device),
        .sys_image_guid = ibv_get_device_guid(context->device),
        .max_mr_size = UINT64_MAX,
        .page_size_cap = ~UINT64_C(0xfff),
        .vendor_id = profile->vendor_id,
        .vendor_part_id = profile->part_id,
        .max_qp = SN_MAX_OBJECTS - 1,
        .max_qp_wr = SN_MAX_WR,
        .device_cap_flags = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
                            (profile->iwarp ? 0 : IBV_DEVICE_RC_RNR_NAK_GEN),
        .max_sge = (int)profile->max_sge,
        .max_sge_rd = (int)profile->max_read_sge,
        .max_cq = SN_MAX_OBJECTS - 1,
        .max_cqe = (int)profile->max_cqe,
        .max_mr = SN_MAX_REGIONS - 1,
        .max_pd = INT32_MAX,
        .max_qp_rd_atom = SN_MAX_READS,
        .max_res_rd_atom = SN_MAX_READS * SN_MAX_OBJECTS,
        .max_qp_init_rd_atom = SN_MAX_READS,
        .atomic_cap = sn_has_atomics() ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE,
        .max_ah = profile->iwarp ? 0 : INT32_MAX,
        .max_srq = sn_has_srq() ? SN_MAX_OBJECTS - 1 : 0,
        .max_srq_wr = sn_has_srq() ? SN_MAX_WR - 1 : 0,
        .max_srq_sge = sn_has_srq() ? (int)profile->max_sge : 0,
        .max_pkeys = !profile->iwarp,
        .local_ca_ack_delay = SN_ACK_DELAY,
        .phys_port_cnt = 1,
    };
    return 0;
}

static int query_device_ex(struct ibv_context *context,
                           const struct ibv_query_device_ex_input *input,
                           struct ibv_device_attr_ex *attr, size_t attr_size)
{
    struct ibv_device_attr_ex ours = {.phys_port_cnt_ex = 1};
    int error = ibv_query_device(context, &ours.orig_attr);

    (void)input;
    ours.device_cap_flags_ex = ours.orig_attr.device_cap_flags;
    copy_sized(attr, attr_size, &ours, sizeof(ours));
    return error;
}

static int port_call(struct ibv_context *context, const char *name, uint32_t port_num)
{
    return sn_verbs_result(port_num == SN_PORT ? sn_context_call(context, name, 0) : EINVAL);
}

static uint32_t gid_table_length(void)
{
    return sn_is_iwarp() ? 1 : SN_MAX_GIDS;
}

static int query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr,
                      size_t attr_size)
{
    SN_LOCK_SCOPE();
    int error = port_call(context, "ibv_query_port", port_num);

    if (error) {
        return error;
    }
    int device = sn_context(context)->device;
    const sn_port_t *port = &sn_self.process->ports[device];
    bool roce = sn_self.process->link == SN_LINK_ROCE;
    struct ibv_port_attr ours = {
        .state = port->down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = port->mtu,
        .gid_tbl_len = (int)gid_table_length(),
        .port_cap_flags = IBV_PORT_CM_SUP | (roce ? IBV_PORT_IP_BASED_GIDS : 0),
        .max_msg_sz = sn_settings.profile->max_message,
        .pkey_tbl_len = !sn_is_iwarp(),
        .lid = sn_is_infiniband() ? sn_device_lid(device) : 0,
        .sm_lid = sn_is_infiniband(),
        .max_vl_num = 1,
        .active_width = WIDTH_4X,
        .active_speed = SPEED_EDR,
        .phys_state = port->down ? PHYSICAL_DISABLED : PHYSICAL_LINK_UP,
        .link_layer = sn_is_infiniband() ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET,
        .flags = roce ? IBV_QPF_GRH_REQUIRED : 0,
    };
    copy_sized(attr, attr_size, &ours, sizeof(ours));
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr)
{
    return query_port(context, port_num, (struct ibv_port_attr *)port_attr,
                      offsetof(struct ibv_port_attr, flags));
}

int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed)
{
    SN_LOCK_SCOPE();

    *port_speed = 1000; /* four EDR lanes, in units of 100 Mb/s */
    return port_call(context, "ibv_query_port", port_num);
}

void sn_query_ops_fill(struct verbs_context *verbs)
{
    verbs->query_port = query_port;
    verbs->query_device_ex = query_device_ex;
}

static int read_gid(struct ibv_context *context, uint32_t index, struct ibv_gid_entry *entry,
                    size_t entry_size)
{
    const sn_gid_t *gid = sn_gid_at(sn_context(context)->device, index);

    if (!gid) {
        return index < gid_table_length() ? ENODATA : EINVAL;
    }
    struct ibv_gid_entry ours = {gid->gid, index, SN_PORT, gid->type,
                                 sn_is_infiniband() ? 0 : gid->ifindex};
    copy_sized(entry, entry_size, &ours, sizeof(ours));
    return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    SN_LOCK_SCOPE();
    int error = flags ? EINVAL : port_call(context, "ibv_query_gid", port_num);

    return sn_verbs_result(error ? error : read_gid(context, gid_index, entry, entry_size));
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                             size_t max_entries, uint32_t flags, size_t entry_size)
{
    SN_LOCK_SCOPE();
    int error = flags ? EINVAL : port_call(context, "ibv_query_gid", SN_PORT);
    size_t count = 0;

    for (uint32_t index = 0; !error && index < gid_table_length(); index++) {
        if (sn_gid_at(sn_context(context)->device, index)) {
            error = count == max_entries
                        ? EINVAL
                        : read_gid(context, index, (void *)((char *)entries + count++ * entry_size),
                                   entry_size);
        }
    }
    return error ? -error : (ssize_t)count;
}

/* The older calls show an empty slot as zeros. */
static int query_slot(struct ibv_context *context, uint8_t port_num, uint32_t index,
                      struct ibv_gid_entry *entry)
{
    *entry = (struct ibv_gid_entry){0};
    int error = ibv_query_gid_ex(context, port_num, index, entry, 0);
    return sn_posix_result(error == ENODATA ? 0 : error);
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
    struct ibv_gid_entry entry;
    int result = query_slot(context, port_num, index, &entry);

    *gid = entry.gid;
    return result;
}

int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned index, int *type)
{
    struct ibv_gid_entry entry;
    int result = query_slot(context, port_num, index, &entry);

    *type = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    return result;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    (void)context;
    *pkey = htobe16(DEFAULT_PKEY);
    return sn_posix_result(port_num == SN_PORT && index == 0 && !sn_is_iwarp() ? 0 : EINVAL);
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
    __be16 only;

    return ibv_query_pkey(context, port_num, 0, &only) == 0 && only == pkey ? 0 : -1;
}
