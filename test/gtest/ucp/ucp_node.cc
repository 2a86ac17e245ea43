#include "ucp_node.h"

#include "common/node.h"

#include <ucs/debug/log_def.h>

#include <netinet/in.h>
#include <utility>

const ucp_request_param_t DEFAULTS = {};

on_throw::on_throw(std::function<void()> undo) : m_undo(std::move(undo))
{
}

on_throw::~on_throw()
{
    if (std::uncaught_exceptions() > m_exceptions) {
        m_undo();
    }
}

ucs_status_t finish(ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }

    ucs_status_t status = UCS_OK;
    WAIT_UNTIL((status = ucp_request_check_status(request)) != UCS_INPROGRESS);
    ucp_request_free(request);
    return status;
}

/** The IP address of the device under test, with port 0. */
static const iface_address &host_address()
{
    static const iface_address address = node().address.with_port(0);

    return address;
}

static settings ucp_settings(const ucp_options &options)
{
    settings values = {
        {"TLS", TRANSPORT}, {"NET_DEVICES", options.devices}, {"SOCKADDR_TLS_PRIORITY", "rdmacm"}};

    if (options.wired == wiring::tcp) {
        values["TLS"] += ",tcp";
        values["NET_DEVICES"] += "," + host_address().interface();
        values["SOCKADDR_TLS_PRIORITY"] = "tcp";
    }
    return values;
}

ucp_node::ucp_node(const ucp_options &options) : options(options)
{
    scoped_settings environment(ucp_settings(options), "UCX_");
    ucp_params_t params = {};
    params.field_mask = UCP_PARAM_FIELD_FEATURES;
    params.features = options.features;
    require_ok(ucp_init(&params, nullptr, &context), "ucp_init");
    const on_throw close_context([&] { ucp_cleanup(context); });

    ucp_worker_params_t worker_params = {};
    worker_params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    worker_params.thread_mode = options.thread_mode;
    require_ok(ucp_worker_create(context, &worker_params, &worker), "ucp_worker_create");
}

ucp_node::~ucp_node()
{
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
}

unsigned ucp_node::progress()
{
    return ucp_worker_progress(worker);
}

bytes ucp_node::address() const
{
    ucp_address_t *packed;
    size_t length;

    require_ok(ucp_worker_get_address(worker, &packed, &length), "ucp_worker_get_address");
    bytes copy(reinterpret_cast<char *>(packed), length);
    ucp_worker_release_address(worker, packed);
    return copy;
}

void ucp_node::connect(const bytes &worker_address)
{
    ucp_ep_params_t params = {};

    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = reinterpret_cast<const ucp_address_t *>(worker_address.data());
    connect(params);
}

void ucp_node::connect(ucp_ep_params_t params)
{
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.err_mode = options.peer_errors ? UCP_ERR_HANDLING_MODE_PEER : UCP_ERR_HANDLING_MODE_NONE;
    params.err_handler.arg = this;
    params.err_handler.cb = [](void *self, ucp_ep_h, ucs_status_t status) {
        static_cast<ucp_node *>(self)->errors.push_back(status);
    };
    require_ok(ucp_ep_create(worker, &params, &ep), "ucp_ep_create");
}

ucs_status_ptr_t ucp_node::disconnect(bool force)
{
    ucp_request_param_t param = {};

    param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = force ? UCP_EP_CLOSE_FLAG_FORCE : 0;
    return (ep != nullptr) ? ucp_ep_close_nbx(std::exchange(ep, nullptr), &param) : nullptr;
}

ucs_status_ptr_t ucp_node::send(const bytes &data, ucp_tag_t tag) const
{
    return ucp_tag_send_nbx(ep, data.data(), data.size(), tag, &DEFAULTS);
}

ucs_status_ptr_t ucp_node::receive(bytes &buffer, ucp_tag_t tag) const
{
    return ucp_tag_recv_nbx(worker, buffer.data(), buffer.size(), tag, UINT64_MAX, &DEFAULTS);
}

ucs_status_t ucp_node::flush() const
{
    return finish(ucp_ep_flush_nbx(ep, &DEFAULTS));
}

ucp_pair::ucp_pair(const ucp_options &options) : client(options), server(options)
{
    if (options.wired == wiring::worker_address) {
        client.connect(server.address());
        options.before_wireup(client);
        server.connect(client.address());
    } else {
        connect_by_socket();
    }
}

void ucp_pair::connect_by_socket()
{
    sockaddr_storage address = host_address().socket_address();
    ucs_sock_addr_t socket = {reinterpret_cast<sockaddr *>(&address),
                              static_cast<socklen_t>((address.ss_family == AF_INET)
                                                         ? sizeof(sockaddr_in)
                                                         : sizeof(sockaddr_in6))};
    ucp_ep_params_t accepting = {};
    accepting.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST;

    ucp_listener_params_t listening = {};
    listening.field_mask =
        UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;
    listening.sockaddr = socket;
    listening.conn_handler.arg = &accepting;
    listening.conn_handler.cb = [](ucp_conn_request_h request, void *params) {
        static_cast<ucp_ep_params_t *>(params)->conn_request = request;
    };

    ucp_listener_h listener;
    require_ok(ucp_listener_create(server.worker, &listening, &listener), "ucp_listener_create");
    std::unique_ptr<ucp_listener, void (*)(ucp_listener_h)> owner(listener, ucp_listener_destroy);

    ucp_listener_attr_t bound = {};
    bound.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR;
    require_ok(ucp_listener_query(listener, &bound), "ucp_listener_query");
    address = bound.sockaddr;

    ucp_ep_params_t dialling = {};
    dialling.field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR;
    dialling.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
    dialling.sockaddr = socket;
    client.connect(dialling);
    client.options.before_wireup(client);

    WAIT_UNTIL((accepting.conn_request != nullptr) || !client.errors.empty());
    require_ok(client.errors.empty() ? UCS_OK : client.errors[0], "connecting by socket address");
    server.connect(accepting);
    require_ok(client.flush(), "the client's wireup");
    require_ok(server.flush(), "the server's wireup");
}

ucp_pair::~ucp_pair()
{
    client.paused = server.paused = false;
    try {
        for (ucs_status_ptr_t closing : {client.disconnect(false), server.disconnect(false)}) {
            finish(closing);
        }
    } catch (const std::exception &error) {
        ucs_error("closing the endpoints: %s", error.what());
    }
}

ucp_mem_h ucp_node::map(void *address, size_t length) const
{
    ucp_mem_map_params_t params = {};
    ucp_mem_h memh;

    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
    params.address = address;
    params.length = length;
    require_ok(ucp_mem_map(context, &params, &memh), "ucp_mem_map");
    return memh;
}

ucp_region::ucp_region(const ucp_node &owner, const ucp_node &user, const bytes &contents)
    : mapping(contents), m_context(owner.context), m_memh(owner.map(data, size))
{
    const on_throw unmap([&] { ucp_mem_unmap(m_context, m_memh); });

    void *packed;
    size_t length;
    require_ok(ucp_rkey_pack(m_context, m_memh, &packed, &length), "ucp_rkey_pack");
    ucs_status_t status = ucp_ep_rkey_unpack(user.ep, packed, &rkey);
    ucp_rkey_buffer_release(packed);
    require_ok(status, "ucp_ep_rkey_unpack");
}

ucp_region::~ucp_region()
{
    ucp_rkey_destroy(rkey);
    ucp_mem_unmap(m_context, m_memh);
}

uint64_t ucp_region::address(size_t offset) const
{
    return reinterpret_cast<uintptr_t>(data) + offset;
}
