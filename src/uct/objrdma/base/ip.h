/* IPv4 and IPv6 socket addresses. */
#ifndef OBJRDMA_IP_H
#define OBJRDMA_IP_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} objrdma_ip_t;

typedef struct {
    char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
} objrdma_ip_text_t;

/* Returns false for another family. */
bool objrdma_ip_from_sockaddr(const struct sockaddr *address, objrdma_ip_t *ip);
bool objrdma_ip_parse(const char *text, objrdma_ip_t *ip);
objrdma_ip_t objrdma_ip_from_bytes(bool is_v6, const void *bytes);

/* In a GID, as in a token, IPv4 is mapped into IPv6. */
objrdma_ip_t objrdma_ip_from_gid(const uint8_t gid[16]);
void objrdma_ip_to_gid(const objrdma_ip_t *ip, uint8_t gid[16]);

/* The address alone, in network order. */
const uint8_t *objrdma_ip_bytes(const objrdma_ip_t *ip);
size_t objrdma_ip_size(const objrdma_ip_t *ip);

uint16_t objrdma_ip_port(const objrdma_ip_t *ip);
void objrdma_ip_set_port(objrdma_ip_t *ip, uint16_t port);

bool objrdma_ip_in_subnet(const objrdma_ip_t *ip, const objrdma_ip_t *subnet, unsigned prefix_bits);
bool objrdma_ip_same_host(const objrdma_ip_t *a, const objrdma_ip_t *b);
bool objrdma_ip_is_loopback(const objrdma_ip_t *ip);
bool objrdma_ip_is_link_local(const objrdma_ip_t *ip);

/* With the port, unless that is 0. */
objrdma_ip_text_t objrdma_ip_text(const objrdma_ip_t *ip);

#endif
