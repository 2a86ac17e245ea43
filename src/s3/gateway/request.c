#include "s3/gateway/exchange.h"

#include "s3/common/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

gateway_request_t *gateway_request_create(gateway_t *gateway, struct MHD_Connection *connection,
                                          const char *uri)
{
    gateway_request_t *request = calloc(1, sizeof(*request));
    char *copy = strdup(uri);

    if ((request == NULL) || (copy == NULL)) {
        free(request);
        free(copy);
        return NULL;
    }
    request->gateway = gateway;
    request->connection = connection;
    request->id = gateway->next_request_id++;
    request->started_at = objrdma_now();
    request->uri = copy;
    request->target = (gateway_target_t){.bucket = "", .key = ""};
    request->route = &gateway_routes[gateway_route_count - 1];
    request->reply.status = 200;
    return request;
}

void gateway_request_destroy(gateway_request_t *request)
{
    if (request->reply.job != NULL) {
        request->reply.job->destroy(request->reply.job);
    }
    gateway_writer_close(request->writer);
    gateway_reader_close(request->reader);
    gateway_body_free(&request->body);
    gateway_target_free(&request->target);
    s3_fields_free(&request->headers);
    s3_fields_free(&request->reply.headers);
    s3_text_free(&request->reply.text);
    free(request->names);
    free(request->uri);
    free(request);
}

/* A presigned URL may carry x-amz-* headers in its query, where the signature covers them too. */
static bool tidy_headers(gateway_request_t *request)
{
    const s3_fields_t *query = &request->target.query;
    s3_fields_t *headers = &request->headers;

    for (size_t i = 0; i < query->count; ++i) {
        if (s3_has_prefix(query->items[i].name, "x-amz-")) {
            s3_fields_add(headers, query->items[i].name, query->items[i].value);
        }
    }
    for (size_t i = 0; i < headers->count; ++i) {
        for (char *letter = headers->items[i].name; *letter != '\0'; ++letter) {
            *letter = (char)tolower((unsigned char)*letter);
        }
    }
    return !headers->failed || gateway_fail_for_memory(&request->error);
}

void gateway_request_begin(gateway_request_t *request)
{
    if (!gateway_target_parse(request->uri, &request->target, &request->error)) {
        return;
    }
    request->route = gateway_route_find(request);
    if (!gateway_authenticate(request) || !tidy_headers(request)) {
        return;
    }
    request->route = gateway_route_find(request); /* the query may have named a copy's source */
    if (gateway_route_check(request) && gateway_body_start(request) &&
        (request->route->begin != NULL)) {
        request->route->begin(request);
    }
}

void gateway_request_run(gateway_request_t *request)
{
    if (!gateway_failed(&request->error) && gateway_body_finish(request)) {
        request->route->run(request);
    }
}

const s3_fields_t *gateway_headers(const gateway_request_t *request)
{
    return &request->headers;
}

const char *gateway_header(const gateway_request_t *request, const char *name)
{
    return s3_fields_header(&request->headers, name);
}

const char *gateway_identity(const gateway_request_t *request)
{
    return request->is_signed ? request->gateway->params.access_key : "";
}

gateway_error_t *gateway_error_of(gateway_request_t *request)
{
    return &request->error;
}

void gateway_reply_status(gateway_request_t *request, unsigned status)
{
    request->reply.status = status;
}

s3_fields_t *gateway_reply_headers(gateway_request_t *request)
{
    return &request->reply.headers;
}

void gateway_log_names(gateway_request_t *request, const char *bucket, const char *key)
{
    free(request->names);
    if (asprintf(&request->names, "%s/%s", bucket, key) < 0) {
        request->names = NULL;
    }
}
