/* CreateMultipartUpload, ListParts and AbortMultipartUpload. */
#include "s3/gateway/page.h"

#include "s3/common/date.h"
#include "s3/common/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool choose_checksum(gateway_request_t *request, gateway_upload_t *upload)
{
    const char *type = gateway_header(request, "x-amz-checksum-type");

    if (!gateway_algorithm_parse(gateway_header(request, "x-amz-checksum-algorithm"),
                                 &upload->algorithm, &request->error)) {
        return false;
    }
    if (type == NULL) {
        upload->is_composite = upload->algorithm != S3_CHECKSUM_CRC64NVME;
        return true;
    }
    upload->is_composite = s3_is_word(type, gateway_checksum_type(true));
    return (upload->is_composite ? (upload->algorithm != S3_CHECKSUM_NONE)
                                 : (s3_is_word(type, gateway_checksum_type(false)) &&
                                    (s3_algorithms[upload->algorithm].polynomial != 0))) ||
           gateway_fail(&request->error, GATEWAY_INVALID_REQUEST,
                        "x-amz-checksum-type must be COMPOSITE with an x-amz-checksum-algorithm, "
                        "or FULL_OBJECT with a CRC");
}

/* A key that the storage cannot hold is refused before any part travels. */
static bool check_key(gateway_request_t *request)
{
    gateway_writer_t *trial = gateway_writer_start(request->gateway, &request->target,
                                                   &(gateway_write_t){0}, &request->error);

    gateway_writer_close(trial);
    return !gateway_failed(&request->error);
}

static void add_names(gateway_request_t *request, s3_text_t *xml, const gateway_upload_t *upload)
{
    gateway_xml_add_readable(xml, "Bucket", request->target.bucket);
    gateway_xml_add_readable(xml, "Key", request->target.key);
    s3_xml_add(xml, "UploadId", upload->id);
}

void gateway_create_upload(gateway_request_t *request)
{
    gateway_upload_t upload = {0};

    if (choose_checksum(request, &upload) &&
        gateway_description_keep(&upload.description, &request->headers, &request->error) &&
        check_key(request) &&
        gateway_upload_create(request->gateway, &request->target, &upload, &request->error)) {
        add_names(request, gateway_reply_open(request, "InitiateMultipartUploadResult"), &upload);
        gateway_reply_close(request, "InitiateMultipartUploadResult");
        if (upload.algorithm != S3_CHECKSUM_NONE) {
            gateway_reply_header(request, "x-amz-checksum-algorithm", "%s",
                                 s3_algorithms[upload.algorithm].name);
            gateway_reply_header(request, "x-amz-checksum-type", "%s",
                                 gateway_checksum_type(upload.is_composite));
        }
    }
    gateway_upload_free(&upload);
}

static uint64_t number_of(const char *name)
{
    return strtoull(name + strlen(GATEWAY_PART_PREFIX), NULL, 10);
}

static bool add_part(gateway_page_t *page, const char *name, const ucp_objrdma_object_info_t *info)
{
    gateway_request_t *request = page->request;
    gateway_place_t place;

    (void)info;
    gateway_place_init_hidden(&place, request->gateway,
                              gateway_parameter(&request->target, "uploadId"), name);

    gateway_reader_t *part =
        gateway_reader_open_at(&place, GATEWAY_NO_SUCH_UPLOAD, &request->error);
    if (part == NULL) {
        return false;
    }
    s3_text_printf(&page->entries,
                   "<Part><PartNumber>%" PRIu64 "</PartNumber><Size>%" PRIu64 "</Size>",
                   number_of(name), gateway_reader_size(part));
    s3_xml_add(&page->entries, "LastModified", s3_date_iso(part->description.info.modified).text);
    s3_xml_add(&page->entries, "ETag", gateway_reader_etag(part));
    gateway_xml_add_checksum(&page->entries, &part->description.checksum);
    s3_text_add(&page->entries, "</Part>");
    gateway_reader_close(part);
    return true;
}

static bool fill_with_parts(gateway_page_t *page, const gateway_upload_t *upload, uint64_t *after_p)
{
    gateway_request_t *request = page->request;
    const char *after = gateway_parameter(&request->target, "part-number-marker");
    gateway_place_t place;

    if ((after != NULL) && (after[0] != '\0') && !s3_decimal_parse(after, after_p)) {
        return gateway_fail(&request->error, GATEWAY_INVALID_ARGUMENT,
                            "part-number-marker is not a number");
    }
    gateway_part_place(&place, request->gateway, upload->id, objrdma_least(*after_p, S3_PARTS_MAX));
    snprintf(page->marker, sizeof(page->marker), "%s", place.key);
    page->prefix = GATEWAY_PART_PREFIX;
    page->add = add_part;
    gateway_place_init_hidden(&place, request->gateway, upload->id, GATEWAY_PART_PREFIX);
    return gateway_page_fill(page, &place);
}

void gateway_list_parts(gateway_request_t *request)
{
    gateway_upload_t upload = {0};
    gateway_page_t page;
    uint64_t after = 0;

    if (gateway_page_start(&page, request, "max-parts", GATEWAY_PAGE_MAX, NULL) &&
        gateway_upload_find(request->gateway, &request->target, &upload, &request->error) &&
        fill_with_parts(&page, &upload, &after)) {
        s3_text_t *xml = gateway_reply_open(request, "ListPartsResult");

        add_names(request, xml, &upload);
        s3_text_printf(xml,
                       "<StorageClass>STANDARD</StorageClass>"
                       "<PartNumberMarker>%" PRIu64 "</PartNumberMarker>"
                       "<NextPartNumberMarker>%" PRIu64 "</NextPartNumberMarker>"
                       "<MaxParts>%" PRIu64 "</MaxParts><IsTruncated>%s</IsTruncated>",
                       after, (page.count > 0) ? number_of(page.last) : after, page.most,
                       page.is_truncated ? "true" : "false");
        if (upload.algorithm != S3_CHECKSUM_NONE) {
            s3_xml_add(xml, "ChecksumAlgorithm", s3_algorithms[upload.algorithm].name);
            s3_xml_add(xml, "ChecksumType", gateway_checksum_type(upload.is_composite));
        }
        gateway_page_add_contents(&page, xml);
        gateway_reply_close(request, "ListPartsResult");
    }
    gateway_page_free(&page);
    gateway_upload_free(&upload);
}

void gateway_abort_upload(gateway_request_t *request)
{
    gateway_upload_t upload;

    if (gateway_upload_find(request->gateway, &request->target, &upload, &request->error) &&
        gateway_upload_remove(request->gateway, upload.id, &request->error)) {
        gateway_reply_status(request, 204);
    }
    gateway_upload_free(&upload);
}
