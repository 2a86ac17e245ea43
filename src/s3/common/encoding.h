/* Bytes and numbers as text: hex, base64 and decimal. */
#ifndef OBJRDMA_S3_ENCODING_H
#define OBJRDMA_S3_ENCODING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The room that `size` bytes take as text, with the NUL. */
#define S3_HEX_SIZE(size)    (2 * (size) + 1)
#define S3_BASE64_SIZE(size) (((size) + 2) / 3 * 4 + 1)

/* In lower case. */
void s3_hex_encode(const void *bytes, size_t size, char *text);

/* Reads the first 2 * `size` characters, in either case. It stops at a NUL, and fails. */
bool s3_hex_decode(const char *text, void *bytes, size_t size);

void s3_base64_encode(const void *bytes, size_t size, char *text);

/* The whole text must be the padded form of exactly `size` bytes, which is at most 96. */
bool s3_base64_decode(const char *text, void *bytes, size_t size);

/* Reads the digits at `*text_p` and moves past them. Refuses no digits, signs and overflow. */
bool s3_decimal_scan(const char **text_p, uint64_t *value_p);

/* The same for a whole text, which may be NULL. */
bool s3_decimal_parse(const char *text, uint64_t *value_p);

#endif
