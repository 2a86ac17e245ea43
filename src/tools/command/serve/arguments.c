#include "serve/arguments.h"

#include "base/address.h"
#include "base/text.h"
#include "object/server/networks.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_MEMORY (64 << 10)
#define MOST_SECONDS 86400
#define MOST_CLIENTS 65536

enum {
    OPTION_LISTEN = OPTION_FIRST_OWN,
    OPTION_READ_ONLY,
    OPTION_ANONYMOUS,
    OPTION_ALLOW_DIAL,
    OPTION_STAGING,
    OPTION_TIMEOUT,
    OPTION_S3,
    OPTION_TLS_CERT,
    OPTION_TLS_KEY,
    OPTION_MAX_CONNECTIONS,
    OPTION_MAX_SESSIONS,
    OPTION_SESSION_MEMORY,
    OPTION_SESSION_TIMEOUT
};

static size_t parse_memory(const struct argp_state *state, const char *option, const char *value)
{
    uint64_t size;

    if (!text_to_size(value, &size) || (size < LEAST_MEMORY)) {
        options_refuse(state, "%s takes a size of at least 64K, such as 256M, not '%s'", option,
                       value);
    }
    return size;
}

static const char *parse_networks(const struct argp_state *state, const char *value)
{
    const serve_arguments_t *arguments = state->input;
    objrdma_networks_t networks;

    if (arguments->networks != NULL) {
        options_refuse(state, "give --allow-dial once, with commas between the networks");
    }
    if (objrdma_networks_parse(value, &networks) != UCS_OK) {
        options_refuse(state, "--allow-dial: %s", ucp_objrdma_last_error());
    }
    return value;
}

static void finish(const struct argp_state *state, serve_arguments_t *arguments)
{
    if ((arguments->certificate_file == NULL) != (arguments->key_file == NULL)) {
        options_refuse(state, "give both --tls-cert and --tls-key");
    }
    if ((arguments->s3 == NULL) &&
        ((arguments->key_file != NULL) || (arguments->max_connections > 0) ||
         (arguments->max_sessions > 0) || (arguments->session_memory > 0) ||
         (arguments->session_timeout > 0))) {
        options_refuse(state, "the gateway's options need --s3");
    }
    if ((arguments->s3 == NULL) && (arguments->listen == NULL)) {
        arguments->listen =
            text_format("%s:" DEFAULT_PORT, arguments->is_anonymous ? "127.0.0.1" : "0.0.0.0");
    }
}

static error_t parse_gateway_option(int key, char *value, struct argp_state *state)
{
    serve_arguments_t *arguments = state->input;

    switch (key) {
    case OPTION_S3:
        if (strstr(value, "://") != NULL) {
            options_refuse(state, "--s3 takes HOST:PORT, not a URL; --tls-cert makes it HTTPS");
        }
        arguments->s3 = value;
        return 0;
    case OPTION_TLS_CERT:
        arguments->certificate_file = value;
        return 0;
    case OPTION_TLS_KEY:
        arguments->key_file = value;
        return 0;
    case OPTION_MAX_CONNECTIONS:
        arguments->max_connections = options_count(state, "--max-connections", value, MOST_CLIENTS);
        return 0;
    case OPTION_MAX_SESSIONS:
        arguments->max_sessions = options_count(state, "--max-sessions", value, MOST_CLIENTS);
        return 0;
    case OPTION_SESSION_MEMORY:
        arguments->session_memory = parse_memory(state, "--session-memory", value);
        return 0;
    case OPTION_SESSION_TIMEOUT:
        arguments->session_timeout = options_count(state, "--session-timeout", value, MOST_SECONDS);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    serve_arguments_t *arguments = state->input;

    switch (key) {
    case OPTION_LISTEN:
        free(arguments->listen);
        arguments->listen = server_address_parse(state, value);
        return 0;
    case OPTION_READ_ONLY:
        arguments->is_read_only = true;
        return 0;
    case OPTION_ANONYMOUS:
        arguments->is_anonymous = true;
        return 0;
    case OPTION_ALLOW_DIAL:
        arguments->networks = parse_networks(state, value);
        return 0;
    case OPTION_STAGING:
        arguments->staging_size = parse_memory(state, "--staging", value);
        return 0;
    case OPTION_TIMEOUT:
        arguments->timeout = options_count(state, "--timeout", value, MOST_SECONDS);
        return 0;
    case 'v':
        arguments->is_verbose = true;
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num > 0) {
            options_refuse(state, "give one directory");
        }
        arguments->directory = value;
        return 0;
    case ARGP_KEY_NO_ARGS:
        options_refuse(state, "no directory given");
    case ARGP_KEY_END:
        finish(state, arguments);
        return 0;
    default:
        return parse_gateway_option(key, value, state);
    }
}

static const struct argp_option options[] = {
    {"listen", OPTION_LISTEN, "HOST:PORT",
     .doc =
         "Serve ucx:// there; port 0 takes a free one (default without --s3: 0.0.0.0:" DEFAULT_PORT
         ", but 127.0.0.1 with --anonymous)"},
    {"read-only", OPTION_READ_ONLY, .doc = "Refuse puts and deletes, and never write to DIR"},
    {"anonymous", OPTION_ANONYMOUS, .doc = "Serve anyone, with no credentials"},
    {"allow-dial", OPTION_ALLOW_DIAL, "NETWORKS",
     .doc = "Use only tokens from these, such as 10.1.0.0/16,fd00::/8 (default: any)"},
    {"staging", OPTION_STAGING, "SIZE", .doc = "Memory for token transfers, in all (default: 64M)"},
    {"timeout", OPTION_TIMEOUT, "SECONDS", .doc = "Give up on a silent client (default: 60)"},
    {"verbose", 'v', .doc = "Log every ucx:// request, not only those that fail"},
    {.doc = "The S3 gateway:"},
    {"s3", OPTION_S3, "HOST:PORT", .doc = "Serve S3 there, with RDMA for clients that ask for it"},
    {"tls-cert", OPTION_TLS_CERT, "FILE", .doc = "Serve HTTPS with this PEM certificate chain"},
    {"tls-key", OPTION_TLS_KEY, "FILE", .doc = "The certificate's private key"},
    {"max-connections", OPTION_MAX_CONNECTIONS, "N", .doc = "Open connections (default: 512)"},
    {"max-sessions", OPTION_MAX_SESSIONS, "N", .doc = "Open hipobj-rc-v2 sessions (default: 256)"},
    {"session-memory", OPTION_SESSION_MEMORY, "SIZE",
     .doc = "Staging for all sessions (default: 1G)"},
    {"session-timeout", OPTION_SESSION_TIMEOUT, "SECONDS",
     .doc = "From a session's PREPARE to its READY (default: 10)"},
    {0}};

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .args_doc = "DIR",
    .doc = "Serve the files DIR/bucket/key as objects.\v"
           "Clients must hold the same AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the same "
           "profile of ~/.aws/credentials. SIGTERM lets running transfers end; a second one aborts "
           "them.\n\n"
           "Examples:\n  objrdma serve --listen 10.1.0.5:" DEFAULT_PORT " /srv/objects\n"
           "  objrdma serve --s3 10.1.0.5:9000 /srv/objects"};

void serve_arguments_parse(int argc, char **argv, serve_arguments_t *arguments)
{
    *arguments = (serve_arguments_t){.timeout = SERVE_DEFAULT_TIMEOUT};
    options_parse(&parser, argc, argv, arguments);
}
