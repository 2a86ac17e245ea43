/* Queue pairs that are paired by hand. */
#include "parties.h"

#include <softnic.h>
#include <sys/mman.h>
#include <unistd.h>

namespace hipobj_tests
{

constexpr unsigned SOURCE = UCP_OBJRDMA_ACCESS_READ;
constexpr unsigned SINK = UCP_OBJRDMA_ACCESS_WRITE;

class hipobj_pair : public pairing_test
{
protected:
    static void join(raw_pair &a, raw_pair &b)
    {
        a.connect(b.own);
        b.connect(a.own);
    }
};

TEST_F(hipobj_pair, wakes_for_a_write_and_its_immediate)
{
    raw_pair source(pairing, pattern(70001), SOURCE), sink(pairing, zeros(70001), SINK);
    objrdma_pair_event_t event;

    join(source, sink);
    EXPECT_FALSE(objrdma_pair_poll(&sink, &event));
    EXPECT_FALSE(readable(objrdma_pair_fd(&sink), 0));
    EXPECT_EQ(OBJRDMA_PAIR_WRITTEN, source.write(sink.buffer(), 70001, 0x1a2b3c4d).kind);
    ASSERT_TRUE(readable(objrdma_pair_fd(&sink)));

    event = sink.await();
    EXPECT_EQ(OBJRDMA_PAIR_LANDED, event.kind);
    EXPECT_EQ(70001u, event.length);
    EXPECT_EQ(0x1a2b3c4du, event.immediate);
    EXPECT_EQ("", difference(source.data, sink.data));
    EXPECT_FALSE(objrdma_pair_poll(&sink, &event));
    EXPECT_FALSE(readable(objrdma_pair_fd(&sink), 0));
}

TEST_F(hipobj_pair, reaches_no_region_of_another_pair)
{
    raw_pair source(pairing, pattern(100), SOURCE), sink(pairing, zeros(100), SINK);
    const raw_pair other(pairing, zeros(100), SINK);

    join(source, sink);
    EXPECT_EQ(OBJRDMA_PAIR_FAILED, source.write(other.buffer(), 100, 1).kind);
    EXPECT_EQ(zeros(100), other.data);
}

TEST_F(hipobj_pair, reaches_no_region_that_was_unpinned)
{
    raw_pair source(pairing, pattern(100), SOURCE), sink(pairing, zeros(100), SINK);

    join(source, sink);
    ASSERT_EQ(UCS_OK, objrdma_pair_unpin(&sink));
    EXPECT_EQ(OBJRDMA_PAIR_FAILED, source.write(sink.buffer(), 100, 1).kind);
    EXPECT_EQ(zeros(100), sink.data);
}

TEST_F(hipobj_pair, starts_afresh_after_running_out_of_retries)
{
    give_up_early();
    raw_pair source(pairing, pattern(100), SOURCE), sink(pairing, zeros(100), SINK);

    source.connect(sink.own);
    EXPECT_EQ(OBJRDMA_PAIR_UNANSWERED, source.write(sink.buffer(), 100, 1).kind);
    join(source, sink);
    EXPECT_EQ(OBJRDMA_PAIR_WRITTEN, source.write(sink.buffer(), 100, 1).kind);
    EXPECT_EQ(source.data, sink.data);
}

TEST_F(hipobj_pair, takes_the_smaller_mtu)
{
    NEED_SOFTNIC();
    nic::set("ADDRESSES0", "127.0.0.1");
    nic::set("ADDRESSES1", "127.0.0.2");
    nic::set("MTU1", "1024");
    reopen("softnic0");

    ucp_objrdma_exporter_params_t params{};
    objrdma_pairing_t *narrow;
    params.field_mask = UCP_OBJRDMA_EXPORTER_FIELD_ADDRESS;
    params.address = "127.0.0.2";
    ASSERT_EQ(UCS_OK, objrdma_pairing_open(&params, &narrow)) << ucp_objrdma_last_error();
    {
        raw_pair source(pairing, pattern(9000), SOURCE), sink(narrow, zeros(9000), SINK);

        EXPECT_EQ(4096u, source.own.mtu);
        EXPECT_EQ(1024u, sink.own.mtu);
        join(source, sink);
        EXPECT_EQ(OBJRDMA_PAIR_WRITTEN, source.write(sink.buffer(), 9000, 1).kind);
    }
    objrdma_pairing_close(narrow);
}

/* hipObject's client takes GID 0, which is of RoCE v1. The two versions do not hear each other. */
TEST_F(hipobj_pair, meets_a_foreign_link_local_peer_on_another_roce_version_than_ours)
{
    NEED_SOFTNIC();
    give_up_early();
    const objrdma_pair_end_t foreign{{0xfe, 0x80, 0, 0, 0, 0, 0, 0, 1}, 0, 1, 1, 1, 0};
    objrdma_pair_end_t ours = foreign;

    ours.mtu = 4096;
    for (const bool are_alike : {true, false}) {
        raw_pair source(pairing, pattern(100), SOURCE, &foreign);
        raw_pair sink(pairing, zeros(100), SINK, are_alike ? &foreign : &ours);

        EXPECT_EQ(0xfe, source.own.gid[0]);
        EXPECT_EQ(0, memcmp(source.own.gid, sink.own.gid, sizeof(sink.own.gid)));
        join(source, sink);
        EXPECT_EQ(are_alike ? OBJRDMA_PAIR_WRITTEN : OBJRDMA_PAIR_UNANSWERED,
                  source.write(sink.buffer(), 100, 1).kind);
    }
}

TEST_F(hipobj_pair, routes_by_lid_on_infiniband)
{
    NEED_SOFTNIC();
    nic::set("LINK", "infiniband");
    reopen();
    raw_pair source(pairing, pattern(100), SOURCE), sink(pairing, zeros(100), SINK);
    objrdma_pair_end_t on_roce = sink.own;

    on_roce.lid = 0;
    EXPECT_EQ(UCS_ERR_UNREACHABLE, objrdma_pair_connect(&source, &on_roce));
    join(source, sink);
    EXPECT_EQ(OBJRDMA_PAIR_WRITTEN, source.write(sink.buffer(), 100, 1).kind);
}

TEST_F(hipobj_pair, lets_a_write_into_a_dmabuf)
{
    NEED_SOFTNIC();
    if (softnic_find()->profile() != std::string("connectx")) {
        GTEST_SKIP() << "needs dma-bufs";
    }
    const int file = memfd_create("device", MFD_CLOEXEC);
    ucp_objrdma_window_params_t memory{};
    objrdma_pair_t sink;
    bytes found = zeros(8192);

    memory.field_mask = UCP_OBJRDMA_WINDOW_FIELD_DMABUF | UCP_OBJRDMA_WINDOW_FIELD_LENGTH |
                        UCP_OBJRDMA_WINDOW_FIELD_ACCESS;
    memory.dmabuf_fd = file;
    memory.dmabuf_offset = 100;
    memory.length = 5000;
    memory.access = SINK;
    ASSERT_EQ(0, ftruncate(file, 8192));
    ASSERT_EQ(UCS_OK, objrdma_pair_open(pairing, nullptr, &sink));
    ASSERT_EQ(UCS_OK, objrdma_pair_pin(&sink, &memory)) << ucp_objrdma_last_error();

    raw_pair source(pairing, pattern(5000), SOURCE);
    source.connect(sink.own);
    ASSERT_EQ(UCS_OK, objrdma_pair_connect(&sink, &source.own));
    EXPECT_EQ(OBJRDMA_PAIR_WRITTEN,
              source.write({true, sink.region.base, sink.region.rkey}, 5000, 1).kind);
    objrdma_pair_close(&sink);
    EXPECT_EQ(8192, pread(file, found.data(), found.size(), 0));
    EXPECT_EQ("", difference(zeros(8192).replace(100, 5000, source.data), found));
    close(file);
}

TEST_F(hipobj_pair, leaves_nothing_behind_when_a_call_fails)
{
    NEED_SOFTNIC();
    for (const std::string call :
         {"ibv_query_gid count=all", "ibv_query_port", "ibv_alloc_pd", "ibv_create_comp_channel",
          "ibv_create_cq", "ibv_create_qp", "ibv_modify_qp"}) {
        const nic::fault fault(call + " errno=ENOMEM");
        objrdma_pair_t pair;

        EXPECT_NE(UCS_OK, objrdma_pair_open(pairing, nullptr, &pair)) << call;
        EXPECT_EQ(nullptr, pair.qp);
        fault.disarm();
    }
}

} // namespace hipobj_tests
