#include "s3/common/fields.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Takes both strings over. Either is NULL if it could not be made. */
static void adopt(s3_fields_t *fields, char *name, char *value)
{
    s3_field_t *items = fields->items;

    /* The room doubles whenever the count is a power of two. */
    if ((fields->count & (fields->count - 1)) == 0) {
        items = reallocarray(items, 2 * fields->count + 1, sizeof(*items));
    }
    if (items != NULL) {
        fields->items = items;
    }
    if ((items == NULL) || (name == NULL) || (value == NULL)) {
        fields->failed = true;
        free(name);
        free(value);
        return;
    }
    items[fields->count++] = (s3_field_t){name, value};
}

void s3_fields_add(s3_fields_t *fields, const char *name, const char *value)
{
    adopt(fields, strdup(name), strdup(value));
}

void s3_fields_printf(s3_fields_t *fields, const char *name, const char *format, ...)
{
    va_list arguments;
    char *value;

    va_start(arguments, format);
    const int length = vasprintf(&value, format, arguments);
    va_end(arguments);
    adopt(fields, strdup(name), (length < 0) ? NULL : value);
}

static char *copy_trimmed(const char *start, const char *end)
{
    while ((start < end) && (strchr(" \t\r\n", *start) != NULL)) {
        ++start;
    }
    while ((start < end) && (strchr(" \t\r\n", end[-1]) != NULL)) {
        --end;
    }
    return strndup(start, end - start);
}

bool s3_fields_add_line(s3_fields_t *fields, const char *line, size_t length)
{
    const char *const colon = memchr(line, ':', length);

    if ((colon == NULL) || (colon == line) || (memchr(line, '\0', length) != NULL)) {
        return false;
    }
    adopt(fields, copy_trimmed(line, colon), copy_trimmed(colon + 1, line + length));
    return true;
}

static const char *find(const s3_fields_t *fields, const char *name,
                        int (*compare)(const char *, const char *))
{
    for (size_t i = 0; i < fields->count; ++i) {
        if (compare(fields->items[i].name, name) == 0) {
            return fields->items[i].value;
        }
    }
    return NULL;
}

const char *s3_fields_header(const s3_fields_t *fields, const char *name)
{
    return find(fields, name, strcasecmp);
}

const char *s3_fields_parameter(const s3_fields_t *fields, const char *name)
{
    return find(fields, name, strcmp);
}

static int compare_fields(const void *left, const void *right)
{
    const s3_field_t *const a = left, *const b = right;
    const int order = strcmp(a->name, b->name);

    return (order != 0) ? order : strcmp(a->value, b->value);
}

void s3_fields_sort(s3_fields_t *fields)
{
    if (fields->count > 1) {
        qsort(fields->items, fields->count, sizeof(*fields->items), compare_fields);
    }
}

void s3_fields_free(s3_fields_t *fields)
{
    for (size_t i = 0; i < fields->count; ++i) {
        free(fields->items[i].name);
        free(fields->items[i].value);
    }
    free(fields->items);
    *fields = (s3_fields_t){0};
}
