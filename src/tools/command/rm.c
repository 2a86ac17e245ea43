/* objrdma rm */
#include "subcommands.h"

#include "base/text.h"
#include "client/session.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    bool is_recursive;
    location_t *locations;
    unsigned count;
} arguments_t;

typedef struct {
    ucp_objrdma_client_h client;
    const location_t *folder;
    bool has_found;
    exit_code_t code;
} sweep_t;

static void check_locations(const struct argp_state *state, const arguments_t *arguments)
{
    for (unsigned i = 0; i < arguments->count; ++i) {
        const location_t *location = &arguments->locations[i];

        if (location->bucket[0] == '\0') {
            options_refuse(state, "%s names no bucket", location->url);
        }
        if (!arguments->is_recursive && location_is_folder(location)) {
            options_refuse(state, "%s names no key; -r removes all that is in it", location->url);
        }
    }
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    arguments_t *arguments = state->input;

    switch (key) {
    case 'r':
        arguments->is_recursive = true;
        return 0;
    case ARGP_KEY_ARG:
        arguments->locations[arguments->count++] = location_parse_any(state, value);
        return 0;
    case ARGP_KEY_NO_ARGS:
        options_refuse(state, "no URL given");
    case ARGP_KEY_END:
        check_locations(state, arguments);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"recursive", 'r', .doc = "Remove all keys that start with KEY and '/'"}, {0}},
    .parser = parse_option,
    .args_doc = "ucx://HOST:PORT/BUCKET/KEY...\ns3://BUCKET/KEY...",
    .doc = "Remove objects.\vExample:\n  objrdma rm -r ucx://storage1/models/2025",
    .children = session_and_s3_options};

static exit_code_t remove_object(ucp_objrdma_client_h client, const location_t *location)
{
    const ucp_objrdma_request_params_t params = location_params(location);
    const ending_t ending = session_run(client, ucp_objrdma_object_delete, &params, NULL);

    return session_report(&ending, "remove", location->url);
}

static bool remove_listed(const char *key, const ucp_objrdma_object_info_t *info, void *arg)
{
    sweep_t *sweep = arg;

    if ((info == NULL) || !text_starts_with(key, sweep->folder->key)) {
        return true;
    }

    location_t location = location_make(sweep->folder->server, sweep->folder->bucket, key);
    const exit_code_t code = remove_object(sweep->client, &location);
    location_free(&location);
    sweep->has_found = true;
    sweep->code = exit_code_join(sweep->code, code);
    return (code != EXIT_UNAVAILABLE) && (code != EXIT_DENIED);
}

static exit_code_t remove_folder(ucp_objrdma_client_h client, const location_t *location)
{
    location_t folder = location_join(location, "");
    sweep_t sweep = {.client = client, .folder = &folder};
    const ending_t ending = session_list(client, &folder, '\0', remove_listed, &sweep);
    exit_code_t code = exit_code_join(sweep.code, session_report(&ending, "list", folder.url));

    if ((code == EXIT_DONE) && !sweep.has_found && (folder.key[0] != '\0')) {
        code = location_is_folder(location)
                   ? report_failure(EXIT_NOT_FOUND, "no object starts with %s", folder.url)
                   : remove_object(client, location);
    }
    location_free(&folder);
    return code;
}

exit_code_t rm_main(int argc, char **argv)
{
    arguments_t arguments = {.locations = allocated(calloc(argc, sizeof(location_t)))};
    ucp_objrdma_client_h client = NULL;
    exit_code_t code = EXIT_DONE;

    options_parse(&parser, argc, argv, &arguments);
    for (unsigned i = 0; i < arguments.count; ++i) {
        const location_t *location = &arguments.locations[i];

        if (client == NULL) {
            client = session_open(location->server);
        }
        code = exit_code_join(code, (client == NULL)         ? EXIT_FAILED
                                    : arguments.is_recursive ? remove_folder(client, location)
                                                             : remove_object(client, location));
        if ((client != NULL) &&
            ((i + 1 == arguments.count) || (strcmp(location[1].server, location->server) != 0))) {
            ucp_objrdma_client_destroy(client);
            client = NULL;
        }
        location_free(&arguments.locations[i]);
    }
    free(arguments.locations);
    return code;
}
