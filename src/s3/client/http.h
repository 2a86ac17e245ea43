/* Signed HTTP calls to one endpoint, on libcurl's multi interface. They retry by themselves. */
#ifndef OBJRDMA_S3_HTTP_H
#define OBJRDMA_S3_HTTP_H

#include "object/client/front.h"
#include "s3/client/endpoint.h"
#include "s3/client/reply.h"

#include <curl/curl.h>

/* The attempts at anything but a busy server. */
#define S3_ATTEMPTS 3

typedef struct {
    ucp_objrdma_client_h client; /* for its credentials, clock and limits */
    s3_endpoint_t endpoint;
    char *session_token; /* these two may be NULL */
    char *ca_bundle;
    CURLM *multi;
    ucs_list_link_t calls; /* that have not ended */
} s3_http_t;

typedef struct {
    const char *method;
    const char *bucket;
    const char *key;
    s3_fields_t query;
    s3_fields_t headers;
    s3_text_t document; /* a body of XML */
    char *payload;      /* the body of a PUT, or the room for that of a GET. May be NULL */
    uint64_t length; /* of a payload. A longer body ends the call, which does not fail for that */
    bool has_token;  /* it is sent at most once, since its window may then be in use */
} s3_ask_t;

typedef struct s3_call {
    bool has_ended;
    s3_reply_t reply;
    s3_error_t error;
    unsigned retries;

    s3_http_t *http;
    ucs_list_link_t link;
    s3_ask_t ask;
    s3_address_t address;
    CURL *easy; /* NULL while it waits to retry */
    struct curl_slist *lines;
    char curl_error[CURL_ERROR_SIZE];
    const char *refusal; /* why we broke it off */
    uint64_t sent;
    unsigned sendings;
    unsigned failures; /* the retries that were not for a busy server */
    double due;        /* of the retry, or of the next sign of life */
    bool is_abandoned;
    void (*epilogue)(struct s3_call *call);
    char names[]; /* of `ask`, since an abandoned call outlives its request */
} s3_call_t;

/* http.c. Takes a zeroed one with its client and endpoint set. Clean it up even on failure. */
ucs_status_t s3_http_init(s3_http_t *http);

/* First gives the abandoned calls a moment to end. */
void s3_http_cleanup(s3_http_t *http);

unsigned s3_http_progress(s3_http_t *http);
void s3_http_sleep(s3_http_t *http, struct curl_waitfd *others, size_t count, double seconds);

/* Takes over the lists and the document. Returns NULL after noting a lack of memory. */
s3_call_t *s3_call_start(s3_http_t *http, s3_ask_t *ask, objrdma_failure_t *failure);

/* Stops and frees the call, if there is one. It touches its payload no more. */
void s3_call_drop(s3_call_t **call_p);

/* Lets a call with no payload run to its end, then runs `epilogue` if given, and frees it. */
void s3_call_abandon(s3_call_t **call_p, void (*epilogue)(s3_call_t *call));

/* attempt.c: one libcurl transfer. A failure is noted in the call. */
bool s3_attempt_begin(s3_call_t *call);
void s3_attempt_judge(s3_call_t *call, CURLcode code);
void s3_attempt_stop(s3_call_t *call);

#endif
