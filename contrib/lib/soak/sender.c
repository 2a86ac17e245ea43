#include "messages.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
    LANE_IDLE,
    LANE_PUTTING,
    LANE_FLUSHING,
    LANE_SENDING,
    LANE_GETTING
} lane_state_t;

typedef struct {
    operation_t operation;
    peer_t *peer;
    header_t header;
    uint8_t *bytes;
    ucs_status_ptr_t request;
    double resume_at;
    lane_state_t state;
    bool has_receipt;
} lane_t;

static const ucp_request_param_t plain;
static lane_t lanes[LANES];

static ucs_status_t on_receipt(void *arg, const void *bytes, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *params)
{
    header_t header;

    (void)arg, (void)header_length, (void)data, (void)length, (void)params;
    memcpy(&header, bytes, sizeof(header));
    lane_t *lane = &lanes[header.note.lane];
    if ((lane->state != LANE_SENDING) || (lane->header.note.tag != header.note.tag) ||
        lane->has_receipt) {
        blame(header.sender, "a receipt", "nothing waits for it");
        return UCS_OK;
    }
    count_wrong_bytes(labs((long)header.length - (long)lane->header.length), "a length",
                      header.sender);
    lane->has_receipt = true;
    return UCS_OK;
}

static ucs_status_ptr_t send_active(lane_t *lane, unsigned id, size_t length)
{
    /* With it, UCP can free the fragments of a message whose sender has died. */
    const ucp_request_param_t reply = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_AM_SEND_FLAG_REPLY};

    return ucp_am_send_nbx(lane->peer->ep, id, &lane->header, sizeof(lane->header), lane->bytes,
                           length, (lane->operation.kind == AM_SHORT) ? &plain : &reply);
}

static void start_get(lane_t *lane)
{
    operation_t *operation = &lane->operation;
    const size_t offset = dice_below(&operation->dice, LARGEST_RMA);

    operation->pattern = pattern_of_region(operation->peer) + offset;
    lane->state = LANE_GETTING;
    lane->bytes = operation_landing(operation);
    lane->request = ucp_get_nbx(lane->peer->ep, lane->bytes, operation->length,
                                lane->peer->rma_address + offsetof(rma_region_t, to_get) + offset,
                                lane->peer->rkey, &plain);
}

static void start_send(lane_t *lane)
{
    operation_t *operation = &lane->operation;
    const peer_t *peer = lane->peer;
    const note_t note = lane->header.note;
    const size_t length = operation->length;

    operation->pattern = pattern_of_note(note);
    lane->state = LANE_SENDING;
    lane->bytes = operation_payload(operation);
    if (operation->kind == RMA_PUT) {
        const size_t offset = offsetof(rma_region_t, put[note.slot][note.lane]);

        lane->state = LANE_PUTTING;
        lane->request = ucp_put_nbx(peer->ep, lane->bytes, length, peer->rma_address + offset,
                                    peer->rkey, &plain);
    } else if (operation->kind == TAG_SYNC) {
        lane->request = ucp_tag_send_sync_nbx(peer->ep, lane->bytes, length, note.tag, &plain);
    } else if (operation->kind < TAG_SYNC) {
        lane->request = ucp_tag_send_nbx(peer->ep, lane->bytes, length, note.tag, &plain);
    } else {
        lane->request = send_active(lane, AM_ID_PAYLOAD, length);
    }
}

static bool start(lane_t *lane)
{
    operation_t *operation = &lane->operation;

    if (!is_allowed(TAG_SHORT, RMA_GET) || (now() < lane->resume_at)) {
        return false;
    }
    /* It does not ask the board whether the peer lives, so that some operations find it dead. */
    peer_t *peer = &peers[operation_pick_slot(operation)];
    if ((peer->ep == NULL) || (peer->status != UCS_OK) ||
        !operation_begin(operation, TAG_SHORT, RMA_GET, peer->who)) {
        return false;
    }
    ++peer->users;
    lane->peer = peer;
    lane->has_receipt = false;
    lane->header.length = operation->length;
    lane->header.note.is_fragmented = operation->kind == TAG_FRAGMENTS;
    ++lane->header.note.serial;
    if (operation->kind == RMA_GET) {
        start_get(lane);
    } else {
        start_send(lane);
    }
    return true;
}

static void finish(lane_t *lane, ucs_status_t status)
{
    free(lane->bytes);
    --lane->peer->users;
    lane->state = LANE_IDLE;
    lane->resume_at = now() + operation_pause_ms(&lane->operation) * 1e-3;
    operation_end(&lane->operation, (status == UCS_OK) ? NULL : ucs_status_string(status));
}

static bool advance(lane_t *lane)
{
    const ucs_status_t status = poll_request(&lane->request);

    if (status == UCS_INPROGRESS) {
        return false;
    }
    if (status != UCS_OK) {
        finish(lane, status);
    } else if (lane->state == LANE_GETTING) {
        operation_check_landing(&lane->operation, lane->bytes);
        finish(lane, UCS_OK);
    } else if (lane->has_receipt) {
        finish(lane, UCS_OK);
    } else if (lane->peer->status != UCS_OK) {
        finish(lane, lane->peer->status);
    } else if (lane->state == LANE_PUTTING) {
        /* The buffer is ours again, so a transport that still reads it sends wrong bytes. */
        memset(lane->bytes, 0, lane->operation.length);
        lane->state = LANE_FLUSHING;
        lane->request = ucp_ep_flush_nbx(lane->peer->ep, &plain);
    } else if (lane->state == LANE_FLUSHING) {
        lane->state = LANE_SENDING;
        lane->request = send_active(lane, AM_ID_PUT_DONE, 0);
    } else {
        return false;
    }
    return true;
}

bool sender_tend(void)
{
    bool has_worked = false;

    for (lane_t *lane = lanes; lane < lanes + LANES; ++lane) {
        has_worked |= (lane->state == LANE_IDLE) ? start(lane) : advance(lane);
    }
    return has_worked;
}

void sender_open(void)
{
    for (unsigned i = 0; i < LANES; ++i) {
        operation_init(&lanes[i].operation);
        lanes[i].header.sender = self;
        lanes[i].header.note = (note_t){.slot = self.slot, .lane = i, .life = self.life};
    }
    handle_messages(AM_ID_RECEIPT, on_receipt);
}
