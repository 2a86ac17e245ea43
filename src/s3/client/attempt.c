/* One attempt at a call: it is signed, handed to libcurl, and its end is judged. */
#include "s3/client/http.h"

#include "s3/common/date.h"

#include <string.h>

#define HEADERS_MAX    1000
#define DOCUMENT_MAX   (32 * OBJRDMA_MIB)
#define PAYLOAD_BUFFER (256 * 1024L)

/* Without a hook between its own attempts, libcurl would send a token again on a new connection. */
#define HAS_SENDING_HOOK CURL_AT_LEAST_VERSION(7, 80, 0)

static bool is_method(const s3_call_t *call, const char *method)
{
    return strcmp(call->ask.method, method) == 0;
}

static void note_life(s3_call_t *call)
{
    call->due = objrdma_timer_now(&call->http->client->timer) + call->http->client->timeout;
}

static size_t take_header(char *line, size_t size, size_t count, void *arg)
{
    s3_call_t *const call = arg;
    long status = 0;

    note_life(call);
    if ((size * count >= 5) && (memcmp(line, "HTTP/", 5) == 0)) {
        s3_reply_free(&call->reply); /* an interim answer, or a proxy's, came before */
    } else {
        s3_fields_add_line(&call->reply.headers, line, size * count);
    }
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
    call->reply.status = status;
    if ((call->reply.headers.count > HEADERS_MAX) || call->reply.headers.failed) {
        call->refusal = "it has too many headers";
        return 0;
    }
    return size * count;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *arg)
{
    s3_call_t *const call = arg;
    s3_reply_t *const reply = &call->reply;
    const size_t length = size * count;

    note_life(call);
    if (is_method(call, "GET") && (call->ask.length > 0) && s3_reply_is_good(reply)) {
        reply->received += length;
        if ((call->ask.payload == NULL) || (reply->received > call->ask.length)) {
            return 0;
        }
        memcpy(call->ask.payload + (reply->received - length), bytes, length);
        return length;
    }
    s3_text_append(&reply->body, bytes, length);
    if ((reply->body.length > DOCUMENT_MAX) || reply->body.failed) {
        call->refusal = "its body is longer than 32 MiB";
        return 0;
    }
    return length;
}

static uint64_t body_length(const s3_call_t *call)
{
    return (call->ask.payload != NULL) ? call->ask.length : call->ask.document.length;
}

static size_t give_body(char *room, size_t size, size_t count, void *arg)
{
    s3_call_t *const call = arg;
    const char *const body =
        (call->ask.payload != NULL) ? call->ask.payload : s3_text_string(&call->ask.document);
    const size_t length = objrdma_least(size * count, body_length(call) - call->sent);

    note_life(call);
    memcpy(room, body + call->sent, length);
    call->sent += length;
    return length;
}

static int rewind_body(void *arg, curl_off_t offset, int origin)
{
    if ((offset != 0) || (origin != SEEK_SET)) {
        return CURL_SEEKFUNC_FAIL;
    }
    ((s3_call_t *)arg)->sent = 0;
    return CURL_SEEKFUNC_OK;
}

#if HAS_SENDING_HOOK
static int send_only_once(void *arg, char *peer_ip, char *own_ip, int peer_port, int own_port)
{
    (void)peer_ip, (void)own_ip, (void)peer_port, (void)own_port;
    return (((s3_call_t *)arg)->sendings++ == 0) ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}
#endif

/* A payload is not hashed: its own checksum is among the signed headers, and is far cheaper. */
static bool sign(const s3_call_t *call, s3_fields_t *headers)
{
    const s3_http_t *const http = call->http;
    const objrdma_credentials_t *const credentials = &http->client->credentials;
    const bool is_unsigned =
        call->ask.has_token ? !is_method(call, "POST") : (call->ask.payload != NULL);
    s3_signer_t signer;
    s3_digest_t hash;

    if (credentials->access_key == NULL) {
        return true;
    }
    if (http->session_token != NULL) {
        s3_fields_add(headers, "x-amz-security-token", http->session_token);
    }
    if (!s3_digest_compute(S3_CHECKSUM_SHA256, call->ask.document.data, call->ask.document.length,
                           &hash) ||
        !s3_signer_init(&signer, credentials->secret_key, s3_date_now(), http->endpoint.region,
                        "s3")) {
        return false;
    }

    const s3_digest_text_t hex = s3_digest_hex(&hash);
    const s3_sigv4_request_t request = {.method = call->ask.method,
                                        .path = call->address.path.data,
                                        .query = &call->ask.query,
                                        .payload_hash =
                                            is_unsigned ? S3_UNSIGNED_PAYLOAD : hex.text};

    return s3_sigv4_authorize(&signer, credentials->access_key, &request, headers);
}

static bool make_lines(s3_call_t *call)
{
    s3_fields_t headers = {0};
    s3_text_t line = {0};

    s3_fields_add(&headers, "Host", call->address.authority.data);
    for (size_t i = 0; i < call->ask.headers.count; ++i) {
        s3_fields_add(&headers, call->ask.headers.items[i].name, call->ask.headers.items[i].value);
    }

    bool good = sign(call, &headers) && !headers.failed;

    /* With no value it keeps libcurl from a round trip that a small body is not worth. */
    if (body_length(call) < OBJRDMA_MIB) {
        s3_fields_add(&headers, "Expect", "");
    }
    for (size_t i = 0; good && (i < headers.count); ++i) {
        s3_text_truncate(&line, 0);
        s3_text_printf(&line, "%s: %s", headers.items[i].name, headers.items[i].value);

        struct curl_slist *const lines =
            line.failed ? NULL : curl_slist_append(call->lines, line.data);

        good = lines != NULL;
        call->lines = good ? lines : call->lines;
    }
    s3_text_free(&line);
    s3_fields_free(&headers);
    return good;
}

#define SET(option, value) (curl_easy_setopt(call->easy, CURLOPT_##option, value) == CURLE_OK)

static bool set_method(s3_call_t *call)
{
    if (is_method(call, "PUT") || is_method(call, "POST")) {
        return SET(UPLOAD, 1L) && SET(CUSTOMREQUEST, call->ask.method) &&
               SET(INFILESIZE_LARGE, (curl_off_t)body_length(call)) &&
               SET(READFUNCTION, give_body) && SET(READDATA, call) &&
               SET(SEEKFUNCTION, rewind_body) && SET(SEEKDATA, call);
    }
    return is_method(call, "HEAD") ? SET(NOBODY, 1L) : SET(CUSTOMREQUEST, call->ask.method);
}

static bool set_options(s3_call_t *call)
{
    const char *const ca_bundle = call->http->ca_bundle;

    if (call->ask.has_token) {
#if HAS_SENDING_HOOK
        if (!SET(PREREQFUNCTION, send_only_once) || !SET(PREREQDATA, call)) {
#else
        if (!SET(FRESH_CONNECT, 1L) || !SET(FORBID_REUSE, 1L)) {
#endif
            return false;
        }
    } else if ((call->ask.length > PAYLOAD_BUFFER) &&
               !(SET(BUFFERSIZE, PAYLOAD_BUFFER) && SET(UPLOAD_BUFFERSIZE, PAYLOAD_BUFFER))) {
        return false;
    }
    /* A key may hold "..". Parallel parts want a connection each, which HTTP/2 would not give. */
    return SET(URL, call->address.url.data) && SET(PATH_AS_IS, 1L) &&
           SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(NOSIGNAL, 1L) &&
           SET(TCP_KEEPALIVE, 1L) && SET(USERAGENT, "objrdma/" PACKAGE_VERSION) &&
           SET(PRIVATE, call) && SET(ERRORBUFFER, call->curl_error) &&
           SET(HTTPHEADER, call->lines) && SET(HEADERFUNCTION, take_header) &&
           SET(HEADERDATA, call) && SET(WRITEFUNCTION, take_body) && SET(WRITEDATA, call) &&
           set_method(call) &&
           ((ca_bundle == NULL) || (SET(CAINFO, ca_bundle) && SET(CAPATH, (char *)NULL)));
}

bool s3_attempt_begin(s3_call_t *call)
{
    s3_reply_free(&call->reply);
    call->error = (s3_error_t){0};
    call->curl_error[0] = '\0';
    call->sent = 0;
    note_life(call);
    call->easy = curl_easy_init();
    if ((call->easy == NULL) || !make_lines(call) || !set_options(call) ||
        (curl_multi_add_handle(call->http->multi, call->easy) != CURLM_OK)) {
        objrdma_fail(&call->error.failure, OBJRDMA_OUTCOME(LOCAL_FAILED),
                     "cannot make an HTTP request; check the memory, and that libcurl has TLS");
    }
    return !objrdma_failed(&call->error.failure);
}

static void explain(s3_call_t *call, CURLcode code)
{
    const char *const server = call->http->endpoint.authority;
    const char *const cause =
        (call->curl_error[0] != '\0') ? call->curl_error : curl_easy_strerror(code);
    objrdma_failure_t *const failure = &call->error.failure;

    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        objrdma_fail(failure, OBJRDMA_OUTCOME(DENIED), "cannot trust %s: %s; check the CA bundle",
                     server, cause);
        return;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
        objrdma_fail(failure, OBJRDMA_OUTCOME(UNREACHABLE),
                     "cannot connect to %s: %s; check the endpoint's scheme, host and port", server,
                     cause);
        break;
    default:
        objrdma_fail(failure, OBJRDMA_OUTCOME(WIRE_FAILED), "lost the connection to %s: %s", server,
                     (call->sendings > 1) ? "it closed without an answer" : cause);
    }
    call->error.is_transient = true;
}

void s3_attempt_judge(s3_call_t *call, CURLcode code)
{
    const bool is_unwanted_body = (code == CURLE_WRITE_ERROR) && (call->reply.received > 0);

    if (call->refusal != NULL) {
        objrdma_fail(&call->error.failure, OBJRDMA_OUTCOME(BAD_MESSAGE), "%s answered, but %s",
                     call->http->endpoint.authority, call->refusal);
    } else if ((code == CURLE_OK) || is_unwanted_body || (call->reply.status >= 300)) {
        s3_reply_find_error(&call->reply, call->http->endpoint.authority, &call->error);
    } else {
        explain(call, code);
    }
}

void s3_attempt_stop(s3_call_t *call)
{
    if (call->easy != NULL) {
        curl_multi_remove_handle(call->http->multi, call->easy);
        curl_easy_cleanup(call->easy);
        call->easy = NULL;
    }
    curl_slist_free_all(call->lines);
    call->lines = NULL;
}
