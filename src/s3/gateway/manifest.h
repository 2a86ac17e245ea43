/* The list of parts in a CompleteMultipartUpload. */
#ifndef OBJRDMA_S3_GATEWAY_MANIFEST_H
#define OBJRDMA_S3_GATEWAY_MANIFEST_H

#include "s3/common/xml.h"
#include "s3/gateway/description.h"

typedef struct {
    unsigned number;
    char etag[GATEWAY_ETAG_MAX]; /* as the client wrote it */
    s3_digest_t checksum;        /* of the kind NONE if it gave none */
} gateway_listed_part_t;

/* At least one part, by rising number. */
typedef struct {
    gateway_listed_part_t *parts; /* for free(), whatever the parse returns */
    size_t count;
} gateway_manifest_t;

bool gateway_manifest_parse(const s3_xml_t *root, gateway_manifest_t *manifest,
                            gateway_error_t *error);

/* Tells one list from another, by its numbers and ETags. */
uint64_t gateway_manifest_fingerprint(const gateway_manifest_t *manifest);

bool gateway_part_number_parse(const char *text, unsigned *number_p, gateway_error_t *error);

#endif
