#include "operation.h"

#include <stdio.h>
#include <string.h>

#define GUARD_BYTE 0xa5

static unsigned watches_taken;

watch_t *watch_new(void)
{
    if (watches_taken == WATCHES) {
        give_up("take a watch", "there are too few");
    }
    return &board->slots[self.slot].watches[watches_taken++];
}

void watch_start(watch_t *watch, const char *what, who_t peer)
{
    snprintf(watch->what, sizeof(watch->what), "%s with %u.%u", what, peer.slot, peer.life);
    watch->since = now();
}

void watch_stop(watch_t *watch)
{
    watch->since = 0;
}

void operation_init(operation_t *operation)
{
    const uint64_t life = (uint64_t)self.life * MEMBERS + self.slot;

    operation->watch = watch_new();
    operation->dice = dice_for(board->seed, ((uint64_t)watches_taken << 48) | life);
}

static unsigned allowed_among(kind_t first, kind_t last)
{
    return board->allowed & ((2u << last) - (1u << first));
}

bool is_allowed(kind_t first, kind_t last)
{
    return allowed_among(first, last) != 0;
}

unsigned operation_pick_slot(operation_t *operation)
{
    return (self.slot + 1 + dice_below(&operation->dice, MEMBERS - 1)) % MEMBERS;
}

bool operation_begin(operation_t *operation, kind_t first, kind_t last, who_t peer)
{
    const unsigned allowed = allowed_among(first, last);
    kind_t kind;

    if (allowed == 0) {
        return false;
    }
    do {
        kind = first + dice_below(&operation->dice, last - first + 1);
    } while (!(allowed & (1u << kind)));

    /* Either the supervisor sees the watch, or this sees its order to stop. */
    watch_start(operation->watch, kinds[kind].name, peer);
    if (!is_allowed(kind, kind)) {
        watch_stop(operation->watch);
        return false;
    }
    operation->kind = kind;
    operation->peer = peer;
    operation->length = dice_size(&operation->dice, kinds[kind].least, kinds[kind].most);
    operation->pattern = dice_below(&operation->dice, PATTERN_SHIFT);
    return true;
}

void blame(who_t peer, const char *what, const char *failure)
{
    /* Peers drop one that is marked as killed, which it may live just long enough to see. */
    if (!was_killed(peer) && !was_killed(self)) {
        count_fault(FAULT_ERRORS, 1, "error: %u.%u: %s with %u.%u, which lives: %s", self.slot,
                    self.life, what, peer.slot, peer.life, failure);
    }
}

void operation_end(operation_t *operation, const char *failure)
{
    count_t *count = &board->counts[operation->kind];
    const uint64_t took_ms = (uint64_t)((now() - operation->watch->since) * 1e3);
    uint64_t slowest_ms = count->slowest_ms;

    while ((took_ms > slowest_ms) &&
           !atomic_compare_exchange_weak(&count->slowest_ms, &slowest_ms, took_ms)) {
    }
    if (failure == NULL) {
        count->bytes += operation->length;
        ++count->done;
        board->slots[self.slot].kinds_done |= 1u << operation->kind;
        board->slots[operation->peer.slot].kinds_served |= 1u << operation->kind;
    } else {
        blame(operation->peer, kinds[operation->kind].name, failure);
        count->cut += was_killed(operation->peer);
    }
    watch_stop(operation->watch);
}

unsigned operation_pause_ms(operation_t *operation)
{
    return (dice_below(&operation->dice, 8) == 0) ? dice_below(&operation->dice, 200) : 0;
}

const uint8_t *pattern_bytes(uint64_t pattern)
{
    return board->noise + pattern % PATTERN_SHIFT;
}

size_t count_differences(const uint8_t *bytes, const uint8_t *expected, size_t length)
{
    size_t count = 0;

    if (memcmp(bytes, expected, length) == 0) {
        return 0;
    }
    for (size_t at = 0; at < length; ++at) {
        count += bytes[at] != expected[at];
    }
    return count;
}

void count_wrong_bytes(size_t count, const char *what, who_t peer)
{
    if (count != 0) {
        count_fault(FAULT_WRONG_BYTES, count, "wrong bytes: %u.%u found %zu in %s with %u.%u",
                    self.slot, self.life, count, what, peer.slot, peer.life);
    }
}

/* Only while a kind runs alone, when no kill can hide the byte. */
static void plant_wrong_byte(const operation_t *operation, uint8_t *bytes)
{
    const unsigned bit = 1u << operation->kind;

    if ((board->allowed == bit) && (atomic_fetch_and(&board->plant.wrong_byte, ~bit) & bit)) {
        bytes[operation->length - 1] ^= 1;
    }
}

uint8_t *operation_payload(const operation_t *operation)
{
    uint8_t *bytes = must_allocate(operation->length);

    memcpy(bytes, pattern_bytes(operation->pattern), operation->length);
    plant_wrong_byte(operation, bytes);
    return bytes;
}

uint8_t *operation_landing(const operation_t *operation)
{
    return memset(must_allocate(operation->length + 1), GUARD_BYTE, operation->length + 1);
}

void operation_check_landing(const operation_t *operation, uint8_t *bytes)
{
    plant_wrong_byte(operation, bytes);
    count_wrong_bytes(
        count_differences(bytes, pattern_bytes(operation->pattern), operation->length) +
            (bytes[operation->length] != GUARD_BYTE),
        kinds[operation->kind].name, operation->peer);
}
