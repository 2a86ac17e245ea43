/* Lists of names with values: the headers of a message, or the parameters of a query. */
#ifndef OBJRDMA_S3_FIELDS_H
#define OBJRDMA_S3_FIELDS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *name;
    char *value;
} s3_field_t;

/* All zeros is an empty list. It owns its strings, and keeps their order. */
typedef struct {
    s3_field_t *items;
    size_t count;
    bool failed; /* memory ran out, and a field is missing */
} s3_fields_t;

void s3_fields_add(s3_fields_t *fields, const char *name, const char *value);
void s3_fields_printf(s3_fields_t *fields, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds a line such as "Name: value\r\n", less the white space. False if it is no header. */
bool s3_fields_add_line(s3_fields_t *fields, const char *line, size_t length);

/* The first value, or NULL. A header's name matches in either case; a parameter's exactly. */
const char *s3_fields_header(const s3_fields_t *fields, const char *name);
const char *s3_fields_parameter(const s3_fields_t *fields, const char *name);

/* By the bytes of their names, and then of their values. */
void s3_fields_sort(s3_fields_t *fields);

/* Leaves an empty list. */
void s3_fields_free(s3_fields_t *fields);

#endif
