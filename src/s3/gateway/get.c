/* GetObject, HeadObject and GetObjectTagging. */
#include "s3/gateway/exchange.h"

#include "s3/common/date.h"
#include "s3/common/words.h"

#include <inttypes.h>

#define OVERRIDE_PREFIX "response-"

static bool open_object(gateway_request_t *request)
{
    request->reader = gateway_reader_open(request->gateway, &request->target, &request->error);
    return request->reader != NULL;
}

static void add_validators(gateway_request_t *request)
{
    const gateway_description_t *object = &request->reader->description;

    gateway_reply_header(request, "ETag", "%s", object->etag);
    gateway_reply_header(request, "Last-Modified", "%s", s3_date_http(object->info.modified).text);
}

static bool check_conditions(gateway_request_t *request)
{
    const gateway_description_t *object = &request->reader->description;
    const gateway_conditions_t conditions = gateway_conditions_read(&request->headers, "");

    switch (gateway_conditions_judge(&conditions, object->etag, object->info.modified)) {
    case GATEWAY_CONDITIONS_HOLD:
        return true;
    case GATEWAY_CONDITIONS_NOT_MODIFIED:
        /* No body is sent, but libmicrohttpd gives its length, which a cache may adopt. */
        request->reply.has_object = true;
        request->reply.range = (gateway_range_t){0, object->info.size};
        gateway_reply_status(request, 304);
        add_validators(request);
        return false;
    default:
        return gateway_fail(&request->error, GATEWAY_PRECONDITION_FAILED,
                            "a condition does not hold: the object has the ETag %s", object->etag);
    }
}

static bool choose_range(gateway_request_t *request)
{
    const gateway_description_t *object = &request->reader->description;
    const bool counts = gateway_range_counts(gateway_header(request, "if-range"), object->etag,
                                             object->info.modified);

    switch (gateway_range_parse(counts ? gateway_header(request, "range") : NULL, object->info.size,
                                &request->reply.range)) {
    case GATEWAY_RANGE_WHOLE:
        return true;
    case GATEWAY_RANGE_PART:
        gateway_reply_status(request, 206);
        return true;
    default:
        gateway_reply_header(request, "Content-Range", "bytes */%" PRIu64, object->info.size);
        return gateway_fail(&request->error, GATEWAY_INVALID_RANGE,
                            "the range lies outside the object's %" PRIu64 " bytes",
                            object->info.size);
    }
}

static bool check_overrides(gateway_request_t *request)
{
    const s3_fields_t *query = &request->target.query;

    for (size_t i = 0; i < query->count; ++i) {
        if (s3_has_prefix(query->items[i].name, OVERRIDE_PREFIX) &&
            !gateway_is_header_value(query->items[i].value)) {
            return gateway_fail(&request->error, GATEWAY_INVALID_ARGUMENT,
                                "%s has a character that no header can hold", query->items[i].name);
        }
    }
    return true;
}

static void add_metadata(gateway_request_t *request)
{
    const s3_fields_t *query = &request->target.query;
    const s3_fields_t *kept = &request->reader->description.headers;
    s3_fields_t *reply = &request->reply.headers;

    for (size_t i = 0; i < query->count; ++i) {
        if (s3_has_prefix(query->items[i].name, OVERRIDE_PREFIX)) {
            s3_fields_add(reply, query->items[i].name + strlen(OVERRIDE_PREFIX),
                          query->items[i].value);
        }
    }

    const size_t count = reply->count;
    for (size_t i = 0; i < kept->count; ++i) {
        const s3_fields_t overrides = {.items = reply->items, .count = count};

        if (gateway_is_kept_header(kept->items[i].name) &&
            (s3_fields_header(&overrides, kept->items[i].name) == NULL)) {
            s3_fields_add(reply, kept->items[i].name, kept->items[i].value);
        }
    }
    if (s3_fields_header(reply, "content-type") == NULL) {
        s3_fields_add(reply, "Content-Type", "application/octet-stream");
    }
}

static void describe(gateway_request_t *request)
{
    const gateway_description_t *object = &request->reader->description;
    const gateway_range_t range = request->reply.range;

    add_validators(request);
    add_metadata(request);
    gateway_reply_header(request, "Accept-Ranges", "bytes");
    if (request->reply.status == 206) {
        gateway_reply_header(request, "Content-Range", "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
                             range.offset, range.offset + range.length - 1, object->info.size);
    }
    /* Clients compare it with the bytes that they get. */
    if ((range.length == object->info.size) &&
        s3_is_word(gateway_header(request, "x-amz-checksum-mode"), "ENABLED")) {
        gateway_reply_checksum(request, &object->checksum);
    }
}

static bool prepare(gateway_request_t *request)
{
    return check_overrides(request) && open_object(request) && check_conditions(request) &&
           choose_range(request);
}

void gateway_head_object(gateway_request_t *request)
{
    if (prepare(request)) {
        request->reply.has_object = true;
        describe(request);
    }
}

static bool send_through_token(gateway_request_t *request, uint64_t room)
{
    const gateway_range_t range = request->reply.range;

    if (range.length > room) {
        return gateway_fail(&request->error, GATEWAY_INVALID_TOKEN,
                            "%" PRIu64 " bytes do not fit the token's %" PRIu64 "; ask for a range",
                            range.length, room);
    }
    return gateway_token_move(request, range);
}

void gateway_get_object(gateway_request_t *request)
{
    uint64_t room = 0;

    if (!prepare(request) || !gateway_token_screen(request, false, &room)) {
        return;
    }
    if ((request->token != NULL) && send_through_token(request, room)) {
        gateway_token_confirm(request, request->reply.range.length);
    } else {
        request->reply.has_object = true;
    }
    if (!gateway_failed(&request->error)) {
        describe(request);
    }
}

/* No object has tags, but awscli asks before it copies one in parts. */
void gateway_get_tagging(gateway_request_t *request)
{
    if (open_object(request)) {
        s3_text_add(gateway_reply_open(request, "Tagging"), "<TagSet></TagSet>");
        gateway_reply_close(request, "Tagging");
    }
}
