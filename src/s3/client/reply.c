#include "s3/client/reply.h"

#include "s3/common/crc.h"
#include "s3/common/date.h"
#include "s3/common/words.h"
#include "s3/common/xml.h"

#include <stdio.h>
#include <string.h>

#define NOT_IMPLEMENTED 501

typedef struct {
    const char *code;
    unsigned status;
    ucp_objrdma_outcome_t outcome;
    bool is_transient;
    const char *text; /* for an answer with no message, as to a HEAD */
} meaning_t;

/* The first row with the answer's code or its status counts. */
static const meaning_t meanings[] = {
    {"NoSuchUpload", .outcome = OBJRDMA_OUTCOME(STORAGE_FAILED)},
    {"InvalidBucketName", .outcome = OBJRDMA_OUTCOME(BAD_KEY)},
    {"KeyTooLongError", .outcome = OBJRDMA_OUTCOME(BAD_KEY)},
    {"InvalidObjectName", .outcome = OBJRDMA_OUTCOME(BAD_KEY)},
    {"XMinioInvalidObjectName", .outcome = OBJRDMA_OUTCOME(BAD_KEY)},
    {"XMinioInvalidResourceName", .outcome = OBJRDMA_OUTCOME(BAD_KEY)},
    {"ExpiredToken", .outcome = OBJRDMA_OUTCOME(DENIED)},
    {"InvalidToken", .outcome = OBJRDMA_OUTCOME(DENIED)},
    {"AuthorizationHeaderMalformed", .outcome = OBJRDMA_OUTCOME(DENIED)},
    {"EntityTooLarge", 413, .outcome = OBJRDMA_OUTCOME(TOO_LARGE), .text = "it is too large"},
    {"QuotaExceeded", 507, .outcome = OBJRDMA_OUTCOME(NO_SPACE), .text = "it has no space"},
    {"BadDigest", .outcome = OBJRDMA_OUTCOME(VERIFY_FAILED)},
    {"XAmzContentChecksumMismatch", .outcome = OBJRDMA_OUTCOME(VERIFY_FAILED)},
    {"RDMATransferFailed", 0, OBJRDMA_OUTCOME(WIRE_FAILED), true, NULL},
    {"RequestTimeout", 408, OBJRDMA_OUTCOME(TIMED_OUT), true, "it timed out"},
    {"SlowDown", 503, OBJRDMA_OUTCOME(BUSY), true, "it is busy"},
    {NULL, 429, OBJRDMA_OUTCOME(BUSY), true, "it is busy"},
    {NULL, 504, OBJRDMA_OUTCOME(TIMED_OUT), true, "it timed out"},
    {"InternalError", 500, OBJRDMA_OUTCOME(STORAGE_FAILED), true, "it failed"},
    {NULL, 502, OBJRDMA_OUTCOME(STORAGE_FAILED), true, "it failed"},
    {NULL, 401, OBJRDMA_OUTCOME(DENIED), false, "access is denied; check the credentials"},
    {NULL, 403, OBJRDMA_OUTCOME(DENIED), false, "access is denied; check the credentials"},
    {NULL, 404, OBJRDMA_OUTCOME(NOT_FOUND), false, "there is no such object, or no such bucket"},
    {NULL, 412, OBJRDMA_OUTCOME(CHANGED), false, "the object has been replaced"},
    {NULL, 416, OBJRDMA_OUTCOME(BAD_RANGE), false, "the range is outside the object"},
    {NULL, 405, OBJRDMA_OUTCOME(UNSUPPORTED), false, "it does not take the request"},
    {NULL, NOT_IMPLEMENTED, OBJRDMA_OUTCOME(UNSUPPORTED), false, "it does not take the request"}};

void s3_reply_free(s3_reply_t *reply)
{
    s3_fields_free(&reply->headers);
    s3_text_free(&reply->body);
    *reply = (s3_reply_t){0};
}

static const char *header(const s3_reply_t *reply, const char *name)
{
    return s3_fields_header(&reply->headers, name);
}

static s3_xml_t *parse_body(const s3_reply_t *reply)
{
    const char *why;

    return (reply->body.length > 0) ? s3_xml_parse(reply->body.data, reply->body.length, &why)
                                    : NULL;
}

static const meaning_t *find_meaning(unsigned status, const char *code)
{
    static const meaning_t unknown = {.outcome = OBJRDMA_OUTCOME(BAD_MESSAGE)};

    for (size_t i = 0; i < sizeof(meanings) / sizeof(meanings[0]); ++i) {
        if (((meanings[i].code != NULL) && (strcmp(meanings[i].code, code) == 0)) ||
            ((meanings[i].status != 0) && (meanings[i].status == status))) {
            return &meanings[i];
        }
    }
    return &unknown;
}

static void note_error(const s3_reply_t *reply, const s3_xml_t *root, const char *server,
                       s3_error_t *error)
{
    const char *const code = s3_xml_text(root, "Code"), *message = s3_xml_text(root, "Message");
    const char *const region = header(reply, "x-amz-bucket-region");
    const bool is_elsewhere = (region != NULL) && (reply->status >= 300) && (reply->status <= 400);

    snprintf(error->code, sizeof(error->code), "%s", (code != NULL) ? code : "");
    snprintf(error->said, sizeof(error->said), "%s", (message != NULL) ? message : "");

    const meaning_t *const meaning = find_meaning(reply->status, error->code);

    /* The condition was ours, so the server's words about it would tell the user nothing. */
    if ((message == NULL) || (message[0] == '\0') ||
        (meaning->outcome == OBJRDMA_OUTCOME(CHANGED))) {
        message = meaning->text;
    }
    error->is_transient = meaning->is_transient;
    objrdma_fail(&error->failure, meaning->outcome, "%s answered %u%s%s: %.300s%s%.40s", server,
                 reply->status, (code != NULL) ? " " : "", error->code,
                 (message != NULL) ? message : "check the endpoint, the region and the names",
                 is_elsewhere ? "; the bucket is in the region " : "", is_elsewhere ? region : "");
}

void s3_reply_find_error(const s3_reply_t *reply, const char *server, s3_error_t *error)
{
    /* A key cannot put this into a listing, where its '<' would be escaped. */
    if (s3_reply_is_good(reply) && (strstr(s3_text_string(&reply->body), "<Error") == NULL)) {
        return;
    }

    s3_xml_t *const root = parse_body(reply);
    const bool is_error = (root != NULL) && (strcmp(root->name, "Error") == 0);

    if (is_error || !s3_reply_is_good(reply)) {
        note_error(reply, is_error ? root : NULL, server, error);
    }
    s3_xml_free(root);
}

s3_verdict_t s3_reply_verdict(const s3_reply_t *reply, uint64_t length)
{
    const char *const word = header(reply, S3_REPLY_HEADER);
    const char *const count = header(reply, S3_BYTES_HEADER);
    uint64_t status = 0, moved;

    s3_decimal_parse(word, &status);
    if ((status == NOT_IMPLEMENTED) || (reply->status == NOT_IMPLEMENTED)) {
        return S3_VERDICT_DECLINED;
    }
    if (!s3_reply_is_good(reply)) {
        return S3_VERDICT_FAILED;
    }
    if (word == NULL) {
        return S3_VERDICT_UNPROVED;
    }
    if (((status != 200) && (status != 204) && (status != 206)) || (reply->received > 0)) {
        return S3_VERDICT_WRONG;
    }
    if (count == NULL) {
        return S3_VERDICT_UNPROVED;
    }
    return (s3_decimal_parse(count, &moved) && (moved == length)) ? S3_VERDICT_MOVED
                                                                  : S3_VERDICT_WRONG;
}

static bool skip_number(const char **text_p, uint64_t expected, char then)
{
    uint64_t value;

    return s3_decimal_scan(text_p, &value) && (value == expected) && (*(*text_p)++ == then);
}

bool s3_reply_fits_range(const s3_reply_t *reply, uint64_t offset, uint64_t length, uint64_t size)
{
    const char *text = header(reply, "Content-Range");
    uint64_t rdma_status = 0;

    /* A server that has missed the Range may send the object's start, cut to the window. */
    if (text == NULL) {
        s3_decimal_parse(header(reply, S3_REPLY_HEADER), &rdma_status);
        return (offset == 0) || (reply->status == 206) || (rdma_status == 206);
    }
    if (!s3_has_prefix(text, "bytes")) {
        return false;
    }
    text += 5 + strspn(text + 5, " =");
    return skip_number(&text, offset, '-') && skip_number(&text, offset + length - 1, '/') &&
           ((strcmp(text, "*") == 0) || skip_number(&text, size, '\0'));
}

s3_digest_t s3_reply_object_checksum(const s3_reply_t *reply)
{
    static const s3_algorithm_t by_cost[] = {S3_CHECKSUM_CRC32C, S3_CHECKSUM_CRC32,
                                             S3_CHECKSUM_CRC64NVME, S3_CHECKSUM_SHA1,
                                             S3_CHECKSUM_SHA256};
    const char *const type = header(reply, "x-amz-checksum-type");
    s3_digest_t digest = {0};

    /* A checksum of the parts' checksums has this type, or ends with "-N" and does not parse. */
    if (s3_is_word(type, "COMPOSITE")) {
        return digest;
    }
    for (size_t i = 0; i < sizeof(by_cost) / sizeof(by_cost[0]); ++i) {
        if (s3_digest_parse_base64(by_cost[i], header(reply, s3_algorithms[by_cost[i]].header),
                                   &digest)) {
            break;
        }
    }
    return digest;
}

s3_digest_t s3_reply_rdma_checksum(const s3_reply_t *reply)
{
    const char *text = header(reply, S3_CHECKSUM_HEADER);
    const s3_algorithm_t algorithm = s3_digest_scan_name(&text);
    s3_digest_t digest = {0};

    s3_digest_parse_base64(algorithm, text, &digest);
    return digest;
}

bool s3_reply_info(const s3_reply_t *reply, ucp_objrdma_object_info_t *info)
{
    const s3_digest_t checksum = s3_reply_object_checksum(reply);
    const char *const range = header(reply, "Content-Range");
    const char *const slash = (range != NULL) ? strchr(range, '/') : NULL;
    uint64_t size;

    if (!s3_decimal_parse((slash != NULL) ? slash + 1 : header(reply, "Content-Length"), &size) ||
        (size > INT64_MAX)) {
        return false;
    }
    *info =
        (ucp_objrdma_object_info_t){.field_mask = UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE, .size = size};
    if (s3_date_parse(header(reply, "Last-Modified"), &info->modified)) {
        info->field_mask |= UCP_OBJRDMA_OBJECT_INFO_FIELD_MODIFIED;
    }
    if (checksum.algorithm == S3_CHECKSUM_CRC32C) {
        info->field_mask |= UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C;
        info->crc32c = s3_digest_crc(&checksum);
    }
    s3_info_set_version(info, header(reply, "ETag"));
    return true;
}

void s3_tag_copy(char to[S3_TAG_MAX + 1], const char *tag)
{
    size_t length = 0;

    /* A proxy that compresses marks a tag as weak. */
    tag = (tag == NULL) ? "" : (strncmp(tag, "W/\"", 3) == 0) ? tag + 2 : tag;
    tag += tag[0] == '"';
    while ((tag[length] > ' ') && (tag[length] <= '~') && (tag[length] != '"')) {
        ++length;
    }
    if ((length > S3_TAG_MAX) || (tag[length + (tag[length] == '"')] != '\0')) {
        length = 0;
    }
    *(char *)mempcpy(to, tag, length) = '\0';
}

void s3_info_set_version(ucp_objrdma_object_info_t *info, const char *etag)
{
    char bare[S3_TAG_MAX + 1];

    s3_tag_copy(bare, etag);
    if (bare[0] != '\0') {
        info->field_mask |= UCP_OBJRDMA_OBJECT_INFO_FIELD_VERSION;
        info->version = s3_crc64nvme(0, bare, strlen(bare));
    }
}

bool s3_reply_has_part(const s3_reply_t *reply, unsigned number, uint64_t size)
{
    s3_xml_t *const root = parse_body(reply);
    bool is_found = false;
    uint64_t value;

    for (const s3_xml_t *part = s3_xml_child(root, "Part"); part != NULL;
         part = s3_xml_next(part)) {
        if (s3_decimal_parse(s3_xml_text(part, "PartNumber"), &value) && (value == number)) {
            is_found = s3_decimal_parse(s3_xml_text(part, "Size"), &value) && (value == size);
        }
    }
    s3_xml_free(root);
    return is_found;
}
