/* SPDX-License-Identifier: BSD-3-Clause */

#include "util.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void print_line(const char *format, va_list arguments)
{
    int saved_errno = errno;
    char text[1024];

    vsnprintf(text, sizeof(text), format, arguments);
    dprintf(STDERR_FILENO, "softnic[%d]: %s\n", (int)getpid(), text);
    errno = saved_errno;
}

void sn_log(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void sn_fatal(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    _exit(2);
}

uint64_t sn_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SN_SEC + (uint64_t)now.tv_nsec;
}

uint64_t sn_random(uint64_t *state, uint64_t bound)
{
    /* A linear congruential generator, whose high bits are the good ones. */
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state >> 24) % bound;
}

char *sn_trim(char *text)
{
    size_t length = strlen(text);

    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        text[--length] = '\0';
    }
    while (isspace((unsigned char)*text)) {
        text++;
    }
    return text;
}

bool sn_parse_number(const char *text, uint64_t *value)
{
    static const char *const suffixes[] = {"", "k", "m", "g", NULL};
    char *end;

    if (!isdigit((unsigned char)*text)) {
        return false;
    }
    errno = 0;
    uint64_t number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    int power = sn_find_word(suffixes, end + strspn(end, " \t"));
    if (errno != 0 || power < 0 || number > UINT64_MAX >> (10 * power)) {
        return false;
    }
    *value = number << (10 * power);
    return true;
}

int sn_find_word(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++) {
        if (strcasecmp(words[i], word) == 0) {
            return i;
        }
    }
    return -1;
}
