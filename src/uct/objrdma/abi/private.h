/* What the files of abi/ share. */
#ifndef OBJRDMA_ABI_PRIVATE_H
#define OBJRDMA_ABI_PRIVATE_H

#include "abi/layouts.h"

#include <ucs/type/class.h>

extern ucs_class_t uct_base_iface_t_class;

ucs_status_t objrdma_abi_md_open(void *component, const char *name, const uct_md_config_t *config,
                                 uct_md_h *md_p);

/* Returns NULL, or which of the loaded libuct's layouts is not the one that we were built for. */
const char *objrdma_abi_find_mismatch(void);

#endif
