#include "copy/cp.h"

#include "base/signals.h"
#include "base/text.h"
#include "copy/plan.h"

#include <signal.h>
#include <unistd.h>

static operand_t parse_operand(const struct argp_state *state, const char *text)
{
    if (text[0] == '\0') {
        options_refuse(state, "a file's name is empty");
    }
    if (!location_is_url(text)) {
        return (operand_t){.path = text};
    }

    const location_t location = location_parse_any(state, text);
    if (location.bucket[0] == '\0') {
        options_refuse(state, "%s names no bucket", text);
    }
    return (operand_t){.location = location};
}

/* Its listing would meet its own copies, for ever. */
static bool copies_into_itself(const plan_t *plan)
{
    if (!plan->is_recursive || (plan->source.path != NULL) || (plan->target.path != NULL)) {
        return false;
    }

    location_t source = location_join(&plan->source.location, "");
    location_t target = location_join(&plan->target.location, "");
    const bool is_inside = location_is_within(&target, &source);

    location_free(&source);
    location_free(&target);
    return is_inside;
}

static void check_operands(const struct argp_state *state, const plan_t *plan)
{
    const operand_t *source = &plan->source, *target = &plan->target;

    if (state->arg_num != 2) {
        options_refuse(state, "give one source and one target, in quotes if they have spaces");
    }
    if ((source->path != NULL) && (target->path != NULL)) {
        options_refuse(
            state,
            "the source or the target must be ucx://HOST:PORT/bucket/key or s3://bucket/key");
    }
    if (plan->is_recursive && (operand_is_standard(source) || operand_is_standard(target))) {
        options_refuse(state, "-r does not go with '-'");
    }
    if (!plan->is_recursive && (source->path == NULL) && location_is_folder(&source->location)) {
        options_refuse(state, "%s names no key; -r copies all that is in it", source->location.url);
    }
    if (operand_is_standard(source) && location_is_folder(&target->location)) {
        options_refuse(state, "%s names no key, and '-' has no name", target->location.url);
    }
    if (copies_into_itself(plan)) {
        options_refuse(state, "cannot copy %s into itself", source->location.url);
    }
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    plan_t *plan = state->input;

    switch (key) {
    case 'r':
        plan->is_recursive = true;
        return 0;
    case 'j':
        plan->batch.jobs = options_count(state, "--jobs", value, BATCH_JOBS_MAX);
        return 0;
    case 'q':
        plan->batch.has_bar = false;
        return 0;
    case 'v':
        plan->batch.output.is_verbose = true;
        return 0;
    case OPTION_JSON:
        plan->batch.output.json = stdout;
        return 0;
    case ARGP_KEY_ARG:
        *((state->arg_num == 0) ? &plan->source : &plan->target) = parse_operand(state, value);
        return 0;
    case ARGP_KEY_END:
        check_operands(state, plan);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"recursive", 'r', .doc = "Copy all that is in SOURCE into TARGET"},
    {"jobs", 'j', "N", .doc = "With -r, the objects to move at once (default: 4)"},
    {"json", OPTION_JSON,
     .doc = "Print a line of JSON for each object; on standard error if TARGET is '-'"},
    {"verbose", 'v', .doc = "Show each object's RDMA token, size and checksum"},
    {"quiet", 'q', .doc = "Show no progress bar"},
    {0}};

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .args_doc = "SOURCE TARGET",
    .doc = "Copy between files, '-' (standard input or output), ucx://HOST:PORT/bucket/key and "
           "s3://bucket/key. A "
           "target is replaced whole or not at all.\v"
           "Examples:\n"
           "  objrdma cp weights.bin ucx://storage1/models/\n"
           "  objrdma cp -r ucx://storage1/models/2026 models\n"
           "  tar c logs | objrdma cp - ucx://storage1/backup/logs.tar\n"
           "  objrdma cp --endpoint-url http://gateway:9000 weights.bin s3://models/",
    .children = session_and_s3_options};

static bool open_client(const operand_t *operand, ucp_objrdma_client_h *client_p)
{
    return (operand->path != NULL) ||
           ((*client_p = session_open(operand->location.server)) != NULL);
}

static void close_client(operand_t *operand, ucp_objrdma_client_h client)
{
    if (client != NULL) {
        ucp_objrdma_client_destroy(client);
    }
    location_free(&operand->location);
}

exit_code_t cp_main(int argc, char **argv)
{
    plan_t plan = {.standard_output = STDOUT_FILENO,
                   .batch = {.jobs = 4, .has_bar = progress_is_wanted()}};
    exit_code_t code = EXIT_FAILED;

    options_parse(&parser, argc, argv, &plan);
    if (operand_is_standard(&plan.target)) {
        plan.batch.output.json = (plan.batch.output.json != NULL) ? stderr : NULL;
        plan.batch.has_bar &= !isatty(STDOUT_FILENO);
    } else if (operand_is_standard(&plan.source)) {
        plan.batch.has_bar &= !isatty(STDIN_FILENO);
    }
    plan_reserve_output(&plan);

    if (open_client(&plan.source, &plan.batch.from) && open_client(&plan.target, &plan.batch.to)) {
        interrupts_defer();
        signal(SIGPIPE, SIG_IGN);
        code = (plan.source.path != NULL) ? plan_from_files(&plan) : plan_from_server(&plan);
        code = exit_code_join(batch_finish(&plan.batch), code);
    }
    close_client(&plan.source, plan.batch.from);
    close_client(&plan.target, plan.batch.to);
    return code;
}
