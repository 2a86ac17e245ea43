/* What all kinds of operation share: their choice, their bytes, and the verdict on them. */
#ifndef SOAK_OPERATION_H
#define SOAK_OPERATION_H

#include "dice.h"
#include "member.h"

typedef struct {
    watch_t *watch;
    dice_t dice;
    kind_t kind;
    who_t peer;
    size_t length;
    uint64_t pattern;
} operation_t;

/* A watch of this process's own. Take them all before the threads start. */
watch_t *watch_new(void);
void watch_start(watch_t *watch, const char *what, who_t peer);
void watch_stop(watch_t *watch);

/* One for each series of operations, also before the threads start. */
void operation_init(operation_t *operation);

/* Whether any kind from `first` to `last` may start. */
bool is_allowed(kind_t first, kind_t last);

unsigned operation_pick_slot(operation_t *operation);

/* Picks a kind, a length and a pattern. Fails if no such kind is allowed. */
bool operation_begin(operation_t *operation, kind_t first, kind_t last, who_t peer);

/* `failure` is NULL if it worked. */
void operation_end(operation_t *operation, const char *failure);

/* How long to wait before the next: mostly not at all, but processes must also fall asleep. */
unsigned operation_pause_ms(operation_t *operation);

/* Counts an error, unless the peer was killed. */
void blame(who_t peer, const char *what, const char *failure);

const uint8_t *pattern_bytes(uint64_t pattern);
size_t count_differences(const uint8_t *bytes, const uint8_t *expected, size_t length);
void count_wrong_bytes(size_t count, const char *what, who_t peer);

/* A copy of the operation's bytes, to send. The caller frees it. */
uint8_t *operation_payload(const operation_t *operation);

/* Room for the bytes to come, with one more that must stay as it is. The caller frees it. */
uint8_t *operation_landing(const operation_t *operation);
void operation_check_landing(const operation_t *operation, uint8_t *bytes);

#endif
