/* Comparing the names of headers and parameters. */
#ifndef OBJRDMA_S3_GATEWAY_WORDS_H
#define OBJRDMA_S3_GATEWAY_WORDS_H

#include <stdbool.h>
#include <string.h>
#include <strings.h>

/* In either letter case. */
static inline bool gateway_has_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* The same. `text` may be NULL. */
static inline bool gateway_is_word(const char *text, const char *word)
{
    return (text != NULL) && (strcasecmp(text, word) == 0);
}

/* Whether it is exactly one of `words`, which have a space between them. */
static inline bool gateway_is_among(const char *text, const char *words)
{
    while (*words != '\0') {
        const size_t length = strcspn(words, " ");

        if ((strncmp(text, words, length) == 0) && (text[length] == '\0')) {
            return true;
        }
        words += length + (words[length] == ' ');
    }
    return false;
}

#endif
