#include "parties.h"

#include "common/domain.h"

#include <utility>

void PrintTo(ucp_objrdma_outcome_t outcome, std::ostream *stream)
{
    *stream << ucp_objrdma_outcome_name(outcome);
}

double test_clock::read(void *clock)
{
    return static_cast<test_clock *>(clock)->now;
}

void test_clock::advance(double seconds)
{
    now = now + seconds;
}

static void require_call(ucs_status_t status)
{
    require_ok(status, ucp_objrdma_last_error());
}

static scoped_settings on_test_device()
{
    return scoped_settings(settings{{"NET_DEVICES", test_device()}}, "UCX_");
}

object_server::object_server(const adjuster &adjust)
{
    const scoped_settings environment = on_test_device();
    ucp_objrdma_server_params_t params = {};

    params.field_mask = UCP_OBJRDMA_SERVER_FIELD_LISTEN | UCP_OBJRDMA_SERVER_FIELD_STORAGE |
                        UCP_OBJRDMA_SERVER_FIELD_CREDENTIALS | UCP_OBJRDMA_SERVER_FIELD_FLAGS |
                        UCP_OBJRDMA_SERVER_FIELD_STAGING_SIZE | UCP_OBJRDMA_SERVER_FIELD_CLOCK |
                        UCP_OBJRDMA_SERVER_FIELD_SERVED;
    params.listen = "127.0.0.1:0";
    params.storage = &store.storage;
    params.access_key = ACCESS_KEY;
    params.secret_key = SECRET_KEY;
    params.staging_size = SERVER_STAGING;
    params.clock = test_clock::read;
    params.clock_arg = &clock;
    params.served_arg = this;
    params.served = [](const ucp_objrdma_served_t *served, void *arg) {
        auto *self = static_cast<object_server *>(arg);
        std::lock_guard<std::mutex> guard(self->m_lock);
        ++self->m_served[served->outcome];
    };
    if (adjust) {
        adjust(params);
    }
    require_call(ucp_objrdma_server_create(&params, &handle));
    address = ucp_objrdma_server_address(handle);
    m_thread = std::thread([this] {
        EXPECT_OK(ucp_objrdma_server_run(handle));
        has_returned = true;
    });
}

object_server::~object_server()
{
    store.release();
    ucp_objrdma_server_stop(handle, UCP_OBJRDMA_STOP_FLAG_NOW);
    m_thread.join();
    ucp_objrdma_server_destroy(handle);
    EXPECT_EQ(0, store.handles) << "objects or uploads were left open";
}

size_t object_server::served(ucp_objrdma_outcome_t outcome)
{
    std::lock_guard<std::mutex> guard(m_lock);

    return m_served[outcome];
}

ask::ask(const char *name) : ucp_objrdma_request_params_t{}
{
    field_mask = REQUEST_FIELD(BUCKET) | REQUEST_FIELD(KEY);
    bucket = "b";
    key = name;
}

ask &ask::memory(const bytes &data)
{
    length = data.size();
    return WITH(BUFFER, buffer, const_cast<char *>(data.data()));
}

ask &ask::through(test_stream &source_or_sink)
{
    stream = [](void *arg, void *data, size_t room, size_t *done_p) {
        return static_cast<test_stream *>(arg)->move(static_cast<char *>(data), room, done_p);
    };
    return WITH(STREAM, stream_arg, &source_or_sink);
}

test_stream test_stream::source(const bytes &data)
{
    return {data, true};
}

ucs_status_t test_stream::move(char *buffer, size_t length, size_t *done_p)
{
    if (position == stall_at) {
        return stall_status;
    }
    length = std::min({length, stall_at - position, size_t(10007)});
    if (is_source) {
        length = data.copy(buffer, length, position);
    } else {
        data.append(buffer, length);
    }
    position += length;
    *done_p = length;
    return UCS_OK;
}

object_request::object_request(ucp_objrdma_request_h handle)
    : m_handle(handle, ucp_objrdma_request_free)
{
}

const ucp_objrdma_result_t *object_request::operator->() const
{
    return ucp_objrdma_request_result(get());
}

ucp_objrdma_request_h object_request::get() const
{
    return m_handle.get();
}

ucp_objrdma_outcome_t object_request::outcome() const
{
    const ucs_status_t status = ucp_objrdma_request_wait(get());

    EXPECT_EQ(status, (*this)->status);
    EXPECT_EQ(status == UCS_OK, (*this)->message[0] == '\0');
    return (*this)->outcome;
}

std::string object_request::message() const
{
    outcome();
    return (*this)->message;
}

std::vector<std::string> object_request::names() const
{
    std::vector<std::string> found;

    require(outcome() == OUTCOME(DONE), message());
    while (const char *name = ucp_objrdma_request_entry(get(), found.size(), nullptr)) {
        found.emplace_back(name);
    }
    return found;
}

object_client::object_client(const std::string &server, const adjuster &adjust)
{
    const scoped_settings environment = on_test_device();
    const std::string device = test_device().substr(0, test_device().find(':'));
    ucp_objrdma_exporter_params_t exporter = {};
    ucp_objrdma_client_params_t params = {};

    exporter.field_mask = UCP_OBJRDMA_EXPORTER_FIELD_DEVICE | UCP_OBJRDMA_EXPORTER_FIELD_PORT;
    exporter.device = device.c_str();
    exporter.port = std::stoi(test_device().substr(device.size() + 1));
    params.field_mask = UCP_OBJRDMA_CLIENT_FIELD_SERVER | UCP_OBJRDMA_CLIENT_FIELD_CREDENTIALS |
                        UCP_OBJRDMA_CLIENT_FIELD_EXPORTER | UCP_OBJRDMA_CLIENT_FIELD_STAGING_SIZE |
                        UCP_OBJRDMA_CLIENT_FIELD_CLOCK;
    params.server = server.c_str();
    params.access_key = ACCESS_KEY;
    params.secret_key = SECRET_KEY;
    params.exporter = &exporter;
    params.staging_size = CLIENT_STAGING;
    params.clock = test_clock::read;
    params.clock_arg = &clock;
    if (adjust) {
        adjust(params);
    }
    require_call(ucp_objrdma_client_create(&params, &handle));
}

object_client::~object_client()
{
    ucp_objrdma_client_destroy(handle);
}

unsigned object_client::progress()
{
    return ucp_objrdma_client_progress(handle);
}

object_request object_client::start(verb call, const ask &params) const
{
    ucp_objrdma_request_h request = nullptr;

    require_call(call(handle, &params, &request));
    return object_request(request);
}

object_request object_client::put(const ask &params) const
{
    return start(ucp_objrdma_object_put, params);
}

object_request object_client::get(const ask &params) const
{
    return start(ucp_objrdma_object_get, params);
}

object_request object_client::stat(const ask &params) const
{
    return start(ucp_objrdma_object_stat, params);
}

object_request object_client::list(const ask &params) const
{
    return start(ucp_objrdma_object_list, params);
}

std::string object_client::round_trip(const char *key, size_t size) const
{
    static uint64_t seed;
    const bytes data = pattern(size, ++seed);
    bytes back = zeros(size);
    const std::string put_failure = put(ask(key).memory(data)).message();
    const std::string get_failure = get(ask(key).memory(back)).message();

    return put_failure + get_failure + difference(data, back);
}

ucp_objrdma_outcome_t object_client::outcome_in_time(const object_request &request)
{
    unsigned retries = 0;

    wait_until(
        [&] {
            clock.advance(request->retries - std::exchange(retries, request->retries));
            return request->status != UCS_INPROGRESS;
        },
        "a request that backs off");
    return request.outcome();
}

object_pair::object_pair(const object_server::adjuster &adjust)
    : server(adjust), client(server.address), store(server.store)
{
}
