/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The calls that softnic does not offer. The real libraries stay loaded and would crash on our
 * objects, so each call that takes one must be defined here. None looks at its arguments.
 */
#include "util.h"

/* clang-format off */
#define RETURN_NULL(X) \
    X(__mlx5dv_create_flow) X(ibv_alloc_dmah) X(ibv_create_comp_cntr) \
    X(ibv_import_device) X(ibv_import_dm) X(ibv_import_mr) X(ibv_import_pd) \
    X(ibv_reg_mr_ex) X(mlx5dv_alloc_dm) X(mlx5dv_alloc_var) X(mlx5dv_create_cq) \
    X(mlx5dv_create_flow_action_esp) X(mlx5dv_create_flow_action_modify_header) \
    X(mlx5dv_create_flow_action_packet_reformat) X(mlx5dv_create_flow_matcher) \
    X(mlx5dv_create_mkey) X(mlx5dv_create_steering_anchor) X(mlx5dv_create_wq) \
    X(mlx5dv_crypto_login_create) X(mlx5dv_dek_create) X(mlx5dv_devx_alloc_msi_vector) \
    X(mlx5dv_devx_alloc_uar) X(mlx5dv_devx_create_cmd_comp) X(mlx5dv_devx_create_eq) \
    X(mlx5dv_devx_create_event_channel) X(mlx5dv_devx_obj_create) X(mlx5dv_devx_obj_import) \
    X(mlx5dv_devx_umem_import) X(mlx5dv_devx_umem_reg) X(mlx5dv_devx_umem_reg_ex) \
    X(mlx5dv_dm_map_op_addr) X(mlx5dv_dr_action_create_dest_ibv_qp) X(mlx5dv_dr_domain_create) \
    X(mlx5dv_get_vfio_device_list) X(mlx5dv_pp_alloc) X(mlx5dv_reg_dmabuf_mr) \
    X(mlx5dv_sched_leaf_create) X(mlx5dv_sched_node_create) X(mlx5dv_var_import) \
    X(mlx5dv_create_flow)

#define RETURN_ERRNO(X) \
    X(_ibv_query_comp_cntr_caps) X(_mlx5dv_get_export_sizes) X(_mlx5dv_mkey_check) \
    X(_mlx5dv_query_port) X(ibv_attach_mcast) X(ibv_dealloc_dmah) X(ibv_destroy_comp_cntr) \
    X(ibv_detach_mcast) X(ibv_inc_comp_cntr) X(ibv_inc_err_comp_cntr) \
    X(ibv_qp_attach_comp_cntr) X(ibv_query_ece) X(ibv_read_comp_cntr) X(ibv_read_err_comp_cntr) \
    X(ibv_resolve_eth_l2_from_gid) X(ibv_set_comp_cntr) X(ibv_set_ece) X(ibv_set_err_comp_cntr) \
    X(ibv_unimport_dm) X(ibv_unimport_mr) X(ibv_unimport_pd) \
    X(mlx5dv_crypto_login) X(mlx5dv_crypto_login_destroy) X(mlx5dv_crypto_login_query) \
    X(mlx5dv_crypto_login_query_state) X(mlx5dv_crypto_logout) X(mlx5dv_dci_stream_id_reset) \
    X(mlx5dv_dek_destroy) X(mlx5dv_dek_query) X(mlx5dv_destroy_flow_matcher) \
    X(mlx5dv_destroy_mkey) X(mlx5dv_destroy_steering_anchor) X(mlx5dv_devx_cq_modify) \
    X(mlx5dv_devx_cq_query) X(mlx5dv_devx_destroy_cmd_comp) X(mlx5dv_devx_destroy_eq) \
    X(mlx5dv_devx_destroy_event_channel) X(mlx5dv_devx_free_msi_vector) X(mlx5dv_devx_free_uar) \
    X(mlx5dv_devx_general_cmd) X(mlx5dv_devx_get_async_cmd_comp) X(mlx5dv_devx_ind_tbl_modify) \
    X(mlx5dv_devx_ind_tbl_query) X(mlx5dv_devx_obj_destroy) X(mlx5dv_devx_obj_export) \
    X(mlx5dv_devx_obj_modify) X(mlx5dv_devx_obj_query) X(mlx5dv_devx_obj_query_async) \
    X(mlx5dv_devx_obj_unimport) X(mlx5dv_devx_qp_modify) X(mlx5dv_devx_qp_query) \
    X(mlx5dv_devx_query_eqn) X(mlx5dv_devx_srq_modify) X(mlx5dv_devx_srq_query) \
    X(mlx5dv_devx_subscribe_devx_event) X(mlx5dv_devx_subscribe_devx_event_fd) \
    X(mlx5dv_devx_umem_dereg) X(mlx5dv_devx_umem_export) X(mlx5dv_devx_umem_unimport) \
    X(mlx5dv_devx_wq_modify) X(mlx5dv_devx_wq_query) X(mlx5dv_free_var) X(mlx5dv_get_clock_info) \
    X(mlx5dv_get_data_direct_sysfs_path) X(mlx5dv_init_obj) X(mlx5dv_map_ah_to_qp) \
    X(mlx5dv_modify_qp_lag_port) X(mlx5dv_modify_qp_sched_elem) X(mlx5dv_modify_qp_udp_sport) \
    X(mlx5dv_pp_free) X(mlx5dv_qp_cancel_posted_send_wrs) X(mlx5dv_query_qp_lag_port) \
    X(mlx5dv_sched_leaf_destroy) X(mlx5dv_sched_leaf_modify) X(mlx5dv_sched_node_destroy) \
    X(mlx5dv_sched_node_modify) X(mlx5dv_set_context_attr) X(mlx5dv_var_export) \
    X(mlx5dv_var_unimport) X(mlx5dv_vfio_process_events)

#define RETURN_MINUS_ONE(X) \
    X(ibv_dm_export_dmabuf_fd) X(ibv_export_buf_dmabuf_fd) X(ibv_read_ibdev_sysfs_file) \
    X(mlx5dv_devx_get_event) X(mlx5dv_devx_uar_export_dmabuf_fd) \
    X(mlx5dv_vfio_get_events_fd) X(rdma_create_ep) X(rdma_create_srq) X(rdma_create_srq_ex) \
    X(rdma_destroy_ep) X(rdma_destroy_srq) X(rdma_get_remote_ece) X(rdma_get_request) \
    X(rdma_join_multicast) X(rdma_join_multicast_ex) X(rdma_leave_multicast) \
    X(rdma_query_addrinfo) X(rdma_reject_ece) X(rdma_resolve_addrinfo) X(rdma_set_local_ece) \
    X(rdma_write_cm_event)

#define REFUSE(type, name, result) type name(void); type name(void) { return result(EOPNOTSUPP); }
/* clang-format on */

#define REFUSE_WITH_NULL(name)      REFUSE(void *, name, sn_fail_null)
#define REFUSE_WITH_ERRNO(name)     REFUSE(int, name, sn_verbs_result)
#define REFUSE_WITH_MINUS_ONE(name) REFUSE(long, name, sn_posix_result)

RETURN_NULL(REFUSE_WITH_NULL)
RETURN_ERRNO(REFUSE_WITH_ERRNO)
RETURN_MINUS_ONE(REFUSE_WITH_MINUS_ONE)
