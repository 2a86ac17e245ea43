/* SPDX-License-Identifier: BSD-3-Clause */

/* The part of libmlx5 that DC needs. */
#include "qp.h"

#include <string.h>

#define SCATTER_FLAGS                                                                              \
    (MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE | MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE)

bool mlx5dv_is_supported(struct ibv_device *device)
{
    (void)device;
    return sn_is_mlx5();
}

/* A DEVX context opens, as reserved QPNs need one. Its commands are refused. */
struct ibv_context *mlx5dv_open_device(struct ibv_device *device, struct mlx5dv_context_attr *attr)
{
    if (!sn_is_mlx5()) {
        return sn_fail_null(EOPNOTSUPP);
    }
    if (attr && (attr->comp_mask != 0 || (attr->flags & ~MLX5DV_CONTEXT_FLAGS_DEVX))) {
        return sn_fail_null(EINVAL);
    }
    return ibv_open_device(device);
}

int mlx5dv_query_device(struct ibv_context *ctx_in, struct mlx5dv_context *attrs_out)
{
    (void)ctx_in;
    if (!sn_is_mlx5()) {
        return EOPNOTSUPP;
    }
    attrs_out->version = 0;
    attrs_out->flags = MLX5DV_CONTEXT_FLAGS_CQE_V1;
    attrs_out->comp_mask = 0; /* none of the optional parts is filled in */
    return 0;
}

static uint32_t create_flags(const struct mlx5dv_qp_init_attr *dv)
{
    return (dv->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS) ? dv->create_flags : 0;
}

static int check_target(const struct ibv_qp_init_attr_ex *attr,
                        const struct mlx5dv_qp_init_attr *dv)
{
    const uint64_t known = MLX5DV_QP_INIT_ATTR_MASK_DC | MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;

    return attr->comp_mask != IBV_QP_INIT_ATTR_PD || (dv->comp_mask & ~known) ||
                   (create_flags(dv) & MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE) || !attr->srq
               ? EINVAL
               : 0;
}

static int check_initiator(const struct ibv_qp_init_attr_ex *attr,
                           const struct mlx5dv_qp_init_attr *dv)
{
    const struct mlx5dv_dci_streams *streams = &dv->dc_init_attr.dci_streams;

    return attr->cap.max_recv_wr != 0 || attr->cap.max_recv_sge != 0 ||
                   ((dv->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_DCI_STREAMS) &&
                    (streams->log_num_concurent != 0 || streams->log_num_errored != 0))
               ? EINVAL
               : 0;
}

static int choose_kind(const struct ibv_qp_init_attr_ex *attr, const struct mlx5dv_qp_init_attr *dv,
                       sn_qp_kind_t *kind)
{
    const uint64_t known = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS | MLX5DV_QP_INIT_ATTR_MASK_DC |
                           MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS |
                           MLX5DV_QP_INIT_ATTR_MASK_DCI_STREAMS;
    enum mlx5dv_dc_type type = dv->dc_init_attr.dc_type;

    if ((dv->comp_mask & ~known) || (create_flags(dv) & SCATTER_FLAGS) == SCATTER_FLAGS) {
        return EINVAL;
    }
    if ((create_flags(dv) & ~SCATTER_FLAGS) ||
        ((dv->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS) && dv->send_ops_flags != 0)) {
        return EOPNOTSUPP;
    }
    if (!(dv->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_DC)) {
        return sn_qp_kind_of(attr->qp_type, kind);
    }
    if (attr->qp_type != IBV_QPT_DRIVER ||
        (type != MLX5DV_DCTYPE_DCT && type != MLX5DV_DCTYPE_DCI)) {
        return EINVAL;
    }
    if (!sn_settings.dc) {
        return EOPNOTSUPP;
    }
    *kind = type == MLX5DV_DCTYPE_DCT ? SN_QP_DCT : SN_QP_DCI;
    return (*kind == SN_QP_DCT ? check_target : check_initiator)(attr, dv);
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *qp_attr,
                                struct mlx5dv_qp_init_attr *mlx5_qp_attr)
{
    static const struct mlx5dv_qp_init_attr none;
    SN_LOCK_SCOPE();
    const struct mlx5dv_qp_init_attr *dv = mlx5_qp_attr ? mlx5_qp_attr : &none;
    sn_qp_kind_t kind;
    int error = sn_is_mlx5() ? choose_kind(qp_attr, dv, &kind) : EOPNOTSUPP;

    if (error || (error = sn_context_call(context, "mlx5dv_create_qp", 0)) != 0) {
        return sn_fail_null(error);
    }
    return sn_qp_create(context, qp_attr, kind,
                        kind == SN_QP_DCT ? dv->dc_init_attr.dct_access_key : 0);
}

struct mlx5dv_qp_ex *mlx5dv_qp_ex_from_ibv_qp_ex(struct ibv_qp_ex *qp)
{
    return qp ? &sn_qp(&qp->qp_base)->dv : NULL; /* perftest asks for a DC target's too */
}
