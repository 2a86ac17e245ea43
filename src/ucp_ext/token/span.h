/* Cutting a token's text into fields, and reading them as hex. */
#ifndef UCP_OBJRDMA_TOKEN_SPAN_H
#define UCP_OBJRDMA_TOKEN_SPAN_H

#include "api/token.h"

#include <stdbool.h>

#define OBJRDMA_SPANS_MAX 9 /* the most fields of any dialect */

typedef struct {
    const char *start;
    size_t length;
} objrdma_span_t;

/* The token itself, without white space and a header's name around it. */
objrdma_span_t objrdma_span_unwrap(const char *text);

/* Returns the number of fields. It keeps the first OBJRDMA_SPANS_MAX; missing ones are empty. */
size_t objrdma_span_split(objrdma_span_t text, objrdma_span_t *fields);

/* In either letter case. */
bool objrdma_span_is(objrdma_span_t span, const char *word);

/* Refuses all but `least` to `most` hex digits. The dialect and `name` go into the message. */
ucs_status_t objrdma_span_check_hex(objrdma_span_t span, size_t least, size_t most,
                                    ucp_objrdma_dialect_t dialect, const char *name);

/* These two take digits that have been checked. */
uint64_t objrdma_hex_number(const char *digits, size_t count);
void objrdma_hex_bytes(const char *digits, uint8_t *bytes, size_t count);

#endif
