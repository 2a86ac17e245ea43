/* All that cp, ls and rm know of S3. A build without it has no_s3.c in place of s3.c. */
#ifndef OBJRDMA_COMMAND_S3_H
#define OBJRDMA_COMMAND_S3_H

#include "base/options.h"

#include <jansson.h>

extern const struct argp s3_parser;

/* Reports before it returns NULL. */
ucp_objrdma_client_h s3_open(void);

/* Adds to a copy's line of JSON what S3 says of the request, which may be NULL or ucx://'s. */
void s3_describe(ucp_objrdma_request_h request, json_t *line);

#endif
