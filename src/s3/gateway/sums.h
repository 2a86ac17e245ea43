/* A multipart object's size, ETag and checksums, worked out from those of its parts. */
#ifndef OBJRDMA_S3_GATEWAY_SUMS_H
#define OBJRDMA_S3_GATEWAY_SUMS_H

#include "s3/gateway/exchange.h"

/* Of the parts so far. It starts as all zeros. */
typedef struct {
    uint64_t size;
    s3_checksum_t etags;
    s3_checksum_t checksums; /* for a composite one */
    gateway_checksum_t checksum;
    s3_digest_t crc32c;       /* of the kind NONE once a part has lacked it */
    gateway_checksum_t claim; /* the request's */
} gateway_sums_t;

/* Of the kind NONE if the part has none of that kind. */
s3_digest_t gateway_part_digest(const gateway_description_t *part, s3_algorithm_t algorithm);

bool gateway_sums_start(gateway_sums_t *sums, gateway_request_t *request,
                        const gateway_upload_t *upload, unsigned parts);
bool gateway_sums_add(gateway_sums_t *sums, const gateway_description_t *part,
                      gateway_error_t *error);

/* Compares them with what the request says of the whole object. */
bool gateway_sums_finish(gateway_sums_t *sums, gateway_request_t *request);

void gateway_sums_free(gateway_sums_t *sums);

#endif
