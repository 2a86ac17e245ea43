/* UCP's communication calls, for each way of making an endpoint. */

#include "common/test.h"
#include "ucp_node.h"

/* From empty, through short, bcopy and zcopy, to rendezvous. */
static const size_t LENGTHS[] = {0, 1, 8, 100, 2 * KIB, 8 * KIB + 200, 70 * KIB + 1, MIB};

class ucp_calls : public checked_test_with<std::tuple<wiring, bool>>
{
protected:
    void SetUp() override
    {
        checked_test::SetUp();
        std::tie(options.wired, options.peer_errors) = GetParam();
        need((options.wired != wiring::rdmacm) || !probe_test_device().iwarp,
             "UCX's rdmacm manager needs UD queue pairs, which iWARP lacks");
    }

    /** Beside TCP, UCP may give that a share of a large message. */
    void expect_carried(size_t length) const
    {
        if (nic::is_soft()) {
            EXPECT_GE(m_sent() + m_written() + m_read(),
                      static_cast<int64_t>((options.wired == wiring::tcp) ? length / 2 : length));
        }
    }

    /** Runs a transfer at every length. It gets the data and returns what arrived. */
    void for_all_lengths(const std::function<bytes(const bytes &)> &move, size_t shortest = 0) const
    {
        size_t total = 0;

        for (size_t length : LENGTHS) {
            bytes data = pattern(std::max(length, shortest), length);
            EXPECT_SAME(data, move(data));
            total += length;
        }
        expect_carried(total);
    }

    ucp_options options;

private:
    nic::growth m_sent{"send_bytes"}, m_written{"rdma_write_bytes"}, m_read{"rdma_read_bytes"};
};

TEST_P(ucp_calls, sends_from_before_wireup_arrive)
{
    const std::vector<bytes> messages = {pattern(8), pattern(200), pattern(4 * KIB), pattern(8000)};
    std::vector<ucs_status_ptr_t> sending;

    options.before_wireup = [&](const ucp_node &client) {
        for (const bytes &message : messages) {
            sending.push_back(client.send(message, 1));
        }
    };
    ucp_pair pair(options);

    for (const bytes &message : messages) {
        bytes arrived = zeros(message.size());
        EXPECT_OK(finish(pair.server.receive(arrived, 1)));
        EXPECT_SAME(message, arrived);
    }
    for (ucs_status_ptr_t request : sending) {
        EXPECT_OK(finish(request));
    }
}

TEST_P(ucp_calls, tag)
{
    ucp_pair pair(options);

    for_all_lengths([&](const bytes &data) {
        bytes there = zeros(data.size()), back = there;

        /* One message is expected, and the other arrives before its receive is posted. */
        ucs_status_ptr_t receiving = pair.server.receive(there, 1);
        EXPECT_OK(finish(pair.client.send(data, 1)));
        EXPECT_OK(finish(receiving));

        ucs_status_ptr_t sending = pair.server.send(there, 2);
        ucp_tag_recv_info_t info;
        WAIT_UNTIL(ucp_tag_probe_nb(pair.client.worker, 2, UINT64_MAX, 0, &info) != nullptr);
        EXPECT_OK(finish(pair.client.receive(back, 2)));
        EXPECT_OK(finish(sending));
        return back;
    });
}

TEST_P(ucp_calls, stream)
{
    ucp_pair pair(options);
    ucp_request_param_t whole = {};
    whole.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    whole.flags = UCP_STREAM_RECV_FLAG_WAITALL;

    for_all_lengths(
        [&](const bytes &data) {
            bytes arrived = zeros(data.size());
            size_t length;
            ucs_status_ptr_t sending =
                ucp_stream_send_nbx(pair.client.ep, data.data(), data.size(), &DEFAULTS);

            EXPECT_OK(finish(ucp_stream_recv_nbx(pair.server.ep, arrived.data(), arrived.size(),
                                                 &length, &whole)));
            EXPECT_OK(finish(sending));
            return arrived;
        },
        1);
}

namespace
{

struct active_message {
    static ucs_status_t receive(void *arg, const void *header, size_t header_length, void *data,
                                size_t length, const ucp_am_recv_param_t *param)
    {
        auto &self = *static_cast<active_message *>(arg);

        self.header.assign(static_cast<const char *>(header), header_length);
        if (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) {
            self.payload = zeros(length);
            self.rendezvous = data;
            return UCS_INPROGRESS;
        }
        self.payload.assign(static_cast<char *>(data), length);
        return UCS_OK;
    }

    bytes header;
    bytes payload;
    void *rendezvous = nullptr;
};

} // namespace

TEST_P(ucp_calls, active_message)
{
    const bytes header = "a header";
    active_message arrived;
    ucp_pair pair(options);
    ucp_am_handler_param_t handler = {};

    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                         UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.cb = active_message::receive;
    handler.arg = &arrived;
    ASSERT_OK(ucp_worker_set_am_recv_handler(pair.server.worker, &handler));

    for_all_lengths([&](const bytes &data) {
        arrived = {};
        ucs_status_ptr_t sending =
            ucp_am_send_nbx(pair.client.ep, handler.id, header.data(), header.size(), data.data(),
                            data.size(), &DEFAULTS);

        WAIT_UNTIL(!arrived.header.empty());
        if (arrived.rendezvous != nullptr) {
            EXPECT_OK(finish(ucp_am_recv_data_nbx(pair.server.worker, arrived.rendezvous,
                                                  arrived.payload.data(), arrived.payload.size(),
                                                  &DEFAULTS)));
        }
        EXPECT_OK(finish(sending));
        EXPECT_EQ(header, arrived.header);
        return arrived.payload;
    });
}

TEST_P(ucp_calls, put_and_get)
{
    ucp_pair pair(options);
    ucp_region target(pair.server, pair.client, zeros(MIB + 1));
    nic::growth written("rdma_write_bytes"), read("rdma_read_bytes");

    for_all_lengths([&](const bytes &data) {
        bytes copy = zeros(data.size());

        EXPECT_OK(finish(ucp_put_nbx(pair.client.ep, data.data(), data.size(), target.address(1),
                                     target.rkey, &DEFAULTS)));
        EXPECT_OK(pair.client.flush());
        EXPECT_SAME(data, bytes(target.data + 1, data.size()));
        EXPECT_OK(finish(ucp_get_nbx(pair.client.ep, copy.data(), copy.size(), target.address(1),
                                     target.rkey, &DEFAULTS)));
        return copy;
    });
    expect_count(written, MIB / 2);
    /* In this mode these releases emulate a get on every transport. */
    if (!options.peer_errors || !ucx_is_since(16) || ucx_is_since(19)) {
        expect_count(read, MIB / 2);
    }
}

TEST_P(ucp_calls, atomics)
{
    need(!options.peer_errors || !ucx_is_since(16),
         "this release of UCP has no software atomics in peer error mode");
    ucp_pair pair(options);
    ucp_region target(pair.server, pair.client, zeros(8));
    auto apply = [&](ucp_atomic_op_t kind, uint64_t operand, uint64_t *reply) {
        ucp_request_param_t param = {};
        param.op_attr_mask =
            UCP_OP_ATTR_FIELD_DATATYPE | (reply ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0);
        param.datatype = ucp_dt_make_contig(sizeof(operand));
        param.reply_buffer = reply;
        return finish(ucp_atomic_op_nbx(pair.client.ep, kind, &operand, 1, target.address(),
                                        target.rkey, &param));
    };

    EXPECT_OK(apply(UCP_ATOMIC_OP_ADD, 0x100000005, nullptr));
    EXPECT_OK(pair.client.flush());
    EXPECT_EQ(0x100000005U, target.word());

    uint64_t reply = 0;
    EXPECT_OK(apply(UCP_ATOMIC_OP_ADD, 2, &reply));
    EXPECT_EQ(0x100000005U, reply);
    EXPECT_OK(apply(UCP_ATOMIC_OP_SWAP, 9, &reply));
    EXPECT_EQ(0x100000007U, reply);
    reply = 11; /* what compare-and-swap stores */
    EXPECT_OK(apply(UCP_ATOMIC_OP_CSWAP, 9, &reply));
    EXPECT_EQ(9U, reply);
    EXPECT_EQ(11U, target.word());
    expect_carried(4 * sizeof(reply));
}

static std::string case_name(const testing::TestParamInfo<ucp_calls::ParamType> &test)
{
    const char *const names[] = {"worker_address", "rdmacm_manager", "tcp_manager"};
    auto [wired, peer_errors] = test.param;

    return names[static_cast<int>(wired)] + std::string(peer_errors ? "_with_peer_errors" : "");
}

INSTANTIATE_TEST_SUITE_P(, ucp_calls,
                         testing::Combine(testing::Values(wiring::worker_address, wiring::rdmacm,
                                                          wiring::tcp),
                                          testing::Bool()),
                         case_name);
