#include "s3/gateway/sums.h"

#include <inttypes.h>

s3_digest_t gateway_part_digest(const gateway_description_t *part, s3_algorithm_t algorithm)
{
    if (part->checksum.digest.algorithm == algorithm) {
        return part->checksum.digest;
    }
    return ((algorithm == S3_CHECKSUM_CRC32C) &&
            (part->info.field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C))
               ? s3_digest_of_crc(algorithm, part->info.crc32c)
               : (s3_digest_t){0};
}

/* Here x-amz-checksum-* is that of the whole object. It gives the kind NONE if there is none. */
static bool read_claim(gateway_request_t *request, const gateway_upload_t *upload,
                       gateway_checksum_t *claim)
{
    s3_algorithm_t named;

    if (!gateway_algorithm_of(&request->headers, &named, &request->error)) {
        return false;
    }

    const char *header = s3_algorithms[named].header;
    return (named == S3_CHECKSUM_NONE) ||
           (((upload->algorithm == S3_CHECKSUM_NONE) || (upload->algorithm == named)) &&
            gateway_checksum_parse(named, gateway_header(request, header), claim)) ||
           gateway_fail(&request->error, GATEWAY_INVALID_REQUEST,
                        "%s cannot be read, or is not the upload's kind of checksum", header);
}

bool gateway_sums_start(gateway_sums_t *sums, gateway_request_t *request,
                        const gateway_upload_t *upload, unsigned parts)
{
    const gateway_checksum_t *claim = &sums->claim;

    if (!read_claim(request, upload, &sums->claim)) {
        return false;
    }

    const bool is_declared = upload->algorithm != S3_CHECKSUM_NONE;
    const s3_algorithm_t algorithm = is_declared ? upload->algorithm : claim->digest.algorithm;

    sums->crc32c.algorithm = S3_CHECKSUM_CRC32C;
    sums->checksum.digest.algorithm = algorithm;
    if (!s3_checksum_start(&sums->etags, S3_CHECKSUM_MD5)) {
        s3_checksum_discard(&sums->etags); /* an ETag can do without */
    }
    if ((algorithm == S3_CHECKSUM_NONE) ||
        ((s3_algorithms[algorithm].polynomial != 0) &&
         (is_declared ? !upload->is_composite : (claim->parts == 0)))) {
        return true;
    }
    sums->checksum.parts = parts;
    return s3_checksum_start(&sums->checksums, algorithm) ||
           gateway_fail_for_memory(&request->error);
}

bool gateway_sums_add(gateway_sums_t *sums, const gateway_description_t *part,
                      gateway_error_t *error)
{
    const s3_algorithm_t algorithm = sums->checksum.digest.algorithm;
    const s3_digest_t checksum = gateway_part_digest(part, algorithm);
    const s3_digest_t crc32c = gateway_part_digest(part, S3_CHECKSUM_CRC32C);
    uint8_t etag[16] = {0};

    sums->size += part->info.size;
    s3_hex_decode(part->etag + 1, etag, sizeof(etag));
    s3_checksum_update(&sums->etags, etag, sizeof(etag));
    if (crc32c.algorithm == S3_CHECKSUM_NONE) {
        sums->crc32c = crc32c;
    } else if (sums->crc32c.algorithm != S3_CHECKSUM_NONE) {
        s3_digest_extend(&sums->crc32c, &crc32c, part->info.size);
    }

    if (checksum.algorithm != algorithm) {
        return gateway_fail(error, GATEWAY_INVALID_REQUEST, "a part was uploaded without its %s",
                            s3_algorithms[algorithm].name);
    }
    if (sums->checksum.parts > 0) {
        s3_checksum_update(&sums->checksums, checksum.bytes, s3_algorithms[algorithm].size);
    } else if (algorithm != S3_CHECKSUM_NONE) {
        s3_digest_extend(&sums->checksum.digest, &checksum, part->info.size);
    }
    return true;
}

bool gateway_sums_finish(gateway_sums_t *sums, gateway_request_t *request)
{
    const gateway_checksum_t *claim = &sums->claim;
    const char *size_text = gateway_header(request, "x-amz-mp-object-size");
    uint64_t size;

    if ((sums->checksum.parts > 0) &&
        !s3_checksum_finish(&sums->checksums, &sums->checksum.digest)) {
        return gateway_fail_for_memory(&request->error);
    }
    if ((size_text != NULL) && (!s3_decimal_parse(size_text, &size) || (size != sums->size))) {
        return gateway_fail(&request->error, GATEWAY_INVALID_REQUEST,
                            "x-amz-mp-object-size is not the parts' %" PRIu64 " bytes", sums->size);
    }
    return (claim->digest.algorithm == S3_CHECKSUM_NONE) ||
           (s3_digest_equal(&claim->digest, &sums->checksum.digest) &&
            ((claim->parts == 0) || (claim->parts == sums->checksum.parts))) ||
           gateway_fail(&request->error, GATEWAY_BAD_DIGEST,
                        "the object's checksum is said to be %s, but its parts give %s",
                        gateway_checksum_format(claim).text,
                        gateway_checksum_format(&sums->checksum).text);
}

void gateway_sums_free(gateway_sums_t *sums)
{
    s3_checksum_discard(&sums->etags);
    s3_checksum_discard(&sums->checksums);
}
