#include "s3/common/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 128

/* Makes room for `more` bytes and a NUL. */
static bool reserve(s3_text_t *text, size_t more)
{
    if (text->failed || (more > SIZE_MAX / 4 - text->length)) {
        text->failed = true;
        return false;
    }
    if ((text->data != NULL) && (text->length + more < text->capacity)) {
        return true;
    }

    const size_t capacity = 2 * (text->length + more) + FIRST_CAPACITY;
    char *const data = realloc(text->data, capacity);

    if (data == NULL) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void s3_text_append(s3_text_t *text, const void *bytes, size_t length)
{
    if (!reserve(text, length)) {
        return;
    }
    if (length > 0) {
        memcpy(text->data + text->length, bytes, length);
    }
    text->length += length;
    text->data[text->length] = '\0';
}

void s3_text_add(s3_text_t *text, const char *string)
{
    s3_text_append(text, string, strlen(string));
}

void s3_text_printf(s3_text_t *text, const char *format, ...)
{
    va_list arguments;
    char *piece;

    va_start(arguments, format);
    const int length = vasprintf(&piece, format, arguments);
    va_end(arguments);
    if (length < 0) {
        text->failed = true;
        return;
    }
    s3_text_append(text, piece, length);
    free(piece);
}

const char *s3_text_string(const s3_text_t *text)
{
    return (text->data != NULL) ? text->data : "";
}

void s3_text_truncate(s3_text_t *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->data[length] = '\0';
    }
}

char *s3_text_take(s3_text_t *text)
{
    char *string = NULL;

    s3_text_append(text, "", 0);
    if (!text->failed) {
        string = text->data;
        text->data = NULL;
    }
    s3_text_free(text);
    return string;
}

void s3_text_free(s3_text_t *text)
{
    free(text->data);
    *text = (s3_text_t){0};
}
