#include "base/route.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    struct nlmsghdr header;
    struct rtmsg route;
    char attributes[3 * RTA_SPACE(sizeof(struct in6_addr))];
} route_request_t;

typedef struct {
    struct nlmsghdr header;
    int32_t error; /* in a message of type NLMSG_ERROR; the rest of the reply is not needed */
} route_reply_t;

static void add_attribute(route_request_t *request, uint16_t type, const void *value, size_t size)
{
    const struct rtattr attribute = {.rta_len = RTA_LENGTH(size), .rta_type = type};
    char *end = (char *)request + request->header.nlmsg_len;

    memcpy(end, &attribute, sizeof(attribute));
    memcpy(end + RTA_LENGTH(0), value, size);
    request->header.nlmsg_len += RTA_SPACE(size);
}

/* Returns the look-up's errno value, or 0. */
static int ask_kernel(const route_request_t *request)
{
    route_reply_t reply;
    int error = 0;

    const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0) {
        return 0;
    }

    /* The kernel answers inside send, so the reply is there at once. */
    if (send(fd, request, request->header.nlmsg_len, 0) > 0 &&
        recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply) &&
        reply.header.nlmsg_type == NLMSG_ERROR) {
        error = -reply.error;
    }
    close(fd);
    return error;
}

bool objrdma_route_exists(const objrdma_ip_t *source, unsigned ifindex, const objrdma_ip_t *target)
{
    const size_t size = objrdma_ip_size(source);
    const uint32_t interface = ifindex;

    if (source->any.sa_family != target->any.sa_family ||
        objrdma_ip_is_loopback(source) != objrdma_ip_is_loopback(target) ||
        objrdma_ip_is_link_local(source) != objrdma_ip_is_link_local(target)) {
        return false;
    }
    if (objrdma_ip_same_host(source, target)) {
        return true;
    }

    /* Without FIB_MATCH, IPv4 assumes that any target is on the link of a given interface. */
    route_request_t request = {
        .header = {.nlmsg_len = NLMSG_LENGTH(sizeof(struct rtmsg)),
                   .nlmsg_type = RTM_GETROUTE,
                   .nlmsg_flags = NLM_F_REQUEST},
        .route = {.rtm_family = source->any.sa_family,
                  .rtm_dst_len = 8 * size,
                  .rtm_src_len = 8 * size,
                  .rtm_flags = RTM_F_FIB_MATCH},
    };
    add_attribute(&request, RTA_DST, objrdma_ip_bytes(target), size);
    add_attribute(&request, RTA_SRC, objrdma_ip_bytes(source), size);
    add_attribute(&request, RTA_OIF, &interface, sizeof(interface));

    const int error = ask_kernel(&request);
    return error != EHOSTUNREACH && error != ENETUNREACH;
}
