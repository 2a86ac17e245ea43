#include "s3/common/sigv4.h"

#include "s3/common/date.h"
#include "s3/common/uri.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DAY_LENGTH 8 /* 20130524 */
#define HASH_SIZE  32
#define BLANKS     " \t"

static bool hmac(const void *key, size_t key_size, const char *text, size_t length, uint8_t *mac)
{
    uint8_t result[HASH_SIZE]; /* `mac` may be the key */

    if (HMAC(EVP_sha256(), key, (int)key_size, (const uint8_t *)text, length, result, NULL) ==
        NULL) {
        return false;
    }
    memcpy(mac, result, sizeof(result));
    return true;
}

bool s3_signer_init(s3_signer_t *signer, const char *secret_key, int64_t time, const char *region,
                    const char *service)
{
    const char *const words[] = {region, service, "aws4_request"};
    s3_text_t seed = {0};

    if ((strlen(region) > S3_SCOPE_WORD_MAX) || (strlen(service) > S3_SCOPE_WORD_MAX)) {
        return false;
    }
    const s3_date_t date = s3_date_amz(time);

    memcpy(signer->time, date.text, sizeof(signer->time));
    snprintf(signer->scope, sizeof(signer->scope), "%.8s/%s/%s/aws4_request", date.text, region,
             service);
    s3_text_add(&seed, "AWS4");
    s3_text_add(&seed, secret_key);

    bool good = !seed.failed && hmac(seed.data, seed.length, date.text, DAY_LENGTH, signer->key);

    for (size_t i = 0; good && (i < sizeof(words) / sizeof(words[0])); ++i) {
        good = hmac(signer->key, HASH_SIZE, words[i], strlen(words[i]), signer->key);
    }
    OPENSSL_cleanse(seed.data, seed.length);
    s3_text_free(&seed);
    return good;
}

/* Without blanks at its ends, and with one space for each run of them. */
static void add_header_value(s3_text_t *text, const char *value)
{
    value += strspn(value, BLANKS);
    while (*value != '\0') {
        const size_t word = strcspn(value, BLANKS);

        s3_text_append(text, value, word);
        value += word + strspn(value + word, BLANKS);
        s3_text_add(text, (*value != '\0') ? " " : "");
    }
}

static void add_header(s3_text_t *text, const s3_fields_t *headers, const char *name, size_t length)
{
    const char *separator = "";

    s3_text_append(text, name, length);
    s3_text_add(text, ":");
    for (size_t i = 0; i < headers->count; ++i) {
        const s3_field_t *const header = &headers->items[i];

        if ((strncasecmp(header->name, name, length) == 0) && (header->name[length] == '\0')) {
            s3_text_add(text, separator);
            add_header_value(text, header->value);
            separator = ",";
        }
    }
    s3_text_add(text, "\n");
}

void s3_sigv4_canonical(s3_text_t *text, const s3_sigv4_request_t *request)
{
    s3_text_printf(text, "%s\n%s\n", request->method,
                   (request->path[0] != '\0') ? request->path : "/");
    if (request->query != NULL) {
        s3_query_format(text, request->query, "X-Amz-Signature");
    }
    s3_text_add(text, "\n");
    for (const char *name = request->signed_headers; *name != '\0';) {
        const size_t length = strcspn(name, ";");

        add_header(text, request->headers, name, length);
        name += length + (name[length] == ';');
    }
    s3_text_printf(text, "\n%s\n%s", request->signed_headers, request->payload_hash);
    text->failed |= request->headers->failed;
}

/* The three kinds of signature differ in a suffix, and in the lines before the hash. */
static bool sign_hash(const s3_signer_t *signer, const char *kind, const char *previous,
                      const char *between, const s3_digest_t *sha256, s3_signature_t *signature)
{
    uint8_t mac[HASH_SIZE];
    char text[512];
    const int length =
        snprintf(text, sizeof(text), S3_SIGV4_ALGORITHM "%s\n%s\n%s\n%s%s%s", kind, signer->time,
                 signer->scope, previous, between, s3_digest_hex(sha256).text);

    if (!hmac(signer->key, sizeof(signer->key), text, length, mac)) {
        return false;
    }
    s3_hex_encode(mac, sizeof(mac), signature->text);
    return true;
}

static bool sign(const s3_signer_t *signer, const s3_sigv4_request_t *request,
                 s3_signature_t *signature)
{
    s3_text_t canonical = {0};
    s3_digest_t hash;

    s3_sigv4_canonical(&canonical, request);

    const bool good =
        !canonical.failed &&
        s3_digest_compute(S3_CHECKSUM_SHA256, canonical.data, canonical.length, &hash) &&
        sign_hash(signer, "", "", "", &hash, signature);

    s3_text_free(&canonical);
    return good;
}

bool s3_sigv4_sign_chunk(const s3_signer_t *signer, const s3_digest_t *sha256,
                         s3_signature_t *chain)
{
    return sign_hash(signer, "-PAYLOAD", chain->text, "\n" S3_EMPTY_SHA256 "\n", sha256, chain);
}

bool s3_sigv4_sign_trailer(const s3_signer_t *signer, const s3_digest_t *sha256,
                           s3_signature_t *chain)
{
    return sign_hash(signer, "-TRAILER", chain->text, "\n", sha256, chain);
}

bool s3_signature_matches(const s3_signature_t *signature, const char *text)
{
    s3_digest_t ours, theirs;

    return s3_digest_parse_hex(S3_CHECKSUM_SHA256, signature->text, &ours) &&
           s3_digest_parse_hex(S3_CHECKSUM_SHA256, text, &theirs) &&
           (CRYPTO_memcmp(ours.bytes, theirs.bytes, HASH_SIZE) == 0);
}

static bool is_signed_as(const s3_signer_t *signer, const s3_sigv4_request_t *request,
                         const char *signature)
{
    s3_signature_t expected;

    return sign(signer, request, &expected) && s3_signature_matches(&expected, signature);
}

bool s3_sigv4_verify(const s3_signer_t *signer, const s3_sigv4_request_t *request,
                     const char *signature)
{
    if (is_signed_as(signer, request, signature)) {
        return true;
    }

    /* Proxies and HTTP libraries change which characters are escaped, after the signing. */
    char *const decoded = strdup(request->path);
    s3_sigv4_request_t recoded = *request;
    s3_text_t path = {0};
    bool good = (decoded != NULL) && s3_uri_decode_path(decoded);

    if (good) {
        s3_uri_encode_path(&path, decoded);
        recoded.path = s3_text_string(&path);
        good = !path.failed && is_signed_as(signer, &recoded, signature);
    }
    s3_text_free(&path);
    free(decoded);
    return good;
}

/* Adds the distinct names, sorted and in lower case. There are few, so it searches for each. */
static void add_names(s3_text_t *text, const s3_fields_t *headers)
{
    for (const char *last = "", *next;; last = next) {
        next = NULL;
        for (size_t i = 0; i < headers->count; ++i) {
            const char *const name = headers->items[i].name;

            if ((strcasecmp(name, last) > 0) && ((next == NULL) || (strcasecmp(name, next) < 0))) {
                next = name;
            }
        }
        if (next == NULL) {
            return;
        }
        s3_text_add(text, (last[0] != '\0') ? ";" : "");
        for (const char *letter = next; *letter != '\0'; ++letter) {
            const bool is_capital = (*letter >= 'A') && (*letter <= 'Z');

            s3_text_append(text, &(char){(char)(*letter | (is_capital ? 0x20 : 0))}, 1);
        }
    }
}

bool s3_sigv4_authorize(const s3_signer_t *signer, const char *access_key,
                        const s3_sigv4_request_t *request, s3_fields_t *headers)
{
    s3_sigv4_request_t whole = *request;
    s3_signature_t signature;
    s3_text_t names = {0};

    s3_fields_add(headers, "x-amz-date", signer->time);
    s3_fields_add(headers, "x-amz-content-sha256", request->payload_hash);
    add_names(&names, headers);
    whole.headers = headers;
    whole.signed_headers = s3_text_string(&names);

    const bool good = !names.failed && sign(signer, &whole, &signature);

    if (good) {
        s3_fields_printf(headers, "Authorization",
                         S3_SIGV4_ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                         access_key, signer->scope, whole.signed_headers, signature.text);
    }
    s3_text_free(&names);
    return good && !headers->failed;
}
