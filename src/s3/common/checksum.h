/* S3's checksums and digests, computed piece by piece. */
#ifndef OBJRDMA_S3_CHECKSUM_H
#define OBJRDMA_S3_CHECKSUM_H

#include "s3/common/encoding.h"

#define S3_DIGEST_MAX 32

typedef enum {
    S3_CHECKSUM_NONE,
    S3_CHECKSUM_CRC32,
    S3_CHECKSUM_CRC32C,
    S3_CHECKSUM_CRC64NVME,
    S3_CHECKSUM_SHA1,
    S3_CHECKSUM_SHA256,
    S3_CHECKSUM_MD5, /* it has no x-amz-checksum-* header; those before it do */
    S3_CHECKSUM_LAST
} s3_algorithm_t;

typedef struct {
    const char *name;    /* "CRC32C", as in x-amz-checksum-algorithm */
    const char *header;  /* "x-amz-checksum-crc32c"; for MD5, "content-md5" */
    const char *element; /* "ChecksumCRC32C" */
    size_t size;         /* of a digest */
    uint64_t polynomial; /* 0 unless it is a CRC */
} s3_algorithm_info_t;

extern const s3_algorithm_info_t s3_algorithms[S3_CHECKSUM_LAST];

/* By its name or its header's, in either case. NONE for anything else, NULL included. */
s3_algorithm_t s3_algorithm_find(const char *name);

/* A finished checksum. A CRC's bytes are big-endian, as S3 encodes them. */
typedef struct {
    s3_algorithm_t algorithm;
    uint8_t bytes[S3_DIGEST_MAX];
} s3_digest_t;

typedef struct {
    char text[S3_HEX_SIZE(S3_DIGEST_MAX)];
} s3_digest_text_t;

/* All zeros is a checksum of the kind NONE, which ignores its input. */
typedef struct {
    s3_algorithm_t algorithm;
    uint64_t crc;
    struct evp_md_ctx_st *hash;
    bool failed;
} s3_checksum_t;

/* False if memory ran out or OpenSSL lacks the hash, as it does MD5 in FIPS mode. */
bool s3_checksum_start(s3_checksum_t *checksum, s3_algorithm_t algorithm);
void s3_checksum_update(s3_checksum_t *checksum, const void *data, size_t length);

/* Both release it and leave the kind NONE. Finish is false if any step has failed. */
bool s3_checksum_finish(s3_checksum_t *checksum, s3_digest_t *digest);
void s3_checksum_discard(s3_checksum_t *checksum);

/* All three steps. */
bool s3_digest_compute(s3_algorithm_t algorithm, const void *data, size_t length,
                       s3_digest_t *digest);

s3_digest_t s3_digest_of_crc(s3_algorithm_t algorithm, uint64_t crc);
uint64_t s3_digest_crc(const s3_digest_t *digest);

/* Turns a CRC into that of its bytes followed by the `length` bytes that `next` covers. */
void s3_digest_extend(s3_digest_t *digest, const s3_digest_t *next, uint64_t length);

bool s3_digest_equal(const s3_digest_t *a, const s3_digest_t *b);

s3_digest_text_t s3_digest_base64(const s3_digest_t *digest);
s3_digest_text_t s3_digest_hex(const s3_digest_t *digest);

/* "CRC32C" or the like, a space, and base64: the form of RDMA's headers. */
typedef struct {
    char text[sizeof("CRC64NVME ") + sizeof(s3_digest_text_t)];
} s3_named_digest_t;

s3_named_digest_t s3_digest_named(const s3_digest_t *digest);

/* Reads the name of that form, and moves on to its base64. `*text_p` may be NULL. */
s3_algorithm_t s3_digest_scan_name(const char **text_p);

/* Each reads a whole text, which may be NULL. */
bool s3_digest_parse_base64(s3_algorithm_t algorithm, const char *text, s3_digest_t *digest);
bool s3_digest_parse_hex(s3_algorithm_t algorithm, const char *text, s3_digest_t *digest);

#endif
