# GoogleTest is optional: without it, the tests are not built.
AC_DEFUN([OBJRDMA_GTEST], [
    AC_LANG_PUSH([C++])
    objrdma_saved_CXXFLAGS=$CXXFLAGS
    CXXFLAGS="$BASE_CXXFLAGS $CXXFLAGS"
    AC_CHECK_HEADER([gtest/gtest.h], [objrdma_have_gtest=yes], [objrdma_have_gtest=no], [ ])
    CXXFLAGS=$objrdma_saved_CXXFLAGS
    AC_LANG_POP([C++])
    AM_CONDITIONAL([HAVE_GTEST], [test "$objrdma_have_gtest" = yes])
])
