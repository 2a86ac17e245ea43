#include "support.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    TIME_LIMIT = 300
};

void give_up(const char *what)
{
    fprintf(stderr, "%s: failed: %s\n", program_invocation_short_name, what);
    _exit(1);
}

double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Pollers that share a processor take milliseconds per round trip. */
static void pin_to(int rank)
{
    cpu_set_t allowed;
    int cpu = 0;

    require(sched_getaffinity(0, sizeof(allowed), &allowed) == 0, "sched_getaffinity");
    rank %= CPU_COUNT(&allowed);
    while (!CPU_ISSET(cpu, &allowed) || rank-- > 0) {
        ++cpu;
    }
    CPU_ZERO(&allowed);
    CPU_SET(cpu, &allowed);
    require(sched_setaffinity(0, sizeof(allowed), &allowed) == 0, "sched_setaffinity");
}

partner_t partner_start(bool pins)
{
    struct rlimit files;
    int sockets[2];

    require(getrlimit(RLIMIT_NOFILE, &files) == 0, "getrlimit");
    files.rlim_cur = files.rlim_max;
    require(setrlimit(RLIMIT_NOFILE, &files) == 0, "setrlimit");
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0, "socketpair");

    const pid_t child = fork();
    require(child >= 0, "fork");
    alarm(TIME_LIMIT);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    if (pins) {
        pin_to(child != 0);
    }
    close(sockets[child == 0]);
    return (partner_t){.socket = sockets[child != 0], .is_child = child == 0};
}

void partner_send(const partner_t *partner, const void *data, size_t length)
{
    require(send(partner->socket, data, length, MSG_NOSIGNAL) == (ssize_t)length,
            "writing to the other process");
}

void partner_receive(const partner_t *partner, void *data, size_t length)
{
    require(recv(partner->socket, data, length, MSG_WAITALL) == (ssize_t)length,
            "reading from the other process");
}

bool partner_has_spoken(const partner_t *partner)
{
    return poll(&(struct pollfd){.fd = partner->socket, .events = POLLIN}, 1, 0) > 0;
}

void *partner_exchange(const partner_t *partner, const void *data, size_t length)
{
    partner_send(partner, &length, sizeof(length));
    partner_send(partner, data, length);
    partner_receive(partner, &length, sizeof(length));

    void *theirs = malloc(length);
    require(theirs != NULL, "malloc");
    partner_receive(partner, theirs, length);
    return theirs;
}

void partner_finish(const partner_t *partner)
{
    int status = 0;

    fflush(stdout);
    free(partner_exchange(partner, "", 1));
    if (!partner->is_child) {
        wait(&status);
    }
    _exit(status != 0);
}

long process_kib(const char *path, const char *name)
{
    FILE *file = fopen(path, "r");
    char line[256];
    long kib = -1;

    require(file != NULL, path);
    while (fgets(line, sizeof(line), file) != NULL) {
        if (strncmp(line, name, strlen(name)) == 0) {
            kib = strtol(line + strlen(name) + 1, NULL, 10);
        }
    }
    fclose(file);
    require(kib >= 0, name);
    return kib;
}
