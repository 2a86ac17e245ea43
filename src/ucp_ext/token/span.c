#include "token/span.h"

#include "base/error.h"

#include <string.h>
#include <strings.h>

#define WHITE_SPACE " \t\r\n\v\f"
#define HEADER_NAME "-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static int hex_digit(char letter)
{
    const char lower = (char)(letter | 0x20);

    if ((letter >= '0') && (letter <= '9')) {
        return letter - '0';
    }
    return ((lower >= 'a') && (lower <= 'f')) ? lower - 'a' + 10 : -1;
}

objrdma_span_t objrdma_span_unwrap(const char *text)
{
    text += strspn(text, WHITE_SPACE);
    /* Every header that carries a token starts like this, and no token does. */
    if (strncasecmp(text, "x-", 2) == 0) {
        const char *colon = text + strspn(text, HEADER_NAME);

        colon += strspn(colon, WHITE_SPACE);
        if (*colon == ':') {
            text = colon + 1 + strspn(colon + 1, WHITE_SPACE);
        }
    }

    size_t length = strlen(text);
    while ((length > 0) && (strchr(WHITE_SPACE, text[length - 1]) != NULL)) {
        --length;
    }
    return (objrdma_span_t){text, length};
}

size_t objrdma_span_split(objrdma_span_t text, objrdma_span_t *fields)
{
    const char *const end = text.start + text.length;
    const char *start = text.start;

    for (size_t i = 0; i < OBJRDMA_SPANS_MAX; ++i) {
        fields[i] = (objrdma_span_t){end, 0};
    }
    for (size_t count = 0;; ++count) {
        const char *colon = memchr(start, ':', end - start);

        if (count < OBJRDMA_SPANS_MAX) {
            fields[count] = (objrdma_span_t){start, ((colon != NULL) ? colon : end) - start};
        }
        if (colon == NULL) {
            return count + 1;
        }
        start = colon + 1;
    }
}

bool objrdma_span_is(objrdma_span_t span, const char *word)
{
    return (span.length == strlen(word)) && (strncasecmp(span.start, word, span.length) == 0);
}

ucs_status_t objrdma_span_check_hex(objrdma_span_t span, size_t least, size_t most,
                                    ucp_objrdma_dialect_t dialect, const char *name)
{
    const char *const kind = ucp_objrdma_dialect_name(dialect);

    for (size_t i = 0; i < span.length; ++i) {
        const unsigned char letter = span.start[i];

        if (hex_digit(span.start[i]) >= 0) {
            continue;
        }
        if ((letter >= ' ') && (letter <= '~')) {
            return objrdma_error(UCS_ERR_INVALID_PARAM,
                                 "bad %s token: its %s has '%c', which is no hex digit", kind, name,
                                 letter);
        }
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "bad %s token: its %s has the byte 0x%02x, which is no hex digit",
                             kind, name, letter);
    }
    if ((span.length < least) || (span.length > most)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "bad %s token: its %s has %zu hex digits, not %s%zu", kind, name,
                             span.length, (least == most) ? "" : "1 to ", most);
    }
    return UCS_OK;
}

uint64_t objrdma_hex_number(const char *digits, size_t count)
{
    uint64_t value = 0;

    for (size_t i = 0; i < count; ++i) {
        value = (value << 4) | (unsigned)hex_digit(digits[i]);
    }
    return value;
}

void objrdma_hex_bytes(const char *digits, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; ++i) {
        bytes[i] = (uint8_t)objrdma_hex_number(digits + 2 * i, 2);
    }
}
