/* DeleteObject and DeleteObjects. To delete what is not there is no failure. */
#include "s3/gateway/exchange.h"

#include "s3/common/words.h"

#define KEYS_MAX 1000

static bool delete_key(const gateway_request_t *request, const char *key,
                       const gateway_conditions_t *conditions, gateway_error_t *error)
{
    gateway_place_t place;
    gateway_judge_t judge;

    if (strlen(key) > UCP_OBJRDMA_KEY_MAX) {
        return true;
    }
    gateway_place_init(&place, request->gateway, request->target.bucket, key);

    const ucp_objrdma_outcome_t outcome = place.storage->remove_if(
        &place.call, gateway_judge_init(&judge, &place, conditions, error));
    return gateway_is_missing(outcome) || gateway_place_check(&place, outcome, error);
}

void gateway_delete_object(gateway_request_t *request)
{
    const gateway_conditions_t conditions = gateway_conditions_read(&request->headers, "");

    if (gateway_find_bucket(request->gateway, request->target.bucket, NULL, &request->error) &&
        delete_key(request, request->target.key, &conditions, &request->error)) {
        gateway_reply_status(request, 204);
    }
}

static bool check_list(const s3_xml_t *root, gateway_error_t *error)
{
    unsigned count = 0;

    for (const s3_xml_t *object = s3_xml_child(root, "Object"); object != NULL;
         object = s3_xml_next(object)) {
        if ((++count > KEYS_MAX) || (s3_xml_text(object, "Key") == NULL)) {
            count = 0;
            break;
        }
    }
    return (count > 0) || gateway_fail(error, GATEWAY_MALFORMED_XML,
                                       "<Delete> takes 1 to %d objects, each with a key", KEYS_MAX);
}

static bool delete_listed(const gateway_request_t *request, const s3_xml_t *object,
                          gateway_error_t *error)
{
    const gateway_conditions_t conditions = {.match = s3_xml_text(object, "ETag")};

    for (const s3_xml_t *child = object->first_child; child != NULL; child = child->next_sibling) {
        const bool is_only_version = (strcmp(child->name, "VersionId") == 0) &&
                                     (strcmp(s3_text_string(&child->text), "null") == 0);

        if (!is_only_version && !s3_is_among(child->name, "Key ETag")) {
            return gateway_fail(error, GATEWAY_NOT_IMPLEMENTED,
                                "the gateway cannot delete by <%.100s>", child->name);
        }
    }
    return delete_key(request, s3_xml_text(object, "Key"), &conditions, error);
}

static void delete_all(gateway_request_t *request, const s3_xml_t *root)
{
    const bool is_quiet = s3_is_word(s3_xml_text(root, "Quiet"), "true");
    s3_text_t *xml = gateway_reply_open(request, "DeleteResult");

    for (const s3_xml_t *object = s3_xml_child(root, "Object"); object != NULL;
         object = s3_xml_next(object)) {
        gateway_error_t error = {0};

        if (!delete_listed(request, object, &error)) {
            s3_text_add(xml, "<Error>");
            s3_xml_add(xml, "Key", s3_xml_text(object, "Key"));
            s3_xml_add(xml, "Code", error.kind.code);
            gateway_xml_add_readable(xml, "Message", error.message);
            s3_text_add(xml, "</Error>");
        } else if (!is_quiet) {
            s3_text_add(xml, "<Deleted>");
            s3_xml_add(xml, "Key", s3_xml_text(object, "Key"));
            s3_text_add(xml, "</Deleted>");
        }
    }
    gateway_reply_close(request, "DeleteResult");
}

void gateway_delete_objects(gateway_request_t *request)
{
    s3_xml_t *root = gateway_body_xml(request, "Delete", &request->headers);

    if ((root != NULL) && check_list(root, &request->error) &&
        gateway_find_bucket(request->gateway, request->target.bucket, NULL, &request->error)) {
        delete_all(request, root);
    }
    s3_xml_free(root);
}
