#include "client/session.h"

#include "base/signals.h"
#include "base/text.h"
#include "client/s3.h"

#include <stdlib.h>
#include <string.h>

enum {
    OPTION_TIMEOUT = OPTION_FIRST_OWN
};

static unsigned timeout; /* 0 leaves the library's default */

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    if (key != OPTION_TIMEOUT) {
        return ARGP_ERR_UNKNOWN;
    }
    timeout = options_count(state, "--timeout", value, 86400);
    return 0;
}

static const struct argp parser = {
    .options = (const struct argp_option[]){{"timeout", OPTION_TIMEOUT, "SECONDS",
                                             .doc = "Give up on a silent server (default: 60)"},
                                            {0}},
    .parser = parse_option};

const struct argp_child session_options[] = {{.argp = &parser}, {0}};
const struct argp_child session_and_s3_options[] = {
    {.argp = &parser}, {.argp = &s3_parser, .group = 1}, {0}};

ucp_objrdma_client_params_t session_params(const credentials_t *credentials)
{
    return (ucp_objrdma_client_params_t){
        .field_mask = (credentials_exist(credentials) ? UCP_OBJRDMA_CLIENT_FIELD_CREDENTIALS : 0) |
                      ((timeout > 0) ? UCP_OBJRDMA_CLIENT_FIELD_TIMEOUT : 0),
        .access_key = credentials->access_key,
        .secret_key = credentials->secret_key,
        .timeout = timeout};
}

ucp_objrdma_client_h session_create(const char *server, const credentials_t *credentials)
{
    ucp_objrdma_client_params_t params = session_params(credentials);
    ucp_objrdma_client_h client;

    params.field_mask |= UCP_OBJRDMA_CLIENT_FIELD_SERVER;
    params.server = server;
    return (ucp_objrdma_client_create(&params, &client) == UCS_OK) ? client : NULL;
}

ucp_objrdma_client_h session_open(const char *server)
{
    credentials_t credentials;

    if (server[0] == '\0') {
        return s3_open();
    }
    if (!credentials_load(&credentials)) {
        return NULL;
    }

    ucp_objrdma_client_h client = session_create(server, &credentials);
    if (client == NULL) {
        report("%s", ucp_objrdma_last_error());
    }
    return client;
}

bool request_is_running(ucp_objrdma_request_h request)
{
    return (request != NULL) &&
           (ucp_objrdma_request_result(request)->outcome == UCP_OBJRDMA_OUTCOME_PENDING);
}

static ending_t ending_of(ucp_objrdma_outcome_t outcome, const char *message)
{
    ending_t ending = {.outcome = outcome};

    snprintf(ending.message, sizeof(ending.message), "%s", message);
    return ending;
}

ending_t session_run(ucp_objrdma_client_h client, operation_t operation,
                     const ucp_objrdma_request_params_t *params, ucp_objrdma_request_h *request_p)
{
    ucp_objrdma_request_h request;

    if (operation(client, params, &request) != UCS_OK) {
        return ending_of(UCP_OBJRDMA_OUTCOME_LOCAL_FAILED, ucp_objrdma_last_error());
    }
    while (request_is_running(request)) {
        if (is_interrupted()) {
            ucp_objrdma_request_cancel(request);
        } else {
            ucp_objrdma_client_wait(client, WAKE_SECONDS);
        }
    }

    const ucp_objrdma_result_t *result = ucp_objrdma_request_result(request);
    ending_t ending = ending_of(result->outcome, result->message);
    ending.via = result->via;
    if ((request_p != NULL) && (ending.outcome == UCP_OBJRDMA_OUTCOME_DONE)) {
        *request_p = request;
    } else {
        ucp_objrdma_request_free(request);
    }
    return ending;
}

exit_code_t session_report(const ending_t *ending, const char *action, const char *url)
{
    if (ending->outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        report("cannot %s %s: %s", action, url, ending->message);
    }
    return exit_code_of(ending->outcome);
}

/* Returns whether to ask for another page, and leaves this one's last name in `*last_p`. */
static bool visit_page(ucp_objrdma_request_h page, list_visitor_t visit, void *arg, char **last_p)
{
    const ucp_objrdma_object_info_t *info;
    const char *name;
    size_t count = 0;

    while ((name = ucp_objrdma_request_entry(page, count, &info)) != NULL) {
        const bool is_object = (info != NULL) && (info->field_mask != 0);

        if (!visit(name, is_object ? info : NULL, arg)) {
            return false;
        }
        free(*last_p);
        *last_p = text_format("%s", name);
        ++count;
    }
    return (count > 0) && ucp_objrdma_request_result(page)->more;
}

ending_t session_list(ucp_objrdma_client_h client, const location_t *location, char delimiter,
                      list_visitor_t visit, void *arg)
{
    ucp_objrdma_request_params_t params = location_params(location);
    char *last = NULL;
    ending_t ending;

    params.field_mask |= (delimiter != '\0') ? UCP_OBJRDMA_REQUEST_FIELD_DELIMITER : 0;
    params.delimiter = delimiter;
    for (bool goes_on = true; goes_on;) {
        ucp_objrdma_request_h page = NULL;

        ending = session_run(client, ucp_objrdma_object_list, &params, &page);
        if (page == NULL) {
            break;
        }
        goes_on = visit_page(page, visit, arg, &last);
        ucp_objrdma_request_free(page);
        params.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_START_AFTER;
        params.start_after = last;
    }
    free(last);
    return ending;
}
