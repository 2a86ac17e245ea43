#include "base/text.h"

#include "base/report.h"
#include "object/utf8.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_harmless(uint32_t code)
{
    const bool is_control = (code < 0x20) || ((code >= 0x7f) && (code < 0xa0));
    const bool reorders_or_breaks =
        ((code >= 0x2028) && (code <= 0x202e)) || ((code >= 0x2066) && (code <= 0x2069));

    return !is_control && !reorders_or_breaks;
}

/* The bytes of the first character, or 0 if it must be escaped.  */
static size_t plain_length(const char *text)
{
    uint32_t code = 0;
    const size_t length = objrdma_utf8_decode(text, &code);

    return is_harmless(code) ? length : 0;
}

static size_t plain_span(const char *text)
{
    size_t span = 0;

    for (size_t length; (length = plain_length(text + span)) > 0;) {
        span += length;
    }
    return span;
}

void text_write(FILE *stream, const char *text)
{
    while (*text != '\0') {
        const size_t span = plain_span(text);

        fwrite(text, 1, span, stream);
        text += span;
        if (*text != '\0') {
            fprintf(stream, "\\x%02x", (unsigned char)*text++);
        }
    }
}

bool text_is_plain(const char *text)
{
    return text[plain_span(text)] == '\0';
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

size_text_t text_of_size(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_text_t size;
    size_t unit = 0;

    while ((bytes >= 1024) && (unit + 1 < sizeof(units) / sizeof(units[0]))) {
        bytes /= 1024;
        ++unit;
    }
    snprintf(size.text, sizeof(size.text), "%.*f %s",
             (unit > 0) && (bytes != (double)(uint64_t)bytes), bytes, units[unit]);
    return size;
}

bool text_to_size(const char *text, uint64_t *bytes_p)
{
    static const char units[] = "KMGT";
    unsigned shift = 0;
    char *end;

    text += strspn(text, " ");
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || (errno != 0)) {
        return false;
    }

    end += strspn(end, " ");
    const char *unit = strchrnul(units, toupper((unsigned char)*end));
    if (*unit != '\0') {
        shift = 10 * (unit - units + 1);
        end += (tolower((unsigned char)end[1]) == 'i') ? 2 : 1;
    }
    if (((*end != '\0') && (strcasecmp(end, "B") != 0)) || (number > (UINT64_MAX >> shift))) {
        return false;
    }
    *bytes_p = number << shift;
    return true;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated((length >= 0) ? text : NULL);
}
