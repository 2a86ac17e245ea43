/* All that a seed decides about the processes: who is killed when, and each life's settings. */
#ifndef SOAK_SCHEDULE_H
#define SOAK_SCHEDULE_H

#include "board.h"
#include "dice.h"

typedef struct {
    unsigned calm_ms; /* before the kill */
    unsigned down_ms; /* before the restart */
    unsigned victims; /* a bit for each slot */
} strike_t;

strike_t schedule_next_strike(dice_t *dice);

#define LIFE_SETTINGS 4

typedef struct {
    char text[LIFE_SETTINGS][48]; /* each NAME=VALUE */
} settings_t;

settings_t schedule_settings(who_t who);

/* Whether the device is one that has DC. */
bool has_dc(void);

#endif
