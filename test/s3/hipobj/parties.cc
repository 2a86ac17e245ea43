#include "parties.h"

#include <algorithm>
#include <poll.h>
#include <sstream>
#include <strings.h>
#include <utility>

namespace hipobj_tests
{

static void require_done(ucs_status_t status)
{
    require(status == UCS_OK, ucp_objrdma_last_error());
}

fields::fields(const std::string &lines) : s3_fields_t{}
{
    std::istringstream stream(lines);

    for (std::string line; std::getline(stream, line);) {
        s3_fields_add_line(this, line.data(), line.size());
    }
}

fields::fields(const fields &other) : fields(other.lines())
{
}

fields &fields::operator=(const fields &other)
{
    fields copy(other);

    std::swap<s3_fields_t>(*this, copy);
    return *this;
}

fields::~fields()
{
    s3_fields_free(this);
}

std::string fields::operator[](const std::string &name) const
{
    const char *value = s3_fields_header(this, name.c_str());

    return value != nullptr ? value : "";
}

fields fields::with(const std::string &name, const std::string &value) const
{
    fields copy;

    for (size_t i = 0; i < count; ++i) {
        if (strcasecmp(items[i].name, name.c_str()) != 0) {
            s3_fields_add(&copy, items[i].name, items[i].value);
        }
    }
    if (!value.empty()) {
        s3_fields_add(&copy, name.c_str(), value.c_str());
    }
    return copy;
}

std::string fields::lines() const
{
    std::string text;

    for (size_t i = 0; i < count; ++i) {
        text += std::string(items[i].name) + ": " + items[i].value + "\n";
    }
    return text;
}

ucp_objrdma_window_params_t memory_of(bytes &data)
{
    ucp_objrdma_window_params_t memory{};

    memory.field_mask = UCP_OBJRDMA_WINDOW_FIELD_ADDRESS | UCP_OBJRDMA_WINDOW_FIELD_LENGTH;
    memory.address = data.data();
    memory.length = data.size();
    return memory;
}

raw_pair::raw_pair(objrdma_pairing_t *pairing, bytes contents, unsigned access,
                   const objrdma_pair_end_t *peer)
    : objrdma_pair_t{}, data(std::move(contents))
{
    ucp_objrdma_window_params_t memory = memory_of(data);

    memory.field_mask |= UCP_OBJRDMA_WINDOW_FIELD_ACCESS;
    memory.access = access;
    require_done(objrdma_pair_open(pairing, peer, this));
    require_done(objrdma_pair_pin(this, &memory));
}

raw_pair::~raw_pair()
{
    objrdma_pair_close(this);
}

hipobj_buffer_t raw_pair::buffer() const
{
    return {true, region.base, region.rkey};
}

void raw_pair::connect(const objrdma_pair_end_t &peer)
{
    require_done(objrdma_pair_connect(this, &peer));
}

objrdma_pair_event_t raw_pair::write(const hipobj_buffer_t &to, size_t length, uint32_t immediate)
{
    const objrdma_pair_write_t request{0, uint32_t(length), to.address, to.rkey, true, immediate};

    require_done(objrdma_pair_write(this, &request));
    return await();
}

objrdma_pair_event_t raw_pair::await()
{
    objrdma_pair_event_t event;

    while (!objrdma_pair_poll(this, &event)) {
        require(readable(objrdma_pair_fd(this)), "waking for a completion");
    }
    return event;
}

exchange::exchange(objrdma_pairing_t *pairing, const hipobj_order_t &order) : hipobj_exchange_t{}
{
    hipobj_exchange_start(this, pairing, &order);
}

exchange::~exchange()
{
    hipobj_exchange_cleanup(this);
}

fields exchange::request(const std::string &path)
{
    fields headers;
    const char *next = hipobj_exchange_next_request(this, &headers);

    require(next != nullptr && next == path, "getting to " + path + ": " + result.failure.message);
    return headers;
}

void exchange::take(const reply &answer)
{
    const hipobj_reply_t given{answer.status, &answer.headers, answer.code.c_str(),
                               answer.message.c_str()};

    hipobj_exchange_take_reply(this, &given);
}

void exchange::turn(int milliseconds)
{
    const double left = hipobj_exchange_wake_at(this) - objrdma_now();
    pollfd descriptor{hipobj_exchange_fd(this), POLLIN, 0};

    poll(&descriptor, 1, int(std::clamp<double>(left * 1e3 + 1, 0, milliseconds)));
    hipobj_exchange_progress(this);
}

void exchange::run_until(const std::function<bool()> &condition)
{
    WAIT_UNTIL((turn(1), condition()));
}

std::string exchange::outcome() const
{
    return ucp_objrdma_outcome_name(result.failure.outcome);
}

hipobj_order_t put_order(const char *target, bytes &data)
{
    return {true, target, 0, memory_of(data), false};
}

hipobj_order_t get_order(const char *target, bytes &room, uint64_t offset)
{
    return {false, target, offset, memory_of(room), false};
}

void pairing_test::SetUp()
{
    nic::reset();
    m_objects = nic::objects();
    m_violations = nic::counter("violations");
    if (objrdma_pairing_open(nullptr, &pairing) == UCS_ERR_UNSUPPORTED) {
        GTEST_SKIP() << ucp_objrdma_last_error();
    }
    ASSERT_NE(nullptr, pairing) << ucp_objrdma_last_error();
}

void pairing_test::give_up_early()
{
    if (nic::is_soft()) {
        nic::set("RETRY_MS", "20");
    }
}

void pairing_test::reopen(const char *device)
{
    ucp_objrdma_exporter_params_t params{};

    params.field_mask = device != nullptr ? UCP_OBJRDMA_EXPORTER_FIELD_DEVICE : 0;
    params.device = device;
    objrdma_pairing_close(std::exchange(pairing, nullptr));
    require_done(objrdma_pairing_open(&params, &pairing));
}

void pairing_test::TearDown()
{
    objrdma_pairing_close(pairing);
    EXPECT_EQ(0, nic::unfired_faults());
    EXPECT_EQ(m_violations, nic::counter("violations"));
    EXPECT_EQ(m_objects, nic::objects());
    nic::reset();
}

} // namespace hipobj_tests
