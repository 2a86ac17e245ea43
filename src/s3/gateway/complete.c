/*
 * CompleteMultipartUpload. A first pass checks the list against the parts, and works out the
 * object's ETag and checksums from theirs. So the storage can join them without reading them.
 */
#include "s3/gateway/exchange.h"

#include "s3/gateway/manifest.h"

#include <inttypes.h>
#include <stdlib.h>

/* What it takes to open a part, counted as bytes of a step. */
#define PART_COST ((uint64_t)64 << 10)

typedef struct {
    gateway_job_t job;
    gateway_upload_t upload;
    gateway_manifest_t manifest;
    size_t next_part;
    gateway_reader_t *part;
    uint64_t part_offset;
} completion_t;

/* Of the parts so far. */
typedef struct {
    uint64_t size;
    s3_checksum_t etags;
    s3_checksum_t checksums; /* for a composite one */
    gateway_checksum_t checksum;
    s3_digest_t crc32c; /* of the kind NONE once a part has lacked it */
} sums_t;

static s3_digest_t digest_of(const gateway_description_t *part, s3_algorithm_t algorithm)
{
    if (part->checksum.digest.algorithm == algorithm) {
        return part->checksum.digest;
    }
    return ((algorithm == S3_CHECKSUM_CRC32C) &&
            (part->info.field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C))
               ? s3_digest_of_crc(algorithm, part->info.crc32c)
               : (s3_digest_t){0};
}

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
    const s3_digest_t checksum = digest_of(part, listed->checksum.algorithm);
    return (gateway_etag_is(listed->etag, part->etag) &&
            ((listed->checksum.algorithm == S3_CHECKSUM_NONE) ||
             s3_digest_equal(&checksum, &listed->checksum))) ||
           gateway_fail(&request->error, GATEWAY_INVALID_PART,
                        "part %u has another ETag or checksum than the list says", listed->number);
}

static bool add_to_sums(sums_t *sums, const gateway_description_t *part, gateway_error_t *error)
{
    const s3_algorithm_t algorithm = sums->checksum.digest.algorithm;
    const s3_digest_t checksum = digest_of(part, algorithm);
    const s3_digest_t crc32c = digest_of(part, S3_CHECKSUM_CRC32C);
    uint8_t etag[16] = {0};

    sums->size += part->info.size;
    s3_hex_decode(part->etag + 1, etag, sizeof(etag));
    s3_checksum_update(&sums->etags, etag, sizeof(etag));
    if (crc32c.algorithm == S3_CHECKSUM_NONE) {
        sums->crc32c = crc32c;
    } else if (sums->crc32c.algorithm != S3_CHECKSUM_NONE) {
        s3_digest_extend(&sums->crc32c, &crc32c, part->info.size);
    }

    if (checksum.algorithm != algorithm) {
        return gateway_fail(error, GATEWAY_INVALID_REQUEST, "a part was uploaded without its %s",
                            s3_algorithms[algorithm].name);
    }
    if (sums->checksum.parts > 0) {
        s3_checksum_update(&sums->checksums, checksum.bytes, s3_algorithms[algorithm].size);
    } else if (algorithm != S3_CHECKSUM_NONE) {
        s3_digest_extend(&sums->checksum.digest, &checksum, part->info.size);
    }
    return true;
}

/* Here x-amz-checksum-* is that of the whole object. It gives the kind NONE if there is none. */
static bool read_claim(gateway_request_t *request, const gateway_upload_t *upload,
                       gateway_checksum_t *claim)
{
    s3_algorithm_t named;

    if (!gateway_algorithm_of(&request->headers, &named, &request->error)) {
        return false;
    }

    const char *header = s3_algorithms[named].header;
    return (named == S3_CHECKSUM_NONE) ||
           (((upload->algorithm == S3_CHECKSUM_NONE) || (upload->algorithm == named)) &&
            gateway_checksum_parse(named, gateway_header(request, header), claim)) ||
           gateway_fail(&request->error, GATEWAY_INVALID_REQUEST,
                        "%s cannot be read, or is not the upload's kind of checksum", header);
}

static bool start_sums(sums_t *sums, const completion_t *completion,
                       const gateway_checksum_t *claim)
{
    const gateway_upload_t *upload = &completion->upload;
    const bool is_declared = upload->algorithm != S3_CHECKSUM_NONE;
    const s3_algorithm_t algorithm = is_declared ? upload->algorithm : claim->digest.algorithm;

    sums->crc32c.algorithm = S3_CHECKSUM_CRC32C;
    sums->checksum.digest.algorithm = algorithm;
    if (!s3_checksum_start(&sums->etags, S3_CHECKSUM_MD5)) {
        s3_checksum_discard(&sums->etags); /* an ETag can do without */
    }
    if ((algorithm == S3_CHECKSUM_NONE) ||
        ((s3_algorithms[algorithm].polynomial != 0) &&
         (is_declared ? !upload->is_composite : (claim->parts == 0)))) {
        return true;
    }
    sums->checksum.parts = completion->manifest.count;
    return s3_checksum_start(&sums->checksums, algorithm);
}

static bool check_sums(gateway_request_t *request, const sums_t *sums,
                       const gateway_checksum_t *claim)
{
    const char *size_text = gateway_header(request, "x-amz-mp-object-size");
    uint64_t size;

    if ((size_text != NULL) && (!s3_decimal_parse(size_text, &size) || (size != sums->size))) {
        return gateway_fail(&request->error, GATEWAY_INVALID_REQUEST,
                            "x-amz-mp-object-size is not the parts' %" PRIu64 " bytes", sums->size);
    }
    return (claim->digest.algorithm == S3_CHECKSUM_NONE) ||
           (s3_digest_equal(&claim->digest, &sums->checksum.digest) &&
            ((claim->parts == 0) || (claim->parts == sums->checksum.parts))) ||
           gateway_fail(&request->error, GATEWAY_BAD_DIGEST,
                        "the object's checksum is said to be %s, but its parts give %s",
                        gateway_checksum_format(claim).text,
                        gateway_checksum_format(&sums->checksum).text);
}

static bool sum_up(completion_t *completion, gateway_request_t *request, sums_t *sums)
{
    gateway_checksum_t claim = {0};

    if (!read_claim(request, &completion->upload, &claim)) {
        return false;
    }
    if (!start_sums(sums, completion, &claim)) {
        return gateway_fail_for_memory(&request->error);
    }
    for (size_t i = 0; i < completion->manifest.count; ++i) {
        if (!open_part(completion, request, i) ||
            !add_to_sums(sums, &completion->part->description, &request->error)) {
            return false;
        }
    }
    if ((sums->checksum.parts > 0) &&
        !s3_checksum_finish(&sums->checksums, &sums->checksum.digest)) {
        return gateway_fail_for_memory(&request->error);
    }
    return check_sums(request, sums, &claim);
}

static bool open_object(const completion_t *completion, gateway_request_t *request, sums_t *sums)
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
    if ((sums->etags.algorithm != S3_CHECKSUM_NONE) && s3_checksum_finish(&sums->etags, &md5)) {
        gateway_description_set_etag(&writer->description, &md5, completion->manifest.count);
    }
    return true;
}

static void finish(const completion_t *completion, gateway_request_t *request)
{
    const gateway_description_t *object = &request->writer->description;
    gateway_error_t ignored = {0}; /* the object stands, and the parts' lease runs out */

    if (!gateway_writer_commit(request->writer, &request->error)) {
        return;
    }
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

static bool step(gateway_job_t *job, gateway_request_t *request)
{
    completion_t *completion = ucs_container_of(job, completion_t, job);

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
    finish(completion, request);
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

static bool read_manifest(gateway_request_t *request, gateway_manifest_t *manifest)
{
    s3_field_t md5 = {"content-md5", (char *)gateway_header(request, "content-md5")};
    const s3_fields_t claims = {.items = &md5, .count = md5.value != NULL};
    s3_xml_t *root = gateway_body_xml(request, "CompleteMultipartUpload", &claims);
    const bool is_read = (root != NULL) && gateway_manifest_parse(root, manifest, &request->error);

    s3_xml_free(root);
    return is_read;
}

void gateway_complete_upload(gateway_request_t *request)
{
    completion_t *completion = calloc(1, sizeof(*completion));
    sums_t sums = {0};

    if (completion == NULL) {
        (void)gateway_fail_for_memory(&request->error);
        return;
    }
    completion->job = (gateway_job_t){step, destroy};
    request->reply.job = &completion->job; /* it takes no step after a failure */
    if (gateway_upload_find(request->gateway, &request->target, &completion->upload,
                            &request->error) &&
        read_manifest(request, &completion->manifest) && sum_up(completion, request, &sums)) {
        open_object(completion, request, &sums);
    }
    s3_checksum_discard(&sums.etags);
    s3_checksum_discard(&sums.checksums);
}
