/* What the files of abi/ share. */
#ifndef OBJRDMA_ABI_PRIVATE_H
#define OBJRDMA_ABI_PRIVATE_H

#include "abi/abi.h"

#include <stdbool.h>

/* Any slot that we fill with a stub. */
typedef void (*objrdma_abi_slot_t)(void);

#define OBJRDMA_UNSUPPORTED_SLOT OBJRDMA_UNSUPPORTED(objrdma_abi_slot_t)

ucs_status_t objrdma_abi_md_open(void *component, const char *name, const uct_md_config_t *config,
                                 uct_md_h *md_p);

/* Whether this libuct's base iface fits the room that we leave for it. */
bool objrdma_abi_iface_fits(void);

#endif
