#include "s3/common/hipobj_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

ucs_status_t hipobj_bad_header(const s3_fields_t *headers, const char *name, const char *expected)
{
    const char *value = s3_fields_header(headers, name);

    if (value == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "%s is missing; it must be %s", name, expected);
    }
    return objrdma_error(UCS_ERR_INVALID_PARAM, "%s is '%.100s'; it must be %s", name, value,
                         expected);
}

ucs_status_t hipobj_read_hex(const s3_fields_t *headers, const char *name, uint64_t least,
                             uint64_t most, uint64_t *value_p)
{
    const char *text = s3_fields_header(headers, name);
    const size_t digits = (text != NULL) ? strspn(text, HEX_DIGITS) : 0;
    char expected[64];

    if ((digits > 0) && (digits <= 16) && (text[digits] == '\0')) {
        const uint64_t value = strtoull(text, NULL, 16);

        if ((value >= least) && (value <= most)) {
            *value_p = value;
            return UCS_OK;
        }
    }
    snprintf(expected, sizeof(expected), "hex digits, from %" PRIx64 " to %" PRIx64, least, most);
    return hipobj_bad_header(headers, name, expected);
}

ucs_status_t hipobj_read_hex32(const s3_fields_t *headers, const char *name, uint32_t least,
                               uint32_t most, uint32_t *value_p)
{
    uint64_t value = 0;
    const ucs_status_t status = hipobj_read_hex(headers, name, least, most, &value);

    *value_p = (uint32_t)value;
    return status;
}

ucs_status_t hipobj_read_decimal(const s3_fields_t *headers, const char *name, uint64_t *value_p)
{
    return s3_decimal_parse(s3_fields_header(headers, name), value_p)
               ? UCS_OK
               : hipobj_bad_header(headers, name, "a decimal number");
}

ucs_status_t hipobj_read_checksum(const s3_fields_t *headers, const char *name, s3_digest_t *digest)
{
    const char *text = s3_fields_header(headers, name);

    *digest = (s3_digest_t){.algorithm = S3_CHECKSUM_NONE};
    if (s3_digest_scan_name(&text) != S3_CHECKSUM_CRC64NVME) {
        return UCS_OK;
    }
    return s3_digest_parse_base64(S3_CHECKSUM_CRC64NVME, text, digest)
               ? UCS_OK
               : hipobj_bad_header(headers, name, "CRC64NVME and 8 bytes in base64");
}

void hipobj_write_checksum(s3_fields_t *fields, const char *name, const s3_digest_t *digest)
{
    if (digest->algorithm != S3_CHECKSUM_NONE) {
        s3_fields_add(fields, name, s3_digest_named(digest).text);
    }
}
