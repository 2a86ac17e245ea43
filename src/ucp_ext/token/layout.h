/* The dialects whose fields are hex numbers between colons, as tables. */
#ifndef UCP_OBJRDMA_TOKEN_LAYOUT_H
#define UCP_OBJRDMA_TOKEN_LAYOUT_H

#include "api/token.h"

#define OBJRDMA_TOKEN_VERSION "v1"

typedef enum {
    OBJRDMA_FIELD_ADDRESS,
    OBJRDMA_FIELD_LENGTH,
    OBJRDMA_FIELD_VERSION, /* the tag, which is no number */
    OBJRDMA_FIELD_RKEY,
    OBJRDMA_FIELD_ACCESS,
    OBJRDMA_FIELD_FABRIC,
    OBJRDMA_FIELD_HOST, /* 16 bytes in order */
    OBJRDMA_FIELD_PORT,
    OBJRDMA_FIELD_SECRET,
    OBJRDMA_FIELD_QP_NUMBER,
    OBJRDMA_FIELD_LID,
    OBJRDMA_FIELD_HAS_GID,
    OBJRDMA_FIELD_COUNT
} objrdma_field_id_t;

typedef struct {
    const char *name;
    objrdma_field_id_t id;
    unsigned digits;
    uint64_t least;
    uint64_t most;
} objrdma_field_t;

typedef struct {
    ucp_objrdma_dialect_t dialect;
    const objrdma_field_t *fields;
    unsigned count;
} objrdma_layout_t;

extern const objrdma_layout_t objrdma_layout_ours;
extern const objrdma_layout_t objrdma_layout_cuobject;
extern const objrdma_layout_t objrdma_layout_hipobject_v3;

#endif
