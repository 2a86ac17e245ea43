/* The digests of a payload, checked against Content-MD5 and x-amz-checksum-*. */
#ifndef OBJRDMA_S3_GATEWAY_PROOF_H
#define OBJRDMA_S3_GATEWAY_PROOF_H

#include "s3/gateway/description.h"

/* The owner sets the first three members, and the rest starts as zeros. */
typedef struct {
    const s3_fields_t *headers; /* or NULL; by the finish, the body's trailers are among them */
    s3_algorithm_t algorithm;   /* that is wanted if the headers name none */
    bool wants_md5;

    s3_checksum_t md5;
    s3_checksum_t checksum; /* but for CRC32C, which the owner has anyway */
} gateway_proof_t;

/* An algorithm by its name. NULL gives NONE. */
bool gateway_algorithm_parse(const char *name, s3_algorithm_t *algorithm_p, gateway_error_t *error);

/* The algorithm of the checksum among the headers, or of the one that they announce. */
bool gateway_algorithm_of(const s3_fields_t *headers, s3_algorithm_t *algorithm_p,
                          gateway_error_t *error);

bool gateway_proof_start(gateway_proof_t *proof, gateway_error_t *error);
void gateway_proof_update(gateway_proof_t *proof, const void *data, size_t length);

/* Gives the description the ETag and the checksum that were computed, if any. */
bool gateway_proof_finish(gateway_proof_t *proof, uint32_t crc32c,
                          gateway_description_t *description, gateway_error_t *error);

void gateway_proof_free(gateway_proof_t *proof);

#endif
