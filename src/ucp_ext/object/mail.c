#include "object/mail.h"

#include "base/error.h"
#include "object/budget.h"

#include <stdlib.h>

/* A peer that asks and never listens must not fill this side's memory. */
#define MOST_UNSENT_BYTES (16 * OBJRDMA_MIB)

static ucs_status_t on_message(void *arg, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *param)
{
    objrdma_receiver_t *receiver = arg;
    objrdma_wire_message_t message;
    const char *why = NULL;

    (void)header;
    (void)header_length;
    if (!(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)) {
        const ucp_objrdma_outcome_t decoded = objrdma_wire_decode(data, length, &message, &why);

        receiver->receive(receiver, &message, decoded, why);
    }
    return UCS_OK;
}

ucs_status_t objrdma_mail_start(objrdma_worker_t *worker, unsigned role,
                                const objrdma_host_t *server, objrdma_receiver_t *receiver)
{
    ucs_status_t status = objrdma_channels_start(worker, role, server);

    if (status != UCS_OK) {
        return status;
    }
    status = objrdma_channels_receive(worker, OBJRDMA_WIRE_AM_ID, on_message, receiver);
    if (status != UCS_OK) {
        objrdma_worker_close(worker);
        return objrdma_error(status, "cannot receive messages: %s", ucs_status_string(status));
    }
    return UCS_OK;
}

void objrdma_mail_send(objrdma_channel_t *channel, const objrdma_wire_message_t *message)
{
    const size_t size = objrdma_wire_size(message);
    objrdma_letter_t *letter =
        (channel->unsent_bytes < MOST_UNSENT_BYTES) ? malloc(sizeof(*letter) + size) : NULL;

    if (letter == NULL) {
        objrdma_channel_fail(channel, UCS_ERR_NO_MEMORY);
        return;
    }
    *letter = (objrdma_letter_t){.payload = {letter->bytes, size}};
    objrdma_wire_encode(message, letter->bytes);
    objrdma_channel_post(channel, OBJRDMA_WIRE_AM_ID, 0, letter);
}
