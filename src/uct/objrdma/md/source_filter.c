#include "md/source_filter.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", \t\r\n"

static bool parse_prefix(const char *text, objrdma_source_rule_t *rule)
{
    char *end;
    const unsigned long bits = strtoul(text, &end, 10);

    if (!isdigit((unsigned char)*text) || *end != '\0' || bits > rule->prefix_bits) {
        return false;
    }
    rule->prefix_bits = bits;
    return true;
}

static bool parse_rule(char *text, objrdma_source_rule_t *rule)
{
    char *prefix = strchr(text, '/');

    if (prefix != NULL) {
        *prefix++ = '\0';
    }

    const size_t length = strlen(text);
    if (length > 2 && text[0] == '[' && text[length - 1] == ']') {
        text[length - 1] = '\0';
        ++text;
    }

    *rule = (objrdma_source_rule_t){0};
    if (objrdma_ip_parse(text, &rule->subnet)) {
        rule->prefix_bits = 8 * objrdma_ip_size(&rule->subnet);
        return prefix == NULL || parse_prefix(prefix, rule);
    }

    /* A name may be missing on this host, but what looks like an address must be one. */
    if (prefix != NULL || length >= sizeof(rule->interface) || strchr(text, ':') != NULL ||
        strspn(text, "0123456789.") == length) {
        return false;
    }
    memcpy(rule->interface, text, strlen(text));
    return true;
}

/* IPv4 first, because only its addresses fit UCP's client/server mode over rdmacm. */
static void set_auto(objrdma_source_filter_t *filter)
{
    *filter = (objrdma_source_filter_t){.count = 2, .is_auto = true};
    filter->rules[0].subnet.any.sa_family = AF_INET;
    filter->rules[1].subnet.any.sa_family = AF_INET6;
}

ucs_status_t objrdma_source_filter_parse(const char *text, objrdma_source_filter_t *filter,
                                         objrdma_fault_t *fault)
{
    *filter = (objrdma_source_filter_t){0};

    for (text += strspn(text, SEPARATORS); *text != '\0'; text += strspn(text, SEPARATORS)) {
        const int length = (int)strcspn(text, SEPARATORS);
        char entry[INET6_ADDRSTRLEN + sizeof("[]/128")];

        if (filter->count == OBJRDMA_MAX_SOURCE_RULES) {
            return objrdma_fault(fault, UCS_ERR_INVALID_PARAM,
                                 "UCX_OBJRDMA_SOURCE_ADDRESS has more than %d entries; check "
                                 "whether a subnet covers them",
                                 OBJRDMA_MAX_SOURCE_RULES);
        }
        if (snprintf(entry, sizeof(entry), "%.*s", length, text) >= (int)sizeof(entry) ||
            !parse_rule(entry, &filter->rules[filter->count++])) {
            return objrdma_fault(fault, UCS_ERR_INVALID_PARAM,
                                 "UCX_OBJRDMA_SOURCE_ADDRESS: '%.*s' is no IP address, subnet or "
                                 "interface name; check it against 'ip address'",
                                 length, text);
        }
        text += length;
    }

    if (filter->count == 0 ||
        (filter->count == 1 && strcasecmp(filter->rules[0].interface, "auto") == 0)) {
        set_auto(filter);
    }
    return UCS_OK;
}

bool objrdma_source_rule_is_address(const objrdma_source_rule_t *rule)
{
    return rule->interface[0] == '\0' && rule->prefix_bits == 8 * objrdma_ip_size(&rule->subnet);
}

bool objrdma_source_rule_matches(const objrdma_source_rule_t *rule, const char *interface,
                                 const objrdma_ip_t *ip)
{
    /* Every port that is up has a link-local address, even one that leads nowhere. */
    if (objrdma_ip_is_link_local(ip) && !objrdma_ip_is_link_local(&rule->subnet)) {
        return false;
    }
    return rule->interface[0] != '\0' ? strcmp(rule->interface, interface) == 0
                                      : objrdma_ip_in_subnet(ip, &rule->subnet, rule->prefix_bits);
}
