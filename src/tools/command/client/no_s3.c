#include "client/s3.h"

const struct argp s3_parser = {0};

ucp_objrdma_client_h s3_open(void)
{
    report("this objrdma was built without S3; configure it with --enable-s3");
    return NULL;
}

void s3_describe(ucp_objrdma_request_h request, json_t *line)
{
    (void)request, (void)line;
}
