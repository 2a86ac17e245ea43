#include "client/location.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SCHEME    "ucx://"
#define S3_SCHEME "s3://"

bool location_is_url(const char *text)
{
    const size_t length = strcspn(text, ":/");

    return (length > 0) && text_starts_with(text + length, "://");
}

location_t location_make(const char *server, const char *bucket, const char *key)
{
    const bool is_s3 = server[0] == '\0';

    return (location_t){.url =
                            text_format("%s%s%s%s%s%s", is_s3 ? S3_SCHEME : SCHEME, server,
                                        is_s3 ? "" : "/", bucket, (key[0] != '\0') ? "/" : "", key),
                        .server = text_format("%s", server),
                        .bucket = text_format("%s", bucket),
                        .key = text_format("%s", key)};
}

/* Returns the text up to the next '/', and moves past that. */
static char *take_part(const char **text_p)
{
    const size_t length = strcspn(*text_p, "/");
    char *part = allocated(strndup(*text_p, length));

    *text_p += length + ((*text_p)[length] == '/');
    return part;
}

static bool has_scheme(const char *text, const char *scheme)
{
    return strncasecmp(text, scheme, strlen(scheme)) == 0;
}

/* `key` is the end of `text`, from its bucket on. */
static location_t parse_names(const struct argp_state *state, const char *text, const char *server,
                              const char *key)
{
    char *bucket = take_part(&key);

    if ((bucket[0] == '\0') && (key[0] != '\0')) {
        options_refuse(state, "the bucket in '%s' is empty", text);
    }

    const location_t location = location_make(server, bucket, key);
    free(bucket);
    return location;
}

location_t location_parse(const struct argp_state *state, const char *text)
{
    if (!has_scheme(text, SCHEME)) {
        options_refuse(state, "'%s' is not of the form " SCHEME "HOST:PORT/bucket/key", text);
    }

    const char *rest = text + strlen(SCHEME);
    char *host = take_part(&rest);
    char *server = server_address_parse(state, host);
    const location_t location = parse_names(state, text, server, rest);

    free(host);
    free(server);
    return location;
}

location_t location_parse_any(const struct argp_state *state, const char *text)
{
    if (has_scheme(text, S3_SCHEME)) {
        return parse_names(state, text, "", text + strlen(S3_SCHEME));
    }
    if (!has_scheme(text, SCHEME)) {
        options_refuse(state,
                       "'%s' is not of the form " SCHEME "HOST:PORT/bucket/key or " S3_SCHEME
                       "bucket/key",
                       text);
    }
    return location_parse(state, text);
}

bool location_is_folder(const location_t *location)
{
    return (location->key[0] == '\0') || (location->key[strlen(location->key) - 1] == '/');
}

location_t location_join(const location_t *folder, const char *name)
{
    char *key = text_format("%s%s%s", folder->key, location_is_folder(folder) ? "" : "/", name);
    const location_t location = location_make(folder->server, folder->bucket, key);

    free(key);
    return location;
}

void location_free(location_t *location)
{
    free(location->url);
    free(location->server);
    free(location->bucket);
    free(location->key);
    *location = (location_t){0};
}

ucp_objrdma_request_params_t location_params(const location_t *location)
{
    return (ucp_objrdma_request_params_t){
        .field_mask = ((location->bucket[0] != '\0') ? UCP_OBJRDMA_REQUEST_FIELD_BUCKET : 0) |
                      ((location->key[0] != '\0') ? UCP_OBJRDMA_REQUEST_FIELD_KEY : 0),
        .bucket = location->bucket,
        .key = location->key};
}

bool location_is_within(const location_t *location, const location_t *folder)
{
    return (strcmp(location->server, folder->server) == 0) &&
           (strcmp(location->bucket, folder->bucket) == 0) &&
           text_starts_with(location->key, folder->key);
}
