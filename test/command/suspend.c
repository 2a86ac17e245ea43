/* Stops a process. On softnic, a bare SIGSTOP could strike while it holds a lock that others need.
 */
#include <softnic.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const softnic_control_t *nic = softnic_find();
    pid_t pid = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    char event[32];

    if (pid <= 0) {
        fputs("usage: suspend PID\n", stderr);
        return 2;
    }
    if (nic) {
        snprintf(event, sizeof(event), "suspend pid=%d", (int)pid);
        return nic->event(event) != 0;
    }
    if (kill(pid, SIGSTOP) != 0) {
        perror("suspend");
        return 1;
    }
    return 0;
}
