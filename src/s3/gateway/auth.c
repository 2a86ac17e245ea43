/* Checks a request's SigV4 signature, in its Authorization header or in a presigned query. */
#include "s3/gateway/exchange.h"

#include "s3/common/claim.h"
#include "s3/common/date.h"
#include "s3/common/words.h"

#include <stdlib.h>

#define SKEW_SECONDS    900
#define LONGEST_SECONDS (7 * 24 * 3600)

typedef struct {
    s3_claim_t claim;
    bool is_presigned;
    gateway_kind_t malformed;
    int64_t time;
} credential_t;

/* Each repetition would copy the header's value into the text that is hashed. */
static bool repeats_a_header(const s3_claim_t *claim)
{
    for (const char *name = claim->signed_headers, *end; (end = strchr(name, ';')) != NULL;
         name = end + 1) {
        const size_t length = end - name;

        for (const char *gap = end; gap != NULL; gap = strchr(gap + 1, ';')) {
            if ((strcspn(gap + 1, ";") == length) && (strncasecmp(gap + 1, name, length) == 0)) {
                return true;
            }
        }
    }
    return false;
}

static bool read_claim(gateway_request_t *request, credential_t *credential)
{
    const char *header = gateway_header(request, "authorization");
    const s3_fields_t *query = &request->target.query;

    credential->is_presigned = header == NULL;
    credential->malformed =
        GATEWAY_KIND(400, (header != NULL) ? "AuthorizationHeaderMalformed"
                                           : "AuthorizationQueryParametersError");
    if ((header == NULL) && (s3_fields_parameter(query, "X-Amz-Signature") == NULL) &&
        (s3_fields_parameter(query, "Signature") == NULL)) {
        return gateway_fail(&request->error, GATEWAY_ACCESS_DENIED, "the request is not signed");
    }

    const char *why = (header != NULL) ? s3_claim_from_header(header, &credential->claim)
                                       : s3_claim_from_query(query, &credential->claim);
    if ((why == NULL) && repeats_a_header(&credential->claim)) {
        why = "SignedHeaders has a name twice";
    }
    return (why == NULL) || gateway_fail(&request->error, credential->malformed,
                                         "the signature cannot be read: %s", why);
}

static bool check_scope(gateway_request_t *request, const credential_t *credential)
{
    const s3_claim_t *claim = &credential->claim;
    const bool is_hipobj = request->route->flags & GATEWAY_ROUTE_HIPOBJ;

    if (strcmp(claim->access_key, request->gateway->params.access_key) != 0) {
        return gateway_fail(&request->error, GATEWAY_KIND(403, "InvalidAccessKeyId"),
                            "the gateway does not know this access key");
    }
    return s3_is_among(claim->service, is_hipobj ? "s3 hipobj" : "s3") ||
           gateway_fail(&request->error, credential->malformed,
                        "the signature is for the service '%s', not 's3'", claim->service);
}

static bool check_expiry(gateway_request_t *request, const credential_t *credential, int64_t age)
{
    uint64_t seconds;

    if (!s3_decimal_parse(gateway_parameter(&request->target, "X-Amz-Expires"), &seconds) ||
        (seconds > LONGEST_SECONDS)) {
        return gateway_fail(&request->error, credential->malformed,
                            "X-Amz-Expires must be a number of seconds, up to a week");
    }
    return (age <= (int64_t)seconds) ||
           gateway_fail(&request->error, GATEWAY_ACCESS_DENIED, "the presigned URL has expired");
}

static bool check_time(gateway_request_t *request, credential_t *credential)
{
    const char *text = credential->is_presigned ? gateway_parameter(&request->target, "X-Amz-Date")
                                                : gateway_header(request, "x-amz-date");
    const int64_t now = s3_date_now();

    if (!s3_date_parse((text != NULL) ? text : gateway_header(request, "date"),
                       &credential->time)) {
        return gateway_fail(&request->error, GATEWAY_ACCESS_DENIED,
                            "the request has no x-amz-date or Date that can be read");
    }
    if (!s3_has_prefix(s3_date_amz(credential->time).text, credential->claim.day)) {
        return gateway_fail(&request->error, credential->malformed,
                            "the Credential's day is not that of the request's date");
    }

    const int64_t age = now / S3_NANOSECONDS - credential->time / S3_NANOSECONDS;
    if ((age < -SKEW_SECONDS) || (!credential->is_presigned && (age > SKEW_SECONDS))) {
        return gateway_fail(&request->error, GATEWAY_KIND(403, "RequestTimeTooSkewed"),
                            "the request's time is %s, over 15 minutes from the gateway's %s",
                            s3_date_amz(credential->time).text, s3_date_amz(now).text);
    }
    return !credential->is_presigned || check_expiry(request, credential, age);
}

/* Else whoever holds a signed request could add a token to it, or a copy's source. */
static bool check_coverage(gateway_request_t *request, const s3_claim_t *claim)
{
    const char *missing = s3_claim_covers(claim, "host") ? NULL : "host";

    for (size_t i = 0; (missing == NULL) && (i < request->headers.count); ++i) {
        const char *name = request->headers.items[i].name;

        /* The payload's hash is always a part of what is signed. */
        if (s3_has_prefix(name, "x-amz-") && !s3_is_word(name, "x-amz-content-sha256") &&
            !s3_claim_covers(claim, name)) {
            missing = name;
        }
    }
    return (missing == NULL) || gateway_fail(&request->error, GATEWAY_ACCESS_DENIED,
                                             "the header '%.100s' is not signed", missing);
}

static const char *payload_hash(gateway_request_t *request, const credential_t *credential)
{
    const char *hash = gateway_header(request, "x-amz-content-sha256");

    if (credential->is_presigned) {
        return S3_UNSIGNED_PAYLOAD;
    }
    if ((hash == NULL) && request->body.is_there) {
        gateway_set_error(&request->error, GATEWAY_INVALID_REQUEST,
                          "a signed request with a body needs x-amz-content-sha256");
        return NULL;
    }
    return (hash != NULL) ? hash : S3_EMPTY_SHA256;
}

static bool check_signature(gateway_request_t *request, const credential_t *credential)
{
    const s3_claim_t *claim = &credential->claim;
    char *path = strndup(request->uri, strcspn(request->uri, "?"));
    const s3_sigv4_request_t signed_part = {.method = request->method,
                                            .path = path,
                                            .query = &request->target.query,
                                            .headers = &request->headers,
                                            .signed_headers = claim->signed_headers,
                                            .payload_hash = payload_hash(request, credential)};

    if ((path == NULL) || !s3_signer_init(&request->signer, request->gateway->params.secret_key,
                                          credential->time, claim->region, claim->service)) {
        (void)gateway_fail_for_memory(&request->error);
    }
    request->signature = claim->signature;
    request->is_signed = !gateway_failed(&request->error) &&
                         s3_sigv4_verify(&request->signer, &signed_part, claim->signature.text);
    free(path);
    return request->is_signed || gateway_fail(&request->error, GATEWAY_WRONG_SIGNATURE,
                                              "the signature does not match; check the secret key");
}

bool gateway_authenticate(gateway_request_t *request)
{
    credential_t credential;

    return (request->gateway->params.access_key == NULL) ||
           (request->route->flags & GATEWAY_ROUTE_PUBLIC) ||
           (read_claim(request, &credential) && check_scope(request, &credential) &&
            check_time(request, &credential) && check_coverage(request, &credential.claim) &&
            check_signature(request, &credential));
}
