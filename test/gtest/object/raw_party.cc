#include "raw_party.h"

#include "common/address.h"
#include "common/domain.h"
#include "ucp/ucp_node.h"

#include <netinet/in.h>

bytes encoded(const objrdma_wire_message_t &message)
{
    bytes wire = zeros(objrdma_wire_size(&message));

    objrdma_wire_encode(&message, wire.data());
    return wire;
}

raw_party::raw_party(const std::string &server)
{
    need(!ucx_is_since(20) || ucx_is_since(21), "UCX 1.20 finds no route for TCP over loopback");

    const scoped_settings environment(
        {{"TLS", "tcp"}, {"NET_DEVICES", "lo"}, {"SOCKADDR_TLS_PRIORITY", "tcp"}}, "UCX_");
    const ucp_worker_params_t defaults = {};
    ucp_params_t params = {};
    params.field_mask = UCP_PARAM_FIELD_FEATURES;
    params.features = UCP_FEATURE_AM;
    require_ok(ucp_init(&params, nullptr, &m_context), "ucp_init");
    require_ok(ucp_worker_create(m_context, &defaults, &m_worker), "ucp_worker_create");

    ucp_am_handler_param_t handler = {};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                         UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.arg = &m_mail;
    handler.cb = [](void *mail, const void *header, size_t header_length, void *data, size_t length,
                    const ucp_am_recv_param_t *) {
        static_cast<decltype(m_mail) *>(mail)->emplace_back(
            bytes(static_cast<const char *>(header), header_length),
            bytes(static_cast<char *>(data), length));
        return UCS_OK;
    };
    require_ok(ucp_worker_set_am_recv_handler(m_worker, &handler), "setting the handler");

    sockaddr_in loopback = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    ucp_ep_params_t dialling = {};
    dialling.field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR;
    dialling.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
    dialling.sockaddr = {reinterpret_cast<sockaddr *>(&loopback), sizeof(loopback)};
    if (server.empty()) {
        listen(dialling.sockaddr);
    } else {
        loopback.sin_port = htons(std::stoi(server.substr(server.find(':') + 1)));
        connect(dialling);
    }
}

void raw_party::listen(const ucs_sock_addr_t &socket)
{
    ucp_listener_params_t params = {};
    ucp_listener_attr_t bound = {UCP_LISTENER_ATTR_FIELD_SOCKADDR, {}};

    params.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;
    params.sockaddr = socket;
    params.conn_handler = {[](ucp_conn_request_h request, void *self) {
                               ucp_ep_params_t accepting = {};
                               accepting.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST;
                               accepting.conn_request = request;
                               static_cast<raw_party *>(self)->connect(accepting);
                           },
                           this};
    require_ok(ucp_listener_create(m_worker, &params, &m_listener), "ucp_listener_create");
    require_ok(ucp_listener_query(m_listener, &bound), "ucp_listener_query");
    address = "127.0.0.1:" + std::to_string(port_of(reinterpret_cast<sockaddr *>(&bound.sockaddr)));
}

void raw_party::connect(ucp_ep_params_t params)
{
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler = {[](void *error_p, ucp_ep_h, ucs_status_t status) {
                              *static_cast<ucs_status_t *>(error_p) = status;
                          },
                          &error};
    EXPECT_OK(ucp_ep_create(m_worker, &params, &m_ep));
}

raw_party::~raw_party()
{
    ucp_request_param_t force = {};

    force.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    force.flags = UCP_EP_CLOSE_FLAG_FORCE;
    if (m_ep != nullptr) {
        EXPECT_NO_THROW(finish(ucp_ep_close_nbx(m_ep, &force)));
    }
    if (m_listener != nullptr) {
        ucp_listener_destroy(m_listener);
    }
    ucp_worker_destroy(m_worker);
    ucp_cleanup(m_context);
}

unsigned raw_party::progress()
{
    return ucp_worker_progress(m_worker);
}

void raw_party::send_bytes(const bytes &message, unsigned flags, const bytes &header)
{
    ucp_request_param_t param = {};

    param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = flags;
    WAIT_UNTIL(m_ep != nullptr);
    require_ok(finish(ucp_am_send_nbx(m_ep, OBJRDMA_WIRE_AM_ID, header.data(), header.size(),
                                      message.data(), message.size(), &param)),
               "sending a message");
}

void raw_party::send_and_forget(const bytes &header, unsigned flags)
{
    ucp_request_param_t param = {};

    param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = flags;
    ucs_status_ptr_t request =
        ucp_am_send_nbx(m_ep, OBJRDMA_WIRE_AM_ID, header.data(), header.size(), nullptr, 0, &param);
    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
}

void raw_party::send(objrdma_wire_message_t message)
{
    message.session = session;
    send_bytes(encoded(message));
}

std::pair<bytes, bytes> raw_party::receive_bytes()
{
    WAIT_UNTIL(has_mail());
    return m_mail[m_read++];
}

bool raw_party::has_mail() const
{
    return m_read < m_mail.size();
}

objrdma_wire_message_t raw_party::receive()
{
    objrdma_wire_message_t message;
    const char *why = nullptr;

    WAIT_UNTIL(has_mail());
    const bytes &wire = m_mail[m_read++].second;
    require(objrdma_wire_decode(wire.data(), wire.size(), &message, &why) == OUTCOME(DONE),
            "decoding a message");
    if (message.type == OBJRDMA_WIRE_CHALLENGE) {
        session = message.session;
    }
    return message;
}
