/*
 * UCP makes endpoints only from a worker's packed address, and keys only from its own packed form.
 * So a throw-away worker supplies one of each, and the transport is told what they stand for.
 */
#ifndef UCP_OBJRDMA_TEMPLATE_H
#define UCP_OBJRDMA_TEMPLATE_H

#include "base/transport.h"

typedef struct {
    void *address;
    void *rkey;
    unsigned num_uses;
} objrdma_template_t;

ucs_status_t objrdma_template_make(const objrdma_ext_t *ext, objrdma_template_t *template);
void objrdma_template_free(objrdma_template_t *template);

#endif
