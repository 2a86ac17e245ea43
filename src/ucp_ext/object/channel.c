#include "object/channel.h"

#include "base/error.h"
#include "uct/objrdma/base/list.h"

#include <stdlib.h>

ucs_status_t objrdma_channels_start(objrdma_worker_t *worker, unsigned role,
                                    const objrdma_host_t *server)
{
    return objrdma_worker_open(
        worker, role | ((server->address.ss_family == AF_INET6) ? OBJRDMA_WORKER_IPV6 : 0));
}

ucs_status_t objrdma_channels_receive(objrdma_worker_t *worker, unsigned am_id,
                                      ucp_am_recv_callback_t callback, void *arg)
{
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = am_id,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = callback,
        .arg = arg,
    };

    return ucp_worker_set_am_recv_handler(worker->ucp, &handler);
}

ucs_status_t objrdma_channels_listen(objrdma_worker_t *worker, objrdma_host_t *host,
                                     ucp_listener_conn_handler_t handler,
                                     ucp_listener_h *listener_p)
{
    const ucp_listener_params_t params = {
        .field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
        .sockaddr = objrdma_host_socket(host),
        .conn_handler = handler,
    };
    ucp_listener_attr_t attr = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    ucs_status_t status = ucp_listener_create(worker->ucp, &params, listener_p);

    if (status != UCS_OK) {
        *listener_p = NULL;
        return objrdma_error(status, "cannot listen on %s: %s", host->name,
                             (status == UCS_ERR_BUSY)
                                 ? "the port is in use; choose another"
                                 : "check that the address is this host's, and the port allowed");
    }
    status = ucp_listener_query(*listener_p, &attr);
    if (status != UCS_OK) {
        return objrdma_error(status, "cannot learn the port of %s: %s", host->name,
                             ucs_status_string(status));
    }
    objrdma_host_init(host, &attr.sockaddr);
    return UCS_OK;
}

bool objrdma_channel_caller(ucp_conn_request_h request, objrdma_host_t *caller)
{
    ucp_conn_request_attr_t attr = {.field_mask = UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR};

    if (ucp_conn_request_query(request, &attr) != UCS_OK) {
        return false;
    }
    objrdma_host_init(caller, &attr.client_address);
    return objrdma_host_is_usable(caller);
}

void objrdma_channel_fail(objrdma_channel_t *channel, ucs_status_t status)
{
    if (channel->status == UCS_OK) {
        channel->status = status;
    }
}

static void on_error(void *channel, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    objrdma_channel_fail(channel, status);
}

static void open_channel(objrdma_channel_t *channel, objrdma_worker_t *worker,
                         ucp_ep_params_t params)
{
    *channel = (objrdma_channel_t){0};
    ucs_list_head_init(&channel->unsent);
    ucs_list_head_init(&channel->spare);
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler = (ucp_err_handler_t){on_error, channel};
    channel->status = ucp_ep_create(worker->ucp, &params, &channel->ep);
    if (channel->status != UCS_OK) {
        channel->ep = NULL;
    }
}

void objrdma_channel_dial(objrdma_channel_t *channel, objrdma_worker_t *worker,
                          const objrdma_host_t *server)
{
    const ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR,
        .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
        .sockaddr = objrdma_host_socket(server),
    };

    open_channel(channel, worker, params);
}

void objrdma_channel_accept(objrdma_channel_t *channel, objrdma_worker_t *worker,
                            ucp_conn_request_h request)
{
    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST,
                                    .conn_request = request};

    open_channel(channel, worker, params);
}

void objrdma_channel_close(objrdma_channel_t *channel)
{
    const ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucs_status_ptr_t request;
    objrdma_letter_t *letter;

    if (channel->ep == NULL) {
        return;
    }
    ucs_list_for_each(letter, &channel->unsent, link) {
        letter->channel = NULL;
    }
    while (!objrdma_list_is_empty(&channel->spare)) {
        free(objrdma_list_pop(&channel->spare, objrdma_letter_t, link));
    }
    request = ucp_ep_close_nbx(channel->ep, &param);
    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
    channel->ep = NULL;
}

static void retire(objrdma_letter_t *letter, ucs_status_t status)
{
    objrdma_channel_t *channel = letter->channel;

    if (channel != NULL) {
        objrdma_channel_fail(channel, status);
        channel->unsent_bytes -= letter->header_length + letter->payload.length;
        ucs_list_del(&letter->link);
    }
    if ((channel != NULL) && letter->is_kept) {
        ucs_list_add_head(&channel->spare, &letter->link);
    } else {
        free(letter);
    }
}

static void on_sent(void *request, ucs_status_t status, void *letter)
{
    retire(letter, status);
    ucp_request_free(request);
}

void objrdma_channel_post(objrdma_channel_t *channel, unsigned am_id, unsigned am_flags,
                          objrdma_letter_t *letter)
{
    const ucp_request_param_t param = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_CALLBACK |
                        UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_DATATYPE,
        .flags = UCP_AM_SEND_FLAG_EAGER | am_flags,
        /* Never a short send: UCX 1.13 sizes one for TCP, and may then move it to a smaller lane.
         */
        .datatype = ucp_dt_make_iov(),
        .cb.send = on_sent,
        .user_data = letter,
    };
    ucs_status_ptr_t request;

    if ((channel->ep == NULL) || (channel->status != UCS_OK)) {
        free(letter);
        return;
    }
    letter->channel = channel;
    ucs_list_add_tail(&channel->unsent, &letter->link);
    channel->unsent_bytes += letter->header_length + letter->payload.length;

    request = ucp_am_send_nbx(channel->ep, am_id, letter->bytes, letter->header_length,
                              &letter->payload, 1, &param);
    if (!UCS_PTR_IS_PTR(request)) {
        retire(letter, UCS_PTR_STATUS(request));
    }
}
