#include "s3/common/checksum.h"

#include "api/object.h"
#include "s3/common/crc.h"

#include <isa-l/crc.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

const s3_algorithm_info_t s3_algorithms[S3_CHECKSUM_LAST] = {
    [S3_CHECKSUM_NONE] = {"", "", "", 0, 0},
    [S3_CHECKSUM_CRC32] = {"CRC32", "x-amz-checksum-crc32", "ChecksumCRC32", 4,
                           S3_CRC32_POLYNOMIAL},
    [S3_CHECKSUM_CRC32C] = {"CRC32C", "x-amz-checksum-crc32c", "ChecksumCRC32C", 4,
                            S3_CRC32C_POLYNOMIAL},
    [S3_CHECKSUM_CRC64NVME] = {"CRC64NVME", "x-amz-checksum-crc64nvme", "ChecksumCRC64NVME", 8,
                               S3_CRC64NVME_POLYNOMIAL},
    [S3_CHECKSUM_SHA1] = {"SHA1", "x-amz-checksum-sha1", "ChecksumSHA1", 20, 0},
    [S3_CHECKSUM_SHA256] = {"SHA256", "x-amz-checksum-sha256", "ChecksumSHA256", 32, 0},
    [S3_CHECKSUM_MD5] = {"MD5", "content-md5", "ChecksumMD5", 16, 0}};

s3_algorithm_t s3_algorithm_find(const char *name)
{
    for (s3_algorithm_t i = S3_CHECKSUM_CRC32; (name != NULL) && (i < S3_CHECKSUM_LAST); ++i) {
        if ((strcasecmp(name, s3_algorithms[i].name) == 0) ||
            (strcasecmp(name, s3_algorithms[i].header) == 0)) {
            return i;
        }
    }
    return S3_CHECKSUM_NONE;
}

bool s3_checksum_start(s3_checksum_t *checksum, s3_algorithm_t algorithm)
{
    *checksum = (s3_checksum_t){.algorithm = algorithm};
    if ((algorithm == S3_CHECKSUM_NONE) || (s3_algorithms[algorithm].polynomial != 0)) {
        return true;
    }

    const EVP_MD *const kind = EVP_get_digestbyname(s3_algorithms[algorithm].name);

    checksum->hash = EVP_MD_CTX_new();
    if ((checksum->hash == NULL) || (kind == NULL) ||
        !EVP_DigestInit_ex(checksum->hash, kind, NULL)) {
        s3_checksum_discard(checksum);
        checksum->failed = true;
    }
    return !checksum->failed;
}

void s3_checksum_update(s3_checksum_t *checksum, const void *data, size_t length)
{
    if (length == 0) {
        return;
    }
    switch (checksum->algorithm) {
    case S3_CHECKSUM_NONE:
        break;
    case S3_CHECKSUM_CRC32:
        checksum->crc = crc32_gzip_refl((uint32_t)checksum->crc, data, length);
        break;
    case S3_CHECKSUM_CRC32C:
        checksum->crc = ucp_objrdma_crc32c((uint32_t)checksum->crc, data, length);
        break;
    case S3_CHECKSUM_CRC64NVME:
        checksum->crc = s3_crc64nvme(checksum->crc, data, length);
        break;
    default:
        checksum->failed |= !EVP_DigestUpdate(checksum->hash, data, length);
    }
}

bool s3_checksum_finish(s3_checksum_t *checksum, s3_digest_t *digest)
{
    bool good = !checksum->failed;

    if (checksum->hash != NULL) {
        *digest = (s3_digest_t){.algorithm = checksum->algorithm};
        good = good && EVP_DigestFinal_ex(checksum->hash, digest->bytes, NULL);
    } else {
        *digest = s3_digest_of_crc(checksum->algorithm, checksum->crc);
    }
    s3_checksum_discard(checksum);
    return good;
}

void s3_checksum_discard(s3_checksum_t *checksum)
{
    EVP_MD_CTX_free(checksum->hash);
    *checksum = (s3_checksum_t){0};
}

bool s3_digest_compute(s3_algorithm_t algorithm, const void *data, size_t length,
                       s3_digest_t *digest)
{
    s3_checksum_t checksum;

    s3_checksum_start(&checksum, algorithm);
    s3_checksum_update(&checksum, data, length);
    return s3_checksum_finish(&checksum, digest);
}

s3_digest_t s3_digest_of_crc(s3_algorithm_t algorithm, uint64_t crc)
{
    s3_digest_t digest = {.algorithm = algorithm};

    for (size_t i = s3_algorithms[algorithm].size; i > 0; crc >>= 8) {
        digest.bytes[--i] = (uint8_t)crc;
    }
    return digest;
}

uint64_t s3_digest_crc(const s3_digest_t *digest)
{
    uint64_t crc = 0;

    for (size_t i = 0; i < s3_algorithms[digest->algorithm].size; ++i) {
        crc = (crc << 8) | digest->bytes[i];
    }
    return crc;
}

void s3_digest_extend(s3_digest_t *digest, const s3_digest_t *next, uint64_t length)
{
    *digest = s3_digest_of_crc(digest->algorithm,
                               s3_crc_combine(s3_algorithms[digest->algorithm].polynomial,
                                              s3_digest_crc(digest), s3_digest_crc(next), length));
}

bool s3_digest_equal(const s3_digest_t *a, const s3_digest_t *b)
{
    return (a->algorithm == b->algorithm) &&
           (memcmp(a->bytes, b->bytes, s3_algorithms[a->algorithm].size) == 0);
}

s3_digest_text_t s3_digest_base64(const s3_digest_t *digest)
{
    s3_digest_text_t text;

    s3_base64_encode(digest->bytes, s3_algorithms[digest->algorithm].size, text.text);
    return text;
}

s3_digest_text_t s3_digest_hex(const s3_digest_t *digest)
{
    s3_digest_text_t text;

    s3_hex_encode(digest->bytes, s3_algorithms[digest->algorithm].size, text.text);
    return text;
}

s3_named_digest_t s3_digest_named(const s3_digest_t *digest)
{
    s3_named_digest_t named;

    snprintf(named.text, sizeof(named.text), "%s %s", s3_algorithms[digest->algorithm].name,
             s3_digest_base64(digest).text);
    return named;
}

s3_algorithm_t s3_digest_scan_name(const char **text_p)
{
    char name[sizeof("CRC64NVME") + 1]; /* so that a longer one is not cut to fit */

    if (*text_p == NULL) {
        return S3_CHECKSUM_NONE;
    }

    const size_t length = strcspn(*text_p, " ");
    snprintf(name, sizeof(name), "%.*s", (int)length, *text_p);
    *text_p += length + strspn(*text_p + length, " ");
    return s3_algorithm_find(name);
}

bool s3_digest_parse_base64(s3_algorithm_t algorithm, const char *text, s3_digest_t *digest)
{
    s3_digest_t parsed = {.algorithm = algorithm};

    if ((text == NULL) || !s3_base64_decode(text, parsed.bytes, s3_algorithms[algorithm].size)) {
        return false;
    }
    *digest = parsed;
    return true;
}

bool s3_digest_parse_hex(s3_algorithm_t algorithm, const char *text, s3_digest_t *digest)
{
    const size_t size = s3_algorithms[algorithm].size;
    s3_digest_t parsed = {.algorithm = algorithm};

    if ((text == NULL) || !s3_hex_decode(text, parsed.bytes, size) || (text[2 * size] != '\0')) {
        return false;
    }
    *digest = parsed;
    return true;
}
