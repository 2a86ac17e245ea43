#include "base/signals.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/random.h>

static atomic_int deferred_signal;
static pthread_t waiting_thread;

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
