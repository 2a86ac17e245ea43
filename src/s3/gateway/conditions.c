#include "s3/gateway/conditions.h"

#include "s3/common/date.h"
#include "s3/common/encoding.h"
#include "s3/common/words.h"

#include <stdio.h>

#define SPACES " \t\r\n"

static const char *find(const s3_fields_t *headers, const char *prefix, const char *name)
{
    char whole[64];

    snprintf(whole, sizeof(whole), "%s%s", prefix, name);
    return s3_fields_header(headers, whole);
}

gateway_conditions_t gateway_conditions_read(const s3_fields_t *headers, const char *prefix)
{
    return (gateway_conditions_t){
        .match = find(headers, prefix, "if-match"),
        .none_match = find(headers, prefix, "if-none-match"),
        .modified_since = find(headers, prefix, "if-modified-since"),
        .unmodified_since = find(headers, prefix, "if-unmodified-since"),
    };
}

bool gateway_conditions_exist(const gateway_conditions_t *conditions)
{
    return (conditions->match != NULL) || (conditions->none_match != NULL) ||
           (conditions->modified_since != NULL) || (conditions->unmodified_since != NULL);
}

static bool is_same_tag(const char *word, size_t length, const char *etag)
{
    if ((length >= 2) && (word[0] == '"') && (word[length - 1] == '"')) {
        ++word;
        length -= 2;
    }
    return (length + 2 == strlen(etag)) && (strncasecmp(word, etag + 1, length) == 0);
}

bool gateway_etag_is(const char *text, const char *etag)
{
    text += strspn(text, SPACES);

    const size_t length = strcspn(text, SPACES);
    return is_same_tag(text, length, etag) &&
           (text[length + strspn(text + length, SPACES)] == '\0');
}

static bool is_listed(const char *list, const char *etag, bool may_be_weak)
{
    while (*(list += strspn(list, "," SPACES)) != '\0') {
        list += (may_be_weak && (strncmp(list, "W/", 2) == 0)) ? 2 : 0;

        const size_t length = strcspn(list, "," SPACES);
        if (is_same_tag(list, length, "\"*\"") || is_same_tag(list, length, etag)) {
            return true;
        }
        list += length;
    }
    return false;
}

/* HTTP's times have whole seconds. */
static bool is_later(int64_t first, int64_t second)
{
    return first / S3_NANOSECONDS > second / S3_NANOSECONDS;
}

/* In the order of RFC 9110, 13.2.2, which also has a date that cannot be read ignored. */
gateway_verdict_t gateway_conditions_judge(const gateway_conditions_t *conditions, const char *etag,
                                           int64_t modified)
{
    int64_t time;

    if (etag == NULL) {
        return (conditions->match != NULL) ? GATEWAY_CONDITIONS_FAIL : GATEWAY_CONDITIONS_HOLD;
    }
    if ((conditions->match != NULL)
            ? !is_listed(conditions->match, etag, false)
            : (s3_date_parse(conditions->unmodified_since, &time) && is_later(modified, time))) {
        return GATEWAY_CONDITIONS_FAIL;
    }
    if ((conditions->none_match != NULL)
            ? is_listed(conditions->none_match, etag, true)
            : (s3_date_parse(conditions->modified_since, &time) && !is_later(modified, time))) {
        return GATEWAY_CONDITIONS_NOT_MODIFIED;
    }
    return GATEWAY_CONDITIONS_HOLD;
}

bool gateway_range_counts(const char *if_range, const char *etag, int64_t modified)
{
    int64_t time;

    return (if_range == NULL) || gateway_etag_is(if_range, etag) ||
           (s3_date_parse(if_range, &time) && !is_later(modified, time) &&
            !is_later(time, modified));
}

/* A number past 64 bits is still past the object's end. */
static bool scan_position(const char **text_p, uint64_t *position_p)
{
    const char *start = *text_p + strspn(*text_p, SPACES);
    const size_t digits = strspn(start, "0123456789");

    *text_p = start + digits + strspn(start + digits, SPACES);
    if (!s3_decimal_scan(&start, position_p)) {
        *position_p = UINT64_MAX;
    }
    return digits > 0;
}

gateway_range_kind_t gateway_range_parse(const char *text, uint64_t size, gateway_range_t *range)
{
    uint64_t first, last;

    *range = (gateway_range_t){0, size};
    if ((text == NULL) || !s3_has_prefix(text, "bytes=")) {
        return GATEWAY_RANGE_WHOLE;
    }
    text += strlen("bytes=");

    const bool has_first = scan_position(&text, &first);
    if (*text++ != '-') {
        return GATEWAY_RANGE_WHOLE;
    }

    const bool has_last = scan_position(&text, &last);
    if ((*text != '\0') || (has_first ? (last < first) : !has_last)) {
        return GATEWAY_RANGE_WHOLE;
    }
    if (!has_first) {
        first = (last < size) ? size - last : 0;
        last = UINT64_MAX;
    }
    if (first >= size) {
        return GATEWAY_RANGE_OUTSIDE;
    }
    *range = (gateway_range_t){first, ((last < size) ? last + 1 : size) - first};
    return GATEWAY_RANGE_PART;
}
