#include "endpoint.h"

#include <ucs/debug/log_def.h>

#include <cstring>
#include <utility>

op_limits limits_of(op kind, const uct_iface_attr_t &attr)
{
    const auto &[am, put, get] = std::tie(attr.cap.am, attr.cap.put, attr.cap.get);
    const op_limits table[] = {
        {"am_short", sizeof(uint64_t), am.max_short, 1},
        {"am_short_iov", 0, am.max_short, am.max_iov},
        {"am_bcopy", 0, am.max_bcopy, 1},
        {"am_zcopy", am.min_zcopy, am.max_zcopy, am.max_iov},
        {"put_short", 0, put.max_short, 1},
        {"put_bcopy", 0, put.max_bcopy, 1},
        {"put_zcopy", put.min_zcopy, put.max_zcopy, put.max_iov},
        {"get_short", 0, get.max_short, 1},
        {"get_bcopy", 0, get.max_bcopy, 1},
        {"get_zcopy", get.min_zcopy, get.max_zcopy, get.max_iov},
    };

    return table[static_cast<int>(kind)];
}

bool is_am(op kind)
{
    return kind <= op::am_zcopy;
}

bool is_get(op kind)
{
    return kind >= op::get_short;
}

static void complete(uct_completion_t *completion)
{
    outcome &call = *static_cast<outcome *>(completion);

    if (call.result != UCS_INPROGRESS) {
        ucs_error("an operation completed although it was not in progress");
    }
    call.result = call.status;
    call.count = 1; /* so that a second completion comes here too */
}

outcome::outcome() : uct_completion_t{complete, 1, UCS_OK}
{
}

ucs_status_t outcome::wait() const
{
    wait_until([&] { return result != UCS_INPROGRESS; }, "a completion");
    return result;
}

endpoint::endpoint(node &owner, const iface_address &peer) : m_owner(owner)
{
    uct_ep_params_t params = {};

    params.field_mask =
        UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR;
    params.iface = owner.iface;
    params.iface_addr = reinterpret_cast<const uct_iface_addr_t *>(peer.wire.data());
    require_ok(uct_ep_create(&params, &ep), "uct_ep_create");

    owner.error_handlers[ep] = [this](ucs_status_t status) {
        if (!errors.empty()) {
            ucs_error("the error handler ran twice for one endpoint");
        }
        errors.push_back(status);
        if (on_error) {
            on_error();
        }
    };
}

endpoint::~endpoint()
{
    destroy();
}

void endpoint::destroy()
{
    if (ep != nullptr) {
        purge();
        m_owner.error_handlers.erase(ep);
        uct_ep_destroy(std::exchange(ep, nullptr));
    }
}

static size_t pack(void *destination, void *source)
{
    const uct_iov_t &iov = *static_cast<uct_iov_t *>(source);

    memcpy(destination, iov.buffer, iov.length);
    return iov.length;
}

static void unpack(void *destination, const void *source, size_t length)
{
    memcpy(destination, source, length);
}

static ucs_status_t packed_status(ssize_t packed, size_t length)
{
    require((packed < 0) || (static_cast<size_t>(packed) == length), "bcopy returns the length");
    return (packed < 0) ? static_cast<ucs_status_t>(packed) : UCS_OK;
}

static ucs_status_t am_short(uct_ep_h ep, uint8_t id, const uct_iov_t &data)
{
    uint64_t header;

    memcpy(&header, data.buffer, sizeof(header));
    return uct_ep_am_short(ep, id, header, static_cast<char *>(data.buffer) + sizeof(header),
                           data.length - sizeof(header));
}

ucs_status_t endpoint::try_post(const transfer &work, uct_completion_t *completion) const
{
    const uct_iov_t *iov = work.local.data();
    size_t count = work.local.size();
    uct_iov_t first = (count > 0) ? iov[0] : uct_iov_t{};
    auto [address, rkey] = work.remote;

    switch (work.kind) {
    case op::am_short:
        return am_short(ep, work.am_id, work.local.at(0));
    case op::am_short_iov:
        return uct_ep_am_short_iov(ep, work.am_id, iov, count);
    case op::am_bcopy:
        return packed_status(uct_ep_am_bcopy(ep, work.am_id, pack, &first, 0), first.length);
    case op::am_zcopy:
        return uct_ep_am_zcopy(ep, work.am_id, work.header.data(), work.header.size(), iov, count,
                               0, completion);
    case op::put_short:
        return uct_ep_put_short(ep, first.buffer, first.length, address, rkey);
    case op::put_bcopy:
        return packed_status(uct_ep_put_bcopy(ep, pack, &first, address, rkey), first.length);
    case op::put_zcopy:
        return uct_ep_put_zcopy(ep, iov, count, address, rkey, completion);
    case op::get_short:
        return uct_ep_get_short(ep, first.buffer, first.length, address, rkey);
    case op::get_bcopy:
        return uct_ep_get_bcopy(ep, unpack, first.buffer, first.length, address, rkey, completion);
    case op::get_zcopy:
        return uct_ep_get_zcopy(ep, iov, count, address, rkey, completion);
    }
    return UCS_ERR_UNSUPPORTED;
}

ucs_status_t endpoint::try_send(const bytes &message) const
{
    uct_iov_t data = {const_cast<char *>(message.data()), message.size(), nullptr, 0, 1};
    bool fits = (data.length >= sizeof(uint64_t)) && (data.length <= m_owner.attr.cap.am.max_short);

    return try_post({fits ? op::am_short : op::am_bcopy, {data}});
}

const outcome &endpoint::start(const std::function<ucs_status_t(uct_completion_t *)> &call)
{
    outcome &started = m_outcomes.emplace_back();
    ucs_status_t status = retry([&] { return call(&started); });

    require(started.result == UCS_INPROGRESS, "no completion from inside the call");
    started.result = status;
    return started;
}

const outcome &endpoint::start(const transfer &work)
{
    return start([&](uct_completion_t *completion) { return try_post(work, completion); });
}

const outcome &endpoint::start_flush(unsigned flags)
{
    return start([&](uct_completion_t *completion) { return uct_ep_flush(ep, flags, completion); });
}

ucs_status_t endpoint::send(const bytes &message) const
{
    return retry([&] { return try_send(message); });
}

void endpoint::send_all(const std::vector<bytes> &messages) const
{
    for (const bytes &message : messages) {
        require_ok(send(message), "sending a message");
    }
}

ucs_status_t endpoint::flush(unsigned flags)
{
    return start_flush(flags).wait();
}

ucs_status_t endpoint::check()
{
    return retry([&] { return uct_ep_check(ep, 0, nullptr); });
}

ucs_status_t endpoint::run_and_flush(const transfer &work)
{
    ucs_status_t status = start(work).wait();

    return (status == UCS_OK) ? flush() : status;
}

void endpoint::connect()
{
    require_ok(run_and_flush({op::am_short_iov, {}, {}, "", IGNORED_AM_ID}), "connecting");
}

unsigned endpoint::send_until_blocked(uint8_t sender) const
{
    require_ok(send(numbered_message(0, sender)), "sending the first message");

    unsigned count = 1;
    for (unsigned before = 0; count != before;) {
        before = count;
        settle();
        while (try_send(numbered_message(count, sender)) == UCS_OK) {
            require(++count < 100000, "a limit on messages that the receiver has not taken");
        }
    }
    return count;
}

ucs_status_t endpoint::wait_for_error() const
{
    wait_until([&] { return !errors.empty(); }, "the error handler");
    return errors[0];
}

ucs_status_t endpoint::add_pending(const std::function<ucs_status_t()> &callback)
{
    pending_request &request = m_requests.emplace_back();

    request.callback = callback;
    request.number = m_requests.size() - 1;
    request.func = [](uct_pending_req_t *self) {
        return static_cast<pending_request *>(self)->callback();
    };

    ucs_status_t status = uct_ep_pending_add(ep, &request, 0);
    if (status != UCS_OK) {
        m_requests.pop_back();
    }
    return status;
}

void endpoint::send_or_queue(const bytes &message)
{
    auto attempt = [this, message] { return try_send(message); };

    /* The async thread may free resources between the two calls, but not time after time. */
    for (int round = 0; round < 10; ++round) {
        ucs_status_t status = attempt();
        if (status == UCS_ERR_NO_RESOURCE) {
            status = add_pending(attempt);
        }
        if (status != UCS_ERR_BUSY) {
            return require_ok(status, "sending or queueing a message");
        }
    }
    require(false, "pending_add says that a send would succeed, but none does");
}

std::vector<size_t> endpoint::purge()
{
    std::vector<size_t> numbers;

    uct_ep_pending_purge(
        ep,
        [](uct_pending_req_t *request, void *list) {
            static_cast<std::vector<size_t> *>(list)->push_back(
                static_cast<pending_request *>(request)->number);
        },
        &numbers);
    return numbers;
}

node_pair::node_pair(const node_options &both) : node_pair(both, both)
{
}

node_pair::node_pair(const node_options &of_sender, const node_options &of_receiver)
    : sender(of_sender), receiver(of_receiver), ep(sender, receiver.address)
{
}

std::string exchange_data(node &sender, endpoint &ep, node &receiver, size_t length)
{
    static uint64_t seed;
    bytes message = pattern(100, ++seed), data = pattern(length, ++seed);
    region source(sender.memory, data), copy(sender.memory, zeros(length));
    region target(receiver.memory, zeros(length));

    require_ok(ep.send(message), "sending");
    require_ok(ep.run_and_flush({op::put_zcopy, {source.whole()}, target.remote()}), "putting");
    require_ok(ep.start({op::get_zcopy, {copy.whole()}, target.remote()}).wait(), "getting");
    return difference({message, data, data},
                      {receiver.receive_one(), target.contents(), copy.contents()});
}

std::string exchange_data(node_pair &pair)
{
    return exchange_data(pair.sender, pair.ep, pair.receiver);
}
