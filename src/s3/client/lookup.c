/* Stat and delete. */
#include "s3/client/client.h"

static bool send_head(s3_request_t *request)
{
    s3_ask_t ask = s3_request_ask(request, "HEAD");

    s3_fields_add(&ask.headers, "x-amz-checksum-mode", "ENABLED");
    request->state = S3_REQUEST_WAIT_ANSWER;
    return s3_request_call(request, &ask, &request->call);
}

/* A wrong secret, an expired token and a skewed clock look alike, until a GET names the cause. */
static bool ask_for_explanation(s3_request_t *request)
{
    s3_ask_t ask = s3_request_ask(request, "GET");

    s3_fields_add(&ask.headers, "Range", "bytes=0-0");
    ask.length = 1;
    request->state = S3_REQUEST_WAIT_EXPLANATION;
    return s3_request_call(request, &ask, &request->call);
}

bool s3_request_has_wanted_version(s3_request_t *request)
{
    const ucp_objrdma_object_info_t *const wanted = &request->super.opening.info;

    if ((wanted->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_VERSION) &&
        (wanted->version != request->super.info.version)) {
        s3_fail(request, CHANGED, "the object has another version than the one asked for");
    }
    return !s3_has_failed(request);
}

static bool take_head(s3_request_t *request)
{
    const s3_reply_t *const reply = &request->call->reply;
    ucp_objrdma_object_info_t *const info = &request->super.info;

    if (request->call->has_ended && ((reply->status == 400) || (reply->status == 403))) {
        return ask_for_explanation(request);
    }
    if (!s3_request_has_answer(request, request->call)) {
        return false;
    }
    if (!s3_reply_info(reply, info)) {
        s3_fail(request, BAD_MESSAGE, "%s answered, but gave no size", s3_server(request));
        return false;
    }
    s3_request_name_version(request, s3_fields_header(&reply->headers, "ETag"),
                            s3_fields_header(&reply->headers, "x-amz-version-id"));
    if (!s3_request_has_wanted_version(request)) {
        return false;
    }
    request->stored_checksum = s3_reply_object_checksum(reply);
    request->state = S3_REQUEST_DONE;
    return true;
}

bool s3_stat_step(s3_request_t *request)
{
    switch (request->state) {
    case S3_REQUEST_START:
        return send_head(request);
    case S3_REQUEST_WAIT_ANSWER:
        return take_head(request);
    default:
        if (s3_request_has_answer(request, request->call)) {
            s3_fail(request, DENIED, "%s refuses a HEAD of the object", s3_server(request));
        }
        return false;
    }
}

bool s3_delete_step(s3_request_t *request)
{
    if (request->state == S3_REQUEST_START) {
        s3_ask_t ask = s3_request_ask(request, "DELETE");

        request->state = S3_REQUEST_WAIT_ANSWER;
        return s3_request_call(request, &ask, &request->call);
    }
    if (!s3_request_has_answer(request, request->call)) {
        return false;
    }
    request->state = S3_REQUEST_DONE;
    return true;
}
