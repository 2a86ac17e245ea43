#include "md/gid.h"

#include <ucs/sys/math.h>

bool objrdma_gid_find(struct ibv_context *context, const objrdma_port_t *port,
                      const objrdma_ip_t *ip, objrdma_gid_match_t matches, uint8_t *index_p)
{
    const int count = ucs_min(port->attr.gid_tbl_len, UINT8_MAX + 1);
    bool found = false;

    for (int index = 0; index < count; ++index) {
        struct ibv_gid_entry entry;

        if (ibv_query_gid_ex(context, port->number, index, &entry, 0) != 0) {
            continue;
        }

        const objrdma_ip_t candidate = objrdma_ip_from_gid(entry.gid.raw);
        if (matches(&candidate, ip)) {
            *index_p = index;
            found = true;
            if (entry.gid_type == IBV_GID_TYPE_ROCE_V2) {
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
