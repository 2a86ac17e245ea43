#include "conn/post.h"

/* From here on, the wire gains more from an early start than the processor from a doorbell. */
#define MAX_HELD_BYTES 8192

static void set_posting(objrdma_conn_t *conn, objrdma_posting_t posting)
{
    conn->posting = posting;
    conn->quick_length = posting == OBJRDMA_POST_NOW ? conn->iface->limits.always_inline : 0;
}

void objrdma_conn_reset_posting(objrdma_conn_t *conn)
{
    set_posting(conn, conn->iface->queues.settings.batches ? OBJRDMA_POST_FIRST : OBJRDMA_POST_NOW);
}

void objrdma_conn_start_batch(objrdma_conn_t *conn)
{
    set_posting(conn, OBJRDMA_POST_LATER);
    objrdma_enlist(&conn->iface->batching, &conn->batching_node);
    conn->iface->under_way |= OBJRDMA_IN_BATCH;
}

void objrdma_conn_leave_batch(objrdma_conn_t *conn)
{
    objrdma_conn_close_bundle(conn);
    if (conn->txq != NULL) {
        objrdma_txq_drop_held(conn->txq);
    }
    objrdma_delist(&conn->batching_node);
    set_posting(conn, OBJRDMA_POST_NOW);
}

static void ring_all(objrdma_iface_t *iface)
{
    objrdma_conn_t *conn;
    objrdma_conn_t *next;

    ucs_list_for_each_safe(conn, next, &iface->batching, batching_node) {
        if (conn->txq != NULL && conn->txq->held != NULL) {
            objrdma_conn_close_bundle(conn);

            const int error = objrdma_txq_post_held(conn->txq);
            if (error != 0) {
                objrdma_conn_post_failed(conn, error);
            }
        }
    }
    objrdma_stage_clear(&iface->stage);
}

void objrdma_iface_end_batch_slowly(objrdma_iface_t *iface)
{
    ring_all(iface);
    while (!objrdma_list_is_empty(&iface->batching)) {
        objrdma_conn_reset_posting(
            objrdma_list_pop(&iface->batching, objrdma_conn_t, batching_node));
    }
    iface->under_way &= ~OBJRDMA_IN_BATCH;
}

void objrdma_conn_ring_if_due(objrdma_conn_t *conn)
{
    objrdma_iface_t *iface = conn->iface;

    if (objrdma_stage_is_full(&iface->stage) ||
        (iface->stage.payload_length >= MAX_HELD_BYTES && !conn->is_dispatching)) {
        ring_all(iface);
    }
}

static objrdma_held_t *hold(objrdma_conn_t *conn, const objrdma_request_t *request)
{
    objrdma_held_t *held = objrdma_stage_add(&conn->iface->stage, request);

    objrdma_conn_close_bundle(conn);
    objrdma_txq_hold(conn->txq, held);
    objrdma_conn_note_posted(conn, request);
    objrdma_iface_wake(conn->iface);
    return held;
}

void objrdma_conn_post_batched(objrdma_conn_t *conn, const objrdma_request_t *request)
{
    if (conn->posting == OBJRDMA_POST_FIRST) {
        objrdma_conn_start_batch(conn);
        objrdma_conn_post_now(conn, request);
    } else {
        hold(conn, request);
        objrdma_conn_ring_if_due(conn);
    }
}

void objrdma_conn_open_bundle(objrdma_conn_t *conn, unsigned flags)
{
    objrdma_iface_t *iface = conn->iface;
    objrdma_op_t *op = objrdma_op_get(&iface->buffers, OBJRDMA_OP_BUFFER, NULL, NULL);
    objrdma_frame_t *frame = (objrdma_frame_t *)op->buffer.data;
    struct ibv_sge entry = {(uintptr_t)frame, 0, op->buffer.lkey};

    *frame = objrdma_conn_spend_credit(conn, OBJRDMA_FRAME_BUNDLE);
    flags |= objrdma_conn_keep_buffer(conn, op);
    conn->bundle =
        hold(conn, &(objrdma_request_t){
                       .opcode = IBV_WR_SEND, .flags = flags, .entries = &entry, .num_entries = 1});
    conn->bundle_end = frame + 1;
    conn->bundle_room = iface->limits.am;
}

/* A bundle of one goes as a plain message, whose buffer the receiver's handler may keep. */
static void unwrap(struct ibv_sge *entry)
{
    objrdma_frame_t *words = (objrdma_frame_t *)entry->addr;
    const objrdma_frame_t record = words[1];

    words[1] = objrdma_frame(objrdma_frame_type(record), objrdma_frame_count(words[0]),
                             objrdma_frame_conn_id(words[0]));
    entry->addr += sizeof(*words);
    entry->length = sizeof(*words) + objrdma_frame_count(record);
}

void objrdma_conn_close_bundle(objrdma_conn_t *conn)
{
    objrdma_held_t *bundle = conn->bundle;

    if (bundle == NULL) {
        return;
    }

    struct ibv_sge *entry = &bundle->entries[0];
    const objrdma_frame_t *words = (const objrdma_frame_t *)entry->addr;

    entry->length = (uintptr_t)conn->bundle_end - entry->addr;
    if (entry->length == sizeof(*words) + objrdma_record_size(objrdma_frame_count(words[1]))) {
        unwrap(entry);
    }
    if (entry->length <= conn->txq->max_inline) {
        bundle->request.flags |= IBV_SEND_INLINE;
    }
    conn->iface->stage.payload_length += entry->length;
    conn->bundle = NULL;
    conn->bundle_room = 0;
}
