#include "object/channel.h"

#include "base/error.h"
#include "object/budget.h"

#include <stdlib.h>

/* A peer that asks and never listens must not fill this side's memory. */
#define MOST_UNSENT_BYTES (16 * OBJRDMA_MIB)

typedef struct {
    ucs_list_link_t link;
    objrdma_channel_t *channel; /* NULL once that has closed */
    ucp_dt_iov_t iov;
    uint8_t bytes[];
} letter_t;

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

ucs_status_t objrdma_channels_start(objrdma_worker_t *worker, unsigned role,
                                    const objrdma_host_t *server, objrdma_receiver_t *receiver)
{
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = OBJRDMA_WIRE_AM_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_message,
        .arg = receiver,
    };
    ucs_status_t status = objrdma_worker_open(
        worker, role | ((server->address.ss_family == AF_INET6) ? OBJRDMA_WORKER_IPV6 : 0));

    if (status != UCS_OK) {
        return status;
    }
    status = ucp_worker_set_am_recv_handler(worker->ucp, &handler);
    if (status != UCS_OK) {
        objrdma_worker_close(worker);
        return objrdma_error(status, "cannot receive messages: %s", ucs_status_string(status));
    }
    return UCS_OK;
}

static void note_status(objrdma_channel_t *channel, ucs_status_t status)
{
    if (channel->status == UCS_OK) {
        channel->status = status;
    }
}

static void on_error(void *channel, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    note_status(channel, status);
}

ucs_status_t objrdma_channel_open(objrdma_channel_t *channel, objrdma_worker_t *worker,
                                  ucp_ep_params_t params)
{
    *channel = (objrdma_channel_t){0};
    ucs_list_head_init(&channel->unsent);
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler = (ucp_err_handler_t){on_error, channel};
    channel->status = ucp_ep_create(worker->ucp, &params, &channel->ep);
    if (channel->status != UCS_OK) {
        channel->ep = NULL;
    }
    return channel->status;
}

void objrdma_channel_close(objrdma_channel_t *channel)
{
    const ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucs_status_ptr_t request;
    letter_t *letter;

    if (channel->ep == NULL) {
        return;
    }
    ucs_list_for_each(letter, &channel->unsent, link) {
        letter->channel = NULL;
    }
    request = ucp_ep_close_nbx(channel->ep, &param);
    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
    channel->ep = NULL;
}

static void retire(letter_t *letter, ucs_status_t status)
{
    if (letter->channel != NULL) {
        note_status(letter->channel, status);
        letter->channel->unsent_bytes -= letter->iov.length;
        ucs_list_del(&letter->link);
    }
    free(letter);
}

static void on_sent(void *request, ucs_status_t status, void *letter)
{
    retire(letter, status);
    ucp_request_free(request);
}

void objrdma_channel_send(objrdma_channel_t *channel, const objrdma_wire_message_t *message)
{
    const size_t size = objrdma_wire_size(message);
    ucp_request_param_t param = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_CALLBACK |
                        UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_DATATYPE,
        .flags = UCP_AM_SEND_FLAG_EAGER,
        /* Never a short send: UCX 1.13 sizes one for TCP, and may then move it to a smaller lane.
         */
        .datatype = ucp_dt_make_iov(),
        .cb.send = on_sent,
    };
    ucs_status_ptr_t request;
    letter_t *letter;

    if ((channel->ep == NULL) || (channel->status != UCS_OK)) {
        return;
    }
    letter = (channel->unsent_bytes < MOST_UNSENT_BYTES) ? malloc(sizeof(*letter) + size) : NULL;
    if (letter == NULL) {
        channel->status = UCS_ERR_NO_MEMORY;
        return;
    }
    letter->channel = channel;
    letter->iov = (ucp_dt_iov_t){letter->bytes, size};
    objrdma_wire_encode(message, letter->bytes);
    ucs_list_add_tail(&channel->unsent, &letter->link);
    channel->unsent_bytes += size;

    param.user_data = letter;
    request = ucp_am_send_nbx(channel->ep, OBJRDMA_WIRE_AM_ID, NULL, 0, &letter->iov, 1, &param);
    if (!UCS_PTR_IS_PTR(request)) {
        retire(letter, UCS_PTR_STATUS(request));
    }
}
