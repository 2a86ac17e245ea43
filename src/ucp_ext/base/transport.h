/* The library's way into the transport. */
#ifndef UCP_OBJRDMA_TRANSPORT_H
#define UCP_OBJRDMA_TRANSPORT_H

#include "base/error.h"
#include "uct/objrdma/ext/table.h"

/* Loads the transport on first use. */
ucs_status_t objrdma_transport(const objrdma_ext_t **ext_p);

/* Refuses a configuration under which an import could reach the wrong memory, or nothing. */
ucs_status_t objrdma_config_check(const ucp_config_t *config);

/* Refuses an import's endpoint whose context has protocols that this UCX cannot import with. */
ucs_status_t objrdma_protocols_check(const objrdma_ext_t *ext, ucp_ep_h ep);

/* ucp_init, for a library that runs on older releases than it was built with. */
ucs_status_t objrdma_context_open(const ucp_params_t *params, const ucp_config_t *config,
                                  ucp_context_h *context_p);

#endif
