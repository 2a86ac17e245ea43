/* What the gateway holds for one transfer, from PREPARE to READY's reply. */
#ifndef OBJRDMA_S3_HIPOBJ_SESSION_H
#define OBJRDMA_S3_HIPOBJ_SESSION_H

#include "pair/pair.h"
#include "s3/common/hipobj_wire.h"
#include "s3/gateway/payload.h"
#include "uct/objrdma/base/list.h"

/* In all but the second, one thread owns the session. */
typedef enum {
    HIPOBJ_SESSION_OPENING,
    HIPOBJ_SESSION_PREPARED,
    HIPOBJ_SESSION_TRANSFERRING,
    HIPOBJ_SESSION_COMPLETING, /* a put is being stored, and it is too late to cancel */
    HIPOBJ_SESSION_CANCELED    /* its owner has been told */
} hipobj_session_state_t;

typedef struct {
    /* The table's. */
    ucs_list_link_t node;
    hipobj_session_id_t id;
    char *identity;
    uint32_t cookie;
    hipobj_session_state_t state;
    double expires_at;
    int cancel_fd; /* turns readable on CANCEL */
    char *staging;
    size_t staging_size;

    /* The owner's. The table closes them. */
    hipobj_prepare_t prepare; /* less its target */
    gateway_target_t target;
    gateway_reader_t *reader; /* one of these two */
    gateway_writer_t *writer;
    objrdma_pair_t pair;
    bool is_paired; /* with `prepare.end`, and unused since */
} hipobj_session_t;

#endif
