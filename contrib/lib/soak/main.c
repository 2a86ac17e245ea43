/* The supervisor of the soak. contrib/soak checks the arguments and explains them. */

#include "audit.h"
#include "crew.h"
#include "member.h"
#include "schedule.h"
#include "softnic.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t seed;
    unsigned seconds, patience, settle;
    const char *plant;
    bool verbose;
} options_t;

static const char *value_of(const char *argument, const char *name)
{
    return (strncmp(argument, name, strlen(name)) == 0) ? argument + strlen(name) : NULL;
}

static options_t read_options(char **arguments)
{
    options_t options = {.plant = ""};

    for (const char *value; *arguments != NULL; ++arguments) {
        if ((value = value_of(*arguments, "--seed=")) != NULL) {
            options.seed = strtoull(value, NULL, 10);
        } else if ((value = value_of(*arguments, "--seconds=")) != NULL) {
            options.seconds = strtoul(value, NULL, 10);
        } else if ((value = value_of(*arguments, "--patience=")) != NULL) {
            options.patience = strtoul(value, NULL, 10);
        } else if ((value = value_of(*arguments, "--settle=")) != NULL) {
            options.settle = strtoul(value, NULL, 10);
        } else if ((value = value_of(*arguments, "--plant=")) != NULL) {
            options.plant = value;
        } else if (strcmp(*arguments, "--verbose") == 0) {
            options.verbose = true;
        } else {
            give_up(*arguments, "unknown option; run contrib/soak");
        }
    }
    return options;
}

/* It counts planned time, not the clock's, so that a slow machine gets the same strikes. */
static bool run_traffic(dice_t *dice, uint64_t milliseconds)
{
    board->stage = STAGE_TRAFFIC;
    if (!crew_await_ready()) {
        return false;
    }
    board->allowed = ALL_KINDS;
    for (;;) {
        const strike_t strike = schedule_next_strike(dice);

        if (strike.calm_ms + strike.down_ms >= milliseconds) {
            return crew_watch(milliseconds);
        }
        if (!crew_watch(strike.calm_ms)) {
            return false;
        }
        crew_kill(strike.victims);
        if (!crew_watch(strike.down_ms)) {
            return false;
        }
        crew_start(strike.victims);
        milliseconds -= strike.calm_ms + strike.down_ms;
    }
}

/* Returns whether it came to its end. */
static bool run(const options_t *options)
{
    const uint64_t third_ms = options->seconds * UINT64_C(1000) / 3;
    dice_t dice = dice_for(options->seed, 0);

    board->plant.wrong_byte = (strcmp(options->plant, "wrong-byte") == 0) ? ALL_KINDS : 0;
    board->plant.hang = strcmp(options->plant, "hang") == 0;
    board->plant.crash = strcmp(options->plant, "crash") == 0;
    crew_start(EVERYONE);
    /* The first third lets pools and caches grow. */
    if (!run_traffic(&dice, third_ms) || !audit_carriers() || !audit_note_holdings()) {
        return false;
    }
    board->plant.leak = strcmp(options->plant, "leak") == 0;
    crew_start(MORTALS);
    return run_traffic(&dice, 2 * third_ms) && audit_carriers() &&
           audit_holdings(options->settle) && audit_departure();
}

static void print_counts(void)
{
    printf("%-20s %10s %10s %10s %10s\n", "kind", "done", "MiB", "cut", "slowest s");
    for (kind_t kind = 0; kind < KINDS; ++kind) {
        const count_t *count = &board->counts[kind];

        printf("%-20s %10" PRIu64 " %10.1f %10" PRIu64 " %10.2f\n", kinds[kind].name, count->done,
               (double)count->bytes / (KIB * KIB), count->cut, (double)count->slowest_ms * 1e-3);
    }
    printf("Objects took RC %" PRIu64 " times and DC %" PRIu64 " times.\n", board->objects_on_rc,
           board->objects_on_dc);
}

static int print_verdict(unsigned kills)
{
    static const char *const names[FAULTS] = {"wrong bytes", "hangs",   "leaks",
                                              "errors",      "crashes", "unproven"};
    uint64_t operations = 0, faults = 0;

    for (kind_t kind = 0; kind < KINDS; ++kind) {
        operations += board->counts[kind].done;
    }
    printf("\nseed %" PRIu64 ": %" PRIu64 " operations, %u kills", board->seed, operations, kills);
    for (fault_t fault = 0; fault < FAULTS; ++fault) {
        printf(", %" PRIu64 " %s", board->faults[fault], names[fault]);
        faults += board->faults[fault];
    }
    putchar('\n');
    return (faults == 0) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    const char *member = (argc > 1) ? value_of(argv[1], "--member=") : NULL;

    if (softnic_find() == NULL) {
        give_up("softnic is not loaded", "run contrib/soak");
    }
    if (member != NULL) {
        char *comma;
        const unsigned slot = strtoul(member, &comma, 10);

        board_join((int)strtol(comma + 1, NULL, 10));
        return member_main(slot);
    }

    const options_t options = read_options(argv + 1);
    crew_init(board_create(options.seed), options.patience, options.verbose);
    const bool is_complete = run(&options);
    const unsigned kills = crew_kills();
    crew_kill(EVERYONE);
    print_counts();
    if (is_complete) {
        audit_print_holdings();
    }
    return print_verdict(kills);
}
