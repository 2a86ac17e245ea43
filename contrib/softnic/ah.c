/* SPDX-License-Identifier: BSD-3-Clause */

/* Address handles. */
#include "address.h"
#include "region.h"

#include <netinet/ip.h>
#include <stdlib.h>
#include <string.h>

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    SN_LOCK_SCOPE();
    sn_path_t path;
    int error = sn_is_iwarp() ? EOPNOTSUPP : sn_context_call(pd->context, "ibv_create_ah", 0);

    if (error || (error = sn_path_resolve(sn_context(pd->context)->device, attr, &path)) != 0) {
        return sn_fail_null(error);
    }
    sn_ah_t *ah = malloc(sizeof(*ah));
    if (!ah) {
        return NULL;
    }
    *ah = (sn_ah_t){.ah = {.context = pd->context, .pd = pd}, .path = path};
    sn_pd(pd)->users++;
    sn_gauge_add(&sn_counters.ahs, 1);
    return &ah->ah;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    SN_LOCK_SCOPE();

    if (!sn_is_inherited(ah->context)) {
        sn_pd(ah->pd)->users--;
        sn_gauge_add(&sn_counters.ahs, -1);
        free(SN_CONTAINER(ah, sn_ah_t, ah));
    }
    return 0;
}

/* Over IPv4, RoCE v2 puts the IP header in the last half of the GRH's place. */
static enum ibv_gid_type read_grh(const struct ibv_grh *grh, union ibv_gid *source,
                                  union ibv_gid *destination)
{
    struct iphdr ip;

    if (be32toh(grh->version_tclass_flow) >> 28 == 6) {
        *source = grh->sgid;
        *destination = grh->dgid;
        return sn_is_infiniband()             ? IBV_GID_TYPE_IB
               : grh->next_hdr == IPPROTO_UDP ? IBV_GID_TYPE_ROCE_V2
                                              : IBV_GID_TYPE_ROCE_V1;
    }
    memcpy(&ip, (const char *)(grh + 1) - sizeof(ip), sizeof(ip));
    *source = sn_address_of(&(sn_sockaddr_t){.v4 = {AF_INET, 0, {ip.saddr}, {0}}});
    *destination = sn_address_of(&(sn_sockaddr_t){.v4 = {AF_INET, 0, {ip.daddr}, {0}}});
    return IBV_GID_TYPE_ROCE_V2;
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc,
                        struct ibv_grh *grh, struct ibv_ah_attr *ah_attr)
{
    SN_LOCK_SCOPE();
    union ibv_gid ours;

    *ah_attr = (struct ibv_ah_attr){.dlid = wc->slid, .sl = wc->sl, .port_num = port_num};
    if (!(wc->wc_flags & IBV_WC_GRH)) {
        return 0;
    }
    if (sn_is_inherited(context)) {
        return sn_posix_result(EIO);
    }
    enum ibv_gid_type type = read_grh(grh, &ah_attr->grh.dgid, &ours);
    int index = sn_gid_find(&sn_self.process->ports[sn_context(context)->device], &ours, type);
    ah_attr->is_global = 1;
    ah_attr->grh.hop_limit = UINT8_MAX;
    ah_attr->grh.sgid_index = index;
    return sn_posix_result(index < 0 ? ENOENT : 0);
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
                                     uint8_t port_num)
{
    struct ibv_ah_attr attr;

    return ibv_init_ah_from_wc(pd->context, port_num, wc, grh, &attr) == 0
               ? ibv_create_ah(pd, &attr)
               : NULL;
}
