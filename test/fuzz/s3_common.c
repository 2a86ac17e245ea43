/* The parsers that both ends of S3 share. Each gets the same bytes. */
#include "s3_rule.h"

#include "s3/common/claim.h"
#include "s3/common/date.h"
#include "s3/common/uri.h"
#include "s3/common/xml.h"

#include <string.h>

static void check_query(const char *text)
{
    s3_fields_t first = {0}, second = {0};
    s3_text_t canonical = {0}, again = {0};
    s3_claim_t claim;

    if (s3_query_parse(text, &first)) {
        s3_query_format(&canonical, &first, NULL);
        RULE(s3_query_parse(s3_text_string(&canonical), &second));
        s3_query_format(&again, &second, NULL);
        RULE(strcmp(s3_text_string(&canonical), s3_text_string(&again)) == 0);
        RULE((s3_claim_from_query(&first, &claim) != NULL) || (strlen(claim.signature.text) == 64));
    }
    s3_text_free(&canonical);
    s3_text_free(&again);
    s3_fields_free(&first);
    s3_fields_free(&second);
}

static void check_path(const char *text)
{
    s3_text_t path = {0};

    s3_uri_encode_path(&path, text);
    RULE(s3_uri_decode_path(path.data) && (strcmp(path.data, text) == 0));
    s3_text_free(&path);
}

static void check_xml(const uint8_t *data, size_t size, const char *text)
{
    s3_text_t document = {0};
    const char *why = NULL;
    s3_xml_t *root = s3_xml_parse(data, size, &why);

    RULE((root != NULL) || (why != NULL));
    s3_xml_free(root);

    s3_xml_add(&document, "Key", text);
    root = s3_xml_parse(document.data, document.length, &why);
    RULE((root != NULL) == s3_xml_can_hold(text));
    RULE((root == NULL) || (strcmp(s3_text_string(&root->text), text) == 0));
    s3_xml_free(root);
    s3_text_free(&document);
}

static void check_values(const char *text)
{
    s3_digest_t digest;
    int64_t time, again;
    uint64_t number;

    RULE(!s3_date_parse(text, &time) ||
         (s3_date_parse(s3_date_iso(time).text, &again) && (time - again < 1000000)));
    RULE(!s3_decimal_parse(text, &number) || (number == strtoull(text, NULL, 10)));
    for (s3_algorithm_t kind = S3_CHECKSUM_CRC32; kind < S3_CHECKSUM_LAST; ++kind) {
        RULE(!s3_digest_parse_base64(kind, text, &digest) ||
             (strcmp(s3_digest_base64(&digest).text, text) == 0));
        RULE(!s3_digest_parse_hex(kind, text, &digest) ||
             (strcasecmp(s3_digest_hex(&digest).text, text) == 0));
    }
}

static void check_authorization(const char *text)
{
    s3_fields_t headers = {0};
    s3_text_t canonical = {0};
    s3_claim_t claim;

    if (s3_claim_from_header(text, &claim) == NULL) {
        s3_fields_add(&headers, "Host", text);
        s3_sigv4_canonical(&canonical, &(s3_sigv4_request_t){"GET", "/", NULL, &headers,
                                                             claim.signed_headers, ""});
        RULE(s3_signature_matches(&claim.signature, claim.signature.text));
        RULE(!s3_claim_covers(&claim, "host") || (strstr(canonical.data, "Signature=") != NULL));
    }
    s3_text_free(&canonical);
    s3_fields_free(&headers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const text = strndup((const char *)data, size);

    RULE(text != NULL);
    check_query(text);
    check_path(text);
    check_xml(data, size, text);
    check_values(text);
    check_authorization(text);
    free(text);
    return 0;
}
