#include "doctor/doctor.h"

#include "base/signals.h"
#include "base/text.h"
#include "client/session.h"
#include "doctor/checks.h"

#include <stdlib.h>

typedef struct {
    bool is_json;
    location_t server;
} arguments_t;

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    arguments_t *arguments = state->input;

    if (key == OPTION_JSON) {
        arguments->is_json = true;
        return 0;
    }
    if ((key != ARGP_KEY_ARG) || (state->arg_num > 0)) {
        return ARGP_ERR_UNKNOWN;
    }

    char *url = text_format("%s%s", location_is_url(value) ? "" : "ucx://", value);
    arguments->server = location_parse(state, url);
    free(url);
    return 0;
}

static const struct argp parser = {
    .options = (const struct argp_option[]){{"json", OPTION_JSON, .doc = "Print JSON"}, {0}},
    .parser = parse_option,
    .args_doc = "[HOST:PORT[/BUCKET]]",
    .doc = "Check UCX, the RDMA devices, their addresses and locked memory. Then move bytes: "
           "within this process, or to a server and back.\v"
           "On a server it stores and removes one object, in BUCKET or else in objrdma-doctor. On "
           "a read-only server it reads one.\n\n"
           "Example:\n  objrdma doctor storage1:" DEFAULT_PORT,
    .children = session_options};

exit_code_t doctor_main(int argc, char **argv)
{
    arguments_t arguments = {0};

    options_parse(&parser, argc, argv, &arguments);

    findings_t findings = {.checks = arguments.is_json ? allocated(json_array()) : NULL};
    if (check_machine(&findings)) {
        interrupts_defer();
        check_transfer(&findings, (arguments.server.url != NULL) ? &arguments.server : NULL);
    }
    if (arguments.is_json) {
        json_print_line(
            stdout, json_pack("{sb so}", "ok", !findings.has_failed, "checks", findings.checks));
    }
    location_free(&arguments.server);
    return findings.has_failed ? EXIT_FAILED : EXIT_DONE;
}
