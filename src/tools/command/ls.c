/* objrdma ls */
#include "subcommands.h"

#include "base/json.h"
#include "base/text.h"
#include "client/session.h"

#include <inttypes.h>
#include <time.h>

typedef struct {
    bool is_json;
    bool is_recursive;
    location_t location;
    bool has_printed;
} ls_t;

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    ls_t *ls = state->input;

    switch (key) {
    case 'r':
        ls->is_recursive = true;
        return 0;
    case OPTION_JSON:
        ls->is_json = true;
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num > 0) {
            options_refuse(state, "give one URL, in quotes if it has spaces");
        }
        ls->location = location_parse_any(state, value);
        return 0;
    case ARGP_KEY_NO_ARGS:
        options_refuse(state, "no URL given");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){{"recursive", 'r', .doc = "List the keys in all folders"},
                                     {"json", OPTION_JSON, .doc = "Print a line of JSON for each"},
                                     {0}},
    .parser = parse_option,
    .args_doc = "ucx://HOST:PORT[/BUCKET[/PREFIX]]\ns3://[BUCKET[/PREFIX]]",
    .doc = "List a server's buckets, or a bucket's keys that start with PREFIX.\v"
           "Example:\n  objrdma ls -r ucx://storage1/models/2026/",
    .children = session_and_s3_options};

static void print_object(const ls_t *ls, const char *key, const ucp_objrdma_object_info_t *info)
{
    const time_t seconds = info->modified / 1000000000;
    char modified[32] = "";
    struct tm utc;

    if ((info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_MODIFIED) &&
        (gmtime_r(&seconds, &utc) != NULL)) {
        strftime(modified, sizeof(modified), "%FT%TZ", &utc);
    }
    if (ls->is_json) {
        json_print_line(stdout, json_pack("{so sI ss}", "key", json_of_text(key), "bytes",
                                          (json_int_t)info->size, "modified", modified));
        return;
    }
    printf("%20s %14" PRIu64 " ", modified, info->size);
    text_write(stdout, key);
    putchar('\n');
}

static bool print_entry(const char *name, const ucp_objrdma_object_info_t *info, void *arg)
{
    ls_t *ls = arg;
    const bool is_bucket = ls->location.bucket[0] == '\0';

    ls->has_printed = true;
    if ((info != NULL) && !is_bucket) {
        print_object(ls, name, info);
    } else if (ls->is_json) {
        json_print_line(stdout,
                        json_pack("{so}", is_bucket ? "bucket" : "prefix", json_of_text(name)));
    } else {
        printf("%*s", is_bucket ? 0 : 36, "");
        text_write(stdout, name);
        putchar('\n');
    }
    return !ferror(stdout);
}

static exit_code_t list(ls_t *ls)
{
    ucp_objrdma_client_h client = session_open(ls->location.server);

    if (client == NULL) {
        return EXIT_FAILED;
    }

    const ending_t ending =
        session_list(client, &ls->location, ls->is_recursive ? '\0' : '/', print_entry, ls);
    ucp_objrdma_client_destroy(client);
    if ((ending.outcome == UCP_OBJRDMA_OUTCOME_DONE) && !ls->has_printed &&
        (ls->location.key[0] != '\0')) {
        return report_failure(EXIT_NOT_FOUND, "no object starts with %s", ls->location.url);
    }
    return session_report(&ending, "list", ls->location.url);
}

exit_code_t ls_main(int argc, char **argv)
{
    ls_t ls = {0};

    options_parse(&parser, argc, argv, &ls);

    const exit_code_t code = list(&ls);
    location_free(&ls.location);
    return code;
}
