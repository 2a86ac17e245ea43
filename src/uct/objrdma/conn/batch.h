/*
 * Requests that share a doorbell, and small messages that share a send: a run of pending requests
 * always, and with UCX_OBJRDMA_BATCH all that follow a connection's first since the last progress.
 */
#ifndef OBJRDMA_BATCH_H
#define OBJRDMA_BATCH_H

#include "conn/conn.h"

/* A longer message costs more to copy twice than to send alone. */
#define OBJRDMA_MAX_BUNDLED 512

/* Holds the connection's requests until the batch ends. */
void objrdma_conn_start_batch(objrdma_conn_t *conn);

/* Posts all that is held. A connection's next request leaves at once again. */
void objrdma_iface_end_batch_slowly(objrdma_iface_t *iface);

/* For a connection that ends: what it holds fails, and it holds nothing more. */
void objrdma_conn_leave_batch(objrdma_conn_t *conn);

void objrdma_conn_reset_posting(objrdma_conn_t *conn);
void objrdma_conn_post_batched(objrdma_conn_t *conn, const objrdma_request_t *request);

/* Takes a reserved request, and a credit and a send buffer that the caller has found. */
void objrdma_conn_open_bundle(objrdma_conn_t *conn, unsigned flags);
void objrdma_conn_close_bundle(objrdma_conn_t *conn);

/* After the first message of a bundle. */
void objrdma_conn_ring_if_due(objrdma_conn_t *conn);

static inline void objrdma_iface_end_batch(objrdma_iface_t *iface)
{
    if (ucs_unlikely(iface->under_way & OBJRDMA_IN_BATCH)) {
        objrdma_iface_end_batch_slowly(iface);
    }
}

static inline bool objrdma_conn_bundles(const objrdma_conn_t *conn, size_t length)
{
    return conn != NULL && conn->posting == OBJRDMA_POST_LATER &&
           length <= conn->iface->limits.bundled;
}

static inline bool objrdma_conn_bundle_has_room(const objrdma_conn_t *conn, size_t length)
{
    return objrdma_record_size(length) <= conn->bundle_room;
}

/* Returns where the payload goes. */
static inline char *objrdma_conn_add_to_bundle(objrdma_conn_t *conn, uint8_t id, size_t length)
{
    const size_t size = objrdma_record_size(length);
    objrdma_frame_t *record = conn->bundle_end;

    conn->bundle_end += size / sizeof(*record);
    conn->bundle_room -= size;
    ++conn->num_bundled;
    conn->bundle_end[-1] = 0; /* the padding must not show what the buffer held before */
    *record = objrdma_frame(id, length, 0);
    return (char *)(record + 1);
}

#endif
