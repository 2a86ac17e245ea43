#include "node.h"

#include "test.h"

#include <ucs/debug/log_def.h>

#include <utility>

node_options node_options::with(const std::string &name, const std::string &value) const
{
    node_options changed = *this;

    changed.values[name] = value;
    return changed;
}

static uct_iface_params_t iface_params(const node_options &options)
{
    uct_iface_params_t params = {};

    params.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                        UCT_IFACE_PARAM_FIELD_RX_HEADROOM;
    params.open_mode = UCT_IFACE_OPEN_MODE_DEVICE;
    params.mode.device.tl_name = TRANSPORT;
    params.mode.device.dev_name = options.device.c_str();
    params.rx_headroom = options.rx_headroom;
    if (options.am_alignment != 0) {
        params.field_mask |=
            UCT_IFACE_PARAM_FIELD_AM_ALIGNMENT | UCT_IFACE_PARAM_FIELD_AM_ALIGN_OFFSET;
        params.am_alignment = options.am_alignment;
        params.am_align_offset = options.am_align_offset;
    }
    return params;
}

static ucs_status_t ignore_message(void *, void *, size_t, unsigned)
{
    return UCS_OK;
}

node::node(const node_options &options)
    : memory(options.shared_domain ? options.shared_domain
                                   : std::make_shared<domain>(options.device, options.values)),
      status(memory->status)
{
    if (status == UCS_OK) {
        status = open(options);
    }
    if (status != UCS_OK) {
        close();
        require_ok(options.may_fail ? UCS_OK : status, "opening " + options.device);
        return;
    }

    require_ok(uct_iface_query(iface, &attr), "uct_iface_query");
    address.wire.resize(attr.iface_addr_len);
    require_ok(
        uct_iface_get_address(iface, reinterpret_cast<uct_iface_addr_t *>(address.wire.data())),
        "uct_iface_get_address");
    require_ok(uct_iface_set_am_handler(iface, AM_ID, handle_message, this, 0),
               "setting a handler");
    require_ok(uct_iface_set_am_handler(iface, IGNORED_AM_ID, ignore_message, nullptr, 0),
               "setting a handler");
    uct_iface_progress_enable(iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
}

ucs_status_t node::open(const node_options &options)
{
    require_ok(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &m_async), "async context");
    require_ok(uct_worker_create(m_async, UCS_THREAD_MODE_SINGLE, &m_worker), "uct_worker_create");

    uct_iface_params_t params = iface_params(options);
    params.field_mask |= UCT_IFACE_PARAM_FIELD_ERR_HANDLER | UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG;
    params.err_handler = handle_error;
    params.err_handler_arg = this;

    scoped_settings environment(options.values);
    uct_iface_config_t *config;
    ucs_status_t result =
        uct_md_iface_config_read(memory->md, TRANSPORT, nullptr, nullptr, &config);
    if (result == UCS_OK) {
        result = uct_iface_open(memory->md, m_worker, &params, config, &iface);
        uct_config_release(config);
    }
    return result;
}

node::~node()
{
    close();
}

void node::close()
{
    if (iface != nullptr) {
        uct_iface_close(std::exchange(iface, nullptr));
    }
    if (m_worker != nullptr) {
        uct_worker_destroy(std::exchange(m_worker, nullptr));
    }
    if (m_async != nullptr) {
        ucs_async_context_destroy(std::exchange(m_async, nullptr));
    }
}

/* uct_worker_progress is inline, and so bound to its headers: 1.16 shortened the entries. */
static unsigned progress_worker(uct_worker_h worker)
{
    static const size_t stride = (ucx_is_since(16) ? 2 : 3) * sizeof(void *);
    unsigned events = 0;

    for (const char *next = reinterpret_cast<const char *>(&worker->progress_q);; next += stride) {
        const auto *entry = reinterpret_cast<const ucs_callbackq_elem_t *>(next);
        const ucs_callback_t callback = entry->cb;

        if (callback == nullptr) {
            return events;
        }
        events += callback(entry->arg);
    }
}

unsigned node::progress()
{
    in_progress = true;
    unsigned events = (m_worker != nullptr) ? progress_worker(m_worker) : 0;
    in_progress = false;
    return events;
}

bool node::reaches(const iface_address &peer) const
{
    return uct_iface_is_reachable(iface, nullptr,
                                  reinterpret_cast<const uct_iface_addr_t *>(peer.wire.data()));
}

std::vector<bytes> node::receive(size_t count)
{
    wait_until([&] { return inbox.size() >= count; }, std::to_string(count) + " messages");
    return std::exchange(inbox, {});
}

bytes node::receive_one()
{
    std::vector<bytes> messages = receive(1);

    require(messages.size() == 1, "receiving no more than one message");
    return messages[0];
}

ucs_status_t node::flush()
{
    return retry([&] {
        ucs_status_t result = uct_iface_flush(iface, 0, nullptr);
        return (result == UCS_INPROGRESS) ? UCS_ERR_NO_RESOURCE : result;
    });
}

/* Nothing may be thrown through UCX, so a callback fails the test by an error line. */
ucs_status_t node::handle_message(void *self, void *data, size_t length, unsigned flags)
{
    node &receiver = *static_cast<node *>(self);

    if (!receiver.in_progress) {
        ucs_error("a message was delivered outside progress");
    }
    receiver.inbox.emplace_back(static_cast<char *>(data), length);
    return receiver.on_message ? receiver.on_message(static_cast<char *>(data), length, flags)
                               : UCS_OK;
}

ucs_status_t node::handle_error(void *self, uct_ep_h ep, ucs_status_t status)
{
    node &owner = *static_cast<node *>(self);
    auto entry = owner.error_handlers.find(ep);

    if (!owner.in_progress || (entry == owner.error_handlers.end())) {
        ucs_error("the error handler ran outside progress, or for a destroyed endpoint");
    } else {
        auto handler = entry->second; /* it may destroy the endpoint */
        handler(status);
    }
    return UCS_OK;
}

ucs_status_t open_status(node_options options)
{
    options.may_fail = true;
    return node(options).status;
}
