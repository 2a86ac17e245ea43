# softnic implements the interfaces of rdma-core 44, libmlx5's among them. Without their headers
# only the transport is built.
AC_DEFUN([OBJRDMA_SOFTNIC], [
    AC_REQUIRE([OBJRDMA_RDMA])
    objrdma_saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$UCX_CPPFLAGS $CPPFLAGS"
    AC_CHECK_MEMBER([struct mlx5dv_qp_ex.wr_set_dc_addr_stream],
        [objrdma_have_softnic=yes],
        [objrdma_have_softnic=no
         AC_MSG_WARN([infiniband/mlx5dv.h is missing or too old: softnic will not be built])],
        [[#include <infiniband/mlx5dv.h>]])
    CPPFLAGS=$objrdma_saved_CPPFLAGS
    AM_CONDITIONAL([HAVE_SOFTNIC], [test "$objrdma_have_softnic" = yes])
])
