#include "doctor/checks.h"

#include "base/random.h"
#include "base/text.h"
#include "client/session.h"
#include "serve/own_server.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BUCKET     "objrdma-doctor"
#define PROBE_SIZE ((size_t)1 << 20) /* many packets, so that unequal MTUs show */

typedef struct {
    findings_t *findings;
    ucp_objrdma_client_h client;
    const location_t *server;
    const char *name; /* the server's, for people */
    char *sent;
    char *received;
    location_t found; /* an object to read, on a server that takes none */
} probe_t;

static const char *mend_of(ucp_objrdma_outcome_t outcome)
{
    switch (outcome) {
    case UCP_OBJRDMA_OUTCOME_UNREACHABLE:
        return "start 'objrdma serve' there, and check its --listen and the firewall for that TCP "
               "port";
    case UCP_OBJRDMA_OUTCOME_DENIED:
        return "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, as the server has "
               "them";
    case UCP_OBJRDMA_OUTCOME_BUSY:
        return "try again when the server has fewer clients";
    case UCP_OBJRDMA_OUTCOME_NO_SPACE:
    case UCP_OBJRDMA_OUTCOME_STORAGE_FAILED:
    case UCP_OBJRDMA_OUTCOME_BAD_KEY:
    case UCP_OBJRDMA_OUTCOME_NOT_FOUND:
        return "check the server's directory and its free space, or name another bucket";
    case UCP_OBJRDMA_OUTCOME_LOCAL_FAILED:
        return "mend the warnings above, and check the UCX_ settings";
    case UCP_OBJRDMA_OUTCOME_UNSUPPORTED:
    case UCP_OBJRDMA_OUTCOME_BAD_MESSAGE:
        return "run the same release of objrdma at both ends";
    default:
        return "check that the server reaches this machine's RDMA address (rping), with equal "
               "MTUs; UCX_OBJRDMA_SOURCE_ADDRESS picks another address";
    }
}

static bool passes(const probe_t *probe, const char *check, const char *action,
                   const ending_t *ending)
{
    if (ending->outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        findings_add(probe->findings, check, VERDICT_FAILED, mend_of(ending->outcome),
                     "cannot %s %s: %s", action, probe->name, ending->message);
    }
    return ending->outcome == UCP_OBJRDMA_OUTCOME_DONE;
}

static ending_t move(const probe_t *probe, operation_t operation, const location_t *object,
                     void *buffer)
{
    ucp_objrdma_request_params_t params = location_params(object);

    params.field_mask |=
        UCP_OBJRDMA_REQUEST_FIELD_BUFFER |
        ((operation == ucp_objrdma_object_get) ? UCP_OBJRDMA_REQUEST_FIELD_SIZE : 0);
    params.buffer = buffer;
    params.length = params.size = PROBE_SIZE;
    return session_run(probe->client, operation, &params, NULL);
}

static const char *path_of(const ending_t *ending)
{
    return (ending->via == UCP_OBJRDMA_VIA_DC) ? "DC" : "RC";
}

static bool search_keys(const char *key, const ucp_objrdma_object_info_t *info, void *arg)
{
    location_t *place = arg;

    if ((info == NULL) || (info->size == 0)) {
        return true;
    }

    const location_t object = location_make(place->server, place->bucket, key);
    location_free(place);
    *place = object;
    return false;
}

static bool search_bucket(const char *name, const ucp_objrdma_object_info_t *info, void *arg)
{
    probe_t *probe = arg;
    location_t bucket = location_make(probe->server->server, name, "");

    (void)info;
    location_free(&probe->found);
    probe->found = location_join(&bucket, "");
    session_list(probe->client, &bucket, '\0', search_keys, &probe->found);
    location_free(&bucket);
    return probe->found.key[0] == '\0';
}

static void read_any_object(probe_t *probe, const char *refusal)
{
    location_t root = location_make(probe->server->server, "", "");

    session_list(probe->client, &root, '\0', search_bucket, probe);
    location_free(&root);
    if ((probe->found.key == NULL) || (probe->found.key[0] == '\0')) {
        findings_add(probe->findings, "transfer", VERDICT_FAILED,
                     "put a file into a bucket on the server, or let the server write",
                     "%s has no object to read, and takes none: %s", probe->name, refusal);
        return;
    }

    const ending_t get = move(probe, ucp_objrdma_object_get, &probe->found, probe->received);
    if (passes(probe, "transfer", "read from", &get)) {
        findings_add(probe->findings, "transfer", VERDICT_OK, NULL,
                     "read from %s over %s; the server takes no objects: %s", probe->found.url,
                     path_of(&get), refusal);
    }
}

static void read_back(const probe_t *probe, const location_t *object)
{
    const ucp_objrdma_request_params_t params = location_params(object);
    const ending_t get = move(probe, ucp_objrdma_object_get, object, probe->received);
    const ending_t removal = session_run(probe->client, ucp_objrdma_object_delete, &params, NULL);

    if (!passes(probe, "transfer", "read from", &get) ||
        !passes(probe, "transfer", "remove the test object from", &removal)) {
        return;
    }
    if (memcmp(probe->sent, probe->received, PROBE_SIZE) != 0) {
        findings_add(probe->findings, "transfer", VERDICT_FAILED,
                     "test the memory and the adapters of both machines",
                     "other bytes came back from %s than went there", probe->name);
        return;
    }
    findings_add(probe->findings, "transfer", VERDICT_OK, NULL, "%s went to %s and back over %s",
                 text_of_size(PROBE_SIZE).text, probe->name, path_of(&get));
}

static void round_trip(probe_t *probe)
{
    const char *bucket = (probe->server->bucket[0] != '\0') ? probe->server->bucket : BUCKET;
    char *key = text_format("objrdma-doctor-%016" PRIx64, random_number());
    location_t object = location_make(probe->server->server, bucket, key);

    fill_with_noise(probe->sent, PROBE_SIZE);
    const ending_t put = move(probe, ucp_objrdma_object_put, &object, probe->sent);
    if (put.outcome == UCP_OBJRDMA_OUTCOME_DENIED) {
        read_any_object(probe, put.message);
    } else if (passes(probe, "transfer", "write to", &put)) {
        read_back(probe, &object);
    }
    location_free(&object);
    free(key);
}

static void probe_server(findings_t *findings, const location_t *server, const char *name,
                         const credentials_t *credentials)
{
    probe_t probe = {.findings = findings,
                     .client = session_create(server->server, credentials),
                     .server = server,
                     .name = name};

    if (probe.client == NULL) {
        findings_add(findings, "server", VERDICT_FAILED,
                     "check the server's name, the warnings above and the UCX_ settings", "%s",
                     ucp_objrdma_last_error());
        return;
    }

    const ending_t list = session_run(probe.client, ucp_objrdma_object_list,
                                      &(ucp_objrdma_request_params_t){0}, NULL);
    if (passes(&probe, "server", "use", &list)) {
        findings_add(findings, "server", VERDICT_OK, NULL, "%s answers, and lets us in", name);
        probe.sent = allocated(calloc(2, PROBE_SIZE));
        probe.received = probe.sent + PROBE_SIZE;
        round_trip(&probe);
    }
    ucp_objrdma_client_destroy(probe.client);
    location_free(&probe.found);
    free(probe.sent);
}

static void probe_own_server(findings_t *findings)
{
    own_server_t own;
    const char *failure = own_server_start(&own);

    if (failure != NULL) {
        findings_add(findings, "server", VERDICT_FAILED, mend_of(UCP_OBJRDMA_OUTCOME_LOCAL_FAILED),
                     "cannot start a server: %s", failure);
    } else {
        location_t server = location_make(own.address, "", "");

        probe_server(findings, &server, "a server in this process", &own.credentials);
        location_free(&server);
    }
    own_server_stop(&own);
}

void check_transfer(findings_t *findings, const location_t *server)
{
    credentials_t credentials;

    if (server == NULL) {
        probe_own_server(findings);
    } else if (credentials_load(&credentials)) {
        probe_server(findings, server, server->server, &credentials);
    } else {
        findings_add(findings, "credentials", VERDICT_FAILED,
                     "correct what the line on standard error names",
                     "the credentials cannot be read");
    }
}
