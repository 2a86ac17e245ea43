/* How every suite stops a process, for C and C++. */
#pragma once

#include <softnic.h>

#include <signal.h>
#include <stdio.h>

/*
 * On softnic, a bare SIGSTOP could strike while the process holds a lock that others need.
 * Does not wait for the stop. Returns 0, or says why not and returns -1.
 */
static inline int suspend_process(pid_t pid)
{
    const softnic_control_t *controls = softnic_find();
    char event[32];

    if (controls) {
        snprintf(event, sizeof(event), "suspend pid=%d", (int)pid);
        return controls->event(event);
    }
    if (kill(pid, SIGSTOP) != 0) {
        perror("cannot stop the process");
        return -1;
    }
    return 0;
}
