/* The memory domain: one device and one protection domain. */
#ifndef OBJRDMA_MD_H
#define OBJRDMA_MD_H

#include "abi/abi.h"
#include "md/device.h"
#include "settings.h"

typedef struct {
    objrdma_abi_md_t super;
    objrdma_device_t device;
    struct ibv_pd *pd;
    struct objrdma_cache *cache; /* NULL where UCP caches registrations itself */
} objrdma_md_t;

ucs_status_t objrdma_md_list(uct_md_resource_desc_t **resources_p, unsigned *count_p);
ucs_status_t objrdma_md_open(const char *name, const objrdma_md_config_t *config,
                             objrdma_md_t **md_p);
void objrdma_md_close(objrdma_md_t *md);

#endif
