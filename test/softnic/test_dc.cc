/* SPDX-License-Identifier: BSD-3-Clause */

/* DC and reserved QP numbers, on softnic's connectx profile. */
#include "fixture.h"

#include <infiniband/mlx5dv.h>

#include <set>

class dc : public pair_test
{
protected:
    static constexpr uint64_t KEY = 0x1122334455667788;
    static constexpr int PORT_MASK = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
    static constexpr int TARGET_MASK =
        IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER;
    static constexpr int READY_MASK = IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                      IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_SQ_PSN;

    void SetUp() override
    {
        SKIP_UNLESS(is_connectx());
        attr.port_num = 1;
        attr.qp_access_flags = ALL_ACCESS;
        attr.path_mtu = IBV_MTU_4096;
        attr.ah_attr = own_path();
        attr.min_rnr_timer = 1;
        attr.timeout = 8;
        attr.rnr_retry = 7;
        attr.max_rd_atomic = 4;
        ah = ibv_create_ah(a.pd, &attr.ah_attr);
        a.send_ops = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE;
        b.create_srq();
    }

    void TearDown() override
    {
        EXPECT_EQ(0, ah ? ibv_destroy_ah(ah) : 0);
    }

    /* Gives 0 or the errno value. */
    static int create(side &owner, mlx5dv_dc_type type, uint32_t receives = 0)
    {
        ibv_qp_init_attr_ex init = owner.qp_attributes(IBV_QPT_DRIVER);
        mlx5dv_qp_init_attr dv = {};

        init.cap.max_recv_wr = receives;
        init.cap.max_recv_sge = receives;
        dv.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC;
        dv.dc_init_attr.dc_type = type;
        dv.dc_init_attr.dct_access_key = type == MLX5DV_DCTYPE_DCT ? KEY : 0;
        owner.qp = mlx5dv_create_qp(owner.context, &init, &dv);
        return owner.qp ? 0 : errno;
    }

    int modify(const side &owner, ibv_qp_state state, int mask = IBV_QP_STATE)
    {
        attr.qp_state = state;
        return ibv_modify_qp(owner.qp, &attr, mask);
    }

    void start_target(side &owner)
    {
        REQUIRE(create(owner, MLX5DV_DCTYPE_DCT) == 0);
        REQUIRE(modify(owner, IBV_QPS_INIT, PORT_MASK | IBV_QP_ACCESS_FLAGS) == 0);
        REQUIRE(modify(owner, IBV_QPS_RTR, TARGET_MASK) == 0);
    }

    void start_initiator()
    {
        REQUIRE(a.qp || create(a, MLX5DV_DCTYPE_DCI) == 0);
        REQUIRE(modify(a, IBV_QPS_INIT, PORT_MASK) == 0);
        REQUIRE(modify(a, IBV_QPS_RTR, IBV_QP_STATE | IBV_QP_PATH_MTU | IBV_QP_AV) == 0);
        REQUIRE(modify(a, IBV_QPS_RTS, READY_MASK) == 0);
    }

    /* A write if there is an rkey, else a send. */
    int post(const side &target, uint32_t rkey, uint64_t key = KEY)
    {
        ibv_qp_ex *qp = ibv_qp_to_qp_ex(a.qp);

        ibv_wr_start(qp);
        qp->wr_flags = IBV_SEND_SIGNALED;
        rkey ? ibv_wr_rdma_write(qp, rkey, target.address()) : ibv_wr_send(qp);
        mlx5dv_wr_set_dc_addr(mlx5dv_qp_ex_from_ibv_qp_ex(qp), ah, target.qp->qp_num, key);
        ibv_wr_set_sge(qp, a.mr->lkey, a.address(), 4);
        return ibv_wr_complete(qp);
    }

    ibv_wc_status write(const side &target, uint32_t rkey, uint64_t key = KEY)
    {
        REQUIRE(post(target, rkey, key) == 0);
        return a.completion().status;
    }

    void recover()
    {
        REQUIRE(modify(a, IBV_QPS_RESET) == 0);
        start_initiator();
    }

    ibv_qp_attr attr = {};
    ibv_ah *ah = nullptr;
};

TEST_F(dc, one_initiator_serves_two_targets)
{
    side other;
    int64_t changes = nic()->counter("dci_target_changes");

    other.create_srq();
    start_target(b);
    start_target(other);
    start_initiator();
    a.put(0, "both");
    ASSERT_EQ(0, other.post_receive(0, {other.sge(0, 8)}));
    EXPECT_EQ(IBV_WC_SUCCESS, write(b, b.mr->rkey));
    ASSERT_EQ(0, post(other, 0));

    ibv_wc wc = other.completion();
    EXPECT_EQ(std::make_tuple(other.qp->qp_num, a.qp->qp_num),
              std::make_tuple(wc.qp_num, wc.src_qp));
    EXPECT_EQ("bothboth", b.get(0, 4) + other.get(0, 4));
    EXPECT_EQ(changes + 1, nic()->counter("dci_target_changes"));
}

TEST_F(dc, creation_is_checked)
{
    EXPECT_EQ(EINVAL, create(a, MLX5DV_DCTYPE_DCI, 1));
    b.send_ops = IBV_QP_EX_WITH_SEND;
    EXPECT_EQ(EINVAL, create(b, MLX5DV_DCTYPE_DCT));
    a.send_ops = 0;
    EXPECT_EQ(EINVAL, create(a, MLX5DV_DCTYPE_DCT)); /* it has no SRQ */
    set("DC", "n");
    EXPECT_EQ(EOPNOTSUPP, create(a, MLX5DV_DCTYPE_DCI));
}

TEST_F(dc, target_has_two_steps_and_a_number_after_them)
{
    ASSERT_EQ(0, create(b, MLX5DV_DCTYPE_DCT));
    EXPECT_EQ(EINVAL, modify(b, IBV_QPS_INIT, PORT_MASK));
    set("DC_ATOMICS", "n");
    EXPECT_EQ(EOPNOTSUPP, modify(b, IBV_QPS_INIT, PORT_MASK | IBV_QP_ACCESS_FLAGS));
    attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
    ASSERT_EQ(0, modify(b, IBV_QPS_INIT, PORT_MASK | IBV_QP_ACCESS_FLAGS));
    EXPECT_EQ(EINVAL, modify(b, IBV_QPS_RTR, TARGET_MASK | IBV_QP_RQ_PSN));
    EXPECT_EQ(0U, b.qp->qp_num);
    ASSERT_EQ(0, modify(b, IBV_QPS_RTR, TARGET_MASK));
    EXPECT_NE(0U, b.qp->qp_num);
    for (ibv_qp_state state : {IBV_QPS_RTS, IBV_QPS_ERR, IBV_QPS_RESET}) {
        EXPECT_EQ(EINVAL, modify(b, state));
    }
}

TEST_F(dc, initiator_steps_are_exact)
{
    start_target(b);
    ASSERT_EQ(0, create(a, MLX5DV_DCTYPE_DCI));
    EXPECT_EQ(EINVAL, modify(a, IBV_QPS_ERR));
    EXPECT_EQ(EINVAL, modify(a, IBV_QPS_INIT, PORT_MASK | IBV_QP_ACCESS_FLAGS));
    ASSERT_EQ(0, modify(a, IBV_QPS_INIT, PORT_MASK));
    EXPECT_EQ(EINVAL, modify(a, IBV_QPS_RTR, TARGET_MASK));
    ASSERT_EQ(0, modify(a, IBV_QPS_RTR, IBV_QP_STATE | IBV_QP_PATH_MTU));
    EXPECT_EQ(EINVAL, post(b, b.mr->rkey));
    set("MAX_DC_READS", "2");
    EXPECT_EQ(EINVAL, modify(a, IBV_QPS_RTS, READY_MASK));
    attr.max_rd_atomic = 2;
    EXPECT_EQ(0, modify(a, IBV_QPS_RTS, READY_MASK));
}

TEST_F(dc, failures_spare_the_target_and_a_reset_mends_the_initiator)
{
    start_target(b);
    start_initiator();
    ASSERT_EQ(0, post(b, b.mr->rkey, KEY + 1) | post(b, b.mr->rkey));
    EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, a.completion().status);
    EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, a.completion().status);
    recover();
    EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, write(b, a.mr->rkey));
    attr.path_mtu = IBV_MTU_1024;
    recover();
    EXPECT_EQ(IBV_WC_REM_INV_REQ_ERR, write(b, b.mr->rkey));
    attr.path_mtu = IBV_MTU_4096;
    recover();
    EXPECT_EQ(IBV_WC_SUCCESS, write(b, b.mr->rkey));
}

TEST_F(dc, reset_deletes_unpolled_completions)
{
    set("LATE", "n");
    start_target(b);
    start_initiator();
    ASSERT_EQ(0, post(b, b.mr->rkey));
    recover();
    EXPECT_TRUE(a.has_no_completion());
}

TEST_F(dc, misuse_of_an_initiator_is_a_violation)
{
    start_target(b);
    start_initiator();
    ibv_qp_ex *qp = ibv_qp_to_qp_ex(a.qp);

    EXPECT_EQ(EINVAL, a.post(write_to(b), {}));
    ibv_wr_start(qp);
    ibv_wr_send(qp);
    ibv_wr_set_sge(qp, 0, 0, 0);
    EXPECT_EQ(EINVAL, ibv_wr_complete(qp)); /* no address */
    ibv_wr_start(qp);
    ibv_wr_rdma_read(qp, 0, 0);
    EXPECT_EQ(EINVAL, ibv_wr_complete(qp)); /* not asked for */
    for (uint32_t i = 0; i < DEPTH; i++) {
        ASSERT_EQ(0, post(b, b.mr->rkey));
    }
    EXPECT_EQ(ENOMEM, post(b, b.mr->rkey));
    expected_violations = 4;
}

TEST_F(dc, reserved_numbers_move_forward_in_blocks)
{
    ibv_context *context = ibv_open_device(a.context->device);
    int64_t blocks = nic()->counter("reserved_qpn_blocks");
    std::set<uint32_t> numbers;
    uint32_t number = 0;

    set("MAX_RESERVED_QPNS", std::to_string(8 * (blocks + 2)).c_str());
    while (numbers.size() < 100 && mlx5dv_reserved_qpn_alloc(context, &number) == 0) {
        ASSERT_TRUE(numbers.insert(number).second);
    }
    ASSERT_EQ(16U, numbers.size());
    EXPECT_EQ(EINVAL, mlx5dv_reserved_qpn_dealloc(a.context, *numbers.begin()));
    for (uint32_t i = 0; i < 8; i++) {
        EXPECT_EQ(ENOMEM, mlx5dv_reserved_qpn_alloc(context, &number));
        EXPECT_EQ(0, mlx5dv_reserved_qpn_dealloc(context, *numbers.begin() + i));
    }
    EXPECT_EQ(EINVAL, mlx5dv_reserved_qpn_dealloc(context, *numbers.begin()));
    ASSERT_EQ(0, mlx5dv_reserved_qpn_alloc(context, &number));
    EXPECT_EQ(0U, numbers.count(number));
    set("RESERVED_QPNS", "n");
    EXPECT_EQ(EOPNOTSUPP, mlx5dv_reserved_qpn_alloc(context, &number));
    EXPECT_EQ(0, ibv_close_device(context));
    EXPECT_EQ(blocks, nic()->counter("reserved_qpn_blocks"));
}

TEST_F(dc, handshake_by_reserved_numbers_gives_a_path_that_outlives_it)
{
    start_target(b);
    start_initiator();
    ASSERT_EQ(0, mlx5dv_reserved_qpn_alloc(a.context, &a.announced_qpn));
    ASSERT_EQ(0, mlx5dv_reserved_qpn_alloc(b.context, &b.announced_qpn));
    rdma_conn_param request = a.parameters("");
    rdma_conn_param reply = b.parameters("");
    int mask = 0;

    a.resolve(b.listen());
    ASSERT_EQ(0, rdma_connect(a.id, &request));
    b.take_request();
    ASSERT_EQ(0, rdma_accept(b.id, &reply));
    a.expect_event(RDMA_CM_EVENT_CONNECT_RESPONSE);
    attr.qp_state = IBV_QPS_RTR;
    ASSERT_EQ(0, rdma_init_qp_attr(a.id, &attr, &mask) | rdma_establish(a.id));
    ASSERT_EQ(0, ibv_destroy_ah(ah));
    ah = ibv_create_ah(a.pd, &attr.ah_attr);
    b.destroy_id();
    EXPECT_EQ(IBV_WC_SUCCESS, write(b, b.mr->rkey));
    EXPECT_EQ(0, mlx5dv_reserved_qpn_dealloc(a.context, a.announced_qpn));
    EXPECT_EQ(0, mlx5dv_reserved_qpn_dealloc(b.context, b.announced_qpn));
}
