/* SPDX-License-Identifier: BSD-3-Clause */

/* Messages, time and text parsing. */
#ifndef SOFTNIC_UTIL_H
#define SOFTNIC_UTIL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SN_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define SN_USEC  UINT64_C(1000)
#define SN_MSEC  (1000 * SN_USEC)
#define SN_SEC   (1000 * SN_MSEC)
#define SN_NEVER UINT64_MAX

#define SN_KIB UINT64_C(1024)
#define SN_MIB (1024 * SN_KIB)
#define SN_GIB (1024 * SN_MIB)

void sn_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a mistake in the environment, which no caller could handle. Exits with status 2. */
void sn_fatal(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

/* Monotonic nanoseconds. */
uint64_t sn_now(void);

/* Advances the state and returns a number below the bound. */
uint64_t sn_random(uint64_t *state, uint64_t bound);

/* Cuts the white space off both ends, in place. */
char *sn_trim(char *text);

/* Takes decimal or 0x digits and an optional K, M or G. */
bool sn_parse_number(const char *text, uint64_t *value);

/* The position of a word in a list that ends with NULL, ignoring case; or -1. */
int sn_find_word(const char *const *words, const char *word);

static inline uint64_t sn_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t sn_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t sn_round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}

/* The three ways in which rdma-core reports an errno value. */

static inline void *sn_fail_null(int error)
{
    errno = error;
    return NULL;
}

static inline int sn_verbs_result(int error)
{
    if (error) {
        errno = error;
    }
    return error;
}

static inline int sn_posix_result(int error)
{
    return sn_verbs_result(error) ? -1 : 0;
}

#endif
