/* The library's way into the transport. */
#ifndef UCP_OBJRDMA_TRANSPORT_H
#define UCP_OBJRDMA_TRANSPORT_H

#include "base/error.h"
#include "uct/objrdma/ext/table.h"

/* Loads the transport on first use. */
ucs_status_t objrdma_transport(const objrdma_ext_t **ext_p);

/* Refuses a configuration under which an import could reach the wrong memory, or nothing. */
ucs_status_t objrdma_config_check(const ucp_config_t *config);

#endif
