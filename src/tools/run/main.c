/* objrdma-run: runs a command with the transport, and on request softnic, loaded into it. */

#include "config.h"

#include "launch/launch.h"

#include <argp.h>
#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <unistd.h>

/* As env(1) and the shell have them. */
enum {
    STATUS_OWN_FAILURE = 125,
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127
};

typedef struct {
    launch_t launch;
    char **command;
} arguments_t;

const char *argp_program_version = "objrdma-run " PACKAGE_VERSION;

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    arguments_t *arguments = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->launch;
        return 0;
    case ARGP_KEY_ARG:
        launch_refuse_loose_profile(&arguments->launch, state, value);
        /* The options that follow are the command's. */
        arguments->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "no command given");
        return EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .parser = parse_option,
    .args_doc = "-- COMMAND [ARGUMENT...]",
    .doc = "Run COMMAND, and its children, with the objrdma transport loaded into UCX.\v"
           "Unless they are set, UCX_TLS becomes objrdma, and Open MPI's lists of the "
           "transports and devices on which it accepts UCX become 'any'.\n\n"
           "Exit status: that of COMMAND; 125 if objrdma-run fails; 126 if COMMAND cannot be "
           "run; 127 if it is not found.\n\n"
           "Examples:\n"
           "  objrdma-run -- ucx_info -d\n"
           "  objrdma-run --soft=iwarp -- ucx_perftest -l -t tag_lat -n 1000",
    .children = launch_options};

int main(int argc, char **argv)
{
    arguments_t arguments = {0};

    program_invocation_name = program_invocation_short_name;
    argp_err_exit_status = STATUS_OWN_FAILURE;
    if ((argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &arguments) != 0) ||
        !launch_prepare(&arguments.launch)) {
        return STATUS_OWN_FAILURE;
    }

    execvp(arguments.command[0], arguments.command);
    int cause = errno;
    error(0, cause, "cannot run '%s'", arguments.command[0]);
    return (cause == ENOENT) ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}
