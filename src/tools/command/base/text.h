/* Text for people: names that cannot steer a terminal or forge a line, and sizes. */
#ifndef OBJRDMA_COMMAND_TEXT_H
#define OBJRDMA_COMMAND_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    char text[16];
} size_text_t;

/* Writes control characters, and bytes that are not UTF-8, as \xNN. */
void text_write(FILE *stream, const char *text);

/* Whether text_write would change nothing. */
bool text_is_plain(const char *text);

bool text_starts_with(const char *text, const char *prefix);

/* Such as "1.5 MiB". */
size_text_t text_of_size(double bytes);

/* Reads such as "4096", "64K" and "1 GiB". The units are powers of 1024. */
bool text_to_size(const char *text, uint64_t *bytes_p);

/* asprintf that ends the program when memory runs out. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

#endif
