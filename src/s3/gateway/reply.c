/* Turns what a route has left in the request into libmicrohttpd's response. */
#include "s3/gateway/exchange.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <string.h>

#define OBJECT_BLOCK ((size_t)256 << 10)
#define TEXT_BLOCK   4096

/* Replaces the text with S3's error, if there is one. An upload that is left has failed. */
static void settle(gateway_request_t *request)
{
    gateway_reply_t *reply = &request->reply;

    if (reply->text.failed || reply->headers.failed) {
        (void)gateway_fail_for_memory(&request->error);
    }
    gateway_writer_close(request->writer);
    request->writer = NULL;
    if (!gateway_failed(&request->error)) {
        return;
    }
    reply->status = request->error.kind.status;
    reply->type = NULL;
    reply->has_object = false;
    s3_text_free(&reply->text);
    s3_text_add(&reply->text, "<Error>");
    s3_xml_add(&reply->text, "Code", request->error.kind.code);
    gateway_xml_add_readable(&reply->text, "Message", request->error.message);
    s3_text_printf(&reply->text, "<RequestId>%016" PRIX64 "</RequestId></Error>", request->id);
}

/* Returns true once no job is left. */
static bool work(gateway_request_t *request)
{
    gateway_job_t *job = request->reply.job;

    if (job != NULL) {
        if (!gateway_failed(&request->error) && !job->step(job, request)) {
            return false;
        }
        job->destroy(job);
        request->reply.job = NULL;
    }
    settle(request);
    return true;
}

/* As S3 does: the prolog, a space for each step, and then the result or the error. */
static ssize_t read_job(void *arg, uint64_t position, char *buffer, size_t room)
{
    gateway_request_t *request = arg;
    gateway_reply_t *reply = &request->reply;
    static const char prolog[] = S3_XML_PROLOG;

    if (position < sizeof(prolog) - 1) {
        const size_t length = objrdma_least(room, sizeof(prolog) - 1 - position);

        memcpy(buffer, &prolog[position], length);
        return (ssize_t)length;
    }
    if ((reply->job != NULL) && !work(request)) {
        buffer[0] = ' ';
        return 1;
    }

    const size_t length = objrdma_least(room, reply->text.length - reply->sent);
    memcpy(buffer, s3_text_string(&reply->text) + reply->sent, length);
    reply->sent += length;
    return reply->text.failed ? MHD_CONTENT_READER_END_WITH_ERROR
           : (length > 0)     ? (ssize_t)length
                              : MHD_CONTENT_READER_END_OF_STREAM;
}

/* The status has been sent by now, so a failure can only cut the body short. */
static ssize_t read_object(void *arg, uint64_t position, char *buffer, size_t room)
{
    gateway_request_t *request = arg;
    const gateway_range_t range = request->reply.range;
    const size_t length = objrdma_least(room, range.length - position);

    if (!gateway_reader_read(request->reader, range.offset + position, buffer, length,
                             &request->error)) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    gateway_count_bytes(request, GATEWAY_PATH_HTTP, false, length);
    return (ssize_t)length;
}

static struct MHD_Response *respond_with_text(gateway_request_t *request)
{
    const gateway_reply_t *reply = &request->reply;
    const bool is_xml = (reply->type == NULL) && (reply->text.length > 0);
    struct MHD_Response *response = NULL;
    s3_text_t whole = {0};

    if (reply->text.length > 0) {
        gateway_reply_header(request, "Content-Type", "%s",
                             is_xml ? "application/xml" : reply->type);
    }
    s3_text_printf(&whole, "%s%s", is_xml ? S3_XML_PROLOG : "", s3_text_string(&reply->text));
    if (!whole.failed && !reply->text.failed) {
        response = MHD_create_response_from_buffer(whole.length, whole.data, MHD_RESPMEM_MUST_COPY);
    }
    s3_text_free(&whole);
    return response;
}

static struct MHD_Response *respond(gateway_request_t *request)
{
    const gateway_reply_t *reply = &request->reply;

    if (!work(request)) {
        gateway_reply_header(request, "Content-Type", "application/xml");
        return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, TEXT_BLOCK, read_job, request,
                                                 NULL);
    }
    if (reply->has_object && (reply->range.length > 0)) {
        return MHD_create_response_from_callback(reply->range.length,
                                                 objrdma_least(reply->range.length, OBJECT_BLOCK),
                                                 read_object, request, NULL);
    }
    return respond_with_text(request);
}

bool gateway_reply_send(gateway_request_t *request)
{
    const s3_fields_t *headers = &request->reply.headers;

    gateway_reply_header(request, "Server", "objrdma");
    gateway_reply_header(request, "x-amz-request-id", "%016" PRIX64, request->id);

    struct MHD_Response *response = respond(request);
    if (response == NULL) {
        return false;
    }

    bool is_good = !headers->failed;
    for (size_t i = 0; is_good && (i < headers->count); ++i) {
        const char *value = headers->items[i].value;

        /* libmicrohttpd refuses an empty value, and a reader drops the space. */
        is_good = MHD_add_response_header(response, headers->items[i].name,
                                          (value[0] != '\0') ? value : " ") == MHD_YES;
    }
    is_good = is_good &&
              (MHD_queue_response(request->connection, request->reply.status, response) == MHD_YES);
    MHD_destroy_response(response);
    return is_good;
}
