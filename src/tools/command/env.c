/* objrdma env: what objrdma-run sets, as commands for a shell. */
#include "subcommands.h"

#include "launch/environment.h"
#include "launch/launch.h"

#include <stdlib.h>

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->input;
        return 0;
    case ARGP_KEY_ARG:
        launch_refuse_loose_profile(state->input, state, value);
        options_refuse(state, "env takes no operand; to run '%s', use objrdma-run", value);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .parser = parse_option,
    .doc = "Print the exports that load the transport into UCX, for a POSIX shell or a batch "
           "script.\v"
           "They are what objrdma-run would set here, so they keep this environment's own preloads "
           "and settings. Applying them twice changes nothing.\n\n"
           "Examples:\n"
           "  eval \"$(objrdma env)\" && ucx_info -d\n"
           "  objrdma env --soft=roce >objrdma.sh",
    .children = launch_options};

/* Between single quotes, nothing but a single quote is special. */
static void print_export(const char *name, const char *value)
{
    printf("export %s='", name);
    for (; *value != '\0'; ++value) {
        if (*value == '\'') {
            fputs("'\\''", stdout);
        } else {
            putchar(*value);
        }
    }
    puts("'");
}

exit_code_t env_main(int argc, char **argv)
{
    launch_t launch = {0};

    options_parse(&parser, argc, argv, &launch);
    if (!launch_prepare(&launch)) {
        return EXIT_FAILED;
    }
    for (const char *const *name = environment_decided(); *name != NULL; ++name) {
        const char *value = getenv(*name);

        if (value != NULL) {
            print_export(*name, value);
        } else {
            printf("unset %s\n", *name);
        }
    }
    return EXIT_DONE;
}
