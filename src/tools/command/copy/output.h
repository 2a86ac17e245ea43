/* What --verbose and --json say about a transfer. */
#ifndef OBJRDMA_COMMAND_OUTPUT_H
#define OBJRDMA_COMMAND_OUTPUT_H

#include "copy/transfer.h"

/* `request` may be NULL. */
void output_token(ucp_objrdma_request_h request);
void output_success(const transfer_t *transfer, const transfer_output_t *output);

#endif
