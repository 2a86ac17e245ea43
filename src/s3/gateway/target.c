#include "s3/gateway/target.h"

#include "s3/common/uri.h"
#include "s3/common/words.h"

#include <stdlib.h>
#include <string.h>

#define INVALID_URI GATEWAY_KIND(400, "InvalidURI")

static bool check_names(const gateway_target_t *target, gateway_error_t *error)
{
    if ((strlen(target->bucket) > UCP_OBJRDMA_BUCKET_MAX) ||
        ((target->bucket[0] == '\0') && (target->key[0] != '\0'))) {
        return gateway_fail(error, GATEWAY_INVALID_BUCKET, "a bucket's name has 1 to %d bytes",
                            UCP_OBJRDMA_BUCKET_MAX);
    }
    return (strlen(target->key) <= UCP_OBJRDMA_KEY_MAX) ||
           gateway_fail(error, GATEWAY_KIND(400, "KeyTooLongError"), "a key has at most %d bytes",
                        UCP_OBJRDMA_KEY_MAX);
}

bool gateway_target_parse(const char *text, gateway_target_t *target, gateway_error_t *error)
{
    *target = (gateway_target_t){.bucket = "", .key = ""};
    if (text[0] != '/') {
        return gateway_fail(error, INVALID_URI, "the path does not start with '/'");
    }

    char *query = target->memory = strdup(text + 1);
    if (query == NULL) {
        return gateway_fail_for_memory(error);
    }

    char *key = strsep(&query, "?");
    if (!s3_uri_decode_path(key) || ((query != NULL) && !s3_query_parse(query, &target->query))) {
        return gateway_fail(error, INVALID_URI, "a '%%' needs two hex digits other than 00");
    }
    target->bucket = strsep(&key, "/");
    target->key = (key != NULL) ? key : "";
    return target->query.failed ? gateway_fail_for_memory(error) : check_names(target, error);
}

void gateway_target_free(gateway_target_t *target)
{
    s3_fields_free(&target->query);
    free(target->memory);
    *target = (gateway_target_t){.bucket = "", .key = ""};
}

const char *gateway_parameter(const gateway_target_t *target, const char *name)
{
    return s3_fields_parameter(&target->query, name);
}

bool gateway_target_check_query(const gateway_target_t *target, const char *known,
                                gateway_error_t *error)
{
    for (size_t i = 0; i < target->query.count; ++i) {
        const char *name = target->query.items[i].name;

        /* SDKs name the call in x-id. A presigned URL has its signature and headers here. */
        if (!s3_is_among(name, known) && (strcmp(name, "x-id") != 0) &&
            !s3_has_prefix(name, "x-amz-")) {
            return gateway_fail(error, GATEWAY_NOT_IMPLEMENTED,
                                "the gateway does not know this call with the parameter '%.100s'",
                                name);
        }
    }
    return true;
}
