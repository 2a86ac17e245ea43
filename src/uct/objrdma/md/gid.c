#include "md/gid.h"

#include <stdio.h>
#include <string.h>
#include <ucs/sys/math.h>

#if HAVE_DECL_IBV_QUERY_GID_EX

/* Fails for a hole in the table. */
static bool query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid,
                      bool *is_roce_v2_p)
{
    struct ibv_gid_entry entry;

    if (ibv_query_gid_ex(context, port, index, &entry, 0) != 0) {
        return false;
    }
    *gid = entry.gid;
    *is_roce_v2_p = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    return true;
}

#else

/* Before rdma-core 32, a hole reads as zeros, and only sysfs has the type. */
static bool query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid,
                      bool *is_roce_v2_p)
{
    static const uint8_t hole[sizeof(gid->raw)];
    char path[IBV_SYSFS_PATH_MAX + 64];
    char type[16];

    if (ibv_query_gid(context, port, index, gid) != 0 ||
        memcmp(gid->raw, hole, sizeof(hole)) == 0) {
        return false;
    }
    snprintf(path, sizeof(path), "%s/ports/%u/gid_attrs/types/%d", context->device->ibdev_path,
             port, index);

    FILE *file = fopen(path, "re");
    *is_roce_v2_p =
        file != NULL && fgets(type, sizeof(type), file) != NULL && strcmp(type, "RoCE v2\n") == 0;
    if (file != NULL) {
        fclose(file);
    }
    return true;
}

#endif

bool objrdma_gid_find(struct ibv_context *context, const objrdma_port_t *port,
                      const objrdma_ip_t *ip, objrdma_gid_match_t matches, uint8_t *index_p)
{
    const int count = ucs_min(port->attr.gid_tbl_len, UINT8_MAX + 1);
    bool found = false;

    for (int index = 0; index < count; ++index) {
        union ibv_gid gid;
        bool is_roce_v2;

        if (!query_gid(context, port->number, index, &gid, &is_roce_v2)) {
            continue;
        }

        const objrdma_ip_t candidate = objrdma_ip_from_gid(gid.raw);
        if (matches(&candidate, ip)) {
            *index_p = index;
            found = true;
            if (is_roce_v2) {
                break;
            }
        }
    }
    return found;
}

bool objrdma_gids_are_of_one_kind(const objrdma_ip_t *a, const objrdma_ip_t *b)
{
    return a->any.sa_family == b->any.sa_family &&
           objrdma_ip_is_link_local(a) == objrdma_ip_is_link_local(b) &&
           objrdma_ip_is_loopback(a) == objrdma_ip_is_loopback(b);
}
