#include "client/s3.h"

#include "aws/profile_file.h"
#include "aws/s3_settings.h"
#include "base/json.h"
#include "base/text.h"
#include "client/session.h"
#include "s3/api/s3.h"

#include <string.h>
#include <strings.h>

#define FIELD(name)  UCP_OBJRDMA_S3_FIELD_##name
#define PARALLEL_MAX 256

enum {
    OPTION_ENDPOINT = OPTION_FIRST_OWN,
    OPTION_REGION,
    OPTION_PROFILE,
    OPTION_CA_BUNDLE,
    OPTION_UNSIGNED,
    OPTION_RDMA,
    OPTION_DIALECT,
    OPTION_MIXED,
    OPTION_PART_SIZE,
    OPTION_PARALLEL
};

static s3_choices_t choices;
static ucp_objrdma_s3_params_t chosen;

/* A word's place is its number in the library. */
static unsigned one_of(const struct argp_state *state, const char *option, const char *value,
                       const char *const words[3])
{
    for (unsigned i = 0; i < 3; ++i) {
        if (strcasecmp(value, words[i]) == 0) {
            return i;
        }
    }
    options_refuse(state, "%s takes %s, %s or %s, not '%s'", option, words[0], words[1], words[2],
                   value);
}

/* An unset variable in a script must not turn a server of one's own into AWS. */
static const char *not_empty(const struct argp_state *state, const char *option, const char *value)
{
    if (value[0] == '\0') {
        options_refuse(state, "the value of %s is empty", option);
    }
    return value;
}

static size_t part_size_of(const struct argp_state *state, const char *value)
{
    uint64_t size;

    if (!text_to_size(value, &size) || (size == 0) || (size > 5ull << 30)) {
        options_refuse(state, "--part-size takes a size up to 5G, such as 64M, not '%s'", value);
    }
    return size;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    switch (key) {
    case OPTION_ENDPOINT:
        choices.endpoint = not_empty(state, "--endpoint-url", profile_file_trim(value));
        return 0;
    case OPTION_REGION:
        choices.region = not_empty(state, "--region", profile_file_trim(value));
        return 0;
    case OPTION_PROFILE:
        choices.profile = not_empty(state, "--profile", value);
        return 0;
    case OPTION_CA_BUNDLE:
        choices.ca_bundle = not_empty(state, "--ca-bundle", value);
        return 0;
    case OPTION_UNSIGNED:
        choices.is_anonymous = true;
        return 0;
    case OPTION_RDMA:
        chosen.rdma = one_of(state, "--rdma", value, (const char *[]){"auto", "require", "off"});
        return 0;
    case OPTION_DIALECT:
        chosen.dialect = one_of(state, "--dialect", value,
                                (const char *[]){"objrdma", "cuobject", "hipobject-v2"});
        return 0;
    case OPTION_MIXED:
        chosen.flags |= UCP_OBJRDMA_S3_FLAG_MIXED_SERVERS;
        return 0;
    case OPTION_PART_SIZE:
        chosen.field_mask |= FIELD(PART_SIZE);
        chosen.part_size = part_size_of(state, value);
        return 0;
    case OPTION_PARALLEL:
        chosen.field_mask |= FIELD(PARALLEL);
        chosen.parallel = options_count(state, "--parallel", value, PARALLEL_MAX);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {.doc = "For s3://", .group = 1},
    {"endpoint-url", OPTION_ENDPOINT, "URL",
     .doc = "The server (default: AWS_ENDPOINT_URL, the profile's, or AWS)"},
    {"region", OPTION_REGION, "NAME", .doc = "Default: AWS_REGION, the profile's, or us-east-1"},
    {"profile", OPTION_PROFILE, "NAME", .doc = "Of ~/.aws/credentials and ~/.aws/config"},
    {"ca-bundle", OPTION_CA_BUNDLE, "FILE", .doc = "The authorities to trust for HTTPS"},
    {"no-sign-request", OPTION_UNSIGNED, .doc = "Use no credentials"},
    {"rdma", OPTION_RDMA, "MODE", .doc = "auto (default: fall back to HTTP), require or off"},
    {"dialect", OPTION_DIALECT, "NAME", .doc = "objrdma (default), cuobject or hipobject-v2"},
    {"mixed-servers", OPTION_MIXED, .doc = "Some servers behind the endpoint may know no RDMA"},
    {"part-size", OPTION_PART_SIZE, "SIZE", .doc = "Of parts and ranges (default: 8M)"},
    {"parallel", OPTION_PARALLEL, "N", .doc = "Parts and ranges in flight (default: 8)"},
    {0}};

const struct argp s3_parser = {.options = options, .parser = parse_option};

/* A copy from S3 to S3 has two clients, which would both say that they fall back. */
static void tell(ucp_objrdma_s3_notice_kind_t kind, const char *message, void *arg)
{
    static bool has_fallen_back;
    const bool is_fallback = kind == UCP_OBJRDMA_S3_NOTICE_FALLBACK;

    (void)arg;
    if (!is_fallback || !has_fallen_back) {
        report("%s", message);
    }
    has_fallen_back |= is_fallback;
}

static ucp_objrdma_client_h create(const s3_settings_t *settings)
{
    const ucp_objrdma_client_params_t base = session_params(&settings->credentials);
    ucp_objrdma_s3_params_t params = chosen;
    ucp_objrdma_client_h client;

    params.field_mask |= FIELD(CLIENT) | FIELD(SESSION_TOKEN) | FIELD(CA_BUNDLE) | FIELD(RDMA) |
                         FIELD(DIALECT) | FIELD(FLAGS) | FIELD(NOTICE) |
                         ((settings->endpoint[0] != '\0') ? FIELD(ENDPOINT) : 0) |
                         ((settings->region[0] != '\0') ? FIELD(REGION) : 0);
    params.client = &base;
    params.endpoint = settings->endpoint;
    params.region = settings->region;
    params.session_token = settings->credentials.session_token;
    params.ca_bundle = settings->ca_bundle;
    params.notice = tell;
    if (ucp_objrdma_s3_client_create(&params, &client) != UCS_OK) {
        report("%s", ucp_objrdma_last_error());
        return NULL;
    }
    return client;
}

ucp_objrdma_client_h s3_open(void)
{
    s3_settings_t settings;
    ucp_objrdma_client_h client = s3_settings_load(&settings, &choices) ? create(&settings) : NULL;

    s3_settings_free(&settings);
    return client;
}

void s3_describe(ucp_objrdma_request_h request, json_t *line)
{
    const ucp_objrdma_s3_result_t *result =
        (request != NULL) ? ucp_objrdma_s3_request_result(request) : NULL;

    if (result != NULL) {
        json_object_update_new(
            line,
            json_pack("{so ss? sI sI}", "etag", json_of_text(result->etag), "dialect",
                      (result->rdma_bytes > 0) ? ucp_objrdma_dialect_name(chosen.dialect) : NULL,
                      "rdma_bytes", (json_int_t)result->rdma_bytes, "http_bytes",
                      (json_int_t)result->http_bytes));
    }
}
