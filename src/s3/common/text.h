/* A growing text. After a failed allocation it takes nothing more, so callers check once. */
#ifndef OBJRDMA_S3_TEXT_H
#define OBJRDMA_S3_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty text. */
typedef struct {
    char *data; /* ends with a NUL; NULL until something is added */
    size_t length;
    size_t capacity;
    bool failed;
} s3_text_t;

void s3_text_append(s3_text_t *text, const void *bytes, size_t length);
void s3_text_add(s3_text_t *text, const char *string);
void s3_text_printf(s3_text_t *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Never NULL. Valid until the text changes. */
const char *s3_text_string(const s3_text_t *text);

/* Keeps the first `length` bytes, and the memory. */
void s3_text_truncate(s3_text_t *text, size_t length);

/* Hands over the string, for free(), and empties the text. NULL if memory ran out. */
char *s3_text_take(s3_text_t *text);

/* Leaves an empty text. */
void s3_text_free(s3_text_t *text);

#endif
