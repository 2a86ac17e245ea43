# A plain 'make' builds the product alone. Sets BUILD_TESTS and HAVE_GTEST.
AC_DEFUN([OBJRDMA_GTEST], [
    AC_ARG_ENABLE([tests],
        [AS_HELP_STRING([--enable-tests], [also build the benchmark's programs, and the tests' if GoogleTest is found])])

    objrdma_have_gtest=no
    AS_IF([test "x$enable_tests" = xyes], [
        AC_LANG_PUSH([C++])
        objrdma_saved_CXXFLAGS=$CXXFLAGS
        CXXFLAGS="$BASE_CXXFLAGS $CXXFLAGS"
        AC_CHECK_HEADER([gtest/gtest.h], [objrdma_have_gtest=yes], [], [ ])
        CXXFLAGS=$objrdma_saved_CXXFLAGS
        AC_LANG_POP([C++])])
    AM_CONDITIONAL([BUILD_TESTS], [test "x$enable_tests" = xyes])
    AM_CONDITIONAL([HAVE_GTEST], [test "$objrdma_have_gtest" = yes])
])
