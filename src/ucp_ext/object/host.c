#include "object/host.h"

#include "object/outcome.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ucs_sock_addr_t objrdma_host_socket(const objrdma_host_t *host)
{
    const bool is_v6 = host->address.ss_family == AF_INET6;

    return (ucs_sock_addr_t){(const struct sockaddr *)&host->address,
                             is_v6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in)};
}

void objrdma_host_init(objrdma_host_t *host, const struct sockaddr_storage *address)
{
    char port[sizeof("65535")] = "0";
    ucs_sock_addr_t socket;

    host->address = *address;
    socket = objrdma_host_socket(host);
    if (getnameinfo(socket.addr, socket.addrlen, host->ip, sizeof(host->ip), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        snprintf(host->ip, sizeof(host->ip), "unknown");
    }
    snprintf(host->name, sizeof(host->name), (address->ss_family == AF_INET6) ? "[%s]:%s" : "%s:%s",
             host->ip, port);
}

bool objrdma_host_is_usable(const objrdma_host_t *host)
{
    const struct in6_addr *ip = &((const struct sockaddr_in6 *)&host->address)->sin6_addr;

    return (host->address.ss_family != AF_INET6) ||
           !(IN6_IS_ADDR_LOOPBACK(ip) || IN6_IS_ADDR_LINKLOCAL(ip) || IN6_IS_ADDR_V4MAPPED(ip));
}

static bool is_port(const char *text, bool may_be_zero)
{
    const size_t digits = strspn(text, "0123456789");
    const unsigned long port = strtoul(text, NULL, 10);

    return (digits > 0) && (text[digits] == '\0') && (port <= UINT16_MAX) &&
           (may_be_zero || (port > 0));
}

/* Returns what is wrong, or NULL. */
static const char *split(const char *text, bool to_listen, char *name, const char **port_p)
{
    const char *colon = strrchr(text, ':');
    size_t length;

    if ((colon == NULL) || (strchr(colon, ']') != NULL)) {
        return "it has no port; write HOST:PORT";
    }
    length = colon - text;
    if ((length >= 2) && (text[0] == '[') && (colon[-1] == ']')) {
        ++text;
        length -= 2;
    } else if (memchr(text, ':', length) != NULL) {
        return "an IPv6 address needs brackets; write [ADDRESS]:PORT";
    }
    if ((length == 0) || (length >= NI_MAXHOST)) {
        return "the host is missing or too long; write HOST:PORT";
    }
    if (!is_port(colon + 1, to_listen)) {
        return to_listen ? "the port is not a number from 0 to 65535"
                         : "the port is not a number from 1 to 65535";
    }
    snprintf(name, NI_MAXHOST, "%.*s", (int)length, text);
    *port_p = colon + 1;
    return NULL;
}

static ucs_status_t refuse(const char *text, const char *why)
{
    objrdma_set_escaped_error("cannot use the address '%.200s': %s", text, why);
    return UCS_ERR_INVALID_ADDR;
}

ucs_status_t objrdma_host_look_up(const char *text, bool to_listen, objrdma_host_t *host)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct sockaddr_storage address = {0};
    struct addrinfo *found;
    char name[NI_MAXHOST];
    const char *port, *why;
    int error;

    text = (text != NULL) ? text : "";
    why = split(text, to_listen, name, &port);
    if (why != NULL) {
        return refuse(text, why);
    }
    error = getaddrinfo(name, port, &hints, &found);
    if (error != 0) {
        return refuse(text, gai_strerror(error));
    }
    for (struct addrinfo *next = found; next != NULL; next = next->ai_next) {
        if ((next == found) || ((next->ai_family == AF_INET) && (address.ss_family != AF_INET))) {
            memcpy(&address, next->ai_addr, next->ai_addrlen);
        }
    }
    freeaddrinfo(found);
    objrdma_host_init(host, &address);
    return UCS_OK;
}

/* UCX takes neither "::1" nor "::ffff:A.B.C.D", but each names a host that has an IPv4 address. */
static void prefer_ipv4(objrdma_host_t *host)
{
    const struct sockaddr_in6 *given = (const struct sockaddr_in6 *)&host->address;
    struct sockaddr_storage address = {.ss_family = AF_INET};
    struct sockaddr_in *v4 = (struct sockaddr_in *)&address;

    if (host->address.ss_family != AF_INET6) {
        return;
    }
    if (IN6_IS_ADDR_LOOPBACK(&given->sin6_addr)) {
        v4->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    } else if (IN6_IS_ADDR_V4MAPPED(&given->sin6_addr)) {
        v4->sin_addr.s_addr = given->sin6_addr.s6_addr32[3];
    } else {
        return;
    }
    v4->sin_port = given->sin6_port;
    objrdma_host_init(host, &address);
}

ucs_status_t objrdma_host_resolve(const char *text, bool to_listen, objrdma_host_t *host)
{
    const ucs_status_t status = objrdma_host_look_up(text, to_listen, host);

    if (status != UCS_OK) {
        return status;
    }
    prefer_ipv4(host);
    if (!objrdma_host_is_usable(host) || (!to_listen && (strcmp(host->ip, "::") == 0))) {
        return refuse(text, "over IPv6, UCX needs a global or unique local address; for this host, "
                            "use 127.0.0.1");
    }
    return UCS_OK;
}
