# Finds rdma-core. A UCX prefix that has its own copy takes precedence, as it does at run time.
# Sets MLX5_LIBS and HAVE_MLX5_DC where libmlx5 offers DC.
AC_DEFUN([OBJRDMA_RDMA], [
    AC_REQUIRE([OBJRDMA_UCX])
    AC_ARG_WITH([mlx5],
        [AS_HELP_STRING([--without-mlx5], [leave out the DC path (default: build it if libmlx5 is found)])],
        [], [with_mlx5=check])

    objrdma_saved_CPPFLAGS=$CPPFLAGS
    objrdma_saved_LDFLAGS=$LDFLAGS
    CPPFLAGS="$UCX_CPPFLAGS $CPPFLAGS"
    LDFLAGS="$UCX_LDFLAGS $LDFLAGS"

    AC_CHECK_HEADERS([infiniband/verbs.h rdma/rdma_cma.h], [],
        [AC_MSG_ERROR([rdma-core's headers are missing: install libibverbs-dev and librdmacm-dev, or rdma-core-devel])])

    AC_CHECK_DECLS([ibv_query_gid_ex, ibv_reg_dmabuf_mr], [], [], [[#include <infiniband/verbs.h>]])

    objrdma_have_dc=no
    AS_IF([test "x$with_mlx5" != xno],
        [AC_CHECK_DECL([mlx5dv_wr_set_dc_addr],
            [AC_CHECK_LIB([mlx5], [mlx5dv_qp_ex_from_ibv_qp_ex], [objrdma_have_dc=yes], [], [-libverbs])],
            [], [[#include <infiniband/mlx5dv.h>]])])
    AS_IF([test "$objrdma_have_dc" = yes],
        [MLX5_LIBS=-lmlx5
         AC_DEFINE([HAVE_MLX5_DC], [1], [libmlx5 offers DC])
         AC_CHECK_LIB([mlx5], [mlx5dv_reserved_qpn_alloc],
             [AC_DEFINE([HAVE_MLX5_RESERVED_QPN], [1], [libmlx5 offers reserved QPNs])], [], [-libverbs])],
        [test "x$with_mlx5" = xyes],
        [AC_MSG_ERROR([--with-mlx5: libmlx5 from rdma-core 28 or later is missing])])
    AC_SUBST([MLX5_LIBS])
    AM_CONDITIONAL([HAVE_MLX5_DC], [test "$objrdma_have_dc" = yes])

    CPPFLAGS=$objrdma_saved_CPPFLAGS
    LDFLAGS=$objrdma_saved_LDFLAGS
])
