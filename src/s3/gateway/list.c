/* ListBuckets, ListObjects and ListObjectsV2. */
#include "s3/gateway/page.h"

#include "s3/common/date.h"
#include "s3/common/words.h"

#include <inttypes.h>

#define BUCKETS_MAX 10000
#define OWNER       "<Owner><ID>objrdma</ID><DisplayName>objrdma</DisplayName></Owner>"

/* A continuation token is the page's last name in hex, so any server can go on from it. */
static bool read_continuation(gateway_page_t *page)
{
    const char *token = gateway_parameter(&page->request->target, "continuation-token");
    const size_t size = (token != NULL) ? strlen(token) / 2 : 0;

    if ((token == NULL) || (token[0] == '\0')) {
        return true;
    }
    memset(page->marker, 0, sizeof(page->marker));
    return ((size <= UCP_OBJRDMA_KEY_MAX) && (token[2 * size] == '\0') &&
            s3_hex_decode(token, page->marker, size)) ||
           gateway_fail(&page->request->error, GATEWAY_INVALID_ARGUMENT,
                        "the continuation token is not one of this gateway's");
}

static void add_continuation(const gateway_page_t *page, s3_text_t *xml, const char *element)
{
    char token[S3_HEX_SIZE(UCP_OBJRDMA_KEY_MAX)];

    if (page->is_truncated) {
        s3_hex_encode(page->last, strlen(page->last), token);
        s3_xml_add(xml, element, token);
    }
}

static bool add_bucket(gateway_page_t *page, const char *name,
                       const ucp_objrdma_object_info_t *info)
{
    gateway_error_t error = {0};
    int64_t created = 0;

    (void)info;
    gateway_find_bucket(page->request->gateway, name, &created, &error);
    if (gateway_is_not_found(&error) || !s3_xml_can_hold(name)) {
        return false;
    }
    s3_text_add(&page->entries, "<Bucket>");
    s3_xml_add(&page->entries, "Name", name);
    s3_xml_add(&page->entries, "CreationDate", s3_date_iso(created).text);
    s3_text_add(&page->entries, "</Bucket>");
    return true;
}

void gateway_list_buckets(gateway_request_t *request)
{
    gateway_place_t place;
    gateway_page_t page;
    const bool has_started = gateway_page_start(&page, request, "max-buckets", BUCKETS_MAX, NULL);

    page.add = add_bucket;
    gateway_place_init(&place, request->gateway, "", "");
    if (has_started && read_continuation(&page) && gateway_page_fill(&page, &place)) {
        s3_text_t *xml = gateway_reply_open(request, "ListAllMyBucketsResult");

        s3_text_add(xml, OWNER "<Buckets>");
        gateway_page_add_contents(&page, xml);
        s3_text_add(xml, "</Buckets>");
        add_continuation(&page, xml, "ContinuationToken");
        gateway_reply_close(request, "ListAllMyBucketsResult");
    }
    gateway_page_free(&page);
}

static bool is_v2(const gateway_request_t *request)
{
    return gateway_parameter(&request->target, "list-type") != NULL;
}

static void add_contents(gateway_page_t *page, const char *key, const gateway_description_t *object)
{
    const bool has_owner =
        !is_v2(page->request) ||
        s3_is_word(gateway_parameter(&page->request->target, "fetch-owner"), "true");
    s3_text_t *xml = &page->entries;

    s3_text_add(xml, "<Contents>");
    gateway_page_add_name(page, xml, "Key", key);
    s3_xml_add(xml, "LastModified", s3_date_iso(object->info.modified).text);
    s3_xml_add(xml, "ETag", object->etag);
    s3_text_printf(xml,
                   "<Size>%" PRIu64 "</Size><StorageClass>STANDARD</StorageClass>%s</Contents>",
                   object->info.size, has_owner ? OWNER : "");
}

/* The ETag is in the object's notes. A file that cannot be opened is still listed. */
static bool add_object(gateway_page_t *page, const char *key, const ucp_objrdma_object_info_t *info)
{
    gateway_request_t *request = page->request;
    gateway_description_t unread = {0};
    gateway_error_t error = {0};
    gateway_place_t place;

    gateway_place_init(&place, request->gateway, request->target.bucket, key);

    gateway_reader_t *reader = gateway_reader_open_at(&place, GATEWAY_NO_SUCH_KEY, &error);
    if (reader != NULL) {
        add_contents(page, key, &reader->description);
        gateway_reader_close(reader);
        return true;
    }
    if (gateway_is_not_found(&error) || (info == NULL)) {
        return false;
    }
    if (error.kind.status == GATEWAY_SLOW_DOWN.status) {
        return gateway_fail(&request->error, error.kind, "%s", error.message);
    }
    gateway_description_complete(&unread, info);
    add_contents(page, key, &unread);
    return true;
}

static void add_position(const gateway_page_t *page, s3_text_t *xml)
{
    const char *token = gateway_parameter(&page->request->target, "continuation-token");
    const char *start = gateway_parameter(&page->request->target, "start-after");

    if (!is_v2(page->request)) {
        gateway_page_add_name(page, xml, "Marker", page->marker);
        if (page->is_truncated) {
            gateway_page_add_name(page, xml, "NextMarker", page->last);
        }
        return;
    }
    s3_text_printf(xml, "<KeyCount>%" PRIu64 "</KeyCount>", page->count);
    if (token != NULL) {
        s3_xml_add(xml, "ContinuationToken", token);
    }
    if (start != NULL) {
        gateway_page_add_name(page, xml, "StartAfter", start);
    }
    add_continuation(page, xml, "NextContinuationToken");
}

void gateway_list_objects(gateway_request_t *request)
{
    const gateway_target_t *target = &request->target;
    gateway_place_t place;
    gateway_page_t page;
    const bool has_started =
        gateway_page_start(&page, request, "max-keys", GATEWAY_PAGE_MAX,
                           gateway_parameter(target, is_v2(request) ? "start-after" : "marker"));

    page.add = add_object;
    gateway_place_init(&place, request->gateway, target->bucket, page.prefix);
    if (has_started && read_continuation(&page) &&
        gateway_find_bucket(request->gateway, target->bucket, NULL, &request->error) &&
        gateway_page_fill(&page, &place)) {
        s3_text_t *xml = gateway_reply_open(request, "ListBucketResult");

        gateway_xml_add_readable(xml, "Name", target->bucket);
        gateway_page_add_terms(&page, xml);
        add_position(&page, xml);
        s3_text_printf(xml, "<MaxKeys>%" PRIu64 "</MaxKeys><IsTruncated>%s</IsTruncated>",
                       page.most, page.is_truncated ? "true" : "false");
        gateway_page_add_contents(&page, xml);
        gateway_reply_close(request, "ListBucketResult");
    }
    gateway_page_free(&page);
}
