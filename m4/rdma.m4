# Finds rdma-core. A UCX prefix that has its own copy takes precedence, as it does at run time.
AC_DEFUN([OBJRDMA_RDMA], [
    AC_REQUIRE([OBJRDMA_UCX])
    objrdma_saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$UCX_CPPFLAGS $CPPFLAGS"
    AC_CHECK_HEADERS([infiniband/verbs.h rdma/rdma_cma.h], [],
        [AC_MSG_ERROR([rdma-core's headers are missing: install libibverbs-dev and librdmacm-dev, or rdma-core-devel])])
    CPPFLAGS=$objrdma_saved_CPPFLAGS
])
