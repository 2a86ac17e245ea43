/* The address that an iface gives to its peers. docs/wire-formats.md has the layout. */
#ifndef OBJRDMA_ADDRESS_H
#define OBJRDMA_ADDRESS_H

#include "base/fault.h"
#include "base/ip.h"

#define OBJRDMA_ADDRESS_VERSION 1

typedef enum {
    OBJRDMA_ADDRESS_IFACE = 0,
    OBJRDMA_ADDRESS_EXPORTER = 1,
    OBJRDMA_ADDRESS_DC_TARGET = 2,
    OBJRDMA_ADDRESS_IMPORT = 3 /* stands for one of the two above, within one process */
} objrdma_address_kind_t;

typedef enum {
    OBJRDMA_FABRIC_INFINIBAND = 0,
    OBJRDMA_FABRIC_ROCE = 1,
    OBJRDMA_FABRIC_IWARP = 2
} objrdma_fabric_t;

typedef struct {
    objrdma_address_kind_t kind;
    objrdma_fabric_t fabric;
    objrdma_ip_t listener;
    uint64_t instance; /* random: tells this listener from an earlier one on the same port */
} objrdma_address_t;

const char *objrdma_fabric_name(objrdma_fabric_t fabric);

size_t objrdma_address_size(const objrdma_address_t *address);
void objrdma_address_pack(const objrdma_address_t *address, void *bytes);
ucs_status_t objrdma_address_unpack(const void *bytes, objrdma_address_t *address,
                                    objrdma_fault_t *fault);

#endif
