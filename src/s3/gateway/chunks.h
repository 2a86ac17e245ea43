/* Decodes an aws-chunked body, which may come in pieces of any size, and checks its signatures. */
#ifndef OBJRDMA_S3_GATEWAY_CHUNKS_H
#define OBJRDMA_S3_GATEWAY_CHUNKS_H

#include "s3/common/sigv4.h"
#include "s3/gateway/error.h"

#define GATEWAY_CHUNK_LINE_MAX 256
#define GATEWAY_TRAILER_MAX    1024

typedef enum {
    GATEWAY_CHUNKS_WAIT_SIZE,
    GATEWAY_CHUNKS_WAIT_DATA,
    GATEWAY_CHUNKS_WAIT_LINE_END,
    GATEWAY_CHUNKS_WAIT_TRAILER
} gateway_chunks_state_t;

/* The owner sets the first four members, and the rest starts as zeros. */
typedef struct {
    bool (*take)(void *arg, const void *data, size_t length, gateway_error_t *error);
    void *arg;
    const s3_signer_t *signer; /* NULL to check no signature */
    s3_signature_t chain;      /* starts as the request's */

    s3_fields_t trailers;
    gateway_chunks_state_t state;
    uint64_t left; /* of the chunk's data */
    s3_checksum_t sha256;
    s3_signature_t claimed;
    size_t trailer_length;
    size_t line_length;
    char line[GATEWAY_CHUNK_LINE_MAX + 1];
} gateway_chunks_t;

/* Data is handed on before its signature is checked, so none counts until the finish succeeds. */
bool gateway_chunks_feed(gateway_chunks_t *chunks, const char *data, size_t length,
                         gateway_error_t *error);

bool gateway_chunks_finish(gateway_chunks_t *chunks, gateway_error_t *error);

void gateway_chunks_free(gateway_chunks_t *chunks);

#endif
