# S3 needs the command's libraries, and libmicrohttpd, libcurl and Expat. Sets HAVE_S3.
AC_DEFUN([OBJRDMA_S3], [
    AC_REQUIRE([OBJRDMA_COMMAND])
    AC_ARG_ENABLE([s3],
        [AS_HELP_STRING([--disable-s3], [leave out the S3 client and gateway (default: build them if libmicrohttpd, libcurl and Expat are found)])],
        [], [enable_s3=check])

    objrdma_have_s3=no
    AS_IF([test "x$enable_s3" != xno && test "$objrdma_have_command" = yes], [
        objrdma_have_s3=yes
        AC_CHECK_HEADERS([microhttpd.h curl/curl.h expat.h], [], [objrdma_have_s3=no])
        AC_CHECK_LIB([microhttpd], [MHD_start_daemon], [:], [objrdma_have_s3=no])
        AC_CHECK_LIB([curl], [curl_multi_poll], [:], [objrdma_have_s3=no])
        AC_CHECK_LIB([expat], [XML_ParserCreate], [:], [objrdma_have_s3=no])
        AC_CHECK_LIB([isal], [crc64_rocksoft_refl],
            [AC_DEFINE([HAVE_CRC64_ROCKSOFT], [1], [ISA-L has CRC64NVME])])])

    objrdma_s3_advice="it needs the objrdma command, and libmicrohttpd-dev, libcurl4-openssl-dev and libexpat1-dev, or libmicrohttpd-devel, libcurl-devel and expat-devel"
    AS_IF([test "$objrdma_have_s3" = yes], [AC_DEFINE([HAVE_S3], [1], [S3 is built])],
        [test "x$enable_s3" = xyes], [AC_MSG_ERROR([--enable-s3: $objrdma_s3_advice])],
        [test "x$enable_s3$objrdma_have_command" = xcheckyes],
        [AC_MSG_WARN([leaving out S3: $objrdma_s3_advice])])
    AM_CONDITIONAL([HAVE_S3], [test "$objrdma_have_s3" = yes])
])
