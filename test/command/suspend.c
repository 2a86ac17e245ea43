/* suspend_process(), for scripts. */
#include "../softnic/suspend.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    pid_t pid = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;

    if (pid <= 0) {
        fputs("usage: suspend PID\n", stderr);
        return 2;
    }
    return suspend_process(pid) != 0;
}
