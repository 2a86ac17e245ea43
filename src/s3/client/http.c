#include "s3/client/http.h"

#include <stdlib.h>
#include <string.h>

#define FAREWELL_SECONDS 2.0
#define KEPT_CONNECTIONS 256L

ucs_status_t s3_http_init(s3_http_t *http)
{
    const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);

    if (code != CURLE_OK) {
        return objrdma_error(UCS_ERR_NO_RESOURCE, "cannot start libcurl: %s",
                             curl_easy_strerror(code));
    }
    http->multi = curl_multi_init();
    if (http->multi == NULL) {
        curl_global_cleanup();
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory or no descriptor for libcurl");
    }
    /* By default the cache shrinks with the calls in flight, and closes what the next ones need. */
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, KEPT_CONNECTIONS);
    ucs_list_head_init(&http->calls);
    return UCS_OK;
}

void s3_http_cleanup(s3_http_t *http)
{
    const double end = objrdma_now() + FAREWELL_SECONDS;

    if (http->multi != NULL) {
        while (!objrdma_list_is_empty(&http->calls) && (objrdma_now() < end)) {
            if (s3_http_progress(http) == 0) {
                s3_http_sleep(http, NULL, 0, end - objrdma_now());
            }
        }
        while (!objrdma_list_is_empty(&http->calls)) {
            s3_call_drop(&(s3_call_t *){objrdma_list_pop(&http->calls, s3_call_t, link)});
        }
        curl_multi_cleanup(http->multi);
        curl_global_cleanup();
    }
    free(http->session_token);
    free(http->ca_bundle);
}

static void free_ask(s3_ask_t *ask)
{
    s3_fields_free(&ask->query);
    s3_fields_free(&ask->headers);
    s3_text_free(&ask->document);
}

void s3_call_drop(s3_call_t **call_p)
{
    s3_call_t *const call = *call_p;

    if (call == NULL) {
        return;
    }
    s3_attempt_stop(call);
    objrdma_delist(&call->link);
    s3_reply_free(&call->reply);
    s3_address_free(&call->address);
    free_ask(&call->ask);
    free(call);
    *call_p = NULL;
}

s3_call_t *s3_call_start(s3_http_t *http, s3_ask_t *ask, objrdma_failure_t *failure)
{
    s3_call_t *call = calloc(1, sizeof(*call) + strlen(ask->bucket) + strlen(ask->key) + 2);

    if (call == NULL) {
        free_ask(ask);
    } else {
        /* It is due at once, so the next progress sends it. */
        *call = (s3_call_t){.http = http, .ask = *ask, .due = -OBJRDMA_NEVER};
        char *const key = stpcpy(call->names, ask->bucket) + 1;

        stpcpy(key, ask->key);
        call->ask.bucket = call->names;
        call->ask.key = key;
        ucs_list_add_tail(&http->calls, &call->link);
        if (!s3_address_init(&call->address, &http->endpoint, ask->bucket, ask->key, &ask->query) ||
            ask->headers.failed || ask->document.failed) {
            s3_call_drop(&call);
        }
    }
    if (call == NULL) {
        objrdma_fail(failure, OBJRDMA_OUTCOME(LOCAL_FAILED), "no memory for an HTTP request");
    }
    return call;
}

static void bury(s3_call_t *call)
{
    if (call->epilogue != NULL) {
        call->epilogue(call);
    }
    s3_call_drop(&call);
}

void s3_call_abandon(s3_call_t **call_p, void (*epilogue)(s3_call_t *call))
{
    s3_call_t *const call = *call_p;

    *call_p = NULL;
    if (call == NULL) {
        return;
    }
    call->is_abandoned = true;
    call->epilogue = epilogue;
    if (call->has_ended) {
        bury(call);
    }
}

static bool may_retry(s3_call_t *call)
{
    if (!call->error.is_transient || call->ask.has_token) {
        return false;
    }
    return (call->error.failure.outcome == OBJRDMA_OUTCOME(BUSY))
               ? (call->retries - call->failures < call->http->client->busy_retries)
               : (++call->failures < S3_ATTEMPTS);
}

static void end_attempt(s3_call_t *call)
{
    s3_attempt_stop(call);
    if (may_retry(call)) {
        call->due =
            objrdma_timer_now(&call->http->client->timer) + objrdma_backoff(call->retries++);
        return;
    }
    call->has_ended = true;
    objrdma_delist(&call->link);
    if (call->is_abandoned) {
        bury(call);
    }
}

static unsigned begin_due_calls(s3_http_t *http, double now)
{
    s3_call_t *call, *next;
    unsigned events = 0;

    ucs_list_for_each_safe(call, next, &http->calls, link) {
        if ((call->easy == NULL) && (now >= call->due)) {
            ++events;
            if (!s3_attempt_begin(call)) {
                end_attempt(call);
            }
        }
    }
    return events;
}

static unsigned end_silent_calls(s3_http_t *http, double now)
{
    s3_call_t *call, *next;
    unsigned events = 0;

    ucs_list_for_each_safe(call, next, &http->calls, link) {
        if ((call->easy != NULL) && (now >= call->due)) {
            objrdma_fail(&call->error.failure, OBJRDMA_OUTCOME(TIMED_OUT),
                         "%s gave no answer for %g s; check that the server is running",
                         http->endpoint.authority, http->client->timeout);
            end_attempt(call);
            ++events;
        }
    }
    return events;
}

unsigned s3_http_progress(s3_http_t *http)
{
    /* Read first: an answer that has been waiting for us is not late. */
    const double now = objrdma_timer_now(&http->client->timer);
    unsigned events = begin_due_calls(http, now);
    const CURLMsg *message;
    int left;

    curl_multi_perform(http->multi, &left);
    while ((message = curl_multi_info_read(http->multi, &left)) != NULL) {
        s3_call_t *call;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
        s3_attempt_judge(call, message->data.result);
        end_attempt(call);
        ++events;
    }
    return events + end_silent_calls(http, now);
}

void s3_http_sleep(s3_http_t *http, struct curl_waitfd *others, size_t count, double seconds)
{
    s3_call_t *call;

    ucs_list_for_each(call, &http->calls, link) {
        seconds = objrdma_sooner(seconds, objrdma_timer_until(&http->client->timer, call->due));
    }
    if (seconds > 0) {
        curl_multi_poll(http->multi, others, count, objrdma_milliseconds(seconds), NULL);
    }
}
