/* objrdma-run: runs a command with the transport, and on request softnic, loaded into it. */

#include "config.h"

#include "environment.h"
#include "library.h"

#include <argp.h>
#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* As env(1) and the shell have them. */
enum {
    STATUS_OWN_FAILURE = 125,
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127
};

enum {
    OPTION_SOFT = 0x100 /* not a character, so it has no short form */
};

typedef struct {
    bool soft;
    const char *profile; /* NULL unless named */
    char **command;
} arguments_t;

const char *argp_program_version = "objrdma-run " PACKAGE_VERSION;

static const char *find_profile(const char *name)
{
    static const char *const profiles[] = {"connectx", "roce", "iwarp", NULL};

    for (const char *const *profile = profiles; *profile != NULL; ++profile) {
        if (strcasecmp(name, *profile) == 0) {
            return *profile;
        }
    }
    return NULL;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    arguments_t *arguments = state->input;

    switch (key) {
    case OPTION_SOFT:
        arguments->soft = true;
        arguments->profile = (value != NULL) ? find_profile(value) : NULL;
        if ((value != NULL) && (arguments->profile == NULL)) {
            argp_error(state, "unknown profile '%s': use connectx, roce or iwarp", value);
        }
        return 0;
    case ARGP_KEY_ARG:
        if (arguments->soft && (state->quoted == 0) && (find_profile(value) != NULL)) {
            argp_error(state, "to choose a profile, write --soft=%s", value);
        }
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

static bool parse_arguments(int argc, char **argv, arguments_t *arguments)
{
    static const struct argp_option options[] = {
        {.name = "soft",
         .key = OPTION_SOFT,
         .arg = "PROFILE",
         .flags = OPTION_ARG_OPTIONAL,
         .doc = "Use softnic, a software RDMA device that needs no adapter and no root. PROFILE is "
                "connectx, roce or iwarp (default: $SOFTNIC_PROFILE, else connectx)"},
        {0}};
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "-- COMMAND [ARGUMENT...]",
        .doc = "Run COMMAND, and its children, with the objrdma transport loaded into UCX.\v"
               "Unless they are set, UCX_TLS becomes objrdma, and Open MPI's lists of the "
               "transports and devices on which it accepts UCX become 'any'.\n\n"
               "Exit status: that of COMMAND; 125 if objrdma-run fails; 126 if COMMAND cannot be "
               "run; 127 if it is not found."};

    argp_err_exit_status = STATUS_OWN_FAILURE;
    return argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, arguments) == 0;
}

static bool preload(const char *library)
{
    char *path = library_find(library);
    bool done = (path != NULL) && environment_preload(path);

    free(path);
    return done;
}

static bool load_softnic(const char *profile)
{
    return preload("objrdma/libsoftnic.so") &&
           ((profile != NULL) ? environment_set("SOFTNIC_PROFILE", profile)
                              : environment_default("SOFTNIC_PROFILE", "connectx"));
}

static bool load_transport(void)
{
    /* Open MPI turns UCX down unless it finds a transport and a device driver from these lists.
     * Their synonyms, such as pml_ucx_tls, take precedence. */
    return preload("libuct_objrdma.so.0") && environment_default("UCX_TLS", "objrdma") &&
           environment_default("OMPI_MCA_opal_common_ucx_tls", "any") &&
           environment_default("OMPI_MCA_opal_common_ucx_devices", "any");
}

int main(int argc, char **argv)
{
    arguments_t arguments = {0};

    program_invocation_name = program_invocation_short_name;
    if (!parse_arguments(argc, argv, &arguments) ||
        (arguments.soft && !load_softnic(arguments.profile)) || !load_transport()) {
        return STATUS_OWN_FAILURE;
    }

    execvp(arguments.command[0], arguments.command);
    int cause = errno;
    error(0, cause, "cannot run '%s'", arguments.command[0]);
    return (cause == ENOENT) ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}
