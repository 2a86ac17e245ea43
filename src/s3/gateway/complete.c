/*
 * CompleteMultipartUpload. A first pass checks the list against the parts, and works out the
 * object's ETag and checksums from theirs. So the storage can join them without reading them.
 */
#include "s3/gateway/exchange.h"

#include "s3/common/words.h"
#include "s3/gateway/manifest.h"
#include "s3/gateway/sums.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A line in the object's notes: the upload and the list that it was made of. */
#define ORIGIN "completed-upload"

/* What it takes to open a part, counted as bytes of a step. */
#define PART_COST ((uint64_t)64 << 10)

typedef struct {
    gateway_job_t job;
    gateway_upload_t upload;
    gateway_manifest_t manifest;
    char origin[GATEWAY_UPLOAD_ID_SIZE + sizeof(" 0123456789abcdef")]; /* "" if unknown */
    size_t next_part;
    gateway_reader_t *part;
    uint64_t part_offset;
} completion_t;

/* Both passes ask, because a part can be uploaded again between them. */
static bool open_part(completion_t *completion, gateway_request_t *request, size_t index)
{
    const gateway_listed_part_t *listed = &completion->manifest.parts[index];
    gateway_error_t cause = {0};
    gateway_place_t place;

    gateway_reader_close(completion->part);
    gateway_part_place(&place, request->gateway, completion->upload.id, listed->number);
    completion->part = gateway_reader_open_at(&place, GATEWAY_INVALID_PART, &cause);
    if (completion->part == NULL) {
        return gateway_fail(&request->error, cause.kind, "part %u: %s", listed->number,
                            cause.message);
    }

    const gateway_description_t *part = &completion->part->description;
    const s3_digest_t checksum = gateway_part_digest(part, listed->checksum.algorithm);
    return (gateway_etag_is(listed->etag, part->etag) &&
            ((listed->checksum.algorithm == S3_CHECKSUM_NONE) ||
             s3_digest_equal(&checksum, &listed->checksum))) ||
           gateway_fail(&request->error, GATEWAY_INVALID_PART,
                        "part %u has another ETag or checksum than the list says", listed->number);
}

static bool sum_up(completion_t *completion, gateway_request_t *request, gateway_sums_t *sums)
{
    if (!gateway_sums_start(sums, request, &completion->upload, completion->manifest.count)) {
        return false;
    }
    for (size_t i = 0; i < completion->manifest.count; ++i) {
        if (!open_part(completion, request, i) ||
            !gateway_sums_add(sums, &completion->part->description, &request->error)) {
            return false;
        }
    }
    return gateway_sums_finish(sums, request);
}

static bool open_object(const completion_t *completion, gateway_request_t *request,
                        gateway_sums_t *sums)
{
    const gateway_write_t order = {.size = sums->size,
                                   .metadata = &completion->upload.description.headers,
                                   .conditions = gateway_conditions_read(&request->headers, "")};
    gateway_writer_t *writer =
        gateway_writer_start(request->gateway, &request->target, &order, &request->error);
    s3_digest_t md5;

    request->writer = writer;
    if (writer == NULL) {
        return false;
    }
    writer->has_crc32c = sums->crc32c.algorithm != S3_CHECKSUM_NONE;
    writer->crc32c = s3_digest_crc(&sums->crc32c);
    writer->description.checksum = sums->checksum;
    s3_fields_add(&writer->description.headers, ORIGIN, completion->origin);
    if ((sums->etags.algorithm != S3_CHECKSUM_NONE) && s3_checksum_finish(&sums->etags, &md5)) {
        gateway_description_set_etag(&writer->description, &md5, completion->manifest.count);
    }
    return true;
}

static void report(const completion_t *completion, gateway_request_t *request,
                   const gateway_description_t *object)
{
    gateway_error_t ignored = {0}; /* the object stands, and the parts' lease runs out */

    gateway_upload_remove(request->gateway, completion->upload.id, &ignored);

    s3_text_t *xml = gateway_reply_open(request, "CompleteMultipartUploadResult");
    gateway_xml_add_readable(xml, "Bucket", request->target.bucket);
    gateway_xml_add_readable(xml, "Key", request->target.key);
    s3_xml_add(xml, "ETag", object->etag);
    if (object->checksum.digest.algorithm != S3_CHECKSUM_NONE) {
        gateway_xml_add_checksum(xml, &object->checksum);
        s3_xml_add(xml, "ChecksumType", gateway_checksum_type(object->checksum.parts > 0));
    }
    gateway_reply_close(request, "CompleteMultipartUploadResult");
}

/* How a completion fails if the same one has come first: it is gone, or its object is in the way.
 */
static bool may_be_a_repeat(const gateway_error_t *error)
{
    return gateway_is_kind(error, GATEWAY_NO_SUCH_UPLOAD) ||
           gateway_is_kind(error, GATEWAY_INVALID_PART) ||
           gateway_is_kind(error, GATEWAY_PRECONDITION_FAILED);
}

/* A client that has lost the reply asks again. It gets that reply while the object is still there.
 */
static void answer_repeat(const completion_t *completion, gateway_request_t *request)
{
    gateway_error_t ignored = {0};

    if (!may_be_a_repeat(&request->error) || (completion->origin[0] == '\0')) {
        return;
    }

    gateway_reader_t *object = gateway_reader_open(request->gateway, &request->target, &ignored);
    if ((object != NULL) &&
        s3_is_word(s3_fields_header(&object->description.headers, ORIGIN), completion->origin)) {
        request->error = (gateway_error_t){0};
        report(completion, request, &object->description);
    }
    gateway_reader_close(object);
}

/* Returns true once the object stands, or has failed. */
static bool join_parts(completion_t *completion, gateway_request_t *request)
{
    for (uint64_t done = 0; completion->next_part < completion->manifest.count;) {
        if (done >= GATEWAY_JOB_STEP) {
            return false;
        }
        if ((completion->part_offset == 0) &&
            !open_part(completion, request, completion->next_part)) {
            return true;
        }

        const uint64_t left = gateway_reader_size(completion->part) - completion->part_offset;
        const gateway_range_t range = {completion->part_offset,
                                       objrdma_least(left, GATEWAY_JOB_STEP)};
        if (!gateway_writer_splice(request->writer, completion->part, range, &request->error)) {
            return true;
        }
        done += (range.length > PART_COST) ? range.length : PART_COST;
        completion->part_offset = (range.length < left) ? range.offset + range.length : 0;
        completion->next_part += range.length == left;
    }
    if (gateway_writer_commit(request->writer, &request->error)) {
        report(completion, request, &request->writer->description);
    }
    return true;
}

static bool step(gateway_job_t *job, gateway_request_t *request)
{
    completion_t *completion = ucs_container_of(job, completion_t, job);

    if (!join_parts(completion, request)) {
        return false;
    }
    answer_repeat(completion, request);
    return true;
}

static void destroy(gateway_job_t *job)
{
    completion_t *completion = ucs_container_of(job, completion_t, job);

    gateway_reader_close(completion->part);
    gateway_upload_free(&completion->upload);
    free(completion->manifest.parts);
    free(completion);
}

static bool read_manifest(completion_t *completion, gateway_request_t *request)
{
    gateway_manifest_t *manifest = &completion->manifest;
    s3_field_t md5 = {"content-md5", (char *)gateway_header(request, "content-md5")};
    const s3_fields_t claims = {.items = &md5, .count = md5.value != NULL};
    s3_xml_t *root = gateway_body_xml(request, "CompleteMultipartUpload", &claims);
    const bool is_read = (root != NULL) && gateway_manifest_parse(root, manifest, &request->error);

    s3_xml_free(root);
    if (is_read) {
        snprintf(completion->origin, sizeof(completion->origin), "%s %016" PRIx64,
                 completion->upload.id, gateway_manifest_fingerprint(manifest));
    }
    return is_read;
}

void gateway_complete_upload(gateway_request_t *request)
{
    completion_t *completion = calloc(1, sizeof(*completion));
    gateway_sums_t sums = {0};

    if (completion == NULL) {
        (void)gateway_fail_for_memory(&request->error);
        return;
    }
    completion->job = (gateway_job_t){step, destroy};

    const bool is_open = gateway_upload_find(request->gateway, &request->target,
                                             &completion->upload, &request->error);
    if (read_manifest(completion, request) && is_open && sum_up(completion, request, &sums) &&
        open_object(completion, request, &sums)) {
        request->reply.job = &completion->job;
    } else {
        answer_repeat(completion, request);
        destroy(&completion->job);
    }
    gateway_sums_free(&sums);
}
