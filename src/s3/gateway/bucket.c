/* The calls on one bucket. It has no settings, and is in whatever region a client signs for. */
#include "s3/gateway/exchange.h"

#include <string.h>

static bool find(gateway_request_t *request)
{
    return gateway_find_bucket(request->gateway, request->target.bucket, NULL, &request->error);
}

/* Else a put that names no bucket in its path would succeed, and store nothing. */
static bool brings_an_object(const gateway_request_t *request)
{
    const s3_text_t *body = &request->body.document;
    const char *why;
    s3_xml_t *root = s3_xml_parse(s3_text_string(body), body->length, &why);
    const bool is_settings =
        (root != NULL) && (strcmp(root->name, "CreateBucketConfiguration") == 0);

    s3_xml_free(root);
    return ((body->length > 0) && !is_settings) || gateway_has_token(request) ||
           (gateway_header(request, "x-amz-copy-source") != NULL);
}

static bool check_creation(gateway_request_t *request)
{
    if (brings_an_object(request)) {
        return gateway_fail(&request->error, GATEWAY_INVALID_REQUEST,
                            "this path names a bucket, and an object's is /BUCKET/KEY; turn the "
                            "client's virtual-host style off");
    }
    return s3_xml_can_hold(request->target.bucket) ||
           gateway_fail(&request->error, GATEWAY_INVALID_BUCKET,
                        "a bucket's name must be UTF-8 that XML can hold");
}

void gateway_create_bucket(gateway_request_t *request)
{
    gateway_place_t place;

    if (!check_creation(request)) {
        return;
    }
    gateway_place_init(&place, request->gateway, request->target.bucket, "");

    const ucp_objrdma_outcome_t outcome = place.storage->make_bucket(&place.call);
    if (outcome == UCP_OBJRDMA_OUTCOME_BAD_KEY) {
        gateway_set_error(&request->error, GATEWAY_INVALID_BUCKET, "%s", place.message);
    } else if (gateway_place_check(&place, outcome, &request->error)) {
        gateway_reply_header(request, "Location", "%.*s", (int)strcspn(request->uri, "?\r"),
                             request->uri);
    }
}

void gateway_head_bucket(gateway_request_t *request)
{
    find(request);
}

void gateway_delete_bucket(gateway_request_t *request)
{
    gateway_place_t place;

    if (!find(request)) {
        return;
    }
    gateway_place_init(&place, request->gateway, request->target.bucket, "");

    const ucp_objrdma_outcome_t outcome = place.storage->remove_bucket(&place.call);
    if (outcome == UCP_OBJRDMA_OUTCOME_CHANGED) {
        gateway_set_error(&request->error, GATEWAY_KIND(409, "BucketNotEmpty"), "%s",
                          place.message);
    } else if (gateway_place_check(&place, outcome, &request->error)) {
        gateway_reply_status(request, 204);
    }
}

static void reply_with_empty(gateway_request_t *request, const char *root)
{
    if (find(request)) {
        gateway_reply_open(request, root);
        gateway_reply_close(request, root);
    }
}

void gateway_get_location(gateway_request_t *request)
{
    reply_with_empty(request, "LocationConstraint");
}

void gateway_get_versioning(gateway_request_t *request)
{
    reply_with_empty(request, "VersioningConfiguration");
}
