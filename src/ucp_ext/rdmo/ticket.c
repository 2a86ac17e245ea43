#include "rdmo/ticket.h"

#include "api/object.h"
#include "base/error.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FAMILY "rdmo"
#define PREFIX FAMILY "1:"
#define SPACES " \t\r\n"

enum {
    QUEUE_DIGITS = 16
};

void rdmo_secret_format(const uint64_t *two_words, char *secret)
{
    snprintf(secret, RDMO_SECRET_DIGITS + 1, "%016" PRIx64 "%016" PRIx64, two_words[0],
             two_words[1]);
}

ucs_status_t rdmo_secret_check(const char *secret)
{
    if ((secret == NULL) || (secret[0] == '\0') || (strlen(secret) > UCP_OBJRDMA_KEY_MAX)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the worker's secret must have 1 to %d bytes",
                             UCP_OBJRDMA_KEY_MAX);
    }
    return UCS_OK;
}

void rdmo_ticket_format(const rdmo_ticket_t *ticket, char *text)
{
    snprintf(text, UCP_OBJRDMA_RDMO_TICKET_MAX, PREFIX "%016" PRIx64 ":%s@%s", ticket->queue,
             ticket->secret, ticket->address);
}

static bool is_field(const char *text, size_t digits, char end)
{
    return (strspn(text, "0123456789abcdefABCDEF") == digits) && (text[digits] == end);
}

/* The text is never quoted, because it holds a secret. */
static ucs_status_t refuse(const char *why)
{
    return objrdma_error(UCS_ERR_INVALID_PARAM,
                         "the ticket %s; check that it was copied whole, in the form " PREFIX
                         "QUEUE:SECRET@HOST:PORT",
                         why);
}

ucs_status_t rdmo_ticket_parse(const char *text, rdmo_ticket_t *ticket)
{
    size_t length;

    if (text == NULL) {
        return refuse("is NULL");
    }
    text += strspn(text, SPACES);
    if (strncasecmp(text, PREFIX, strlen(PREFIX)) != 0) {
        return ((strncasecmp(text, FAMILY, strlen(FAMILY)) == 0) &&
                isdigit((unsigned char)text[strlen(FAMILY)]))
                   ? objrdma_error(UCS_ERR_UNSUPPORTED, "the ticket is of another version; use the "
                                                        "same release of objrdma on both sides")
                   : refuse("is not one of RDMO's");
    }
    text += strlen(PREFIX);
    if (!is_field(text, QUEUE_DIGITS, ':')) {
        return refuse("has no queue of 16 hex digits");
    }
    ticket->queue = strtoull(text, NULL, 16);
    text += QUEUE_DIGITS + 1;
    if (!is_field(text, RDMO_SECRET_DIGITS, '@')) {
        return refuse("has no secret of 32 hex digits");
    }
    for (int i = 0; i < RDMO_SECRET_DIGITS; ++i) {
        ticket->secret[i] = (char)tolower((unsigned char)*text++);
    }
    ticket->secret[RDMO_SECRET_DIGITS] = '\0';

    length = strcspn(++text, SPACES);
    if ((length == 0) || (length >= RDMO_ADDRESS_MAX) ||
        (text[length + strspn(text + length, SPACES)] != '\0')) {
        return refuse("does not end with an address");
    }
    snprintf(ticket->address, sizeof(ticket->address), "%.*s", (int)length, text);
    return UCS_OK;
}
