#include "base/ip.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

static bool is_ipv6(const objrdma_ip_t *ip)
{
    return ip->any.sa_family == AF_INET6;
}

bool objrdma_ip_from_sockaddr(const struct sockaddr *address, objrdma_ip_t *ip)
{
    if (address == NULL || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) {
        return false;
    }
    memset(ip, 0, sizeof(*ip));
    memcpy(ip, address, address->sa_family == AF_INET ? sizeof(ip->v4) : sizeof(ip->v6));
    return true;
}

objrdma_ip_t objrdma_ip_from_bytes(bool is_v6, const void *bytes)
{
    objrdma_ip_t ip;

    memset(&ip, 0, sizeof(ip));
    if (is_v6) {
        ip.v6.sin6_family = AF_INET6;
        memcpy(&ip.v6.sin6_addr, bytes, sizeof(ip.v6.sin6_addr));
    } else {
        ip.v4.sin_family = AF_INET;
        memcpy(&ip.v4.sin_addr, bytes, sizeof(ip.v4.sin_addr));
    }
    return ip;
}

static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

objrdma_ip_t objrdma_ip_from_gid(const uint8_t gid[16])
{
    const bool is_mapped = memcmp(gid, mapped_prefix, sizeof(mapped_prefix)) == 0;

    return objrdma_ip_from_bytes(!is_mapped, is_mapped ? gid + sizeof(mapped_prefix) : gid);
}

void objrdma_ip_to_gid(const objrdma_ip_t *ip, uint8_t gid[16])
{
    const size_t size = objrdma_ip_size(ip);

    memcpy(gid, mapped_prefix, sizeof(mapped_prefix));
    memcpy(gid + sizeof(struct in6_addr) - size, objrdma_ip_bytes(ip), size);
}

bool objrdma_ip_parse(const char *text, objrdma_ip_t *ip)
{
    const bool is_v6 = strchr(text, ':') != NULL;
    struct in6_addr bytes;

    if (inet_pton(is_v6 ? AF_INET6 : AF_INET, text, &bytes) != 1) {
        return false;
    }
    *ip = objrdma_ip_from_bytes(is_v6, &bytes);
    return true;
}

const uint8_t *objrdma_ip_bytes(const objrdma_ip_t *ip)
{
    return is_ipv6(ip) ? ip->v6.sin6_addr.s6_addr : (const uint8_t *)&ip->v4.sin_addr;
}

size_t objrdma_ip_size(const objrdma_ip_t *ip)
{
    return is_ipv6(ip) ? sizeof(ip->v6.sin6_addr) : sizeof(ip->v4.sin_addr);
}

uint16_t objrdma_ip_port(const objrdma_ip_t *ip)
{
    return ntohs(is_ipv6(ip) ? ip->v6.sin6_port : ip->v4.sin_port);
}

void objrdma_ip_set_port(objrdma_ip_t *ip, uint16_t port)
{
    *(is_ipv6(ip) ? &ip->v6.sin6_port : &ip->v4.sin_port) = htons(port);
}

bool objrdma_ip_in_subnet(const objrdma_ip_t *ip, const objrdma_ip_t *subnet, unsigned prefix_bits)
{
    const uint8_t *a = objrdma_ip_bytes(ip);
    const uint8_t *b = objrdma_ip_bytes(subnet);
    const unsigned whole = prefix_bits / 8;
    const unsigned rest = prefix_bits % 8;

    return ip->any.sa_family == subnet->any.sa_family && memcmp(a, b, whole) == 0 &&
           (rest == 0 || (a[whole] ^ b[whole]) >> (8 - rest) == 0);
}

bool objrdma_ip_same_host(const objrdma_ip_t *a, const objrdma_ip_t *b)
{
    return objrdma_ip_in_subnet(a, b, 8 * objrdma_ip_size(b));
}

bool objrdma_ip_is_loopback(const objrdma_ip_t *ip)
{
    return is_ipv6(ip) ? IN6_IS_ADDR_LOOPBACK(&ip->v6.sin6_addr)
                       : objrdma_ip_bytes(ip)[0] == IN_LOOPBACKNET;
}

bool objrdma_ip_is_link_local(const objrdma_ip_t *ip)
{
    return is_ipv6(ip) && IN6_IS_ADDR_LINKLOCAL(&ip->v6.sin6_addr);
}

objrdma_ip_text_t objrdma_ip_text(const objrdma_ip_t *ip)
{
    const unsigned port = objrdma_ip_port(ip);
    char host[INET6_ADDRSTRLEN] = "?";
    objrdma_ip_text_t result;

    inet_ntop(ip->any.sa_family, objrdma_ip_bytes(ip), host, sizeof(host));
    if (port == 0) {
        snprintf(result.text, sizeof(result.text), "%s", host);
    } else if (is_ipv6(ip)) {
        snprintf(result.text, sizeof(result.text), "[%s]:%u", host, port);
    } else {
        snprintf(result.text, sizeof(result.text), "%s:%u", host, port);
    }
    return result;
}
