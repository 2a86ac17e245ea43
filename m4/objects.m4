# Objects need ISA-L for CRC32C and OpenSSL for HMAC. The transport and tokens build without them.
# Sets OBJECTS_LIBS and HAVE_OBJECTS.
AC_DEFUN([OBJRDMA_OBJECTS], [
    AC_ARG_ENABLE([objects],
        [AS_HELP_STRING([--disable-objects], [leave out objects and the objrdma command (default: build them if ISA-L and OpenSSL are found)])],
        [], [enable_objects=check])

    objrdma_have_objects=no
    AS_IF([test "x$enable_objects" != xno], [
        objrdma_have_objects=yes
        AC_CHECK_HEADERS([isa-l/crc.h openssl/hmac.h], [], [objrdma_have_objects=no])
        AC_CHECK_LIB([isal], [crc32_iscsi], [:], [objrdma_have_objects=no])
        AC_CHECK_LIB([crypto], [EVP_sha256], [:], [objrdma_have_objects=no])])

    objrdma_objects_advice="install libisal-dev and libssl-dev, or isa-l-devel and openssl-devel"
    AS_IF([test "$objrdma_have_objects" = yes],
        [OBJECTS_LIBS="-lisal -lcrypto -lpthread"
         AC_DEFINE([HAVE_OBJECTS], [1], [Objects are built])],
        [test "x$enable_objects" = xyes],
        [AC_MSG_ERROR([--enable-objects: $objrdma_objects_advice])],
        [test "x$enable_objects" = xcheck],
        [AC_MSG_WARN([leaving out objects and the objrdma command: $objrdma_objects_advice])])
    AC_SUBST([OBJECTS_LIBS])
    AM_CONDITIONAL([HAVE_OBJECTS], [test "$objrdma_have_objects" = yes])
])
