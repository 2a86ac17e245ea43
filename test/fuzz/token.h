/* What must hold for any bytes that are given as a token. The fuzzer and the tests share it. */
#ifndef OBJRDMA_FUZZ_TOKEN_H
#define OBJRDMA_FUZZ_TOKEN_H

#include "api/token.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static inline ucs_status_t fuzz_parse_token(const char *text, ucp_objrdma_token_attr_t *token)
{
    memset(token, 0, sizeof(*token));
    token->field_mask = 2 * UCP_OBJRDMA_TOKEN_ATTR_FIELD_HAS_GID - 1;
    return ucp_objrdma_token_parse(text, token);
}

static inline const char *fuzz_check_refusal(ucs_status_t status)
{
    const char *message = ucp_objrdma_last_error();

    if ((status != UCS_ERR_INVALID_PARAM) && (status != UCS_ERR_UNSUPPORTED)) {
        return "the status is not a documented one";
    }
    for (const char *letter = message; *letter != '\0'; ++letter) {
        if ((*letter < ' ') || (*letter > '~')) {
            return "the message is not printable";
        }
    }
    return (strstr(message, "token") == NULL) ? "the message is not about the token" : "";
}

/* Returns "", or the rule that was broken. It changes the text. */
static inline const char *fuzz_check_token_text(char *text)
{
    ucp_objrdma_token_attr_t first, second;
    const ucs_status_t status = fuzz_parse_token(text, &first);

    if (status != UCS_OK) {
        return fuzz_check_refusal(status);
    }
    if (first.address + first.length < first.address) {
        return "the range wraps around";
    }
    if ((first.access < 1) || (first.access > 3) || (first.fabric > UCP_OBJRDMA_FABRIC_IWARP)) {
        return "a field is out of its range";
    }
    for (char *letter = text; *letter != '\0'; ++letter) {
        *letter = (char)toupper((unsigned char)*letter);
    }
    if (fuzz_parse_token(text, &second) != UCS_OK) {
        return "upper case is refused";
    }
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both were zeroed, padding too */
    if (memcmp(&first, &second, sizeof(first)) != 0) {
        return "the letter case matters";
    }
    return "";
}

static inline const char *fuzz_check_token(const void *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    const char *broken = (text != NULL) ? fuzz_check_token_text(text) : "out of memory";

    free(text);
    return broken;
}

#endif
