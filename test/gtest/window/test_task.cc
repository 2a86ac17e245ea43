/* Tasks, and the ways in which they end. */
#include "parties.h"

namespace windows
{

using task = routed_test;
ON_EVERY_ROUTE(task);

TEST_P(task, moves_a_buffer_at_an_offset)
{
    for (size_t length : {size_t(1), size_t(4097), MIB + 3}) {
        open_memory memory(*owner, zeros(length + 12));
        const nic::growth written("rdma_write_bytes");
        const task_result result = holder->write(memory.token(), pattern(length), 5);

        EXPECT_OK(result.status);
        EXPECT_EQ(length, result.length);
        EXPECT_EQ(via(), result.via);
        EXPECT_EQ("", result.message);
        EXPECT_SAME(zeros(5) + pattern(length) + zeros(7), memory.contents());
        EXPECT_SAME(pattern(length), holder->fetch(memory.token(5, length)));
        expect_count(written, length, length);
    }
}

TEST_P(task, moves_a_long_iovec)
{
    bytes local = pattern(40 * KIB);
    std::vector<iovec> pieces;
    bytes expected;

    for (size_t i = 0; i < 1100; ++i) {
        pieces.push_back({&local[local.size() - 32 * (i + 1)], i % 33});
        expected.append(static_cast<char *>(pieces.back().iov_base), i % 33);
    }

    open_memory memory(*owner, zeros(expected.size()));
    const std::string token = memory.token();
    ucp_objrdma_task_params_t params = task_of(token, local);
    params.field_mask ^= UCP_OBJRDMA_TASK_FIELD_BUFFER | UCP_OBJRDMA_TASK_FIELD_IOV;
    params.iov = pieces.data();
    params.iov_count = pieces.size();
    ASSERT_OK(holder->start_write(params));
    EXPECT_EQ(expected.size(), holder->wait().length);
    EXPECT_SAME(expected, memory.contents());

    for (const iovec &piece : pieces) {
        memset(piece.iov_base, 0, piece.iov_len);
    }
    ASSERT_OK(holder->start_read(params));
    EXPECT_OK(holder->wait().status);
    EXPECT_SAME(pattern(40 * KIB), local);
}

TEST_P(task, that_writes_ends_only_when_its_queued_pieces_have_landed)
{
    need_softnic();
    bytes local = pattern(100 + 200);
    std::vector<iovec> pieces;
    open_memory memory(*owner, zeros(local.size()));
    const std::string token = memory.token();
    ucp_objrdma_task_params_t params = task_of(token, local);

    /* The one long piece waits behind the handshake, while later ones can pass it. */
    for (size_t at = 0; at < local.size(); at += pieces.back().iov_len) {
        pieces.push_back({&local[at], at == 60 ? size_t(40) : size_t(1)});
    }
    params.field_mask ^= UCP_OBJRDMA_TASK_FIELD_BUFFER | UCP_OBJRDMA_TASK_FIELD_IOV;
    params.iov = pieces.data();
    params.iov_count = pieces.size();

    const nic::fault hold("write hold min_bytes=40");
    ASSERT_OK(holder->start_write(params));
    WAIT_UNTIL(hold.fired());
    settle();
    EXPECT_TRUE(holder->results.empty());
    hold.disarm();
    EXPECT_OK(holder->wait().status);
    EXPECT_SAME(local, memory.contents());
}

TEST_P(task, with_no_callback_is_polled_in_batches)
{
    open_memory memory(*owner, pattern(1000));
    std::vector<bytes> parts(10, zeros(100));
    std::set<uint64_t> ids;

    for (uint64_t i = 0; i < parts.size(); ++i) {
        const std::string token = memory.token();
        const ucp_objrdma_task_params_t params = task_of(token, parts[i], ~i, 100 * i);

        ASSERT_OK(ucp_objrdma_task_read(holder->handle, &params));
    }
    wait_until(
        [&] {
            ucp_objrdma_completion_t batch[3];

            for (size_t i = ucp_objrdma_task_poll(holder->handle, batch, 3); i-- > 0;) {
                EXPECT_OK(batch[i].status);
                EXPECT_TRUE(ids.insert(batch[i].id).second);
                EXPECT_SAME(pattern(1000).substr(100 * ~batch[i].id, 100), parts.at(~batch[i].id));
            }
            return ids.size() == parts.size();
        },
        "the completions");
}

TEST_P(task, with_a_memory_handle_registers_nothing)
{
    open_memory memory(*owner, pattern(MIB));
    const std::string token = memory.token();
    bytes local = zeros(MIB);
    ucp_objrdma_task_params_t params = task_of(token, local);
    ucp_mem_map_params_t map = {};

    map.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
    map.address = local.data();
    map.length = local.size();
    params.field_mask |= UCP_OBJRDMA_TASK_FIELD_MEMH;
    ASSERT_OK(ucp_mem_map(holder->context, &map, &params.memh));
    holder->fetch(memory.token(0, 1));

    const nic::growth registrations("registrations");
    ASSERT_OK(holder->start_read(params));
    EXPECT_OK(holder->wait().status);
    EXPECT_SAME(pattern(MIB), local);
    expect_count(registrations, 0, 0);
    EXPECT_OK(ucp_mem_unmap(holder->context, params.memh));
}

TEST_P(task, is_checked_before_anything_is_posted)
{
    open_memory readable(*owner, zeros(100), READ);
    open_memory writable(*owner, zeros(100), WRITE);
    const nic::growth posted("send_wrs");
    const nic::growth handshakes("cm_connects");
    bytes data = zeros(100);

    for (uint64_t offset : {uint64_t(1), uint64_t(101), UINT64_MAX}) {
        EXPECT_REFUSED(UCS_ERR_OUT_OF_RANGE, "outside",
                       holder->start_read(task_of(readable.token(), data, 0, offset)));
    }
    EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "token", holder->start_read(task_of("0:1", data)));
    if (GetParam() != route::cuobject) {
        EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "writing",
                       holder->start_write(task_of(readable.token(), data)));
        EXPECT_REFUSED(UCS_ERR_INVALID_PARAM, "reading",
                       holder->start_read(task_of(writable.token(), data)));
    }
    settle(1);
    EXPECT_TRUE(holder->results.empty());
    expect_count(posted, 0, 0);
    expect_count(handshakes, 0, 0);
}

TEST_P(task, fails_alone_when_it_is_guilty)
{
    constexpr uint64_t COUNT = 9;
    const std::string revoked = window(*owner, range(nullptr, 10 * KIB)).token();
    open_memory memory(*owner, zeros(COUNT * 10 * KIB));
    bytes data = pattern(10 * KIB);

    for (uint64_t id = 0; id < COUNT; ++id) {
        const std::string token = memory.token(id * data.size(), data.size());

        ASSERT_OK(holder->start_write(task_of(id % 4 == 2 ? revoked : token, data, id)));
    }
    for (uint64_t id = 0; id < COUNT; ++id) {
        const task_result result = holder->wait(id);

        EXPECT_EQ(id % 4 != 2, result.status == UCS_OK) << id << ": " << result.message;
        EXPECT_SAME(id % 4 == 2 ? zeros(data.size()) : data,
                    memory.contents().substr(id * data.size(), data.size()));
    }
    EXPECT_SAME(memory.contents(), holder->fetch(memory.token()));
}

TEST_P(task, survives_a_connection_for_retries_that_went_stale)
{
    need_softnic();
    open_memory memory(*owner, pattern(100));

    nic::arm("read min_bytes=100 status=WR_FLUSH_ERR");
    holder->fetch(memory.token());
    nic::arm("read min_bytes=100 status=WR_FLUSH_ERR count=2");
    EXPECT_SAME(pattern(100), holder->fetch(memory.token()));
}

TEST_P(task, that_is_stuck_ends_by_cancel_or_deadline_and_spares_the_others)
{
    need_softnic();
    open_memory memory(*owner, pattern(20 * KIB));
    const std::string token = memory.token();

    for (ucs_status_t verdict : {UCS_ERR_CANCELED, UCS_ERR_TIMED_OUT}) {
        bytes stuck = zeros(20 * KIB);
        bytes other = zeros(20 * KIB);
        const nic::fault hold("read hold min_bytes=100");
        ucp_objrdma_task_params_t params = task_of(token, stuck, 1);

        params.field_mask |= UCP_OBJRDMA_TASK_FIELD_TIMEOUT;
        params.timeout = 5;
        ASSERT_OK(holder->start_read(params));
        WAIT_UNTIL(hold.fired());
        ASSERT_OK(holder->start_read(task_of(token, other, 2)));
        EXPECT_EQ(5, ucp_objrdma_importer_timeout(holder->handle));
        if (verdict == UCS_ERR_CANCELED) {
            ucp_objrdma_task_cancel(holder->handle, 1);
        } else {
            holder->now += 5;
        }

        EXPECT_EQ(verdict, holder->wait(1).status);
        stuck.assign(stuck.size(), 'x');
        hold.disarm();
        EXPECT_OK(holder->wait(2).status);
        EXPECT_SAME(pattern(20 * KIB), other);
        EXPECT_SAME(bytes(20 * KIB, 'x'), stuck);
    }
}

TEST_P(task, is_cancelled_during_a_handshake)
{
    need_softnic();
    need_our_dialect();
    open_memory memory(*owner, pattern(100));
    const nic::fault hold("cm_request hold");
    bytes data = zeros(100);

    ASSERT_OK(holder->start_write(task_of(memory.token(), data, 1)));
    WAIT_UNTIL(hold.fired());
    ucp_objrdma_task_cancel(holder->handle, 1);
    EXPECT_EQ(UCS_ERR_CANCELED, holder->wait(1).status);
    hold.disarm();
    EXPECT_SAME(pattern(100), holder->fetch(memory.token()));
}

TEST_P(task, completes_once_when_its_importer_is_destroyed)
{
    open_memory memory(*owner, pattern(64 * KIB));
    const std::string token = memory.token();
    bytes data = holder->fetch(token);

    if (nic::is_soft()) {
        nic::arm("request hold nth=3");
    }
    for (uint64_t id = 0; id < 300; id += 2) {
        ASSERT_OK(holder->start_write(task_of(token, data, id)));
        ASSERT_OK(holder->start_write(task_of(token, data, id + 1)));
    }
    settle(5);
    holder->destroy();

    EXPECT_EQ(300U, holder->results.size());
    for (const auto &[id, result] : holder->results) {
        EXPECT_TRUE(result.status == UCS_OK || result.status == UCS_ERR_CANCELED) << id;
    }
}

} // namespace windows
