/* CopyObject and UploadPartCopy. The bytes pass through memory, to be checked and hashed. */
#include "s3/gateway/exchange.h"

#include "s3/common/date.h"
#include "s3/common/words.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    gateway_job_t job;
    gateway_range_t left;
    char buffer[256 << 10];
} copy_t;

static bool check_request(gateway_request_t *request)
{
    if (request->body.document.length > 0) {
        return gateway_fail(&request->error, GATEWAY_INVALID_REQUEST, "a copy takes no body");
    }
    return (gateway_header(request, "x-amz-copy-source-range") == NULL) ||
           (gateway_parameter(&request->target, "partNumber") != NULL) ||
           gateway_fail(&request->error, GATEWAY_INVALID_ARGUMENT,
                        "only UploadPartCopy takes x-amz-copy-source-range");
}

static bool open_source(gateway_request_t *request)
{
    const char *text = gateway_header(request, "x-amz-copy-source");
    gateway_error_t *error = &request->error;
    gateway_target_t source = {0};
    s3_text_t path = {0};

    s3_text_printf(&path, "%s%s", (text[0] == '/') ? "" : "/", text);
    if ((!path.failed || gateway_fail_for_memory(error)) &&
        gateway_target_parse(path.data, &source, error) &&
        gateway_target_check_query(&source, "", error) &&
        ((source.key[0] != '\0') ||
         gateway_fail(error, GATEWAY_INVALID_ARGUMENT, "x-amz-copy-source must be bucket/key"))) {
        request->reader = gateway_reader_open(request->gateway, &source, error);
    }
    gateway_target_free(&source);
    s3_text_free(&path);
    return request->reader != NULL;
}

static bool check_source(gateway_request_t *request, gateway_range_t *range)
{
    const gateway_description_t *source = &request->reader->description;
    const gateway_conditions_t conditions =
        gateway_conditions_read(&request->headers, "x-amz-copy-source-");
    const char *text = gateway_header(request, "x-amz-copy-source-range");

    if (gateway_conditions_judge(&conditions, source->etag, source->info.modified) !=
        GATEWAY_CONDITIONS_HOLD) {
        return gateway_fail(&request->error, GATEWAY_PRECONDITION_FAILED,
                            "a condition does not hold: the source has the ETag %s", source->etag);
    }

    /* Unlike a get, a copy cannot tell its client that the range was cut short. */
    const bool is_range = gateway_range_parse(text, (text != NULL) ? UINT64_MAX : source->info.size,
                                              range) == GATEWAY_RANGE_PART;
    return (text == NULL) || (is_range && (range->offset + range->length <= source->info.size)) ||
           gateway_fail(&request->error, GATEWAY_INVALID_ARGUMENT,
                        "x-amz-copy-source-range must be bytes=FIRST-LAST, within %" PRIu64
                        " bytes",
                        source->info.size);
}

static bool open_copy(gateway_request_t *request, uint64_t size)
{
    const gateway_description_t *source = &request->reader->description;
    const char *directive = gateway_header(request, "x-amz-metadata-directive");
    const bool replaces = s3_is_word(directive, "REPLACE");
    gateway_write_t order = {.size = size,
                             .metadata = replaces ? &request->headers : &source->headers,
                             .conditions = gateway_conditions_read(&request->headers, ""),
                             .proof.wants_md5 = true};

    if ((directive != NULL) && !replaces && !s3_is_word(directive, "COPY")) {
        return gateway_fail(&request->error, GATEWAY_INVALID_ARGUMENT,
                            "x-amz-metadata-directive must be COPY or REPLACE");
    }
    if (!gateway_algorithm_parse(gateway_header(request, "x-amz-checksum-algorithm"),
                                 &order.proof.algorithm, &request->error)) {
        return false;
    }
    if (order.proof.algorithm == S3_CHECKSUM_NONE) {
        order.proof.algorithm = source->checksum.digest.algorithm;
    }
    request->writer =
        gateway_writer_start(request->gateway, &request->target, &order, &request->error);
    return request->writer != NULL;
}

static void report(gateway_request_t *request)
{
    const gateway_writer_t *writer = request->writer;
    const char *root = writer->is_part ? "CopyPartResult" : "CopyObjectResult";
    s3_text_t *xml = gateway_reply_open(request, root);

    s3_xml_add(xml, "LastModified", s3_date_iso(writer->description.info.modified).text);
    s3_xml_add(xml, "ETag", writer->description.etag);
    if (writer->order.proof.algorithm != S3_CHECKSUM_NONE) {
        gateway_xml_add_checksum(xml, &writer->description.checksum);
    }
    gateway_reply_close(request, root);
}

static bool step(gateway_job_t *job, gateway_request_t *request)
{
    copy_t *copy = ucs_container_of(job, copy_t, job);
    gateway_range_t *left = &copy->left;

    for (uint64_t done = 0; left->length > 0; done += sizeof(copy->buffer)) {
        const size_t length = objrdma_least(left->length, sizeof(copy->buffer));

        if (done >= GATEWAY_JOB_STEP) {
            return false;
        }
        if (!gateway_reader_read(request->reader, left->offset, copy->buffer, length,
                                 &request->error) ||
            !gateway_writer_write(request->writer, copy->buffer, length, &request->error)) {
            return true;
        }
        left->offset += length;
        left->length -= length;
    }
    if (gateway_writer_commit(request->writer, &request->error)) {
        report(request);
    }
    return true;
}

static void destroy(gateway_job_t *job)
{
    free(ucs_container_of(job, copy_t, job));
}

void gateway_copy(gateway_request_t *request)
{
    gateway_range_t range;

    if (!check_request(request) || !open_source(request) || !check_source(request, &range) ||
        !open_copy(request, range.length)) {
        return;
    }

    copy_t *copy = malloc(sizeof(*copy));
    if (copy == NULL) {
        (void)gateway_fail_for_memory(&request->error);
        return;
    }
    copy->job = (gateway_job_t){step, destroy};
    copy->left = range;
    request->reply.job = &copy->job;
}
