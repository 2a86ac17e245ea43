# Manual pages need scdoc, and the programs' own --help. Sets SCDOC and HAVE_MAN.
AC_DEFUN([OBJRDMA_MAN], [
    AC_ARG_ENABLE([man],
        [AS_HELP_STRING([--disable-man], [leave out the manual pages (default: build them if scdoc is found)])],
        [], [enable_man=check])
    AC_ARG_VAR([SCDOC], [the scdoc program])
    AC_CHECK_PROGS([SCDOC], [scdoc])

    objrdma_have_man=no
    objrdma_man_advice="install scdoc"
    AS_IF([test "$cross_compiling" = yes], [objrdma_man_advice="a cross build cannot run the programs' --help"],
        [test "x$enable_man" != xno && test -n "$SCDOC"], [objrdma_have_man=yes])
    AS_CASE([$objrdma_have_man,$enable_man],
        [no,yes], [AC_MSG_ERROR([--enable-man: $objrdma_man_advice])],
        [no,check], [AC_MSG_WARN([leaving out the manual pages: $objrdma_man_advice])])
    AM_CONDITIONAL([HAVE_MAN], [test "$objrdma_have_man" = yes])
])
