#include "s3/gateway/proof.h"

#include "s3/common/words.h"

#define CHECKSUM_PREFIX "x-amz-checksum-"

bool gateway_algorithm_parse(const char *name, s3_algorithm_t *algorithm_p, gateway_error_t *error)
{
    *algorithm_p = s3_algorithm_find(name);
    return (name == NULL) ||
           ((*algorithm_p != S3_CHECKSUM_NONE) && (*algorithm_p != S3_CHECKSUM_MD5)) ||
           gateway_fail(error, GATEWAY_NOT_IMPLEMENTED,
                        "the checksum '%.100s' is not CRC32, CRC32C, CRC64NVME, SHA1 or SHA256",
                        name);
}

static const char *checksum_named_by(const s3_field_t *header)
{
    if (strcmp(header->name, "x-amz-trailer") == 0) {
        return header->value;
    }
    return (s3_has_prefix(header->name, CHECKSUM_PREFIX) &&
            !s3_is_among(header->name + strlen(CHECKSUM_PREFIX), "algorithm mode type"))
               ? header->name
               : NULL;
}

bool gateway_algorithm_of(const s3_fields_t *headers, s3_algorithm_t *algorithm_p,
                          gateway_error_t *error)
{
    *algorithm_p = S3_CHECKSUM_NONE;
    for (size_t i = 0; (headers != NULL) && (i < headers->count); ++i) {
        const char *name = checksum_named_by(&headers->items[i]);
        const s3_algorithm_t before = *algorithm_p;

        if (name == NULL) {
            continue;
        }
        if (!gateway_algorithm_parse(name, algorithm_p, error)) {
            return false;
        }
        if ((before != S3_CHECKSUM_NONE) && (before != *algorithm_p)) {
            return gateway_fail(error, GATEWAY_INVALID_REQUEST,
                                "a request takes only one x-amz-checksum-*");
        }
    }
    return true;
}

/* Gives the kind NONE if there is no such header. */
static bool read_claim(const gateway_proof_t *proof, s3_algorithm_t algorithm, s3_digest_t *digest,
                       gateway_error_t *error)
{
    const char *name = s3_algorithms[algorithm].header;
    const char *text = ((proof->headers == NULL) || (algorithm == S3_CHECKSUM_NONE))
                           ? NULL
                           : s3_fields_header(proof->headers, name);

    digest->algorithm = S3_CHECKSUM_NONE;
    return (text == NULL) || s3_digest_parse_base64(algorithm, text, digest) ||
           gateway_fail(error,
                        (algorithm == S3_CHECKSUM_MD5) ? GATEWAY_KIND(400, "InvalidDigest")
                                                       : GATEWAY_INVALID_REQUEST,
                        "%s is not the base64 of %zu bytes", name, s3_algorithms[algorithm].size);
}

bool gateway_proof_start(gateway_proof_t *proof, gateway_error_t *error)
{
    s3_digest_t md5, checksum;
    s3_algorithm_t named;

    if (!gateway_algorithm_of(proof->headers, &named, error) ||
        !read_claim(proof, named, &checksum, error) ||
        !read_claim(proof, S3_CHECKSUM_MD5, &md5, error)) {
        return false;
    }
    if (named != S3_CHECKSUM_NONE) {
        proof->algorithm = named;
    }

    const bool needs_md5 = md5.algorithm != S3_CHECKSUM_NONE;
    if ((needs_md5 || proof->wants_md5) && !s3_checksum_start(&proof->md5, S3_CHECKSUM_MD5)) {
        s3_checksum_discard(&proof->md5); /* an ETag can do without */
        if (needs_md5) {
            return gateway_fail(error, GATEWAY_NOT_IMPLEMENTED, "the gateway's OpenSSL has no MD5");
        }
    }
    return (proof->algorithm == S3_CHECKSUM_NONE) || (proof->algorithm == S3_CHECKSUM_CRC32C) ||
           s3_checksum_start(&proof->checksum, proof->algorithm) || gateway_fail_for_memory(error);
}

void gateway_proof_update(gateway_proof_t *proof, const void *data, size_t length)
{
    s3_checksum_update(&proof->md5, data, length);
    s3_checksum_update(&proof->checksum, data, length);
}

static bool finish(s3_checksum_t *checksum, s3_digest_t *digest)
{
    return (checksum->algorithm == S3_CHECKSUM_NONE) || s3_checksum_finish(checksum, digest);
}

static bool compare(const gateway_proof_t *proof, const s3_digest_t *computed,
                    gateway_error_t *error)
{
    s3_digest_t claimed;

    return read_claim(proof, computed->algorithm, &claimed, error) &&
           ((claimed.algorithm == S3_CHECKSUM_NONE) || s3_digest_equal(&claimed, computed) ||
            gateway_fail(error, GATEWAY_BAD_DIGEST, "%s is %s, but the bytes that came give %s",
                         s3_algorithms[computed->algorithm].header, s3_digest_base64(&claimed).text,
                         s3_digest_base64(computed).text));
}

bool gateway_proof_finish(gateway_proof_t *proof, uint32_t crc32c,
                          gateway_description_t *description, gateway_error_t *error)
{
    s3_digest_t md5 = {0}, checksum = {0};

    if (proof->algorithm == S3_CHECKSUM_CRC32C) {
        checksum = s3_digest_of_crc(S3_CHECKSUM_CRC32C, crc32c);
    }
    if (!finish(&proof->md5, &md5) || !finish(&proof->checksum, &checksum)) {
        return gateway_fail_for_memory(error);
    }
    if (md5.algorithm != S3_CHECKSUM_NONE) {
        gateway_description_set_etag(description, &md5, 0);
    }
    if (checksum.algorithm != S3_CHECKSUM_NONE) {
        description->checksum = (gateway_checksum_t){checksum, 0};
    }
    return compare(proof, &md5, error) && compare(proof, &checksum, error);
}

void gateway_proof_free(gateway_proof_t *proof)
{
    s3_checksum_discard(&proof->md5);
    s3_checksum_discard(&proof->checksum);
}
