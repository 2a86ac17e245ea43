/* The text of tokens. docs/tokens.md has the layouts. */
#ifndef UCP_OBJRDMA_TOKEN_TEXT_H
#define UCP_OBJRDMA_TOKEN_TEXT_H

#include "api/token.h"

#define OBJRDMA_TOKEN_ALL_FIELDS (2 * UCP_OBJRDMA_TOKEN_ATTR_FIELD_HAS_GID - 1)

/* Writes any dialect but hipObject's v3. Refuses a length that the dialect cannot hold. */
ucs_status_t objrdma_token_format(const ucp_objrdma_token_attr_t *token, char *text, size_t size);

#endif
