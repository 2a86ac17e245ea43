/* What S3 says about an object, and its form in the storage's notes: lines of "name: value". */
#ifndef OBJRDMA_S3_GATEWAY_DESCRIPTION_H
#define OBJRDMA_S3_GATEWAY_DESCRIPTION_H

#include "s3/common/checksum.h"
#include "s3/common/fields.h"
#include "s3/common/protocol.h"
#include "s3/common/text.h"
#include "s3/gateway/error.h"

/* With its quotes and a NUL. */
#define GATEWAY_ETAG_MAX 48

#define GATEWAY_USER_METADATA_MAX 2048
#define GATEWAY_METADATA_MAX      8000

typedef struct {
    s3_digest_t digest; /* of the kind NONE if there is none */
    unsigned parts;     /* if it is the checksum of so many parts' checksums; else 0 */
} gateway_checksum_t;

typedef struct {
    char text[sizeof(s3_digest_text_t) + sizeof("-4294967295")];
} gateway_checksum_text_t;

/* All zeros is an empty one. */
typedef struct {
    ucp_objrdma_object_info_t info;
    char etag[GATEWAY_ETAG_MAX];
    gateway_checksum_t checksum;
    s3_fields_t headers; /* their names are in lower case */
} gateway_description_t;

/* Base64, and "-N" if it has parts. */
gateway_checksum_text_t gateway_checksum_format(const gateway_checksum_t *checksum);
bool gateway_checksum_parse(s3_algorithm_t algorithm, const char *text,
                            gateway_checksum_t *checksum);

/* "COMPOSITE" or "FULL_OBJECT". */
const char *gateway_checksum_type(bool is_composite);

/* Skips what it cannot read. False if memory ran out. */
bool gateway_description_parse(const char *notes, const ucp_objrdma_object_info_t *info,
                               gateway_description_t *description);

void gateway_description_format(const gateway_description_t *description, s3_text_t *notes);

/* Takes the storage's info, and makes up for a missing ETag or checksum from it. */
void gateway_description_complete(gateway_description_t *description,
                                  const ucp_objrdma_object_info_t *info);

/* From an MD5, which is that of so many parts' MD5s unless `parts` is 0. */
void gateway_description_set_etag(gateway_description_t *description, const s3_digest_t *md5,
                                  unsigned parts);

/* Adds those of `headers` that stay with an object, such as Content-Type and x-amz-meta-*. */
bool gateway_description_keep(gateway_description_t *description, const s3_fields_t *headers,
                              gateway_error_t *error);

/* Takes a name in lower case. */
bool gateway_is_kept_header(const char *name);

/* Whether it could not break a header's line. */
bool gateway_is_header_value(const char *text);

void gateway_description_free(gateway_description_t *description);

#endif
