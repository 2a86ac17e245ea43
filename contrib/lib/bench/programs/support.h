/* What the benchmark's programs share. They end at the first failure, and by a time limit. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>

_Noreturn void give_up(const char *what);

static inline void require(bool holds, const char *what)
{
    if (!holds) {
        give_up(what);
    }
}

#define CHECK(call) require((call) == UCS_OK, #call)

/* Seconds. */
double now(void);

/* This process's end of a pair. */
typedef struct {
    int socket;
    bool is_child;
} partner_t;

/* Forks, and gives each of the two a processor of its own if asked to. */
partner_t partner_start(bool pins);
void partner_send(const partner_t *partner, const void *data, size_t length);
void partner_receive(const partner_t *partner, void *data, size_t length);
bool partner_has_spoken(const partner_t *partner);

/* Swaps `length` bytes for the partner's, of any length. The caller frees them. */
void *partner_exchange(const partner_t *partner, const void *data, size_t length);

/* Ends both processes, with no teardown. */
_Noreturn void partner_finish(const partner_t *partner);

/* A figure of a file in /proc, such as "VmPin", in KiB. */
long process_kib(const char *path, const char *name);

#endif
