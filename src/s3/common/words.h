/* Comparing the names of headers and parameters. */
#ifndef OBJRDMA_S3_WORDS_H
#define OBJRDMA_S3_WORDS_H

#include <stdbool.h>
#include <string.h>
#include <strings.h>

/* In either letter case. */
static inline bool s3_has_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* The same. `text` may be NULL. */
static inline bool s3_is_word(const char *text, const char *word)
{
    return (text != NULL) && (strcasecmp(text, word) == 0);
}

static inline bool s3_find_word(const char *list, const char *separators, const char *word,
                                int (*compare)(const char *, const char *, size_t))
{
    while (*(list += strspn(list, separators)) != '\0') {
        const size_t length = strcspn(list, separators);

        if ((compare(word, list, length) == 0) && (word[length] == '\0')) {
            return true;
        }
        list += length;
    }
    return false;
}

/* Whether it is exactly one of `words`, which have a space between them. */
static inline bool s3_is_among(const char *text, const char *words)
{
    return s3_find_word(words, " ", text, strncmp);
}

/* Whether a header's list, which may be NULL, has the word in either letter case. */
static inline bool s3_list_has(const char *list, const char *separators, const char *word)
{
    return (list != NULL) && s3_find_word(list, separators, word, strncasecmp);
}

#endif
