/* What the gateway's three routes share. */
#ifndef OBJRDMA_S3_HIPOBJ_ROUTES_H
#define OBJRDMA_S3_HIPOBJ_ROUTES_H

#include "s3/gateway/hipobj_table.h"

struct hipobj_server {
    gateway_t *gateway;
    hipobj_server_params_t limits;
    size_t chunk_size; /* of a get's writes */
    hipobj_table_t *table;
    objrdma_pairing_t *pairing;
    char why_no_pairing[OBJRDMA_MESSAGE_MAX];
};

/* Tells the client to use HTTP. Returns false. */
bool hipobj_decline(gateway_request_t *request, const char *why);

/* Takes a parser's status. Unless that is UCS_OK, it fails the request and returns false. */
bool hipobj_is_well_formed(gateway_request_t *request, ucs_status_t status);

/* Every route ends with this. It frees `fields`, which are those of a good reply. */
void hipobj_answer(gateway_request_t *request, s3_fields_t *fields);

#endif
