/* ListMultipartUploads. The uploads are stored by id, so it reads them all and sorts them. */
#include "s3/gateway/page.h"

#include "s3/common/date.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    ucp_objrdma_listing_t listing;
    gateway_page_t page;
    const char *id_marker;
    s3_fields_t uploads; /* keys, with ids for values */
    const char *last_id;
} search_t;

static bool follows_markers(const search_t *search, const char *key, const char *id)
{
    const int order = strcmp(key, search->page.marker);

    return (order > 0) ||
           ((order == 0) && (search->id_marker[0] != '\0') && (strcmp(id, search->id_marker) > 0));
}

static int collect(ucp_objrdma_listing_t *listing, const char *id,
                   const ucp_objrdma_object_info_t *info)
{
    search_t *search = ucs_container_of(listing, search_t, listing);
    gateway_request_t *request = search->page.request;
    gateway_error_t error = {0};
    gateway_upload_t upload;

    (void)info;
    if (!gateway_upload_read(request->gateway, id, &upload, &error)) {
        if (!gateway_is_not_found(&error)) {
            request->error = error;
        }
    } else if ((strcmp(upload.target.bucket, request->target.bucket) == 0) &&
               follows_markers(search, upload.target.key, id)) {
        s3_fields_add(&search->uploads, upload.target.key, id);
    }
    gateway_upload_free(&upload);
    return !gateway_failed(&request->error);
}

static bool find_all(search_t *search)
{
    gateway_request_t *request = search->page.request;
    gateway_place_t place;

    if (request->gateway->params.storage.hidden_arg == NULL) {
        return true;
    }
    gateway_place_init_hidden(&place, request->gateway, "", "");
    gateway_place_check(&place, place.storage->base.list(&place.call, &search->listing),
                        &request->error);
    s3_fields_sort(&search->uploads);
    return search->uploads.failed ? gateway_fail_for_memory(&request->error)
                                  : !gateway_failed(&request->error);
}

static void fill_page(search_t *search)
{
    gateway_page_t *page = &search->page;

    for (size_t i = 0; (page->most > 0) && (i < search->uploads.count); ++i) {
        const s3_field_t *upload = &search->uploads.items[i];
        const uint64_t before = page->count;

        if (gateway_page_offer(page, upload->name)) {
            s3_text_add(&page->entries, "<Upload>");
            gateway_page_add_name(page, &page->entries, "Key", upload->name);
            s3_xml_add(&page->entries, "UploadId", upload->value);
            s3_xml_add(&page->entries, "Initiated",
                       s3_date_iso(gateway_upload_time(upload->value)).text);
            s3_text_add(&page->entries, "<StorageClass>STANDARD</StorageClass></Upload>");
        }
        if (page->count > before) {
            search->last_id = upload->value;
        }
    }
}

static void report(const search_t *search)
{
    const gateway_page_t *page = &search->page;
    s3_text_t *xml = gateway_reply_open(page->request, "ListMultipartUploadsResult");

    gateway_xml_add_readable(xml, "Bucket", page->request->target.bucket);
    gateway_page_add_terms(page, xml);
    gateway_page_add_name(page, xml, "KeyMarker", page->marker);
    gateway_xml_add_readable(xml, "UploadIdMarker", search->id_marker);
    if (page->is_truncated) {
        gateway_page_add_name(page, xml, "NextKeyMarker", page->last);
        s3_xml_add(xml, "NextUploadIdMarker", search->last_id);
    }
    s3_text_printf(xml, "<MaxUploads>%" PRIu64 "</MaxUploads><IsTruncated>%s</IsTruncated>",
                   page->most, page->is_truncated ? "true" : "false");
    gateway_page_add_contents(page, xml);
    gateway_reply_close(page->request, "ListMultipartUploadsResult");
}

void gateway_list_uploads(gateway_request_t *request)
{
    const gateway_target_t *target = &request->target;
    const char *id_marker = gateway_parameter(target, "upload-id-marker");
    search_t search = {.listing = {.start_after = "", .add = collect},
                       .id_marker = (id_marker != NULL) ? id_marker : "",
                       .last_id = ""};

    if (gateway_page_start(&search.page, request, "max-uploads", GATEWAY_PAGE_MAX,
                           gateway_parameter(target, "key-marker")) &&
        gateway_find_bucket(request->gateway, target->bucket, NULL, &request->error) &&
        find_all(&search)) {
        fill_page(&search);
        report(&search);
    }
    gateway_page_free(&search.page);
    s3_fields_free(&search.uploads);
}
