/* UCX_OBJRDMA_SOURCE_ADDRESS: which of the host's IP addresses the ports may use. */
#ifndef OBJRDMA_SOURCE_FILTER_H
#define OBJRDMA_SOURCE_FILTER_H

#include "base/fault.h"
#include "base/ip.h"

#include <net/if.h>

#define OBJRDMA_MAX_SOURCE_RULES 32

/* An interface, a subnet, or one address, which is a subnet with a full prefix. */
typedef struct {
    char interface[IF_NAMESIZE];
    objrdma_ip_t subnet;
    unsigned prefix_bits;
} objrdma_source_rule_t;

/* In order of preference. */
typedef struct {
    objrdma_source_rule_t rules[OBJRDMA_MAX_SOURCE_RULES];
    unsigned count;
    bool is_auto;
} objrdma_source_filter_t;

ucs_status_t objrdma_source_filter_parse(const char *text, objrdma_source_filter_t *filter,
                                         objrdma_fault_t *fault);

bool objrdma_source_rule_is_address(const objrdma_source_rule_t *rule);
bool objrdma_source_rule_matches(const objrdma_source_rule_t *rule, const char *interface,
                                 const objrdma_ip_t *ip);

#endif
