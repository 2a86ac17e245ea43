#include "launch.h"

#include <strings.h>

/* No characters, so they have no short form. */
enum {
    OPTION_SOFT = 0x100,
    OPTION_LOAD
};

static const char *const profiles[] = {"connectx", "roce", "iwarp", NULL};
static const char *const loads[] = {[LAUNCH_LOAD_AUTO] = "auto",
                                    [LAUNCH_LOAD_PRELOAD] = "preload",
                                    [LAUNCH_LOAD_PLUGIN] = "plugin",
                                    NULL};

/* Gives the index of the final NULL for a word that is not there. */
static unsigned find_word(const char *const *words, const char *word)
{
    unsigned index = 0;

    while ((words[index] != NULL) && (strcasecmp(words[index], word) != 0)) {
        ++index;
    }
    return index;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    launch_t *launch = state->input;

    switch (key) {
    case OPTION_SOFT:
        launch->soft = true;
        launch->profile = (value != NULL) ? profiles[find_word(profiles, value)] : NULL;
        if ((value != NULL) && (launch->profile == NULL)) {
            argp_error(state, "unknown profile '%s': use connectx, roce or iwarp", value);
        }
        return 0;
    case OPTION_LOAD:
        launch->load = find_word(loads, value);
        if (loads[launch->load] == NULL) {
            argp_error(state, "--load takes auto, preload or plugin, not '%s'", value);
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"soft", OPTION_SOFT, "PROFILE", OPTION_ARG_OPTIONAL,
     .doc = "Use softnic, a software RDMA device that needs no adapter and no root. PROFILE is "
            "connectx, roce or iwarp (default: $SOFTNIC_PROFILE, else connectx)"},
    {"load", OPTION_LOAD, "WAY",
     .doc = "How UCX gets the transport: preload (any UCX), plugin (UCX 1.22 and later) or auto "
            "(the default: plugin, unless a back end for an older UCX is installed)"},
    {0}};

static const struct argp parser = {.options = options, .parser = parse_option};

const struct argp_child launch_options[] = {{.argp = &parser}, {0}};

void launch_refuse_loose_profile(const launch_t *launch, const struct argp_state *state,
                                 const char *word)
{
    if (launch->soft && (state->quoted == 0) && (profiles[find_word(profiles, word)] != NULL)) {
        argp_error(state, "to choose a profile, write --soft=%s", word);
    }
}
