/* AWS Signature Version 4, for those who sign and those who verify. */
#ifndef OBJRDMA_S3_SIGV4_H
#define OBJRDMA_S3_SIGV4_H

#include "s3/common/checksum.h"
#include "s3/common/fields.h"
#include "s3/common/text.h"

#define S3_SIGV4_ALGORITHM  "AWS4-HMAC-SHA256"
#define S3_UNSIGNED_PAYLOAD "UNSIGNED-PAYLOAD"
#define S3_EMPTY_SHA256     "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
#define S3_SCOPE_WORD_MAX   63 /* the longest region or service */

/* What a signature covers. */
typedef struct {
    const char *method;
    const char *path;           /* as on the wire: percent-encoded */
    const s3_fields_t *query;   /* decoded; X-Amz-Signature is skipped. May be NULL */
    const s3_fields_t *headers; /* with Host; names in any case, repeated ones in order */
    const char *signed_headers; /* such as "host;x-amz-date" */
    const char *payload_hash;   /* as in x-amz-content-sha256 */
} s3_sigv4_request_t;

/* A key for one time, region and service. */
typedef struct {
    uint8_t key[32];
    char time[sizeof("20130524T000000Z")];
    char scope[sizeof("20130524///aws4_request") + 2 * S3_SCOPE_WORD_MAX];
} s3_signer_t;

/* 64 hex digits in lower case. */
typedef s3_digest_text_t s3_signature_t;

/* Every call here that returns bool also fails if memory runs out. `time` is as in date.h. */
bool s3_signer_init(s3_signer_t *signer, const char *secret_key, int64_t time, const char *region,
                    const char *service);

/* Adds the canonical request. A signed header that is absent counts as empty. */
void s3_sigv4_canonical(s3_text_t *text, const s3_sigv4_request_t *request);

/* Whether `signature` is right for the path as it was sent, or as S3 would encode it. */
bool s3_sigv4_verify(const s3_signer_t *signer, const s3_sigv4_request_t *request,
                     const char *signature);

/*
 * The links of an aws-chunked body. `*chain` starts as the request's signature and becomes each
 * link's. A chunk gives the SHA256 of its data, and a trailer that of its "name:value\n" lines.
 */
bool s3_sigv4_sign_chunk(const s3_signer_t *signer, const s3_digest_t *sha256,
                         s3_signature_t *chain);
bool s3_sigv4_sign_trailer(const s3_signer_t *signer, const s3_digest_t *sha256,
                           s3_signature_t *chain);

/* In constant time, and in either letter case. */
bool s3_signature_matches(const s3_signature_t *signature, const char *text);

/*
 * Signs all of `headers`, which must have Host, after adding x-amz-date and x-amz-content-sha256.
 * Then it adds Authorization. It reads neither `request->headers` nor `request->signed_headers`.
 */
bool s3_sigv4_authorize(const s3_signer_t *signer, const char *access_key,
                        const s3_sigv4_request_t *request, s3_fields_t *headers);

#endif
