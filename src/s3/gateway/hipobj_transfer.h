/* A session's RDMA phase. Its calls sleep, and fail with the protocol's answer for the outcome. */
#ifndef OBJRDMA_S3_HIPOBJ_TRANSFER_H
#define OBJRDMA_S3_HIPOBJ_TRANSFER_H

#include "s3/gateway/hipobj_session.h"

/* The storage fills one while the other is on the wire. */
#define HIPOBJ_GET_CHUNKS 2

#define HIPOBJ_CANCELED GATEWAY_KIND(409, "SessionCanceled")

typedef struct {
    hipobj_session_t *session;
    int client_fd;
    double write_seconds;
    gateway_error_t *error;

    uint64_t crc; /* CRC64NVME, of the bytes so far */
    bool is_busy; /* the client's side took nothing, and the session may be tried again */
} hipobj_transfer_t;

/* Pairs with the queue pair that READY names, unless that has been done. */
bool hipobj_transfer_pair(hipobj_transfer_t *transfer, uint32_t qp_number);

/* False once the client has cancelled or left. It does not sleep. */
bool hipobj_transfer_is_wanted(hipobj_transfer_t *transfer);

/* After true, the staging has the put's verified bytes, and the client cannot change them. */
bool hipobj_transfer_receive(hipobj_transfer_t *transfer);

bool hipobj_transfer_send(hipobj_transfer_t *transfer, const hipobj_buffer_t *buffer,
                          size_t chunk_size);

#endif
