#include "object/server/networks.h"

#include "base/error.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", \t"

static bool read_network(char *text, objrdma_network_t *network)
{
    char *slash = strchr(text, '/');
    unsigned long bits = 128, skipped = 0;

    if (slash != NULL) {
        *slash++ = '\0';
    }
    *network = (objrdma_network_t){.address = {[10] = 0xff, 0xff}};
    if (inet_pton(AF_INET, text, &network->address[12]) == 1) {
        skipped = 96;
    } else if (inet_pton(AF_INET6, text, network->address) != 1) {
        return false;
    }
    if (slash != NULL) {
        const size_t digits = strspn(slash, "0123456789");

        if ((digits == 0) || (digits > 3) || (slash[digits] != '\0')) {
            return false;
        }
        bits = skipped + strtoul(slash, NULL, 10);
    }
    network->bits = bits;
    return bits <= 128;
}

ucs_status_t objrdma_networks_parse(const char *text, objrdma_networks_t *networks)
{
    networks->count = 0;
    if (text == NULL) {
        return UCS_OK;
    }
    for (text += strspn(text, SEPARATORS); *text != '\0'; text += strspn(text, SEPARATORS)) {
        const size_t length = strcspn(text, SEPARATORS);
        char word[INET6_ADDRSTRLEN + sizeof("/128")];

        if (networks->count == OBJRDMA_NETWORKS_MAX) {
            return objrdma_error(UCS_ERR_INVALID_PARAM, "there are more than %d networks to dial",
                                 OBJRDMA_NETWORKS_MAX);
        }
        const int kept = (int)((length < sizeof(word)) ? length : sizeof(word) - 1);
        snprintf(word, sizeof(word), "%.*s", kept, text);
        if ((length >= sizeof(word)) ||
            !read_network(word, &networks->networks[networks->count++])) {
            return objrdma_error(UCS_ERR_INVALID_PARAM,
                                 "'%.*s' is not a network such as 10.1.0.0/16 or fd00::/8", kept,
                                 text);
        }
        text += length;
    }
    /* A variable that was not set must not lift the limit. */
    return (networks->count > 0)
               ? UCS_OK
               : objrdma_error(UCS_ERR_INVALID_PARAM, "the list of networks to dial is empty");
}

static bool contains(const objrdma_network_t *network, const uint8_t *host)
{
    const unsigned whole = network->bits / 8, rest = network->bits % 8;

    return (memcmp(network->address, host, whole) == 0) &&
           ((rest == 0) || (((network->address[whole] ^ host[whole]) >> (8 - rest)) == 0));
}

bool objrdma_networks_allow(const objrdma_networks_t *networks, const uint8_t *host)
{
    for (unsigned i = 0; (host != NULL) && (i < networks->count); ++i) {
        if (contains(&networks->networks[i], host)) {
            return true;
        }
    }
    return networks->count == 0;
}
