#include "s3/common/uri.h"

#include "s3/common/encoding.h"

#include <stdlib.h>
#include <string.h>

#define UNRESERVED "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

static void encode(s3_text_t *text, const char *string, const char *plain)
{
    static const char digits[] = "0123456789ABCDEF";

    for (;;) {
        const size_t run = strspn(string, plain);
        const uint8_t byte = string[run];

        s3_text_append(text, string, run);
        if (byte == '\0') {
            return;
        }
        s3_text_append(text, (char[]){'%', digits[byte >> 4], digits[byte & 15]}, 3);
        string += run + 1;
    }
}

void s3_uri_encode(s3_text_t *text, const char *string)
{
    encode(text, string, UNRESERVED);
}

void s3_uri_encode_path(s3_text_t *text, const char *string)
{
    encode(text, string, UNRESERVED "/");
}

void s3_uri_encode_object(s3_text_t *text, const char *bucket, const char *key)
{
    s3_text_add(text, "/");
    s3_uri_encode(text, bucket);
    s3_text_add(text, "/");
    s3_uri_encode_path(text, key);
}

static bool decode(char *string, char plus)
{
    char *out = string;

    for (const char *in = string; *in != '\0'; ++out) {
        char letter = *in++;

        if (letter == '+') {
            letter = plus;
        } else if (letter == '%') {
            if (!s3_hex_decode(in, &letter, 1) || (letter == '\0')) {
                return false;
            }
            in += 2;
        }
        *out = letter;
    }
    *out = '\0';
    return true;
}

bool s3_uri_decode(char *string)
{
    return decode(string, ' ');
}

bool s3_uri_decode_path(char *string)
{
    return decode(string, '+');
}

bool s3_query_parse(const char *query, s3_fields_t *parameters)
{
    char *const copy = strdup(query);
    char *rest = copy, *value;
    bool good = true;

    parameters->failed |= (copy == NULL);
    while (good && ((value = strsep(&rest, "&")) != NULL)) {
        if (value[0] == '\0') {
            continue;
        }

        char *const name = strsep(&value, "=");

        good = s3_uri_decode(name) && ((value == NULL) || s3_uri_decode(value));
        if (good) {
            s3_fields_add(parameters, name, (value != NULL) ? value : "");
        }
    }
    free(copy);
    return good;
}

void s3_query_format(s3_text_t *text, const s3_fields_t *parameters, const char *except)
{
    s3_fields_t encoded = {0};
    s3_text_t name = {0}, value = {0};

    /* The order is that of the encoded bytes. */
    for (size_t i = 0; i < parameters->count; ++i) {
        if ((except == NULL) || (strcmp(parameters->items[i].name, except) != 0)) {
            s3_text_truncate(&name, 0);
            s3_text_truncate(&value, 0);
            s3_uri_encode(&name, parameters->items[i].name);
            s3_uri_encode(&value, parameters->items[i].value);
            s3_fields_add(&encoded, s3_text_string(&name), s3_text_string(&value));
        }
    }
    s3_fields_sort(&encoded);
    for (size_t i = 0; i < encoded.count; ++i) {
        s3_text_printf(text, "%s%s=%s", (i > 0) ? "&" : "", encoded.items[i].name,
                       encoded.items[i].value);
    }
    text->failed |= parameters->failed || encoded.failed || name.failed || value.failed;
    s3_text_free(&name);
    s3_text_free(&value);
    s3_fields_free(&encoded);
}
