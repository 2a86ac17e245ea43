#include "messages.h"

#include <stdlib.h>
#include <string.h>

/* What has come from one lane of a peer. */
typedef struct {
    header_t receipt;
    bool owes_receipt;
    /* An active message that comes by rendezvous */
    watch_t *watch;
    header_t header, fetching;
    void *descriptor;
    uint8_t *bytes;
    ucs_status_ptr_t request;
} inbox_t;

/* One receive at a time, so that some messages are expected and some are not. */
typedef struct {
    ucs_status_ptr_t request;
    uint8_t *bytes; /* NULL unless it is posted */
} tag_receive_t;

static const ucp_request_param_t plain;
static inbox_t inboxes[MEMBERS][LANES];
static tag_receive_t tag_receives[MEMBERS][2]; /* by is_fragmented */
static uint8_t messages[MEMBERS][LARGEST_MESSAGE], fragments[MEMBERS][2][RENDEZVOUS_THRESHOLD];

static who_t sender_of(note_t note)
{
    return (who_t){note.slot, note.life};
}

static void accept_bytes(note_t note, const uint8_t *bytes, size_t length, const char *what)
{
    inbox_t *inbox = &inboxes[note.slot][note.lane];
    const note_t last = inbox->receipt.note;
    const size_t wrong = count_differences(bytes, pattern_bytes(pattern_of_note(note)), length);

    /* The successor of a dead sender may have put other bytes there since. */
    if ((bytes != rma_region->put[note.slot][note.lane]) || !was_killed(sender_of(note))) {
        count_wrong_bytes(wrong, what, sender_of(note));
    }
    if ((note.life == last.life) && (note.serial <= last.serial)) {
        count_fault(FAULT_ERRORS, 1, "error: %u.%u got %s twice", self.slot, self.life, what);
    } else if (note.life >= last.life) {
        const bool is_dropped = (self.slot < LONG_LIVED) && (note.slot < LONG_LIVED) &&
                                atomic_exchange(&board->plant.hang, false);

        inbox->receipt = (header_t){.note = note, .length = length, .sender = self};
        inbox->owes_receipt = !is_dropped;
    }
}

static ucs_status_t on_payload(void *arg, const void *bytes, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *params)
{
    header_t header;

    (void)arg, (void)header_length;
    memcpy(&header, bytes, sizeof(header));
    if (!(params->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)) {
        accept_bytes(header.note, data, length, "an active message");
        return UCS_OK;
    }
    inbox_t *inbox = &inboxes[header.note.slot][header.note.lane];
    if (was_killed(header.sender)) {
        return UCS_OK; /* its successor may have the inbox */
    }
    inbox->header = header;
    inbox->header.length = length;
    if (inbox->descriptor != NULL) {
        ucp_am_data_release(worker, inbox->descriptor);
    }
    inbox->descriptor = data;
    return UCS_INPROGRESS;
}

static ucs_status_t on_put_done(void *arg, const void *bytes, size_t header_length, void *data,
                                size_t length, const ucp_am_recv_param_t *params)
{
    header_t header;

    (void)arg, (void)header_length, (void)data, (void)length, (void)params;
    memcpy(&header, bytes, sizeof(header));
    accept_bytes(header.note, rma_region->put[header.note.slot][header.note.lane], header.length,
                 "a put");
    return UCS_OK;
}

static bool tend_rendezvous(inbox_t *inbox)
{
    header_t *fetching = &inbox->fetching;

    if (inbox->bytes != NULL) {
        const ucs_status_t status = poll_request(&inbox->request);

        if (status == UCS_INPROGRESS) {
            return false;
        }
        if (status == UCS_OK) {
            accept_bytes(fetching->note, inbox->bytes, fetching->length, "an active message");
        } else {
            blame(fetching->sender, "receiving an active message", ucs_status_string(status));
        }
        free(inbox->bytes);
        inbox->bytes = NULL;
        watch_stop(inbox->watch);
        return true;
    }
    if (inbox->descriptor == NULL) {
        return false;
    }
    void *descriptor = inbox->descriptor;
    *fetching = inbox->header;
    watch_start(inbox->watch, "an active message's rendezvous", fetching->sender);
    inbox->descriptor = NULL;
    inbox->bytes = must_allocate(fetching->length);
    inbox->request =
        ucp_am_recv_data_nbx(worker, descriptor, inbox->bytes, fetching->length, &plain);
    return true;
}

static bool send_receipt(inbox_t *inbox, const peer_t *peer)
{
    if (!inbox->owes_receipt || (peer->ep == NULL) || (peer->status != UCS_OK) ||
        (peer->who.life != inbox->receipt.note.life)) {
        return false;
    }
    ucs_status_ptr_t request = ucp_am_send_nbx(peer->ep, AM_ID_RECEIPT, &inbox->receipt,
                                               sizeof(inbox->receipt), NULL, 0, &plain);
    /* If it fails, so does the endpoint. */
    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
    inbox->owes_receipt = false;
    return true;
}

static void post_tag_receive(tag_receive_t *receive, who_t sender, bool is_fragmented)
{
    const note_t wanted = {
        .slot = sender.slot, .life = sender.life, .is_fragmented = is_fragmented};
    const note_t mask = {.slot = MEMBERS - 1, .life = (1 << 22) - 1, .is_fragmented = 1};
    const ucp_request_param_t params = {.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL};

    receive->bytes =
        is_fragmented ? fragments[sender.slot][sender.life % 2] : messages[sender.slot];
    receive->request = ucp_tag_recv_nbx(worker, receive->bytes,
                                        is_fragmented ? RENDEZVOUS_THRESHOLD : LARGEST_MESSAGE,
                                        wanted.tag, mask.tag, &params);
    MUST(UCS_PTR_IS_PTR(receive->request) ? UCS_OK : UCS_ERR_IO_ERROR);
}

static void drop_tag_receive(tag_receive_t *receive)
{
    ucp_request_free(receive->request);
    receive->bytes = NULL;
}

/* Returns whether it has ended. */
static bool finish_tag_receive(tag_receive_t *receive, who_t sender)
{
    ucp_tag_recv_info_t info;
    const ucs_status_t status = ucp_tag_recv_request_test(receive->request, &info);

    if (status == UCS_INPROGRESS) {
        return false;
    }
    if (status == UCS_OK) {
        accept_bytes((note_t){.tag = info.sender_tag}, receive->bytes, info.length,
                     "a tag message");
    } else if (board->stage != STAGE_LEAVE) {
        blame(sender, "receiving a tag message", ucs_status_string(status));
    }
    drop_tag_receive(receive);
    return true;
}

static bool tend_tag_receive(const peer_t *peer, tag_receive_t *receive, bool is_fragmented)
{
    if (receive->bytes != NULL) {
        return finish_tag_receive(receive, peer->who);
    }
    if (peer->ep != NULL) {
        post_tag_receive(receive, peer->who, is_fragmented);
    }
    return peer->ep != NULL;
}

/* UCP keeps a dead sender's messages until someone takes them. */
static bool discard_orphan(unsigned slot)
{
    const note_t wanted = {.slot = slot}, mask = {.slot = MEMBERS - 1};
    ucp_tag_recv_info_t info;

    if ((ucp_tag_probe_nb(worker, wanted.tag, mask.tag, 0, &info) == NULL) ||
        !was_killed(sender_of((note_t){.tag = info.sender_tag}))) {
        return false;
    }
    ucp_tag_message_h message = ucp_tag_probe_nb(worker, wanted.tag, mask.tag, 1, &info);
    ucs_status_ptr_t request = ucp_tag_msg_recv_nbx(worker, NULL, 0, message, &plain);
    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
    return true;
}

bool receiver_tend(void)
{
    bool has_worked = false;

    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        has_worked |= tend_tag_receive(&peers[slot], &tag_receives[slot][0], false);
        has_worked |= tend_tag_receive(&peers[slot], &tag_receives[slot][1], true);
        has_worked |= discard_orphan(slot);
        for (inbox_t *inbox = inboxes[slot]; inbox < inboxes[slot] + LANES; ++inbox) {
            has_worked |= tend_rendezvous(inbox);
            has_worked |= send_receipt(inbox, &peers[slot]);
        }
    }
    return has_worked;
}

bool receiver_forget(unsigned slot)
{
    tag_receive_t *whole = &tag_receives[slot][0], *fragmented = &tag_receives[slot][1];

    if (fragmented->bytes != NULL) {
        ucp_request_cancel(worker, fragmented->request);
        /*
         * On any transport, UCP neither ends nor cancels an eager receive that has some of its
         * fragments. A few may still come, so the next life gets another buffer.
         */
        if (!finish_tag_receive(fragmented, peers[slot].who)) {
            drop_tag_receive(fragmented);
        }
    }
    if (whole->bytes != NULL) {
        ucp_request_cancel(worker, whole->request);
        finish_tag_receive(whole, peers[slot].who);
    }
    return whole->bytes == NULL;
}

void receiver_open(void)
{
    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        for (unsigned lane = 0; lane < LANES; ++lane) {
            inboxes[slot][lane].watch = watch_new();
        }
    }
    handle_messages(AM_ID_PAYLOAD, on_payload);
    handle_messages(AM_ID_PUT_DONE, on_put_done);
}
