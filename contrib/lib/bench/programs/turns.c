/*
 * Runs one kind of traffic over several UCP configurations, which take short turns in one pair of
 * processes. A machine whose speed drifts then slows all of them alike.
 * Prints "PATTERN SIZE NAME MICROSECONDS" for each: the median turn's time per transfer.
 * usage: turns 'NAME [VARIABLE=VALUE...]'... -- PATTERN:SIZE...
 */
#include "patterns.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TURN_SECONDS 0.04

enum {
    MAX_CONTENDERS = 8,
    MAX_SETTINGS = 16,
    TURNS = 7,
    LARGEST = 1 << 20
};

typedef struct {
    contender_t contender;
    const char *name;
    unsigned long count; /* that fills a turn */
    double times[TURNS];
} entry_t;

/* UCX reads its settings as it opens a context and a worker. */
static void open_entry(entry_t *entry, char *words, const partner_t *partner)
{
    const char *variables[MAX_SETTINGS];
    unsigned count = 0;

    entry->name = strsep(&words, " ");
    for (char *value; (value = strsep(&words, " ")) != NULL;) {
        require(count < MAX_SETTINGS, "a contender has too many settings");
        variables[count] = strsep(&value, "=");
        require(value != NULL && setenv(variables[count++], value, 1) == 0, "VARIABLE=VALUE");
    }
    contender_open(&entry->contender, partner, LARGEST);
    while (count > 0) {
        unsetenv(variables[--count]);
    }
}

/* Returns the parent's time, in both processes. Every turn's bytes differ, and are checked. */
static double take_turn(entry_t *entry, const pattern_t *pattern, size_t size)
{
    static char mark;
    side_t *side = &entry->contender.side;

    side->source[0] = side->source[size - 2] = ++mark;
    side->target[size - 1] = (char)(entry->contender.stamp = 0);
    side_meet(side);

    const double start = now();
    pattern->run(&entry->contender, size, entry->count);
    side_meet(side);
    double seconds = now() - start;

    if (side->partner->is_child != pattern->is_get) {
        require(side->target[0] == mark && side->target[size - 2] == mark, "checking the bytes");
    }
    if (side->partner->is_child) {
        partner_receive(side->partner, &seconds, sizeof(seconds));
    } else {
        partner_send(side->partner, &seconds, sizeof(seconds));
    }
    return seconds;
}

/* It warms up as well. */
static void calibrate(entry_t *entry, const pattern_t *pattern, size_t size)
{
    entry->count = 1;
    take_turn(entry, pattern, size);
    for (entry->count = 2;;) {
        const double shortfall = TURN_SECONDS / take_turn(entry, pattern, size);

        if (shortfall < 1.2) {
            return;
        }
        entry->count = (unsigned long)((double)entry->count * (shortfall < 8 ? shortfall : 8)) + 1;
    }
}

static int compare_times(const void *first, const void *second)
{
    const double difference = *(const double *)first - *(const double *)second;

    return (difference > 0) - (difference < 0);
}

static void measure(entry_t *entries, unsigned count, char *row)
{
    const pattern_t *pattern = pattern_named(strsep(&row, ":"));
    const size_t size = row != NULL ? strtoul(row, NULL, 10) : 0;

    require(pattern != NULL && size >= 3 && size <= LARGEST, "PATTERN:SIZE");
    for (unsigned i = 0; i < count; ++i) {
        calibrate(&entries[i], pattern, size);
    }
    for (unsigned turn = 0; turn < TURNS; ++turn) {
        for (unsigned i = 0; i < count; ++i) {
            entry_t *entry = &entries[(turn + i) % count];

            entry->times[turn] =
                take_turn(entry, pattern, size) / (double)entry->count / pattern->trips;
        }
    }
    for (unsigned i = 0; i < count && !entries[i].contender.side.partner->is_child; ++i) {
        qsort(entries[i].times, TURNS, sizeof(double), compare_times);
        printf("%s %zu %s %.5f\n", pattern->name, size, entries[i].name,
               entries[i].times[TURNS / 2] * 1e6);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    static entry_t entries[MAX_CONTENDERS];
    const partner_t partner = partner_start(true);
    unsigned count = 0;
    int next = 1;

    for (; next < argc && strcmp(argv[next], "--") != 0; ++next) {
        require(count < MAX_CONTENDERS, "there are too many contenders");
        open_entry(&entries[count++], argv[next], &partner);
    }
    require(count > 0 && next < argc,
            "usage: turns 'NAME [VARIABLE=VALUE...]'... -- PATTERN:SIZE...");
    while (++next < argc) {
        measure(entries, count, argv[next]);
    }
    partner_finish(&partner);
}
