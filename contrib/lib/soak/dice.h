/* Seeded choices, by SplitMix64. */
#ifndef SOAK_DICE_H
#define SOAK_DICE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} dice_t;

static inline uint64_t dice_roll(dice_t *dice)
{
    uint64_t value = dice->state += UINT64_C(0x9e3779b97f4a7c15);

    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* Dice of their own for each `purpose`. */
static inline dice_t dice_for(uint64_t seed, uint64_t purpose)
{
    dice_t dice = {seed};

    dice.state = dice_roll(&dice) ^ purpose;
    return (dice_t){dice_roll(&dice)};
}

static inline size_t dice_below(dice_t *dice, size_t limit)
{
    return dice_roll(dice) % limit;
}

/* From `least` to `most`, with small sizes about as likely as large ones. */
static inline size_t dice_size(dice_t *dice, size_t least, size_t most)
{
    const size_t span = (most - least) >> dice_below(dice, 8);

    return least + dice_below(dice, span + 1);
}

#endif
