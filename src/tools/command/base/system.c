#include "base/system.h"

#include "base/report.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

static atomic_int deferred_signal;
static pthread_t waiting_thread;

double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

uint64_t random_number(void)
{
    uint64_t number;

    if (getentropy(&number, sizeof(number)) != 0) {
        report("the kernel gives no random numbers: %m");
        exit(EXIT_FAILED);
    }
    return number;
}

void on_stop_signals(void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler};

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static void defer(int number)
{
    deferred_signal = number;
    /* The kernel may have picked one of UCX's threads. */
    if (!pthread_equal(pthread_self(), waiting_thread)) {
        pthread_kill(waiting_thread, number);
    }
}

void interrupts_defer(void)
{
    waiting_thread = pthread_self();
    on_stop_signals(defer);
}

bool is_interrupted(void)
{
    return deferred_signal != 0;
}

void interrupts_deliver(void)
{
    if (is_interrupted()) {
        on_stop_signals(SIG_DFL);
        raise(deferred_signal);
    }
}

void fill_with_noise(void *buffer, size_t length)
{
    uint64_t state = random_number() | 1;

    for (size_t done = 0; done < length; done += sizeof(state)) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        memcpy((char *)buffer + done, &state,
               (length - done < sizeof(state)) ? length - done : sizeof(state));
    }
}
