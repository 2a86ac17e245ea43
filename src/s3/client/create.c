/* The public calls that only an S3 client has. */
#include "s3/client/client.h"

#include "object/host.h"

#include <stdlib.h>
#include <string.h>
#include <ucs/debug/log_def.h>

#define DEFAULT_PARALLEL     8
#define PARALLEL_MAX         256
#define DEFAULT_STAGING_SIZE (512 * OBJRDMA_MIB)
#define SESSION_TOKEN_MAX    16384

#define HAS(params, field)      ((params)->field_mask & UCP_OBJRDMA_S3_FIELD_##field)
#define BASE_HAS(params, field) ((params)->field_mask & UCP_OBJRDMA_CLIENT_FIELD_##field)

static void log_notice(ucp_objrdma_s3_notice_kind_t kind, const char *message, void *arg)
{
    (void)kind, (void)arg;
    ucs_warn("%s", message);
}

/* Both go into headers, where a line break would start another. */
static ucs_status_t check_word(const char *name, const char *word)
{
    for (size_t i = 0; (word != NULL) && (word[i] != '\0'); ++i) {
        if (((unsigned char)word[i] <= ' ') || (word[i] == '\x7f') || (i == SESSION_TOKEN_MAX)) {
            return objrdma_error(UCS_ERR_INVALID_PARAM,
                                 "the %s has white space or a control character, or is longer than "
                                 "%d bytes",
                                 name, SESSION_TOKEN_MAX);
        }
    }
    return UCS_OK;
}

/* NULL and "" both give NULL. */
static ucs_status_t copy_text(const char *text, char **copy_p)
{
    if ((text != NULL) && (text[0] != '\0') && ((*copy_p = strdup(text)) == NULL)) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a client");
    }
    return UCS_OK;
}

static ucs_status_t check_fields(const ucp_objrdma_s3_params_t *params,
                                 const ucp_objrdma_client_params_t *base)
{
    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_s3_params_t", params->field_mask,
                                     UCP_OBJRDMA_S3_FIELD_NOTICE, 0));
    OBJRDMA_TRY(objrdma_check_fields("ucp_objrdma_client_params_t", base->field_mask,
                                     UCP_OBJRDMA_CLIENT_FIELD_CLOCK, 0));
    if (BASE_HAS(base, SERVER)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "an S3 client takes an endpoint, not a server");
    }
    if ((HAS(params, ENDPOINT) && (params->endpoint == NULL)) ||
        (HAS(params, REGION) && (params->region == NULL))) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the endpoint or the region is NULL");
    }
    if ((HAS(params, PART_SIZE) && (params->part_size == 0)) ||
        (HAS(params, PARALLEL) && ((params->parallel == 0) || (params->parallel > PARALLEL_MAX)))) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "part_size must not be 0, and parallel must be from 1 to %d",
                             PARALLEL_MAX);
    }
    return objrdma_check_fields("the S3 client's flags", HAS(params, FLAGS) ? params->flags : 0,
                                UCP_OBJRDMA_S3_FLAG_MIXED_SERVERS, 0);
}

static ucs_status_t read_choices(s3_client_t *client, const ucp_objrdma_s3_params_t *params)
{
    const bool has_notice = HAS(params, NOTICE) && (params->notice != NULL);

    client->rdma = HAS(params, RDMA) ? params->rdma : UCP_OBJRDMA_S3_RDMA_AUTO;
    client->dialect = HAS(params, DIALECT) ? params->dialect : UCP_OBJRDMA_DIALECT_OBJRDMA;
    client->is_mixed = HAS(params, FLAGS) && (params->flags & UCP_OBJRDMA_S3_FLAG_MIXED_SERVERS);
    client->part_size = HAS(params, PART_SIZE) ? params->part_size : 0;
    client->parallel = HAS(params, PARALLEL) ? params->parallel : DEFAULT_PARALLEL;
    client->notice = has_notice ? params->notice : log_notice;
    client->notice_arg = has_notice ? params->notice_arg : NULL;
    client->rdma_resumes_at = client->parts_resume_at = -OBJRDMA_NEVER;
    if (((unsigned)client->rdma > UCP_OBJRDMA_S3_RDMA_OFF) ||
        ((unsigned)client->dialect > UCP_OBJRDMA_DIALECT_HIPOBJECT)) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "rdma is auto, require or off, and the dialect is objrdma, cuobject "
                             "or hipobject-v2");
    }
    /* AWS has no RDMA, and need not learn an exporter's address and secret. */
    if (!HAS(params, ENDPOINT) && (client->rdma == UCP_OBJRDMA_S3_RDMA_AUTO)) {
        client->rdma = UCP_OBJRDMA_S3_RDMA_OFF;
    }
    return UCS_OK;
}

static ucs_status_t set_up_pins(s3_client_t *client, const ucp_objrdma_client_params_t *base)
{
    const bool uses_rdma = client->rdma != UCP_OBJRDMA_S3_RDMA_OFF;
    objrdma_pins_t *const pins = &client->super.pins;
    char name[sizeof(client->http.endpoint.host) + sizeof(":1")];
    objrdma_host_t server;

    /* It only helps to choose a port. A proxy may know a name that we do not. */
    stpcpy(stpcpy(name, client->http.endpoint.host), ":1");

    const bool has_peer = uses_rdma && !client->http.endpoint.is_aws &&
                          (objrdma_host_resolve(name, false, &server) == UCS_OK);

    OBJRDMA_TRY(objrdma_pins_init(pins, BASE_HAS(base, EXPORTER) ? base->exporter : NULL,
                                  has_peer ? server.ip : NULL));
    pins->dialect = client->dialect;
    if (client->dialect == UCP_OBJRDMA_DIALECT_CUOBJECT) {
        pins->params.field_mask |= UCP_OBJRDMA_EXPORTER_FIELD_FLAGS;
        pins->params.flags |= UCP_OBJRDMA_EXPORTER_FLAG_FOREIGN;
    }

    client->lockable_size = objrdma_lockable_bytes() / 2;
    client->staging_size = BASE_HAS(base, STAGING_SIZE) ? base->staging_size : DEFAULT_STAGING_SIZE;
    return objrdma_budget_init(&pins->budget, &client->staging_size, 0, SIZE_MAX);
}

static ucs_status_t set_up(s3_client_t *client, const ucp_objrdma_s3_params_t *params,
                           const ucp_objrdma_client_params_t *base)
{
    s3_http_t *const http = &client->http;

    http->client = &client->super;
    OBJRDMA_TRY(objrdma_client_init(&client->super, &s3_plane, base));
    OBJRDMA_TRY(read_choices(client, params));
    OBJRDMA_TRY(s3_endpoint_init(&http->endpoint, HAS(params, ENDPOINT) ? params->endpoint : NULL,
                                 HAS(params, REGION) ? params->region : "us-east-1"));
    OBJRDMA_TRY(
        copy_text(HAS(params, SESSION_TOKEN) ? params->session_token : NULL, &http->session_token));
    OBJRDMA_TRY(copy_text(HAS(params, CA_BUNDLE) ? params->ca_bundle : NULL, &http->ca_bundle));
    OBJRDMA_TRY(check_word("access key", client->super.credentials.access_key));
    OBJRDMA_TRY(check_word("session token", http->session_token));
    OBJRDMA_TRY(set_up_pins(client, base));
    return s3_http_init(http);
}

ucs_status_t ucp_objrdma_s3_client_create(const ucp_objrdma_s3_params_t *params,
                                          ucp_objrdma_client_h *client_p)
{
    static const ucp_objrdma_client_params_t defaults;

    if (params == NULL) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the S3 client's parameters are NULL");
    }

    const ucp_objrdma_client_params_t *const base =
        (HAS(params, CLIENT) && (params->client != NULL)) ? params->client : &defaults;

    OBJRDMA_TRY(check_fields(params, base));

    s3_client_t *const client = calloc(1, sizeof(*client));

    if (client == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a client");
    }

    const ucs_status_t status = set_up(client, params, base);

    if (status != UCS_OK) {
        ucp_objrdma_client_destroy(&client->super);
        return status;
    }
    *client_p = &client->super;
    return UCS_OK;
}

ucs_status_t ucp_objrdma_s3_client_set_credentials(ucp_objrdma_client_h client,
                                                   const char *access_key, const char *secret_key,
                                                   const char *session_token)
{
    objrdma_credentials_t credentials;
    char *token = NULL;

    if (client->plane != &s3_plane) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the client is no S3 client");
    }
    OBJRDMA_TRY(check_word("access key", access_key));
    OBJRDMA_TRY(check_word("session token", session_token));
    OBJRDMA_TRY(objrdma_credentials_init(&credentials, access_key, secret_key));
    if (copy_text(session_token, &token) != UCS_OK) {
        objrdma_credentials_cleanup(&credentials);
        return UCS_ERR_NO_MEMORY;
    }

    s3_http_t *const http = &ucs_container_of(client, s3_client_t, super)->http;

    objrdma_credentials_cleanup(&client->credentials);
    client->credentials = credentials;
    free(http->session_token);
    http->session_token = token;
    return UCS_OK;
}

const ucp_objrdma_s3_result_t *ucp_objrdma_s3_request_result(ucp_objrdma_request_h request)
{
    return (request->client->plane == &s3_plane)
               ? &ucs_container_of(request, s3_request_t, super)->result
               : NULL;
}
