/*
 * A page of a listing. The caller continues after a name, but servers disagree on what follows a
 * folded prefix, and some do not list in the order of bytes. So their own token is used if it can
 * be.
 */
#include "s3/client/client.h"

#include "s3/client/page.h"

#include <stdlib.h>
#include <string.h>

#define TOKEN "continuation-token"

/* Pages with nothing to keep are skipped, but not for ever. */
#define EMPTY_PAGES_MAX 10000

static char *question_after(const s3_request_t *request, const char *name)
{
    const objrdma_wire_message_t *const asked = &request->super.opening;
    s3_text_t question = {0};

    s3_text_printf(&question, "%d %zu %zu %s%s%s", asked->delimiter, strlen(asked->bucket),
                   strlen(asked->key), asked->bucket, asked->key, name);
    return s3_text_take(&question);
}

static bool ask_for_page(s3_request_t *request, const char *token)
{
    const objrdma_wire_message_t *const asked = &request->super.opening;
    s3_ask_t ask = {.method = "GET", .bucket = asked->bucket, .key = ""};

    if (asked->bucket[0] != '\0') {
        s3_fields_add(&ask.query, "list-type", "2");
        s3_fields_add(&ask.query, "encoding-type", "url");
        s3_fields_printf(&ask.query, "max-keys", "%u", (unsigned)asked->count);
        s3_fields_add(&ask.query, "prefix", asked->key);
        if (asked->delimiter != '\0') {
            s3_fields_printf(&ask.query, "delimiter", "%c", asked->delimiter);
        }
        if ((token != NULL) || (asked->text[0] != '\0')) {
            s3_fields_add(&ask.query, (token != NULL) ? TOKEN : "start-after",
                          (token != NULL) ? token : asked->text);
        }
    }
    request->state = S3_REQUEST_WAIT_ANSWER;
    return s3_request_call(request, &ask, &request->call);
}

static bool start(s3_request_t *request)
{
    const s3_cursor_t *const cursor = &request->client->cursor;
    char *const question = question_after(request, request->super.opening.text);

    request->continues_cursor = (question != NULL) && (cursor->question != NULL) &&
                                (strcmp(question, cursor->question) == 0);
    free(question);
    return ask_for_page(request, request->continues_cursor ? cursor->token : NULL);
}

static void keep_page(s3_request_t *request, s3_page_t *page)
{
    s3_cursor_t *const cursor = &request->client->cursor;
    ucp_objrdma_result_t *const result = &request->super.result;

    result->entries = objrdma_least(page->count, request->super.opening.count);
    result->more = (page->next != NULL) || (result->entries < page->count);
    if ((page->next != NULL) && (result->entries == page->count)) {
        free(cursor->question);
        free(cursor->token);
        *cursor =
            (s3_cursor_t){question_after(request, page->entries[page->count - 1].name), page->next};
        page->next = NULL;
    }
    request->super.entries = page->entries;
    request->super.page = page->names;
    page->entries = NULL;
    page->names = NULL;
    request->state = S3_REQUEST_DONE;
}

static void take_page(s3_request_t *request)
{
    const objrdma_wire_message_t *const asked = &request->super.opening;
    const char *const token = s3_fields_parameter(&request->call->ask.query, TOKEN);
    s3_page_t page;
    const char *why = s3_page_parse(&page, &request->call->reply.body, asked->key,
                                    request->continues_cursor ? "" : asked->text);

    if ((why == NULL) && (page.next != NULL) &&
        (((token != NULL) && (strcmp(token, page.next) == 0)) ||
         (++request->restarts > EMPTY_PAGES_MAX))) {
        why = "it does not get further";
    }
    if (why != NULL) {
        s3_fail(request, BAD_MESSAGE, "cannot read the listing of %s: %s", s3_server(request), why);
    } else if ((page.count == 0) && (page.next != NULL)) {
        ask_for_page(request, page.next);
    } else {
        keep_page(request, &page);
    }
    s3_page_free(&page);
}

bool s3_list_step(s3_request_t *request)
{
    if (request->state == S3_REQUEST_START) {
        return start(request);
    }
    if (!s3_request_has_answer(request, request->call)) {
        return false;
    }
    take_page(request);
    return true;
}
