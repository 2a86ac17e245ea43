/* What the kernel says about a caller's memory. */
#ifndef UCP_OBJRDMA_MAPPING_H
#define UCP_OBJRDMA_MAPPING_H

#include <stddef.h>
#include <ucs/type/status.h>

/* Touches no page. A refusal sets ucp_objrdma_last_error. Without /proc, everything passes. */
ucs_status_t objrdma_check_writable(const void *address, size_t length);

#endif
