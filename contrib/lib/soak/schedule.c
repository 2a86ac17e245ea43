#include "schedule.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

strike_t schedule_next_strike(dice_t *dice)
{
    strike_t strike = {0};

    /* Some come so soon that they hit a process that is still starting or connecting. */
    strike.calm_ms = dice_below(dice, 1500);
    strike.down_ms = dice_size(dice, 0, 500);
    for (size_t count = 1 + dice_below(dice, 2); count > 0; --count) {
        strike.victims |= 1u << (LONG_LIVED + dice_below(dice, MEMBERS - LONG_LIVED));
    }
    return strike;
}

bool has_dc(void)
{
    const char *profile = getenv("SOFTNIC_PROFILE");

    return (profile == NULL) || (strcasecmp(profile, "connectx") == 0);
}

settings_t schedule_settings(who_t who)
{
    /* By slot, so that both paths are in use under every seed. `auto` mixes them in a worker. */
    static const char *const paths[] = {"auto", "dc", "rc", "auto"};
    const size_t room = sizeof((settings_t){0}.text[0]);
    dice_t dice = dice_for(board->seed, (uint64_t)who.life * MEMBERS + who.slot);
    settings_t settings;

    snprintf(settings.text[0], room, "UCX_OBJRDMA_PATH=%s", has_dc() ? paths[who.slot % 4] : "rc");
    snprintf(settings.text[1], room, "UCX_OBJRDMA_NUM_DCI=%zu", 1 + dice_below(&dice, 4));
    snprintf(settings.text[2], room, "UCX_OBJRDMA_BATCH=%c", dice_below(&dice, 3) ? 'n' : 'y');
    snprintf(settings.text[3], room, "SOFTNIC_LATE=%zu", 1 + dice_below(&dice, 1000000));
    return settings;
}
