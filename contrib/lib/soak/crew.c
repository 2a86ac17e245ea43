#include "crew.h"

#include "schedule.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Starting is slow under a sanitizer on a busy machine. */
#define STAGE_SECONDS 90

static struct {
    pid_t pids[MEMBERS];
    int board_descriptor;
    double patience;
    bool verbose;
    unsigned kills;
} crew;

void crew_init(int board_descriptor, double patience, bool verbose)
{
    crew.board_descriptor = board_descriptor;
    crew.patience = patience;
    crew.verbose = verbose;
}

static _Noreturn void become_member(unsigned slot, settings_t *settings, pid_t supervisor)
{
    char argument[48];

    require((prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) && (getppid() == supervisor), "prctl");
    /* UCX logs to standard output, which is the report's. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    for (unsigned i = 0; i < LIFE_SETTINGS; ++i) {
        putenv(settings->text[i]);
    }
    snprintf(argument, sizeof(argument), "--member=%u,%d", slot, crew.board_descriptor);
    execl("/proc/self/exe", "soak", argument, NULL);
    give_up("start a member", "exec failed");
}

static void start(unsigned slot)
{
    const who_t who = {slot, ++board->slots[slot].life};
    const pid_t supervisor = getpid();
    settings_t settings = schedule_settings(who);

    if (crew.verbose) {
        printf("start %u.%u", who.slot, who.life);
        for (unsigned i = 0; i < LIFE_SETTINGS; ++i) {
            printf(" %s", settings.text[i]);
        }
        putchar('\n');
    }
    fflush(stdout);
    crew.pids[slot] = fork();
    require(crew.pids[slot] >= 0, "fork");
    if (crew.pids[slot] == 0) {
        become_member(slot, &settings, supervisor);
    }
}

void crew_start(unsigned slots)
{
    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        if (slots & (1u << slot)) {
            start(slot);
        }
    }
}

static void bury(unsigned slot, int status, bool is_expected)
{
    if (!is_expected) {
        count_fault(FAULT_CRASHES, 1, "crash: %u.%u ended with %s %d", slot,
                    board->slots[slot].life, WIFEXITED(status) ? "status" : "signal",
                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    }
    crew.pids[slot] = 0;
    board->slots[slot].buried = board->slots[slot].life;
    for (unsigned i = 0; i < WATCHES; ++i) {
        board->slots[slot].watches[i].since = 0;
    }
}

void crew_kill(unsigned slots)
{
    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        if ((slots & (1u << slot)) && (crew.pids[slot] != 0)) {
            board->slots[slot].killed = board->slots[slot].life;
        }
    }
    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        int status = 0;

        if (!(slots & (1u << slot)) || (crew.pids[slot] == 0)) {
            continue;
        }
        if (crew.verbose) {
            printf("kill %u.%u\n", slot, board->slots[slot].life);
        }
        kill(crew.pids[slot], SIGKILL);
        waitpid(crew.pids[slot], &status, 0);
        bury(slot, status, WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL));
        ++crew.kills;
    }
}

unsigned crew_kills(void)
{
    return crew.kills;
}

static void inspect(unsigned slot)
{
    int status;

    if (waitpid(crew.pids[slot], &status, WNOHANG) > 0) {
        bury(slot, status, (board->stage == STAGE_LEAVE) && (status == 0));
    }
    for (unsigned i = 0; i < WATCHES; ++i) {
        const watch_t *watch = &board->slots[slot].watches[i];
        const double moment = now(), since = watch->since;

        if ((since != 0) && (moment - since > crew.patience)) {
            count_fault(FAULT_HANGS, 1, "hang: %u.%u has waited %.0f s for %s", slot,
                        board->slots[slot].life, moment - since, watch->what);
        }
    }
}

static bool is_well(void)
{
    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        if (crew.pids[slot] != 0) {
            inspect(slot);
        }
    }
    return board->faults[FAULT_HANGS] + board->faults[FAULT_CRASHES] == 0;
}

bool crew_watch(unsigned milliseconds)
{
    const double end = now() + milliseconds * 1e-3;

    while (is_well()) {
        const double left_ms = (end - now()) * 1e3;

        if (left_ms < 1) {
            return true;
        }
        nap((left_ms < TICK_MS) ? (unsigned)left_ms : TICK_MS);
    }
    return false;
}

bool crew_await(bool (*condition)(const void *arg), const void *arg, const char *what)
{
    const double end = now() + crew.patience + STAGE_SECONDS;

    while (is_well()) {
        if (condition(arg)) {
            return true;
        }
        if (now() > end) {
            count_fault(FAULT_HANGS, 1, "hang: the supervisor has waited in vain for %s", what);
            break;
        }
        nap(TICK_MS / 4);
    }
    return false;
}

typedef bool (*slot_test_t)(const slot_t *slot);

static bool holds_for_living(const void *test)
{
    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        if ((crew.pids[slot] != 0) && !(*(const slot_test_t *)test)(&board->slots[slot])) {
            return false;
        }
    }
    return true;
}

static bool await_living(slot_test_t test, const char *what)
{
    return crew_await(holds_for_living, &test, what);
}

static bool is_ready(const slot_t *slot)
{
    return slot->ready == slot->life;
}

static bool is_quiet(const slot_t *slot)
{
    for (unsigned i = 0; i < WATCHES; ++i) {
        if (slot->watches[i].since != 0) {
            return false;
        }
    }
    return true;
}

static bool has_answered(const slot_t *slot)
{
    return slot->surveyed == board->survey;
}

static bool is_gone(const slot_t *slot)
{
    return slot == NULL;
}

bool crew_await_ready(void)
{
    return await_living(is_ready, "the processes to start");
}

bool crew_quieten(void)
{
    board->allowed = 0;
    return await_living(is_quiet, "the operations to end");
}

bool crew_survey(void)
{
    ++board->survey;
    return await_living(has_answered, "the gauges");
}

bool crew_dismiss(void)
{
    board->stage = STAGE_LEAVE;
    return await_living(is_gone, "the processes to exit");
}
