#include "base/address.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

char *server_address_parse(const struct argp_state *state, const char *text)
{
    const char *end = (text[0] == '[') ? strchr(text, ']') : text + strcspn(text, ":");

    if ((end == NULL) || (end == text) || ((*end == ':') && (strchr(end + 1, ':') != NULL))) {
        options_refuse(state, "'%s' is not HOST:PORT; an IPv6 address goes in brackets", text);
    }
    end += (*end == ']');
    if (*end == '\0') {
        return text_format("%s:" DEFAULT_PORT, text);
    }

    const size_t digits = strspn(end + 1, "0123456789");
    if ((*end != ':') || (digits == 0) || (end[1 + digits] != '\0') ||
        (strtoul(end + 1, NULL, 10) > UINT16_MAX)) {
        options_refuse(state, "the port in '%s' is not a number up to 65535", text);
    }
    return text_format("%s", text);
}
