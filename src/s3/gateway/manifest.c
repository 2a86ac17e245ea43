#include "s3/gateway/manifest.h"

#include "s3/common/crc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

bool gateway_part_number_parse(const char *text, unsigned *number_p, gateway_error_t *error)
{
    uint64_t number;

    if (!s3_decimal_parse(text, &number) || (number == 0) || (number > S3_PARTS_MAX)) {
        return gateway_fail(error, GATEWAY_INVALID_ARGUMENT, "a part's number is from 1 to %d",
                            S3_PARTS_MAX);
    }
    *number_p = number;
    return true;
}

/* Copies a child's text, less the white space around it. False if it is missing or empty. */
static bool read_word(const s3_xml_t *part, const char *name, char word[GATEWAY_ETAG_MAX])
{
    const char *text = s3_xml_text(part, name);

    if (text == NULL) {
        return false;
    }
    text += strspn(text, SPACES);

    size_t length = strlen(text);
    while ((length > 0) && (strchr(SPACES, text[length - 1]) != NULL)) {
        --length;
    }
    /* No right value is long enough to be cut. */
    snprintf(word, GATEWAY_ETAG_MAX, "%.*s", (int)length, text);
    return length > 0;
}

static bool read_part(const s3_xml_t *element, gateway_listed_part_t *part, gateway_error_t *error)
{
    char word[GATEWAY_ETAG_MAX];

    if (!read_word(element, "PartNumber", word) || !read_word(element, "ETag", part->etag)) {
        return gateway_fail(error, GATEWAY_MALFORMED_XML, "a part needs a PartNumber and an ETag");
    }
    if (!gateway_part_number_parse(word, &part->number, error)) {
        return false;
    }
    for (s3_algorithm_t kind = S3_CHECKSUM_NONE + 1; kind < S3_CHECKSUM_MD5; ++kind) {
        if (read_word(element, s3_algorithms[kind].element, word) &&
            !s3_digest_parse_base64(kind, word, &part->checksum)) {
            return gateway_fail(error, GATEWAY_INVALID_PART, "the %s of part %u is not base64",
                                s3_algorithms[kind].element, part->number);
        }
    }
    return true;
}

bool gateway_manifest_parse(const s3_xml_t *root, gateway_manifest_t *manifest,
                            gateway_error_t *error)
{
    const s3_xml_t *const first = s3_xml_child(root, "Part");
    size_t count = 0;

    *manifest = (gateway_manifest_t){0};
    for (const s3_xml_t *element = first; element != NULL; element = s3_xml_next(element)) {
        ++count;
    }
    if ((count == 0) || (count > S3_PARTS_MAX)) {
        return gateway_fail(error, GATEWAY_MALFORMED_XML, "an upload has 1 to %d parts",
                            S3_PARTS_MAX);
    }
    manifest->parts = calloc(count, sizeof(*manifest->parts));
    if (manifest->parts == NULL) {
        return gateway_fail_for_memory(error);
    }
    for (const s3_xml_t *element = first; element != NULL; element = s3_xml_next(element)) {
        gateway_listed_part_t *part = &manifest->parts[manifest->count++];

        if (!read_part(element, part, error)) {
            return false;
        }
        if ((manifest->count > 1) && (part->number <= part[-1].number)) {
            return gateway_fail(error, GATEWAY_KIND(400, "InvalidPartOrder"),
                                "part %u is listed after part %u", part->number, part[-1].number);
        }
    }
    return true;
}

uint64_t gateway_manifest_fingerprint(const gateway_manifest_t *manifest)
{
    uint64_t crc = 0;

    for (size_t i = 0; i < manifest->count; ++i) {
        const gateway_listed_part_t *part = &manifest->parts[i];
        char line[sizeof("4294967295 \n") + GATEWAY_ETAG_MAX];

        crc = s3_crc64nvme(crc, line,
                           snprintf(line, sizeof(line), "%u %s\n", part->number, part->etag));
    }
    return crc;
}
