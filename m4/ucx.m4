# The releases that src/uct/objrdma/abi describes. The scripts in contrib read this line.
m4_define([OBJRDMA_UCX_RELEASES], [1.13 1.14 1.15 1.16 1.17 1.18 1.19 1.20 1.22])

# Finds UCX. Sets UCX_RELEASE (such as 1.13), UCX_CPPFLAGS and UCX_LDFLAGS.
AC_DEFUN([OBJRDMA_UCX], [
    AC_ARG_WITH([ucx],
        [AS_HELP_STRING([--with-ucx=PREFIX],
                        [build the back end for the UCX in PREFIX (default: the system's)])])

    AS_CASE([$with_ucx],
        [no], [AC_MSG_ERROR([objrdma is a UCX transport and cannot be built without UCX])],
        [yes|""|/usr|/usr/], [],
        [AS_IF([test -f "$with_ucx/include/uct/api/uct.h"], [],
               [AC_MSG_ERROR([--with-ucx: $with_ucx/include/uct/api/uct.h does not exist])])
         with_ucx=`cd "$with_ucx" && pwd`
         objrdma_ucx_libdir=$with_ucx/lib
         AS_IF([test -e "$with_ucx/lib64/libuct.so"], [objrdma_ucx_libdir=$with_ucx/lib64])
         UCX_CPPFLAGS="-isystem $with_ucx/include"
         UCX_LDFLAGS="-L$objrdma_ucx_libdir -Wl,-rpath,$objrdma_ucx_libdir"])

    objrdma_saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$UCX_CPPFLAGS $CPPFLAGS"
    AC_CHECK_HEADER([uct/api/uct.h], [],
        [AC_MSG_ERROR([UCX's headers are missing: install libucx-dev or ucx-devel, or pass --with-ucx=PREFIX])])
    AC_MSG_CHECKING([the UCX release])
    AC_COMPUTE_INT([objrdma_ucx_major], [UCT_VERNO_MAJOR], [[#include <uct/api/version.h>]])
    AC_COMPUTE_INT([objrdma_ucx_minor], [UCT_VERNO_MINOR], [[#include <uct/api/version.h>]])
    UCX_RELEASE=$objrdma_ucx_major.$objrdma_ucx_minor
    AC_MSG_RESULT([$UCX_RELEASE])
    CPPFLAGS=$objrdma_saved_CPPFLAGS

    AS_CASE([" OBJRDMA_UCX_RELEASES "], [*" $UCX_RELEASE "*], [],
        [AC_MSG_ERROR([UCX $UCX_RELEASE has no back end: pass --with-ucx=PREFIX with one of OBJRDMA_UCX_RELEASES])])

    AC_SUBST([UCX_RELEASE])
    AC_SUBST([UCX_CPPFLAGS])
    AC_SUBST([UCX_LDFLAGS])
])
