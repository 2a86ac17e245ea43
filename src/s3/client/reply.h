/* What a server's answer means. Nothing here trusts it, or touches the network. */
#ifndef OBJRDMA_S3_REPLY_H
#define OBJRDMA_S3_REPLY_H

#include "object/outcome.h"
#include "s3/common/checksum.h"
#include "s3/common/fields.h"
#include "s3/common/protocol.h"
#include "s3/common/text.h"

#define S3_TAG_MAX 1024 /* the longest ETag or version id */

typedef struct {
    unsigned status; /* 0 until one has come */
    s3_fields_t headers;
    s3_text_t body;    /* unless it is a payload */
    uint64_t received; /* of a payload, kept or not */
} s3_reply_t;

/* Why a call failed. All zero if it did not. */
typedef struct {
    objrdma_failure_t failure;
    char code[64];     /* S3's, or "" */
    char said[300];    /* the server's own message, or "" */
    bool is_transient; /* the same call may succeed next time */
} s3_error_t;

/* What became of a request's token. */
typedef enum {
    S3_VERDICT_MOVED,    /* the server says that all bytes went by RDMA */
    S3_VERDICT_UNPROVED, /* it succeeded, and may not have seen the token at all */
    S3_VERDICT_DECLINED, /* it will not do RDMA, and has stored nothing */
    S3_VERDICT_WRONG,    /* it succeeded with another count, or contradicts itself */
    S3_VERDICT_FAILED
} s3_verdict_t;

void s3_reply_free(s3_reply_t *reply);

static inline bool s3_reply_is_good(const s3_reply_t *reply)
{
    return (reply->status >= 200) && (reply->status <= 299);
}

/* Notes an error, also one that follows a 200. `server` is for the message. */
void s3_reply_find_error(const s3_reply_t *reply, const char *server, s3_error_t *error);

s3_verdict_t s3_reply_verdict(const s3_reply_t *reply, uint64_t length);

/* Whether it can be of these bytes of an object of that size. Content-Range may be absent. */
bool s3_reply_fits_range(const s3_reply_t *reply, uint64_t offset, uint64_t length, uint64_t size);

/* The checksum of a whole object that is cheapest to check, or one of the kind NONE. */
s3_digest_t s3_reply_object_checksum(const s3_reply_t *reply);

/* The checksum of the bytes that went by RDMA, likewise. */
s3_digest_t s3_reply_rdma_checksum(const s3_reply_t *reply);

/* From a HEAD, or from a range with its Content-Range. False if it has no size. */
bool s3_reply_info(const s3_reply_t *reply, ucp_objrdma_object_info_t *info);

/* Copies an ETag, which may be NULL, without its quotes. One that is unfit for a header gives "".
 */
void s3_tag_copy(char to[S3_TAG_MAX + 1], const char *tag);

/* Sets the version, if there is an ETag. */
void s3_info_set_version(ucp_objrdma_object_info_t *info, const char *etag);

/* From an answer to ListParts. False unless it lists that part, with that size. */
bool s3_reply_has_part(const s3_reply_t *reply, unsigned number, uint64_t size);

#endif
