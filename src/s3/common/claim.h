/* Who a signed request says it comes from: its Authorization header, or a presigned query. */
#ifndef OBJRDMA_S3_CLAIM_H
#define OBJRDMA_S3_CLAIM_H

#include "s3/common/sigv4.h"

#define S3_ACCESS_KEY_MAX     1024
#define S3_SIGNED_HEADERS_MAX 4096

typedef struct {
    char access_key[S3_ACCESS_KEY_MAX + 1];
    char day[sizeof("20130524")]; /* the verifier compares it with the request's time */
    char region[S3_SCOPE_WORD_MAX + 1];
    char service[S3_SCOPE_WORD_MAX + 1];
    char signed_headers[S3_SIGNED_HEADERS_MAX + 1];
    s3_signature_t signature;
} s3_claim_t;

/* Each returns NULL, or a static text that says what is wrong. */
const char *s3_claim_from_header(const char *authorization, s3_claim_t *claim);

/* X-Amz-Date and X-Amz-Expires are left to the caller. */
const char *s3_claim_from_query(const s3_fields_t *query, s3_claim_t *claim);

/* Whether the signature covers that header, in either case. */
bool s3_claim_covers(const s3_claim_t *claim, const char *header);

#endif
