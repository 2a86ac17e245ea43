/* SPDX-License-Identifier: BSD-3-Clause */

/* Reserved QP numbers, in blocks that a context owns, as libmlx5 keeps them. */
#ifndef SOFTNIC_RESERVED_QPN_H
#define SOFTNIC_RESERVED_QPN_H

#include "device.h"

/* Frees the blocks of a context that is being closed. */
void sn_reserved_qpns_release(sn_context_t *context);

#endif
