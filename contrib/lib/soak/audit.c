#include "audit.h"

#include "crew.h"
#include "schedule.h"

#include <inttypes.h>
#include <stdio.h>

#define SOLO_OPERATIONS 16
#define SURVEY_GAP_MS   100
#define STEADY_SURVEYS  5

/*
 * Pools and caches keep what their busiest moment needed, so a few gauges may rise by this much.
 * It does not grow with the run, and so a longer run sees a slower leak.
 */
static const int64_t headroom[GAUGES] = {
    [GAUGE_HEAP] = 8192, [GAUGE_RESIDENT] = 16384,
    [GAUGE_MRS] = 64,    [GAUGE_PARKED_KEYS] = 4096, /* the stated limit, for two devices */
    [GAUGE_DCIS] = 16,
};

/* Kept for life: rdmacm's two devices, softnic's thread and spare descriptor, and UCX's tables. */
static const int64_t residue[GAUGES] = {
    [GAUGE_DESCRIPTORS] = 3,
    [GAUGE_THREADS] = 1,
    [GAUGE_HEAP] = 512,
    [GAUGE_RESIDENT] = 8192,
};

static gauges_t early[LONG_LIVED], late[LONG_LIVED];

static int64_t sum_of(gauge_t gauge)
{
    int64_t sum = 0;

    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        sum += board->slots[slot].gauges.of[gauge];
    }
    return sum;
}

static uint64_t carried_by(unsigned carriers)
{
    return ((carriers & BY_SEND) ? sum_of(TOTAL_SEND_BYTES) : 0) +
           ((carriers & BY_WRITE) ? sum_of(TOTAL_WRITE_BYTES) : 0) +
           ((carriers & BY_READ) ? sum_of(TOTAL_READ_BYTES) : 0);
}

typedef struct {
    const count_t *count;
    uint64_t goal;
} quota_t;

static bool is_met(const void *arg)
{
    const quota_t *quota = arg;

    return quota->count->done >= quota->goal;
}

static bool audit_kind(kind_t kind)
{
    const count_t *count = &board->counts[kind];
    const quota_t quota = {count, count->done + SOLO_OPERATIONS};
    const uint64_t payload_before = count->bytes, carried_before = carried_by(kinds[kind].carriers);

    board->allowed = 1u << kind;
    if (!crew_await(is_met, &quota, kinds[kind].name) || !crew_quieten() || !crew_survey()) {
        return false;
    }
    const uint64_t payload = count->bytes - payload_before;
    const uint64_t carried = carried_by(kinds[kind].carriers) - carried_before;
    if (carried < payload) {
        count_fault(FAULT_UNPROVEN, 1,
                    "unproven: %s moved %" PRIu64 " bytes, but its verbs carried %" PRIu64,
                    kinds[kind].name, payload, carried);
    }
    return true;
}

bool audit_carriers(void)
{
    if (!crew_await_ready() || !crew_quieten() || !crew_survey()) {
        return false;
    }
    for (kind_t kind = 0; kind < KINDS; ++kind) {
        if (!audit_kind(kind)) {
            return false;
        }
    }
    /* Initiators are made on demand. */
    if ((sum_of(GAUGE_RC_QPS) == 0) || (has_dc() && (sum_of(GAUGE_DCIS) == 0))) {
        count_fault(FAULT_UNPROVEN, 1, "unproven: %" PRId64 " RC queue pairs, %" PRId64 " DCIs",
                    sum_of(GAUGE_RC_QPS), sum_of(GAUGE_DCIS));
    }
    return true;
}

static bool come_to_rest(void)
{
    crew_kill(MORTALS);
    board->stage = STAGE_REST;
    return crew_quieten();
}

/* Counts the gauges of a long-lived process that are now above `base` by more than `slack`. */
static unsigned excess(unsigned slot, const gauges_t *base, const int64_t *slack,
                       const char *leak_moment)
{
    const gauges_t *held = &board->slots[slot].gauges;
    unsigned count = 0;

    for (gauge_t gauge = 0; gauge < TOTAL_SEND_BYTES; ++gauge) {
        if (held->of[gauge] <= base->of[gauge] + slack[gauge]) {
            continue;
        }
        ++count;
        if (leak_moment != NULL) {
            count_fault(FAULT_LEAKS, 1,
                        "leak: %s of process %u went from %" PRId64 " to %" PRId64 " %s",
                        gauge_names[gauge], slot, base->of[gauge], held->of[gauge], leak_moment);
        }
    }
    return count;
}

/* Returns whether anything but memory has changed. */
static bool note(gauges_t *holdings)
{
    bool has_changed = false;

    for (unsigned slot = 0; slot < LONG_LIVED; ++slot) {
        for (gauge_t gauge = 0; gauge < TOTAL_SEND_BYTES; ++gauge) {
            has_changed |= (headroom[gauge] == 0) &&
                           (holdings[slot].of[gauge] != board->slots[slot].gauges.of[gauge]);
        }
        holdings[slot] = board->slots[slot].gauges;
    }
    return has_changed;
}

/* Some descriptors and pools are made on first use, and would look like leaks later. */
static bool have_met_every_kind(const void *unused)
{
    unsigned met = ALL_KINDS;

    (void)unused;
    for (unsigned slot = 0; slot < LONG_LIVED; ++slot) {
        met &= board->slots[slot].kinds_done & board->slots[slot].kinds_served;
    }
    board->allowed = ALL_KINDS & ~met;
    return met == ALL_KINDS;
}

bool audit_note_holdings(void)
{
    if (!crew_await(have_met_every_kind, NULL, "each kind to reach the long-lived processes") ||
        !come_to_rest()) {
        return false;
    }
    for (unsigned steady = 0, tries = 0; (steady < STEADY_SURVEYS) && (tries < 100); ++tries) {
        if (!crew_watch(SURVEY_GAP_MS) || !crew_survey()) {
            return false;
        }
        steady = note(early) ? 0 : steady + 1;
    }
    return true;
}

bool audit_holdings(double seconds)
{
    unsigned above = 1;

    if (!come_to_rest()) {
        return false;
    }
    for (const double end = now() + seconds; above != 0;) {
        const bool is_last = now() > end;

        if (!crew_watch(SURVEY_GAP_MS) || !crew_survey()) {
            return false;
        }
        above = 0;
        for (unsigned slot = 0; slot < LONG_LIVED; ++slot) {
            above += excess(slot, &early[slot], headroom, is_last ? "between rests" : NULL);
        }
        above = is_last ? 0 : above;
    }
    note(late);
    return true;
}

bool audit_departure(void)
{
    if (!crew_dismiss()) {
        return false;
    }
    for (unsigned slot = 0; slot < LONG_LIVED; ++slot) {
        excess(slot, &board->slots[slot].gauges_at_start, residue, "after closing everything");
    }
    return true;
}

void audit_print_holdings(void)
{
    printf("\n%-20s %10s %10s %10s %10s\n", "long-lived hold", "at start", "first rest",
           "last rest", "closed");
    for (gauge_t gauge = 0; gauge < TOTAL_SEND_BYTES; ++gauge) {
        int64_t start = 0, first = 0, last = 0, closed = 0;

        for (unsigned slot = 0; slot < LONG_LIVED; ++slot) {
            start += board->slots[slot].gauges_at_start.of[gauge];
            first += early[slot].of[gauge];
            last += late[slot].of[gauge];
            closed += board->slots[slot].gauges.of[gauge];
        }
        printf("%-20s %10" PRId64 " %10" PRId64 " %10" PRId64 " %10" PRId64 "\n",
               gauge_names[gauge], start, first, last, closed);
    }
}
