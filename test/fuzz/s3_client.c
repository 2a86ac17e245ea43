/* All that the S3 client reads of an answer: a status, header lines, an empty line and a body. */
#include "s3_rule.h"

#include "s3/client/endpoint.h"
#include "s3/client/page.h"
#include "s3/client/reply.h"

#include <string.h>

static bool is_one_line(const char *text)
{
    while ((unsigned char)*text >= ' ') {
        ++text;
    }
    return *text == '\0';
}

static void check_page(const s3_text_t *body)
{
    s3_page_t page;

    if (s3_page_parse(&page, body, "a", "a!") == NULL) {
        for (size_t i = 0; i < page.count; ++i) {
            RULE(page.entries[i].name[0] == 'a');
            RULE(strcmp((i > 0) ? page.entries[i - 1].name : "a!", page.entries[i].name) < 0);
        }
    }
    s3_page_free(&page);
}

static void check_reply(const s3_reply_t *reply)
{
    const char *const count = s3_fields_header(&reply->headers, "x-amz-rdma-bytes-transferred");
    ucp_objrdma_object_info_t info;
    char etag[S3_TAG_MAX + 1];
    s3_error_t error = {0};

    s3_reply_find_error(reply, "server", &error);
    RULE(s3_reply_is_good(reply) || objrdma_failed(&error.failure));
    RULE(is_one_line(error.failure.message));
    RULE((s3_reply_verdict(reply, 10) != S3_VERDICT_MOVED) ||
         (s3_reply_is_good(reply) && (count != NULL) && (strtoull(count, NULL, 10) == 10)));
    RULE((s3_fields_header(&reply->headers, "content-range") == NULL) ||
         !s3_reply_fits_range(reply, 0, 10, 20) || !s3_reply_fits_range(reply, 1, 9, 20));
    RULE(!s3_reply_has_part(reply, 1, 10) || !s3_reply_has_part(reply, 1, 0));
    RULE(!s3_reply_info(reply, &info) || (info.size <= INT64_MAX));
    RULE(s3_reply_object_checksum(reply).algorithm < S3_CHECKSUM_MD5);
    RULE(s3_reply_rdma_checksum(reply).algorithm < S3_CHECKSUM_LAST);
    s3_tag_copy(etag, s3_fields_header(&reply->headers, "etag"));
    RULE(is_one_line(etag) && (strchr(etag, '"') == NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const text = strndup((const char *)data, size);
    s3_endpoint_t endpoint;

    RULE(text != NULL);

    s3_reply_t reply = {.status = strtoul(text, NULL, 10) % 1000};
    const char *line = strchrnul(text, '\n');

    while ((line[0] != '\0') && (line[1] != '\n')) {
        const char *const end = strchrnul(++line, '\n');

        s3_fields_add_line(&reply.headers, line, end - line);
        line = end;
    }
    s3_text_add(&reply.body, line);
    check_reply(&reply);
    check_page(&reply.body);
    s3_reply_free(&reply);

    /* It only parses: nothing is resolved or sent. */
    RULE((s3_endpoint_init(&endpoint, text, "region") != UCS_OK) ||
         is_one_line(endpoint.authority));
    free(text);
    return 0;
}
