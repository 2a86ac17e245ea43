/* The networks that a server may dial. */
#ifndef UCP_OBJRDMA_NETWORKS_H
#define UCP_OBJRDMA_NETWORKS_H

#include "api/base.h"

#include <stdbool.h>

#define OBJRDMA_NETWORKS_MAX 64

typedef struct {
    uint8_t address[16]; /* IPv4 is mapped into it */
    unsigned bits;
} objrdma_network_t;

/* With none, every address is allowed. */
typedef struct {
    objrdma_network_t networks[OBJRDMA_NETWORKS_MAX];
    unsigned count;
} objrdma_networks_t;

/* Reads such as "10.1.0.0/16, fd00::/8, 192.0.2.7". NULL allows all. */
ucs_status_t objrdma_networks_parse(const char *text, objrdma_networks_t *networks);

/* `host` is a GID or an IPv6 address. NULL stands for a peer that has only a LID. */
bool objrdma_networks_allow(const objrdma_networks_t *networks, const uint8_t *host);

#endif
