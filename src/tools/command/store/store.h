/* Objects as plain files, DIR/bucket/key. docs/command.md describes the layout. */
#ifndef OBJRDMA_COMMAND_STORE_H
#define OBJRDMA_COMMAND_STORE_H

#include "api/ucp_objrdma.h"
#include "s3/gateway/storage.h"

#include <stdbool.h>

typedef struct store store_t;

/* Makes what is missing and removes dead uploads, unless read-only. Reports before it fails. */
store_t *store_open(const char *directory, bool is_read_only);

void store_close(store_t *store);

ucp_objrdma_storage_t store_callbacks(store_t *store);
gateway_storage_t store_gateway_callbacks(store_t *store);

#endif
