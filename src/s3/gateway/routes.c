/* The calls that the gateway knows. */
#include "s3/gateway/exchange.h"

#include "s3/common/hipobj_wire.h"
#include "s3/common/words.h"

#define SERVICE GATEWAY_LEVEL_SERVICE
#define BUCKET  GATEWAY_LEVEL_BUCKET
#define OBJECT  GATEWAY_LEVEL_OBJECT
#define WRITES  GATEWAY_ROUTE_WRITES
#define COPIES  (GATEWAY_ROUTE_WRITES | GATEWAY_ROUTE_COPIES)

#define OVERRIDES                                                                                  \
    "response-cache-control response-content-disposition response-content-encoding "               \
    "response-content-language response-content-type response-expires"

static void prepare(gateway_request_t *request)
{
    hipobj_server_prepare(request->gateway->hipobj, request);
}

static void ready(gateway_request_t *request)
{
    hipobj_server_ready(request->gateway->hipobj, request);
}

static void cancel(gateway_request_t *request)
{
    hipobj_server_cancel(request->gateway->hipobj, request);
}

/* The first that fits is taken. */
const gateway_route_t gateway_routes[] = {
    {"Metrics", "GET", OBJECT, GATEWAY_ROUTE_PUBLIC, gateway_get_metrics,
     .selector = "/.objrdma/metrics"},
    {"HipobjPrepare", "POST", OBJECT, GATEWAY_ROUTE_HIPOBJ, prepare,
     .selector = HIPOBJ_PREPARE_PATH},
    {"HipobjReady", "POST", OBJECT, GATEWAY_ROUTE_HIPOBJ, ready, .selector = HIPOBJ_READY_PATH},
    {"HipobjCancel", "POST", OBJECT, GATEWAY_ROUTE_HIPOBJ, cancel, .selector = HIPOBJ_CANCEL_PATH},

    {"ListBuckets", "GET", SERVICE, 0, gateway_list_buckets,
     .parameters = "bucket-region continuation-token max-buckets prefix"},
    {"CreateBucket", "PUT", BUCKET, WRITES, .run = gateway_create_bucket},
    {"HeadBucket", "HEAD", BUCKET, 0, .run = gateway_head_bucket},
    {"DeleteBucket", "DELETE", BUCKET, WRITES, .run = gateway_delete_bucket},
    {"DeleteObjects", "POST", BUCKET, WRITES, gateway_delete_objects, "delete",
     .parameters = "delete"},
    {"GetBucketLocation", "GET", BUCKET, 0, gateway_get_location, "location",
     .parameters = "location"},
    {"GetBucketVersioning", "GET", BUCKET, 0, gateway_get_versioning, "versioning",
     .parameters = "versioning"},
    {"ListMultipartUploads", "GET", BUCKET, 0, gateway_list_uploads, "uploads",
     .parameters =
         "uploads delimiter encoding-type key-marker max-uploads prefix upload-id-marker"},
    {"ListObjectsV2", "GET", BUCKET, 0, gateway_list_objects, "list-type",
     .parameters = "list-type continuation-token delimiter encoding-type fetch-owner max-keys "
                   "prefix start-after"},
    {"ListObjects", "GET", BUCKET, 0, gateway_list_objects,
     .parameters = "delimiter encoding-type marker max-keys prefix"},

    {"CreateMultipartUpload", "POST", OBJECT, WRITES, gateway_create_upload, "uploads",
     .parameters = "uploads"},
    {"UploadPartCopy", "PUT", OBJECT, COPIES, gateway_copy, "partNumber",
     .parameters = "partNumber uploadId"},
    {"UploadPart", "PUT", OBJECT, WRITES, gateway_put, "partNumber", "partNumber uploadId",
     gateway_begin_put},
    {"ListParts", "GET", OBJECT, 0, gateway_list_parts, "uploadId",
     .parameters = "uploadId encoding-type max-parts part-number-marker"},
    {"CompleteMultipartUpload", "POST", OBJECT, WRITES, gateway_complete_upload, "uploadId",
     .parameters = "uploadId"},
    {"AbortMultipartUpload", "DELETE", OBJECT, WRITES, gateway_abort_upload, "uploadId",
     .parameters = "uploadId"},

    {"GetObjectTagging", "GET", OBJECT, 0, gateway_get_tagging, "tagging", .parameters = "tagging"},
    {"GetObject", "GET", OBJECT, 0, gateway_get_object, .parameters = OVERRIDES},
    {"HeadObject", "HEAD", OBJECT, 0, gateway_head_object, .parameters = OVERRIDES},
    {"CopyObject", "PUT", OBJECT, COPIES, .run = gateway_copy},
    {"PutObject", "PUT", OBJECT, WRITES, gateway_put, .begin = gateway_begin_put},
    {"DeleteObject", "DELETE", OBJECT, WRITES, .run = gateway_delete_object},
    {.name = "Unknown"}};

const size_t gateway_route_count = sizeof(gateway_routes) / sizeof(gateway_routes[0]);

_Static_assert(sizeof(gateway_routes) <= GATEWAY_ROUTES_MAX * sizeof(gateway_routes[0]),
               "each route has its counters");

/* Headers that ask for a promise. To ignore one would be to break it in silence. */
static const struct {
    const char *prefix;
    const char *harmless_values;
} unkept_promises[] = {
    {"x-amz-acl", "private bucket-owner-full-control bucket-owner-read"},
    {"x-amz-bucket-object-lock-enabled", "false False"},
    {"x-amz-copy-source-server-side-encryption", ""},
    {"x-amz-grant-", ""},
    {"x-amz-if-match-", ""},
    {"x-amz-object-lock-", ""},
    {"x-amz-rename-source", ""},
    {"x-amz-server-side-encryption", ""},
    {"x-amz-storage-class", "STANDARD REDUCED_REDUNDANCY"},
    {"x-amz-tagging", "COPY REPLACE"}, /* those are x-amz-tagging-directive's */
    {"x-amz-website-redirect-location", ""},
    {"x-amz-write-offset-bytes", ""},
    {"content-range", ""},
};

static bool is_selected(const gateway_request_t *request, const char *selector)
{
    const size_t length = strcspn(request->uri, "?");

    if ((selector == NULL) || (selector[0] != '/')) {
        return (selector == NULL) || (gateway_parameter(&request->target, selector) != NULL);
    }
    return (strncmp(request->uri, selector, length) == 0) && (selector[length] == '\0');
}

const gateway_route_t *gateway_route_find(const gateway_request_t *request)
{
    const gateway_level_t level = (request->target.key[0] != '\0')      ? OBJECT
                                  : (request->target.bucket[0] != '\0') ? BUCKET
                                                                        : SERVICE;
    const bool copies = gateway_header(request, "x-amz-copy-source") != NULL;
    const gateway_route_t *route = gateway_routes;

    while ((route->method != NULL) &&
           ((route->level != level) || (strcmp(route->method, request->method) != 0) ||
            ((route->flags & GATEWAY_ROUTE_COPIES) && !copies) ||
            !is_selected(request, route->selector))) {
        ++route;
    }
    return route;
}

static bool check_header(const s3_field_t *header, gateway_error_t *error)
{
    for (size_t i = 0; i < sizeof(unkept_promises) / sizeof(unkept_promises[0]); ++i) {
        if (s3_has_prefix(header->name, unkept_promises[i].prefix) && (header->value[0] != '\0') &&
            !s3_is_among(header->value, unkept_promises[i].harmless_values)) {
            return gateway_fail(error, GATEWAY_NOT_IMPLEMENTED,
                                "the gateway does not do what the header '%.100s' asks",
                                header->name);
        }
    }
    return true;
}

bool gateway_route_check(gateway_request_t *request)
{
    const gateway_route_t *route = request->route;

    if (route->run == NULL) {
        return gateway_fail(&request->error, GATEWAY_NOT_IMPLEMENTED,
                            "the gateway does not know this %s call", request->method);
    }
    for (size_t i = 0; i < request->headers.count; ++i) {
        if (!check_header(&request->headers.items[i], &request->error)) {
            return false;
        }
    }
    return gateway_target_check_query(&request->target,
                                      (route->parameters != NULL) ? route->parameters : "",
                                      &request->error) &&
           (!(route->flags & GATEWAY_ROUTE_WRITES) ||
            gateway_check_writable(request->gateway, &request->error));
}
