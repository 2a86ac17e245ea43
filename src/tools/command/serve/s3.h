/* Starts the S3 gateway from the command line. */
#ifndef OBJRDMA_COMMAND_SERVE_S3_H
#define OBJRDMA_COMMAND_SERVE_S3_H

#include "aws/credentials.h"
#include "s3/gateway/gateway.h"
#include "serve/arguments.h"
#include "store/store.h"

/* `companion` may be NULL. Reports before it fails. */
gateway_t *serve_s3_start(const serve_arguments_t *arguments, const credentials_t *credentials,
                          store_t *store, ucp_objrdma_server_h companion);

#endif
