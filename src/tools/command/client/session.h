/* A client of one server, and requests that the caller waits for. */
#ifndef OBJRDMA_COMMAND_SESSION_H
#define OBJRDMA_COMMAND_SESSION_H

#include "aws/credentials.h"
#include "client/location.h"

/* The longest sleep. A signal that comes just before a sleep is seen only after it. */
#define WAKE_SECONDS 1.0

typedef ucs_status_t (*operation_t)(ucp_objrdma_client_h client,
                                    const ucp_objrdma_request_params_t *params,
                                    ucp_objrdma_request_h *request_p);

/* A request that has ended, or could not start. */
typedef struct {
    ucp_objrdma_outcome_t outcome;
    ucp_objrdma_via_t via;
    char message[1024];
} ending_t;

/* The options of every subcommand that is a client, as children for its parser. */
extern const struct argp_child session_options[];

/* The same with S3's, for those that take s3:// too. */
extern const struct argp_child session_and_s3_options[];

/* With the credentials, which it points to, and the user's timeout. */
ucp_objrdma_client_params_t session_params(const credentials_t *credentials);

/* On failure it returns NULL, and ucp_objrdma_last_error has the cause. */
ucp_objrdma_client_h session_create(const char *server, const credentials_t *credentials);

/* With the user's credentials. "" is S3. Reports before it returns NULL. */
ucp_objrdma_client_h session_open(const char *server);

bool request_is_running(ucp_objrdma_request_h request);

/* Runs one request to its end; an interrupt cancels it. If `request_p` is given and the outcome
 * is "done", the caller gets the request, and frees it. */
ending_t session_run(ucp_objrdma_client_h client, operation_t operation,
                     const ucp_objrdma_request_params_t *params, ucp_objrdma_request_h *request_p);

/* Reports a failure, such as "cannot remove URL: cause". Returns the exit code. */
exit_code_t session_report(const ending_t *ending, const char *action, const char *url);

/* `info` is NULL for a bucket or a folded prefix. Returns false to stop. */
typedef bool (*list_visitor_t)(const char *name, const ucp_objrdma_object_info_t *info, void *arg);

/* Visits the names that start with the location's key, page by page. */
ending_t session_list(ucp_objrdma_client_h client, const location_t *location, char delimiter,
                      list_visitor_t visit, void *arg);

#endif
