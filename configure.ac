AC_PREREQ([2.69])
AC_INIT([objrdma], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

OBJRDMA_PATHS

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])

OBJRDMA_FLAGS
OBJRDMA_UCX
OBJRDMA_RDMA
OBJRDMA_OBJECTS
OBJRDMA_SOFTNIC
OBJRDMA_COMMAND
OBJRDMA_S3
OBJRDMA_MAN
OBJRDMA_GTEST

AC_CONFIG_FILES([
    Makefile
    contrib/lib/bench/programs/Makefile
    contrib/lib/soak/Makefile
    contrib/softnic/Makefile
    src/s3/Makefile
    src/s3/ucp-objrdma-s3.pc
    src/tools/Makefile
    src/ucp_ext/Makefile
    src/ucp_ext/ucp-objrdma.pc
    src/uct/objrdma/Makefile
    test/command/Makefile
    test/fuzz/Makefile
    test/gtest/Makefile
    test/s3/Makefile
    test/softnic/Makefile
])
AC_OUTPUT

AC_MSG_NOTICE([back end for UCX $UCX_RELEASE; prefix $prefix])
