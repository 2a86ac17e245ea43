/* Percent-encoding as SigV4 wants it, and queries. */
#ifndef OBJRDMA_S3_URI_H
#define OBJRDMA_S3_URI_H

#include "s3/common/fields.h"
#include "s3/common/text.h"

/* Adds `string` with all but letters, digits and "-._~" as %XX. A path keeps its "/" too. */
void s3_uri_encode(s3_text_t *text, const char *string);
void s3_uri_encode_path(s3_text_t *text, const char *string);

/* Adds "/bucket/key". */
void s3_uri_encode_object(s3_text_t *text, const char *bucket, const char *key);

/* In place. False for a broken escape or %00. Only in a query is "+" a space. */
bool s3_uri_decode(char *string);
bool s3_uri_decode_path(char *string);

/* Adds the decoded parameters of "a=1&b", where b is "". False if s3_uri_decode is. */
bool s3_query_parse(const char *query, s3_fields_t *parameters);

/* Adds "a=1&b=", encoded and sorted: SigV4's canonical form. `except` is a name, or NULL. */
void s3_query_format(s3_text_t *text, const s3_fields_t *parameters, const char *except);

#endif
