#include "site.h"

#include "common/domain.h"

constexpr size_t GUARD_WORDS = 8;

static void require_rdmo(ucs_status_t status)
{
    require_ok(status, ucp_objrdma_last_error());
}

struct on_the_device : scoped_settings {
    on_the_device() : scoped_settings(settings{{"NET_DEVICES", test_device()}}, "UCX_")
    {
    }
};

rdmo_site::rdmo_site(const adjuster &adjust)
{
    const on_the_device environment;
    ucp_objrdma_rdmo_worker_params_t params = {};

    params.field_mask = WORKER_FIELD(LISTEN) | WORKER_FIELD(SECRET) | WORKER_FIELD(MAX_PAYLOAD) |
                        WORKER_FIELD(CLOCK);
    params.listen = "127.0.0.1:0";
    params.secret = SECRET_KEY;
    params.max_payload = MAX_PAYLOAD;
    params.clock = test_clock::read;
    params.clock_arg = &clock;
    if (adjust) {
        adjust(params);
    }
    require_rdmo(ucp_objrdma_rdmo_worker_create(&params, &handle));
    address = ucp_objrdma_rdmo_worker_address(handle);
    resume();
}

rdmo_site::~rdmo_site()
{
    destroy();
}

void rdmo_site::pause()
{
    if (m_thread.joinable()) {
        ucp_objrdma_rdmo_worker_stop(handle);
        m_thread.join();
    }
}

void rdmo_site::resume()
{
    m_thread = std::thread(ucp_objrdma_rdmo_worker_run, handle);
}

void rdmo_site::destroy()
{
    pause();
    ucp_objrdma_rdmo_worker_destroy(handle);
    handle = nullptr;
}

ucp_objrdma_rdmo_worker_attr_t rdmo_site::counts() const
{
    ucp_objrdma_rdmo_worker_attr_t attr = {};

    attr.field_mask = 2 * UCP_OBJRDMA_RDMO_WORKER_ATTR_FIELD_REFUSED - 1;
    require_rdmo(ucp_objrdma_rdmo_worker_query(handle, &attr));
    return attr;
}

void rdmo_site::await_empty() const
{
    wait_until(
        [&] {
            const auto now = counts();
            return now.endpoints + now.clients + now.keys + now.queues + now.streams == 0;
        },
        "the worker to let go of everything");
}

rdmo_owner::rdmo_owner(const rdmo_site &site, place where, size_t room)
    : room(room), m_memory(2 * GUARD_WORDS + 1 + room / 8, 0x5a5a5a5a5a5a5a5a)
{
    const on_the_device environment;
    ucp_objrdma_rdmo_client_params_t params = {};

    params.field_mask = (where == place::inside) ? UCP_OBJRDMA_RDMO_CLIENT_FIELD_WORKER
                                                 : UCP_OBJRDMA_RDMO_CLIENT_FIELD_ADDRESS;
    params.worker = site.handle;
    params.address = site.address.c_str();
    params.secret = SECRET_KEY;
    require_rdmo(ucp_objrdma_rdmo_client_create(&params, &handle));
    set_pointer(at(0));
    key = make_key(at(0) - 8, 8 + room);
    log = {at(0) - 8, ucp_objrdma_rdmo_key_id(key), ucp_objrdma_rdmo_key_id(key)};
}

rdmo_owner::~rdmo_owner()
{
    destroy();
    EXPECT_SAME(bytes(64, 'Z') + bytes(64, 'Z'), snapshot().substr(0, 64) + read(room, 64));
}

void rdmo_owner::destroy()
{
    ucp_objrdma_rdmo_client_destroy(handle);
    handle = nullptr;
}

ucp_objrdma_rdmo_key_h rdmo_owner::make_key(uint64_t address, size_t length) const
{
    const ucp_objrdma_rdmo_key_params_t params = {UCP_OBJRDMA_RDMO_KEY_FIELD_ADDRESS |
                                                      UCP_OBJRDMA_RDMO_KEY_FIELD_LENGTH,
                                                  reinterpret_cast<void *>(address), length};
    ucp_objrdma_rdmo_key_h made = nullptr;

    require_rdmo(ucp_objrdma_rdmo_key_create(handle, &params, &made));
    return made;
}

ucp_objrdma_rdmo_queue_h rdmo_owner::make_queue() const
{
    ucp_objrdma_rdmo_queue_h queue = nullptr;

    require_rdmo(ucp_objrdma_rdmo_queue_create(handle, &queue));
    return queue;
}

std::string rdmo_owner::make_ticket() const
{
    return ucp_objrdma_rdmo_queue_ticket(make_queue());
}

uint64_t rdmo_owner::at(size_t offset) const
{
    return reinterpret_cast<uintptr_t>(&m_memory[GUARD_WORDS + 1]) + offset;
}

bytes rdmo_owner::read(size_t offset, size_t length) const
{
    return {reinterpret_cast<const char *>(at(offset)), length};
}

uint64_t rdmo_owner::pointer() const
{
    return __atomic_load_n(&m_memory[GUARD_WORDS], __ATOMIC_ACQUIRE);
}

void rdmo_owner::set_pointer(uint64_t address)
{
    __atomic_store_n(&m_memory[GUARD_WORDS], address, __ATOMIC_RELEASE);
}

bytes rdmo_owner::records() const
{
    return read(0, pointer() - at(0));
}

bytes rdmo_owner::snapshot() const
{
    return {reinterpret_cast<const char *>(m_memory.data()), 8 * m_memory.size()};
}

rdmo_initiator::rdmo_initiator(unsigned am_id)
{
    const ucp_objrdma_rdmo_initiator_params_t params = {UCP_OBJRDMA_RDMO_INITIATOR_FIELD_AM_ID |
                                                            UCP_OBJRDMA_RDMO_INITIATOR_FIELD_CLOCK,
                                                        am_id, 0, test_clock::read, &clock};

    require_rdmo(ucp_objrdma_rdmo_initiator_create(&params, &handle));
}

rdmo_initiator::~rdmo_initiator()
{
    ucp_objrdma_rdmo_initiator_destroy(handle);
}

unsigned rdmo_initiator::progress()
{
    return ucp_objrdma_rdmo_initiator_progress(handle);
}

ucs_status_t rdmo_initiator::try_open(const std::string &ticket) const
{
    const on_the_device environment;
    ucp_objrdma_rdmo_stream_h stream = nullptr;
    const ucs_status_t status = ucp_objrdma_rdmo_stream_open(handle, ticket.c_str(), &stream);

    return (status == UCS_OK) ? ucp_objrdma_rdmo_stream_close(stream, 0) : status;
}

flushed::flushed(const ucp_objrdma_rdmo_result_t &result)
    : ucp_objrdma_rdmo_result_t(result), text(result.message)
{
    EXPECT_EQ(status == UCS_OK, text.empty());
}

std::string flushed::summary() const
{
    return std::to_string(failed) + " of " + std::to_string(requests) + ", from " +
           std::to_string(first_failed) + ": " + ucs_status_string(status);
}

rdmo_stream::rdmo_stream(const rdmo_initiator &initiator, const std::string &ticket)
{
    const on_the_device environment;

    require_rdmo(ucp_objrdma_rdmo_stream_open(initiator.handle, ticket.c_str(), &handle));
}

rdmo_stream::~rdmo_stream()
{
    close(std::uncaught_exceptions() ? UCP_OBJRDMA_RDMO_CLOSE_FLAG_FORCE : 0);
    EXPECT_EQ(started, ended.size()) << "each flush must end exactly once";
}

ucs_status_t rdmo_stream::append(const ucp_objrdma_rdmo_log_t &log, const bytes &record,
                                 uint64_t flags) const
{
    const on_the_device environment; /* for the exporter of rendezvous payloads */

    return ucp_objrdma_rdmo_append(handle, &log, record.data(), record.size(), flags);
}

ucs_status_t rdmo_stream::scatter(const std::vector<ucp_objrdma_rdmo_piece_t> &pieces,
                                  uint64_t flags) const
{
    return ucp_objrdma_rdmo_scatter(handle, pieces.data(), pieces.size(), flags);
}

flushed rdmo_stream::flush() const
{
    ucp_objrdma_rdmo_result_t result;
    const ucs_status_t status = ucp_objrdma_rdmo_flush(handle, &result);

    EXPECT_EQ(status, result.status);
    return flushed(result);
}

ucs_status_t rdmo_stream::start_flush(uint64_t flags)
{
    const auto keep = [](const ucp_objrdma_rdmo_result_t *result, void *self) {
        static_cast<rdmo_stream *>(self)->ended.emplace_back(*result);
    };
    const ucs_status_t status = ucp_objrdma_rdmo_flush_nb(handle, keep, this, flags);

    started += status == UCS_OK;
    return status;
}

ucs_status_t rdmo_stream::close(uint64_t flags)
{
    return ucp_objrdma_rdmo_stream_close(std::exchange(handle, nullptr), flags);
}

rdmo_trio::rdmo_trio(place where, size_t room)
    : owner(site, where, room), stream(initiator, owner.make_ticket())
{
}

std::string place_name(const testing::TestParamInfo<place> &test)
{
    return (test.param == place::inside) ? "inside" : "outside";
}
