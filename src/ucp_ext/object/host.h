/* "HOST:PORT" and socket addresses. */
#ifndef UCP_OBJRDMA_HOST_H
#define UCP_OBJRDMA_HOST_H

#include "api/base.h"

#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>

#define OBJRDMA_HOST_IP_MAX (INET6_ADDRSTRLEN + IF_NAMESIZE)

typedef struct {
    struct sockaddr_storage address;
    char ip[OBJRDMA_HOST_IP_MAX];
    char name[OBJRDMA_HOST_IP_MAX + sizeof("[]:65535")];
} objrdma_host_t;

/* A name with both kinds of address gives IPv4, so that clients and servers agree. So does [::1].
 */
ucs_status_t objrdma_host_resolve(const char *text, bool to_listen, objrdma_host_t *host);

/* The same for a plain socket, which takes addresses that UCX does not. */
ucs_status_t objrdma_host_look_up(const char *text, bool to_listen, objrdma_host_t *host);

void objrdma_host_init(objrdma_host_t *host, const struct sockaddr_storage *address);

/*
 * UCX's TCP transport takes no loopback or link-local IPv6 address. Given a connection from one,
 * or from a mapped IPv4 address, UCX 1.13 mixes the families and overruns its heap.
 */
bool objrdma_host_is_usable(const objrdma_host_t *host);

ucs_sock_addr_t objrdma_host_socket(const objrdma_host_t *host);

#endif
