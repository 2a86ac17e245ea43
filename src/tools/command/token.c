/* objrdma token */
#include "subcommands.h"

#include "base/json.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

typedef struct {
    bool is_json;
    const char *words[2]; /* a header that is pasted without quotes comes as two */
} arguments_t;

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    arguments_t *arguments = state->input;

    switch (key) {
    case OPTION_JSON:
        arguments->is_json = true;
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num > 1) {
            options_refuse(state, "give one token");
        }
        arguments->words[state->arg_num] = value;
        return 0;
    case ARGP_KEY_NO_ARGS:
        options_refuse(state, "no token given");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = (const struct argp_option[]){{"json", OPTION_JSON, .doc = "Print JSON"}, {0}},
    .parser = parse_option,
    .args_doc = "TOKEN",
    .doc = "Decode an RDMA token of any dialect, or say what is wrong with it. It may come with "
           "its header's name. '-' reads it from standard input.\v"
           "Example:\n  grep -i x-amz-rdma-token request.txt | objrdma token --json -"};

/* Many JSON readers round numbers beyond 53 bits, so addresses and keys are text. */
static json_t *json_of_hex(uint64_t number)
{
    return json_sprintf("0x%" PRIx64, number);
}

static json_t *json_of_host(const uint8_t *host)
{
    static const uint8_t ipv4_prefix[12] = {[10] = 0xff, 0xff};
    const bool is_ipv4 = memcmp(host, ipv4_prefix, sizeof(ipv4_prefix)) == 0;
    char text[INET6_ADDRSTRLEN];

    return json_string(is_ipv4 ? inet_ntop(AF_INET, host + sizeof(ipv4_prefix), text, sizeof(text))
                               : inet_ntop(AF_INET6, host, text, sizeof(text)));
}

static json_t *own_fields_of(const ucp_objrdma_token_attr_t *token)
{
    static const char *const directions[] = {"none", "read", "write", "read,write"};
    static const char *const fabrics[] = {"infiniband", "roce", "iwarp"};
    json_t *host = json_of_host(token->host);

    switch (token->dialect) {
    case UCP_OBJRDMA_DIALECT_OBJRDMA:
        return json_pack("{ss ss so si so}", "access", directions[token->access], "fabric",
                         fabrics[token->fabric], "host", host, "port", token->port, "secret",
                         json_of_hex(token->secret));
    case UCP_OBJRDMA_DIALECT_CUOBJECT:
        return json_pack("{si so sb so}", "lid", token->lid, "dc_target",
                         json_of_hex(token->qp_number), "has_gid", token->has_gid, "gid", host);
    case UCP_OBJRDMA_DIALECT_HIPOBJECT:
        return json_pack("{so so si si}", "qp_number", json_of_hex(token->qp_number), "gid", host,
                         "port", token->port, "lid", token->lid);
    default:
        return json_pack("{so si}", "host", host, "port", token->port);
    }
}

static json_t *fields_of(const ucp_objrdma_token_attr_t *token)
{
    json_t *length = (token->length <= INT64_MAX) ? json_integer((json_int_t)token->length)
                                                  : json_sprintf("%" PRIu64, token->length);
    json_t *fields =
        json_pack("{ss so so so}", "dialect", ucp_objrdma_dialect_name(token->dialect), "address",
                  json_of_hex(token->address), "length", length, "rkey", json_of_hex(token->rkey));
    json_t *own_fields = own_fields_of(token);

    json_object_update(fields, own_fields);
    json_decref(own_fields);
    return allocated(fields);
}

static void print_table(json_t *fields)
{
    for (void *field = json_object_iter(fields); field != NULL;
         field = json_object_iter_next(fields, field)) {
        const json_t *value = json_object_iter_value(field);

        printf("%-10s ", json_object_iter_key(field));
        if (json_is_string(value)) {
            fputs(json_string_value(value), stdout);
        } else {
            json_dumpf(value, stdout, JSON_ENCODE_ANY);
        }
        putchar('\n');
    }
    json_decref(fields);
}

exit_code_t token_main(int argc, char **argv)
{
    ucp_objrdma_token_attr_t token = {.field_mask = 2 * UCP_OBJRDMA_TOKEN_ATTR_FIELD_HAS_GID - 1};
    arguments_t arguments = {.words = {"", ""}};
    char text[4096] = "";

    options_parse(&parser, argc, argv, &arguments);
    const size_t length =
        (strcmp(arguments.words[0], "-") == 0)
            ? fread(text, 1, sizeof(text) - 1, stdin)
            : (size_t)snprintf(text, sizeof(text), "%s %s", arguments.words[0], arguments.words[1]);
    if ((length >= sizeof(text) - 1) || (length != strlen(text))) {
        return report_failure(EXIT_FAILED, "bad token: it is not one short line of text");
    }
    if (ucp_objrdma_token_parse(text, &token) != UCS_OK) {
        return report_failure(EXIT_FAILED, "%s", ucp_objrdma_last_error());
    }

    if (arguments.is_json) {
        json_print_line(stdout, fields_of(&token));
    } else {
        print_table(fields_of(&token));
    }
    return EXIT_DONE;
}
