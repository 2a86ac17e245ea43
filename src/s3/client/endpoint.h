/* Where requests go: a server of the user's, by path, or AWS, by host name where it can. */
#ifndef OBJRDMA_S3_ENDPOINT_H
#define OBJRDMA_S3_ENDPOINT_H

#include "api/base.h"
#include "s3/common/sigv4.h"

typedef struct {
    bool is_aws;
    bool is_secure;
    char host[256];      /* an IPv6 address has its brackets */
    char authority[264]; /* the host, with a port that is not the scheme's */
    char prefix[256];    /* "", or a path with no final '/' */
    char region[S3_SCOPE_WORD_MAX + 1];
} s3_endpoint_t;

typedef struct {
    s3_text_t authority;
    s3_text_t path;
    s3_text_t url;
} s3_address_t;

/* `url` is NULL for AWS. It touches no network. */
ucs_status_t s3_endpoint_init(s3_endpoint_t *endpoint, const char *url, const char *region);

/* Both names may be "". False if memory ran out; free the address in either case. */
bool s3_address_init(s3_address_t *address, const s3_endpoint_t *endpoint, const char *bucket,
                     const char *key, const s3_fields_t *query);
void s3_address_free(s3_address_t *address);

#endif
