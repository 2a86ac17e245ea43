#include "member.h"

#include "softnic.h"

#include <execinfo.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SERVICES     3
#define FRAMES       48
#define PLANTED_HEAP (65536 * KIB)

who_t self;

void must(ucs_status_t status, const char *what)
{
    if (status != UCS_OK) {
        count_fault(FAULT_ERRORS, 1, "error: %u.%u: %s", self.slot, self.life,
                    ucp_objrdma_last_error());
        give_up(what, ucs_status_string(status));
    }
}

void *must_allocate(size_t size)
{
    void *memory = malloc(size);

    require(memory != NULL, "malloc");
    return memory;
}

/* An exporter holds descriptors and device objects. */
static void plant_leak(void)
{
    static void *volatile block;
    ucp_objrdma_exporter_h exporter;

    MUST(ucp_objrdma_exporter_open(NULL, &exporter));
    block = must_allocate(PLANTED_HEAP);
    memset(block, 1, PLANTED_HEAP);
}

static void count_violations(void)
{
    static int64_t counted;
    const int64_t violations = softnic_find()->violations();

    if (violations > counted) {
        count_fault(FAULT_ERRORS, violations - counted, "error: %u.%u has misused verbs", self.slot,
                    self.life);
        counted = violations;
    }
}

static void answer_supervisor(slot_t *slot)
{
    while (board->stage != STAGE_LEAVE) {
        const unsigned survey = board->survey;

        if ((self.slot == 0) && atomic_exchange(&board->plant.leak, false)) {
            plant_leak();
        }
        if ((self.slot == 0) && board->plant.crash) {
            raise(SIGSEGV);
        }
        count_violations();
        if (slot->surveyed != survey) {
            gauges_read(&slot->gauges);
            slot->surveyed = survey;
        }
        nap(TICK_MS);
    }
}

static void crash(int signal_number)
{
    void *frames[FRAMES];

    backtrace_symbols_fd(frames, backtrace(frames, FRAMES), STDERR_FILENO);
    raise(signal_number);
}

/* UCX's own handler allocates, so it can hang until the next SIGKILL hides the crash. */
static void crash_at_once(void)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    const struct sigaction action = {.sa_handler = crash, .sa_flags = SA_RESETHAND | SA_NODEFER};
    void *frame;

    backtrace(&frame, 1); /* the first call loads a library */
    for (size_t i = 0; i < sizeof(signals) / sizeof(signals[0]); ++i) {
        sigaction(signals[i], &action, NULL);
    }
}

int member_main(unsigned slot_number)
{
    const service_t *services[SERVICES] = {&message_service, &object_service, &rdmo_service};
    slot_t *slot = &board->slots[slot_number];
    pthread_t threads[SERVICES];

    self = (who_t){slot_number, slot->life};
    /* Large buffers are then unmapped when freed, under the feet of the registration caches. */
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
    crash_at_once();
    gauges_read(&slot->gauges_at_start);
    for (unsigned i = 0; i < SERVICES; ++i) {
        services[i]->open(&slot->card);
    }
    slot->ready = self.life;
    for (unsigned i = 0; i < SERVICES; ++i) {
        require(pthread_create(&threads[i], NULL, services[i]->run, NULL) == 0, "pthread_create");
    }
    answer_supervisor(slot);
    for (unsigned i = 0; i < SERVICES; ++i) {
        pthread_join(threads[i], NULL);
        services[i]->close();
    }
    count_violations();
    gauges_read(&slot->gauges);
    return EXIT_SUCCESS;
}
