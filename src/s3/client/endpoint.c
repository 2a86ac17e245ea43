#include "s3/client/endpoint.h"

#include "object/outcome.h"
#include "s3/common/uri.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#define LABEL_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"
#define LABEL_MAX     63

/* False if it does not fit. A part that is absent gives "". */
static bool copy_part(CURLU *url, CURLUPart part, char *to, size_t size)
{
    char *text = NULL;

    curl_url_get(url, part, &text, CURLU_NO_DEFAULT_PORT);

    const size_t length = snprintf(to, size, "%s", (text != NULL) ? text : "");

    curl_free(text);
    return length < size;
}

static bool has_part(CURLU *url, CURLUPart part)
{
    return !copy_part(url, part, (char[1]){0}, 1);
}

/* Returns what is wrong, or NULL. */
static const char *read_url(s3_endpoint_t *endpoint, CURLU *url, const char *text)
{
    char scheme[sizeof("https")], port[sizeof("65535")];

    if ((curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK) ||
        !copy_part(url, CURLUPART_SCHEME, scheme, sizeof(scheme)) ||
        ((strcmp(scheme, "http") != 0) && (strcmp(scheme, "https") != 0))) {
        return "write http://HOST[:PORT] or https://HOST[:PORT]";
    }
    if (has_part(url, CURLUPART_USER) || has_part(url, CURLUPART_PASSWORD) ||
        has_part(url, CURLUPART_QUERY) || has_part(url, CURLUPART_FRAGMENT) ||
        has_part(url, CURLUPART_ZONEID)) {
        return "it can have no user, query, fragment or IPv6 zone";
    }
    if (!copy_part(url, CURLUPART_HOST, endpoint->host, sizeof(endpoint->host)) ||
        !copy_part(url, CURLUPART_PORT, port, sizeof(port)) ||
        !copy_part(url, CURLUPART_PATH, endpoint->prefix, sizeof(endpoint->prefix))) {
        return "its host or its path is longer than 255 bytes";
    }
    for (size_t end = strlen(endpoint->prefix); (end > 0) && (endpoint->prefix[end - 1] == '/');) {
        endpoint->prefix[--end] = '\0';
    }
    endpoint->is_secure = strcmp(scheme, "https") == 0;
    stpcpy(stpcpy(stpcpy(endpoint->authority, endpoint->host), (port[0] != '\0') ? ":" : ""), port);
    return NULL;
}

static ucs_status_t refuse(const char *what, const char *text, const char *why)
{
    /* What stands before an '@' may be a secret. */
    objrdma_set_escaped_error("cannot use the %s '%.200s': %s", what,
                              (strchr(text, '@') != NULL) ? strrchr(text, '@') : text, why);
    return UCS_ERR_INVALID_PARAM;
}

ucs_status_t s3_endpoint_init(s3_endpoint_t *endpoint, const char *url, const char *region)
{
    const size_t length = strspn(
        region, (url == NULL) ? LABEL_LETTERS : LABEL_LETTERS "_.ABCDEFGHIJKLMNOPQRSTUVWXYZ");

    if ((length == 0) || (length > S3_SCOPE_WORD_MAX) || (region[length] != '\0')) {
        return refuse("region", region, "write one such as us-east-1");
    }
    *endpoint = (s3_endpoint_t){.is_aws = url == NULL, .is_secure = true};
    memcpy(endpoint->region, region, length);
    if (url == NULL) {
        snprintf(endpoint->host, sizeof(endpoint->host), "s3.%s.amazonaws.com%s", region,
                 (strncmp(region, "cn-", 3) == 0) ? ".cn" : "");
        stpcpy(endpoint->authority, endpoint->host);
        return UCS_OK;
    }

    CURLU *const parts = curl_url();
    const char *const why = (parts != NULL) ? read_url(endpoint, parts, url) : "out of memory";

    curl_url_cleanup(parts);
    return (why == NULL) ? UCS_OK : refuse("endpoint", url, why);
}

/* AWS's certificate covers one label, so a name with a dot goes in the path. */
static bool is_label(const char *bucket)
{
    const size_t length = strspn(bucket, LABEL_LETTERS);

    return (length > 0) && (length <= LABEL_MAX) && (bucket[length] == '\0') &&
           (bucket[0] != '-') && (bucket[length - 1] != '-');
}

bool s3_address_init(s3_address_t *address, const s3_endpoint_t *endpoint, const char *bucket,
                     const char *key, const s3_fields_t *query)
{
    *address = (s3_address_t){0};
    s3_text_printf(&address->path, "%s/", endpoint->prefix);
    if (endpoint->is_aws && is_label(bucket)) {
        s3_text_printf(&address->authority, "%s.", bucket);
    } else {
        s3_uri_encode(&address->path, bucket);
        s3_text_add(&address->path, ((bucket[0] != '\0') && (key[0] != '\0')) ? "/" : "");
    }
    s3_text_add(&address->authority, endpoint->authority);
    s3_uri_encode_path(&address->path, key);
    s3_text_printf(&address->url, "%s://%s%s%s", endpoint->is_secure ? "https" : "http",
                   s3_text_string(&address->authority), s3_text_string(&address->path),
                   (query->count > 0) ? "?" : "");
    s3_query_format(&address->url, query, NULL);
    return !address->authority.failed && !address->path.failed && !address->url.failed;
}

void s3_address_free(s3_address_t *address)
{
    s3_text_free(&address->authority);
    s3_text_free(&address->path);
    s3_text_free(&address->url);
}
