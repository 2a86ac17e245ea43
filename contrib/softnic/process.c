/* SPDX-License-Identifier: BSD-3-Clause */

#include "process.h"

#include "address.h"
#include "cm.h"
#include "faults.h"
#include "fifo.h"
#include "reaper.h"
#include "send_queue.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

/* Pollers do due work themselves. Waiting a little for them saves most wake-ups. */
#define SERVICE_SLACK (200 * SN_USEC)

/* On average some process of the fabric looks for dead ones this often. */
#define WATCH_PERIOD     (10 * SN_MSEC)
#define MAX_WATCH_PERIOD (250 * SN_MSEC)

sn_self_t sn_self;
unsigned sn_epoch;

static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t acked = PTHREAD_COND_INITIALIZER;
static pthread_cond_t service_wanted = PTHREAD_COND_INITIALIZER;
static pthread_cond_t joined = PTHREAD_COND_INITIALIZER;
static bool joining;
static _Thread_local unsigned lock_depth;
static _Thread_local int cancel_state;

int sn_lock(void)
{
    if (lock_depth++ == 0) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        pthread_mutex_lock(&process_lock);
    }
    return 0;
}

/*
 * Call it with the process lock and no other. Shared locks are taken only under that one, so no
 * thread then stops with a lock that another process needs.
 */
static void suspend_if_asked(void)
{
    if (sn_self.process && sn_self.process->must_suspend) {
        sn_self.process->must_suspend = false;
        raise(SIGSTOP);
    }
}

void sn_unlock(const int *scope)
{
    (void)scope;
    if (--lock_depth == 0) {
        suspend_if_asked();
        pthread_mutex_unlock(&process_lock);
        pthread_setcancelstate(cancel_state, NULL);
    }
}

void sn_wait_for_ack(void)
{
    pthread_cond_wait(&acked, &process_lock);
}

void sn_announce_ack(void)
{
    pthread_cond_broadcast(&acked);
}

bool sn_process_alive(sn_process_t *process)
{
    int result = pthread_mutex_trylock(&process->entry.lock);

    if (result == EBUSY) {
        return true;
    }
    if (result == EOWNERDEAD) {
        pthread_mutex_consistent(&process->entry.lock);
    }
    pthread_mutex_unlock(&process->entry.lock);
    return false;
}

void sn_service_at(uint64_t time)
{
    if (time != SN_NEVER && time + SERVICE_SLACK < sn_self.service_due) {
        sn_self.service_due = time;
        pthread_cond_signal(&service_wanted);
    }
}

uint64_t sn_late_generator(void)
{
    return sn_settings.late_seed + ++sn_self.queues_made * UINT64_C(0x9e3779b97f4a7c15);
}

uint64_t sn_late_delay(uint64_t *generator)
{
    if (!sn_is_late()) {
        return 0;
    }
    /* Mostly short, so that tests stay quick; never 0, so that no post does its own work. */
    return 1 + sn_random(generator, (sn_random(generator, 32) == 0 ? 400 : 20) * SN_USEC);
}

static void join_fabric(void)
{
    SN_FABRIC_SCOPE();

    sn_reap_dead_processes();
    sn_process_t *process = sn_entry_new(SN_TABLE_PROCESSES, 0, NULL);
    if (!process) {
        sn_fatal("the fabric %s is full: it holds %d processes", sn_fabric_directory(),
                 SN_MAX_PROCESSES - 1);
    }
    /* Another process may be testing the lock for its last owner. */
    int result;
    while ((result = pthread_mutex_trylock(&process->entry.lock)) == EBUSY) {
        sched_yield();
    }
    if (result == EOWNERDEAD) {
        pthread_mutex_consistent(&process->entry.lock);
    }
    process->pid = getpid();
    sn_self.process = process;
    sn_self.index = process->entry.index;
}

static void *serve(void *unused)
{
    uint64_t jitter = getpid();
    uint64_t watch_due = 0;

    (void)unused;
    sn_lock();
    join_fabric();
    sn_fifo_directory_prepare();
    sn_ports_configure();
    pthread_cond_broadcast(&joined);

    for (;;) {
        uint64_t now = sn_now();
        sn_self.service_due = 0; /* awake, so nobody needs to signal */
        if (now >= watch_due) {
            uint64_t period = sn_min(WATCH_PERIOD * sn_reap_dead_processes(), MAX_WATCH_PERIOD);
            watch_due = now + period / 2 + sn_random(&jitter, period);
        }
        sn_send_queues_serve();
        uint64_t due = sn_min(watch_due, sn_cm_serve());
        if (sn_self.qps_due != 0) {
            due = sn_min(due, sn_self.qps_due);
        }

        suspend_if_asked();
        sn_self.service_due = sn_max(due, sn_now()) + SERVICE_SLACK;
        struct timespec until = {.tv_sec = (time_t)(sn_self.service_due / SN_SEC),
                                 .tv_nsec = (long)(sn_self.service_due % SN_SEC)};
        pthread_cond_clockwait(&service_wanted, &process_lock, CLOCK_MONOTONIC, &until);
    }
    return NULL;
}

static void start_service_thread(void)
{
    sigset_t all;
    sigset_t saved;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    errno = pthread_create(&thread, NULL, serve, NULL);
    if (errno != 0) {
        sn_fatal("cannot start a thread: %m");
    }
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pthread_setname_np(thread, "softnic");
    pthread_detach(thread);
}

static void allow_copies(void)
{
    char from = 0;
    char to;
    struct iovec source = {&from, 1};
    struct iovec target = {&to, 1};

    /* Under Yama, siblings may not copy to each other. Without Yama this fails, harmlessly. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    if (process_vm_readv(getpid(), &target, 1, &source, 1, 0) != 1) {
        sn_fatal("process_vm_readv fails: %m; a container may need --cap-add SYS_PTRACE");
    }
}

static void before_fork(void)
{
    sn_lock();
}

static void after_fork_in_parent(void)
{
    sn_unlock(NULL);
}

static void after_fork_in_child(void)
{
    static sn_self_t inherited; /* keeps a leak checker from blaming the child */

    if (sn_self.process) {
        inherited = sn_self;
        __asm__ volatile("" : : "r"(&inherited) : "memory");
    }
    sn_epoch++;
    joining = false;
    memset(&sn_self, 0, sizeof(sn_self));
    memset(&sn_counters, 0, sizeof(sn_counters));
    pthread_cond_init(&acked, NULL);
    pthread_cond_init(&service_wanted, NULL);
    pthread_cond_init(&joined, NULL);
    sn_unlock(NULL);
}

void sn_attach(void)
{
    SN_LOCK_SCOPE();

    if (!joining) {
        bool first = sn_fabric == NULL;

        joining = true;
        sn_settings_load();
        if (first && !sn_faults_arm_list(sn_settings.faults)) {
            _exit(2);
        }
        sn_fabric_open();
        allow_copies();
        sn_self.cm_random = sn_late_generator();
        start_service_thread();
    }
    while (!sn_self.process) {
        pthread_cond_wait(&joined, &process_lock);
    }
}

__attribute__((constructor)) static void on_load(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* Tears nothing down: other threads may still be at work, and a survivor frees our entries. */
__attribute__((destructor)) static void on_exit_of_process(void)
{
    SN_LOCK_SCOPE();

    if (!sn_self.process) {
        return;
    }
    sn_send_queues_land_buffered();
    sn_cm_outbox_hurry(NULL);
    sn_faults_report_unfired();
    if (sn_settings.strict) {
        sn_counters_report_leaks();
    }
    if (sn_counters.violations > 0 && sn_is_late()) {
        sn_log("the violations came with SOFTNIC_LATE=%" PRIu64, sn_settings.late_seed);
    }
    if (sn_settings.stats[0] != '\0') {
        sn_counters_append_json(sn_settings.stats);
    }
}
