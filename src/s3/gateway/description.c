#include "s3/gateway/description.h"

#include "s3/common/words.h"

#include <inttypes.h>
#include <stdio.h>

#define USER_PREFIX  "x-amz-meta-"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"
#define MD5_DIGITS   32

gateway_checksum_text_t gateway_checksum_format(const gateway_checksum_t *checksum)
{
    gateway_checksum_text_t result;
    const int length =
        snprintf(result.text, sizeof(result.text), "%s", s3_digest_base64(&checksum->digest).text);

    if (checksum->parts > 0) {
        snprintf(result.text + length, sizeof(result.text) - length, "-%u", checksum->parts);
    }
    return result;
}

/* Reads "" as 0, and "-N". */
static bool parse_parts(const char *text, unsigned *parts_p)
{
    uint64_t parts = 0;

    if ((text[0] != '\0') && ((text[0] != '-') || !s3_decimal_parse(text + 1, &parts) ||
                              (parts == 0) || (parts > S3_PARTS_MAX))) {
        return false;
    }
    *parts_p = parts;
    return true;
}

bool gateway_checksum_parse(s3_algorithm_t algorithm, const char *text,
                            gateway_checksum_t *checksum)
{
    const size_t length = strcspn(text, "-");
    gateway_checksum_t read;
    s3_digest_text_t base64;

    if ((algorithm == S3_CHECKSUM_NONE) || (length >= sizeof(base64.text))) {
        return false;
    }
    snprintf(base64.text, sizeof(base64.text), "%.*s", (int)length, text);
    if (!s3_digest_parse_base64(algorithm, base64.text, &read.digest) ||
        !parse_parts(text + length, &read.parts)) {
        return false;
    }
    *checksum = read;
    return true;
}

const char *gateway_checksum_type(bool is_composite)
{
    return is_composite ? "COMPOSITE" : "FULL_OBJECT";
}

void gateway_description_set_etag(gateway_description_t *description, const s3_digest_t *md5,
                                  unsigned parts)
{
    char suffix[sizeof("-4294967295")] = "";

    if (parts > 0) {
        snprintf(suffix, sizeof(suffix), "-%u", parts);
    }
    snprintf(description->etag, sizeof(description->etag), "\"%.32s%s\"", s3_digest_hex(md5).text,
             suffix);
}

static void read_line(gateway_description_t *description, const char *name, const char *value)
{
    const s3_algorithm_t algorithm = s3_algorithm_find(name);
    s3_digest_t md5 = {S3_CHECKSUM_MD5, {0}};
    unsigned parts;

    if (strcmp(name, "etag") == 0) {
        if (s3_hex_decode(value, md5.bytes, MD5_DIGITS / 2) &&
            parse_parts(value + MD5_DIGITS, &parts)) {
            gateway_description_set_etag(description, &md5, parts);
        }
    } else if (s3_has_prefix(name, "x-amz-checksum-")) {
        gateway_checksum_parse(algorithm, value, &description->checksum);
    } else if ((name[strspn(name, NAME_LETTERS)] == '\0') && gateway_is_header_value(value)) {
        s3_fields_add(&description->headers, name, value);
    }
}

bool gateway_description_parse(const char *notes, const ucp_objrdma_object_info_t *info,
                               gateway_description_t *description)
{
    s3_fields_t lines = {0};

    while (*notes != '\0') {
        const size_t length = strcspn(notes, "\n");

        s3_fields_add_line(&lines, notes, length);
        notes += length + (notes[length] == '\n');
    }
    for (size_t i = 0; i < lines.count; ++i) {
        if (lines.items[i].name[0] != '\0') {
            read_line(description, lines.items[i].name, lines.items[i].value);
        }
    }

    const bool is_whole = !lines.failed && !description->headers.failed;
    s3_fields_free(&lines);
    gateway_description_complete(description, info);
    return is_whole;
}

void gateway_description_format(const gateway_description_t *description, s3_text_t *notes)
{
    const s3_algorithm_t algorithm = description->checksum.digest.algorithm;

    if (description->etag[0] != '\0') {
        s3_text_printf(notes, "etag: %.*s\n", (int)strlen(description->etag) - 2,
                       description->etag + 1);
    }
    if (algorithm != S3_CHECKSUM_NONE) {
        s3_text_printf(notes, "%s: %s\n", s3_algorithms[algorithm].header,
                       gateway_checksum_format(&description->checksum).text);
    }
    for (size_t i = 0; i < description->headers.count; ++i) {
        s3_text_printf(notes, "%s: %s\n", description->headers.items[i].name,
                       description->headers.items[i].value);
    }
    notes->failed |= description->headers.failed;
}

void gateway_description_complete(gateway_description_t *description,
                                  const ucp_objrdma_object_info_t *info)
{
    description->info = *info;
    /* Clients take an ETag for an MD5 unless it ends like that of a multipart upload. */
    if (description->etag[0] == '\0') {
        snprintf(description->etag, sizeof(description->etag), "\"%016" PRIx64 "%016" PRIx64 "-1\"",
                 info->version, info->size);
    }
    if ((description->checksum.digest.algorithm == S3_CHECKSUM_NONE) &&
        (info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C)) {
        description->checksum.digest = s3_digest_of_crc(S3_CHECKSUM_CRC32C, info->crc32c);
    }
}

bool gateway_is_kept_header(const char *name)
{
    return s3_has_prefix(name, USER_PREFIX) ||
           s3_is_among(name, "cache-control content-disposition content-encoding "
                             "content-language content-type expires");
}

bool gateway_is_header_value(const char *text)
{
    for (const uint8_t *next = (const uint8_t *)text; *next != '\0'; ++next) {
        if (((*next < ' ') && (*next != '\t')) || (*next == 0x7f)) {
            return false;
        }
    }
    return true;
}

/* "aws-chunked" describes the request's body, and not the object. */
static void keep_encodings(s3_fields_t *kept, const char *list)
{
    s3_text_t others = {0};

    while (*(list += strspn(list, ", \t")) != '\0') {
        const int length = (int)strcspn(list, ", \t");

        if ((length != strlen("aws-chunked")) || !s3_has_prefix(list, "aws-chunked")) {
            s3_text_printf(&others, "%s%.*s", (others.length > 0) ? ", " : "", length, list);
        }
        list += length;
    }
    if (others.length > 0) {
        s3_fields_add(kept, "content-encoding", others.data);
    }
    kept->failed |= others.failed;
    s3_text_free(&others);
}

bool gateway_description_keep(gateway_description_t *description, const s3_fields_t *headers,
                              gateway_error_t *error)
{
    size_t of_user = 0, in_all = 0;

    for (size_t i = 0; i < headers->count; ++i) {
        const char *name = headers->items[i].name, *value = headers->items[i].value;
        const size_t size = strlen(name) + strlen(value);

        if (!gateway_is_kept_header(name)) {
            continue;
        }
        if ((name[strspn(name, NAME_LETTERS)] != '\0') || !gateway_is_header_value(value)) {
            return gateway_fail(error, GATEWAY_INVALID_ARGUMENT,
                                "'%.100s' has a character that no header can hold", name);
        }
        of_user += s3_has_prefix(name, USER_PREFIX) ? size - strlen(USER_PREFIX) : 0;
        if (strcmp(name, "content-encoding") == 0) {
            keep_encodings(&description->headers, value);
        } else {
            s3_fields_add(&description->headers, name, value);
        }
    }
    for (size_t i = 0; i < description->headers.count; ++i) {
        in_all += strlen(description->headers.items[i].name) + strlen(": \n") +
                  strlen(description->headers.items[i].value);
    }
    if ((of_user > GATEWAY_USER_METADATA_MAX) || (in_all > GATEWAY_METADATA_MAX)) {
        return gateway_fail(error, GATEWAY_KIND(400, "MetadataTooLarge"),
                            "an object keeps at most %d bytes of headers, and %d of x-amz-meta-*",
                            GATEWAY_METADATA_MAX, GATEWAY_USER_METADATA_MAX);
    }
    return !description->headers.failed || gateway_fail_for_memory(error);
}

void gateway_description_free(gateway_description_t *description)
{
    s3_fields_free(&description->headers);
    *description = (gateway_description_t){0};
}
