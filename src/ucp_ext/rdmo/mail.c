#include "rdmo/mail.h"

#include <stdlib.h>
#include <string.h>

static ucs_status_t on_message(void *arg, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *param)
{
    const bool is_held_back = param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV;
    const bool has_sender = param->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP;
    const rdmo_message_t message = {header, header_length, is_held_back ? NULL : data, length};
    rdmo_mailbox_t *mailbox = arg;

    mailbox->receive(mailbox, has_sender ? param->reply_ep : NULL, &message);
    return UCS_OK;
}

static ucs_status_t ignore_message(void *arg, const void *header, size_t header_length, void *data,
                                   size_t length, const ucp_am_recv_param_t *param)
{
    (void)arg, (void)header, (void)header_length, (void)data, (void)length, (void)param;
    return UCS_OK;
}

ucs_status_t rdmo_mailbox_open(rdmo_mailbox_t *mailbox, unsigned role, const objrdma_host_t *host)
{
    objrdma_worker_t *worker = &mailbox->worker;
    ucs_status_t status;

    if (worker->ucp == NULL) {
        OBJRDMA_TRY(objrdma_channels_start(worker, role, host));
    }
    status = (mailbox->am_id < UINT16_MAX)
                 ? objrdma_channels_receive(worker, mailbox->am_id, on_message, mailbox)
                 : UCS_ERR_INVALID_PARAM;
    if (status == UCS_OK) {
        return UCS_OK;
    }
    if (worker->context != NULL) {
        objrdma_worker_close(worker);
    }
    worker->ucp = NULL;
    return objrdma_error(status,
                         "cannot receive active messages of id %u: %s; check that the id is below "
                         "65535, and that the context has UCP_FEATURE_AM",
                         mailbox->am_id, ucs_status_string(status));
}

void rdmo_mailbox_close(rdmo_mailbox_t *mailbox)
{
    if (mailbox->worker.context != NULL) {
        objrdma_worker_close(&mailbox->worker);
    } else if (mailbox->worker.ucp != NULL) {
        /* UCP warns of each late message that finds no handler. */
        objrdma_channels_receive(&mailbox->worker, mailbox->am_id, ignore_message, NULL);
        objrdma_worker_drain(&mailbox->worker);
    }
}

objrdma_letter_t *rdmo_letter_take(objrdma_channel_t *channel, size_t room)
{
    objrdma_letter_t *letter;

    if (!objrdma_list_is_empty(&channel->spare)) {
        return objrdma_list_pop(&channel->spare, objrdma_letter_t, link);
    }
    letter = malloc(sizeof(*letter) + RDMO_HEADER_SIZE + room);
    if (letter == NULL) {
        channel->status = UCS_ERR_NO_MEMORY;
        return NULL;
    }
    *letter = (objrdma_letter_t){.is_kept = true, .header_length = RDMO_HEADER_SIZE};
    return letter;
}

void rdmo_letter_send(const rdmo_mailbox_t *mailbox, objrdma_channel_t *channel,
                      objrdma_letter_t *letter, const uint8_t *payload, size_t length)
{
    letter->payload = (ucp_dt_iov_t){(void *)payload, length};
    objrdma_channel_post(channel, mailbox->am_id, UCP_AM_SEND_FLAG_REPLY, letter);
}

void rdmo_letter_send_copy(const rdmo_mailbox_t *mailbox, objrdma_channel_t *channel,
                           objrdma_letter_t *letter, const uint8_t *payload, size_t length)
{
    if (length > 0) {
        memcpy(rdmo_letter_body(letter), payload, length);
    }
    rdmo_letter_send(mailbox, channel, letter, rdmo_letter_body(letter), length);
}
