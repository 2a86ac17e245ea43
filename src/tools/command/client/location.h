/* Where an object is: ucx://HOST:PORT/bucket/key, or s3://bucket/key. */
#ifndef OBJRDMA_COMMAND_LOCATION_H
#define OBJRDMA_COMMAND_LOCATION_H

#include "base/address.h"

/* Nothing is percent-decoded: as with AWS's tools, all that follows the bucket is the key. */
typedef struct {
    char *url;    /* as it is shown */
    char *server; /* "HOST:PORT", or "" for S3 */
    char *bucket; /* these two may be "" */
    char *key;
} location_t;

/* Whether it starts like a URL of any scheme. */
bool location_is_url(const char *text);

/* Each ends the program if the text is no such URL. The first takes only ucx://. */
location_t location_parse(const struct argp_state *state, const char *text);
location_t location_parse_any(const struct argp_state *state, const char *text);

static inline bool location_is_s3(const location_t *location)
{
    return location->server[0] == '\0';
}

/* The same bucket, with `name` inside the key's folder. "" gives that folder, with its '/'. */
location_t location_join(const location_t *folder, const char *name);

location_t location_make(const char *server, const char *bucket, const char *key);

void location_free(location_t *location);

/* Whether the key is empty or ends with '/'. */
bool location_is_folder(const location_t *location);
bool location_is_within(const location_t *location, const location_t *folder);

/* Parameters with the bucket and the key set. */
ucp_objrdma_request_params_t location_params(const location_t *location);

#endif
