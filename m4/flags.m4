# Sets BASE_CPPFLAGS, BASE_CFLAGS and BASE_CXXFLAGS, which every target uses.
AC_DEFUN([OBJRDMA_FLAGS], [
    AC_ARG_ENABLE([werror],
        [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])

    objrdma_warnings="-Wall -Wextra"
    AS_IF([test "x$enable_werror" = xyes],
          [objrdma_warnings="$objrdma_warnings -Werror"])

    AC_SUBST([BASE_CPPFLAGS], ["-D_GNU_SOURCE"])
    AC_SUBST([BASE_CFLAGS],
             ["-std=gnu11 -pthread $objrdma_warnings -Wmissing-prototypes -Wstrict-prototypes"])
    AC_SUBST([BASE_CXXFLAGS], ["-std=gnu++17 -pthread $objrdma_warnings"])
])
